"""What the benchmarks of tacho record share: one recorded run, with its costs taken apart."""

import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from harness import TACHO, WORKLOADS, Command

WORK = WORKLOADS / "record_work"
TACHO_RECORD: Command = [TACHO, "record", "-e", "cpu-clock", "-o", "tacho.data"]
PERF_RECORD: Command = ["perf", "record", "-e", "cpu-clock", "-o", "perf.data", "--no-bpf-event",
                        "-N", "--call-graph", "dwarf"]
STOPWATCH = ["bash", "-c", 'TIMEFORMAT="took %R"; time "$@"', "stopwatch"]


@dataclass
class Recorded:
    own_cpu: float  # seconds, without the program's
    program_wall: float
    messages: str


def process_cpu_clock(pid: int) -> int:
    return ~pid << 3 | 2  # as clock_getcpuclockid() makes it


def run_for_own_cpu(command: Command, check: bool = True) -> tuple[float, str]:
    """Gives its CPU seconds without its children's, and its messages."""
    with open("messages", "w+") as messages:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        own_cpu = time.clock_gettime(process_cpu_clock(process.pid))
        messages.seek(0)
        text = messages.read()
    if process.wait() and check:
        raise subprocess.CalledProcessError(process.returncode, process.args, stderr=text)
    return own_cpu, text


def record(recorder: Command, program: Command) -> Recorded:
    for old in Path().glob("perf.data*"):  # or perf is charged for freeing it
        old.unlink()
    own_cpu, text = run_for_own_cpu([*recorder, "--", *STOPWATCH, *program])
    return Recorded(own_cpu, number(r"took ([\d.]+)", text), text)


def number(pattern: str, text: str) -> float:
    """The number that a pattern picks out, or 0 if it is not there."""
    found = re.search(pattern, text)
    return float(found[1].replace(",", "")) if found else 0
