"""The recorder as the load grows: in rings, in mappings, and in a burst of samples."""

import os
import shutil
import statistics
import subprocess
from pathlib import Path
from typing import Iterator

import programs
from harness import BUILD, TACHO, Command, Figure, output
from recording import TACHO_RECORD, WORK, number, run_for_own_cpu

RUNS = 3
FAULTS = 200_000
NOBODY = 65534


def microseconds_a_sample(path: str, cpus: int, threads: int) -> float:
    """Each CPU runs a process of its own."""
    command: Command = [BUILD / "bench" / "feed_rings", path, "fed.data", str(cpus), str(cpus),
                        str(threads)]
    return statistics.median(int(output(command).split()[1]) for _ in range(RUNS)) / 1e3


def rings() -> Iterator[Figure]:
    program = programs.prepare(Path())["sqlite3"]
    for path, hertz in ("long.data", 20000), ("short.data", 999):
        output([TACHO, "record", "-e", "cpu-clock", "--call-graph", "dwarf,65528", "-F", str(hertz),
                "-m", "64M", "-o", path, *program])
    few = microseconds_a_sample("long.data", cpus=2, threads=1)
    yield Figure("A sample of sqlite3 from its ring to the file, CPU time", few, " µs", at_most=2)
    many = microseconds_a_sample("short.data", cpus=256, threads=1)
    yield Figure("The same from 256 rings, each of another process", many, " µs",
                 detail=f"{many * 256 * 999 / 1e6:.2f} CPUs for 256 at 999 Hz")
    spread = microseconds_a_sample("short.data", cpus=256, threads=16)
    yield Figure("The same on 16 threads of each kind, beside that on one", spread / many,
                 at_most=1.5, detail=f"{spread:.2f} µs, on {os.cpu_count()} CPUs")


def mappings() -> Iterator[Figure]:
    def costs(count: int) -> tuple[float, float]:
        program: Command = [BUILD / "bench" / "many_mappings", str(count)]
        runs = [(run_for_own_cpu([*TACHO_RECORD, "--all-user", *program])[0],
                 run_for_own_cpu([TACHO, "report", "-i", "tacho.data"])[0]) for _ in range(RUNS)]
        return statistics.median(run[0] for run in runs), statistics.median(run[1] for run in runs)

    for command, few, many in zip(("record", "report"), costs(6000), costs(60000)):
        yield Figure(f"`{command}` of 60,000 mappings, CPU time beside that of 6,000", many / few,
                     at_most=10, detail=f"{many * 1e3:.0f} ms and {few * 1e3:.0f} ms")


def burst() -> Figure:
    for program in TACHO, WORK:  # where another user can reach them
        shutil.copy(program, ".")
    os.chmod(".", 0o777)
    command = ["./tacho", "record", "-e", "page-faults", "-c", "1", "-o", "faults.data",
               f"./{WORK.name}", "faults", "0", str(FAULTS)]
    runs = [subprocess.run(command, check=True, capture_output=True, text=True,
                           user=os.getuid() or NOBODY).stderr for _ in range(5)]
    lost = sorted(100 * number(r"; ([\d,]+) samples? w\w+ lost", run) / FAULTS for run in runs)
    return Figure("Unprivileged `record -e page-faults -c 1`, samples lost",
                  statistics.median(lost), "%", at_most=1,
                  detail=f"of {FAULTS:,} in a loop; at worst {lost[-1]:.2f}%")


def figures() -> Iterator[Figure]:
    yield from rings()
    yield from mappings()
    yield burst()
