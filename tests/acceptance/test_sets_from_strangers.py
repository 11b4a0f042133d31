"""HDF5 lets a v7.3 set point into other files, whose contents must not reach a cleaned set."""

import numpy as np
import pytest
from support import Exit, cudaica, known_mixture
from support.sets import decompose, write_set

h5py = pytest.importorskip("h5py")

PRIVATE = np.frombuffer(b"a private file", np.uint8).reshape(-1, 1)


def add_field(path, way):
    raw, other = path.with_name("private"), path.with_name("private.h5")
    PRIVATE.tofile(raw)
    with h5py.File(other, "w") as file:
        file["notes"] = PRIVATE
        file["notes"].attrs["MATLAB_class"] = np.bytes_("uint8")
    with h5py.File(path, "r+") as file:
        if way == "link":
            file["notes"] = h5py.ExternalLink(other, "notes")
            return
        if way == "virtual":
            layout = h5py.VirtualLayout(PRIVATE.shape, np.uint8)
            layout[:] = h5py.VirtualSource(other, "notes", PRIVATE.shape)
            file.create_virtual_dataset("notes", layout)
        elif way == "storage":
            file.create_dataset("notes", PRIVATE.shape, np.uint8, external=raw)
        else:
            file["notes"] = PRIVATE
        file["notes"].attrs["MATLAB_class"] = np.bytes_("uint8")


@pytest.mark.parametrize("way", ["inside", "link", "virtual", "storage"])
def test_only_what_is_inside_a_set_is_copied(tmp_path, way):
    path = write_set(tmp_path / "s.set", known_mixture()[0], version="v7.3")
    add_field(path, way)
    decompose(path)
    run = cudaica("apply", "s", "s.set", "--force", "-o", "o.set", cwd=tmp_path)
    if way == "inside":
        run.succeeded()
        assert PRIVATE.tobytes() in (tmp_path / "o.set").read_bytes()
    else:
        run.failed(Exit.DATA, "damaged")
        assert not (tmp_path / "o.set").exists()
