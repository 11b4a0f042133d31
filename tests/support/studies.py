"""Folders of recordings for `cudaica batch`, commands to interrupt, and their checkpoints."""

from __future__ import annotations

import csv
import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import zlib
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import (
    DEVICE,
    ON_WINDOWS,
    SECONDS_BEFORE_CALLING_IT_HUNG,
    Run,
    binary,
    command_line,
    cudaica,
    known_mixture,
    shared_file,
    write_matrix,
)

SUBMITTER = Path(__file__).resolve().parents[2] / "src/batch/cudaica-slurm"

# Never converges, and logs far more than the pipe of `started` holds.
LONG = {"stop": 0, "maxsteps": 300}


class Study:
    """Scripts NAME.sc, each of which decomposes NAME.fdt into NAME.wts and NAME.sph."""

    def __init__(self, folder: Path, names="abc", **keys):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.scripts: list[str] = []
        for name in names:
            self.add(name, **keys)

    def add(self, name: str, channels=4, samples=2000, **keys) -> None:
        data = known_mixture(channels, samples, seed=len(self.scripts) + 1)[0]
        write_matrix(self.folder / f"{name}.fdt", data)
        self.scripts.append(f"{name}.sc")
        self.write_script(name, channels, samples, **keys)

    def write_script(self, name: str, channels=4, samples=2000, **keys) -> None:
        files = {"DataFile": "fdt", "WeightsOutFile": "wts", "SphereFile": "sph"}
        named = {key: f"{name}.{extension}" for key, extension in files.items()}
        merged = {"chans": channels, "frames": samples, **named, **keys}
        text = "".join(f"{key} {value}\n" for key, value in merged.items())
        (self.folder / f"{name}.sc").write_text(text)

    def add_set(self, path: str) -> None:
        """A real set that holds its own samples."""
        (self.folder / path).parent.mkdir(exist_ok=True)
        shutil.copyfile(shared_file("data/sets/derived_v7_compressed.set"), self.folder / path)
        if "matio" in self.cudaica(path, "--pca", 4096).stderr:
            pytest.skip("this build reads no sets")

    def cudaica(self, *arguments, **how) -> Run:
        return cudaica(*arguments, cwd=self.folder, **how)

    def batch(self, *options, **how) -> Run:
        return self.cudaica("batch", *self.scripts, *options, **how)

    def submit(self, *options, env=None) -> Run:
        done = subprocess.run(
            [SUBMITTER, *self.scripts, *map(str, options)],
            cwd=self.folder,
            env={**os.environ, "CUDAICA": binary(), **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=SECONDS_BEFORE_CALLING_IT_HUNG,
            check=False,
        )
        return Run(done.returncode, done.stdout, done.stderr)

    def rows(self, folder=".") -> list[dict[str, str]]:
        path = self.folder / folder / "cudaica-summary.csv"
        with path.open(newline="", encoding="utf-8") as stream:
            return list(csv.DictReader(stream, strict=True))

    def statuses(self, folder=".") -> list[str]:
        return [row["status"] for row in self.rows(folder)]

    def results(self) -> dict[str, bytes]:
        paths = (path for path in self.folder.rglob("*") if path.suffix in (".wts", ".sph"))
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}

    def take_results(self) -> dict[str, bytes]:
        """The weights and spheres, which it removes."""
        results = self.results()
        for name in results:
            (self.folder / name).unlink()
        return results

    def results_alone(self, *options) -> dict[str, bytes]:
        for script in self.scripts:
            self.cudaica("-f", script, *options).succeeded()
        results = self.take_results()
        assert len(results) == 2 * len(self.scripts)
        return results


def unpack(content):
    """A checkpoint's first line, header and parts."""
    first_line, header, rest = content.split(b"\n", 2)
    assert int.from_bytes(rest[-4:], "little") == zlib.crc32(content[:-4])
    return first_line, json.loads(header), rest[:-4]


def pack(first_line, header, payload):
    content = b"\n".join([first_line, json.dumps(header).encode(), payload])
    return content + zlib.crc32(content).to_bytes(4, "little")


class Started:
    def __init__(self, process: subprocess.Popen, log):
        self.process, self.log, self.text = process, log, ""

    def wait_for(self, pattern: str) -> None:
        while not re.search(pattern, self.text, re.MULTILINE):
            line = self.log.readline()
            assert line, f"it ended before logging {pattern}:\n{self.text}"
            self.text += line.decode()

    def end_with(self, signal_number: int) -> Run:
        is_ctrl_c = ON_WINDOWS and signal_number != signal.SIGKILL  # its one way of asking
        self.process.send_signal(signal.SIGINT if is_ctrl_c else signal_number)
        self.text += self.log.read().decode()
        return Run(self.process.wait(), self.text, self.text)


@contextmanager
def started(folder: Path, *arguments, device=DEVICE):
    """The log goes to a pipe of one page, so the command waits for the test, however fast it is."""
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    command = command_line(*arguments, device=device)
    process = subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=writing, stderr=writing
    )
    os.close(writing)
    try:
        with open(reading, "rb", buffering=0) as log:
            yield Started(process, log)
    finally:
        process.kill()
        process.wait()
