"""Commands within sentences, and the man pages, name only options that exist.

tests/acceptance/test_manual_commands.py runs the commands that stand in blocks.
"""

import re

import pytest
from support import cudaica
from support.manual import COMMAND, PAGES, ROOT, name_of, shell_blocks

OPTION = r"(?<![\w-])(--[A-Za-z][\w-]*|-[a-z]\b)"


@pytest.fixture(scope="module")
def usage():
    return cudaica("--help").succeeded().stdout.split("\nKeys")


def unknown_options(text, usage):
    options, keys = usage
    known = re.findall(OPTION, options) + [f"--{key}" for key in re.findall(r"\n  (\w+) ", keys)]
    return sorted(set(re.findall(OPTION, text)) - set(known))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_within_sentences(page, usage):
    commands = re.findall(rf"`({COMMAND}[^`]*)`", page.read_text("utf-8"))
    assert unknown_options(" ".join(commands), usage) == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_command_stands_in_a_block_that_is_not_run(page):
    text = page.read_text("utf-8")
    run = [line.strip() for block in shell_blocks(text) for line in block.splitlines()]
    lines = re.findall(rf"^[ $>]*({COMMAND}.*(?: -\w| --|\.edf|\.set|\.sc).*)", text, re.MULTILINE)
    assert [line for line in lines if line not in run and "`" not in line] == []


def test_the_man_page_has_the_options_of_the_help(usage):
    page = (ROOT / "doc/cudaica.1").read_text("utf-8").replace("\\-", "-")
    assert unknown_options(page.replace("--key", "--KEY"), usage) == []
    assert set(re.findall(OPTION, usage[0])) - set(re.findall(OPTION, page)) == {"--KEY"}
