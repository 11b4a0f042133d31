"""The suites that time cudaica's CPU back end: on more cores, and beside MNE and python-picard.

Peers get the same processors, sphered samples, first weights and settings, and only the training is
timed. Rivals take turns, so that a change in the machine's load meets them all.
"""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from inspect import signature
from pathlib import Path

import numpy as np

from bench.judge import Matrix
from bench.tools import (
    SETTINGS,
    Bench,
    Keys,
    Program,
    Recording,
    RunFailedError,
    print_heading,
    print_row,
)

BLOCK = 230  # cudaica's choice for real64
PASSES = 40
INFOMAX: Keys = {"blocksize": BLOCK, "maxsteps": PASSES, "stop": 0}
LEAST_MIR_AFTER_PASSES = 155.5
TOLERANCE = 1e-7
LEAST_MIR_AT_TOLERANCE = 155.94


@dataclass(frozen=True)
class Outcome:
    seconds: float
    passes: int
    weights: Matrix


class Contest:
    """real64 as cudaica spheres it, a sample in each row."""

    def __init__(self, bench: Bench, program: Program) -> None:
        self.bench, self.program = bench, program
        self.recording: Recording = bench.recordings.get("real64")
        self.run_cudaica({"maxsteps": 0})
        samples = np.fromfile(self.recording.path, "<f4").astype(np.float64)
        samples = samples.reshape(self.recording.samples, -1)
        self.sphered = (samples - samples.mean(axis=0)) @ self.read(".sph").T

    def read(self, suffix: str) -> Matrix:
        return np.fromfile(self.recording.result(suffix)).reshape(self.recording.channels, -1).T

    def run_cudaica(self, keys: Keys) -> Outcome:
        run = self.program.run(self.recording, {**keys, "doublewrite": "on"})
        passes = int(run.logged("after NUMBER (?:passes|iterations)"))
        return Outcome(run.training_seconds, passes, self.read(".wts"))

    def run_mne(self) -> Outcome:
        infomax = import_module("mne.preprocessing").infomax
        seed_name = "rng" if "rng" in signature(infomax).parameters else "random_state"
        began = time.perf_counter()
        weights, passes = infomax(
            self.sphered,
            extended=True,
            block=BLOCK,
            l_rate=SETTINGS["lrate"],
            anneal_step=SETTINGS["annealstep"],
            anneal_deg=SETTINGS["annealdeg"],
            max_iter=PASSES,
            w_change=0,
            n_small_angle=None,
            return_n_iter=True,
            verbose="error",
            **{seed_name: 1},
        )
        return Outcome(time.perf_counter() - began, passes, weights)

    def run_python_picard(self) -> Outcome:
        picard = import_module("picard").picard
        signals = np.ascontiguousarray(self.sphered.T)
        began = time.perf_counter()
        _, weights, _, iterations = picard(
            signals,
            ortho=False,
            extended=True,
            whiten=False,
            centering=False,
            w_init=np.eye(len(signals)),
            tol=TOLERANCE,
            max_iter=SETTINGS["maxsteps"],
            return_n_iter=True,
        )
        return Outcome(time.perf_counter() - began, iterations, weights)

    def mir(self, weights: Matrix) -> float:
        weights.T.tofile(self.recording.result(".wts"))
        return float(self.bench.recordings.score(self.recording)["mir"])

    def gradient(self, weights: Matrix) -> float:
        """The largest entry of the extended model's relative gradient."""
        u = self.sphered @ weights.T
        y = np.tanh(u)
        signs = np.sign((1 - y * y).mean(axis=0) * (u * u).mean(axis=0) - (u * y).mean(axis=0))
        return float(np.abs((u + signs * y).T @ u / len(u) - np.eye(len(weights))).max())

    def verify_infomax(self, outcome: Outcome) -> tuple[bool, str]:
        mir = self.mir(outcome.weights)
        return outcome.passes == PASSES and mir >= LEAST_MIR_AFTER_PASSES, f"MIR {mir:.3f}"

    def verify_picard(self, outcome: Outcome) -> tuple[bool, str]:
        mir, gradient = self.mir(outcome.weights), self.gradient(outcome.weights)
        right = gradient < TOLERANCE and mir >= LEAST_MIR_AT_TOLERANCE
        return right, f"MIR {mir:.3f}, gradient {gradient:.1e}"


