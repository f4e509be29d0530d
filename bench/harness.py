"""What the benchmarks share: where the programs are, timing, and one figure against its target."""

import math
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional, Sequence, Union

BUILD = Path(os.environ["TACHO_BUILD_DIR"]).resolve()
TACHO = BUILD / "tacho"
WORKLOADS = BUILD / "tests" / "workloads"

Command = Sequence[Union[str, Path]]

CONFIDENCE = 0.99
TOLERANCE = 0.02  # how near its target a ratio must be shown to be, to count as level with it
FEWEST_PAIRS = 8  # of which all fall on one side of their true median less than once in 100 times


@dataclass
class Figure:
    what: str
    value: float
    unit: str = "x"
    at_most: Optional[float] = None
    at_least: Optional[float] = None
    detail: str = ""  # the absolute numbers behind a ratio
    interval: Optional[tuple[float, float]] = None  # in which the true value lies, if it is noisy

    def verdict(self) -> str:
        """Noise never meets a target: it leaves the figure undecided."""
        low, high = self.interval or (self.value, self.value)
        least = -math.inf if self.at_least is None else self.at_least
        most = math.inf if self.at_most is None else self.at_most
        if least <= low and high <= most:
            return "met"
        if high < least or most < low:
            return "missed"
        is_near = least * (1 - TOLERANCE) <= low and high <= most * (1 + TOLERANCE)
        return "level" if is_near else "undecided"


@dataclass
class Cost:
    wall: float  # seconds
    cpu: float  # seconds, with all children that were waited for
    peak_bytes: float


def cost(command: Command) -> Cost:
    """Runs a command once, in the benchmark's scratch folder, and discards its output."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def race(*commands: Command, runs: int) -> list[Cost]:
    """The median cost of each command. They take turns, so that drift hits all alike."""
    rounds = [[cost(command) for command in commands] for _ in range(runs)]
    return [
        Cost(
            statistics.median(c.wall for c in costs),
            statistics.median(c.cpu for c in costs),
            statistics.median(c.peak_bytes for c in costs),
        )
        for costs in zip(*rounds)
    ]


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """By the sign test, which assumes nothing of how they are distributed."""
    ordered, count = sorted(values), len(values)
    rank = 0
    while 2 * sum(math.comb(count, k) for k in range(rank + 2)) / 2 ** count <= 1 - CONFIDENCE:
        rank += 1
    return ordered[rank], ordered[-1 - rank]


def in_turns(ours: Callable[[], float],
             theirs: Callable[[], float]) -> Callable[[], tuple[float, float]]:
    """Measures a pair at each call. Neither always goes first."""
    order = [0, 1]

    def pair() -> tuple[float, float]:
        order.reverse()
        values = {side: (ours, theirs)[side]() for side in order}
        return values[0], values[1]
    return pair


def paired(what: str, pair: Callable[[], tuple[float, float]], *, at_most: Optional[float],
           form: str, seconds: float = 30) -> Figure:
    """For a ratio that is no further from its target than two runs are from each other. Doubles
    the number of pairs until it is decided or the time is up. `form` prints one measurement."""
    deadline = time.monotonic() + seconds
    pairs = [pair() for _ in range(FEWEST_PAIRS)]
    while True:
        ratios = [ours / theirs for ours, theirs in pairs]
        sides = " against ".join(form.format(statistics.median(side)) for side in zip(*pairs))
        figure = Figure(what, statistics.median(ratios), at_most=at_most,
                        detail=f"{sides}; {len(pairs)} pairs", interval=median_interval(ratios))
        if figure.verdict() != "undecided" or time.monotonic() > deadline:
            return figure
        while len(pairs) < 2 * len(ratios) and time.monotonic() <= deadline:
            pairs.append(pair())


def output(command: Command) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout
