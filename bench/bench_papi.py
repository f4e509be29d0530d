"""What the calls of our libpapi cost, beside Debian's in the same unchanged program."""

import shutil
import subprocess
from pathlib import Path
from typing import Iterator, Optional

from harness import BUILD, WORKLOADS, Figure, in_turns, output, paired

COSTS = WORKLOADS / "papi_costs"
OURS = f"LD_LIBRARY_PATH={BUILD / 'stand-ins'}"
TEST_PMU = Path(__file__).resolve().parents[1] / "scripts" / "test-pmu"
ONE = ["perf::TASK-CLOCK"]
THREE = ["perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::MINOR-FAULTS"]


def beside_debians(what: str, call: str, events: list[str], at_most: Optional[float]) -> Figure:
    def ns(library: str) -> float:
        return float(output(["env", library, "PAPI_EVENTS=" + ",".join(events), COSTS, call,
                             *events]))

    return paired(what, in_turns(lambda: ns(OURS), lambda: ns("LD_LIBRARY_PATH=")),
                  at_most=at_most, form="{:,.0f} ns")


def instructions_in_the_vm() -> Iterator[Figure]:
    if not shutil.which("qemu-system-x86_64"):
        return
    sets = ["PAPI_TOT_INS", "PAPI_TOT_INS PAPI_TOT_CYC PAPI_BR_INS"]
    script = ";".join(f"{library} papi_costs instructions {events}"
                      for events in sets for library in (OURS, ""))
    counts = subprocess.run([TEST_PMU, "-m", "skylake", "--", "sh", "-c", script],
                            capture_output=True, text=True).stdout.split()
    for events, ours, theirs in zip(sets, map(float, counts[::2]), map(float, counts[1::2])):
        yield Figure(f"Instructions of a PAPI_read of {len(events.split())} through RDPMC",
                     round(ours / theirs, 2), at_most=1.0,
                     detail=f"{ours:.0f} against {theirs:.0f}; emulated Skylake")


def figures() -> Iterator[Figure]:
    # Debian's counts nothing on a CPU that libpfm4 does not know.
    if not COSTS.exists() or subprocess.run([COSTS, "init", *ONE], capture_output=True).returncode:
        return
    yield beside_debians("PAPI_library_init", "init", [], 0.5)
    yield beside_debians("The same, up to a set of 3 events", "init", THREE, None)
    for events in ONE, THREE:
        yield beside_debians(f"PAPI_read of {len(events)}", "read", events, 1.0)
        yield beside_debians(f"PAPI_start and _stop of {len(events)}", "start_stop", events, 1.0)
        yield beside_debians(f"A high-level region of {len(events)}", "region", events, 0.7)
    yield from instructions_in_the_vm()
