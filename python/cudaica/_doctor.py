"""Whether this computer can run cudaica, and on what."""

from __future__ import annotations

import math
from ctypes import byref, c_int, c_void_p
from typing import Any

from . import _fork
from ._library import DEVICE_AUTO, DEVICE_CPU, check, decode, empty_result, library, read_items
from ._options import get_option, open_options
from .errors import Error

Findings = dict[str, Any]


def _device_name(device: int) -> str:
    return "CPU" if device == DEVICE_CPU else f"GPU {device}"


def _problem_of(status: int) -> str | None:
    try:
        check(status)
    except Error as error:
        return str(error)
    return None


def _test_engine(device: int, engine: str) -> Findings:
    values = {"device": "cpu"} if device == DEVICE_CPU else {"device": device, "engine": engine}
    with open_options(values) as options, empty_result() as result:
        problem = _problem_of(library().cudaica_self_test(options, byref(result)))
        figures = {
            name: figure if math.isfinite(figure) else None
            for name, figure in read_items(result).items()
        }
    named = {"device": _device_name(device), "engine": engine}
    return {**named, "passed": not problem, **figures, "problem": problem}


def _add_card(findings: Findings, facts: dict[str, Any], number: int) -> None:
    prefix = f"card.{number}."
    card = {name.removeprefix(prefix): facts[name] for name in facts if name.startswith(prefix)}
    if not card:
        return
    findings["gpus"].append(
        {
            "number": number,
            "name": card["name"],
            "compute_capability": card["capability"],
            "free_bytes": card["free_bytes"],
            "total_bytes": card["total_bytes"],
            "usable": "problem" not in card,
            "problem": card.get("problem"),
        }
    )
    findings["self_tests"] += [
        _test_engine(number, engine) for engine in card.get("engines", "").split()
    ]


def _examine(options: c_void_p) -> Findings:
    wanted, chosen = get_option(options, "device"), c_int(DEVICE_CPU)
    facts: dict[str, Any] = {"driver_problem": _fork.PROBLEM, "cards": 0}
    problem = None if wanted in ("auto", "cpu") else _fork.PROBLEM
    if not _fork.has_lost_gpu():
        with empty_result() as devices:
            card = int(wanted) if wanted.isdigit() else DEVICE_AUTO
            check(library().cudaica_describe_devices(card, True, byref(devices)))
            facts = read_items(devices)
            problem = _problem_of(library().cudaica_choose_device(devices, options, byref(chosen)))

    findings: Findings = {"schema": 1, "version": decode(library().cudaica_version())}
    for name in ("architectures", "driver", "runtime", "cublas", "driver_problem"):
        findings[name] = facts.get(name)
    findings.update(gpus=[], self_tests=[_test_engine(DEVICE_CPU, "openblas")])
    for number in range(0 if wanted == "cpu" else facts["cards"]):
        _add_card(findings, facts, number)
    for test in findings["self_tests"]:
        problem = problem or test["problem"]
    device = None if problem else _device_name(chosen.value)
    return {**findings, "ok": not problem, "device": device, "problem": problem}


def _describe_test(test: Findings) -> str:
    if not test["passed"]:
        return f"FAILED: {test['problem']}"
    other = "one thread" if test["device"] == "CPU" else "the CPU"
    return (
        f"passed ({test['difference_from_cpu']:.1e} from {other}, "
        f"Amari distance {test['amari_distance']:.4f})"
    )


def _print(findings: Findings) -> None:
    print("cudaica", findings["version"])
    print("Built for architectures:", findings["architectures"] or "none")
    print("Driver supports CUDA:   ", findings["driver"] or "none")
    print("CUDA runtime:           ", findings["runtime"] or "none")
    print("cuBLAS:                 ", findings["cublas"] or "not found")
    if findings["driver_problem"]:
        print("No GPU:", findings["driver_problem"])
    for gpu in findings["gpus"]:
        print(
            f"GPU {gpu['number']}: {gpu['name']}, compute capability {gpu['compute_capability']}, "
            f"{gpu['free_bytes'] / 1e6:.0f} of {gpu['total_bytes'] / 1e6:.0f} MB free"
        )
        print(" ", gpu["problem"] or "this binary can run on it")
    for test in findings["self_tests"]:
        print(f"Self-test on {test['device']}, engine {test['engine']}:", _describe_test(test))
    if findings["ok"]:
        print("Verdict: ready; jobs will run on", findings["device"])
    else:
        print("Verdict: not ready:", findings["problem"])


def doctor(device: str | int = "auto", *, quiet: bool = False) -> Findings:
    """Tests the CPU and each GPU on a known mixture, and prints what it finds unless `quiet`.

    Returns the fields of `cudaica doctor --json`, of which "ok" is the verdict.
    """
    with open_options({"device": device}) as options:
        findings = _examine(options)
    if not quiet:
        _print(findings)
    return findings
