"""A finished decomposition in the form that MNE keeps.

MNE scales the channels by `pre_whitener_`, rotates them by the orthogonal `pca_components_`, and
unmixes the first of those by a square matrix. The others pass through `apply` untouched.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._call import warn
from .._library import Floats
from ..errors import Note

# As a share of an activation's deviation. It allows for files of float32.
_MOST_DEPARTURE = 1e-3


def finite_part(data: Floats) -> Floats:
    """The samples at which every channel is finite; all of them if there are not two such."""
    is_finite = np.isfinite(data).all(axis=0)
    return data if is_finite.all() or is_finite.sum() < 2 else data[:, is_finite]


def finite_moments(data: Floats) -> tuple[Floats, Floats]:
    """The channels' means and covariance."""
    data = finite_part(data)
    return data.mean(axis=1), np.atleast_2d(np.cov(data))


def deviations_by_type(covariance: Floats, types: list[str]) -> Floats:
    variances, kinds = np.diag(covariance), np.array(types)
    return np.array([[np.sqrt(variances[kinds == kind].mean()) or 1.0] for kind in types])


def _fits_form(unmixing: Floats, mixing: Floats, covariance: Floats) -> bool:
    """Whether the maps' pseudo-inverse, which is all that MNE can keep, gives the activations."""
    error = np.linalg.pinv(mixing) - unmixing
    wrong, whole = (np.sum(rows @ covariance * rows, axis=1) for rows in (error, unmixing))
    return bool(np.all(wrong <= _MOST_DEPARTURE**2 * whole))


def _scales_of_reduction(unmixing: Floats, mixing: Floats) -> Floats:
    """What the channels were divided by before their PCA.

    In those units the projection P onto the components is symmetric, so that P[i, j] / P[j, i] is
    (scale[i] / scale[j])². The larger entries count for more.
    """
    projection = mixing @ unmixing
    weights = np.abs(projection * projection.T)
    logs = np.log(np.abs(projection), out=np.zeros_like(projection), where=weights > 0)
    laplacian = np.diag(weights.sum(axis=1)) - weights
    differences = np.sum(weights * (logs - logs.T), axis=1) / 2
    scales: Floats = np.exp(np.linalg.lstsq(laplacian, differences, rcond=None)[0])
    return scales[:, np.newaxis]


def _principal_axes(basis: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """Within the span of these orthonormal columns: variances, descending, and axes as rows."""
    variances, rotation = np.linalg.eigh(basis.T @ covariance @ basis)
    return np.maximum(variances[::-1], 0), (basis @ rotation[:, ::-1]).T


def adopt(ica: Any, unmixing: Floats, mixing: Floats, means: Floats, covariance: Floats) -> None:
    """Sets the matrices of `ica`. Every argument is in the units that its `pre_whitener_` gives."""
    if not _fits_form(unmixing, mixing, covariance):
        scales = _scales_of_reduction(unmixing, mixing)
        mixing, means = mixing / scales, means / scales[:, 0]
        covariance = covariance / scales / scales.T
        ica.pre_whitener_ = ica.pre_whitener_ * (scales if ica.noise_cov is None else 1 / scales)
        warn(
            "the channels were not scaled by sensor type before their PCA, so MNE draws the maps "
            "in the units of ica.pre_whitener_; the sources and the cleaning are not affected",
            Note,
        )
    # As in EEGLAB. ICLabel's features depend on the scale, and mne-icalabel takes it as it is.
    mixing = mixing / np.sqrt(np.mean(mixing**2, axis=0))
    count = mixing.shape[1]
    basis = np.linalg.svd(mixing)[0]
    kept_variances, kept = _principal_axes(basis[:, :count], covariance)
    other_variances, others = _principal_axes(basis[:, count:], covariance)
    ica.n_components_ = count
    ica.pca_mean_ = means
    ica.pca_components_ = np.vstack([kept, others])
    ica.pca_explained_variance_ = np.concatenate([kept_variances, other_variances])
    ica.mixing_matrix_ = kept @ mixing
    ica.unmixing_matrix_ = np.linalg.inv(ica.mixing_matrix_)
    ica._update_ica_names()
