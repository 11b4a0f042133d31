"""The library as `make install` leaves it, and the example of doc/dev/library.md."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import binary

ROOT = Path(__file__).resolve().parents[2]
MANUAL = (ROOT / "doc/dev/library.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```c\n(.*?)```", MANUAL, re.DOTALL)[1]
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def output(*command, **env):
    words = list(map(str, command))
    done = subprocess.run(words, env=os.environ | env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    build, folder = Path(binary()).parent, tmp_path_factory.mktemp("installed")
    if not (build / "Makefile").exists():
        pytest.skip("CUDAICA is not in its build folder")
    output("make", "-s", "-C", build, "install", f"prefix={folder}", MAKEFLAGS="")
    return folder


def flags(prefix, *options):
    found = output("pkg-config", *options, "cudaica", PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    return shlex.split(found)


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_example_builds_and_unmixes(prefix, tmp_path, linking):
    assert EXAMPLE.count("\n") < 40
    (tmp_path / "example.c").write_text(EXAMPLE)
    libraries = flags(prefix, "--libs", *["--static"] * (linking == "static"))
    if linking == "static":
        libraries[libraries.index("-lcudaica")] = "-l:libcudaica.a"
    compiler = shlex.split(os.environ.get("CUDAICA_CC", "cc"))
    source = [tmp_path / "example.c", "-o", tmp_path / "example", *flags(prefix, "--cflags")]
    output(*compiler, "-std=c99", *STRICT, *source, *libraries, "-lm")
    found = {"LD_LIBRARY_PATH": str(prefix / "lib")} if linking == "shared" else {}
    assert output(tmp_path / "example", **found).startswith("sound: the blink's map is -2.0 to 1\n")


def test_header_is_c_plus_plus_too(prefix, tmp_path):
    (tmp_path / "use.cc").write_text("#include <cudaica.h>\nint f() { return !cudaica_version(); }")
    source = ["-c", tmp_path / "use.cc", "-o", tmp_path / "use.o", *flags(prefix, "--cflags")]
    output("c++", "-std=c++11", *STRICT, *source)
    assert "U cudaica_version" in output("nm", tmp_path / "use.o")


@pytest.mark.parametrize("arguments", [("-D", "libcudaica.so"), ("-g", "libcudaica.a")])
def test_just_the_headers_functions_are_exported(prefix, arguments):
    listed = output("nm", "--defined-only", arguments[0], prefix / "lib" / arguments[1])
    header = (prefix / "include/cudaica.h").read_text()
    declared = set(re.findall(r"^(?!typedef)\w[^(\n]*?\b(cudaica_\w+)\(", header, re.MULTILINE))
    assert set(re.findall(r"^\w+ \w (\S+)$", listed, re.MULTILINE)) == declared


def test_library_needs_no_file_format_and_the_command_no_library(prefix):
    def needs(path):
        return " ".join(re.findall(r"NEEDED.*\[(.*)\]", output("readelf", "-d", prefix / path)))

    assert "openblas" in needs("lib/libcudaica.so")
    assert not re.search("matio|hdf5|jansson|cublas|stdc", needs("lib/libcudaica.so"))
    assert "cudaica" not in needs("bin/cudaica")


def test_library_is_silent_and_reads_numbers_under_a_german_locale(tmp_path):
    if not shutil.which("localedef") or not Path("/usr/share/i18n/locales/de_DE").exists():
        pytest.skip("the sources of locales are not installed")
    output("localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE")
    program = Path(binary()).parent / "tests/api/test_guest"
    assert output(program, "de_DE", LOCPATH=str(tmp_path)) == ""
