"""MNE's ICA with cudaica as its solver."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import mne
import numpy as np

from .._description import PER_COMPONENT
from .._fit import fit
from .._library import Floats
from ..errors import DataError, OptionError
from ..result import Result
from ._arguments import as_method, as_options
from ._factors import adopt, finite_moments, finite_part
from ._recording import Selection, is_finite, rank_after_maxwell

_PER_COMPONENT = (
    "bias",
    "signs",
    "variance_shares",
    "kurtosis",
    "stability",
    "densities",
    "square_weights",
    *PER_COMPONENT,
)
# MNE's names for ICLabel's classes, as mne-icalabel has them.
_CLASSES = ("brain", "muscle", "eog", "ecg", "line_noise", "ch_noise", "other")


def _as_count(share: float | None, covariance: Floats) -> int | None:
    """As in MNE, a float stands for the fewest principal components that explain more than it."""
    if not isinstance(share, float):
        return share
    if not np.isfinite(covariance).all():
        return None  # the library will name the channel
    explained = np.cumsum(np.linalg.eigvalsh(covariance)[::-1])
    count = int(np.sum(explained <= share * explained[-1])) + 1
    if count == 1:
        raise DataError(
            f"one principal component explains more than the share {share} of the variance: "
            "give a larger share, or a number"
        )
    return count


class ICA(mne.preprocessing.ICA):  # type: ignore[misc]
    """An `mne.preprocessing.ICA` that cudaica fits, on a GPU if there is one.

    It takes MNE's arguments and the options of `cudaica.fit`, such as `algorithm="picard"`.
    `n_components=None` keeps as many as the data's rank. After a fit, `report_` holds the verdict
    and figures, `labels_` the components of each of ICLabel's classes, `suggested_` those that look
    like artefacts, and `stability_` each component's index if `bootstraps` were asked for.
    """

    report_: dict[str, Any]
    stability_: Floats
    suggested_: list[int]
    labels_: dict[str, list[int]]
    labels_scores_: Floats
    mixing_matrix_: Floats
    unmixing_matrix_: Floats

    def __init__(
        self,
        n_components: float | None = None,
        *,
        noise_cov: object = None,
        rng: object = None,
        random_state: object = None,
        method: str | None = None,
        fit_params: Mapping[str, object] | None = None,
        max_iter: int | str = "auto",
        allow_ref_meg: bool = False,
        verbose: bool | str | int | None = None,
        progress: bool = True,
        **options: object,
    ) -> None:
        super().__init__(
            n_components,
            noise_cov=noise_cov,
            method="infomax",
            allow_ref_meg=allow_ref_meg,
            verbose=verbose,
        )
        random = random_state if rng is None else rng
        self.options = as_options(method, fit_params, max_iter, random, options)
        self.method, self.fit_params = as_method(self.options)
        self.max_iter = self.fit_params["max_iter"]
        self.progress = progress

    def fit(
        self,
        inst: Any,
        picks: Any = None,
        start: float | None = None,
        stop: float | None = None,
        decim: int | None = None,
        reject: Mapping[str, float] | None = None,
        flat: Mapping[str, float] | None = None,
        tstep: float = 2.0,
        reject_by_annotation: bool = True,
        verbose: bool | str | int | None = None,
    ) -> ICA:
        """Decomposes Raw or Epochs. The arguments are those of `mne.preprocessing.ICA.fit`."""
        for stale in ("report_", "stability_", "suggested_", "labels_scores_"):
            self.__dict__.pop(stale, None)
        self.labels_ = {}
        # MNE would ask for the package python-picard, which is not needed.
        method, self.method = self.method, "infomax"
        self._selection = Selection(inst, start, stop, decim or 1, reject_by_annotation)
        try:
            super().fit(
                inst,
                picks,
                start,
                stop,
                decim,
                reject,
                flat,
                tstep,
                reject_by_annotation,
                verbose=verbose,
            )
        finally:
            self.method = method
            del self._selection
        self._follow_order(inst, self.__dict__.pop("_unsorted_mixing"))
        return self

    def plot_sources(self, inst: Any, *arguments: Any, **keywords: Any) -> Any:
        """As MNE's. Its browser expects sources of like size, so it is shown them at that."""
        unmixing, mixing = self.unmixing_matrix_, self.mixing_matrix_
        sizes = np.sqrt(unmixing**2 @ self.pca_explained_variance_[: self.n_components_])
        self.unmixing_matrix_, self.mixing_matrix_ = unmixing / sizes[:, None], mixing * sizes
        try:
            return super().plot_sources(inst, *arguments, **keywords)
        finally:
            self.unmixing_matrix_, self.mixing_matrix_ = unmixing, mixing

    def _follow_order(self, inst: Any, unsorted_mixing: Floats) -> None:
        """MNE sorts the components anew, by their variance in the whole recording."""
        if not is_finite(inst, self.ch_names):  # every variance was NaN
            self.mixing_matrix_ = unsorted_mixing
            self.unmixing_matrix_ = np.linalg.inv(unsorted_mixing).astype(np.float64)
        order = np.abs(self.unmixing_matrix_ @ unsorted_mixing).argmax(axis=1)
        for name, value in self.report_.items():
            if name.split(".")[0] in _PER_COMPONENT and np.shape(value)[:1] == order.shape:
                is_list = isinstance(value, list)
                self.report_[name] = [value[k] for k in order] if is_list else value[order]
        self._show_report([int(k) for k in np.flatnonzero(np.isin(order, self.suggested_))])

    def _show_report(self, suggested: list[int]) -> None:
        """Sets the attributes that come from `report_`."""
        self.suggested_ = suggested
        if self.report_.get("stability") is not None:
            self.stability_ = np.array(self.report_["stability"], np.float64)
        if self.report_.get("labels") is not None:
            self.labels_scores_ = np.array(self.report_["labels"], np.float64)
            best = self.labels_scores_.argmax(axis=1)
            self.labels_ = {
                name: np.flatnonzero(best == k).tolist() for k, name in enumerate(_CLASSES)
            }

    def _decompose(self, data: Floats, components: int | None, most: int) -> Result:
        """Without a number of components, keeps as many as the rank, but `most` at most."""
        options: dict[str, Any] = {
            "facts": self._selection.facts(self),
            "references": self._selection.references(self),
            "progress": self.progress,
            **self.options,
        }
        most = min(most, rank_after_maxwell(self.info) or most)
        if components is None and most < len(data):
            # The samples may have a lower rank still. Any other fault is raised again below.
            with suppress(DataError):
                return fit(data, pca=most, **options)
        return fit(data, pca="off" if components == len(data) else components, **options)

    def _fit(self, data: Floats, fit_type: str) -> None:
        """MNE calls this with the channels and samples that it has chosen."""
        self._compute_pre_whitener(finite_part(data))
        if self.noise_cov is None:
            # Leaves flat channels and NaNs as they are, for the library to name.
            self.pre_whitener_[~(self.pre_whitener_ > 0)] = 1
        data = self._pre_whiten(data)
        means, covariance = finite_moments(data)
        wanted, most = (
            _as_count(each, covariance) for each in (self.n_components, self.n_pca_components)
        )
        if most and not (wanted or 1) <= most <= len(data):
            raise OptionError(
                f"n_pca_components gives {most} components, but must give from {wanted or 1} "
                f"(n_components) to {len(data)} (the channels)"
            )
        result = self._decompose(data, wanted, most or len(data))
        adopt(self, result.unmixing, result.mixing, means, covariance)
        self._unsorted_mixing = self.mixing_matrix_.copy()
        self.report_, self.suggested_ = result.report, result.suggested
        self.n_iter_ = result.report["passes"]
        self.current_fit = fit_type
        mne.utils.logger.info(repr(result))
