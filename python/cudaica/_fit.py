"""Decomposing an array."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_void_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _call, _fork
from ._library import NOTE, check, decode, empty_result, library, owning, read_items
from ._options import get_option, open_options, set_option
from .errors import DataError, GpuError, Note
from .result import Result


def _as_samples(x: ArrayLike) -> NDArray[Any]:
    """The array itself if the library can read it where it lies, or else a copy."""
    if np.ma.is_masked(x):
        raise DataError("the data have masked values: remove those samples or channels first")
    x = np.asarray(x)
    if x.dtype.kind not in "biuf":
        raise DataError(f"the data must be an array of real numbers, not of {x.dtype}")
    if x.ndim != 2:
        raise DataError(f"the data must be channels x samples, not of shape {x.shape}")
    return np.require(x, np.float32 if np.can_cast(x.dtype, np.float32) else np.float64, "A")


def _describe(data: c_void_p, name: str, value: ArrayLike) -> None:
    if name in ("labels", "types"):
        texts = [str(each).encode(errors="replace") for each in np.ravel(value)]
        array = (c_char_p * len(texts))(*texts)
        check(library().cudaica_data_name_channels(data, name.encode(), array, len(texts)))
    else:
        numbers = np.ascontiguousarray(value, np.float64)
        check(
            library().cudaica_data_describe(data, name.encode(), numbers.ctypes.data, numbers.size)
        )


@contextmanager
def _open_data(x: NDArray[Any], facts: Mapping[str, ArrayLike | None]) -> Iterator[c_void_p]:
    strides = [stride // x.itemsize for stride in x.strides]
    address = library().cudaica_data_new(x.ctypes.data, x.itemsize, *x.shape, *strides)
    with owning(address, library().cudaica_data_free) as data:
        for name, value in facts.items():
            if value is not None:
                _describe(data, name, value)
        yield data


def _set_start(options: c_void_p, start: ArrayLike) -> None:
    weights = np.ascontiguousarray(start, np.float64)
    if weights.ndim != 2:
        raise DataError(f"start must be components x channels, not of shape {weights.shape}")
    check(library().cudaica_options_set_start(options, weights.ctypes.data, *weights.shape))


def _avoid_lost_gpu(options: c_void_p) -> None:
    device = get_option(options, "device")
    if device == "cpu" or not _fork.has_lost_gpu():
        return
    if device != "auto" or get_option(options, "engine") != "auto":
        raise GpuError(_fork.PROBLEM)
    _call.warn(f"running on the CPU, because {_fork.PROBLEM}", Note)
    set_option(options, "device", "cpu")


def _read_messages(result: c_void_p) -> dict[str, list[str]]:
    """As in the command's report, the notes are among the warnings too."""
    messages: dict[str, list[str]] = {"warnings": [], "notes": []}
    kind, index = c_int(), 0
    while text := library().cudaica_warning(result, index, byref(kind)):
        messages["warnings"].append(decode(text))
        if kind.value == NOTE:
            messages["notes"].append(decode(text))
        index += 1
    return messages


def _read_result(result: c_void_p) -> Result:
    report = {**read_items(result), **_read_messages(result)}
    channels = report["channels"]
    return Result(
        unmixing=report.pop("unmixing").reshape(-1, channels),
        mixing=report.pop("mixing").reshape(channels, -1),
        weights=report.pop("weights").reshape(-1, channels),
        sphere=report.pop("sphere"),
        means=report.pop("means"),
        stability=report.get("stability"),
        report=report,
    )


def fit(
    x: ArrayLike,
    *,
    sample_rate: float | None = None,
    epochs: int | None = None,
    facts: Mapping[str, ArrayLike] | None = None,
    start: ArrayLike | None = None,
    progress: bool = True,
    **options: object,
) -> Result:
    """Decomposes `x`, which is channels x samples and is never changed.

    `options` are a script's keys for training, such as `algorithm="picard"` or `pca=40`;
    `cudaica.options()` lists them. `sample_rate` is in Hz, and `epochs` says how many lie end to
    end in `x`. `facts` holds whatever else the library can be told of data, such as "boundaries",
    or the channels' "labels", "types" and "positions".
    `start` is an earlier result's `weights` to go on from. `progress=False` hides the bar.
    """
    samples = _as_samples(x)
    known = {"sample_rate": sample_rate, "epochs": epochs, **(facts or {})}
    with open_options(options) as chosen, _open_data(samples, known) as data:
        if start is not None:
            _set_start(chosen, start)
        _avoid_lost_gpu(chosen)
        with empty_result() as result:
            _call.run(lambda: library().cudaica_fit(data, chosen, byref(result)), chosen, progress)
            return _read_result(result)
