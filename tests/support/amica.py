"""Reads AmicaFolder, and evaluates its model with no table."""

import math

import numpy as np

from support import assert_close, read_matrix
from support.sets import read_report

AMICA = {"algorithm": "amica", "doublewrite": "on", "ReportFile": "r.json", "AmicaFolder": "model"}


def report_of(job) -> dict:
    return read_report(job.folder / "r.json")


class Model:
    """The densities' arrays are components x terms x 1."""

    def __init__(self, job):
        self.folder = job.folder / "model"
        self.mean = self.read("mean")
        n = math.isqrt(len(self.read("W")))
        self.weights = read_matrix(self.folder / "W", n, np.float64)
        self.sphere = read_matrix(self.folder / "S", len(self.mean), np.float64)[:n]
        self.alpha, self.mu, self.beta, self.rho = (
            self.read(name).reshape(n, -1, 1) for name in ("alpha", "mu", "sbeta", "rho")
        )

    def read(self, name: str) -> np.ndarray:
        values = np.fromfile(self.folder / name)
        assert np.isfinite(values).all()
        return values

    def activations(self, data: np.ndarray) -> np.ndarray:
        return self.weights @ (self.sphere @ (data - self.mean[:, None]) - self.read("c")[:, None])

    def log_terms(self, u: np.ndarray) -> np.ndarray:
        area = 2 * np.vectorize(math.gamma)(1 + 1 / self.rho)
        y = self.beta * (u[:, None] - self.mu)
        return np.log(self.alpha * self.beta / area) - np.abs(y) ** self.rho

    def log_densities(self, u: np.ndarray) -> np.ndarray:
        return np.logaddexp.reduce(self.log_terms(u), axis=1)

    def sample_likelihoods(self, data: np.ndarray) -> np.ndarray:
        volume = np.log(np.linalg.svd(self.weights @ self.sphere, compute_uv=False)).sum()
        return volume + self.log_densities(self.activations(data)).sum(axis=0)

    def gradient(self, data: np.ndarray) -> float:
        """The largest entry of the relative gradient, by this model's scores."""
        u = self.activations(data)
        y = self.beta * (u[:, None] - self.mu)
        shares = np.exp(self.log_terms(u) - self.log_densities(u)[:, None])
        scores = (shares * self.beta * self.rho * np.sign(y) * np.abs(y) ** (self.rho - 1)).sum(1)
        return np.abs((scores @ u.T / u.shape[1]) * (1 - np.eye(len(u)))).max()


def assert_likelihood_is_true(job, tolerance=1e-9):
    """Returns which samples were kept."""
    model, report = Model(job), report_of(job)
    written = model.read("LLt").reshape(-1, 2)
    kept = written[:, 1] != 0
    likelihoods = model.sample_likelihoods(job.data)[kept]
    assert abs(likelihoods.mean() / report["components"] - report["log_likelihood"]) < tolerance
    assert_close(written[kept], np.c_[likelihoods, likelihoods], 100 * tolerance)
    assert report["unlikely_samples"] == np.sum(~kept)
    assert_close(model.alpha.sum(axis=1), np.ones((len(model.alpha), 1)), 1e-12)
    assert_close(model.weights @ model.sphere, job.unmixing(np.float64), 1e-12)
    return kept


def amari(product: np.ndarray) -> float:
    """0 if the product of unmixing and mixing is a scaled permutation."""
    p = np.abs(product) / np.linalg.norm(product, axis=1, keepdims=True)
    spread = (p.sum(0) / p.max(0)).sum() + (p.sum(1) / p.max(1)).sum()
    return (spread - 2 * len(p)) / (2 * len(p) * (len(p) - 1))
