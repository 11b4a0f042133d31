"""The manual's pages, and the commands on them."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "NEWS.md", *sorted((ROOT / "doc").rglob("*.md"))]
COMMAND = r"(?:\./)?cudaica(?:-slurm)? "


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def shell_blocks(text):
    """In order: each block marked sh, and each command of ours in an indented block."""
    pattern = rf"^```sh\n((?s:.*?))^```|^ {{4,}}({COMMAND}.*)"
    return [fenced or indented for fenced, indented in re.findall(pattern, text, re.MULTILINE)]
