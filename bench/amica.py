"""The suites for algorithm amica, with pyamica beside it where that is installed.

As a program, `python -m bench.amica DATA CHANNELS ITERATIONS` runs pyamica and writes its result
like cudaica, so that both are timed as whole processes.
"""

from __future__ import annotations

import statistics
import sys
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

from bench.cpu import installed
from bench.tools import (
    Bench,
    Keys,
    Program,
    Recording,
    Run,
    RunFailedError,
    print_heading,
    print_row,
    run_timed,
)

AMICA: Keys = {"algorithm": "amica"}
BLOCK_SAMPLES = 1600  # ten seconds of real64
LEAST_HELD_OUT_GAIN = 0.1


@dataclass(frozen=True)
class Target:
    """What AMICA itself reaches. Amari distances are compared as printed, to four decimals."""

    recording: str
    least_mir: float = -np.inf
    least_likelihood: float = -np.inf
    most_amari: float | None = None
    peer_iterations: int = 2000

    def verify(self, bench: Bench, run: Run) -> tuple[bool, str]:
        recording = bench.recordings.get(self.recording)
        likelihood = run.logged("Log-likelihood NUMBER")
        if self.most_amari is None:
            mir = bench.recordings.score(recording)["mir"]
            right, quality = mir >= self.least_mir, f"MIR {mir:.3f}"
        else:
            amari = bench.recordings.amari(recording)
            right, quality = round(amari, 4) <= self.most_amari, f"Amari {amari:.5f}"
        return right and likelihood >= self.least_likelihood, f"{quality}, LL {likelihood:.5f}"


TARGETS = [
    Target("real32", least_mir=51.03),
    Target("real64", least_mir=156.15, least_likelihood=-3.32573),
    Target("syn64", most_amari=0.0036),
    Target("syn128", most_amari=0.0022, peer_iterations=50),
    Target("syn256", most_amari=0.0015, peer_iterations=0),
]


def print_run(target: Target, name: str, quality: str, run: Run) -> None:
    passes = run.logged("after NUMBER passes")
    figures = f"{run.seconds:.2f}", f"{run.training_seconds:.3f}", f"{passes:.0f}"
    print_row(target.recording, name, quality, *figures)


def measure(bench: Bench, target: Target, program: Program, keys: Keys) -> None:
    recording = bench.recordings.get(target.recording)
    name = " ".join([program.name, *map(str, keys.values())])
    try:
        run = program.run(recording, {**AMICA, **keys})
        right, quality = target.verify(bench, run)
        if not right:
            return bench.refuse(program, target.recording, name, f"WRONG: {quality}")
        if bench.repeats and program.name != "cpu":
            run = bench.median_run(program, recording, {**AMICA, **keys})
    except RunFailedError as error:
        return bench.refuse(program, target.recording, name, f"FAILED: {error}")
    return print_run(target, name, quality, run)


def measure_pyamica(bench: Bench, target: Target) -> None:
    recording = bench.recordings.get(target.recording)
    arguments = recording.path, recording.channels, target.peer_iterations
    try:
        run = run_timed(
            [sys.executable, "-m", "bench.amica", *map(str, arguments)], recording.path.parent
        )
    except RunFailedError as error:
        return print_row(target.recording, "pyamica", f"FAILED: {error}")
    return print_run(target, "pyamica", target.verify(bench, run)[1], run)


def amica(bench: Bench) -> None:
    on_cpu = [program for program in bench.engines if program.name == "cpu"]
    has_peer = bool(bench.on_gpu) and installed("pyamica")
    print_heading("AMICA", "Workload", "Program", "Quality", "Seconds", "Training", "Passes")
    for target in (target for target in TARGETS if bench.wants(target.recording)):
        channels = bench.recordings.get(target.recording).channels
        for program in bench.on_gpu:
            measure(bench, target, program, {})
            measure(bench, target, program, {"precision": "mixed"})
        for program in (program for program in on_cpu if program.takes(channels)):
            measure(bench, target, program, {})
        if has_peer and target.peer_iterations:
            measure_pyamica(bench, target)


def split_into_blocks(recording: Recording) -> list[Recording]:
    samples = np.fromfile(recording.path, "<f4").reshape(recording.samples, -1)
    parities = np.arange(recording.samples) // BLOCK_SAMPLES % 2
    halves = []
    for parity in (0, 1):
        path, half = recording.path.with_name(f"half{parity}.fdt"), samples[parities == parity]
        half.tofile(path)
        halves.append(Recording(path, recording.channels, len(half)))
    return halves


def held_out_mir(bench: Bench, program: Program, keys: Keys, halves: list[Recording]) -> float:
    fitted, scored = halves
    program.run(fitted, keys)
    for suffix in (".wts", ".sph"):
        fitted.result(suffix).replace(scored.result(suffix))
    return float(bench.recordings.score(scored)["mir"])


def against_picard(bench: Bench) -> None:
    """What AMICA gains on samples that it has not seen, and what it costs on the CPU."""
    recording = bench.recordings.get("real64")
    solvers: list[Keys] = [AMICA, {"algorithm": "picard"}]
    program, halves = (bench.on_gpu + bench.engines)[0], split_into_blocks(recording)
    print_heading("MIR of real64's other blocks", "Fitted on", "AMICA", "Picard", "Gain")
    for name, pair in (("even blocks", halves), ("odd blocks", halves[::-1])):
        ours, picards = (held_out_mir(bench, program, keys, pair) for keys in solvers)
        row = name, f"{ours:.3f}", f"{picards:.3f}", f"{ours - picards:.3f}"
        if ours - picards >= LEAST_HELD_OUT_GAIN:
            print_row(*row)
        else:
            bench.refuse(program, *row, "TOO LITTLE")
    for program in (program for program in bench.engines if program.name == "cpu"):
        print_heading("Seconds for real64 on the CPU", "AMICA", "Picard", "Ratio")
        turns = [
            [program.run(recording, keys).seconds for keys in solvers]
            for _ in range(max(1, bench.repeats))
        ]
        ours, picards = map(statistics.median, zip(*turns))
        print_row(f"{ours:.2f}", f"{picards:.2f}", f"{ours / picards:.2f}")


def run_pyamica(data: str, channels: str, iterations: str) -> None:
    """With the defaults of EEGLAB's plugin."""
    torch = import_module("torch")
    samples = torch.from_numpy(np.fromfile(data, "<f4").reshape(-1, int(channels)))
    model = import_module("pyamica").AMICA(
        max_iter=int(iterations), lrate=0.05, lrate0=0.05, min_nd=1e-7, verbose=False, device="cuda"
    )
    began = time.perf_counter()
    likelihoods = model.fit(samples).ll_history().cpu()
    print(f"train {time.perf_counter() - began:.3f}, after {len(likelihoods)} passes")
    print(f"Log-likelihood {likelihoods[-1]:.6f}")
    model.W_[0].cpu().numpy().T.tofile(Path(data).with_suffix(".wts"))
    model.sphere_.cpu().numpy().tofile(Path(data).with_suffix(".sph"))  # it acts from the right


if __name__ == "__main__":
    run_pyamica(*sys.argv[1:])
