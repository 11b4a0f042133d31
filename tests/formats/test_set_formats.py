"""Every way in which a set is stored gives the same samples, and a broken one a clear error."""

import fcntl

import numpy as np
import pytest
from support import Exit, cudaica, known_mixture, shared_file, write_matrix
from support.sets import (
    EMPTY,
    assert_refused,
    chanlocs,
    checksum,
    decompose,
    need_matio,
    read_report,
    write_mat,
    write_set,
)

DATA = known_mixture(5, 18000)[0]
OTHER = known_mixture(5, 18000, seed=2)[0]
LABELS = ["Fp1", "Öz", "left ear", "", "µ→😀"]
VERSIONS = ["v6", "v7", "v7.3"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rest.set"


@pytest.mark.parametrize("epochs", [1, 6])
@pytest.mark.parametrize("store", ["float32", "float64", ".fdt", ".dat"])
@pytest.mark.parametrize("whole", [False, True], ids=["fields", "struct"])
@pytest.mark.parametrize("version", VERSIONS)
def test_variant_gives_its_samples_and_labels(path, version, whole, store, epochs):
    sensors = chanlocs(labels=LABELS, theta=[EMPTY, 0, 10, 20, 30])
    write_set(
        path, DATA, version=version, whole=whole, store=store, epochs=epochs, chanlocs=sensors
    )
    dtype = "float64" if store == "float64" else "float32"
    report = decompose(path, maxsteps=0)
    described = report["input"]
    assert described.pop("files") == list(dict.fromkeys([path.name, described["samples_file"]]))
    assert [(run["file"], run["samples"]) for run in described.pop("runs")] == [
        (path.name, described["samples"])
    ]
    del described["stamp"], described["probes"]
    assert described == {
        "file": path.name,
        "samples_file": (path.with_suffix(store) if store[0] == "." else path).name,
        "channels": 5,
        "frames": 18000 // epochs,
        "epochs": epochs,
        "samples": 18000,
        "sample_rate": 250,
        "datatype": dtype,
        "checksum": checksum(DATA, dtype),
    }
    assert report["channel_labels"] == LABELS
    assert report["output_datatype"] == dtype
    assert path.with_suffix(".wts").stat().st_size == 25 * np.dtype(dtype).itemsize
    chosen = decompose(path, "--channels", "2,4-5", maxsteps=0)
    assert chosen["input"]["checksum"] == checksum(DATA[[1, 3, 4]], dtype)


@pytest.mark.parametrize(
    ("name", "frames", "epochs", "mean", "deviation"),
    [
        ("bv_export_bv_txt_bin_multi", 4722, 1, -1259.7757, 90.3172),
        ("bv_export_bv_txt_bin_multi2", 4722, 1, -1259.7757, 90.3172),
        ("bv_export_bv_txt_bin_multi3", 4722, 1, -1259.7757, 90.3172),
        ("derived_v7_compressed", 4722, 1, -1259.7757, 90.3172),
        ("bv_export_bv_txt_bin_multi_epoched", 102, 12, -1258.2290, 92.1371),
        ("bv_export_bv_txt_bin_multi_epoched_one", 614, 4, -1256.0030, 81.1027),
    ],
)
def test_set_saved_by_eeglab_agrees_with_mne(tmp_path, name, frames, epochs, mean, deviation):
    need_matio()
    source = shared_file(f"data/sets/{name}.set")
    run = cudaica(source, "-o", tmp_path / "all", "--maxsteps", 1, "--channels", "1-34")
    run.succeeded().noted("13 (M1), 19 (M2), 33 (HEOG), 34 (VEOG) are flat")
    found = read_report(tmp_path / "all.json")["input"]
    assert (found["channels"], found["frames"], found["epochs"]) == (34, frames, epochs)

    # The samples are in the file as they are, so the checksum can find them.
    plain = shared_file("data/sets/bv_export_bv_txt_bin_multi2.set")
    stored = np.fromfile(
        plain if "compressed" in name else tmp_path / found["samples_file"], np.float32
    )
    count = 34 * frames * epochs
    runs = (stored[start : start + count] for start in range(len(stored) - count + 1))
    plausible = (run for run in runs if -2000 < run[0] < -500)
    samples = next(run for run in plausible if checksum(run) == found["checksum"])
    first = samples[::34].astype(float)
    assert abs(first.mean() - mean) < 1e-3 and abs(first.std() - deviation) < 1e-3


@pytest.mark.parametrize("whole", [False, True], ids=["fields", "struct"])
@pytest.mark.parametrize("version", VERSIONS)
def test_thousands_of_events_change_nothing(path, version, whole):
    how = {"version": version, "whole": whole, "chanlocs": chanlocs(labels=LABELS)}
    if "without HDF5" in cudaica(write_set(path, DATA, **how), "--maxsteps", 3).stdout:
        pytest.skip("matio alone would take minutes")
    plain = read_report(path.with_suffix(".json"))
    events = [{"type": f"S{i % 9}", "latency": 6 * i, "duration": EMPTY} for i in range(3000)]
    report = decompose(write_set(path, DATA, event=events, urevent=events[:100], **how))
    assert report["input"]["checksum"] == checksum(DATA)
    del report["input"]["stamp"], plain["input"]["stamp"]  # of the file's bytes, events and all
    assert {**report, "seconds": None} == {**plain, "seconds": None}


@pytest.mark.parametrize("whole", [False, True], ids=["fields", "struct"])
def test_every_version_gives_the_same_maps(path, whole):
    sensors = chanlocs(
        labels=LABELS,
        type=["EEG", "EEG", "EEG", "EEG", "EOG"],
        theta=[0, np.int16(90), EMPTY, EMPTY, 30],
        radius=[np.float32(0.4), 0.3, EMPTY, {"odd": 1}, 0.5],
        X=[EMPTY, EMPTY, -3, 1, 0],
        Y=[EMPTY, EMPTY, 1, 4, 0],
        Z=[EMPTY, EMPTY, 2, 2, 0],
    )

    def maps(version, nose):
        write_set(path, DATA, version=version, whole=whole, chanlocs=sensors, chaninfo=nose)
        assert decompose(path, "--channels", "EEG")["channels_used"] == [1, 2, 3, 4]
        page = path.with_suffix(".html").read_text()
        return [rest.partition("</svg>")[0] for rest in page.split('<svg class="map"')[1:]]

    turned = {"nosedir": "+Y"}
    assert maps("v7.3", turned) == maps("v7", turned) == maps("v6", turned) != maps("v7.3", EMPTY)


@pytest.mark.parametrize("version", VERSIONS)
def test_counts_may_be_integers_and_trailing_blanks_are_dropped(path, version):
    sensors = chanlocs(labels=[b"C3  ", "C4  ", "a", "b", "c"])
    counts = {"nbchan": np.int64(5), "pnts": np.int16(18000)}
    write_set(path, DATA, version=version, srate=None, chanlocs=sensors, **counts)
    report = decompose(path)
    assert report["channel_labels"][:2] == ["C3", "C4"]
    assert report["input"]["sample_rate"] is None


@pytest.mark.parametrize("version", VERSIONS)
def test_labels_of_the_wrong_count_are_ignored_with_a_warning(path, version):
    report = decompose(write_set(path, DATA, version=version, chanlocs=chanlocs(labels="abc")))
    assert report["channel_labels"] is None
    assert "describes 3 channels but holds 5" in report["warnings"][0]


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    ("stored", "present"),
    [
        ("old.fdt", "rest.fdt"),
        ("old.dat", "rest.dat"),
        ("old.dat", "rest.fdt"),
        ("old.fdt", "old.fdt"),
        ("C:\\Users\\lab\\old.fdt", "old.fdt"),
        ("/moved/since/old.FDT", "old.FDT"),
    ],
)
def test_stale_name_finds_the_companion(path, whole, stored, present):
    write_set(path, DATA, whole=whole, data=stored)
    write_matrix(path.parent / present, DATA.T if present.endswith(".dat") else DATA)
    assert decompose(path)["input"]["checksum"] == checksum(DATA)


