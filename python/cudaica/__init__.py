"""Independent component analysis of EEG and MEG, on an NVIDIA GPU or the CPU.

`cudaica.fit` decomposes an array, and `cudaica.mne.ICA` MNE-Python's recordings.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._doctor import doctor
from ._fit import fit
from ._library import decode, library
from ._options import Option, options
from .errors import (
    DataError,
    Error,
    GpuError,
    HostError,
    Note,
    OptionError,
    ResultWarning,
    TrainingError,
)
from .result import Result

__all__ = [
    "DataError",
    "Error",
    "GpuError",
    "HostError",
    "Note",
    "Option",
    "OptionError",
    "Result",
    "ResultWarning",
    "TrainingError",
    "doctor",
    "fit",
    "options",
]

__version__ = decode(library().cudaica_version())

if TYPE_CHECKING:
    from . import mne as mne
else:

    def __getattr__(name):
        """Imports MNE only on first use, as it is optional and slow to load."""
        if name == "mne":
            return import_module(".mne", __name__)
        raise AttributeError(f"module 'cudaica' has no attribute '{name}'")
