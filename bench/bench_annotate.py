"""tacho annotate beside perf's, on recordings that perf makes."""

import subprocess
from pathlib import Path
from typing import Iterator, Optional

import programs
from bench_report import PERF_RECORD
from harness import TACHO, WORKLOADS, Command, Figure, race


def record(command: Command) -> None:
    subprocess.run([*PERF_RECORD, "-o", "perf.data", "-e", "cpu-clock:u", *command], check=True,
                   stdout=subprocess.DEVNULL)


def against_perf(what: str, function: list[str], at_least: Optional[float]) -> Figure:
    words = ["annotate", "--stdio", "-i", "perf.data", *function]
    ours, theirs = race([TACHO, *words], ["perf", *words], runs=5)
    return Figure(f"annotate of {what}: speed against perf", theirs.wall / ours.wall,
                  at_least=at_least,
                  detail=f"{ours.wall:.3f} s against {theirs.wall:.3f} s; "
                         f"CPU time {ours.cpu:.3f} s against {theirs.cpu:.3f} s")


def figures() -> Iterator[Figure]:
    record(programs.prepare(Path())["sqlite3"])
    yield against_perf("every sampled function of sqlite3", [], 10)
    yield against_perf("its hottest function, which has no source", ["sqlite3VdbeExec"], 10)
    yield against_perf("libc's _int_malloc, with its lines", ["_int_malloc"], 10)
    record([WORKLOADS / "annotate_miss"])
    yield against_perf("20 instructions, where starting is most of the time", ["chase"], None)
