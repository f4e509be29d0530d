"""tacho top, through a terminal and with --stdio."""

import os
import re
import signal
from pathlib import Path

import pytest

from conftest import PARANOID
from record_tools import perf_stacks, stacks, under, work
from terminal import Terminal

TOP = ["tacho", "top", "-e", "cpu-clock", "-d", "0.1"]
FOR_GOOD = 600000  # milliseconds


def row(name):
    return rf"^[+-]? ?([\d.]+)% ([\d.]+)% {name} "


def last_table(text):
    """{function: (self, total)}"""
    found = re.findall(r"([\d.]+)% +([\d.]+)% +(\S+)", text.split("Older samples fade")[-1])
    return {name: (float(own), float(total)) for own, total, name in found}


@pytest.fixture
def terminal(sh):
    with Terminal(sh) as terminal:
        yield terminal


def test_a_command_has_whole_stacks_that_can_be_saved(anyone):
    with Terminal(anyone) as terminal:
        terminal.start(*TOP, *work(anyone, "split", FOR_GOOD))
        terminal.wait_for(row("burn"))
        terminal.press("/", "b", "u", "r", "n", "Enter", "e")
        terminal.wait_for(r"← alpha record_work\n.*← split record_work\n.*← main record_work")
        terminal.press("a")
        terminal.wait_for(r"record_work.c:\d+ for \(volatile")
        terminal.press("q", "w")
        terminal.wait_for(r"^Wrote the recent samples \(.*\) to perf.data.$")
        terminal.press("q")
        terminal.ends_with(0)
    saved = stacks(anyone)
    assert under(saved, "main", "split", "alpha", "burn") > 0
    assert "unfinished" not in anyone.tacho("report").stderr
    assert sum(perf_stacks(anyone).values()) == sum(saved.values())


def test_a_pause_holds_the_screen_and_what_is_saved(sh, terminal):
    os.mkfifo(sh.folder / "cue")
    terminal.start(*TOP, "sh", "-c", '"$0" split 100; read x < cue; "$0" deep 300 3; echo > cue; '
                   "exec sleep 600", sh.workload("record_work"))
    terminal.wait_for(row("burn"))
    terminal.press("f")
    terminal.wait_for("paused$")
    held = terminal.lines()[1:-1]
    (sh.folder / "cue").write_text("\n")
    (sh.folder / "cue").read_text()
    terminal.press("w")
    terminal.wait_for("^Wrote")
    assert terminal.lines()[1:-1] == held
    assert under(stacks(sh), "burn") and not under(stacks(sh), "descend")
    terminal.press("f")
    terminal.wait_for(row("descend"))
    terminal.press("z")
    terminal.shows("No samples.")


def test_an_annotation_follows_the_run_and_keeps_its_place(sh, terminal):
    terminal.start(*TOP, *work(sh, "split", FOR_GOOD))
    terminal.wait_for(row("burn"))
    terminal.press("/", "b", "u", "r", "n", "Enter", "a")
    terminal.wait_for("volatile")
    terminal.press("Home")
    first = terminal.wait_for(r"^(.* samples).*; burn.*\n.* is in burn").group(1)
    terminal.wait_until(lambda text: first not in text and " is in burn" in text.splitlines()[2])
    terminal.press("f")
    terminal.wait_for("paused$")
    terminal.press("C-c")
    terminal.wait_until(lambda _: terminal.is_given_back())


def test_older_samples_fade(sh):
    """Equal work, one half-life apart."""
    text = sh.run(*TOP, "-E", 100, "-e", "page-faults", "-c", 1, "--sort", "comm", "sh", "-c",
                  'cp "$0" early; cp "$0" late; ./early faults 0 2000; sleep 5; '
                  "./late faults 0 2000", sh.workload("record_work")).stdout
    shares = {line.split()[-1]: float(line.split()[-2].rstrip("%"))
              for line in text.split("Older samples fade")[-1].splitlines() if "%" in line}
    assert 0.1 < shares["early"] / shares["late"] < 0.6


@pytest.mark.alone
def test_stdio_prints_tables_and_saves_at_the_end(anyone):
    done = anyone.run(*TOP, "--stdio", "-F", 999, "-o", "top.data", *work(anyone, "split", 600))
    table = last_table(done.stdout)
    assert done.stdout.count("Older samples fade") > 1 and "\x1b" not in done.stdout
    assert table["burn"][1] > 90 and 45 < table["alpha"][1] < 72 and 25 < table["beta"][1] < 55
    assert "to top.data" in done.stderr and under(stacks(anyone, "top.data"), "beta") > 100


