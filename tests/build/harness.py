"""Running configure and make as a user would, with real toolkits and imitation ones."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
JOBS = f"-j{os.environ.get('JOBS') or len(os.sched_getaffinity(0))}"

# Whatever could steer configure, make or the loader from outside a test.
STEERING = (
    *("BUILD_DIR", "CFLAGS", "CUDA_HOME", "CUDA_PATH", "CUDA_PREFIXES", "LD_LIBRARY_PATH"),
    *("CUDAICA_LABEL_MODEL", "MAKEFLAGS", "NVCCFLAGS", "NVCC_CCBIN"),
)


def run(*command, cwd=None, env=None, check=True) -> subprocess.CompletedProcess:
    """Run a command; its stdout holds both streams."""
    environment = {name: value for name, value in os.environ.items() if name not in STEERING}
    environment.update({name: str(value) for name, value in (env or {}).items()})
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert not check or result.returncode == 0, result.stdout[-8000:]
    return result


def write_program(path: Path, shell_code: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{shell_code}\n")
    path.chmod(0o755)
    return path


def path_without(directory: Path, *commands: str) -> str:
    """A PATH with links to everything on this one except the given commands."""
    directory.mkdir()
    # ccache's links would hide the compilers that they stand for, so they stay in their folder.
    caches = [folder for folder in os.get_exec_path() if Path(folder).name == "ccache"]
    for folder in (Path(folder) for folder in os.get_exec_path() if folder not in caches):
        for program in folder.glob("*"):
            link = directory / program.name
            if program.name not in commands and not link.is_symlink():
                link.symlink_to(program)
    return os.pathsep.join([*caches, str(directory)])


def declared_version(source: Path) -> str:
    return re.search(r"AC_INIT\(\[cudaica\], \[(.+?)\]", (source / "configure.ac").read_text())[1]


@dataclass
class Toolkit:
    prefix: Path

    @classmethod
    def on_path(cls) -> Toolkit | None:
        nvcc = shutil.which("nvcc")
        if not nvcc:
            return None
        # The nvcc on PATH may be a wrapper; the real one knows where it is.
        steps = run(nvcc, "--dryrun", "-c", "absent.cu").stdout
        return cls(Path(re.search(r"_HERE_=(.+)", steps)[1]).resolve().parent)

    @property
    def nvcc(self) -> Path:
        return self.prefix / "bin/nvcc"

    @property
    def major(self) -> int:
        return int(re.search(r"release (\d+)", run(self.nvcc, "--version").stdout)[1])

    @property
    def archs(self) -> list[int]:
        listed = run(self.nvcc, "--list-gpu-code").stdout
        return sorted(map(int, re.findall(r"sm_(\d+)", listed)))

    def directory_of(self, name: str) -> Path:
        return next(self.prefix.glob(f"targets/*/*/{name}")).parent.resolve()

    def imitate(self, prefix: Path, *, lib="lib64", without=None) -> Toolkit:
        """Lay this toolkit out under another prefix, with an nvcc that, like Debian's, is a
        wrapper and names no directory of its own."""
        for folder, sample in ("include", "cuda_runtime_api.h"), (lib, "libcudart_static.a"):
            (prefix / folder).mkdir(parents=True)
            for file in self.directory_of(sample).iterdir():
                if file.name != without:
                    (prefix / folder / file.name).symlink_to(file)
        write_program(
            prefix / "bin/nvcc",
            f"""case "$*" in *--dryrun*) exit 0 ;; esac\nexec '{self.nvcc}' "$@" """,
        )
        return Toolkit(prefix)


@dataclass
class Build:
    """A build directory after configure has run in it, or failed to."""

    directory: Path
    status: int
    output: str

    def _read(self, name: str) -> str:
        assert self.status == 0, self.output
        return (self.directory / name).read_text()

    def define(self, name: str) -> str | None:
        match = re.search(rf"^#define {name} (.*)$", self._read("config.h"), re.MULTILINE)
        return match and match[1]

    def variable(self, name: str) -> str:
        return re.search(rf"^{name} =(.*)$", self._read("Makefile"), re.MULTILINE)[1].strip()

    @property
    def archs(self) -> list[int]:
        return [int(arch) for arch in self.define("CUDAICA_CUDA_ARCHS").strip('"').split()]

    @property
    def summary(self) -> str:
        assert self.status == 0, self.output
        return self.output.split("configure: summary")[1]

    @property
    def error(self) -> str:
        assert self.status != 0, self.output
        assert not (self.directory / "Makefile").exists()
        return " ".join(self.output.split("configure: error: ", 1)[1].split())

    def make(self, *targets, env=None) -> str:
        assert self.status == 0, self.output
        return run("make", JOBS, *targets, cwd=self.directory, env=env).stdout


def configure_in(directory: Path, source: Path, *options, env=None) -> Build:
    directory.mkdir(parents=True, exist_ok=True)
    script = f"{os.path.relpath(source, directory)}/configure"
    result = run(script, *options, cwd=directory, env=env, check=False)
    return Build(directory, result.returncode, result.stdout)