@pytest.mark.parametrize(("whole", "expected"), [(True, DATA), (False, OTHER)])
def test_two_candidates_are_told_apart_as_eeglab_does(path, whole, expected):
    write_set(path, DATA, whole=whole, store=".fdt", data="old.fdt")
    write_matrix(path.parent / "old.fdt", OTHER)
    report = decompose(path)
    assert report["input"]["checksum"] == checksum(expected)
    assert "old.fdt" in report["warnings"][0] and "rest.fdt" in report["warnings"][0]


def test_companion_in_the_working_directory_is_the_last_resort(tmp_path):
    (tmp_path / "sets").mkdir()
    path = write_set(tmp_path / "sets" / "rest.set", DATA, data="old.fdt")
    write_matrix(tmp_path / "old.fdt", OTHER)
    cudaica(path, "--maxsteps", 1, cwd=tmp_path).succeeded().warned("working directory")
    assert read_report(path.with_suffix(".json"))["input"]["checksum"] == checksum(OTHER)
    write_matrix(path.with_suffix(".fdt"), DATA)
    cudaica(path, "--maxsteps", 1, cwd=tmp_path).succeeded()
    assert read_report(path.with_suffix(".json"))["input"]["checksum"] == checksum(DATA)


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"data": "gone.fdt"}, "gone.fdt or "),
        ({"data": "EEGDATA"}, "there is no "),
        ({"data": "in set file", "datfile": "rest.set"}, "there is no "),
        ({"data": EMPTY}, "holds no samples"),
        ({"data": None}, "holds no samples"),
        ({"data": None, "cellArray": 1}, "earliest format"),
        ({"data": {"a": 1}}, "not real single or double"),
        ({"store": ".fdt", "pnts": 19000}, "take 380000; it is cut short"),
        ({"store": ".fdt", "nbchan": 4}, "more channels"),
        ({"store": ".fdt", "pnts": 1000, "trials": 17}, "360000 bytes"),
        ({"store": ".dat", "pnts": 9000}, "360000 bytes"),
        ({"store": ".dat", "nbchan": 6}, "take 432000"),
        ({"data": DATA.T}, "holds 18000 x 5; its data are transposed"),
        ({"data": np.ones((5000, 2)), "nbchan": 5000, "pnts": 2}, "1 to 4096"),
        ({"nbchan": None}, "no field 'nbchan'"),
        ({"store": ".fdt", "nbchan": 0}, "nbchan 0"),
        ({"store": ".fdt", "nbchan": 5000}, "1 to 4096"),
        ({"store": ".fdt", "nbchan": "five"}, "nbchan nan"),
        ({"store": ".fdt", "pnts": 2.5, "trials": 2}, "pnts 2.5"),
        ({"store": ".fdt", "pnts": 1e11, "trials": 1e11}, "trials 1e+11"),
    ],
)
@pytest.mark.parametrize("version", VERSIONS)
def test_inconsistent_set_is_refused(path, version, fields, phrase):
    assert_refused(write_set(path, DATA, version=version, **fields), phrase)


