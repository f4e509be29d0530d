"""The recorder's own cost: beside perf's, when it is always on, and once the program has ended."""

import statistics
import subprocess
import time
from pathlib import Path
from typing import Iterator

import programs
from harness import Command, Figure
from recording import PERF_RECORD, TACHO_RECORD, number, process_cpu_clock, record

RUNS = 3
SETTLING_S, STEADY_S = 3, 10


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
    """What the recorder spends once, such as on the kernel's symbols, is given apart."""
    loops = f'while ((SECONDS < {SETTLING_S + STEADY_S + 1})); do "$@"; done & ' * 2
    start = time.monotonic()
    recorder = subprocess.Popen([*TACHO_RECORD, "-F", "99", "bash", "-c", f"{loops} wait", "-",
                                 *program], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                                text=True)
    time.sleep(SETTLING_S)
    settled = time.clock_gettime(process_cpu_clock(recorder.pid))
    time.sleep(STEADY_S)
    own = (time.clock_gettime(process_cpu_clock(recorder.pid)) - settled) / STEADY_S
    samples = number(r"wrote ([\d,]+) samples", recorder.communicate()[1])
    sampled = samples / 99 / (time.monotonic() - start)
    return Figure(f"`record` of {name} at 99 Hz, own CPU time as a share of that sampled",
                  100 * own / sampled, "%", at_most=0.3,
                  detail=f"{own * 1e3:.1f} ms a second for {sampled:.1f} busy CPUs, after "
                         f"{settled * 1e3:.0f} ms in the first {SETTLING_S} s")


def figures() -> Iterator[Figure]:
    program = programs.prepare(Path())["sqlite3"]
    for hertz in 999, 8000:
        yield from beside_perf("sqlite3", program, hertz)
    yield lingering("sqlite3", program)
    yield always_on("sqlite3", program)
