#!/usr/bin/env python3
"""Rewrites the keys in doc/options.md and doc/cudaica.1 from the program's own table.

Usage: scripts/manual_keys.py build/cudaica
"""

from __future__ import annotations

import itertools
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

DOC = Path(__file__).resolve().parents[1] / "doc"

# As --help names each way of giving a job, and the column's title.
WAYS = {
    "in a script": "Script",
    "on standard input": "Script on standard input",
    "in cudaica.m": "`cudaica.m`",
}
FORMATS = {
    "for EDF, BDF and BrainVision": "EDF, BDF, BrainVision",
    "for a set": "Set",
    "in clean": "`clean`",
}


@dataclass
class Key:
    heading: str
    name: str
    aliases: list[str]
    meaning: str
    values: str
    default: str
    other_defaults: dict[str, str]


def read_key(heading: str, name: str, meaning: str, facts: str) -> Key:
    facts, _, aliases = facts.partition("; also named ")
    values, _, default = facts.partition("; ")
    others = {where: text for text, where in re.findall(r" \((\S+) (.+?)\)", default)}
    default = default.partition(" (")[0].removeprefix("default ")
    values = re.sub(r"^a (whole )?number from |^a (?=path)|, separated by commas", "", values)
    values = re.sub(r"\b10{6,}\b", lambda power: f"1e{len(power[0]) - 1}", values)
    values = re.sub(r"e\+?(-?)0(?=\d)|e\+", r"e\1", values)
    choices = ", ".join(dict.fromkeys(values.replace(", or ", " or ").split(" or ")))
    meaning = meaning[0].upper() + meaning[1:]
    return Key(heading, name, re.findall(r"\w+", aliases), meaning, choices, default, others)


def read_keys(program: str) -> list[Key]:
    listed = subprocess.check_output([program, "--help"], text=True).split("\nKeys")[1]
    return [
        read_key(heading, *lines)
        for heading, group in re.findall(r"^(\w.*):\n((?:  .*\n)+)", listed, re.MULTILINE)
        for lines in re.findall(r"^  (\w+) +(.*)\n +(.*)$", group, re.MULTILINE)
    ]


def table(titles: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in [titles, *rows]]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:]]).replace("  ", " ")


def markdown_defaults(keys: list[Key]) -> str:
    rows = []
    for key in filter(lambda key: key.other_defaults, keys):
        cells = {"on standard input": key.other_defaults.get("in a script", "")}
        cells.update(key.other_defaults)
        rows.append([key.name, key.default, *(cells.get(way, "") for way in [*WAYS, *FORMATS])])
    return table(["Key", "Usual", *WAYS.values(), *FORMATS.values()], rows)


def markdown_keys(keys: list[Key]) -> str:
    def row(key: Key) -> list[str]:
        default = key.default + (" [†](#defaults)" if key.other_defaults else "")
        return [", ".join([f"`{key.name}`", *key.aliases]), key.values, default, key.meaning]

    return "\n\n".join(
        f"### {heading}\n\n" + table(["Key", "Values", "Default", "Meaning"], [*map(row, group)])
        for heading, group in itertools.groupby(keys, lambda key: key.heading)
    )


def man_keys(keys: list[Key]) -> str:
    lines = []
    for heading, group in itertools.groupby(keys, lambda key: key.heading):
        lines.append(f".SS {heading}")
        for key in group:
            lines += [".TP", f'.BI {key.name} " {key.values}"', f"{key.meaning}."]
            defaults = [key.default, *(f"{v} {where}" for where, v in key.other_defaults.items())]
            if key.default.startswith("required"):
                lines.append(f"{key.default.capitalize()}.")
            elif key.default:
                lines.append(f"Default: {'; '.join(defaults)}.")
            if key.aliases:
                lines.append(f"Also named {', '.join(key.aliases)}.")
    return "\n".join(lines).replace("-", "\\-")


def fill(page: str, comment: str, name: str, text: str) -> str:
    opening = comment.format(f"{name}, from scripts/manual_keys.py")
    closing = comment.format(f"end of {name}")
    before, rest = page.split(opening)
    return f"{before}{opening}\n{text}\n{closing}{rest.split(closing)[1]}"


def current_pages(program: str) -> dict[Path, str]:
    keys = read_keys(program)
    options, man = DOC / "options.md", DOC / "cudaica.1"
    text = options.read_text("utf-8")
    for name, make in ("defaults", markdown_defaults), ("keys", markdown_keys):
        text = fill(text, "<!-- {} -->", name, f"\n{make(keys)}\n")
    return {options: text, man: fill(man.read_text("utf-8"), '.\\" {}', "keys", man_keys(keys))}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for path, page in current_pages(sys.argv[1]).items():
        path.write_text(page, "utf-8")
