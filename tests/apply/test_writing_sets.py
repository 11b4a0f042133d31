"""`cudaica apply` on sets, and the sets that it writes, as SciPy reads them."""

import resource

import numpy as np
import pytest
from support import Exit, assert_close, cudaica, known_mixture, read_matrix, shared_file
from support.applying import (
    LABELS,
    QUICK,
    SAMPLES,
    apply,
    contents,
    decompose_floats,
    decompose_set,
    labelled_set,
    load_set,
    matrices,
    without,
)
from support.sets import EMPTY, built_for_tests, need_matio, write_set

OWN_FIELDS = {
    "subject": "M\u00fcller \u03b1",
    "event": [{"type": "go", "latency": 10.5}, {"type": 7, "latency": EMPTY}],
    "lab_notes": {"counts": np.int16([[1, 2], [3, 4]]), "deeper": {"text": ""}},
}


def flat(data):
    return data.reshape(len(data), -1, order="F")


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("version", ["v6", "v7", "v7.3"])
@pytest.mark.parametrize(("store", "epochs"), [("float32", 1), ("float64", 5), (".fdt", 5)])
def test_every_layout_keeps_its_fields(tmp_path, version, whole, store, epochs):
    decompose_set(tmp_path, version=version, whole=whole, store=store, epochs=epochs, **OWN_FIELDS)
    assert apply(tmp_path, "s", "s.set", "--remove", "1,4", "-o", "o.set").succeeded().stderr == ""
    written = load_set(tmp_path / "o.set")
    assert written["subject"] == OWN_FIELDS["subject"]
    assert [event["type"] for event in written["event"]] == ["go", 7]
    assert written["event"][0]["latency"] == 10.5 and written["event"][1]["latency"].size == 0
    assert written["lab_notes"]["counts"].tolist() == [[1, 2], [3, 4]]
    assert written["lab_notes"]["counts"].dtype == np.int16
    assert [channel["labels"] for channel in written["chanlocs"]] == LABELS
    assert (written["pnts"], written["trials"], written["srate"]) == (3000 / epochs, epochs, 250)
    if store == ".fdt":
        assert written["data"] == written["datfile"] == "o.fdt"
        samples = read_matrix(tmp_path / "o.fdt", 6)
    else:
        samples = flat(written["data"])
        assert samples.dtype == store and not (tmp_path / "o.fdt").exists()
    assert_close(samples, without(tmp_path, [1, 4]), 1e-12 if store == "float64" else 1e-6)


@pytest.mark.parametrize("whole", [False, True])
def test_build_without_hdf5_reads_v73_through_matio(tmp_path, monkeypatch, whole):
    decompose_set(tmp_path, version="v7.3", whole=whole, epochs=5, **OWN_FIELDS)
    apply(tmp_path, "s", "s.set", "--remove", 1, "-o", "o.set").succeeded()
    expected = load_set(tmp_path / "o.set")
    monkeypatch.setenv("CUDAICA", str(built_for_tests("cudaica-without-hdf5")))
    run = apply(tmp_path, "s", "s.set", "--remove", 1, "-o", "o.set").succeeded()
    assert "without HDF5" in run.stdout
    written = load_set(tmp_path / "o.set")
    for field in "data", "subject", "event", "chanlocs", "lab_notes":
        np.testing.assert_equal(written[field], expected[field])


def test_channels_are_matched_by_label(tmp_path):
    decompose_set(tmp_path)
    order, heart = [4, 2, 0, 5, 1, 3], np.arange(3000.0)
    labels = ["ECG", *(f"EEG {LABELS[i].upper()}-Ref" for i in order)]
    labelled_set(tmp_path / "r.set", np.vstack([heart, SAMPLES[order]]), labels)
    assert apply(tmp_path, "s", "r.set", "--remove", 2, "-o", "o.set").succeeded().stderr == ""
    written = load_set(tmp_path / "o.set")
    assert np.array_equal(written["data"][0], heart)
    assert_close(written["data"][1:], without(tmp_path, [2])[order], 1e-6)

    assert written["icachansind"].tolist() == [2, 3, 4, 5, 6, 7]
    unmixing, maps = matrices(tmp_path)
    kept = [0, 2, 3, 4, 5]
    sizes = np.sqrt(np.mean(maps[:, kept] ** 2, axis=0))
    assert_close(written["icawinv"], maps[order][:, kept] / sizes, 1e-6)
    attached = written["icaweights"] @ written["icasphere"]
    assert_close(attached, unmixing[kept][:, order] * sizes[:, None], 1e-6)


@pytest.mark.parametrize(
    ("labels", "phrase"),
    [
        (["Fp1", "Fp2", "C3", "Cz", "O1", "O2"], "lacks 1 of the 6 channels"),
        (["Fp2", "Fp2", "C3", "C4", "O1", "O2", "Fp1"], "several have the label 'Fp2'"),
        ([""] * 7, "without a label"),
    ],
)
def test_channels_that_cannot_be_matched(tmp_path, labels, phrase):
    decompose_set(tmp_path)
    labelled_set(tmp_path / "r.set", np.vstack([SAMPLES, SAMPLES])[: len(labels)], labels)
    apply(tmp_path, "s", "r.set", "--force", "-o", "o.set").failed(Exit.DATA, phrase)


