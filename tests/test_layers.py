"""Includes point one way, as doc/dev/architecture.md draws them."""

import re
from pathlib import Path

import pytest

SOURCES = Path(__file__).resolve().parents[1] / "src"

# What each folder may include, besides itself, base and cudaica.h.
BELOW = {
    "base": set(),
    "core": set(),
    "solvers": {"core"},
    "cpu": {"core", "solvers"},
    "cuda": {"core", "solvers"},
    "api": {"core", "solvers"},
    "formats": set(),
    "results": {"formats"},
    "report": {"formats", "results"},
    "job": {"formats", "results", "report"},
    "batch": {"formats", "results", "report", "job"},
    "apply": {"formats", "results"},
    "clean": {"formats", "results", "report", "job", "batch", "apply"},
    "compare": {"formats", "results", "job"},
    "cli": {"formats", "report", "job", "batch", "apply", "clean", "compare"},
}
LIBRARY = ["base", "core", "solvers", "cpu", "cuda", "api"]


SYSTEM = SOURCES / "base" / "os"


def sources(folder, skipped=None):
    paths = [p for p in (SOURCES / folder).rglob("*") if p.suffix in (".c", ".h", ".cu", ".cuh")]
    assert paths
    return [p for p in paths if skipped not in p.parents]


def includes(folder, brackets, skipped=None):
    """Pairs of a file and what it includes."""
    pattern = re.compile(f"^#include {brackets[0]}([^{brackets[1]}]+)", re.MULTILINE)
    paths = sources(folder, skipped)
    return [(p.name, name) for p in paths for name in pattern.findall(p.read_text("utf-8"))]


def test_every_folder_has_a_place():
    assert {path.name for path in SOURCES.iterdir() if path.is_dir()} - {".deps"} == set(BELOW)


@pytest.mark.parametrize("folder", BELOW)
def test_includes_point_down(folder):
    allowed = BELOW[folder] | {folder, "base", "cudaica.h"}
    assert [pair for pair in includes(folder, '""') if pair[1].split("/")[0] not in allowed] == []


@pytest.mark.parametrize("folder", sorted(set(BELOW) - {"cuda"}))
def test_only_src_cuda_sees_cuda(folder):
    assert [pair for pair in includes(folder, "<>") if re.match("cu(da|blas|rand)", pair[1])] == []


@pytest.mark.parametrize("folder", LIBRARY)
def test_the_library_knows_no_file_format(folder):
    pattern = "jansson|matio|hdf5|zlib"
    assert [pair for pair in includes(folder, "<>") if re.match(pattern, pair[1])] == []


# C11's headers, and the few beyond them that every system has, or gets from base/os.
PORTABLE = re.compile(
    r"(assert|complex|ctype|errno|float|inttypes|limits|math|std\w+|string|time"
    r"|fnmatch|getopt|pthread|search|strings)\.h|algorithm|cstring|c?std\w+|type_traits|utility"
)
OF_LIBRARIES = re.compile(
    r"cu(da|blas|rand|b/)|cooperative_groups|mma|cblas|lapacke|jansson|matio|hdf5|zlib"
    r"|immintrin|arm_neon"
)


@pytest.mark.parametrize("folder", BELOW)
def test_only_base_os_sees_the_system(folder):
    assert [
        (name, header)
        for name, header in includes(folder, "<>", skipped=SYSTEM)
        if not PORTABLE.fullmatch(header) and not OF_LIBRARIES.match(header)
    ] == []
    naming = re.compile(r"\b(_WIN32|_WIN64|__MINGW\w+|__linux__)\b")
    assert [p.name for p in sources(folder, SYSTEM) if naming.search(p.read_text("utf-8"))] == []
