"""What libtacho's reads and regions cost, beside the bare system calls and the clock."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Iterator, Optional

from harness import BUILD, TACHO, Command, Figure, output

LIBRARY = BUILD / "bench" / "library"
TEST_PMU = Path(__file__).resolve().parents[1] / "scripts" / "test-pmu"
STAT: Command = [TACHO, "stat", "-e", "task-clock,page-faults,minor-faults"]


def contest(name: str, under: Command = ()) -> dict[str, float]:
    lines = output([*under, LIBRARY, name]).splitlines()
    return {entrant: float(ns) for entrant, ns in map(str.split, lines)}


def ratio(what: str, ours: float, peer: float, at_most: Optional[float] = None) -> Figure:
    """To the nearest hundredth, which is as well as two runs of the same code agree."""
    return Figure(what, round(ours / peer, 2), at_most=at_most,
                  detail=f"{ours:,.1f} ns against {peer:,.1f}")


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
    ns = contest("reads")
    yield ratio("Reading 3 events, to a raw group read", ns["set_read"], ns["raw_read"], 1.1)
    yield ratio("The same, to disable, read and enable", ns["set_read"], ns["stopped_read"], 0.4)
    ns = contest("counted", STAT)
    yield ratio("A counted region, to two raw reads", ns["region"], 2 * ns["raw_read"], 1.15)
    yield ratio("The same with a run-time name", ns["named_region"], 2 * ns["raw_read"])
    ns = contest("threads", STAT)
    yield ratio("A counted region on two threads, to one", ns["region_in_company"],
                ns["region_alone"], 1.0)
    ns = contest("clocked")
    yield ratio("An inactive region, to clock_gettime", ns["region"], ns["clock_read"], 0.1)
    ns = contest("clocked", [TACHO, "record"])
    yield ratio("A recorded region, to two clock_gettime", ns["region"], 2 * ns["clock_read"], 1.5)
    yield from instructions_in_the_vm()
