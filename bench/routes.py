"""Suites that time a whole task beside the route that labs take with MNE-Python.

Each side is a whole process. As a program, `python -m bench.routes ROUTE FILE...` is MNE's side.
"""

from __future__ import annotations

import json
import shutil
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from bench import make_long
from bench.cpu import installed
from bench.tools import Bench, Program, Run, print_heading, print_row, run_timed

HOUR_SECONDS = 3600
LEAST_MIR = 155.8  # judged on real64, which lacks the added noise
MOST_BLINK_LEFT, LEAST_ALPHA_LEFT = 0.25, 0.9


def read_runs(paths: list[str]) -> Any:
    mne = import_module("mne")
    raw = mne.concatenate_raws([mne.io.read_raw_edf(path, preload=True) for path in paths])
    mne.datasets.eegbci.standardize(raw)
    return raw


def fit_picard(raw: Any, **arguments: object) -> Any:
    extended = {"extended": True, "ortho": False}
    ica = import_module("mne").preprocessing.ICA
    return ica(method="picard", fit_params=extended, rng=1, **arguments).fit(raw)


def decompose_in_mne(paths: list[str]) -> None:
    raw = read_runs(paths).filter(1, None)
    ica = fit_picard(raw, n_components=len(raw.ch_names))
    (1e-6 * ica.unmixing_matrix_ @ ica.pca_components_ / ica.pre_whitener_.T).T.tofile("real64.wts")
    np.eye(len(raw.ch_names)).tofile("real64.sph")


def clean_in_mne(paths: list[str]) -> None:
    raw = read_runs(paths).set_montage("spherical_1005", match_case=False)
    noisy = import_module("pyprep").NoisyChannels(raw, random_state=1)
    noisy.find_all_bads()
    raw.info["bads"] = noisy.get_bads()
    filtered = raw.set_eeg_reference().copy().filter(1, None)
    ica = fit_picard(filtered, n_components=len(raw.ch_names) - len(raw.info["bads"]) - 1)
    found = import_module("mne_icalabel").label_components(filtered, ica, "iclabel")
    is_artefact = np.isin(found["labels"], ["eye blink", "muscle artifact"])
    ica.apply(raw, exclude=list(np.flatnonzero(is_artefact & (found["y_pred_proba"] > 0.9))))
    raw.interpolate_bads().save("cleaned_raw.fif", overwrite=True)


ROUTES = {"decompose": decompose_in_mne, "clean": clean_in_mne}


def run_mne(route: str, files: list[Path], folder: Path) -> Run:
    return run_timed([sys.executable, "-m", "bench.routes", route, *map(str, files)], folder)


def programs(bench: Bench) -> list[Program]:
    return [*bench.on_gpu, *(each for each in bench.engines if each.name == "cpu")]


def decomposing(bench: Bench) -> None:
    if not installed("mne", "picard"):
        return
    real64, folder = bench.recordings.get("real64"), bench.recordings.folder
    hour = folder / "hour64.edf"
    make_long.night(hour, bench.recordings.files("runs64"), HOUR_SECONDS)
    print_heading("night64's first hour", "Program", "MIR", "Seconds", "Times as fast")
    slowest = run_mne("decompose", [hour], folder).seconds
    print_row("MNE-Python", f"{bench.recordings.score(real64)['mir']:.3f}", f"{slowest:.1f}", 1)
    for program in programs(bench):
        command = [*program.command, hour.name, "-o", "real64", "--force"]
        seconds = bench.median_of(partial(run_timed, command, folder)).seconds
        mir = bench.recordings.score(real64)["mir"]
        if mir >= LEAST_MIR:
            print_row(program.name, f"{mir:.3f}", f"{seconds:.2f}", f"{slowest / seconds:.0f}")
        else:
            bench.refuse(program, program.name, f"WRONG: {mir:.3f}")


def cleaning(bench: Bench) -> None:
    runs, folder = bench.recordings.files("runs64"), bench.recordings.folder
    columns = ("Program", "Blinks left", "Alpha left", "Seconds", "Times as fast")
    print_heading("real64's eight runs, cleaned and written", *columns)
    slowest = float("nan")
    if installed("mne", "picard", "pyprep", "mne_icalabel"):
        slowest = run_mne("clean", runs, folder).seconds
        print_row("pyprep, MNE-Python and mne-icalabel", "", "", f"{slowest:.1f}", 1)

    def clean(program: Program) -> Run:
        shutil.rmtree(folder / "cleaned", ignore_errors=True)
        binary, *device = program.command
        return run_timed([binary, "clean", *map(str, runs), *device, "-o", "cleaned"], folder)

    for program in programs(bench):
        seconds = bench.median_of(partial(clean, program)).seconds
        (report,) = folder.glob("cleaned/*-joined.json")
        figures = json.loads(report.read_text())["cleaning"]
        cells = program.name, f"{figures['blink_left']:.1%}", f"{figures['alpha_left']:.1%}"
        if figures["blink_left"] <= MOST_BLINK_LEFT and figures["alpha_left"] >= LEAST_ALPHA_LEFT:
            print_row(*cells, f"{seconds:.2f}", f"{slowest / seconds:.0f}")
        else:
            bench.refuse(program, *cells, "WRONG")


if __name__ == "__main__":
    ROUTES[sys.argv[1]](sys.argv[2:])
