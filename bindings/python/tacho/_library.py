"""libtacho's functions and structures, as its headers declare them."""

import ctypes
import os
from ctypes import (POINTER, c_char, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64,
                    c_void_p)


class Error(OSError):
    """A call of libtacho has failed. `remedy` says what to do about it, or is empty."""

    remedy = ""

    def __str__(self) -> str:
        return f"{self.strerror}\n{self.remedy}".strip()


class RawError(ctypes.Structure):
    _fields_ = [("code", c_int), ("message", c_char * 508), ("remedy", c_char * 512),
                ("reserved", c_uint64 * 8)]

    def as_exception(self) -> Error:
        error = Error(-self.code, text_of(self.message))
        error.remedy = text_of(self.remedy)
        return error


class RawOptions(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("flags", c_uint64), ("target", c_int), ("id", c_int)]


class RawReading(ctypes.Structure):
    _fields_ = [("value", c_uint64), ("raw", c_uint64), ("enabled_ns", c_uint64),
                ("running_ns", c_uint64), ("status", c_int), ("flags", c_uint32),
                ("reserved", c_uint64 * 3)]


class RawEvent(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("unit", c_char_p), ("scale", c_double),
                ("failure", POINTER(RawError)), ("path", c_int), ("reserved32", c_uint32),
                ("reserved", c_uint64 * 5)]


# An installed package has a link to the library that came with it. The calls keep the interpreter's
# lock: waiting to get it back would be counted in a region.
_SONAME = "libtacho.so.0"
_LINK = os.path.join(os.path.dirname(__file__), _SONAME)
lib = ctypes.PyDLL(_LINK if os.path.exists(_LINK) else _SONAME)


def _declare(name: str, result: "type | None", *arguments: type) -> None:
    function = getattr(lib, f"tacho_{name}")
    function.restype, function.argtypes = result, arguments


_declare("version", c_char_p)
_declare("status_name", c_char_p, c_int)
_declare("region_begin", None, c_char_p)
_declare("process_region_begin", None, c_char_p)
_declare("region_end", None, c_char_p)
_declare("enable", c_int)
_declare("disable", c_int)
_declare("snapshot", c_int)
_declare("counters_open", c_int, POINTER(c_void_p), c_char_p, POINTER(RawOptions),
         POINTER(RawError))
_declare("counters_close", None, c_void_p)
_declare("counters_start", c_int, c_void_p)
_declare("counters_stop", c_int, c_void_p)
_declare("counters_reset", c_int, c_void_p)
_declare("counters_read", c_int, c_void_p, POINTER(RawReading), c_size_t)
_declare("counters_size", c_size_t, c_void_p)
_declare("counters_describe", c_int, c_void_p, c_size_t, POINTER(RawEvent))
_declare("counters_note", c_char_p, c_void_p, c_size_t)


def text_of(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def bytes_of(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} has a null character")
    return text.encode(errors="surrogateescape")


def check(result: int) -> None:
    if result < 0:
        raise Error(-result, os.strerror(-result))


def version() -> str:
    """Of the library in use."""
    return text_of(lib.tacho_version())
