"""The one table of cases for every reader of stored results: apply, compare, Python and the plugin.

build() writes NAME.set for each recording and the results of each stem into one folder.
"""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from support import cudaica, known_mixture, read_matrix
from support.sets import EMPTY, chanlocs, write_set

LABELS = ["Fp1", "Fp2", "F3", "F4", "C3", "C4", "O1", "O2"]
RATE, LENGTH = 100, 4000
ANOTHER, LENGTH_DIFFERS, MIXED = "does not separate", "its length", "different jobs"


class Case(NamedTuple):
    stem: str
    recording: str
    refusal: str | None = None  # a phrase of the error
    can_be_forced: bool = False
    estimates: bool = False  # a warning says that the maps are not known exactly

    def __str__(self):
        return f"{self.stem}-on-{self.recording}"


RELEASES = ("", "_second", "_first")  # the reports of today, of 8744af1 and of fc68030
CASES = [
    *(Case(f"a{release}", "a") for release in RELEASES),
    *(Case(f"a{release}", "filtered") for release in RELEASES),
    *(Case(f"a{release}", "other", ANOTHER, True) for release in RELEASES),
    *(Case(f"other_weights{release}", "a", MIXED) for release in RELEASES),
    *(Case(f"other_weights{release}", "filtered", MIXED) for release in RELEASES),
    Case("a", "epoched"),
    Case("a", "b", LENGTH_DIFFERS, True),
    Case("a", "rereferenced", ANOTHER, True),
    Case("rerun_weights", "a", MIXED),
    Case("other_maps", "a", MIXED),
    *(Case(stem, run) for stem in ("joined", "joined_second") for run in ("a", "b", "a_then_b")),
    Case("joined", "other", ANOTHER, True),
    Case("joined", "dead", "C3 is flat"),
    Case("a", "nearly_dead", "C3 is flat"),
    Case("a", "spelled"),
    Case("spelled", "a"),
    Case("a", "shuffled"),
    Case("a", "lacking", "'C3'"),
    Case("a", "ambiguous", "several have the label"),
    # Its components are far from independent, so only its very samples tell its recording.
    *(Case(stem, "a") for stem in ("untrained", "untrained_second")),
    Case("untrained", "spelled"),
    # Fewer components than channels, and no .winv.
    *(Case(f"reduced{release}", "a") for release in RELEASES[1:]),
    *(Case(f"reduced{release}", "filtered", estimates=True) for release in RELEASES[1:]),
    Case("unlike_second", "unlike"),
    Case("unlike_second", "unlike_filtered"),
]


def recordings() -> dict[str, tuple[np.ndarray, list[str]]]:
    """The samples and labels of each. "a" and "b" are two runs of one head."""
    both = known_mixture(8, 2 * LENGTH - 1000, sub_gaussian=0)[0]
    a, b = both[:, :LENGTH], both[:, LENGTH:]

    def filtered(samples):
        return samples - 0.7 * np.roll(samples, 1, axis=1)

    def with_c3(samples, gain):
        return samples * np.where(np.array(LABELS) == "C3", gain, 1)[:, None]

    # Six channels share an average reference and large offsets, and are 1400 times the others.
    unlike = np.vstack([a[:6] + 300 * np.arange(6)[:, None], a[6:] / 1400])
    unlike[:6] -= unlike[:6].mean(axis=0)
    order = [7, 2, 0, 1, 6, 5, 3, 4]
    spelled = ["Fp1.", "EEG Fp2-Ref", "F3_REF", "f4..", "EEG-C3", "eeg c4.:ref", "O1 Ref", "EEG:O2"]
    return {
        "a": (a, LABELS),
        "b": (b, LABELS),
        "a_then_b": (both, LABELS),
        "filtered": (filtered(a), LABELS),
        "epoched": (a[:, :3000], LABELS),
        "other": (known_mixture(8, LENGTH, sub_gaussian=0, seed=2)[0], LABELS),
        "rereferenced": (a - a.mean(axis=0), LABELS),
        "dead": (with_c3(b, 0), LABELS),
        "nearly_dead": (with_c3(a, 1e-3), LABELS),
        "spelled": (a, spelled),
        "shuffled": (
            np.vstack([a[order], b[:1].repeat(2, 1)[:, :LENGTH]]),
            [*np.take(spelled, order), "Cz"],
        ),
        "lacking": (np.delete(a, 4, axis=0), [name for name in LABELS if name != "C3"]),
        "ambiguous": (np.vstack([a, a[:1]]), [*spelled, "FP1-REF"]),
        "unlike": (unlike, LABELS),
        "unlike_filtered": (filtered(unlike), LABELS),
    }


