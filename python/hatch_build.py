"""Builds libcudaica with configure and make, and puts it in the wheel.

CUDAICA_CONFIGURE  options for configure, quoted as in a shell
CUDAICA_PREBUILT   a folder from scripts/release, whose programs are packed instead of building
JOBS               parallel compilers (default: one per core)
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

LIBRARY = "libcudaica.so.1"

# Each command, and the Debian package that has it.
AUTOTOOLS = {"autoreconf": "autoconf", "automake": "automake", "pkg-config": "pkg-config"}


def require(packages: dict[str, str]) -> None:
    missing = [command for command in packages if not shutil.which(command)]
    if missing:
        sys.exit(
            f"Building cudaica from source needs {', '.join(missing)}. On Debian and Ubuntu: "
            f"apt-get install {' '.join(packages[command] for command in missing)}"
        )


def run(*command: str, folder: Path) -> None:
    # sys.exit leaves the tool's own message last in pip's output, with no traceback after it.
    if subprocess.run(command, cwd=folder, check=False).returncode != 0:
        sys.exit(
            f"cudaica was not built: '{shlex.join(command)}' failed, as shown above. "
            "Options for configure go in the environment variable CUDAICA_CONFIGURE."
        )


def build_library(source: Path, folder: Path) -> Path:
    """Build in a folder directly under the source, and return the library's path."""
    if sys.platform != "linux":
        sys.exit("cudaica builds from source on Linux only. For Windows, install its wheel.")
    options = shlex.split(os.environ.get("CUDAICA_CONFIGURE", ""))
    has_configure = (source / "configure").exists()
    require({"make": "build-essential", **({} if has_configure else AUTOTOOLS)})
    if not has_configure:
        run("autoreconf", "--install", folder=source)
    # A relative path, because Automake refuses a source path with spaces.
    run("../configure", "--disable-command", *options, folder=folder)
    jobs = os.environ.get("JOBS") or len(os.sched_getaffinity(0))
    run("make", f"-j{jobs}", LIBRARY, folder=folder)
    return folder / LIBRARY


class CommandHook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        """A build from source has no command, and must not hide one that is on PATH."""
        if os.environ.get("CUDAICA_PREBUILT"):
            metadata["scripts"] = {"cudaica": "cudaica._command:main"}


class LibraryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # ctypes loads the library, so one wheel serves every Python.
        build_data["pure_python"] = False
        if prebuilt := os.environ.get("CUDAICA_PREBUILT"):
            build_data["tag"] = f"py3-none-{Path(prebuilt, 'platform').read_text('utf-8').strip()}"
            build_data["force_include"][str(Path(prebuilt, "package"))] = "cudaica"
            build_data["extra_metadata"][str(Path(prebuilt, "licenses"))] = "licenses"
            return

        build_data["tag"] = f"py3-none-{sysconfig.get_platform().replace('-', '_')}"
        source = Path(self.root)
        # Removed when Python exits, whether or not the build succeeds.
        self.scratch = tempfile.TemporaryDirectory(prefix="build-pip-", dir=source)
        library = build_library(source, Path(self.scratch.name))
        if version == "editable":
            shutil.move(library, source / "python/cudaica" / LIBRARY)
        else:
            build_data["force_include"][str(library)] = f"cudaica/{LIBRARY}"
