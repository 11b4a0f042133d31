"""Converts ICLabel's weights to the plain floats that src/core/describe/label_model.c reads.

Run it through scripts/label-model. The file holds three chains of four layers: for the image, the
spectrum and the autocorrelation. A layer is its kernel, as rows x columns x planes x outputs, and
then its bias, in little-endian float32.
"""

from __future__ import annotations

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

VERSION = "0.10.0"
NETWORK = "mne_icalabel/iclabel/network/assets/ICLabelNet.onnx"
NETWORK_SHA256 = "b7dc72bc3fa5960b2843fc6d5ba60add842b0a240c6371598be09b595182c04b"
MODEL_SHA256 = "2c7bf0832e8cdc64eda4328779e4822adcc6a9d1435c586ca10bb3c06132feed"
CREDIT = f"""iclabel.f32 holds the weights of ICLabel: Pion-Tonachini, Kreutz-Delgado and Makeig
(2019), NeuroImage 198, 181-197. They are rearranged from mne-icalabel {VERSION}, whose licence
follows.

"""


def is_sound(folder: Path) -> bool:
    model = folder / "iclabel.f32"
    return (
        model.is_file()
        and (folder / "iclabel.LICENSE").is_file()
        and hashlib.sha256(model.read_bytes()).hexdigest() == MODEL_SHA256
    )


def download() -> tuple[bytes, str]:
    """The network and its licence. Nothing in the wheel is installed or run."""
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", folder]
        only_wheel = ["--no-deps", "--only-binary=:all:", "--python-version=3.13"]
        if subprocess.run([*pip, *only_wheel, f"mne-icalabel=={VERSION}"], check=False).returncode:
            sys.exit(f"pip could not download mne-icalabel {VERSION}, which holds the model")
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            licence = wheel.read(f"mne_icalabel-{VERSION}.dist-info/licenses/LICENSE")
            return wheel.read(NETWORK), licence.decode()


def convert(network: bytes) -> bytes:
    import onnx

    stored = onnx.load_from_string(network).graph.initializer
    tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stored}
    last, bias = tensors["conv.weight"], tensors["conv.bias"]
    # The last layer sees each value of the two series in all 16 cells, so their weights add up.
    summed = last[:, 512:].astype("f8").sum(axis=(2, 3), keepdims=True)
    ends = {
        "img": (last[:, :512], bias),
        "psds": (summed[:, :100], bias - bias),
        "autocorr": (summed[:, 100:], bias - bias),
    }
    layers = []
    for branch, end in ends.items():
        names = [f"{branch}_conv.conv{depth}" for depth in (1, 2, 3)]
        layers += [(tensors[f"{name}.weight"], tensors[f"{name}.bias"]) for name in names] + [end]
    return b"".join(
        kernel.transpose(2, 3, 1, 0).astype("<f4").tobytes() + offsets.astype("<f4").tobytes()
        for kernel, offsets in layers
    )


def fetch(folder: Path) -> None:
    network, licence = download()
    if hashlib.sha256(network).hexdigest() != NETWORK_SHA256:
        sys.exit(f"the network in mne-icalabel {VERSION} has the wrong checksum")
    model = convert(network)
    if hashlib.sha256(model).hexdigest() != MODEL_SHA256:
        sys.exit("the converted model has the wrong checksum")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "iclabel.LICENSE").write_text(CREDIT + licence, "utf-8")
    # A running job maps the file, so an old one must be replaced, and not overwritten.
    (folder / "iclabel.f32.new").write_bytes(model)
    (folder / "iclabel.f32.new").replace(folder / "iclabel.f32")
    print(f"ICLabel's model is in {folder}")


if __name__ == "__main__":
    if sys.argv[1] == "check":
        sys.exit(not is_sound(Path(sys.argv[2])))
    fetch(Path(sys.argv[2]))
