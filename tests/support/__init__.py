"""Runs the cudaica command, makes data for it and reads what it writes."""

from __future__ import annotations

import os
import re
import subprocess
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
import pytest

from support import wine

DEVICE = os.environ.get("CUDAICA_TEST_DEVICE") or "cpu"
ON_WINDOWS = os.environ.get("CUDAICA_TEST_SYSTEM") == "windows"  # cudaica.exe, under wine
SECONDS_BEFORE_CALLING_IT_HUNG = 600
JUDGE = Path(__file__).resolve().parents[2] / "bench" / "judge.py"


class Exit(IntEnum):
    OK = 0
    SYSTEM = 1
    SCRIPT = 2
    DATA = 3
    GPU = 4
    CONVERGENCE = 5
    OUTPUT = 6
    SOME_FAILED = 7
    INTERRUPTED = 8


def binary() -> str:
    return os.path.abspath(os.environ.get("CUDAICA") or pytest.skip("CUDAICA names no binary"))


def shared_file(name: str) -> Path:
    """A file under the shared folder, such as 'data/eeglab/eeglab_data.fdt'."""
    folder = os.environ.get("CUDAICA_SHARED") or pytest.skip("CUDAICA_SHARED names no folder")
    path = Path(folder, name).resolve()
    return path if path.exists() else pytest.skip(f"{name} is absent; see scripts/fetch-data")


def read_matrix(path, rows: int, dtype=np.float32) -> np.ndarray:
    """A column-major file as float64; its size gives the number of columns."""
    return np.fromfile(path, dtype).astype(np.float64).reshape(-1, rows).T


def write_matrix(path, matrix, dtype=np.float32) -> None:
    np.asarray(matrix).T.astype(dtype).tofile(path)


def known_mixture(channels=4, samples=2000, sub_gaussian=1, seed=1):
    """Returns (data, mixing). The first sources are uniform and the rest Laplacian.

    The data are float64 values that float32 holds exactly, so both file types store the same.
    """
    random = np.random.default_rng(seed)
    sources = random.laplace(scale=np.sqrt(0.5), size=(channels, samples))
    sources[:sub_gaussian] = random.uniform(-np.sqrt(3), np.sqrt(3), (sub_gaussian, samples))
    left, right = np.linalg.qr(random.normal(size=(2, channels, channels)))[0]
    mixing = left * np.geomspace(20, 4, channels) @ right
    offsets = random.normal(scale=5, size=(channels, 1))
    return (mixing @ sources + offsets).astype(np.float32).astype(np.float64), mixing


def centred(data: np.ndarray) -> np.ndarray:
    return data - data.mean(axis=1, keepdims=True)


def assert_close(actual, expected, tolerance: float) -> None:
    """The largest difference, relative to the largest expected value. Fails on NaN."""
    assert np.shape(actual) == np.shape(expected)
    error = np.max(np.abs(np.asarray(actual) - expected))
    assert error <= tolerance * np.max(np.abs(expected)), f"they differ by {error:.3g}"


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str

    def __post_init__(self):
        self.stderr = wine.without_parting_words(self.stderr)

    def messages(self, kind: str) -> list[str]:
        return re.findall(rf"^cudaica: {kind}: (.*)$", self.stderr, re.MULTILINE)

    @property
    def warnings(self) -> list[str]:
        return self.messages("warning")

    @property
    def notes(self) -> list[str]:
        return self.messages("note")

    @property
    def settings(self) -> dict[str, str]:
        """The effective settings, as the log echoes them."""
        return dict(re.findall(r"^  (\w+) +(.*)$", self.stdout, re.MULTILINE))

    def succeeded(self) -> Run:
        assert self.status == Exit.OK, self.stderr
        return self

    def failed(self, status: Exit, *phrases: str) -> Run:
        """Asserts the exit status, and exactly one error, which holds every phrase."""
        assert self.status == status, self.stderr
        (error,) = self.messages("error")
        for phrase in phrases:
            assert phrase in error
        return self

    def warned(self, *phrases: str) -> Run:
        assert any(all(p in warning for p in phrases) for warning in self.warnings), self.stderr
        return self

    def noted(self, *phrases: str) -> Run:
        assert any(all(p in note for p in phrases) for note in self.notes), self.stderr
        return self


def command_line(*arguments, device: str | None = DEVICE) -> list[str]:
    return [binary(), *(["-d", device] if device else []), *map(str, arguments)]


def cudaica(*arguments, cwd=None, stdin=b"", env=None, device=DEVICE, **popen) -> Run:
    """`stdin` is bytes to pipe in, or an open file; `env` adds to the environment."""
    done = subprocess.run(
        command_line(*arguments, device=device),
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        timeout=SECONDS_BEFORE_CALLING_IT_HUNG,
        check=False,
        **{"input" if isinstance(stdin, bytes) else "stdin": stdin},
        **popen,
    )
    stdout, stderr = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
    return Run(done.returncode, stdout, stderr)


class Job:
    """A recording in a folder of its own, and the keys of a script that decomposes it."""

    def __init__(self, folder: Path, data: np.ndarray, dtype=np.float32):
        folder.mkdir(parents=True, exist_ok=True)
        write_matrix(folder / "data.fdt", data, dtype)
        self.folder = folder
        self.data = read_matrix(folder / "data.fdt", len(data), dtype)
        self.keys = {
            "DataFile": "data.fdt",
            "chans": data.shape[0],
            "frames": data.shape[1],
            "WeightsOutFile": "out.wts",
            "SphereFile": "out.sph",
        }

    def script(self, **keys) -> str:
        """The keys given add to the job's or replace them; None leaves one out."""
        merged = {**self.keys, **keys}
        return "".join(f"{key} {value}\n" for key, value in merged.items() if value is not None)

    def run_text(self, text: str | bytes, *options, **how) -> Run:
        (self.folder / "job.sc").write_bytes(text.encode() if isinstance(text, str) else text)
        return cudaica("-f", "job.sc", *options, cwd=self.folder, **how)

    def run(self, *options, **keys) -> Run:
        """With -f, and so with cudaica's conventions."""
        return self.run_text(self.script(**keys), *options)

    def pipe(self, *options, **keys) -> Run:
        """On standard input, and so with binica's conventions."""
        return cudaica(*options, cwd=self.folder, stdin=self.script(**keys).encode())

    def matrices(self, dtype=np.float32) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the sphere, which must be finite."""
        channels = len(self.data)
        weights = np.fromfile(self.folder / "out.wts", dtype).astype(np.float64)
        sphere = read_matrix(self.folder / "out.sph", channels, dtype)
        assert sphere.shape == (channels, channels)
        assert np.isfinite(weights).all() and np.isfinite(sphere).all()
        return weights.reshape(channels, -1).T, sphere

    def unmixing(self, dtype=np.float32) -> np.ndarray:
        weights, sphere = self.matrices(dtype)
        return weights @ sphere

    def result_bytes(self) -> bytes:
        return (self.folder / "out.wts").read_bytes() + (self.folder / "out.sph").read_bytes()

    def files(self) -> dict[str, bytes]:
        """Everything in the folder but the script, to show what a run changed."""
        paths = (path for path in self.folder.iterdir() if path.is_file())
        return {path.name: path.read_bytes() for path in paths if path.name != "job.sc"}
