"""What the tests of the page, of the exports and of output to terminals share."""

import os
import re
from collections import Counter

from recordings import Recording

HOSTILE_THREAD = "[ET_NET 0]"

# Each name, and the text that it must become.
HOSTILE = {
    "</script><script>alert(1)</script>": "</script><script>alert(1)</script>",
    "<!--<script>": "<!--<script>",
    "<img src=x onerror=alert(1)>": "<img src=x onerror=alert(1)>",
    "]]>&amp;": "]]>&amp;",
    "semi;colon": "semi;colon",
    "quote\"s' and \\": "quote\"s' and \\",
    "new\nline": "new\\x0aline",
    "\x1b[31mred": "\\x1b[31mred",
    "bad\udcff\udcfebytes": "bad\\xff\\xfebytes",
    "=cmd|calc": "=cmd|calc",
    "@SCRIPT@ %s ${x}": "@SCRIPT@ %s ${x}",
    "größe 大": "größe 大",
}


def hostile_recording():
    """Every text in it is hostile. Each function has ten samples."""
    worst = "".join(HOSTILE)
    recording = Recording([worst], command=worst)
    recording.thread(7, HOSTILE_THREAD)
    recording.note(worst)
    for name in HOSTILE:
        recording.begin(name)
        recording.sample(["main", f"<b>&\x1b.so`{name}"], count=10)
        recording.end(name)
    return recording


def known_recording():
    """A second of cpu-clock, a sample each millisecond: loading, solving, then saving."""
    recording = Recording(["cpu-clock", "page-faults"], command="./app --fast")
    recording.thread(10, "solver")
    recording.thread(11, "loader", pid=10)
    recording.note("Mind the gap.")
    for stack, count in ("main;load;parse", 4), ("main;solve", 1):
        recording.sample(stack, count=count, event="page-faults", period=3)
    recording.time -= 5 * 1000000
    recording.sample("main;load;parse", count=200, tid=11)
    recording.begin("step")
    recording.sample("main;solve;dot", count=450)
    recording.begin("inner")
    recording.sample("main;solve;solve;libm.so`exp", count=250)
    recording.end("inner")
    recording.end("step")
    recording.sample("main;save;dot", count=100)
    return recording


KNOWN_STACKS = {
    "main;load;parse": 200,
    "main;solve;dot": 450,
    "main;solve;solve;exp": 250,
    "main;save;dot": 100,
}


def export(shell, recording, kind, *words):
    path = shell.folder / f"out.{kind}"
    recording.save(shell.folder / "perf.data")
    shell.tacho("report", "--format", kind, "-o", path, *words)
    return path


def number(text):
    return float(re.search(r"[-+]?[\d.]+", text.replace(",", "").replace("−", "-"))[0])


def pprof(shell, path, *words):
    shell.need("go")
    return shell.run("go", "tool", "pprof", "-symbolize=none", *words, path).stdout


def pprof_stacks(shell, path, *words):
    stacks = Counter()
    for trace in re.split(r"^-+\+-+\n", pprof(shell, path, "-traces", *words), flags=re.M)[1:-1]:
        lines = [line for line in trace.splitlines() if not re.match(r" *\w+:  ", line)]
        value, leaf = lines[0].split(None, 1)
        frames = [leaf, *(line.strip() for line in lines[1:])]
        stacks[tuple(reversed(frames))] += int(number(value))
    return dict(+stacks)


def read_terminal(master):
    """All that was written to a pseudo-terminal, which hands it over in pieces. Closes it."""
    shown = b""
    try:
        while piece := os.read(master, 65536):
            shown += piece
    except OSError:  # the other end has closed
        pass
    os.close(master)
    return shown.decode().replace("\r\n", "\n")
