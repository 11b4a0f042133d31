"""ICLabel from plain arrays, with NumPy alone. doc/dev/describing.md has the mathematics.

    p = classify(weights(), maps, activations, rate, right, front)

maps: channels x K. activations: K x samples x epochs. right, front: electrode positions,
where the distance from the origin is (angle from the vertex) / pi, as in cudaica's struct sensor.
Nothing here references or scales: see standardise().
"""

import importlib.util
import math
import pathlib

import numpy as np

CLASSES = ["brain", "muscle", "eye", "heart", "line", "channel", "other"]


# ---- the model file ----------------------------------------------------------------------------
def _records(data):
    """(field number, value) of one protobuf message."""
    at = 0

    def number():
        nonlocal at
        value = shift = 0
        while True:
            byte = data[at]
            at += 1
            value |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return value

    while at < len(data):
        field, kind = divmod(number(), 8)
        if kind == 0:
            yield field, number()
        else:
            size = number() if kind == 2 else {1: 8, 5: 4}[kind]
            yield field, data[at : at + size]
            at += size


def weights(path=None):
    """The 20 tensors of ICLabelNet.onnx by name, kernels as [out, in, row, column]."""
    if path is None:
        package = pathlib.Path(importlib.util.find_spec("mne_icalabel").origin).parent
        path = package / "iclabel/network/assets/ICLabelNet.onnx"
    graph = dict(_records(memoryview(pathlib.Path(path).read_bytes())))[7]
    found = {}
    for field, tensor in _records(graph):
        if field == 5:
            parts = list(_records(tensor))
            shape = [v for f, v in parts if f == 1]
            parts = dict(parts)
            found[bytes(parts[8]).decode()] = np.frombuffer(parts[9], "<f4").reshape(shape)
    return found


# ---- reference and scale -----------------------------------------------------------------------
def standardise(maps, activations):
    """Maps of zero mean and unit RMS, with the activations in the data's unit (microvolts)."""
    maps = maps - maps.mean(0)
    size = np.sqrt((maps**2).mean(0))
    return maps / size, activations * size[:, None, None]


# ---- features ----------------------------------------------------------------------------------
def _green(a, b):
    d2 = ((a[:, None] - b[None]) ** 2).sum(-1)
    return d2 * (0.5 * np.log(np.where(d2 > 0, d2, 1)) - 1)


def images(maps, right, front):
    """K x 32 x 32; rows run from back to front, columns from left to right."""
    reach = np.clip(1.02 * np.hypot(right, front).max(), 0.5, 1)
    sites = np.c_[front, right] * 0.5 / reach
    axis = np.linspace(-0.5, 0.5, 32)
    pixels = np.stack(np.meshgrid(axis, axis, indexing="ij"), -1).reshape(-1, 2)
    value = _green(pixels, sites) @ np.linalg.solve(_green(sites, sites), maps)
    value[(pixels**2).sum(1) > 0.25] = 0
    return 0.99 * (value / abs(value).max(0)).T.reshape(-1, 32, 32)


