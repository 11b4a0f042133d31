"""Suites that time the whole job on amplifiers' files, from the file to the page."""

from __future__ import annotations

import json
import re
import subprocess
from functools import partial
from pathlib import Path

from bench.make_long import MIXTURES
from bench.tools import Bench, Program, Recording, Run, print_heading, print_row, run_timed

# Judged on real64, whose filter differs, and which has none of night64's added noise.
LEAST_MIR = {"runs64": 155.9, "night64": 155.861}
MOST_AMARI = 0.003
# Against the program given with --before, which may leave other samples of runs64 out.
MOST_MIR_LOST, MOST_AMARI_RATIO = 0.005, 1.02
COLUMNS = ("Workload", "Program", "Quality", "Seconds", "Training", "Passes", "Host MB", "Stages")


def decompose(bench: Bench, program: Program, name: str, *options: str) -> Run:
    """Results go where the judge looks: beside real64, for recordings of that subject."""
    files = [str(path) for path in bench.recordings.files(name)]
    stem = judged(bench, name).result("")
    for suffix in (".wts", ".sph", ".winv", ".json", ".html"):
        stem.with_suffix(suffix).unlink(missing_ok=True)
    return run_timed([*program.command, *files, "-o", stem.name, *options], stem.parent)


def judged(bench: Bench, name: str) -> Recording:
    if name in MIXTURES:
        return Recording(bench.recordings.files(name)[0], *MIXTURES[name])
    return bench.recordings.get("real64")


def quality(bench: Bench, name: str) -> float:
    recording = judged(bench, name)
    if name in MIXTURES:
        return bench.recordings.amari(recording)
    return float(bench.recordings.score(recording)["mir"])


def is_good(name: str, figure: float, before: float | None) -> bool:
    if name in MIXTURES:
        return figure <= (MOST_AMARI if before is None else MOST_AMARI_RATIO * before)
    return figure >= (
        LEAST_MIR[name] if before is None or name == "runs64" else before - MOST_MIR_LOST
    )


def measure(
    bench: Bench, program: Program, name: str, algorithm: str, before: float | None
) -> float:
    options = "--algorithm", algorithm
    run = decompose(bench, program, name, *options)
    verdict = json.loads(judged(bench, name).result(".json").read_text())["verdict"]
    figure = quality(bench, name)
    text = f"Amari {figure:.6f}" if name in MIXTURES else f"MIR {figure:.3f}"
    if verdict == "poor" or not is_good(name, figure, before):
        bench.refuse(program, name, program.name, f"WRONG: {text}, {verdict}")
        return figure
    if bench.repeats and program != bench.before:
        run = bench.median_of(lambda: decompose(bench, program, name, *options))
    print_row(
        name,
        program.name,
        text,
        f"{run.seconds:.2f}",
        f"{run.training_seconds:.2f}",
        f"{run.logged('after NUMBER passes'):.0f}",
        f"{run.logged('host NUMBER MB'):.0f}",
        run.log.rpartition("Seconds: ")[2].partition(", total")[0],
    )
    return figure


def measure_all(bench: Bench, algorithm: str, names: list[str]) -> None:
    print_heading(f"From the file to the page, {algorithm}", *COLUMNS)
    for name in filter(bench.wants, names):
        for program in bench.on_gpu:
            before = measure(bench, bench.before, name, algorithm, None) if bench.before else None
            measure(bench, program, name, algorithm, before)


def picard(bench: Bench) -> None:
    measure_all(bench, "picard", ["runs64", "night64", *MIXTURES])


def infomax(bench: Bench) -> None:
    measure_all(bench, "infomax", ["night64", "hour128", "hour256"])


def peak_megabytes(command: list[str], folder: Path) -> float:
    """Watched while it runs: what the system reports afterwards counts this process's memory."""
    peak = 0
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(found[1]) if found else peak
    return peak * 1024 / 1e6


def apply(bench: Bench) -> None:
    print_heading("apply, on night64", "Output", "Seconds", "Host MB")
    for program in bench.on_gpu:
        decompose(bench, program, "night64")
        (night,) = bench.recordings.files("night64")
        for output in map(Path, ("clean.fdt", "clean.vhdr", "clean.set")):
            command = [program.command[0], "apply", "real64", night.name, "--remove", "1"]
            command += ["-o", output.name, "--force"]
            run = bench.median_of(partial(run_timed, command, night.parent))
            print_row(
                output.suffix, f"{run.seconds:.2f}", f"{peak_megabytes(command, night.parent):.0f}"
            )