def installed(*modules: str) -> bool:
    missing = [module for module in modules if not find_spec(module)]
    if missing:
        print(f"\nSkipping a peer: the Python module {missing[0]} is not installed")
    return not missing


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    """cudaica follows the affinity that it inherits; the peers' libraries must be told."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:threads])
    try:
        if not find_spec("threadpoolctl"):
            yield
            return
        for module in filter(find_spec, ("scipy.linalg", "numexpr")):
            import_module(module)  # only a library that is loaded can be limited
        if find_spec("numexpr"):
            import_module("numexpr").set_num_threads(threads)
        with import_module("threadpoolctl").threadpool_limits(threads):
            yield
    finally:
        os.sched_setaffinity(0, allowed)


def race(
    contest: Contest,
    title: str,
    runners: dict[str, Callable[[], Outcome]],
    verify: Callable[[Outcome], tuple[bool, str]],
) -> None:
    """cudaica is the first runner. One whose result is wrong gets no time."""
    print_heading(title, "Program", "Quality", "Passes", "Seconds", "ms a pass", "× cudaica's time")
    outcomes: dict[str, list[Outcome]] = {name: [] for name in runners}
    qualities: dict[str, str] = {}
    for _ in range(max(1, contest.bench.repeats)):
        for name in list(outcomes):
            outcomes[name].append(runners[name]())
            right, qualities[name] = verify(outcomes[name][-1])
            if not right:
                del outcomes[name]
                contest.bench.wrong_results += name == "cudaica"
                print_row(name, f"WRONG: {qualities[name]}")
    seconds = {name: statistics.median(o.seconds for o in each) for name, each in outcomes.items()}
    for name, (outcome, *_) in outcomes.items():
        ratio = seconds[name] / seconds.get("cudaica", float("nan"))
        times = (f"{seconds[name]:.2f}", f"{1e3 * seconds[name] / outcome.passes:.1f}")
        print_row(name, qualities[name], outcome.passes, *times, f"{ratio:.1f}")


def race_both(contest: Contest) -> None:
    runners: dict[str, Callable[[], Outcome]] = {"cudaica": lambda: contest.run_cudaica(INFOMAX)}
    if installed("mne", "threadpoolctl"):
        runners["MNE-Python"] = contest.run_mne
    race(contest, f"Infomax, {PASSES} passes", runners, contest.verify_infomax)

    runners = {
        "cudaica": lambda: contest.run_cudaica({"algorithm": "picard", "tolerance": TOLERANCE})
    }
    if installed("picard", "numexpr", "threadpoolctl"):
        runners["python-picard"] = contest.run_python_picard
    race(contest, f"Picard, to a gradient of {TOLERANCE}", runners, contest.verify_picard)


def processor_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, "an unnamed processor")


def cpu(bench: Bench) -> None:
    for program in bench.engines:
        if program.name != "cpu" or not bench.wants("real64"):
            continue
        threads = min(bench.threads, len(os.sched_getaffinity(0)))
        print(f"\nreal64 on {processor_name()}, threads {threads}, load {os.getloadavg()[0]:.1f}")
        try:
            with limited_to(threads):
                race_both(Contest(bench, program))
        except RunFailedError as error:
            bench.refuse(program, "cudaica", f"FAILED: {error}")


def time_on_cores(bench: Bench, program: Program, counts: list[int]) -> None:
    recording = bench.recordings.get("real64")
    seconds: dict[int, list[float]] = {count: [] for count in counts}
    results = set()
    for count in counts * max(1, bench.repeats):
        with limited_to(count):
            seconds[count].append(program.run(recording, INFOMAX).training_seconds)
        results.add(recording.result(".wts").read_bytes())
    mir = bench.recordings.score(recording)["mir"]
    if len(results) > 1 or not mir >= LEAST_MIR_AFTER_PASSES:
        return bench.refuse(program, "all", f"WRONG: MIR {mir:.3f}, {len(results)} results")
    for count, each in seconds.items():
        print_row(count, f"MIR {mir:.3f}", f"{1e3 * statistics.median(each) / PASSES:.1f}")


def cores(bench: Bench) -> None:
    """Every count of cores must give the same bytes."""
    counts = [count for count in bench.cores if count <= len(os.sched_getaffinity(0))]
    for program in bench.engines:
        if program.name != "cpu" or not bench.wants("real64") or not counts:
            continue
        title = f"Infomax, {PASSES} passes of real64 on {processor_name()}"
        print_heading(title, "Cores", "Quality", "ms a pass")
        try:
            time_on_cores(bench, program, counts)
        except RunFailedError as error:
            bench.refuse(program, "all", f"FAILED: {error}")
