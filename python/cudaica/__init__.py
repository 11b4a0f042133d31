"""Independent component analysis of EEG and MEG, on an NVIDIA GPU or the CPU.

`cudaica.fit` decomposes an array, and `cudaica.mne.ICA` MNE-Python's recordings.
"""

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
    "fit",
    "options",
]

__version__ = decode(library().cudaica_version())
