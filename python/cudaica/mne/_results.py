"""The command's files as an ICA object."""

from __future__ import annotations

import os
import re
from typing import Any

import mne
import numpy as np

from .._call import warn
from .._library import Floats
from ..errors import ResultWarning
from ._factors import adopt, deviations_by_type, finite_moments
from ._files import Stored, read_files
from ._ica import ICA
from ._identity import Samples, check_identity
from ._matching import find_channels

_NEGLIGIBLE_LOSS = 1e-6


def _loss(unmixing: Floats, maps: Floats, covariance: Floats) -> float:
    """The largest share of a channel's variance that the components do not rebuild."""
    outside, variances = np.eye(len(maps)) - maps @ unmixing, np.diag(covariance)
    lost = np.sum(outside @ covariance * outside, axis=1)
    return float(np.max(lost[variances > 0] / variances[variances > 0]))


def _estimate_maps(stored: Stored, covariance: Floats, is_trained_on: bool) -> Floats:
    """For fewer components than channels. src/results/maps.c gives the reasons."""
    unmixing = stored.unmixing
    products = unmixing @ covariance
    regression = np.linalg.solve(products @ unmixing.T, products).T.astype(np.float64)
    if is_trained_on or _loss(unmixing, regression, covariance) <= _NEGLIGIBLE_LOSS:
        return regression
    warn(
        f"there is no {stored.stem}.winv, so the maps are estimates; for the true ones, decompose "
        "the recording again",
        ResultWarning,
    )
    inverse = np.linalg.pinv(unmixing).astype(np.float64)
    return inverse if _loss(unmixing, inverse, covariance) <= 1 else regression


def _new_ica(report: dict[str, Any], raw: Any, picks: list[int]) -> ICA:
    settings = {
        name: report["settings"].get(name) for name in ("algorithm", "extended", "maxsteps")
    }
    ica = ICA(report["components"] if report["components"] > 1 else None, **settings)
    ica.info = mne.pick_info(raw.info, picks)
    # The command took the samples as they are. MNE would project these channels again, and by
    # other vectors if a projector also covers a channel that was left out.
    with ica.info._unlock():
        ica.info["projs"] = []
    ica.ch_names = ica.info["ch_names"]
    ica.current_fit = "epochs" if isinstance(raw, mne.BaseEpochs) else "raw"
    ica.n_samples_, ica.n_iter_, ica.reject_ = report["input"]["samples"], report["passes"], None
    ica.report_ = report
    chosen = report["cleaning"]["removed"] if "cleaning" in report else report.get("suggested", [])
    ica._show_report([number - 1 for number in chosen])
    return ica


def read_results(
    stem: str | os.PathLike[str], raw: Any, *, unit: float = 1e-6, force: bool = False
) -> ICA:
    """The ICA that the command wrote to STEM.json, .wts, .sph and .winv, for Raw or Epochs.

    `raw` may have been filtered since, and its channels reordered. Another recording is refused,
    as by `cudaica apply`, unless `force`. The components keep the command's order. `unit` is the
    unit of the command's samples, in volts.
    """
    if not isinstance(raw, (mne.io.BaseRaw, mne.BaseEpochs)):
        raise TypeError(f"raw must be MNE's Raw or Epochs, not {type(raw).__name__}")
    stored = read_files(re.sub(r"\.(json|wts|sph|winv|html)$", "", os.path.expanduser(stem)))
    report = stored.report
    found = find_channels(report, raw.ch_names)
    values = raw.get_data(found) / unit
    epochs = len(values) if values.ndim == 3 else 1
    values = np.hstack(values) if values.ndim == 3 else values
    samples = Samples(values, [raw.ch_names[k] for k in found], epochs, raw.info["sfreq"])
    is_trained_on = check_identity(stored, samples, force)
    means, covariance = finite_moments(values)
    mixing = stored.mixing
    if mixing is None:
        mixing = _estimate_maps(stored, covariance, is_trained_on)

    # MNE's apply takes the channels in the recording's order.
    order = np.argsort(found)
    means, covariance = means[order], covariance[np.ix_(order, order)]
    ica = _new_ica(report, raw, sorted(found))
    scales = deviations_by_type(covariance, ica.info.get_channel_types())
    ica.pre_whitener_ = unit * scales
    unmixing, mixing = stored.unmixing[:, order] * scales.T, mixing[order] / scales
    adopt(ica, unmixing, mixing, means / scales[:, 0], covariance / scales / scales.T)
    for text in report["warnings"]:
        if text not in report.get("notes", ()):
            warn(text, ResultWarning)
    return ica
