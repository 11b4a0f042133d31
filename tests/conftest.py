"""Fixtures for the tests that run the command. support has the tools behind them."""

import itertools
import os
from pathlib import Path

import numpy as np
import pytest

pytest.register_assert_rewrite("support")

from support import ON_WINDOWS, Job, binary, known_mixture, read_matrix, shared_file, wine  # noqa: E402

NAMED_MODEL = os.environ.get("CUDAICA_LABEL_MODEL")


def pytest_runtest_setup(item):
    if ON_WINDOWS and (reason := wine.reason_to_skip(item)):
        pytest.skip(reason)


@pytest.fixture(autouse=True)
def _no_label_model(monkeypatch):
    """So that no result depends on whether the model happens to have been fetched."""
    monkeypatch.setenv("CUDAICA_LABEL_MODEL", os.devnull)


@pytest.fixture
def label_model(monkeypatch):
    """The command then labels components. Gives the model's file."""
    path = Path(NAMED_MODEL or Path(binary()).parent).resolve()
    path = path / "iclabel.f32" if path.is_dir() else path
    if not path.is_file():
        pytest.skip("ICLabel's model is missing; scripts/label-model fetches it")
    monkeypatch.setenv("CUDAICA_LABEL_MODEL", str(path))
    return path


@pytest.fixture
def make_job(tmp_path):
    """Takes channels x samples, and optionally the type to store them as."""
    numbers = itertools.count(1)
    return lambda data, dtype=np.float32: Job(tmp_path / f"job{next(numbers)}", data, dtype)


@pytest.fixture
def job(make_job):
    """Four channels of 2000 samples, mixed from one sub-Gaussian and three peaked sources."""
    return make_job(known_mixture()[0])


@pytest.fixture
def real32():
    """EEGLAB's tutorial recording: 32 channels of 30,504 samples, in microvolts."""
    return read_matrix(shared_file("data/eeglab/eeglab_data.fdt"), 32)


@pytest.fixture
def simulated_cards(monkeypatch):
    """The command then finds the two cards of tests/batch/simulated_cards.c."""
    program = Path(binary()).parent / "tests/batch/cudaica-on-simulated-cards"
    if not program.exists():
        pytest.skip("make check builds the program with simulated cards")
    monkeypatch.setenv("CUDAICA", str(program))