@pytest.mark.parametrize("version", VERSIONS)
def test_several_datasets_are_refused(path, version):
    need_matio()
    assert_refused(write_mat(path, {"EEG": [{"nbchan": 2}] * 2}, version), "several datasets")
    assert_refused(write_mat(path, {"ALLEEG": [{"nbchan": 2}] * 2}, version), "several datasets")
    assert_refused(write_mat(path, {"STUDY": {"nbchan": 2}}, version), "not one EEGLAB dataset")


@pytest.mark.parametrize(
    ("content", "phrase"),
    [(b"", "is empty"), (b"nbchan 5\n" * 50, "not a MAT-file"), (bytes(400), "not a MAT-file")],
)
def test_other_file_is_refused(path, content, phrase):
    need_matio()
    path.write_bytes(content)
    assert_refused(path, phrase)


@pytest.mark.parametrize("share", [0.0005, 0.5, 0.99])
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("version", VERSIONS)
def test_set_cut_short_is_refused(path, version, whole, share):
    content = write_set(path, DATA, version=version, whole=whole).read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    assert_refused(path, "cut short")


@pytest.mark.parametrize("share", [0.25, 0.5, 0.9])  # matio 1.6 puts 17% before the samples
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_damage_to_compressed_samples_is_noticed(path, version, whole, share):
    content = bytearray(write_set(path, DATA, version=version, whole=whole).read_bytes())
    content[int(share * len(content))] ^= 0x10
    path.write_bytes(content)
    assert_refused(path, "damaged")


@pytest.mark.parametrize(
    ("dtype", "name"), [("<f8", "like float64"), (">f4", "like big-endian float32")]
)
def test_companion_of_another_type_is_refused(path, dtype, name):
    """Doubles take as many bytes as two epochs would."""
    write_set(path, DATA, store=".fdt")
    write_matrix(path.with_suffix(".fdt"), DATA, dtype)
    assert_refused(path, name)


def test_v73_set_that_cannot_be_locked_is_read(path):
    """Holding the lock makes flock fail, as it does on some cluster file systems."""
    write_set(path, DATA, version="v7.3")
    if "without HDF5" in cudaica(path, "--maxsteps", 0).stdout:
        pytest.skip("matio alone always locks")
    with path.open("rb") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        assert decompose(path)["input"]["checksum"] == checksum(DATA)
        insisting = cudaica(path, env={"HDF5_USE_FILE_LOCKING": "TRUE"})
    insisting.failed(Exit.DATA, "cannot lock", "HDF5_USE_FILE_LOCKING=FALSE")
