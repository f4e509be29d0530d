"""What recording a Python program costs, beside py-spy at the same rate.

scripts/conda-packages installs py-spy, and later versions of CPython.
"""

import shutil
import statistics
import sys
from pathlib import Path
from typing import Iterator, Union

from harness import Command, Figure, in_turns, output, paired
from recording import TACHO_RECORD, run_for_own_cpu

CONDA = Path(__file__).resolve().parents[1] / "build-conda"
RUNS = 5

# The first mode is the peer. Those that stop the program cannot keep up with tacho's usual rate.
SPY_MODES: dict[int, list[list[str]]] = {
    100: [[], ["--native"], ["--nonblocking"]],
    999: [["--nonblocking"]],
}

# A recursive walk in pure Python, some twenty frames deep, which times itself.
PROGRAM = """import argparse, ast, time
tree = ast.parse(open(argparse.__file__).read())
start = time.perf_counter()
for _ in range(40):
    ast.unparse(tree)
open("took", "w").write(str(time.perf_counter() - start))"""


def took() -> float:
    return float(Path("took").read_text())


def record(recorder: Command, program: Command) -> float:
    """The recorder's own CPU time. py-spy may look too early, or fail to wait at the end."""
    for _ in range(3):
        seconds, messages = run_for_own_cpu([*recorder, "--", *program], check=False)
        if "tacho: wrote" in messages or Path("spy.txt").exists():
            Path("spy.txt").unlink(missing_ok=True)
            return seconds
    raise RuntimeError(messages)


def costs(python: Path, spy: Union[str, Path], hertz: int) -> Iterator[Figure]:
    program: Command = [python, "-c", PROGRAM]
    recorders: dict[str, Command] = {"tacho": [*TACHO_RECORD, "-F", str(hertz)]}
    for mode in SPY_MODES[hertz]:
        recorders[" ".join(["py-spy", *mode])] = [spy, "record", "-r", str(hertz), "-f", "raw",
                                                  "-o", "spy.txt", *mode]
    slowdowns: dict[str, list[float]] = {name: [] for name in recorders}
    cpu: dict[str, list[float]] = {name: [] for name in recorders}
    for _ in range(RUNS):
        output(program)
        plain = took()
        for name, recorder in recorders.items():
            cpu[name].append(record(recorder, program))
            slowdowns[name].append(took() / plain)
    slowdown = {name: statistics.median(values) for name, values in slowdowns.items()}
    seconds = {name: statistics.median(values) for name, values in cpu.items()}
    what = f"`record` of {output([python, '-V']).strip()} at {hertz} Hz"
    peer = list(recorders)[1]

    def time_under(name: str) -> float:
        record(recorders[name], program)
        return took()

    figure = paired(f"{what}, the program's time beside that under {peer}",
                    in_turns(lambda: time_under("tacho"), lambda: time_under(peer)), at_most=1,
                    form="{:.3f} s", seconds=60)
    figure.detail += "; against no recorder: " + ", ".join(
        f"{name} {value - 1:+.0%}" for name, value in slowdown.items())
    yield figure
    yield Figure(f"{what}, the recorder's CPU time beside that of {peer}",
                 seconds["tacho"] / seconds[peer], at_most=1,
                 detail=", ".join(f"{name} {value:.3f} s" for name, value in seconds.items()))


def figures() -> Iterator[Figure]:
    spy = shutil.which("py-spy") or shutil.which(f"{CONDA}/py-spy/bin/py-spy")
    if not spy:
        print("py-spy is not installed: scripts/conda-packages py-spy", file=sys.stderr)
        return
    for python in Path("/usr/bin/python3"), *sorted(CONDA.glob("python-3.*[0-9]/bin/python3"))[-1:]:
        for hertz in SPY_MODES:
            yield from costs(python, spy, hertz)
