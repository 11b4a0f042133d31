"""With nothing removed, MNE-Python and MNE-BIDS read from apply's output what they read from its
input. doc/data.md lists what each format cannot hold, and only that is allowed to differ here."""

import datetime
import json

import numpy as np
import pytest
from support import assert_close, cudaica, known_mixture
from support.amplifiers import numbers, signal, signals, write_brainvision, write_edf
from support.applying import apply
from support.sets import need_matio

mne = pytest.importorskip("mne")
mne_bids = pytest.importorskip("mne_bids")
pytestmark = pytest.mark.filterwarnings("ignore")

CAP = ["Fp1", "Fp2", "F7", "F8", "C3", "C4", "P7", "P8", "O1", "O2", "Cz", "Pz"]
SAMPLES = 4001
DATE = datetime.datetime(2021, 3, 4, 5, 6, 7, tzinfo=datetime.timezone.utc)


@pytest.fixture(autouse=True)
def matio():
    need_matio()
    mne.set_log_level("ERROR")


def rewrite(folder, recording, output, *options):
    cudaica(recording, "-o", folder / "s", "--force", *options).succeeded()
    apply(folder, "s", recording, "-o", output, "--force").succeeded()


def positions(raw):
    return np.array([channel["loc"][:3] for channel in raw.copy().pick("eeg").info["chs"]])


def events(raw, plain=lambda text: text):
    rate, notes = raw.info["sfreq"], raw.annotations
    times = np.round(np.array([notes.onset, notes.duration]) * rate).astype(int)
    return sorted(zip(*times.tolist(), map(plain, notes.description), strict=True))


def without_kind(text):
    """A marker has a kind before its name, and a set keeps the name."""
    return text.split("/", 1)[-1]


def assert_same_samples(ours, theirs):
    assert (ours.ch_names, ours.info["sfreq"]) == (theirs.ch_names, theirs.info["sfreq"])
    for one, other in zip(ours.get_data(), theirs.get_data(), strict=True):
        assert_close(one, other, 1e-6)


def study_recording():
    labels, types = [f"E{i}" for i in range(1, 13)] + ["X1", "Trigger"], ["eeg"] * 12
    codes = np.zeros(4000)
    codes[500:510], codes[1500:1510] = 3, 255
    values = np.vstack([known_mixture(13, 4000)[0] * 1e-6, codes])
    raw = mne.io.RawArray(values, mne.create_info(labels, 200, [*types, "eog", "stim"]))
    raw.set_montage("GSN-HydroCel-32").set_meas_date(DATE)
    raw.info["bads"], raw.info["line_freq"] = ["E4"], 50
    names = ["left", "BAD_move", "word, red", "left"]
    return raw.set_annotations(mne.Annotations([1, 4, 9.5, 15], [0, 2, 0.25, 0], names))


@pytest.mark.parametrize("written", ["set", "brainvision"])
@pytest.mark.parametrize("stored", ["EDF", "BrainVision", "EEGLAB"])
def test_a_bids_recording(tmp_path, stored, written):
    source = mne_bids.BIDSPath("01", task="a", root=tmp_path / "raw", datatype="eeg")
    source = mne_bids.write_raw_bids(study_recording(), source, format=stored, allow_preload=True)
    theirs = mne_bids.read_raw_bids(source)
    cudaica(source.fpath, "-o", tmp_path / "s").succeeded()
    assert json.loads((tmp_path / "s.json").read_text())["trained_samples"] == 3600
    apply(tmp_path, "s", "-o", "out/sub-01/eeg", "--format", written, "--force").succeeded()
    ours = mne_bids.read_raw_bids(source.copy().update(root=tmp_path / "out", extension=None))
    assert_same_samples(ours, theirs)
    assert ours.get_channel_types() == theirs.get_channel_types()
    assert (ours.info["bads"], ours.info["line_freq"]) == (["E4"], 50)
    assert events(ours) == events(theirs) and len(events(ours)) == 4
    assert written == "set" or ours.info["meas_date"] == theirs.info["meas_date"] == DATE
    assert_close(positions(ours), positions(theirs), 1e-6)
    alone = mne.io.read_raw(ours.filenames[0].with_suffix(".set" if written == "set" else ".vhdr"))
    assert events(alone, without_kind) == events(theirs)
    assert_close(positions(alone)[:12], positions(theirs), 1e-6)
    assert np.array_equal(mne.find_events(ours), mne.find_events(theirs))
    ours.load_data().interpolate_bads().set_eeg_reference()
    theirs.load_data().interpolate_bads().set_eeg_reference()
    assert_close(ours.get_data("eeg"), theirs.get_data("eeg"), 1e-5)


