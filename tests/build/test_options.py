"""configure's other options, and the make rules that follow from them."""

import os
import time

import pytest
from harness import run, write_program

ONE_ARCH = "--with-cuda-arch=75"


@pytest.mark.parametrize(
    ("option", "level", "kernel_flag"),
    [
        ("--disable-debug", 0, "-O3"),
        ("--enable-debug", 1, "-g"),
        ("--enable-debug=3", 3, "-G"),
    ],
)
def test_debug_levels_build_and_run(configure, toolkit, option, level, kernel_flag):
    build = configure(option, ONE_ARCH, "--enable-werror")
    assert kernel_flag in build.variable("PROJECT_NVCCFLAGS").split()
    assert build.variable("CFLAGS") == ("-g -Og" if level else "-g -O2")
    build.make()
    assert f"debug {level}\n" in run(build.directory / "cudaica").stdout


def test_debug_keeps_the_users_cflags(configure):
    assert configure("--without-cuda", "--enable-debug", "CFLAGS=-O1").variable("CFLAGS") == "-O1"


def test_debug_level_must_be_a_number(configure):
    assert "takes a level from 0 to 9, not 'lots'" in configure("--enable-debug=lots").error


@pytest.mark.parametrize("werror", [False, True])
def test_werror_covers_both_compilers(configure, toolkit, werror):
    build = configure(ONE_ARCH, "--enable-werror" if werror else "--disable-werror")
    provoke = "CPPFLAGS=-DPROVOKE_WARNING", "NVCCFLAGS=-DPROVOKE_WARNING"
    for target in "src/main.o", "src/kernel.o":
        result = run("make", target, *provoke, cwd=build.directory, check=False)
        assert "unused" in result.stdout
        assert (result.returncode != 0) == werror


def test_kernels_rebuild_when_their_inputs_change(configure, toolkit, miniature):
    build = configure(ONE_ARCH)
    assert "NVCC" in build.make()
    assert "NVCC" not in build.make()
    time.sleep(0.05)
    os.utime(miniature / "src/kernel.h")
    assert "NVCC" in build.make()
    assert "NVCC" in configure("--with-cuda-arch=80").make()
    build.make("distclean")
    assert [path for path in build.directory.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize(
    ("library", "package"),
    [("OPENBLAS", "libopenblas-dev"), ("JANSSON", "libjansson-dev"), ("MATIO", "libmatio-dev")],
)
def test_missing_library_names_its_package(configure, library, package):
    assert package in configure("--without-cuda", "--with-matio", f"{library}_LIBS=-labsent").error


def test_library_alone_needs_none_of_the_commands_libraries(configure):
    absent = [f"{library}_LIBS=-labsent" for library in ("JANSSON", "ZLIB", "MATIO")]
    build = configure("--without-cuda", "--disable-command", *absent)
    assert "-labsent" not in build.variable("LIBRARY_LIBS")


@pytest.mark.parametrize("option", ["--without-matio", "MATIO_LIBS=-labsent"])
def test_matio_is_optional(configure, option):
    build = configure("--without-cuda", option)
    assert build.define("HAVE_MATIO") is None
    assert build.variable("MATIO_LIBS") == build.variable("HDF5_LIBS") == ""


def test_hdf5_is_used_only_if_it_is_the_one_in_matio(configure, tmp_path):
    build = configure("--without-cuda", "--with-matio")
    assert build.define("HAVE_HDF5") == "1"

    (tmp_path / "other.c").write_text("long H5Fget_obj_count(void) { return 0; }\n")
    run("cc", "-c", "other.c", cwd=tmp_path)
    other = f"HDF5_LIBS={tmp_path}/other.o {build.variable('HDF5_LIBS')}"
    build = configure("--without-cuda", "--with-matio", other)
    assert (build.define("HAVE_MATIO"), build.define("HAVE_HDF5")) == ("1", None)
    assert build.variable("HDF5_LIBS") == ""


def test_python_without_the_modules_is_passed_over(configure, tmp_path):
    bare = write_program(tmp_path / "bare/python3", "exit 1")
    assert "cannot import numpy" in configure("--without-cuda", f"PYTHON={bare}").error

    build = configure("--without-cuda", env={"PATH": f"{bare.parent}:{os.environ['PATH']}"})
    assert run(build.variable("PYTHON"), "-c", "import numpy; print(1)").stdout == "1\n"
