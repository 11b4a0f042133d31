"""What a fit gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._library import Floats
from .errors import DataError


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A decomposition. Its components are ordered by the variance that they explain."""

    unmixing: Floats
    """Components x channels."""
    mixing: Floats
    """Channels x components: each column is a component's map."""
    weights: Floats
    """As in the command's .wts file: `unmixing` is `weights @ sphere`."""
    sphere: Floats
    """As in the command's .sph file."""
    means: Floats
    """Of each channel."""
    stability: Floats | None
    """Of each component, after `bootstraps`."""
    labels: Floats | None
    """ICLabel's probabilities, components x 7: brain, muscle, eye, heart, line, channel, other."""
    suggested: list[int]
    """The components that look like artefacts, counted from 0."""
    report: dict[str, Any]
    """The verdict, warnings, notes and every other result, by the library's names."""

    def transform(self, x: ArrayLike) -> Floats:
        """The activations, components x samples, of any samples of the same channels."""
        x = np.asarray(x)
        if x.ndim != 2 or len(x) != len(self.means):
            raise DataError(
                f"the data must be {len(self.means)} channels x samples, not of shape {x.shape}"
            )
        activations: Floats = self.unmixing @ (x - self.means[:, np.newaxis])
        return activations

    def __repr__(self) -> str:
        return (
            "<cudaica.Result: {components} components of {channels} channels, {passes} passes of "
            "{solver} on {device}, verdict {verdict}>".format_map(self.report)
        )
