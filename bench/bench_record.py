"""tacho record beside perf record: start-up, the delay, and what sampling costs the program."""

import statistics
from pathlib import Path
from typing import Iterator

import programs
from harness import TACHO, Command, Figure, in_turns, output, paired, race
from recording import PERF_RECORD, TACHO_RECORD, WORK, number, record


def start_up() -> Figure:
    ours, perfs = race([TACHO, "record", "true"],
                       ["perf", "record", "--no-bpf-event", "-B", "-N", "true"], runs=15)
    return Figure("`record true`, time beside perf's", ours.wall / perfs.wall, at_most=0.2,
                  detail=f"{ours.wall * 1e3:.1f} ms, {perfs.wall * 1e3:.0f} ms")


def lateness_ms() -> float:
    output([*TACHO_RECORD, "-D200", "-F20000", "--call-graph=none", WORK, "split", "220"])
    text = output(["perf", "script", "-i", "tacho.data", "--ns", "--show-task-events", "-F",
                   "time,event"])
    first_sample = number(r"([\d.]+): +cpu-clock", text)
    return (first_sample - number(r"([\d.]+): .*COMM exec", text)) * 1e3 - 200


def delay() -> Figure:
    late = sorted(lateness_ms() for _ in range(9))
    return Figure("`record --delay 200`, first sample after 200 ms", statistics.median(late), " ms",
                  at_most=1, detail=f"from {late[0]:.2f} to {late[-1]:.2f} ms")


def slowdown(name: str, program: Command, hertz: int) -> Figure:
    """The machine's speed drifts by more than either tool costs, so short runs go in pairs."""
    def wall(recorder: Command) -> float:
        return record([*recorder, "-F", str(hertz)], program).program_wall

    return paired(f"`record` of {name} at {hertz:,} Hz, the program's time beside that under perf",
                  in_turns(lambda: wall(TACHO_RECORD), lambda: wall(PERF_RECORD)), at_most=1,
                  form="{:.3f} s", seconds=120)


def figures() -> Iterator[Figure]:
    yield start_up()
    yield delay()
    short = programs.prepare(Path(), 0.2)["sqlite3"]
    for hertz in 999, 8000:
        yield slowdown("sqlite3", short, hertz)
