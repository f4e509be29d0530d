"""tacho compare on real commands: its cost beside hyperfine's, and how often it is right."""

import json
from typing import Iterator

from harness import TACHO, WORKLOADS, Figure, in_turns, output, paired, race

RUNS = 200


def overhead() -> Iterator[Figure]:
    """The commands do nothing, so all but their exec is the tool's."""
    common = ["--runs", str(RUNS), "--warmup", "0", "/bin/true", "/bin/true"]
    peer = ["hyperfine", "--style=none", *common]
    ours, usual, bare = race([TACHO, "compare", *common], peer, [*peer, "-N"], runs=7)
    for name, theirs, target in (("hyperfine", usual, 1),
                                 ("hyperfine -N, which has no shell", bare, 1.2)):
        for what, a, b in ("wall", ours.wall, theirs.wall), ("CPU", ours.cpu, theirs.cpu):
            yield Figure(f"compare: {what} time for each run of `true`, against {name}", a / b,
                         at_most=target,
                         detail=f"{a / RUNS / 2 * 1e6:.0f} us against {b / RUNS / 2 * 1e6:.0f} us")


def our_median_us() -> float:
    result = json.loads(output([TACHO, "compare", "--format", "json", "--runs", "100", "true"]))
    return float(result["commands"][0]["metrics"][0]["median"]) / 1e3


def peers_median_us() -> float:
    output(["hyperfine", "--shell=none", "--runs", "100", "--export-json", "peer.json", "true"])
    with open("peer.json") as file:
        return float(json.load(file)["results"][0]["median"]) * 1e6


def added_to_the_measurement() -> Figure:
    return paired("compare: the wall time reported for `true`, against hyperfine -N",
                  in_turns(our_median_us, peers_median_us), at_most=1, form="{:.0f} us")


def verdicts(steps_a: int, steps_b: int, comparisons: int) -> list[dict[str, str]]:
    a, b = (f"{WORKLOADS / 'compare_spin'} {steps}" for steps in (steps_a, steps_b))
    documents = [json.loads(output([TACHO, "compare", "--format", "json", a, b]))
                 for _ in range(comparisons)]
    return [{metric["name"]: metric["change"]["verdict"] for metric in d["commands"][1]["metrics"]}
            for d in documents]


def figures() -> Iterator[Figure]:
    yield from overhead()
    yield added_to_the_measurement()
    equal = verdicts(500_000, 500_000, 150)
    wrong = sum(bool({"better", "worse"} & set(each.values())) for each in equal)
    yield Figure("compare: equal commands called different in anything", 100 * wrong / len(equal),
                 "%", at_most=5, detail=f"{wrong} of {len(equal)} comparisons")
    slower = verdicts(5_000_000, 5_250_000, 40)
    found = sum(each["cpu-time"] == "worse" for each in slower)
    yield Figure("compare: 5% more work found in CPU time", 100 * found / len(slower), "%",
                 at_least=95, detail=f"{found} of {len(slower)} comparisons")
