"""Includes point one way, as doc/architecture.md draws them."""

import re
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "src"


def includes(path):
    return re.findall(r'^#include [<"]([^>"]+)', path.read_text(encoding="utf-8"), re.MULTILINE)


def sources():
    paths = [path for path in SOURCES.rglob("*") if path.suffix in (".c", ".h", ".cu", ".cuh")]
    assert len(paths) > 100
    return paths


def test_base_includes_nothing_above_it():
    ours = {path.name for path in SOURCES.iterdir()} - {"base"}
    for path in (SOURCES / "base").glob("*.[ch]"):
        assert [name for name in includes(path) if name.split("/")[0] in ours] == [], path


def test_only_src_cuda_sees_cuda():
    for path in sources():
        if path.relative_to(SOURCES).parts[0] != "cuda":
            assert [
                name for name in includes(path) if re.match("cu(da[_/.]|blas|rand)", name)
            ] == []
