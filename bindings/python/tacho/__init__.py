"""Regions, performance counters and the gate of tacho.

    with tacho.region("solve"):
        solve()

Regions do nothing unless the program runs under `tacho stat` or `tacho record`, or with
TACHO_EVENTS or TACHO_OUTPUT set.
"""

from ._counters import Counters, Reading
from ._library import Error, version
from ._regions import Region, disable, enable, region, snapshot

__all__ = ["Counters", "Error", "Reading", "Region", "disable", "enable", "region", "snapshot",
           "version"]
