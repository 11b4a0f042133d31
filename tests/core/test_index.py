"""The stability index, through the library, against SciPy's clustering of the same runs."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import DEVICE, assert_close, binary, known_mixture

hierarchy = pytest.importorskip("scipy.cluster.hierarchy")

FIT = """
import pickle, sys, numpy
from ctypes import CDLL, POINTER, byref, c_double, c_int64, c_void_p
library = CDLL(sys.argv[1])
library.cudaica_data_new.restype = library.cudaica_options_new.restype = c_void_p
library.cudaica_array.restype = POINTER(c_double)
x, options = pickle.load(sys.stdin.buffer)
layout = map(c_int64, (*x.shape, x.shape[1], 1))
data = c_void_p(library.cudaica_data_new(c_void_p(x.ctypes.data), 8, *layout))
chosen, result, arrays = c_void_p(library.cudaica_options_new()), c_void_p(), {}
for name, value in options.items():
    assert library.cudaica_options_set(chosen, name.encode(), str(value).encode()) == 0
assert library.cudaica_fit(data, chosen, byref(result)) == 0
for name in ("unmixing", "bootstrap_unmixing", "stability", "start_log_likelihoods"):
    rows, columns = c_int64(), c_int64()
    if values := library.cudaica_array(result, name.encode(), byref(rows), byref(columns)):
        arrays[name] = numpy.ctypeslib.as_array(values, (rows.value, columns.value)).squeeze()
pickle.dump(arrays, sys.stdout.buffer)
"""


def fit(data, **options):
    """In a process of its own, into which a library built with sanitizers can load them."""
    library = Path(binary()).with_name("libcudaica.so.1")
    needed = subprocess.run(["ldd", library], capture_output=True, text=True, check=True).stdout
    sanitizers = [word for word in needed.split() if word.startswith("/") and "san.so" in word]
    environment = {
        **os.environ,
        "LD_PRELOAD": " ".join(sanitizers),
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    given = pickle.dumps((np.ascontiguousarray(data), {"device": DEVICE, **options}))
    done = subprocess.run(
        [sys.executable, "-c", FIT, library],
        input=given,
        env=environment,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


def plain_index(data, result):
    n = len(result["unmixing"])
    rows = np.vstack([result["unmixing"], result["bootstrap_unmixing"]])
    similarity = np.abs(np.corrcoef(rows @ data))
    tree = hierarchy.linkage(1 - similarity[np.triu_indices(len(rows), 1)], "average")
    labels = hierarchy.fcluster(tree, n, "maxclust")
    index = []
    for label in labels[:n]:
        members = labels == label
        size = members.sum()
        within = (similarity[np.ix_(members, members)].sum() - size) / max(1, size * (size - 1))
        index.append(within - similarity[np.ix_(members, ~members)].mean())
    return np.array(index)


@pytest.mark.parametrize("pca", [0, 7])
def test_index_equals_scipys(pca):
    random = np.random.default_rng(3)
    sources = np.vstack([random.laplace(size=(3, 1500)), random.normal(size=(7, 1500))])
    data = random.normal(size=(10, 10)) @ sources
    result = fit(data, algorithm="picard", bootstraps=12, pca=pca, tolerance=1e-4, posact="on")
    assert result["bootstrap_unmixing"].shape == (12 * (pca or 10), 10)
    assert np.ptp(result["stability"]) > 0.3
    assert_close(result["stability"], plain_index(data, result), 1e-10)


def test_the_number_of_threads_changes_no_byte():
    options = {"bootstraps": 5, "starts": 3, "maxsteps": 20, "seed": 7}
    one, several = (fit(known_mixture()[0], threads=count, **options) for count in (1, 4))
    for name in ("unmixing", "bootstrap_unmixing", "stability", "start_log_likelihoods"):
        assert np.isfinite(one[name]).all()
        assert np.array_equal(one[name], several[name])
