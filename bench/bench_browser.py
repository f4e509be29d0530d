"""The terminal browser on a million samples, and tacho top beside perf top."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import termios
import time
from typing import Iterator

from bench_report import MILLION, record_maze, sample_count
from harness import TACHO, Command, Figure
from recording import WORK, process_cpu_clock

RUNS = 5
WATCHED_SECONDS = 10
DOWN, ENTER = b"\x1bOB", b"\r"
KEYS = {"down": DOWN, "unfold": ENTER, "fold": ENTER, "heaviest path": b"e", "fold all": b"C",
        "order by total": b"o", "flame graph": b"g", "invert": b"I", "table": b"g",
        "zoom into a binary": b"d", "zoom out": b"d", "threads": b"t", "back": b"q", "search": b"/",
        "type": b"1", "end the search": ENTER, "sort": b"s"}


class OnTerminal:
    """A program on a terminal of 80 by 24, of which only the bytes are seen."""

    def __init__(self, command: Command) -> None:
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.started = time.perf_counter()
        self.process = subprocess.Popen(["setsid", "--ctty", *command], stdin=slave, stdout=slave,
                                        stderr=slave, env={**os.environ, "TERM": "xterm-256color"})
        os.close(slave)

    def __enter__(self) -> "OnTerminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        os.close(self.master)
        self.process.wait()

    def read(self, seconds: float) -> bytes:
        ready = select.select([self.master], [], [], seconds)[0]
        return os.read(self.master, 1 << 16) if ready else b""

    def seconds_until(self, text: bytes) -> float:
        seen = b""
        while text not in seen:
            seen += self.read(1)
            if time.perf_counter() > self.started + 60:
                raise TimeoutError(seen)
        return time.perf_counter() - self.started

    def press(self, key: bytes) -> tuple[float, float]:
        """Milliseconds until the screen first changes, and until it last does."""
        while self.read(0.5):
            pass
        start = time.perf_counter()
        os.write(self.master, key)
        if not self.read(10):
            raise TimeoutError(key)
        first = last = time.perf_counter()
        while self.read(1):
            last = time.perf_counter()
        return 1000 * (first - start), 1000 * (last - start)


def keys() -> Iterator[Figure]:
    record_maze("million.data", MILLION)
    with OnTerminal([TACHO, "report", "--tui", "million.data"]) as browser:
        opening = browser.seconds_until(b"Function")
        times = {name: browser.press(key) for name, key in KEYS.items()}
    slowest = max(times, key=lambda name: times[name][0])
    longest = max(times, key=lambda name: times[name][1])
    yield Figure(f"browser of {sample_count('million.data'):,} samples: slowest answer to a key",
                 times[slowest][0], unit=" ms", at_most=50,
                 detail=f"that is '{slowest}'; counting goes on longest after '{longest}', for "
                        f"{times[longest][1]:.0f} ms; it opens in {opening:.2f} s")


def watch(command: Command) -> float:
    """Its CPU time."""
    with OnTerminal(command) as top:
        top.seconds_until(b"burn")
        while time.perf_counter() < top.started + WATCHED_SECONDS:
            top.read(0.1)
        return time.clock_gettime(process_cpu_clock(top.process.pid))


def first_names(command: Command) -> float:
    with OnTerminal(command) as top:
        return top.seconds_until(b"burn")


def live(what: str, *target: str) -> Iterator[Figure]:
    ours: Command = [TACHO, "top", *target]
    theirs: Command = ["perf", "top", "-g", *target]
    yield Figure(f"top of {what}: time until its first names", unit=" s", at_most=0.5,
                 value=statistics.median(first_names(ours) for _ in range(RUNS)),
                 detail=f"perf top -g takes {first_names(theirs):.2f} s")
    our_cpu, their_cpu = watch(ours), watch(theirs)
    yield Figure(f"top of {what}: CPU time, against perf top -g", our_cpu / their_cpu, at_most=0.5,
                 detail=f"{our_cpu:.2f} s against {their_cpu:.2f} s in {WATCHED_SECONDS} s, "
                        "each at its default rate")


def figures() -> Iterator[Figure]:
    yield from keys()
    busy = subprocess.Popen([WORK, "split", "600000"])
    try:
        yield from live("a process", "-p", str(busy.pid))
        if os.getuid() == 0:
            yield from live("the machine")
    finally:
        busy.kill()
        busy.wait()
