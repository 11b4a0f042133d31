"""The command's files as an ICA object."""

from __future__ import annotations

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
from ._files import read_matrices, read_report
from ._ica import ICA

# Training leaves each activation with a deviation near 1. Drift cannot explain this factor.
_MOST_MISFIT = 3e3
_LEAST_INDEPENDENCE = 1e-10
# Past this ratio of variances, the command standardises the channels before its PCA.
_UNLIKE_VARIANCES = 1e8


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


def _is_trained_on(data: Floats, unmixing: Floats, report: dict[str, Any]) -> bool:
    """Any filter or cut would change the kurtosis that the report gives the first component."""
    activation = unmixing[0] @ data
    fourth_moment = np.mean((activation - activation.mean()) ** 4) / activation.var() ** 2
    return bool(np.isclose(fourth_moment, report["kurtosis"][0] + 3, rtol=1e-4))


def _estimate_maps(unmixing: Floats, covariance: Floats, is_trained_on: bool) -> Floats:
    """The maps are the regression of the channels on the components, in the samples trained on.

    For channels of like scale, that is also the pseudo-inverse.
    """
    variances = np.diag(covariance)[np.diag(covariance) > 0]
    if len(unmixing) == len(covariance):
        return np.linalg.inv(unmixing).astype(np.float64)
    if not is_trained_on:
        if variances.max() <= _UNLIKE_VARIANCES * variances.min():
            return np.linalg.pinv(unmixing).astype(np.float64)
        warn(
            "there is no .winv file, and the channels differ in scale, so the maps are estimates "
            "from this recording; for the true ones, decompose it again",
            ResultWarning,
        )
    return np.linalg.solve(unmixing @ covariance @ unmixing.T, unmixing @ covariance).T.astype(
        np.float64
    )


def read_results(stem: str | os.PathLike[str], raw: Any, *, unit: float = 1e-6) -> ICA:
    """The ICA that the command wrote to STEM.json, .wts, .sph and .winv, for Raw or Epochs.

    `raw` may have been filtered since, and its channels reordered. The components keep the
    command's order. `unit` is the unit of the command's samples, in volts.
    """
    if not isinstance(raw, (mne.io.BaseRaw, mne.BaseEpochs)):
        raise TypeError(f"raw must be MNE's Raw or Epochs, not {type(raw).__name__}")
    stem = re.sub(r"\.(json|wts|sph|winv|html)$", "", os.path.expanduser(stem))
    report = read_report(Path(f"{stem}.json"))
    unmixing, mixing = read_matrices(stem, report)

    # MNE's apply takes the channels in the recording's order.
    found = _find_channels(report, raw.ch_names)
    order, picks = np.argsort(found), sorted(found)
    unmixing = unmixing[:, order] / unit
    is_epochs = isinstance(raw, mne.BaseEpochs)
    data = np.hstack(raw.get_data(picks)) if is_epochs else raw.get_data(picks)
    if not (is_finite := np.isfinite(data).all(axis=0)).all():
        data = data[:, is_finite]
    means, covariance = data.mean(axis=1), covariance_of(data)
    _warn_of_misfit(unmixing @ covariance @ unmixing.T)
    if mixing is None:
        mixing = _estimate_maps(unmixing, covariance, _is_trained_on(data, unmixing, report))
    else:
        mixing = mixing[order] * unit

    settings = {
        name: report["settings"].get(name) for name in ("algorithm", "extended", "maxsteps")
    }
    ica = ICA(report["components"] if report["components"] > 1 else None, **settings)
    ica.info = mne.pick_info(raw.info, picks)
    ica.ch_names = ica.info["ch_names"]
    ica.pre_whitener_ = scales = _deviations_by_type(covariance, ica.info.get_channel_types())
    means, covariance = means / scales[:, 0], covariance / scales / scales.T
    adopt(ica, unmixing * scales.T, mixing / scales, means, covariance)
    ica.current_fit = "epochs" if is_epochs else "raw"
    ica.n_samples_, ica.n_iter_, ica.reject_ = report["input"]["samples"], report["passes"], None
    ica.report_ = report
    if report.get("stability") is not None:
        ica.stability_ = np.array(report["stability"], np.float64)
    for text in report["warnings"]:
        if text not in report.get("notes", ()):
            warn(text, ResultWarning)
    return ica
