"""Decomposes small recordings, applies the results and reads what was written."""

import numpy as np
import pytest

from support import cudaica, known_mixture, read_matrix, write_matrix
from support.sets import chanlocs, read_report, write_set

LABELS = ["Fp1", "Fp2", "C3", "C4", "O1", "O2"]
SAMPLES = known_mixture(6, 3000)[0]
QUICK = ("--algorithm", "picard")


def decompose_floats(folder, samples=SAMPLES, *options, stem="s", dtype=np.float32):
    """Leaves STEM.fdt and its results, with the maps only if the options ask for them."""
    write_matrix(folder / f"{stem}.fdt", samples, dtype)
    files = {"datafile": "fdt", "weightsoutfile": "wts", "spherefile": "sph", "reportfile": "json"}
    names = [word for key, end in files.items() for word in (f"--{key}", f"{stem}.{end}")]
    shape = ("--chans", samples.shape[0], "--frames", samples.shape[1])
    cudaica(*names, *shape, *QUICK, *options, cwd=folder).succeeded()


def labelled_set(path, samples=SAMPLES, labels=LABELS, **fields):
    return write_set(path, samples, chanlocs=chanlocs(labels=labels), **fields)


def decompose_set(folder, samples=SAMPLES, *options, **fields):
    cudaica(labelled_set(folder / "s.set", samples, **fields), *QUICK, *options).succeeded()


def apply(folder, *arguments, **how):
    return cudaica("apply", *arguments, cwd=folder, device=None, **how)


def matrices(folder):
    """The unmixing and the maps, which are its inverse unless the job wrote them."""
    report = read_report(folder / "s.json")
    components, channels = report["components"], len(report["channels_used"])
    dtype = np.dtype(report["output_datatype"])
    unmixing = read_matrix(folder / "s.wts", components, dtype)
    unmixing = unmixing @ read_matrix(folder / "s.sph", channels, dtype)
    if (folder / "s.winv").exists():
        return unmixing, read_matrix(folder / "s.winv", channels, dtype)
    return unmixing, np.linalg.inv(unmixing)


def without(folder, components, samples=SAMPLES):
    unmixing, maps = matrices(folder)
    chosen = np.array(components) - 1
    return samples - maps[:, chosen] @ (unmixing[chosen] @ samples)


def load_set(path) -> dict:
    return pytest.importorskip("scipy.io").loadmat(path, simplify_cells=True)


def contents(folder) -> dict:
    return {path.name: path.read_bytes() for path in folder.iterdir()}
