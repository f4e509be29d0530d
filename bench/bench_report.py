"""tacho report and tacho script beside perf's, on recordings that perf makes."""

import json
import shlex
import subprocess
from pathlib import Path
from typing import Iterator

import programs
from harness import TACHO, WORKLOADS, Command, Cost, Figure, cost, output, race

MILLION = 1000000
PERF_RECORD: Command = ["perf", "record", "-q", "-N", "--no-bpf-event"]
PERF_REPORT: Command = ["perf", "report", "--stdio", "--no-inline"]


def record_maze(path: str, samples: int) -> None:
    """Page faults give samples with real call chains far sooner than a clock would."""
    subprocess.run([*PERF_RECORD, "-o", path, "-e", "page-faults", "-c", "1", "-g", "-m", "16M",
                    WORKLOADS / "report_maze", str(samples)], check=True)


def sample_count(path: str) -> int:
    stats = json.loads(output([TACHO, "report", "--stats", "--format", "json", path]))
    return int(stats["samples"])


def tacho(*words: str, runs: int = 5) -> Cost:
    return race([TACHO, *words], runs=runs)[0]


def cost_with_own_memory(command: Command) -> Cost:
    """A child's peak starts at its parent's, so it needs a smaller parent than Python."""
    spent = cost([TACHO, "stat", "-e", "task-clock", "--format", "json", "-o", "stat.json", "--",
                  *command])
    spent.peak_bytes = json.loads(Path("stat.json").read_text())["peak_bytes"]
    return spent


def speedup(what: str, ours: Cost, theirs: Cost, at_least: float) -> Figure:
    return Figure(what, theirs.wall / ours.wall, at_least=at_least,
                  detail=f"{ours.wall:.2f} s against {theirs.wall:.1f} s; "
                         f"CPU time {ours.cpu:.2f} s against {theirs.cpu:.1f} s")


def beside_perf(what: str, path: str, at_least: float, memory: float) -> Iterator[Figure]:
    ours = tacho("report", path, runs=9)
    ours.peak_bytes = cost_with_own_memory([TACHO, "report", path]).peak_bytes
    theirs = cost_with_own_memory([*PERF_REPORT, "--children", "-g", "none", "-i", path])
    yield speedup(f"report of {what}: speed against perf", ours, theirs, at_least)
    yield Figure("its memory against perf's", ours.peak_bytes / theirs.peak_bytes, at_most=memory,
                 detail=f"{ours.peak_bytes / 1e6:.0f} MB against {theirs.peak_bytes / 1e6:.0f} MB")


def real_programs() -> Iterator[Figure]:
    commands = programs.prepare(Path(), scale=6)
    both = f"{shlex.join(commands['node'])} & {shlex.join(commands['g++'])}; wait"
    printed = output([*PERF_RECORD, "-o", "both.data", "-e", "cpu-clock", "-g", "-F", "20000",
                      "sh", "-c", both])
    yield from beside_perf(f"{sample_count('both.data'):,} samples of node beside g++", "both.data",
                           35, memory=0.3)
    programs.clean_up("node", printed)


def call_chains() -> Iterator[Figure]:
    record_maze("million.data", MILLION)
    record_maze("tenth.data", MILLION // 10)
    samples = sample_count("million.data")
    stacks = int(output(["sh", "-c", '"$0" report --format folded million.data | wc -l', TACHO]))
    yield from beside_perf(f"{samples:,} samples, {stacks:,} distinct stacks", "million.data", 50,
                           memory=0.5)
    ours, tenth = race([TACHO, "report", "million.data"], [TACHO, "report", "tenth.data"], runs=5)
    yield Figure("its time against that for a tenth of the samples", ours.wall / tenth.wall,
                 at_most=10, detail=f"{ours.wall:.3f} s against {tenth.wall:.3f} s")
    yield speedup("script of them: speed against perf", tacho("script", "million.data", runs=3),
                  cost(["perf", "script", "--no-inline", "-i", "million.data"]), 5)


def dwarf_stacks() -> Iterator[Figure]:
    compiler = programs.prepare(Path(), scale=1.5)["g++"]
    subprocess.run([*PERF_RECORD, "-o", "dwarf.data", "-e", "cpu-clock", "-F", "8000", "-m", "16M",
                    "--call-graph", "dwarf", *compiler], check=True)
    samples = sample_count("dwarf.data")
    yield speedup(f"report of {samples:,} DWARF samples of g++: speed against perf",
                  tacho("report", "dwarf.data"), cost([*PERF_REPORT, "-i", "dwarf.data"]), 20)


def figures() -> Iterator[Figure]:
    yield from real_programs()
    yield from call_chains()
    yield from dwarf_stacks()
