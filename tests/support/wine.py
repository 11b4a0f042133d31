"""Runs Windows programs under wine. WINEPREFIX names the prefix, whose drive Z: is the root."""

from __future__ import annotations

import inspect
import re
import shlex
import shutil
from pathlib import Path

import pytest


def wine() -> str:
    return shutil.which("wine") or pytest.skip("wine is not installed")


def launcher(program: Path, path: Path, runner: str = "") -> Path:
    """Writes a script at `path` that runs the program, by default under wine."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec {runner or wine()} {shlex.quote(str(program))} "$@"\n')
    path.chmod(0o755)
    return path


def without_parting_words(stderr: str) -> str:
    """Wine itself complains of a thread that is still starting when its program has ended."""
    return re.sub(r"(wine client error:[0-9a-f]+: .*\n?)+\Z", "", stderr)


def as_on_windows(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


# What a test may use and Windows lacks, by the words that show it in the test's text.
LACKING = {
    r"RLIMIT_|ulimit": "Windows has no resource limits",
    r"SIG(HUP|ALRM|STOP|CONT)|-signal\.SIG(?!KILL)": "Windows has no signals but Ctrl-C",
    r"/dev/full": "Windows has no device that is always full",
    r"mkfifo": "Windows has no pipes among its files",
    r"symlink|(annex|other) link": "Windows does not take Linux's symbolic links for links",
    r"chmod|umask|st_mode": "Windows has no permission bits",
    r"\bupset\b|LD_PRELOAD|LD_DEBUG": "Windows has no loader to interpose on",
    r"SLURM_|cudaica-slurm|slurm\(": "Slurm does not run on Windows",
    r"on_a_terminal|openpty": "Windows's console redraws its text, so a terminal gets other bytes",
    r'javascript:|names_stay_text\[[^]]*["<\\]': "Windows allows no such file name",
    r"kept_whole\[quoted": "Windows drops the spaces that end a file's name",
    r"stdin=script|cat lab.sc \||2>&-": "Windows has its own streams; test_windows.py makes those",
    r'"USER": "zoe"': "Windows names the user in other variables; test_windows.py sets those",
    r"flock": "Windows has no flock",
}


def reason_to_skip(item: pytest.Function) -> str | None:
    text = inspect.getsource(item.function)
    text = text[text.index("def test_") :] + item.nodeid
    text += repr(item.callspec.params) if hasattr(item, "callspec") else ""
    return next((reason for words, reason in LACKING.items() if re.search(words, text)), None)
