"""Counter sets."""

import ctypes
import itertools
import weakref
from typing import NamedTuple, NoReturn, Optional

from ._library import RawError, RawEvent, RawOptions, RawReading, bytes_of, check, lib, text_of

_COUNT_CHILDREN, _REQUIRE_ALL = 0x1, 0x2
_THREAD, _PROCESS, _CPU = range(3)
_USER_ONLY = 0x2


class Reading(NamedTuple):
    """A count, and how far it can be trusted."""

    value: Optional[float]  # in `unit`; None unless the status is "counted" or "scaled"
    unit: str
    status: str  # or "not-counted", "unsupported" or "denied"
    raw: int
    enabled_ns: int
    running_ns: int
    user_only: bool  # the kernel's part was left out, for want of privilege
    failure: Optional[str]  # why it is unsupported or denied, and what to do


class _Event(NamedTuple):
    name: str
    unit: str
    scale: float
    failure: Optional[str]

    def reading(self, raw: RawReading) -> Reading:
        status = text_of(lib.tacho_status_name(raw.status))
        value = raw.value if self.scale == 1 else raw.value * self.scale
        return Reading(value if status in ("counted", "scaled") else None, self.unit, status,
                       raw.raw, raw.enabled_ns, raw.running_ns, bool(raw.flags & _USER_ONLY),
                       self.failure)


def _options(thread: Optional[int], process: Optional[int], cpu: Optional[int],
             flags: int) -> RawOptions:
    targets = {_THREAD: thread, _PROCESS: process, _CPU: cpu}
    given = [(target, number) for target, number in targets.items() if number is not None]
    if len(given) > 1:
        raise ValueError("give only one of thread, process and cpu")
    target, number = given[0] if given else (_THREAD, 0)
    if isinstance(number, bool) or not 0 <= number < 2**31:
        raise ValueError(f"{number} is not the number of a thread, process or CPU; 0 is this one")
    return RawOptions(ctypes.sizeof(RawOptions), flags, target, number)


class Counters:
    """Events in perf's syntax, opened stopped. `with` starts them, and stops them at its end.

    They count the calling thread, or a `thread`, all present threads of a `process` (0 for this
    one), or a `cpu`. `children` adds what those start from now on. It is enough that one event can
    be counted, unless `require_all` is set.
    """

    def __init__(self, events: str, *, thread: Optional[int] = None, process: Optional[int] = None,
                 cpu: Optional[int] = None, children: bool = False,
                 require_all: bool = False) -> None:
        flags = _COUNT_CHILDREN * children | _REQUIRE_ALL * require_all
        self._set, error = ctypes.c_void_p(), RawError()
        if lib.tacho_counters_open(self._set, bytes_of(events),
                                   _options(thread, process, cpu, flags), error) < 0:
            raise error.as_exception()
        self._close = weakref.finalize(self, lib.tacho_counters_close, self._set.value)
        self._close.atexit = False  # a later handler may still read them
        self._events = [self._describe(i) for i in range(lib.tacho_counters_size(self._set))]
        self._readings = RawReading * len(self._events)
        notes = (lib.tacho_counters_note(self._set, i) for i in itertools.count())
        self.notes = [text_of(note) for note in itertools.takewhile(bool, notes)]

    def _describe(self, index: int) -> _Event:
        event = RawEvent()
        lib.tacho_counters_describe(self._set, index, event)
        failure = str(event.failure.contents.as_exception()) if event.failure else None
        return _Event(text_of(event.name), text_of(event.unit), event.scale, failure)

    def _handle(self) -> ctypes.c_void_p:
        if not self._set:
            raise ValueError("the counters are closed")
        return self._set

    def start(self) -> None:
        """Counts carry on from where they stopped."""
        check(lib.tacho_counters_start(self._handle()))

    def stop(self) -> None:
        check(lib.tacho_counters_stop(self._handle()))

    def reset(self) -> None:
        """Makes later readings count from now."""
        check(lib.tacho_counters_reset(self._handle()))

    def read(self) -> dict[str, Reading]:
        """Each event's reading by its name, in the order written. It stops nothing."""
        readings = self._readings()
        check(lib.tacho_counters_read(self._handle(), readings, len(readings)))
        return {event.name: event.reading(raw) for event, raw in zip(self._events, readings)}

    def close(self) -> None:
        """Frees the counters now, and not when the object is collected."""
        self._set = ctypes.c_void_p()
        self._close()

    def __enter__(self) -> "Counters":
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._set:
            self.stop()

    def __reduce__(self) -> NoReturn:
        raise TypeError("counters cannot be copied or pickled")
