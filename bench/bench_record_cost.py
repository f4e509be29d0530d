"""The recorder's own cost: beside perf's, when it is always on, and once the program has ended."""

import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import Iterator

import programs
from harness import Command, Figure
from recording import PERF_RECORD, TACHO_RECORD, number, record

RUNS = 3
ALWAYS_ON_SECONDS = 15


def beside_perf(name: str, program: Command, hertz: int) -> Iterator[Figure]:
    rate = ["-F", str(hertz)]
    ours, perfs = zip(*[(record([*TACHO_RECORD, *rate], program),
                         record([*PERF_RECORD, *rate], program)) for _ in range(RUNS)])
    what = f"`record` of {name} at {hertz:,} Hz"
    size = Path("tacho.data").stat().st_size / number(r"wrote ([\d,]+) samples", ours[-1].messages)
    perf_size = Path("perf.data").stat().st_size / number(r"\((\d+) samples", perfs[-1].messages)
    yield Figure(f"{what}, size of a sample", size, " B", at_most=200,
                 detail=f"perf: {perf_size:,.0f} B")

    our_cpu, perf_cpu = (statistics.median(run.own_cpu for run in runs) for runs in (ours, perfs))
    yield Figure(f"{what}, own CPU time beside perf's", our_cpu / perf_cpu, at_most=0.2,
                 detail=f"{our_cpu * 1e3:.0f} ms, {perf_cpu * 1e3:.0f} ms")


def lingering_ms(program: Command) -> float:
    """The program's last act is to print the time."""
    done = subprocess.run([*TACHO_RECORD, "bash", "-c", '"$@" >/dev/null; echo $EPOCHREALTIME',
                           "-", *program], check=True, capture_output=True, text=True)
    return (time.time() - float(done.stdout.replace(",", "."))) * 1e3


def lingering(name: str, program: Command) -> Figure:
    times = sorted(lingering_ms(program) for _ in range(5))
    return Figure(f"From the exit of {name} to tacho's", statistics.median(times), " ms",
                  at_most=15, detail=f"from {times[0]:.1f} to {times[-1]:.1f} ms")


def always_on(name: str, program: Command) -> Figure:
    loop = f'while ((SECONDS < {ALWAYS_ON_SECONDS})); do "$@"; done'
    copies = min(os.cpu_count() or 1, 2)
    run = record([*TACHO_RECORD, "-F", "99"],
                 ["bash", "-c", f"{loop} & " * copies + "wait", "-", *program])
    sampled = number(r"wrote ([\d,]+) samples", run.messages) / 99
    return Figure(f"`record` of {name} at 99 Hz, own CPU time as a share of that sampled",
                  100 * run.own_cpu / sampled, "%", at_most=0.3,
                  detail=f"{run.own_cpu * 1e3:.0f} ms for {sampled:.1f} s, with its start and end")


def figures() -> Iterator[Figure]:
    program = programs.prepare(Path())["sqlite3"]
    for hertz in 999, 8000:
        yield from beside_perf("sqlite3", program, hertz)
    yield lingering("sqlite3", program)
    yield always_on("sqlite3", program)
