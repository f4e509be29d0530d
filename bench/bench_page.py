"""The page of a million samples: making it, opening it in Chromium, and using it."""

import statistics
from pathlib import Path
from typing import Iterator

from bench_report import MILLION, record_maze, sample_count
from chromium import PROGRAM, Chromium
from harness import TACHO, Figure, race

RUNS = 5

# Resolves to the milliseconds from an action until the frame after it has been drawn.
TIMED = """new Promise((resolve) => {{
  const start = performance.now();
  const press = (target, key) => target.dispatchEvent(new KeyboardEvent('keydown', {{key}}));
  const search = document.querySelector('#search');
  {}
  requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
}})"""
ACTIONS = {
    "inverting": "press(document.body, 'i');",
    "searching": "search.value = '1'; search.dispatchEvent(new Event('input'));",
    "selecting a time range": "press(document.querySelector('#tracks'), 'ArrowRight');",
}


def figures() -> Iterator[Figure]:
    if not PROGRAM:
        raise SystemExit("the page's benchmark needs Chromium: ./dev deps viewers")
    record_maze("million.data", MILLION)
    page = Path("page.html")
    making, table = race([TACHO, "report", "-i", "million.data", "--format", "html", "-o", page],
                         [TACHO, "report", "-i", "million.data"], runs=3)
    samples = sample_count("million.data")
    yield Figure(f"page of {samples:,} samples: time to make, against the table",
                 making.wall / table.wall,
                 detail=f"{making.wall:.2f} s; the page has {page.stat().st_size / 1e6:.1f} MB")

    opening, busy = [], []
    acting: dict[str, list[float]] = {name: [] for name in ACTIONS}
    for _ in range(RUNS):
        with Chromium() as browser:
            browser.call("Performance.enable", timeDomain="threadTicks")
            opening.append(browser.open_page(page))
            busy += [metric["value"] for metric in browser.call("Performance.getMetrics")["metrics"]
                     if metric["name"] == "TaskDuration"]
            for name, action in ACTIONS.items():
                acting[name].append(browser.evaluate(TIMED.format(action)))
                browser.evaluate(TIMED.format(action if name == "inverting" else ""))
    details = [f"its main thread takes {statistics.median(busy):.2f} s of CPU time",
               *(f"{name} takes {statistics.median(times):.0f} ms"
                 for name, times in acting.items())]
    yield Figure("time until Chromium has drawn it", statistics.median(opening), unit=" s",
                 at_most=1, detail="; ".join(details))
