"""Whether this computer can run cudaica, and on what."""

from __future__ import annotations

import json
from ctypes import byref
from typing import Any

from . import _fork
from ._library import check, empty_result, library, read_items
from ._options import open_options


def doctor(
    device: str | int = "auto", *, bench: bool = False, quiet: bool = False
) -> dict[str, Any]:
    """Tests the CPU and each GPU on known mixtures, and prints what it finds unless `quiet`.

    `bench` adds a table of speeds. Returns the fields of `cudaica doctor --json`, of which "ok" is
    the verdict.
    """
    with open_options({"device": device}) as options, empty_result() as result:
        status = library().cudaica_doctor(options, bench, byref(result))
        said = read_items(result)
    if "json" not in said:
        check(status)
    findings: dict[str, Any] = json.loads(said["json"])
    text = said["text"]
    if (vague := findings["driver_problem"]) and _fork.has_lost_gpu():
        text = text.replace(vague, _fork.PROBLEM)
        findings["driver_problem"] = _fork.PROBLEM
        findings["problem"] = findings["problem"] and _fork.PROBLEM
    if not quiet:
        print(text, end="")
    return findings
