"""How long tacho stat takes to start and end, beside perf stat."""

from pathlib import Path
from typing import Iterator, Union

from harness import TACHO, Figure, in_turns, paired, race


def figures() -> Iterator[Figure]:
    def ms(tool: Union[str, Path]) -> float:
        return race([tool, "stat", "true"], runs=10)[0].wall * 1e3

    yield paired("`stat true`, time beside perf's", in_turns(lambda: ms(TACHO), lambda: ms("perf")),
                 at_most=0.4, form="{:.1f} ms")