def test_a_process_is_watched_until_it_ends(anyone):
    process = anyone.start(*work(anyone, "split", FOR_GOOD))
    try:
        with Terminal(anyone) as terminal:
            terminal.start(*TOP, "-p", process.pid)
            terminal.wait_for(row("alpha"))
            terminal.wait_for(f"^process .*-{process.pid} live$")
            process.kill()
            terminal.wait_for(" ended$")
            terminal.wait_for(row("alpha"))
            terminal.press("C-c")
            terminal.ends_with(0)
    finally:
        process.kill()
        process.communicate()


def test_the_machine_is_the_default(root):
    process = root.start(*work(root, "split", FOR_GOOD))
    try:
        with Terminal(root) as terminal:
            terminal.start(*TOP, "--dsos", "record_work")
            terminal.shows("the machine live")
            terminal.wait_for(row("alpha"))
            terminal.press("q")
            terminal.ends_with(0)
    finally:
        process.kill()
        process.communicate()


def test_a_cgroup(root, cgroup):
    script = f'"$0" deep 200 3; echo $$ > {cgroup}/cgroup.procs; exec "$0" split 200'
    done = root.run(*TOP, "-E", 100, "-G", cgroup.name, "sh", "-c", script, *work(root))
    assert "alpha" in last_table(done.stdout) and "descend" not in done.stdout


def test_without_privilege_it_says_what_can_be_watched(user):
    if PARANOID != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    process = user.start(*work(user, "split", FOR_GOOD))
    try:
        said = user.tacho("top", status=125).stderr
    finally:
        process.kill()
        process.communicate()
    assert "perf_event_paranoid" in said and "tacho top -p PID" in said
    assert re.search(rf"^ +{process.pid} +\d+% +record_work$", said, re.MULTILINE)
    assert not re.search(r"^ +1 ", said, re.MULTILINE)


def test_a_command_neither_takes_keys_nor_draws_and_its_output_comes_after(terminal):
    terminal.start(*TOP, "sh", "-c", "cat; echo $((6 * 7))x; echo $((6 * 8))x >&2; exit 3")
    terminal.wait_for("ended with status 3$")
    assert "42x" not in terminal.screen()
    terminal.press("q")
    terminal.ends_with(3)
    terminal.wait_for("42x\n48x$")


@pytest.mark.parametrize("how", ["q", "C-c", signal.SIGTERM])
def test_leaving_ends_the_command_and_gives_the_terminal_back(sh, terminal, how):
    terminal.start(*TOP, "sh", "-c", 'echo $$ > child; exec "$@"', "sh",
                   *work(sh, "split", FOR_GOOD))
    terminal.wait_for(row("burn"))
    terminal.press(how) if isinstance(how, str) else os.kill(terminal.pid(), how)
    terminal.ends_with(0)
    assert not Path("/proc", (sh.folder / "child").read_text().strip()).exists()


def test_the_terminal_is_not_kept_for_a_command_that_takes_its_time(sh, terminal):
    os.mkfifo(sh.folder / "cue")
    terminal.start(*TOP, "sh", "-c", 'trap "" INT; "$0" split 100; read x < cue',
                   sh.workload("record_work"))
    terminal.wait_for(row("burn"))
    terminal.press("C-c")
    terminal.wait_until(lambda _: terminal.is_given_back())
    (sh.folder / "cue").write_text("\n")
    terminal.ends_with(0)


def test_it_can_be_suspended(sh, terminal):
    terminal.start(*TOP, *work(sh, "split", FOR_GOOD))
    terminal.wait_for(row("burn"))
    terminal.press("C-z")
    terminal.ends_with(128 + signal.SIGTSTP)
    terminal.enter("fg")
    terminal.wait_for(row("burn"))
    terminal.press("q")
    terminal.wait_until(lambda _: terminal.is_given_back())


def test_failures(sh, terminal):
    terminal.start(*TOP, "no-such-program")
    terminal.ends_with(127)
    terminal.wait_for("cannot run no-such-program")
    terminal.start(*TOP, "-o", "nowhere/top.data", *work(sh, "split", FOR_GOOD))
    terminal.wait_for(row("burn"))
    terminal.press("w")
    terminal.wait_for("^Not saved: cannot create nowhere/top.data")
    terminal.press("q")
    terminal.ends_with(0)


def test_a_closed_pipe_ends_it(sh):
    sh.run("sh", "-c", '"$@" | head -1', "sh", *TOP, *work(sh, "split", FOR_GOOD), timeout=60)


@pytest.mark.parametrize("words, message", [
    (["-d", "0"], "from 0.1 to 3600"), (["-z"], "the key z"), (["-F", 9, "-c", 9], "together"),
    (["-e", "cs,cs"], "twice"), (["-o", "-"], "needs a file"), (["-s", "simbol"], "symbol"),
])
def test_bad_usage(reader, words, message):
    assert message in reader.tacho("top", *words, "true", status=2).stderr