def _copy(folder: Path, stem: str, copy: str, **swapped: str) -> None:
    for end in "wts", "sph", "winv", "json":
        shutil.copy(folder / f"{swapped.get(end, stem)}.{end}", folder / f"{copy}.{end}")


def _age(folder: Path, stem: str, keeps_maps=False) -> None:
    """Makes copies with only the fields that the releases wrote. The .winv stays, as a stranger."""
    report = json.loads((folder / f"{stem}.json").read_text())
    del report["input"]["stamp"], report["input"]["probes"]
    if not keeps_maps:
        report["settings"]["MixingFile"] = None
    _copy(folder, stem, f"{stem}_second")
    (folder / f"{stem}_second.json").write_text(json.dumps(report))
    del report["input"]["runs"], report["settings"]["MixingFile"]
    for field in "output_checksum", "channel_means", "preparation", "left_out", "verdict", "notes":
        del report[field]
    _copy(folder, stem, f"{stem}_first")
    (folder / f"{stem}_first.json").write_text(json.dumps(report))


def build(folder: Path) -> Path:
    for name, (samples, labels) in recordings().items():
        epochs = 10 if name == "epoched" else 1
        events = [
            {"type": "go", "latency": 300 * k + 1, "epoch": k + 1, "duration": 0}
            for k in range(epochs)
        ]
        write_set(
            folder / f"{name}.set",
            samples,
            epochs=epochs,
            srate=RATE,
            xmin=0,
            xmax=(samples.shape[1] // epochs - 1) / RATE,
            chanlocs=chanlocs(labels=[str(label) for label in labels]),
            event=events,
            epoch=[{"event": k + 1, "eventtype": "go", "eventlatency": 0} for k in range(epochs)]
            if epochs > 1
            else EMPTY,
        )

    def decompose(stem, *arguments):
        plain = ("--algorithm", "picard", "--highpass", "off", "--reject", "off")
        cudaica("-o", stem, *plain, *arguments, cwd=folder).succeeded()

    for name in "a", "other", "spelled", "unlike":
        decompose(name, f"{name}.set", "--pca", 7 if name == "unlike" else "auto")
    decompose("rerun", "a.set", "--tolerance", 1e-2)
    decompose("joined", "a.set", "b.set")
    decompose("reduced", "a.set", "--pca", 5)
    decompose("untrained", "a.set", "--sphering", "none", "--maxsteps", 1)
    report = json.loads((folder / "untrained.json").read_text())
    report.update(verdict="sound", converged=True)
    (folder / "untrained.json").write_text(json.dumps(report))
    _copy(folder, "a", "other_weights", wts="other", sph="other", winv="other")
    _copy(folder, "a", "rerun_weights", wts="rerun", winv="rerun")
    _copy(folder, "a", "other_maps", winv="other")
    for stem in "a", "other_weights", "joined", "reduced", "untrained", "unlike":
        _age(folder, stem, keeps_maps=stem == "joined")
    return folder


def without_first(folder: Path, case: Case) -> np.ndarray:
    """The case's recording less the projection of component 1, by the job's own maps."""
    samples, labels = recordings()[case.recording]
    samples = samples.astype(np.float32).astype(np.float64)
    rows = [
        next(k for k, label in enumerate(labels) if name.upper() in label.upper())
        for name in LABELS
    ]
    maps = read_matrix(folder / f"{case.stem}.winv", 8)
    weights = read_matrix(folder / f"{case.stem}.wts", maps.shape[1])
    unmixing = weights @ read_matrix(folder / f"{case.stem}.sph", 8)
    samples[rows] -= maps[:, :1] @ unmixing[:1] @ samples[rows]
    return samples


def assert_cleaned(folder: Path, case: Case, cleaned: np.ndarray) -> None:
    """Each channel to its own size, and apart from its mean, which MNE keeps."""
    samples = recordings()[case.recording][0]
    errors = (cleaned - without_first(folder, case)).std(axis=1) / samples.std(axis=1)
    assert errors.max() <= (2e-3 if case.recording.startswith("unlike") else 1e-5), errors
