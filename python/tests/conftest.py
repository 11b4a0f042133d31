"""The tests run against the installed package. CUDAICA names the command, and CUDAICA_SHARED the
folder with the public recordings."""

import os
import subprocess
from pathlib import Path

import pytest

os.environ["MPLBACKEND"] = "agg"


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore::cudaica.Note")


@pytest.fixture(scope="session")
def command():
    """Runs the command on the CPU, and returns the finished process."""
    if "CUDAICA" not in os.environ:
        pytest.skip("CUDAICA does not name the command")

    def run(*arguments, status=0, device="cpu"):
        line = [os.environ["CUDAICA"], *map(str, arguments)]
        line += ["--device", device] if device else []
        done = subprocess.run(line, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("CUDAICA_SHARED", "absent"), "data")
    if not folder.is_dir():
        pytest.skip("CUDAICA_SHARED does not name the folder with the public recordings")
    return folder.resolve()
