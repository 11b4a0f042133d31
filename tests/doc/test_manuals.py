"""The keys in doc/options.md and the man page are those of the program."""

import re
from pathlib import Path

import pytest
from support import binary, cudaica


@pytest.fixture
def pages(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2] / "scripts")
    import manual_keys

    return manual_keys.current_pages(binary())


def test_the_tables_are_current(pages):
    for path, page in pages.items():
        assert path.read_text("utf-8") == page, "run scripts/manual_keys.py build/cudaica"


def test_the_tables_hold_every_key(pages):
    listed = cudaica("--help").succeeded().stdout.split("\nKeys")[1]
    names = re.findall(r"^  (\w+) ", listed, re.MULTILINE)
    assert len(names) > 40
    for page, entry in zip(pages.values(), [r"^\| `(\w+)`", r'^\.BI (\w+) " '], strict=True):
        assert re.findall(entry, page, re.MULTILINE) == names