@pytest.mark.parametrize("written", ["set", "vhdr"])
@pytest.mark.parametrize(
    ("stored", "trigger"), [("edf", "Trigger"), ("bdf", "Trigger"), ("bdf", "Status")]
)
def test_an_amplifiers_file(tmp_path, stored, trigger, written):
    values, codes = numbers(13, 2300), np.zeros(2300, int)
    for k, code in enumerate([3, 7, 255, 2047, 30001], 1):
        codes[300 * k : 300 * k + 9] = code
    coded = signal(trigger, codes + (1 << 20) * (trigger == "Status"), "uV", (-9, 9, -9, 9))
    slower = [signal("Slow", values[12, :23]), signal("Odd", values[12, : 23 * 64])]
    channels = [slower[0], *signals(values[:12], CAP), slower[1], coded]
    notes = [b"+%d\x14\x14" % second for second in range(23)]
    notes[2] += b"\0+2.5\x151\x14BAD_move\x14\0+3\x14Augen \xc3\xb6ffnen\x14"
    path = write_edf(tmp_path / f"a.{stored}", channels, 23, notes)
    rewrite(tmp_path, path, f"o.{written}")
    theirs, ours = (
        mne.io.read_raw(name, preload=True) for name in (path, tmp_path / f"o.{written}")
    )
    assert_same_samples(ours, theirs)
    found = mne.find_events(theirs)
    assert len(found) == 5 and np.array_equal(mne.find_events(ours, trigger), found)
    rises = [(first, 0, str(code)) for first, _, code in found.tolist()]
    assert events(ours, lambda text: without_kind(text).lstrip("S ")) == sorted(
        events(theirs) + rises
    )
    assert len(mne.make_fixed_length_epochs(ours, 1, preload=True)) == 21
    if written == "vhdr":
        assert ours.info["meas_date"] == theirs.info["meas_date"]
        return
    assert ours.get_channel_types() == theirs.get_channel_types()
    assert (
        len(
            mne.Epochs(
                ours.set_eeg_reference(), mne.find_events(ours), tmin=0, baseline=None, preload=True
            )
        )
        == 4
    )
    assert mne.preprocessing.read_ica_eeglab(tmp_path / "o.set").ch_names == CAP


@pytest.mark.parametrize("written", ["set", "vhdr"])
def test_a_brainvision_file(tmp_path, written):
    markers = ["New Segment,,1,1,0,20210304050607000000", "Stimulus,S  2,101,1,0"]
    markers += ["Response,R\\1x,301,5,0", "Bad Interval,,501,40,3", "Comment,BAD_a,901,30,0"]
    path = write_brainvision(tmp_path / "a.vhdr", numbers(12, SAMPLES), CAP, markers)
    places = [f"Ch{i + 1}={80 + i},{17 * i - 95},{13 * i - 70}" for i in range(12)]
    path.write_bytes(path.read_bytes() + "\n".join(["[Coordinates]", *places]).encode())
    rewrite(tmp_path, path, f"o.{written}")
    theirs, ours = (mne.io.read_raw(name) for name in (path, tmp_path / f"o.{written}"))
    assert_same_samples(ours, theirs)
    assert ours.get_channel_types() == theirs.get_channel_types()
    assert_close(positions(ours), positions(theirs), 1e-6)
    if written == "vhdr":
        assert (events(ours), ours.info["meas_date"]) == (events(theirs), DATE)
    else:
        assert list(ours.annotations.description) == ["S  2", "R,x", "Bad Interval/", "BAD_a"]
        assert events(ours, bool) == events(theirs, bool)
        rewrite(tmp_path, tmp_path / "o.set", "back.vhdr")
        back = mne.io.read_raw(tmp_path / "back.vhdr")
        assert (events(back), back.info["meas_date"]) == (events(theirs), DATE)


