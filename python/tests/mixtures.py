"""Known mixtures, and how near a result comes to one."""

import numpy as np


def mixture(channels=6, samples=8000, seed=0):
    """Laplacian sources, mixed. Returns the samples and the mixing matrix."""
    random = np.random.default_rng(seed)
    mixing = random.normal(size=(channels, channels))
    return mixing @ random.laplace(size=(channels, samples)), mixing


def least_match(found, true):
    """The correlation of the worst-recovered row of `true` with its best match in `found`."""
    correlations = np.corrcoef(true, found)[: len(true), len(true) :]
    return np.abs(correlations).max(axis=1).min()
