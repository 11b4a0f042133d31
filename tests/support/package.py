"""The Python package of this checkout, on the library that lies beside the command."""

import importlib
from pathlib import Path

import pytest

from support import binary


def import_package():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).resolve().parents[2] / "python")
        patch.setenv("CUDAICA_LIBRARY", str(Path(binary()).with_name("libcudaica.so.1")))
        return importlib.import_module("cudaica")
