"""The table of keys, as --help prints it, against doc/options.md and the man page."""

import re
from pathlib import Path

import pytest
from support import cudaica

DOC = Path(__file__).resolve().parents[2] / "doc"


@pytest.fixture(scope="module")
def keys():
    """Each key's aliases, words and default."""
    listed = cudaica("--help", device=None).succeeded().stdout.split("Keys, in any letter case:")[1]
    found = {}
    for name, second_line in re.findall(r"^  (\w+) +.*\n {19}(.*)$", listed, re.MULTILINE):
        default = re.search(r"; default ([^\s;]+)", second_line)
        aliases = re.search(r"; also named (.*)", second_line)
        values = second_line.split(";")[0].split(" or ")
        found[name] = {
            "aliases": aliases[1].split(", ") if aliases else [],
            "words": {word for word in values if word.isalnum()} - {"on", "off", "0"},
            "default": default and default[1],
        }
    assert len(found) > 35
    return found


def test_script_md_has_each_key_with_its_aliases_words_and_default(keys):
    section = (DOC / "options.md").read_text("utf-8").split("## Keys")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|(.*?)\|(.*?)\|", section, re.MULTILINE)
    assert sorted(row[0] for row in rows) == sorted(keys)
    for name, aliases, values, default in rows:
        assert re.findall(r"\w+", aliases) == keys[name]["aliases"], name
        assert keys[name]["words"] <= set(re.findall(r"\w+", values)), name
        if keys[name]["default"]:
            assert default.strip() == keys[name]["default"], name


def test_man_page_has_each_key_with_its_aliases_words_and_default(keys):
    page = (DOC / "cudaica.1").read_text("utf-8").replace("\\-", "-")
    section = page.split(".SH KEYS")[1].split("\n.SH ")[0]
    entries = dict(re.findall(r"^\.TP\n\.BI (\w+) (.*?)(?=^\.TP|\Z)", section, re.M | re.S))
    assert sorted(entries) == sorted(keys)
    for name, key in keys.items():
        words = set(re.findall(r"\w+(?:[.-]\d+)?", entries[name]))
        assert {*key["aliases"], *key["words"], key["default"] or "path"} - {"path"} <= words, name
