"""The suite that times cudaica.mne.ICA beside MNE-Python's own solvers, on real64.

Each time is of the whole call to `fit`, with the solver's own defaults for the extended model and
every processor allotted. MNE's solvers take minutes, so they run once.
"""

from __future__ import annotations

import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from bench.cpu import installed, processor_name
from bench.tools import Bench, Recording, print_heading, print_row

SAMPLE_RATE = 160
VOLTS_PER_UNIT = 1e-6
LEAST_MIR = 155.9
FIT_PARAMS = {"infomax": {"extended": True}, "picard": {"extended": True, "ortho": False}}


def import_package(binary: Path) -> Any:
    """The checkout's package over the library that lies beside the binary, or the installed one."""
    library = binary.with_name("libcudaica.so.1")
    if library.exists():
        os.environ.setdefault("CUDAICA_LIBRARY", str(library))
        sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))
    return import_module("cudaica.mne")


def read_raw(mne: Any, recording: Recording) -> Any:
    samples = np.fromfile(recording.path, "<f4").reshape(-1, recording.channels).T
    info = mne.create_info(recording.channels, SAMPLE_RATE, "eeg")
    return mne.io.RawArray(VOLTS_PER_UNIT * samples.astype(np.float64, order="C"), info)


def mir(bench: Bench, recording: Recording, ica: Any) -> float:
    unmixing = ica.unmixing_matrix_ @ ica.pca_components_ / ica.pre_whitener_.T
    (VOLTS_PER_UNIT * unmixing).T.tofile(recording.result(".wts"))
    np.eye(recording.channels).tofile(recording.result(".sph"))
    return float(bench.recordings.score(recording)["mir"])


def time_fit(make: Callable[[], Any], raw: Any, repeats: int) -> tuple[Any, float]:
    seconds = []
    for _ in range(max(1, repeats)):
        began = time.perf_counter()
        ica = make().fit(raw)
        seconds.append(time.perf_counter() - began)
    return ica, statistics.median(seconds)


def race(bench: Bench, mne: Any, ours: Any, method: str) -> None:
    recording = bench.recordings.get("real64")
    raw = read_raw(mne, recording)
    print_heading(f"ICA.fit, {method}", "Program", "MIR", "Passes", "Seconds", "Times as fast")
    seed_name = "rng" if "rng" in signature(mne.preprocessing.ICA).parameters else "random_state"
    arguments = {"method": method, "fit_params": FIT_PARAMS[method], seed_name: 1}
    count = recording.channels
    ica, slowest = time_fit(partial(mne.preprocessing.ICA, count, **arguments), raw, 1)
    print_row("MNE-Python", f"{mir(bench, recording, ica):.3f}", ica.n_iter_, f"{slowest:.2f}", 1)

    for program in [*bench.on_gpu, *(each for each in bench.engines if each.name == "cpu")]:
        name = f"cudaica, {program.name}"
        make = partial(ours.ICA, count, device=program.name, progress=False, **arguments)
        ica, _ = time_fit(make, raw, 1)
        quality = mir(bench, recording, ica)
        if not quality >= LEAST_MIR:
            bench.refuse(program, name, f"WRONG: {quality:.3f}")
            continue
        _, seconds = time_fit(make, raw, bench.repeats)
        print_row(name, f"{quality:.3f}", ica.n_iter_, f"{seconds:.2f}", f"{slowest / seconds:.1f}")


def mne_fits(bench: Bench) -> None:
    if not bench.wants("real64") or not installed("mne"):
        return
    mne, ours = import_module("mne"), import_package(Path(bench.engines[0].command[0]))
    processors = len(os.sched_getaffinity(0))
    print(f"\nreal64 in MNE {mne.__version__} on {processor_name()}, processors {processors}")
    with mne.use_log_level("error"):
        race(bench, mne, ours, "infomax")
        if installed("picard"):
            race(bench, mne, ours, "picard")
