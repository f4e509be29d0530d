"""What libtacho's reads and regions cost, beside the bare system calls and the clock."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Iterator, Optional

from harness import BUILD, TACHO, Command, Figure, output, paired

LIBRARY = BUILD / "bench" / "library"
TEST_PMU = Path(__file__).resolve().parents[1] / "scripts" / "test-pmu"
STAT: Command = [TACHO, "stat", "-e", "task-clock,page-faults,minor-faults"]


def contest(name: str, under: Command = ()) -> dict[str, float]:
    lines = output([*under, LIBRARY, name]).splitlines()
    return {entrant: float(ns) for entrant, ns in map(str.split, lines)}


def ratio(what: str, name: str, ours: str, peer: str, at_most: Optional[float], times: int = 1,
          under: Command = ()) -> Figure:
    """Of one entrant of a contest to `times` of another. Each pair is a process of its own, as
    where its memory happens to lie is part of the noise."""
    def pair() -> tuple[float, float]:
        ns = contest(name, under)
        return ns[ours], times * ns[peer]

    return paired(what, pair, at_most=at_most, form="{:,.1f} ns")


def instructions_in_the_vm() -> Iterator[Figure]:
    if not shutil.which("qemu-system-aarch64") or not shutil.which("aarch64-linux-gnu-g++"):
        return
    log = subprocess.run([TEST_PMU, "-m", "arm64", "counters:a_user_read_takes*"],
                         capture_output=True, text=True).stdout
    for events, cost in re.findall(r"user read of ([1236]): (\d+) instructions", log):
        yield Figure(f"Instructions an event, in a user-mode read of {events}",
                     int(cost) / int(events), unit="", at_most=60,
                     detail=f"{cost} in all, times included; emulated arm64")


def figures() -> Iterator[Figure]:
    yield ratio("Reading 3 events, to a raw group read", "reads", "set_read", "raw_read", 1.1)
    yield ratio("The same, to disable, read and enable", "reads", "set_read", "stopped_read", 0.4)
    yield ratio("A counted region, to two raw reads", "counted", "region", "raw_read", 1.15,
                times=2, under=STAT)
    yield ratio("The same with a run-time name", "counted", "named_region", "raw_read", None,
                times=2, under=STAT)
    yield ratio("A counted region on two threads, to one", "threads", "region_in_company",
                "region_alone", 1, under=STAT)
    yield ratio("An inactive region, to clock_gettime", "clocked", "region", "clock_read", 0.1)
    yield ratio("A recorded region, to two clock_gettime", "clocked", "region", "clock_read", 1.5,
                times=2, under=[TACHO, "record"])
    yield from instructions_in_the_vm()
