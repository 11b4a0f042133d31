"""Decomposing an array."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_char_p, c_int, c_void_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _call, _fork
from ._description import gather_description
from ._library import NOTE, Floats, check, decode, empty_result, library, owning, read_items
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


def _read_result(result: c_void_p, channels: int) -> Result:
    """A channel that was left out stays in the matrices, with no part in any component."""
    report = {**read_items(result), **_read_messages(result)}
    suggested = gather_description(report)
    kept = report["kept_channels"] = report["kept_channels"].astype(int)
    count, sphere, means = report["components"], np.eye(channels), np.zeros(channels)

    def widen(matrix: Floats) -> Floats:
        wide = np.zeros((count, channels))
        wide[:, kept] = matrix.reshape(count, -1)
        return wide

    sphere[np.ix_(kept, kept)], means[kept] = report.pop("sphere"), report.pop("means")
    return Result(
        unmixing=widen(report.pop("unmixing")),
        mixing=widen(report.pop("mixing").T).T.copy(),
        weights=widen(report.pop("weights")),
        sphere=sphere,
        means=means,
        stability=report.get("stability"),
        labels=report["labels"],
        suggested=suggested,
        report=report,
    )


def _decompose(
    data: c_void_p, references: c_void_p | None, options: c_void_p, result: c_void_p
) -> None:
    """cudaica_fit in its steps, since describing the components needs the dataset."""
    dataset = c_void_p()
    try:
        check(library().cudaica_dataset_open(data, options, byref(dataset)))
        check(library().cudaica_train(dataset, options, byref(result)))
        if get_option(options, "quality") == "on":
            check(library().cudaica_describe_components(dataset, options, references, result))
    finally:
        library().cudaica_dataset_close(dataset)


def _open_references(references: Mapping[str, ArrayLike], stack: ExitStack) -> c_void_p:
    x = _as_samples(np.array(list(references.values()), np.float64))
    kinds = ["ECG" if re.search("E[CK]G", name.upper()) else "EOG" for name in references]
    return stack.enter_context(_open_data(x, {"labels": list(references), "types": kinds}))


def fit(
    x: ArrayLike,
    *,
    sample_rate: float | None = None,
    epochs: int | None = None,
    facts: Mapping[str, ArrayLike] | None = None,
    references: Mapping[str, ArrayLike] | None = None,
    start: ArrayLike | None = None,
    progress: bool = True,
    **options: object,
) -> Result:
    """Decomposes `x`, which is channels x samples and is never changed.

    `options` are a script's keys for training, such as `algorithm="picard"` or `pca=40`;
    `cudaica.options()` lists them. `sample_rate` is in Hz, and `epochs` says how many lie end to
    end in `x`. `facts` holds whatever else the library can be told of data, such as "boundaries",
    or the channels' "labels", "types" and "positions". `references` holds up to 8 EOG and ECG
    signals to compare the components with, by label; a label with ECG or EKG in it is the heart's.
    `start` is an earlier result's `weights` to go on from. `progress=False` hides the bar.
    """
    samples = _as_samples(x)
    known = {"sample_rate": sample_rate, "epochs": epochs, **(facts or {})}
    with ExitStack() as stack:
        chosen = stack.enter_context(open_options(options))
        data = stack.enter_context(_open_data(samples, known))
        others = _open_references(references, stack) if references else None
        if start is not None:
            _set_start(chosen, start)
        _avoid_lost_gpu(chosen)
        result = stack.enter_context(empty_result())
        _call.run(lambda: _decompose(data, others, chosen, result), chosen, progress)
        return _read_result(result, len(samples))
