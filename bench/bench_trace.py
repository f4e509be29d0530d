"""What tracing adds to a program that makes a million system calls, beside perf and strace."""

import json
import os
import statistics
from pathlib import Path
from typing import Iterator

from harness import TACHO, WORKLOADS, Command, Figure, output

CALLS = 1000000
STRACE_CALLS = CALLS // 10  # it stops the program twice at each, so its cost is in proportion
RUNS = 5

# perf needs tracefs to be mounted, which a namespace keeps from the rest of the machine.
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c",
                'mountpoint -q "$0" || mount -t tracefs none "$0"; exec "$@"',
                "/sys/kernel/tracing"]


def loop_seconds(tracer: Command, calls: int = CALLS) -> float:
    """As the program times itself, so that no tool's start or end counts."""
    return float(output([*tracer, WORKLOADS / "trace_calls", "loop", str(calls)])) * CALLS / calls


def figures() -> Iterator[Figure]:
    if os.getuid() != 0:
        return
    rounds, missing = [], 0
    for _ in range(RUNS):
        rounds.append([
            loop_seconds([]),
            loop_seconds([TACHO, "trace", "-s", "-o", "calls.json"]),
            loop_seconds([*WITH_TRACEFS, "perf", "trace", "-s", "-o", "perf.txt"]),
            loop_seconds(["strace", "-c", "-o", "strace.txt"], STRACE_CALLS)])
        summary = json.loads(Path("calls.json").read_text())
        missing += CALLS - sum(row["calls"] for row in summary["syscalls"]
                               if row["name"] == "getppid")
    alone, tacho, perf, strace = (statistics.median(times) for times in zip(*rounds))
    for peer, seconds, target in ("perf trace -s", perf, 1), ("strace -c", strace, 0.2):
        yield Figure(f"`trace -s`, time added to a million system calls, against `{peer}`",
                     (tacho - alone) / (seconds - alone), at_most=target,
                     detail=f"{tacho:.2f} s against {seconds:.2f} s; {alone:.2f} s untraced")
    yield Figure("`trace -s`, calls lost of those", missing, unit="", at_most=0)