def test_epochs_of_the_session_are_known_and_those_of_another_head_are_not(tmp_path):
    decompose_set(tmp_path)
    for name, samples in ("own", SAMPLES), ("other", known_mixture(6, 3000, seed=2)[0]):
        epochs = [samples[:, first : first + 200] for first in range(0, 2800, 300)]
        joined = np.hstack([epoch - epoch[:, :20].mean(axis=1, keepdims=True) for epoch in epochs])
        labelled_set(tmp_path / f"{name}.set", joined, epochs=len(epochs))
    assert apply(tmp_path, "s", "own.set", "-o", "o.set").succeeded().warnings == []
    apply(tmp_path, "s", "other.set", "-o", "o.set").failed(Exit.DATA, "another recording")


def test_a_few_seconds_of_epochs_are_known(tmp_path):
    whole, epochs = (
        shared_file(f"data/sets/bv_export_bv_txt_bin_multi{end}.set") for end in ("", "_epoched")
    )
    need_matio()
    as_given = ("--highpass", "off", "--reject", "off")
    cudaica(whole, "-o", tmp_path / "s", *QUICK, *as_given, "--tolerance", 1e-2).succeeded()
    assert apply(tmp_path, "s", epochs, "-o", "o.fdt").succeeded().warnings == []


def test_each_run_of_a_session_is_known_though_training_was_filtered(tmp_path):
    order = [5, 4, 3, 2, 1, 0]
    labelled_set(tmp_path / "a.set", SAMPLES[:, :1800])
    labelled_set(tmp_path / "b.set", SAMPLES[order, 1800:] + 50, LABELS[::-1])
    cudaica("a.set", "b.set", "-o", "s", "--highpass", 1, *QUICK, cwd=tmp_path).succeeded()
    (tmp_path / "b.set").rename(tmp_path / "moved.set")
    for run, output in ("a.set", "first.fdt"), ("moved.set", "o.fdt"):
        assert apply(tmp_path, "s", run, "--remove", 1, "-o", output).succeeded().stderr == ""
    expected = without(tmp_path, [1], SAMPLES[:, 1800:] + 50)[order]
    assert_close(read_matrix(tmp_path / "o.fdt", 6), expected, 1e-6)
    apply(tmp_path, "s", "moved.set", "-o", "a.set").failed(Exit.OUTPUT, "would overwrite")


def test_nothing_of_earlier_components_is_left(tmp_path):
    earlier = {
        "icaweights": np.eye(6),
        "icasphere": 2 * np.eye(6),
        "icaact": SAMPLES,
        "etc": {"ic_classification": {"ICLabel": 1}, "icaweights_beforerms": 1, "mine": 3},
        "dipfit": {"model": [{"rv": 0.1}] * 6, "coordformat": "MNI"},
        "reject": {"gcompreject": np.ones(6), "icarejmanual": 1, "rejthresh": 0},
        "stats": {"compenta": np.ones(6), "jp": 4},
    }
    decompose_set(tmp_path, **earlier)
    apply(tmp_path, "s", "s.set", "--remove", 3, "-o", "o.set").succeeded()
    written = load_set(tmp_path / "o.set")
    etc, reject, stats = written["etc"], written["reject"], written["stats"]
    assert {name for name in etc if not name.startswith("old")} == {"mine", "cudaica_apply"}
    assert etc["cudaica_apply"] == {"results": "s", "removed": 3}
    assert np.array_equal(etc["oldicasphere"], 2 * np.eye(6))
    assert written["dipfit"] == {"coordformat": "MNI"}
    assert reject["gcompreject"].tolist() == [0] * 5 and reject["rejthresh"] == 0
    assert written["icaact"].size == reject["icarejmanual"].size == stats["compenta"].size == 0
    assert stats["jp"] == 4


def test_removing_every_component_leaves_no_decomposition(tmp_path):
    decompose_set(tmp_path)
    apply(tmp_path, "s", "s.set", "--remove", "1-6", "-o", "o.set").succeeded()
    written = load_set(tmp_path / "o.set")
    assert np.abs(written["data"]).max() < 1e-6
    assert written["icaweights"].size == written["icachansind"].size == 0


def test_raw_floats_become_a_set(tmp_path):
    need_matio()
    decompose_floats(tmp_path)
    apply(tmp_path, "s", "s.fdt", "-o", "o.set").succeeded().warned("--srate")
    assert np.array_equal(load_set(tmp_path / "o.set")["data"], SAMPLES)
    assert apply(tmp_path, "s", "s.fdt", "--srate", 200, "-o", "o.set").succeeded().stderr == ""
    assert load_set(tmp_path / "o.set")["srate"] == 200


@pytest.mark.parametrize("output", ["s.set", "s.fdt", "s.SET"])
def test_neither_file_of_a_set_is_replaced(tmp_path, output):
    decompose_set(tmp_path, store=".fdt")
    before = contents(tmp_path)
    apply(tmp_path, "s", "s.set", "-o", output).failed(Exit.OUTPUT, "would overwrite")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("store", ["float32", ".fdt"])
def test_a_failed_write_leaves_nothing(tmp_path, store):
    decompose_set(tmp_path)
    write_set(tmp_path / "r.set", SAMPLES, store=store, times=np.zeros(20000))
    before = contents(tmp_path)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    apply(tmp_path, "s", "r.set", "-o", "o.set", preexec_fn=limit).failed(Exit.OUTPUT, "too large")
    assert contents(tmp_path) == before
