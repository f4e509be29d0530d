"""The distribution's own programs, which have no frame pointers and mostly no symbols."""

import json
import re
import runpy
from collections import Counter
from pathlib import Path

import pytest
from record_tools import perf, stacks, under

PROGRAMS = runpy.run_path(str(Path(__file__).parents[2] / "bench" / "programs.py"))


def recorded(shell, name):
    # make's compilers lose a few stacks by chance, so it needs more samples to stay clear of 1%.
    command = PROGRAMS["prepare"](shell.folder, 0.3 if name == "make -j2" else 0.1)[name]
    shell.need(command[0])
    done = shell.tacho("record", "-e", "cpu-clock", "-F", 4000, *command)
    PROGRAMS["clean_up"](name, done.stdout)
    return stacks(shell, "--no-inline")


@pytest.mark.parametrize("name", ["sqlite3", "zstd -T2", "python3", "g++", "make -j2", "node"])
def test_stacks_are_whole(user, name):
    counts = recorded(user, name)
    assert sum(counts.values()) > 100
    assert under(counts, "[truncated]") <= 0.01 * sum(counts.values())
    assert name != "node" or any("fib" in frame for stack in counts for frame in stack)


@pytest.mark.parametrize("name", ["sqlite3", "zstd -T2", "make -j2"])
def test_perf_finds_the_same_samples_in_each_function(sh, name):
    recorded(sh, name)
    rows = json.loads(sh.tacho("report", "--no-inline", "--format", "json").stdout)["rows"]
    ours = Counter()
    for row in rows:
        ours[row["symbol"], row["dso"]] += row["self_samples"] * (row["dso"] != "[unsampled]")
    found = re.findall(r"^ *\w+ (.*) \((.*)\)$", perf(sh, "script", "-G", "-F", "ip,sym,dso"), re.M)
    perfs = Counter((re.sub(r"@@?[A-Z].*", "", symbol), Path(dso).name) for symbol, dso in found)
    assert ours.total() == perfs.total()
    # tacho groups [unknown] by function: libzstd.so+0x1a40. perf 6.1 mixes up the PLT stubs of a
    # library with ifuncs, and calls some just "@plt".
    functions = [f for f in perfs if not f[0].endswith(("@plt", "[unknown]"))]
    shared = [function for function in functions if function in ours]
    assert len(shared) > max(10, 0.8 * len(functions))
    assert [(f, ours[f]) for f in shared] == [(f, perfs[f]) for f in shared]
    # The rest have another of their names: mmap for mmap64.
    assert (Counter(perfs[f] for f in functions if f not in ours)
            <= Counter(ours[f] for f in ours if f not in perfs))
