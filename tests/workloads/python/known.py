"""Python programs with known stacks: known.py NAME SECONDS [TURNS] [cue].

Each runs for so much CPU time. With `cue` it says that it is ready, and waits for a line first.
"""

import asyncio
import os
import sys
import threading
import time
import zlib


def spin(turns):
    total = 0
    for _ in range(turns):
        total ^= 1  # the hot line
    return total


def sixty(turns):
    for _ in range(12):
        spin(turns)


def twenty_five(turns):
    for _ in range(5):
        spin(turns)


def fifteen(turns):
    for _ in range(3):
        spin(turns)


def for_cpu_time(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield from range(5)


def shares(seconds, turns):
    """Three callers of one function, whose frames are of one size and so at one address."""
    for _ in for_cpu_time(seconds):
        # Rounds of one length could fall into step with the samples.
        uneven = turns // 2 + int.from_bytes(os.urandom(3), "little") % turns
        sixty(uneven)
        twenty_five(uneven)
        fifteen(uneven)


def apart(seconds, turns):
    """Native work and Python's take turns, so that a late reading would mix them up."""
    data = os.urandom(turns).hex().encode()
    for _ in for_cpu_time(seconds):
        squeeze(data)
        spin(turns)


def squeeze(data):
    return zlib.compress(data, 9)


def serve(seconds, turns):
    data = os.urandom(turns).hex().encode()
    for _ in for_cpu_time(seconds):
        squeeze(data)


class Grid:
    def __init__(self, turns):
        spin(turns)

    def größe(self, turns):
        return sorted(range(3), key=lambda _: spin(turns))


def produce(turns):
    while True:
        yield spin(turns)


def relay(turns):
    yield from produce(turns)


async def fetch(turns):
    spin(turns)
    await asyncio.sleep(0)


async def handle(seconds, turns):
    for _ in for_cpu_time(seconds):
        await fetch(turns)


def kinds(seconds, turns):
    """Every way into a function: through C, a class, generators and coroutines."""
    source = relay(turns)
    for _ in for_cpu_time(seconds * 3 / 4):
        Grid(turns).größe(turns // 3)
        next(source)
    asyncio.run(handle(seconds / 4, turns))


def left(seconds, turns):
    for _ in for_cpu_time(seconds):
        sixty(turns)


def right(seconds, turns):
    for _ in for_cpu_time(seconds):
        fifteen(turns)


def threads(seconds, turns):
    both = [threading.Thread(target=side, args=(seconds / 2, turns)) for side in (left, right)]
    for thread in both:
        thread.start()
    for thread in both:
        thread.join()


def requests(seconds, turns):
    """A thread for each, which is gone within a sample's period or so."""
    while time.process_time() < seconds:
        thread = threading.Thread(target=sixty, args=(turns,))
        thread.start()
        thread.join()


def forks(seconds, turns):
    for side in (left, right):
        if not os.fork():
            side(seconds / 2, turns)
            os._exit(0)
    os.wait()
    os.wait()


def reborn(seconds, turns):
    """Code that is freed, so that other code takes its address."""
    for step in for_cpu_time(seconds):
        name, callee = (("aaa", "fifteen"), ("bbb", "twenty_five"))[step % 2]
        scope = {callee: globals()[callee]}
        exec(f"def {name}(turns): {callee}(turns)", scope)
        scope.pop(name)(turns)


def descend(depth, seconds, turns):
    return descend(depth - 1, seconds, turns) if depth else right(seconds, turns)


def deep(seconds, turns):
    sys.setrecursionlimit(10000)
    descend(900, seconds / 2, turns)
    descend(5000, seconds / 2, turns)


def main(name, seconds, turns="1000", cue=None):
    if cue:
        print("ready", flush=True)
        sys.stdin.readline()
    globals()[name](float(seconds), int(turns))


main(*sys.argv[1:])
