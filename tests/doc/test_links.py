"""Every link of the manual leads somewhere, as does every page that the code names."""

import re

import pytest
from support.manual import PAGES, ROOT, name_of

CODE = [".ci", "bench", "build-aux", "include", "m4", "matlab", "packaging"]
CODE += ["python", "scripts", "src", "tests"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in link]


def test_a_stale_link_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("## The `x`, again?\n[1](#the-x-again) [2](a.md#x) [3](b.md) ![4](a.md)\n")
    assert [leads_somewhere(link, page) for link in links(page)] == [True, False, False, True]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    assert [link for link in links(page) if not leads_somewhere(link, page)] == []


def test_every_page_and_picture_is_linked_to():
    linked = {
        (page.parent / link.split("#")[0]).resolve() for page in PAGES for link in links(page)
    }
    wanted = {*PAGES[1:], *(ROOT / "doc/pictures").iterdir()}
    assert sorted(map(name_of, wanted - linked)) == []


def test_pages_that_the_code_names():
    files = [path for folder in CODE for path in (ROOT / folder).rglob("*") if path.is_file()]
    files += [ROOT / "configure.ac", ROOT / "Makefile.am", ROOT / "pyproject.toml", *PAGES]
    named = [
        (name_of(path), link.decode())
        for path in files
        if path.suffix not in {".pyc", ".o", ".a", ".log"}
        for link in re.findall(rb"(?<![\w/])doc/[\w/-]+\.md(?:#[\w-]+)?", path.read_bytes())
    ]
    assert len(named) > 20
    assert [pair for pair in named if not leads_somewhere(pair[1], PAGES[0])] == []


@pytest.mark.parametrize("page", sorted((ROOT / "doc").glob("*.1")), ids=name_of)
def test_pages_that_a_man_page_names(page):
    named = re.findall(r"[\w/]+\.md\b", page.read_text("utf-8"))
    assert named and [link for link in named if not leads_somewhere(link, page)] == []