def _windows(series, n):
    """Half-overlapping windows of one component (samples x epochs), as windows x n."""
    starts = (np.arange(2 * (len(series) // n) - 1) * n + 1) // 2
    return series.T[:, starts[:, None] + np.arange(n)].reshape(-1, n)


def spectra(activations, rate):
    """K x 100."""
    n = min(activations.shape[1], int(rate))
    top = min(100, int(rate // 2))
    taper = 0.54 - 0.46 * np.cos(2 * np.pi * np.arange(n) / (n - 1))
    level = np.empty((len(activations), 100))
    for k, series in enumerate(activations):
        pieces = _windows(series, n) * taper
        bins = (
            np.fft.rfft(pieces)[:, 1 : top + 1]
            if top <= n // 2
            else np.fft.fft(pieces)[:, 1 : top + 1]
        )
        power = np.median(bins.real**2 + bins.imag**2, axis=0) * 2 / (rate * (taper @ taper))
        if top == int(rate // 2):
            power[-1] /= 2
        level[k, :top] = 20 * np.log10(power)
        level[k, top:] = level[k, top - 1]
    for at in (49, 59):
        dip = np.minimum(level[:, at - 1], level[:, at + 1]) - level[:, at] > 5
        level[dip, at] = (level[dip, at - 1] + level[dip, at + 1]) / 2
    return 0.99 * level / abs(level).max(1, keepdims=True)


def _to_100_hz(rate):
    """The 100 x (rate + 1) matrix that takes lags 0..1 s to lags 10, 20, ..., 1000 ms."""
    common = math.gcd(100, rate)
    up, down = 100 // common, rate // common
    if up == down:
        return np.eye(101)[1:]
    wide = max(up, down)
    tap = np.arange(-10 * wide, 10 * wide + 1)
    kernel = np.sinc(tap / wide) * np.i0(5 * np.sqrt(1 - (tap / (10 * wide)) ** 2))
    kernel *= up / kernel.sum()
    offset = np.arange(1, 101)[:, None] * down - np.arange(rate + 1) * up
    near = abs(offset) <= 10 * wide
    return np.where(near, kernel[np.where(near, offset + 10 * wide, 0)], 0)


def autocorrelations(activations, rate):
    """K x 100."""
    samples, epochs = activations.shape[1:]
    second = int(rate)
    long = epochs == 1 and samples > 5 * rate
    n = int(3 * rate) if long else samples
    size = 1 << (n + second).bit_length()
    lagged = np.zeros((len(activations), second + 1))
    for k, series in enumerate(activations):
        bins = np.fft.rfft(_windows(series, n), size)
        lagged[k] = np.fft.irfft((bins.real**2 + bins.imag**2).sum(0), size)[: second + 1]
    lagged /= lagged[:, :1].copy()
    if long:
        lagged *= n / (n - np.arange(second + 1))
    return 0.99 * lagged @ _to_100_hz(second).T


# ---- the network -------------------------------------------------------------------------------
def _layer(model, name, x, stride):
    """x is batch x rows x columns x planes. One matrix product, then the leaky rectifier."""
    kernel = model[name + ".weight"]
    rows, columns = kernel.shape[2:]
    x = np.pad(x, [(0, 0), (int(rows > 1),) * 2, (1, 1), (0, 0)])
    patches = np.lib.stride_tricks.sliding_window_view(x, (rows, columns), (1, 2))[
        :, ::stride, ::stride
    ]
    z = (
        patches.reshape(-1, kernel[0].size) @ kernel.reshape(len(kernel), -1).T
        + model[name + ".bias"]
    )
    return np.maximum(z, np.float32(0.2) * z).reshape(*patches.shape[:3], -1)


def _branch(model, name, x, stride):
    x = x.astype(np.float32)[..., None]
    for depth in "123":
        x = _layer(model, f"{name}_conv.conv{depth}", x, stride)
    return x


def network(model, image, spectrum, lagged):
    """K x 7 probabilities, in the order of CLASSES."""
    last = model["conv.weight"]
    shared = (
        model["conv.bias"]
        + np.c_[
            _branch(model, "psds", spectrum[:, None], 1)[:, 0, :, 0],
            _branch(model, "autocorr", lagged[:, None], 1)[:, 0, :, 0],
        ]
        @ last[:, 512:].sum((2, 3)).T
    )
    total = 0
    for view in [image, -image, image[:, :, ::-1], -image[:, :, ::-1]]:
        z = shared + np.einsum(
            "krcp,oprc->ko", _branch(model, "img", view, 2), last[:, :512], optimize=True
        )
        e = np.exp(z - z.max(1, keepdims=True))
        total = total + e / e.sum(1, keepdims=True)
    return total / 4


def classify(model, maps, activations, rate, right, front):
    return network(
        model,
        images(maps, right, front),
        spectra(activations, rate),
        autocorrelations(activations, rate),
    )
