"""The downloads in the folder that CUDAICA_DIST names, unpacked as a user would."""

import os
import shutil
from pathlib import Path

import pytest

# Users' folders are not named for a shell's convenience.
AWKWARD = "Zoë's 脑电 & 100% (new)"


def download(pattern: str) -> Path:
    folder = os.environ.get("CUDAICA_DIST") or pytest.skip("CUDAICA_DIST names no folder")
    (path,) = Path(folder).glob(f"cudaica-*{pattern}")
    return path


def unpack(pattern: str, factory: pytest.TempPathFactory) -> Path:
    """Returns the one folder that the archive holds. Like MATLAB, Python unzips without modes."""
    place = factory.mktemp("download") / AWKWARD
    shutil.unpack_archive(download(pattern), place)
    (folder,) = place.iterdir()
    return folder
