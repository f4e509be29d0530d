#!/usr/bin/env python3
"""Regions, the gate and a counter set in Python.

    tacho stat ./words.py
"""

import collections
import random

import tacho


@tacho.region
def count(words: list[str]) -> collections.Counter[str]:
    return collections.Counter(words)


def main() -> None:
    tacho.disable()  # making the input is not what is being measured
    words = [f"w{random.randrange(50_000)}" for _ in range(200_000)]
    tacho.enable()

    counts = count(words)
    with tacho.region("sort"), tacho.Counters("task-clock,page-faults,instructions") as counters:
        sorted(counts.items())

    for name, reading in counters.read().items():
        print(name, reading.status if reading.value is None else f"{reading.value} {reading.unit}")


if __name__ == "__main__":
    main()
