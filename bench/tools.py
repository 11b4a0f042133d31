"""What scripts/bench measures with: recordings, programs and one measured run."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench import judge, make_long
from bench.judge import Matrix

Keys = Mapping[str, object]

# EEGLAB's script template, with the extended rule.
SETTINGS: Keys = {
    "sphering": "on",
    "bias": "on",
    "extended": 1,
    "lrate": 1e-4,
    "blocksize": 0,
    "stop": 1e-7,
    "maxsteps": 512,
    "annealstep": 0.98,
    "annealdeg": 60,
    "posact": "off",
    "seed": 1,
}

SHAPES = {
    "real32": (32, 30_504),
    "real64": (64, 159_360),
    "syn64": (64, 174_375),
    "syn128": (128, 500_000),
    "syn256": (256, 1_000_000),
}


@dataclass(frozen=True)
class Recording:
    path: Path
    channels: int
    samples: int

    def result(self, suffix: str) -> Path:
        return self.path.with_suffix(suffix)

    @property
    def matrix_files(self) -> tuple[str, str]:
        return str(self.result(".wts")), str(self.result(".sph"))

    def write_script(self, keys: Keys) -> Path:
        """Paths are relative, as older programs cannot read ones with spaces."""
        lines = {
            "DataFile": self.path.name,
            "chans": self.channels,
            "frames": self.samples,
            "WeightsOutFile": self.result(".wts").name,
            "SphereFile": self.result(".sph").name,
            **SETTINGS,
            **keys,
        }
        script = self.result(".sc")
        script.write_text("".join(f"{key} {value}\n" for key, value in lines.items()))
        return script


class Recordings:
    """Makes each recording on first use, and scores results with the independent judge."""

    def __init__(self, shared: Path, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.data = shared / "data"
        self.folder = folder.resolve()

    def public(self, name: str) -> Path:
        if not (self.data / name).exists():
            raise SystemExit(f"{self.data / name} is missing; scripts/fetch-data gets it")
        return self.data / name

    def files(self, name: str) -> list[Path]:
        """Of a recording in an amplifier's format. runs64 is real64 as it was recorded."""
        if name == "runs64":
            return [self.public(f"eegmmidb/S001R{run:02}.edf") for run in range(3, 11)]
        path = self.folder / f"{name}.{'edf' if name == 'night64' else 'vhdr'}"
        if not path.exists() and name == "night64":
            make_long.night(path, self.files("runs64"))
        elif not path.exists():
            make_long.mixture(path, *make_long.MIXTURES[name])
        return [path]

    def get(self, name: str) -> Recording:
        stem = self.folder / name
        recording = Recording(stem.with_suffix(".fdt"), *SHAPES[name])
        if recording.path.exists():
            return recording
        if name == "real32":
            shutil.copyfile(self.public("eeglab/eeglab_data.fdt"), recording.path)
        elif name == "real64":
            judge.join(str(stem), [str(run) for run in self.files("runs64")])
        else:
            judge.make(str(stem), *SHAPES[name], 1)
        return recording

    def noise(self, channels: int, samples: int) -> Recording:
        path = self.folder / "noise.fdt"
        values = np.random.default_rng(1).standard_normal((samples, channels), np.float32)
        (values * np.abs(values)).tofile(path)
        return Recording(path, channels, samples)

    def score(self, recording: Recording, against: list[str] | None = None) -> dict[str, Any]:
        weights, sphere = recording.matrix_files
        return judge.score(recording.path, recording.channels, weights, sphere, None, against)

    def unmixing(self, recording: Recording) -> Matrix:
        return judge.read_unmixing(*recording.matrix_files, recording.channels)

    def amari(self, recording: Recording) -> float:
        mixing = np.fromfile(recording.result(".mix"), "<f8").reshape(recording.channels, -1).T
        return float(judge.amari(self.unmixing(recording) @ mixing))

    def least_correlation(self, recording: Recording, other: Matrix) -> float:
        """Of each component's activation with its best match under another unmixing."""
        n = recording.channels
        samples = np.fromfile(recording.path, "<f4").reshape(-1, n).T
        correlations = np.corrcoef(self.unmixing(recording) @ samples, other @ samples)
        return float(np.abs(correlations[:n, n:]).max(axis=1).min())


