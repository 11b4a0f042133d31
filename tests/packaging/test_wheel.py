"""The wheel from scripts/release, installed with the extra `cublas` in this Python."""

import importlib.metadata
import os
import re
import subprocess
import sys
from pathlib import Path

import cudaica
import pytest

LIBRARY = Path(cudaica.__file__).with_name("libcudaica.so.1")
WHEEL = importlib.metadata.distribution("cudaica")
GLIBC = {"ld-linux-x86-64", "libc", "libdl", "libm", "libpthread", "librt"}


def output_of(*command):
    """With an empty environment, as on a machine with no CUDA module loaded."""
    return subprocess.check_output(command, env={"PATH": "/usr/bin:/bin"}, text=True)


def test_one_wheel_serves_every_python_from_glibc_2_28():
    assert "Tag: py3-none-manylinux_2_28_x86_64" in WHEEL.read_text("WHEEL")
    assert WHEEL.version == cudaica.__version__


def test_library_needs_only_glibc_and_names_no_folder_of_the_build():
    dynamic = output_of("readelf", "--dynamic", LIBRARY)
    needed = set(re.findall(r"NEEDED.*\[(.+)\.so", dynamic))
    assert {"libc"} <= needed <= GLIBC
    assert re.findall(r"PATH\).*\[(.+)\]", dynamic) == ["$ORIGIN:$ORIGIN/../nvidia/cublas/lib"]


def test_stack_is_not_executable():
    """glibc 2.41 and later refuse to load a library that asks for one."""
    assert re.search(r"GNU_STACK.* RW ", output_of("readelf", "--segments", "--wide", LIBRARY))


def test_its_openblas_can_neither_replace_another_nor_be_replaced():
    def names(kind):
        return output_of("nm", "--dynamic", kind, "--just-symbols", LIBRARY).split()

    assert {name.partition("_")[0] for name in names("--defined-only")} == {"cudaica"}
    assert [name for name in names("--undefined-only") if re.search("blas|LAPACK", name)] == []


def test_has_its_kernels():
    findings = cudaica.doctor(quiet=True)
    assert findings["architectures"] == os.environ.get(
        "CUDAICA_ARCHITECTURES", "50 60 70 80 90 100 120"
    )
    assert findings["ok"]


def test_has_the_command():
    command = Path(sys.executable).with_name("cudaica")
    assert output_of(command, "--version").split()[1] == cudaica.__version__


def test_cublas_comes_from_its_python_package():
    code = "import cudaica; cudaica.doctor(); print(open('/proc/self/maps').read())"
    (loaded,) = set(re.findall(r"/.*/libcublas\.so.*", output_of(sys.executable, "-c", code)))
    assert Path(loaded) == LIBRARY.parents[1] / "nvidia/cublas/lib/libcublas.so.12"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("NOTICE", "source code provided by NVIDIA"),
        ("OpenBLAS/LICENSE", "The OpenBLAS Project"),
        ("OpenBLAS/lapack-netlib/LICENSE", "University of Tennessee"),
        ("CUDA/LICENSE", "End User License Agreement"),
        ("GCC/RUNTIME.LIBRARY.EXCEPTION", "GCC RUNTIME LIBRARY EXCEPTION"),
    ],
)
def test_carries_the_licences_of_what_it_contains(name, words):
    assert words in WHEEL.read_text(f"extra_metadata/licenses/{name}")
