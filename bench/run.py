"""Runs bench_NAME.py for each NAME given, or all, and prints every figure beside its target."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from harness import Figure

MARKS = {"met": "", "level": " level", "undecided": " **undecided**", "missed": " **missed**"}


def row(figure: Figure) -> str:
    targets = [f"{bound} {target:g}{figure.unit}"
               for bound, target in (("at least", figure.at_least), ("at most", figure.at_most))
               if target is not None]
    value = f"{figure.value:,.0f}" if figure.value >= 1000 else f"{figure.value:.3g}"
    interval = " ({:.3g} to {:.3g})".format(*figure.interval) if figure.interval else ""
    measured = f"{value}{figure.unit}{interval}{MARKS[figure.verdict()]}"
    return f"| {figure.what} | {measured} | {', '.join(targets)} | {figure.detail} |"


def main() -> None:
    known = sorted(p.stem[len("bench_"):] for p in Path(__file__).parent.glob("bench_*.py"))
    names = sys.argv[1:] or known
    if not set(names) <= set(known):
        sys.exit(f"the benchmarks are: {' '.join(known)}")
    print("| What | Measured | Target | Behind it |\n|---|---|---|---|")
    for name in names:
        module = importlib.import_module(f"bench_{name}")
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            for figure in module.figures():
                print(row(figure), flush=True)


if __name__ == "__main__":
    main()
