"""What MNE knows of a recording, and the library cannot tell from the samples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray

from .._library import Floats
from ._matching import label_core

_BIDS_TYPES = {"mag": "MEGMAG", "grad": "MEGGRADPLANAR"}
_NEWER_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}


def _places_by_name(names: list[str]) -> Floats:
    """Those of the 10-05 system, for a recording without a montage; NaN for other names."""
    has_sphere = "spherical_1005" in mne.channels.get_builtin_montages()
    montage = mne.channels.make_standard_montage(
        "spherical_1005" if has_sphere else "standard_1005"
    )
    known = {name.upper(): place for name, place in montage.get_positions()["ch_pos"].items()}
    cores = (_NEWER_NAMES.get(core, core) for core in map(label_core, names))
    return np.array([known.get(core, [np.nan] * 3) for core in cores], np.float64)


def _directions(info: Any) -> Floats:
    """Of each EEG electrode, from the centre of the sphere that fits them all; NaN for the rest."""
    places = np.array([channel["loc"][:3] for channel in info["chs"]], np.float64)
    is_eeg = np.array(info.get_channel_types()) == "eeg"
    if is_eeg.any() and not np.nan_to_num(places[is_eeg]).any():
        places = _places_by_name(info["ch_names"])
    known = is_eeg & np.isfinite(places).all(axis=1) & places.any(axis=1)
    places[~known] = np.nan
    terms = np.column_stack([2 * places[known], np.ones(known.sum())])
    if len(terms) >= 4:
        solution, _, rank, _ = np.linalg.lstsq(
            terms, np.sum(places[known] ** 2, axis=1), rcond=1e-3
        )
        places -= solution[:3] if rank == 4 else 0
    return places


def rank_after_maxwell(info: Any) -> int | None:
    """The header's rank, as movement compensation and rounding can hide it from the samples."""
    meg = mne.pick_types(info, meg=True, ref_meg=False, exclude=[])
    if len(meg) == 0 or not info["proc_history"]:
        return None
    blank = mne.io.RawArray(np.zeros((len(meg), 1)), mne.pick_info(info, meg), verbose="error")
    blank.info["bads"] = []
    ranks = mne.compute_rank(blank, rank="info", proj=False, verbose="error")
    lost = len(meg) - sum(ranks.values())
    return int(info["nchan"] - lost) if lost > 0 else None


def is_finite(inst: Any, names: list[str]) -> bool:
    return bool(np.isfinite(inst.get_data(names)).all())


@dataclass(frozen=True)
class Selection:
    """The arguments of `ICA.fit` by which MNE chooses the samples."""

    inst: Any
    start: float | None
    stop: float | None
    decim: int
    reject_by_annotation: bool

    def facts(self, ica: Any) -> dict[str, Any]:
        facts = {
            "sample_rate": self.inst.info["sfreq"] / self.decim,
            "channel_numbers": [self.inst.ch_names.index(name) + 1 for name in ica.ch_names],
        }
        if ica.noise_cov is None:  # its whitener would mix the channels
            kinds = ica.info.get_channel_types()
            facts["labels"] = ica.ch_names
            facts["types"] = [_BIDS_TYPES.get(kind, kind.upper()) for kind in kinds]
            facts["positions"] = _directions(ica.info)
            facts["microvolts"] = 1e6 * ica.pre_whitener_
        if isinstance(self.inst, mne.BaseEpochs):
            facts["epochs"] = len(self.inst)
        else:
            facts["boundaries"] = self._joins(self._chosen_samples(ica))
        return facts

    def references(self, ica: Any) -> dict[str, Floats]:
        """The good EOG and ECG channels, at the samples that MNE chose."""
        found = {}
        for kind, most in ("eog", 6), ("ecg", 2):
            for pick in mne.pick_types(self.inst.info, **{kind: True})[:most]:
                values = self.inst.get_data([pick])
                if isinstance(self.inst, mne.BaseEpochs):
                    values = values[:, 0, :: self.decim].ravel()
                else:
                    values = values[0, self._chosen_samples(ica)]
                name = self.inst.ch_names[pick]
                found[name if kind in name.lower() else f"{kind.upper()} {name}"] = values
        return found

    def _chosen_samples(self, ica: Any) -> NDArray[np.int64]:
        raw = self.inst
        start, stop = (
            raw.time_as_index(edge)[0] if isinstance(edge, float) else edge
            for edge in (self.start or 0, self.stop)
        )
        omit = "omit" if self.reject_by_annotation else None
        times = raw.get_data([0], start, stop, omit, return_times=True, verbose="error")[1]
        samples = raw.time_as_index(times[:: self.decim], use_rounding=True)
        dropped = getattr(ica, "drop_inds_", [])
        rejected = [index for first, end in dropped for index in range(first, end)]
        return np.delete(samples, rejected)[: ica.n_samples_].astype(np.int64)

    def _joins(self, samples: NDArray[np.int64]) -> list[int]:
        """Those that follow a gap or the end of a run, which no filter or spectrum may cross."""
        raw = self.inst
        edges = [
            round((mark["onset"] - raw.first_time) * raw.info["sfreq"])
            for mark in raw.annotations
            if mark["description"].lower().startswith(("edge", "boundary"))
        ]
        runs = np.searchsorted(edges, samples, "right")
        is_join = (np.diff(samples) > self.decim) | (np.diff(runs) > 0)
        return [int(index) + 1 for index in np.flatnonzero(is_join)]
