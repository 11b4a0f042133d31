"""The command's files as an ICA object."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

import mne
import numpy as np

from .._call import warn
from .._library import Floats
from ..errors import DataError, ResultWarning
from ._factors import adopt, covariance_of
from ._ica import ICA

# Training leaves each activation with a deviation near 1. Drift cannot explain this factor.
_MOST_MISFIT = 3e3
_LEAST_INDEPENDENCE = 1e-10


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


def _read_matrix(path: Path, element: str, rows: int, columns: int) -> Floats:
    size, expected = path.stat().st_size, rows * columns * np.dtype(element).itemsize
    if size != expected:
        raise DataError(
            f"{path} has {size} bytes, where its report gives {rows} x {columns} {element} values, "
            f"{expected} bytes: copy all the files of one run again"
        )
    return np.fromfile(path, element).astype(np.float64).reshape(columns, rows).T


def _read_matrices(stem: str, report: dict[str, Any]) -> tuple[Floats, Floats]:
    element, count = report["output_datatype"], report["components"]
    channels = len(report["channels_used"])
    weights = _read_matrix(Path(f"{stem}.wts"), element, count, channels)
    unmixing = weights @ _read_matrix(Path(f"{stem}.sph"), element, channels, channels)
    mixing = _read_matrix(Path(f"{stem}.winv"), element, channels, count)
    if not np.allclose(unmixing @ mixing, np.eye(count), atol=0.05):
        raise DataError(
            f"{stem}.winv does not invert {stem}.wts and .sph: copy all the files of one run again"
        )
    return unmixing, mixing


def _plain(label: str) -> str:
    """A label without what users commonly tidy away: 'EEG Fc5.-Ref' is 'FC5'."""
    return re.sub(r"^eeg[ _-]+|\.*(-ref)?$", "", label.strip().casefold())


def _find_label(label: str, names: list[str]) -> int:
    if label in names:
        return names.index(label)
    alike = [index for index, name in enumerate(names) if _plain(name) == _plain(label)]
    if len(alike) != 1:
        raise DataError(
            f"the results use the channel '{label}', which the recording lacks; it has "
            f"{', '.join(names)}"
        )
    return alike[0]


def _find_channels(report: dict[str, Any], names: list[str]) -> list[int]:
    """Where each of the results' channels is in the recording."""
    labels = report["channel_labels"]
    if labels and all(labels) and len(set(labels)) == len(labels):
        return [_find_label(label, names) for label in labels]
    if len(names) != report["input"]["channels"]:
        raise DataError(
            f"the results have no distinct labels, so the recording must have all "
            f"{report['input']['channels']} channels in their first order, and it has {len(names)}"
        )
    return [number - 1 for number in report["channels_used"]]


def _deviations_by_type(covariance: Floats, types: list[str]) -> Floats:
    variances, kinds = np.diag(covariance), np.array(types)
    return np.array([[np.sqrt(variances[kinds == kind].mean()) or 1.0] for kind in types])


def _warn_of_misfit(activations: Floats) -> None:
    """Takes the covariance of the activations."""
    deviations = np.sqrt(np.diag(activations))
    size = np.median(deviations)
    if not 1 / _MOST_MISFIT < size < _MOST_MISFIT:
        warn(
            f"the sources have a size of {size:.0e}, where about 1 is right: were the command's "
            "samples in microvolts? If they were in volts, give unit=1",
            ResultWarning,
        )
    elif (
        np.linalg.eigvalsh(activations / np.outer(deviations, deviations))[0] < _LEAST_INDEPENDENCE
    ):
        warn(
            "the recording has a lower rank than the results, as if it had since been "
            "re-referenced, interpolated or cleaned; give it as the command read it",
            ResultWarning,
        )


def read_results(stem: str | os.PathLike[str], raw: Any, *, unit: float = 1e-6) -> ICA:
    """The ICA that the command wrote to STEM.json, .wts, .sph and .winv, for Raw or Epochs.

    `raw` may have been filtered since, and its channels reordered. The components keep the
    command's order. `unit` is the unit of the command's samples, in volts.
    """
    if not isinstance(raw, (mne.io.BaseRaw, mne.BaseEpochs)):
        raise TypeError(f"raw must be MNE's Raw or Epochs, not {type(raw).__name__}")
    stem = re.sub(r"\.(json|wts|sph|winv|html)$", "", os.path.expanduser(stem))
    report = _read_report(Path(f"{stem}.json"))
    unmixing, mixing = _read_matrices(stem, report)

    # MNE's apply takes the channels in the recording's order.
    found = _find_channels(report, raw.ch_names)
    order, picks = np.argsort(found), sorted(found)
    unmixing, mixing = unmixing[:, order] / unit, mixing[order] * unit
    is_epochs = isinstance(raw, mne.BaseEpochs)
    data = np.hstack(raw.get_data(picks)) if is_epochs else raw.get_data(picks)
    data = data[:, np.isfinite(data).all(axis=0)]
    covariance = covariance_of(data)
    _warn_of_misfit(unmixing @ covariance @ unmixing.T)

    settings = {
        name: report["settings"].get(name) for name in ("algorithm", "extended", "maxsteps")
    }
    ica = ICA(report["components"] if report["components"] > 1 else None, **settings)
    ica.info = mne.pick_info(raw.info, picks)
    ica.ch_names = ica.info["ch_names"]
    ica.pre_whitener_ = scales = _deviations_by_type(covariance, ica.info.get_channel_types())
    means = data.mean(axis=1) / scales[:, 0]
    adopt(ica, unmixing * scales.T, mixing / scales, means, covariance / scales / scales.T)
    ica.current_fit = "epochs" if is_epochs else "raw"
    ica.n_samples_, ica.n_iter_, ica.reject_ = report["input"]["samples"], report["passes"], None
    ica.report_ = report
    if report.get("stability") is not None:
        ica.stability_ = np.array(report["stability"], np.float64)
    for text in report["warnings"]:
        if text not in report["notes"]:
            warn(text, ResultWarning)
    return ica