@dataclass(frozen=True)
class Run:
    seconds: float
    log: str

    def logged(self, pattern: str) -> float:
        """The last such figure in cudaica's log; NaN for a peer."""
        found = re.findall(pattern.replace("NUMBER", r"(-?[\d.]+)"), self.log)
        return float(found[-1]) if found else float("nan")

    @property
    def training_seconds(self) -> float:
        return self.logged("train NUMBER,")

    @property
    def microseconds_per_block(self) -> float:
        return 1e6 * self.training_seconds / (self.logged("Work: NUMBER blocks") or float("nan"))


class RunFailedError(Exception):
    pass


def run_timed(command: list[str], folder: Path, variables: Keys | None = None) -> Run:
    env = os.environ | {name: str(value) for name, value in (variables or {}).items()}
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
    seconds = time.perf_counter() - began
    if done.returncode != 0:
        raise RunFailedError(f"status {done.returncode}: {done.stderr.decode(errors='replace')}")
    return Run(seconds, done.stdout.decode(errors="replace"))


@dataclass(frozen=True)
class Program:
    name: str
    command: tuple[str, ...]
    variables: Keys = field(default_factory=dict)

    @staticmethod
    def engine(binary: Path, name: str) -> Program:
        options = ("-d", "cpu") if name == "cpu" else ("-d", "0", "--engine", name)
        return Program(name, (str(binary), *options))

    def under(self, name: str, **variables: object) -> Program:
        return replace(self, name=name, variables={**self.variables, **variables})

    def adding(self, name: str, *options: str) -> Program:
        return replace(self, name=name, command=(*self.command, *options))

    def takes(self, channels: int) -> bool:
        """The fused engine has a limit, and the CPU would take many minutes on more."""
        return channels <= {"fused": 384, "cpu": 64}.get(self.name, channels)

    def run(self, recording: Recording, keys: Keys) -> Run:
        script = recording.write_script(keys)
        recording.result(".wts").unlink(missing_ok=True)
        run = run_timed([*self.command, "-f", script.name], script.parent, self.variables)
        if not recording.result(".wts").exists():
            raise RunFailedError("it wrote no weights")
        return run


def available_engines(binary: Path) -> list[str]:
    findings = json.loads(run_timed([str(binary), "doctor", "--json"], binary.parent).log)
    print(*(gpu["name"] for gpu in findings["gpus"][:1]), "cudaica", findings["version"])
    tested = [test["engine"] for test in findings["self_tests"] if test["device"] == "GPU 0"]
    return [*tested, "cpu"]


@contextmanager
def watching_gpu_memory(is_wanted: bool = True) -> Iterator[list[float]]:
    """Afterwards the list holds the rise in MB, context included, if nvidia-smi can tell."""
    rise: list[float] = []
    if not (is_wanted and shutil.which("nvidia-smi")):
        yield rise
        return
    query = ["nvidia-smi", "-i", "0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    with subprocess.Popen([*query, "-lms", "25"], stdout=subprocess.PIPE, text=True) as watcher:
        assert watcher.stdout
        idle = watcher.stdout.readline()
        try:
            yield rise
        finally:
            watcher.terminate()
        mebibytes = [int(line) for line in [idle, *watcher.stdout] if line.strip().isdigit()]
    if mebibytes:
        rise.append((max(mebibytes) - mebibytes[0]) * 2**20 / 1e6)


def print_row(*cells: object) -> None:
    print("|", " | ".join(str(cell).strip().replace("nan", "") for cell in cells), "|", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


@dataclass
class Bench:
    engines: list[Program]
    peers: list[Program]
    before: Program | None  # an earlier cudaica
    recordings: Recordings
    only: list[str] | None
    repeats: int
    threads: int
    cores: list[int]
    builds: dict[int, Path]  # for one architecture alone
    wrong_results: int = 0

    @property
    def on_gpu(self) -> list[Program]:
        """cudaica left to choose its GPU engine, if it has one."""
        binaries = {each.command[0] for each in self.engines if each.name != "cpu"}
        return [Program("gpu", (binary, "-d", "0")) for binary in binaries]

    def wants(self, workload: str) -> bool:
        return self.only is None or workload in self.only

    def median_run(self, program: Program, recording: Recording, keys: Keys) -> Run:
        return self.median_of(lambda: program.run(recording, keys))

    def median_of(self, run: Callable[[], Run]) -> Run:
        runs = sorted((run() for _ in range(max(1, self.repeats))), key=lambda each: each.seconds)
        return runs[len(runs) // 2]

    def refuse(self, program: Program, *cells: object) -> None:
        self.wrong_results += program not in self.peers
        print_row(*cells)
