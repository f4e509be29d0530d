"""tacho annotate beside perf's, on recordings that perf makes."""

import subprocess
from pathlib import Path
from typing import Iterator

import programs
from bench_report import PERF_RECORD, speedup
from harness import TACHO, WORKLOADS, Command, Figure, race


def against_perf(what: str, command: Command, *function: str) -> Figure:
    subprocess.run([*PERF_RECORD, "-e", "cpu-clock:u", *command], check=True,
                   stdout=subprocess.DEVNULL)
    ours, theirs = race([TACHO, "annotate", *function], ["perf", "annotate", "--stdio", *function],
                        runs=3)
    return speedup(f"annotate of {what}: speed against perf", ours, theirs, 10)


def figures() -> Iterator[Figure]:
    yield against_perf("one function, with its source", [WORKLOADS / "annotate_miss"], "chase")
    yield against_perf("every sampled function of sqlite3", programs.prepare(Path())["sqlite3"])
