"""The commands in the manual run, and its links lead somewhere."""

import os
import re
from pathlib import Path

import pytest
from conftest import BUILD
from terminal import Terminal

SOURCE = Path(__file__).resolve().parents[2]
PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]


def commands_of(page):
    return "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page_succeed_in_order(sh, page):
    for example in (BUILD / "examples").iterdir():
        if example.is_file() and os.access(example, os.X_OK):
            (sh.folder / example.name).symlink_to(example)
    sh.run("bash", "-exo", "pipefail", "-c", commands_of(page),
           env={"PATH": f"{sh.programs}:{sh.folder}:{os.environ['PATH']}"})


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_table_of_perf_commands_is_true(root):
    if root.tacho("stat", "-e", "syscalls:sys_enter_read", "true", status=None).returncode:
        pytest.skip("this kernel offers no tracepoints")
    page = (SOURCE / "docs" / "coming-from-perf.md").read_text()
    rows = re.findall(r"^\| `perf (.*?)` \| (works, in|works|refused)", page, re.M)
    assert len(rows) == page.count("\n| `perf ") > 10
    for words, verdict in rows:
        if verdict == "works, in":
            with Terminal(root) as terminal:
                terminal.start("tacho", *words.split())
                terminal.wait_for("q quit$")
                terminal.press("q")
                terminal.ends_with(0)
            continue
        done = root.run("sh", "-c", f"tacho {words}", status=0 if verdict == "works" else 2)
        assert verdict == "works" or "perf's" in done.stderr, words
