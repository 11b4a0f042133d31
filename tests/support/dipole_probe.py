"""Single-dipole fits of scalp maps in four concentric spheres, with NumPy alone.

    rv, where = fit(maps, electrodes)  # maps: channels x K; electrodes: unit vectors, channels x 3

Positions are in head radii. Maps and lead fields are compared after removing their mean over
channels.
"""

import itertools

import numpy as np

RADII = np.array([71, 72, 79, 85]) / 85  # DIPFIT's spherical model
CONDUCTIVITIES = np.array([0.33, 1, 0.0042, 0.33])
TERMS = 60


def _gains():
    """Carries u = a r^n + b r^-(n+1) inwards from u = 1, u' = 0 at the scalp. The gain is 1 / b."""
    n = np.arange(1, TERMS + 1)
    a, b = (n + 1) / (2 * n + 1), n / (2 * n + 1)
    for k in (2, 1, 0):
        r = RADII[k]
        rising, falling = a * r**n, b * r ** -(n + 1.0)
        u = rising + falling
        slope = (n * rising - (n + 1) * falling) * CONDUCTIVITIES[k + 1] / CONDUCTIVITIES[k]
        a = ((n + 1) * u + slope) / (2 * n + 1) / r**n
        b = (n * u - slope) / (2 * n + 1) * r ** (n + 1.0)
    return 1 / b


GAINS = _gains()


def lead_fields(points, electrodes):
    """points x channels x 3, up to a constant."""
    depth = np.linalg.norm(points, axis=1)[:, None]
    out = points / np.maximum(depth, 1e-12)
    c = out @ electrodes.T
    before, p, slope, power = np.ones_like(c), c, np.ones_like(c), np.ones_like(depth)
    radial = across = 0
    for n, gain in enumerate(GAINS, 1):
        radial, across = radial + gain * power * n * p, across + gain * power * slope
        before, p, slope = p, ((2 * n + 1) * c * p - n * before) / (n + 1), (n + 1) * p + c * slope
        power = power * depth
    field = (radial - c * across)[..., None] * out[:, None] + across[..., None] * electrodes
    return field - field.mean(1, keepdims=True)


def fit(maps, electrodes, limit=RADII[0], step=0.1):
    """Residual variance (0 to 1) and position of each map's best dipole, within `limit`."""
    maps = maps - maps.mean(0)
    maps = maps / np.linalg.norm(maps, axis=0)
    grid = np.array(list(itertools.product(np.arange(-1 + step / 2, 1, step), repeat=3)))
    grid = grid[np.linalg.norm(grid, axis=1) <= limit]
    basis = np.linalg.qr(lead_fields(grid, electrodes))[0]
    where = grid[((basis.transpose(0, 2, 1) @ maps) ** 2).sum(1).argmax(0)]
    moves = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
    each, steps = np.arange(len(where)), np.full(len(where), step / 2)
    while steps.max() > 1e-3:
        tried = where[:, None] + steps[:, None, None] * moves
        tried *= np.minimum(1, limit / np.linalg.norm(tried, axis=2, keepdims=True))
        basis = np.linalg.qr(lead_fields(tried.reshape(-1, 3), electrodes))[0].reshape(
            *tried.shape[:2], -1, 3
        )
        explained = (np.einsum("kmcd,ck->kmd", basis, maps) ** 2).sum(2)
        best = explained.argmax(1)
        steps[explained[each, best] < explained[:, 0] + 1e-6] /= 2
        where = tried[each, best]
    return 1 - explained[each, best], where
