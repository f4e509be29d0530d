"""Named regions, and the gate."""

import functools
from typing import Any, Callable, Optional, TypeVar, Union, cast, overload

from ._library import bytes_of, check, lib

Function = TypeVar("Function", bound=Callable[..., Any])

# The flags of a generator's, a coroutine's and an asynchronous generator's code. Importing inspect
# for them would cost every program milliseconds.
_SUSPENDS = 0x20 | 0x80 | 0x200

_end = lib.tacho_region_end


class Region:
    """What region() returns. It can be used again, recursively, and by several threads."""

    __slots__ = ("_name", "_begin")

    def __init__(self, name: Optional[str], process: bool) -> None:
        self._name = None if name is None else bytes_of(name)
        self._begin = lib.tacho_process_region_begin if process else lib.tacho_region_begin

    def __enter__(self) -> None:
        if self._name is None:
            raise TypeError("a region needs a name, unless it decorates a function")
        self._begin(self._name)

    def __exit__(self, *exception: object) -> None:
        _end(self._name)

    def __call__(self, function: Function) -> Function:
        own_name = getattr(function, "__qualname__", type(function).__qualname__)
        if hasattr(function, "__code__") and function.__code__.co_flags & _SUSPENDS:
            raise TypeError(f"{own_name} returns before it does its work. Put a region around "
                            "what runs it, or inside it between two suspensions")
        name, begin = bytes_of(own_name) if self._name is None else self._name, self._begin

        @functools.wraps(function)
        def in_region(*arguments: Any, **keywords: Any) -> Any:
            begin(name)
            try:
                return function(*arguments, **keywords)
            finally:
                _end(name)

        return cast(Function, in_region)


@overload
def region(name: Optional[str] = None, *, process: bool = False) -> Region: ...
@overload
def region(name: Function) -> Function: ...


def region(name: Union[str, Function, None] = None, *,
           process: bool = False) -> Union[Region, Function]:
    """A region, for `with` or as a decorator. Without a name it takes the function's.

    It counts the calling thread, or with `process` all threads, such as those of a BLAS library.
    """
    if callable(name):
        return cast(Function, Region(None, process)(name))
    return Region(name, process)


def enable() -> None:
    """Opens the gate: measuring is on for the whole run by the time this returns."""
    check(lib.tacho_enable())


def disable() -> None:
    """Closes the gate."""
    check(lib.tacho_disable())


def snapshot() -> None:
    """Has `tacho record --last` write what it keeps. It does not wait for the file."""
    check(lib.tacho_snapshot())
