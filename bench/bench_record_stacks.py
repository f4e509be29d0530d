"""Whole stacks from Debian's own programs, and the time from a command to its report."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Iterator

import programs
from harness import TACHO, Command, Figure, cost
from recording import PERF_RECORD, TACHO_RECORD, number, record

NOBODY = 65534


def whole_stacks(uid: int) -> Iterator[Figure]:
    folder = Path(f"as-{uid}").resolve()
    folder.mkdir()
    folder.parent.chmod(0o755)
    os.chown(folder, uid, -1)
    tacho = shutil.copy(TACHO, folder)
    for name, command in programs.prepare(folder).items():
        done = subprocess.run([tacho, "record", *command], cwd=folder, user=uid, check=True,
                              capture_output=True, text=True)
        programs.clean_up(name, done.stdout)
        messages = done.stderr
        samples = number(r"wrote ([\d,]+) samples", messages)
        inferred = number(r"inferred frames complete ([\d,]+)", messages)
        yield Figure(f"Whole stacks of {name}, {'unprivileged' if uid else 'as root'}",
                     number(r"([\d.]+)% of stacks", messages), "%", at_least=99,
                     detail=f"{samples:,.0f} samples, {inferred:,.0f} with inferred frames")


def time_added(recorder: Command, reporter: Command, compile_: Command, plain: float) -> float:
    """The slowdown of the program is taken as it came, unless noise made it a gain."""
    start = time.perf_counter()
    program_wall = record(recorder, compile_).program_wall
    around = time.perf_counter() - start - program_wall
    return max(program_wall - plain, 0) + around + cost(reporter).wall


def to_a_report(hertz: int) -> Figure:
    compile_ = programs.prepare(Path())["g++"]
    rate = ["-F", str(hertz)]
    plain = statistics.median(cost(compile_).wall for _ in range(3))
    ours = statistics.median(
        time_added([*TACHO_RECORD, *rate], [TACHO, "report", "-i", "tacho.data"], compile_, plain)
        for _ in range(3))
    perfs = time_added([*PERF_RECORD, *rate], ["perf", "report", "--stdio", "--no-inline"],
                       compile_, plain)
    return Figure(f"`record` and `report` of g++ at {hertz:,} Hz, added time beside perf's",
                  ours / perfs, at_most=0.05,
                  detail=f"{ours:.2f} s and {perfs:.2f} s on top of {plain:.2f} s")


def figures() -> Iterator[Figure]:
    for uid in {os.getuid(), os.getuid() or NOBODY}:
        yield from whole_stacks(uid)
    for hertz in 999, 8000:
        yield to_a_report(hertz)
