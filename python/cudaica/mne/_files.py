"""The files that the command writes for one stem. doc/files.md has the rules for reading them."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._library import Floats
from ..errors import DataError

# Well above what float32 leaves of a product, as a share of its terms.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Stored:
    stem: str
    report: dict[str, Any]
    unmixing: Floats
    mixing: Floats | None
    """None for fewer components than channels, if the job wrote no maps."""


def mixed_files(stem: str) -> DataError:
    return DataError(
        f"{stem}.wts and .sph are not the weights and sphere of the report {stem}.json: the files "
        "are from different jobs, so copy all those of one run again"
    )


def _read_report(path: Path) -> dict[str, Any]:
    try:
        report = json.loads(path.read_bytes())
    except ValueError as error:
        raise DataError(f"{path} is not a cudaica report: {error}") from None
    if not isinstance(report, dict) or report.get("program") != "cudaica":
        raise DataError(f"{path} is not a cudaica report: give the stem that followed -o")
    if report["schema_version"] != 1:
        raise DataError(f"{path} is from cudaica {report['version']}: update this package")
    return report


def _read_matrix(path: str, element: str, rows: int, columns: int) -> tuple[Floats, bytes]:
    stored, expected = Path(path).read_bytes(), rows * columns * np.dtype(element).itemsize
    if len(stored) != expected:
        raise DataError(
            f"{path} has {len(stored)} bytes, but {rows} x {columns} values take {expected}: it is "
            "cut short, or the files are from different jobs"
        )
    return np.frombuffer(stored, element).astype(np.float64).reshape(columns, rows).T, stored


def _has_variance_shares(report: dict[str, Any], weights: Floats, mixing: Floats) -> bool:
    """The inverse of a sphere that whitens is a root of the covariance, and gives the shares."""
    sizes = np.sum(weights**2, axis=1) * np.sum(mixing**2, axis=0) / np.sum((mixing @ weights) ** 2)
    return bool(np.allclose(sizes, report["variance_shares"], rtol=0, atol=1e-3))


def read_files(stem: str) -> Stored:
    """Refuses files that are not from one job."""
    report = _read_report(Path(f"{stem}.json"))
    element, count = report["output_datatype"], report["components"]
    channels = len(report["channels_used"])
    weights, weights_bytes = _read_matrix(f"{stem}.wts", element, count, channels)
    sphere, sphere_bytes = _read_matrix(f"{stem}.sph", element, channels, channels)
    checksum = f"crc32:{zlib.crc32(weights_bytes + sphere_bytes):08x}"
    if report.get("output_checksum", checksum) != checksum:
        raise mixed_files(stem)
    unmixing = weights @ sphere

    # A .winv beside the results of a job that wrote none is some other job's.
    if report["settings"].get("MixingFile") and Path(f"{stem}.winv").exists():
        mixing = _read_matrix(f"{stem}.winv", element, channels, count)[0]
        terms = np.abs(weights) @ np.abs(sphere) @ np.abs(mixing)
        if not np.all(np.abs(unmixing @ mixing - np.eye(count)) <= _ROUNDING * (1 + terms)):
            raise DataError(
                f"the maps in {stem}.winv do not belong to the weights and sphere: the files are "
                "from different jobs, so copy all those of one run again"
            )
        return Stored(stem, report, unmixing, mixing)
    if count < channels:
        return Stored(stem, report, unmixing, None)
    mixing = np.linalg.inv(unmixing).astype(np.float64)
    whitens = report["settings"]["sphering"] == "on" and not np.all(np.diag(sphere) == 1)
    if (
        "output_checksum" not in report
        and whitens
        and not _has_variance_shares(report, weights, mixing)
    ):
        raise mixed_files(stem)
    return Stored(stem, report, unmixing, mixing)
