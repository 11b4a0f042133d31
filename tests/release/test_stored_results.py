"""Results that the release wrote are held to today's contract, and are still their recording's."""

import numpy as np
import pytest
from releases import as_release
from support import Exit, assert_close, contract, cudaica, read_matrix
from support.sets import chanlocs, write_set


@pytest.fixture(params=[8, 5], ids="{} components".format)
def folder(request, tmp_path):
    for name, (samples, labels) in contract.recordings().items():
        write_set(tmp_path / f"{name}.set", samples, chanlocs=chanlocs(labels=map(str, labels)))
    with as_release():
        pca = ["--pca", request.param] * (request.param < 8)
        cudaica("a.set", "--algorithm", "picard", *pca, cwd=tmp_path).succeeded()
    return tmp_path


def test_apply_takes_the_recording_and_a_copy_but_no_other(folder):
    weights = np.fromfile(folder / "a.wts", np.float32).reshape(8, -1).T.astype(float)
    unmixing = weights @ read_matrix(folder / "a.sph", 8)
    for name in "a", "spelled", "filtered":
        cudaica(
            "apply", "a", f"{name}.set", "--remove", 1, "-o", f"{name}.fdt", cwd=folder
        ).succeeded()
        samples = contract.recordings()[name][0]
        expected = samples - np.linalg.pinv(unmixing)[:, :1] @ unmixing[:1] @ samples
        assert_close(read_matrix(folder / f"{name}.fdt", 8), expected, 1e-5)
    cudaica("apply", "a", "other.set", "-o", "o.fdt", cwd=folder).failed(Exit.DATA, "another")


def test_only_their_own_recording_replaces_them(folder):
    cudaica("other.set", "-o", "a", cwd=folder).failed(Exit.OUTPUT, "another recording")
    (folder / "a.set").rename(folder / "moved.set")
    cudaica("moved.set", "-o", "a", cwd=folder).succeeded()
