"""The files that the command writes for one stem."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from .._library import Floats
from ..errors import DataError

# Well above what float32 leaves of a product, as a share of its terms.
_ROUNDING = 1e-5


def read_report(path: Path) -> dict[str, Any]:
    try:
        report = json.loads(path.read_bytes())
    except ValueError as error:
        raise DataError(f"{path} is not a cudaica report: {error}") from None
    if not isinstance(report, dict) or report.get("program") != "cudaica":
        raise DataError(f"{path} is not a cudaica report: give the stem that followed -o")
    if report["schema_version"] != 1:
        raise DataError(f"{path} is from cudaica {report['version']}: update this package")
    return report


def _read_matrix(path: Path, element: str, rows: int, columns: int) -> Floats:
    size, expected = path.stat().st_size, rows * columns * np.dtype(element).itemsize
    if size != expected:
        raise DataError(
            f"{path} has {size} bytes, where its report gives {rows} x {columns} {element} values, "
            f"{expected} bytes: copy all the files of one run again"
        )
    return np.fromfile(path, element).astype(np.float64).reshape(columns, rows).T


def read_matrices(stem: str, report: dict[str, Any]) -> tuple[Floats, Floats | None]:
    """The unmixing, and the maps if the job wrote them."""
    element, count = report["output_datatype"], report["components"]
    channels = len(report["channels_used"])
    weights = _read_matrix(Path(f"{stem}.wts"), element, count, channels)
    sphere = _read_matrix(Path(f"{stem}.sph"), element, channels, channels)
    unmixing, maps_path = weights @ sphere, Path(f"{stem}.winv")
    if not report["settings"].get("MixingFile") or not maps_path.exists():
        return unmixing, None
    mixing = _read_matrix(maps_path, element, channels, count)
    terms = np.abs(weights) @ np.abs(sphere) @ np.abs(mixing)
    if not np.all(np.abs(unmixing @ mixing - np.eye(count)) <= _ROUNDING * (1 + terms)):
        raise DataError(
            f"{maps_path} does not invert {stem}.wts and .sph: copy all the files of one run again"
        )
    return unmixing, mixing
