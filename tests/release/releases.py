"""Runs an earlier release in place of the program under test.

CUDAICA_RELEASE names the folder of its sources, built in place, as `.ci/run release` leaves it.
The tests are run once for each release.
"""

import json
import os
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import binary, cudaica

ROOT = Path(__file__).resolve().parents[2]


def release_folder() -> Path:
    return Path(os.environ.get("CUDAICA_RELEASE") or pytest.skip("CUDAICA_RELEASE names no folder"))


@contextmanager
def as_release():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDAICA", str(release_folder() / "cudaica"))
        yield


def has_command(name: str) -> bool:
    with as_release():
        return f"cudaica {name} " in cudaica("--help").stdout


def is_release() -> bool:
    return Path(binary()).parent.samefile(release_folder())


def on_both(action):
    """What the action returns with the release, and then with the program under test."""
    with as_release():
        then = action()
    return then, action()


def fields(value, path="") -> set[str]:
    """Each field of a JSON value, at any depth, and the type of each that is not null."""
    found = {path}
    if value is not None:
        found.add(f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}")
    if isinstance(value, dict):
        found.update(*(fields(item, f"{path}.{name}") for name, item in value.items()))
    if isinstance(value, list):
        found.update(*(fields(item, f"{path}[]") for item in value))
    return found


def read_json(path):
    return json.loads(Path(path).read_text())
