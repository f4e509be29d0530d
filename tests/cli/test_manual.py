"""The man pages and the shell completions say what --help says, and work."""

import gzip
import os
import re
import shlex
from pathlib import Path

import pytest
from conftest import BUILD

MANUAL = BUILD / "packaging"
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


def commands(reader):
    found = re.findall(r"^  (\w[\w-]*) ", reader.tacho("--help").stdout, re.M)
    assert "stat" in found
    return found


def options_of(reader, command):
    lines = re.findall(r"^  (?:(-\w)|  )(?:[, ] (--[\w-]+))?(?=[ \[]|$)",
                       reader.tacho(command, "--help").stdout, re.M)
    return {spelling for line in lines for spelling in line if spelling}


def man_page(name):
    return gzip.decompress((MANUAL / "man1" / f"{name}.1.gz").read_bytes()).decode()


def test_the_overview_groups_the_commands_by_task(reader):
    tasks = dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", reader.tacho("--help").stdout, re.M))
    assert "  record " in tasks["Measure a program"]
    assert "  report " in tasks["Read a recording"]
    assert re.findall(r"^  (\S+) ", "".join(tasks.values()), re.M) == commands(reader)


def test_each_command_has_a_man_page_with_all_its_options(reader):
    for command in commands(reader):
        assert f"tacho\\-{command} (1)" in man_page("tacho")
        bold = re.findall(r"\\fB(-[\w-]+)\\fR", man_page(f"tacho-{command}").replace("\\-", "-"))
        assert set(bold) == options_of(reader, command) | {"-h", "--help"}


def test_man_pages_are_well_formed(reader):
    reader.need("mandoc")
    for name in "tacho", *(f"tacho-{command}" for command in commands(reader)):
        problems = reader.run("mandoc", "-T", "lint", "-W", "warning", input=man_page(name),
                              status=None).stdout
        # The pages carry the version in place of a date, so that builds are reproducible.
        assert [line for line in problems.splitlines() if "missing date" not in line] == []


def bash_offers(reader, line):
    if not BASH_COMPLETION.exists():
        pytest.skip("bash-completion is not installed")
    words = re.findall(r"[^ =]+|=|(?<= )$", line)  # as readline splits them
    done = reader.run("bash", "-c", f"""
        . {BASH_COMPLETION}; . {shlex.quote(str(MANUAL / "tacho.bash"))}
        compopt() {{ :; }}
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _tacho; printf '%s\\n' "${{COMPREPLY[@]}}" """)
    assert done.stderr == ""
    return set(done.stdout.split())


# Completion needs a terminal, so an inner zsh runs on one, and logs each match that it adds.
ZSH_DRIVER = r"""
zmodload zsh/zpty
zpty inner zsh -f -i
zpty -w inner 'source setup.zsh'
zpty -w -n inner "$1"$'\t'
while zpty -r inner line; do :; done
"""
ZSH_SETUP = r"""
fpath=($MANUAL $fpath)
unsetopt auto_list
autoload compinit && compinit -u -d $HOME/zcompdump
compadd() {
    if [[ ${@[1,(i)(-|--)]} != *-[OAD]\ * ]]; then
        local -a matches
        builtin compadd -A matches "$@"
        print -rl -- $matches >>offers
    fi
    builtin compadd "$@"
}
complete-and-leave() { zle complete-word; exit }
zle -N complete-and-leave
bindkey '^I' complete-and-leave
"""


def zsh_offers(reader, line):
    reader.need("zsh")
    (reader.folder / "setup.zsh").write_text(ZSH_SETUP)
    (reader.folder / "offers").write_text("")
    reader.run("zsh", "-f", "-c", ZSH_DRIVER, "zsh", line, env={"MANUAL": os.fspath(MANUAL)},
               status=None, timeout=60)
    return set((reader.folder / "offers").read_text().split()) - {"-"}


@pytest.fixture(params=[bash_offers, zsh_offers], ids=["bash", "zsh"])
def offers(request, reader):
    return lambda line: request.param(reader, line)


def test_commands_are_completed(offers):
    assert offers("tacho re") == {"record", "report"}


def test_the_options_of_help_are_completed_and_no_others(offers, reader):
    for command in commands(reader):
        assert offers(f"tacho {command} -") == options_of(reader, command) | {"--help"}


@pytest.mark.parametrize("line, expected", [
    ("tacho stat --prctl ", {"main", "all", "off"}),
    ("tacho stat --prctl=a", {"all"}),
    ("tacho report -i before", {"before.data"}),
    ("tacho diff before", {"before.data"}),
    ("tacho stat -e page-fa", {"page-faults"}),
    ("tacho stat -D 5 sha256s", {"sha256sum"}),
    ("tacho stat --prctl=all -- sha256s", {"sha256sum"}),
    ("tacho stat -a tacho rep", {"report"}),
])
def test_arguments_and_the_measured_command_are_completed(offers, reader, line, expected):
    (reader.folder / "before.data").touch()
    assert offers(line) == expected
