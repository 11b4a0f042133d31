"""MNE's ICA with cudaica as its solver."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import mne
import numpy as np

from .._fit import fit
from .._library import Floats
from ..errors import DataError
from ..result import Result
from ._arguments import as_method, as_options
from ._factors import adopt, covariance_of
from ._recording import Selection, rank_after_maxwell

_PER_COMPONENT = (
    "bias",
    "signs",
    "variance_shares",
    "kurtosis",
    "stability",
    "densities",
    "square_weights",
)


def _count_explaining(share: float, covariance: Floats) -> int:
    """As in MNE, the fewest principal components that explain more than this share."""
    explained = np.cumsum(np.linalg.eigvalsh(covariance)[::-1])
    count = int(np.sum(explained <= share * explained[-1])) + 1
    if count == 1:
        raise DataError(
            f"one principal component explains more than n_components={share} of the variance: "
            "give a larger share, or a number"
        )
    return count


class ICA(mne.preprocessing.ICA):  # type: ignore[misc]
    """An `mne.preprocessing.ICA` that cudaica fits, on a GPU if there is one.

    It takes MNE's arguments and the options of `cudaica.fit`, such as `algorithm="picard"`.
    `n_components=None` keeps as many as the data's rank. After a fit, `report_` holds the verdict
    and figures, and `stability_` each component's index if `bootstraps` were asked for.
    """

    report_: dict[str, Any]
    stability_: Floats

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
        for stale in ("report_", "stability_"):
            self.__dict__.pop(stale, None)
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
        self._follow_order(self.__dict__.pop("_unsorted_mixing"))
        return self

    def _follow_order(self, unsorted_mixing: Floats) -> None:
        """MNE sorts the components anew, by their variance in the whole recording."""
        order = np.abs(self.unmixing_matrix_ @ unsorted_mixing).argmax(axis=1)
        for name, value in self.report_.items():
            if name.split(".")[0] in _PER_COMPONENT and np.shape(value)[:1] == order.shape:
                self.report_[name] = value[order]
        if "stability" in self.report_:
            self.stability_ = self.report_["stability"]

    def _decompose(self, data: Floats, components: int | None) -> Result:
        """Without a number of components, keeps as many as the rank."""
        options: dict[str, Any] = {
            "facts": self._selection.facts(self),
            "progress": self.progress,
            **self.options,
        }
        if components is None and (rank := rank_after_maxwell(self.info)):
            # The samples may have a lower rank still. Any other fault is raised again below.
            with suppress(DataError):
                return fit(data, pca=rank, **options)
        return fit(data, pca="off" if components == len(data) else components, **options)

    def _fit(self, data: Floats, fit_type: str) -> None:
        """MNE calls this with the channels and samples that it has chosen."""
        self._compute_pre_whitener(data)
        if self.noise_cov is None:
            # Leaves flat channels and NaNs as they are, for the library to name.
            self.pre_whitener_[~(self.pre_whitener_ > 0)] = 1
        data = self._pre_whiten(data)
        covariance = covariance_of(data)
        wanted = self.n_components
        if isinstance(wanted, float):
            wanted = _count_explaining(wanted, covariance) if np.isfinite(data).all() else None
        result = self._decompose(data, wanted)
        adopt(self, result.unmixing, result.mixing, data.mean(axis=1), covariance)
        self._unsorted_mixing = self.mixing_matrix_.copy()
        self.report_ = result.report
        self.n_iter_ = result.report["passes"]
        self.current_fit = fit_type
        mne.utils.logger.info(repr(result))