@pytest.mark.parametrize("written", ["set", "vhdr"])
def test_a_set(tmp_path, written):
    study_recording().export(tmp_path / "a.set")
    rewrite(tmp_path, tmp_path / "a.set", f"o.{written}")
    theirs, ours = (mne.io.read_raw(tmp_path / name) for name in ("a.set", f"o.{written}"))
    assert_same_samples(ours, theirs)
    assert events(ours, without_kind) == events(theirs)
    assert_close(positions(ours)[:12], positions(theirs)[:12], 1e-6)
    assert np.array_equal(*(mne.find_events(raw, "Trigger") for raw in (ours, theirs)))


def test_segments_become_epochs(tmp_path):
    markers = []
    for epoch in range(20):
        markers += [f"New Segment,,{200 * epoch + 1},1,0", f"Time 0,,{200 * epoch + 51},1,0"]
    keys = {"SegmentationType": "MARKERBASED", "SegmentDataPoints": 200}
    path = write_brainvision(tmp_path / "a.vhdr", numbers(12, 4000), CAP, markers, **keys)
    rewrite(tmp_path, path, "o.set")
    epochs = mne.read_epochs_eeglab(tmp_path / "o.set")
    assert (len(epochs), epochs.tmin, epochs.tmax) == (20, -0.5, 1.49)
    assert_close(np.hstack(epochs.get_data()), mne.io.read_raw(path).get_data(), 1e-7)
    rewrite(tmp_path, tmp_path / "o.set", "back.vhdr")
    assert events(mne.io.read_raw(tmp_path / "back.vhdr")) == events(mne.io.read_raw(path))


def test_repeated_labels_are_numbered(tmp_path):
    path = write_edf(
        tmp_path / "a.edf", signals(numbers(4, 4000), ["Fp1", "T8-P8", "Cz", "T8-P8"]), 40
    )
    rewrite(tmp_path, path, "o.set")
    assert (
        mne.preprocessing.read_ica_eeglab(tmp_path / "o.set").ch_names
        == mne.io.read_raw(path).ch_names
    )


@pytest.mark.parametrize(
    "name", ["GSN-HydroCel-129.sfp", "colin27_1020.elc", "fsaverage_1010.tsv", "biosemi64.txt"]
)
def test_locations_that_mne_ships(tmp_path, name):
    file = f"{mne.__path__[0]}/channels/data/montages/{name}"
    montage = mne.channels.make_standard_montage(name.rsplit(".", 1)[0])
    if name.endswith(".elc"):  # as a standard montage it gets another head's landmarks
        montage = mne.channels.read_custom_montage(file)
    labels = montage.ch_names[3:51:4]
    path = write_edf(tmp_path / "a.edf", signals(numbers(12, 4000), labels), 40)
    rewrite(tmp_path, path, "o.set", "--locations", file)
    ours = positions(mne.io.read_raw(tmp_path / "o.set"))
    theirs = positions(mne.io.read_raw(path).set_montage(montage))
    if name.endswith(".txt"):  # MNE makes up landmarks for it, which lower the origin
        ours, theirs = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
    assert_close(ours / np.linalg.norm(ours), theirs / np.linalg.norm(theirs), 1e-4)
