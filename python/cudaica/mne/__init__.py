"""cudaica's decompositions as MNE-Python's ICA objects."""

from importlib.util import find_spec

if not find_spec("mne"):
    raise ModuleNotFoundError("cudaica.mne needs MNE-Python: pip install mne", name="mne")

from ._ica import ICA
from ._results import read_results

__all__ = ["ICA", "read_results"]
