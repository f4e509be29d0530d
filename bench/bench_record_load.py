"""tacho record among hundreds of busy threads, and over a long run."""

import os
import re
from typing import Iterator

from harness import Figure, output
from recording import PERF_RECORD, TACHO_RECORD, WORK, number, record


def busy_threads() -> Figure:
    program = [str(WORK), "threads", str(6 * (os.cpu_count() or 1)), "500"]
    ours = record([*TACHO_RECORD, "-F", "4000"], program).messages
    perfs = record([*PERF_RECORD, "-F", "4000"], program).messages
    kept, perf_kept = number(r"wrote ([\d,]+) samples", ours), number(r"\((\d+) samples\)", perfs)
    return Figure("500 busy threads at 4 kHz, samples lost",
                  number(r"; ([\d,]+) samples were lost", ours), "",
                  at_most=0 if os.getuid() == 0 else None,
                  detail=f"tacho kept {kept:,.0f}, perf {perf_kept:,.0f}")


def memory_kb(milliseconds: int) -> tuple[float, float]:
    """The peak, and the heap at the end."""
    status = output([*TACHO_RECORD, "-F", "4000", "sh", "-c",
                     f"'{WORK}' deep {milliseconds} 20; cat /proc/$PPID/status"])
    return number(r"VmHWM:\s*(\d+)", status), number(r"RssAnon:\s*(\d+)", status)


def memory_over_windows() -> Figure:
    """A hundred processes to a window, each cut by a signal."""
    status = output([*TACHO_RECORD, "--switch-output", "--switch-max-files=2", "sh", "-c", """
        for window in $(seq 100); do
            for job in $(seq 100); do /bin/true; done
            kill -USR2 $PPID; sleep 0.1; grep VmRSS /proc/$PPID/status
        done"""])
    sizes = [float(kb) for kb in re.findall(r"VmRSS:\s*(\d+)", status)]
    return Figure("Its memory after 100 windows and 10,000 processes, beside that after 10",
                  sizes[99] / sizes[9], at_most=1.2,
                  detail=f"{sizes[99]:,.0f} kB and {sizes[9]:,.0f} kB")


def figures() -> Iterator[Figure]:
    yield busy_threads()
    (short, short_heap), (long, long_heap) = memory_kb(3000), memory_kb(30000)
    yield Figure("The recorder's peak memory over 30 s, beside that over 3 s", long / short,
                 at_most=1.2, detail=f"{long:,.0f} kB and {short:,.0f} kB, mostly rings")
    yield Figure("Its heap after 30 s, beside that after 3 s", long_heap / short_heap, at_most=1.2,
                 detail=f"{long_heap:,.0f} kB and {short_heap:,.0f} kB")
    yield memory_over_windows()
