"""The arguments of MNE's own ICA as the library's options, so that a script changes one line."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._options import chosen_algorithm, get_option, open_options
from ..errors import OptionError

_OPTION_OF_FIT_PARAM = {
    "anneal_deg": "annealdeg",
    "anneal_step": "annealstep",
    "block": "blocksize",
    "l_rate": "lrate",
    "max_iter": "maxsteps",
    "tol": "tolerance",
    "use_bias": "bias",
    "w_change": "stop",
}
_LEFT_TO_MNE = {
    "pca": "give n_components",
    "exclude": "annotate seconds to leave out as BAD, and list components in ica.exclude",
}


def _seed_of(random: Any) -> int | None:
    if random is None or isinstance(random, numbers.Integral):
        return random if random is None else int(random)
    if not isinstance(random, np.random.RandomState):
        random = np.random.default_rng(random)
    return int.from_bytes(random.bytes(4), "little")


def as_options(
    method: str | None,
    fit_params: Mapping[str, object] | None,
    max_iter: int | str,
    random: object,
    options: Mapping[str, object],
) -> dict[str, Any]:
    """The library's own names win over MNE's."""
    translated = {
        "algorithm": "infomax" if method == "extended-infomax" else method,
        "maxsteps": None if max_iter == "auto" else max_iter,
        "seed": _seed_of(random),
        **{_OPTION_OF_FIT_PARAM.get(key, key): value for key, value in (fit_params or {}).items()},
    }
    given = {
        name: value
        for source in (translated, options)
        for name, value in source.items()
        if value is not None
    }
    given.pop("fastica_it", None)  # only chooses where python-picard starts
    if given.pop("ortho", False):
        raise OptionError("cudaica's Picard does not keep the sources orthogonal: give ortho=False")
    for name in given.keys() & _LEFT_TO_MNE.keys():
        raise OptionError(f"cudaica.mne.ICA has no option '{name}': {_LEFT_TO_MNE[name]}")
    return given


def as_method(options: Mapping[str, object]) -> tuple[str, dict[str, Any]]:
    """The `method` and `fit_params` that tell MNE and mne-icalabel of the same model."""
    with open_options(options) as handle:
        method = chosen_algorithm(handle)
        extended, most = (get_option(handle, name) for name in ("extended", "maxsteps"))
    fit_params = {"extended": extended not in ("0", "off"), "max_iter": int(most)}
    return method, {**fit_params, "ortho": False} if method == "picard" else fit_params
