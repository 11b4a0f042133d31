"""libcudaica's functions and handles, as cudaica.h declares them."""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_int64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import HostError, error_of

Floats = NDArray[np.float64]

LOG, NOTE, WARNING = range(3)
_FILE = "cudaica.dll" if os.name == "nt" else "libcudaica.so.1"


class Progress(ctypes.Structure):
    _fields_ = (
        ("number", c_int64),
        ("most_passes", c_int64),
        ("figure", c_double),
        ("limit", c_double),
        ("figure_name", c_char_p),
        ("details", c_char_p),
    )


MessageCallback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)
ProgressCallback = ctypes.CFUNCTYPE(None, c_void_p, POINTER(Progress))

# The type that each function returns, then those that it takes.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "error": (c_char_p,),
    "data_new": (c_void_p, c_void_p, c_int, c_int64, c_int64, c_int64, c_int64),
    "data_describe": (c_int, c_void_p, c_char_p, c_void_p, c_int64),
    "data_name_channels": (c_int, c_void_p, c_char_p, c_void_p, c_int64),
    "data_free": (None, c_void_p),
    "options_new": (c_void_p,),
    "options_set": (c_int, c_void_p, c_char_p, c_char_p),
    "options_set_start": (c_int, c_void_p, c_void_p, c_int64, c_int64),
    "options_get": (c_char_p, c_void_p, c_char_p),
    "options_free": (None, c_void_p),
    "option_name": (c_char_p, c_int),
    "option_fact": (c_char_p, c_char_p, c_char_p),
    "on_message": (None, c_void_p, MessageCallback, c_void_p),
    "on_progress": (None, c_void_p, ProgressCallback, c_void_p),
    "on_cancel": (None, c_void_p, c_void_p, c_void_p),
    "resolve": (c_int, c_void_p, c_void_p, c_void_p),
    "dataset_open": (c_int, c_void_p, c_void_p, c_void_p),
    "train": (c_int, c_void_p, c_void_p, c_void_p),
    "describe_components": (c_int, c_void_p, c_void_p, c_void_p, c_void_p),
    "dataset_close": (None, c_void_p),
    "number": (c_double, c_void_p, c_char_p),
    "text": (c_char_p, c_void_p, c_char_p),
    "array": (POINTER(c_double), c_void_p, c_char_p, c_void_p, c_void_p),
    "result_name": (c_char_p, c_void_p, c_int),
    "warning": (c_char_p, c_void_p, c_int, c_void_p),
    "result_free": (None, c_void_p),
    "doctor": (c_int, c_void_p, c_int, c_void_p),
}


@functools.cache
def library() -> ctypes.CDLL:
    path = os.environ.get("CUDAICA_LIBRARY") or str(Path(__file__).with_name(_FILE))
    try:
        loaded = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(
            f"cannot load libcudaica ({error}): install cudaica with pip, or name the library's "
            "file in CUDAICA_LIBRARY"
        ) from None
    for name, (returned, *taken) in _SIGNATURES.items():
        function = getattr(loaded, f"cudaica_{name}")
        function.restype, function.argtypes = returned, taken
    return loaded


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def check(status: int) -> None:
    """Raises a failure. Only the thread that made the call can read its cause."""
    if status:
        raise error_of(status, decode(library().cudaica_error()))


@contextmanager
def owning(address: int | None, free: Callable[[c_void_p], None]) -> Iterator[c_void_p]:
    if not address:
        raise HostError("out of host memory")
    handle = c_void_p(address)
    try:
        yield handle
    finally:
        free(handle)


@contextmanager
def empty_result() -> Iterator[c_void_p]:
    """A handle for the library to fill in, which is freed afterwards."""
    handle = c_void_p()
    try:
        yield handle
    finally:
        library().cudaica_result_free(handle)


def texts_in_turn(text_at: Callable[[int], bytes | None]) -> list[str]:
    texts = itertools.takewhile(lambda text: text is not None, map(text_at, itertools.count()))
    return [decode(text) for text in texts if text]


def _read_item(result: c_void_p, name: bytes) -> Any:
    rows, columns = c_int64(), c_int64()
    values = library().cudaica_array(result, name, byref(rows), byref(columns))
    if values:
        array = np.ctypeslib.as_array(values, (rows.value, columns.value)).copy()
        return array[:, 0] if columns.value == 1 else array
    number, text = library().cudaica_number(result, name), library().cudaica_text(result, name)
    if text is not None and (math.isnan(number) or not name.startswith(b"options.")):
        return decode(text)
    return int(number) if number.is_integer() else number


def read_items(result: c_void_p) -> dict[str, Any]:
    """Copies of everything in a result, by name."""
    names = texts_in_turn(lambda index: library().cudaica_result_name(result, index))
    return {name: _read_item(result, name.encode()) for name in names}
