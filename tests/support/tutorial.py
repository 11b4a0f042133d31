"""EEGLAB's tutorial set, with components in a known order."""

import numpy as np

from support import cudaica, shared_file, write_matrix
from support.sets import need_matio


def run_tutorial_from_binica(folder, maxsteps):
    """The results have the stem r."""
    need_matio()
    weights = np.fromfile(shared_file("data/reference/real32.binica.wts")).reshape(32, 32).T
    write_matrix(folder / "start", weights)
    options = ["-o", "r", "--weightsinfile", "start", "--maxsteps", maxsteps, "--channels", "1-32"]
    cudaica(shared_file("data/eeglab/eeglab_data.set"), *options, cwd=folder).succeeded()
