"""The unpacked downloads, as commands."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from downloads import unpack
from support import wine


@pytest.fixture(scope="session")
def linux_folder(tmp_path_factory):
    return unpack("linux-x86_64.tar.gz", tmp_path_factory)


@pytest.fixture(scope="session")
def windows_folder(tmp_path_factory):
    return unpack("windows-x86_64.zip", tmp_path_factory)


@pytest.fixture(scope="session")
def plugin_folder(tmp_path_factory):
    return unpack("eeglab.zip", tmp_path_factory)


@pytest.fixture(scope="session")
def sysroot():
    return Path(os.environ.get("CUDAICA_SYSROOT") or pytest.skip("CUDAICA_SYSROOT is not set"))


@pytest.fixture(scope="session")
def on_old_glibc(linux_folder, sysroot, tmp_path_factory):
    """The Linux download with the loader and the C library of glibc 2.28."""
    program = shutil.copy(linux_folder / "cudaica", linux_folder / "cudaica-on-old-glibc")
    loader = sysroot / "lib64/ld-2.28.so"
    subprocess.run(["patchelf", "--set-interpreter", loader, program], check=True)
    environment = f"LD_LIBRARY_PATH={sysroot}/lib64 GCONV_PATH={sysroot}/usr/lib64/gconv"
    return wine.launcher(program, tmp_path_factory.mktemp("old") / "cudaica", f"env {environment}")


@pytest.fixture(scope="session")
def under_wine(windows_folder, tmp_path_factory):
    return wine.launcher(
        windows_folder / "cudaica.exe", tmp_path_factory.mktemp("wine") / "cudaica"
    )


@pytest.fixture
def windows(under_wine, monkeypatch):
    """The tests' command is then cudaica.exe."""
    monkeypatch.setenv("CUDAICA", str(under_wine))


@pytest.fixture(params=["on_old_glibc", "under_wine"])
def each_system(request, monkeypatch):
    monkeypatch.setenv("CUDAICA", str(request.getfixturevalue(request.param)))
    monkeypatch.delenv("CUDAICA_LABEL_MODEL", raising=False)
