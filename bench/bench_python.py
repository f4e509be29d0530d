"""What recording a Python program costs, beside py-spy at the same rate.

scripts/conda-packages installs py-spy, and later versions of CPython.
"""

import shutil
import statistics
import sys
from pathlib import Path
from typing import Iterator, Union

from harness import Command, Figure, output
from recording import TACHO_RECORD, run_for_own_cpu

CONDA = Path(__file__).resolve().parents[1] / "build-conda"
RUNS = 5
HERTZ = 999

# A recursive walk in pure Python, some twenty frames deep, which times itself.
PROGRAM = """import argparse, ast, time
tree = ast.parse(open(argparse.__file__).read())
start = time.perf_counter()
for _ in range(20):
    ast.unparse(tree)
open("took", "w").write(str(time.perf_counter() - start))"""


def took() -> float:
    return float(Path("took").read_text())


def costs(python: Path, spy: Union[str, Path]) -> Iterator[Figure]:
    program: Command = [python, "-c", PROGRAM]
    spies: Command = [spy, "record", "-r", str(HERTZ), "-f", "raw", "-o", "spy.txt"]
    recorders: dict[str, Command] = {
        "tacho": [*TACHO_RECORD, "-F", str(HERTZ)],
        "py-spy": spies,
        "py-spy --native": [*spies, "--native"],
        "py-spy --nonblocking": [*spies, "--nonblocking"],
    }
    slowdowns: dict[str, list[float]] = {name: [] for name in recorders}
    cpu: dict[str, list[float]] = {name: [] for name in recorders}
    for _ in range(RUNS):
        output(program)
        plain = took()
        for name, recorder in recorders.items():
            # py-spy may fail to wait for the program once it has written its profile.
            seconds_used, messages = run_for_own_cpu([*recorder, "--", *program], check=False)
            if "tacho: wrote" not in messages and not Path("spy.txt").exists():
                raise RuntimeError(messages)
            Path("spy.txt").unlink(missing_ok=True)
            cpu[name].append(seconds_used)
            slowdowns[name].append(took() / plain)
    slowdown = {name: statistics.median(values) for name, values in slowdowns.items()}
    seconds = {name: statistics.median(values) for name, values in cpu.items()}
    what = f"`record` of {output([python, '-V']).strip()} at {HERTZ} Hz"
    yield Figure(f"{what}, the program's time beside that under py-spy",
                 slowdown["tacho"] / slowdown["py-spy"], at_most=1,
                 detail=", ".join(f"{name} {value - 1:+.1%}" for name, value in slowdown.items()))
    yield Figure(f"{what}, the recorder's CPU time beside py-spy's",
                 seconds["tacho"] / seconds["py-spy"], at_most=1,
                 detail=", ".join(f"{name} {value:.3f} s" for name, value in seconds.items()))


def figures() -> Iterator[Figure]:
    spy = shutil.which("py-spy") or shutil.which(f"{CONDA}/py-spy/bin/py-spy")
    if not spy:
        print("py-spy is not installed: scripts/conda-packages py-spy", file=sys.stderr)
        return
    for python in Path("/usr/bin/python3"), *sorted(CONDA.glob("python-3.*[0-9]/bin/python3"))[-1:]:
        yield from costs(python, spy)
