"""Tests of the build system. They build the project themselves, so make check leaves them out."""

import os
import shutil
from pathlib import Path

import pytest
from harness import ROOT, Toolkit, configure_in, path_without, run


@pytest.fixture(scope="session")
def toolkit():
    return Toolkit.on_path() or pytest.skip("no nvcc on PATH")


@pytest.fixture(scope="session")
def cuda12():
    prefix = os.environ.get("CUDAICA_CUDA12") or pytest.skip("CUDAICA_CUDA12 names no toolkit")
    return Toolkit(Path(prefix).resolve())


@pytest.fixture(scope="session")
def no_toolkit(tmp_path_factory):
    """An environment in which configure can find no nvcc."""
    return {
        "PATH": path_without(tmp_path_factory.mktemp("path") / "bin", "nvcc"),
        "CUDA_PREFIXES": "",
    }


@pytest.fixture(scope="session")
def miniature(tmp_path_factory):
    """The working tree's build system around a program that compiles in seconds."""
    source = tmp_path_factory.mktemp("miniature") / "source"
    shutil.copytree(Path(__file__).parent / "miniature", source)
    for folder in "m4", "build-aux", "scripts":
        shutil.copytree(ROOT / folder, source / folder)
    for file in "configure.ac", "Makefile.am":
        shutil.copy(ROOT / file, source)
    for line in (source / "Makefile.am").read_text().splitlines():
        if line.startswith("include "):
            fragment = source / line.split()[1]
            fragment.parent.mkdir(exist_ok=True)
            fragment.touch()
    run("autoreconf", "--install", "--warnings=error", cwd=source)
    return source


@pytest.fixture
def configure(miniature, tmp_path):
    return lambda *options, env=None: configure_in(tmp_path / "build", miniature, *options, env=env)
