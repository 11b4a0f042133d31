"""pip on the sdist that CUDAICA_SDIST names. It fetches hatchling, as it does for users."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SDIST = os.environ.get("CUDAICA_SDIST")
COMMAND_LIBRARIES = "JANSSON", "ZLIB", "MATIO", "HDF5"

pytestmark = pytest.mark.skipif(not SDIST, reason="CUDAICA_SDIST names no sdist")


def pip_install(target, **environment):
    options = "--no-deps", "--no-cache-dir", "--target", target
    return subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, SDIST],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def test_sdist_holds_every_tracked_file():
    with tarfile.open(SDIST) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    assert [name for name in tracked if name not in packed and not name.startswith(".")] == []


def test_builds_without_the_commands_libraries_in_a_folder_with_spaces(tmp_path):
    scratch = tmp_path / "my scratch"
    scratch.mkdir()
    result = pip_install(
        tmp_path,
        CUDAICA_CONFIGURE="--without-cuda 'CFLAGS=-O0 -g0'",
        TMPDIR=str(scratch),
        **{f"{name}_LIBS": "-labsent" for name in COMMAND_LIBRARIES},
    )
    assert result.returncode == 0, result.stdout
    code = (
        "import cudaica, numpy; print(cudaica.__file__);"
        "print(cudaica.fit(numpy.random.default_rng(0).laplace(size=(3, 2000))).unmixing.shape)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.splitlines() == [str(tmp_path / "cudaica/__init__.py"), "(3, 3)"]


def test_missing_library_is_named(tmp_path):
    result = pip_install(tmp_path, CUDAICA_CONFIGURE="--without-cuda", LAPACKE_LIBS="-labsent")
    assert result.returncode != 0
    assert "liblapacke-dev" in result.stdout
    assert "Traceback" not in result.stdout


def test_missing_tools_are_named(tmp_path):
    result = pip_install(tmp_path, PATH=str(tmp_path))
    assert result.returncode != 0
    assert "apt-get install build-essential autoconf automake pkg-config" in result.stdout
