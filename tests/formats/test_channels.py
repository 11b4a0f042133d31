"""The key `channels`."""

import numpy as np
import pytest
from support import Exit, cudaica, known_mixture
from support.sets import chanlocs, checksum, decompose, read_report, write_set

DATA = known_mixture(8)[0]
LABELS = ["Fp1", "Fp2", "C3-A2", "1", "EOG left", "EOG right", "EEG", "Status"]
TYPES = ["EEG", "EEG", "EEG", "EEG", "EOG", "EOG", "MISC", ""]


@pytest.fixture
def path(tmp_path):
    return write_set(tmp_path / "a.set", DATA, chanlocs=chanlocs(labels=LABELS, type=TYPES))


@pytest.mark.parametrize(
    ("text", "used"),
    [
        ("all", [1, 2, 3, 4]),
        ("all,EOG,Status", [1, 2, 3, 4, 5, 6, 8]),
        ("1-3", [1, 2, 3]),
        ("7:8,1", [1, 7, 8]),
        ("5  2 3, 2", [2, 3, 5]),
        ("1-8,-1-6", [7, 8]),
        ("1-8,-EOG,-status", [1, 2, 3, 4, 7]),
        ("1-8,-EOG left", [1, 2, 3, 4, 6, 7, 8]),
        ("-fp2, 1-4", [1, 3, 4]),
        ("C3-A2 , EOG right", [3, 6]),
        ("EEG", [1, 2, 3, 4, 7]),
        ("type:eeg -Fp1", [2, 3, 4]),
        ("label:EEG,label:1", [4, 7]),
        ("all,-1", [2, 3, 4]),
    ],
)
def test_list_selects(path, text, used):
    report = decompose(path, "--channels", text)
    assert report["channels_used"] == used
    assert report["channel_labels"] == [LABELS[number - 1] for number in used]
    assert report["input"]["channels"] == 8
    assert report["input"]["checksum"] == checksum(DATA[np.array(used) - 1])
    assert path.with_suffix(".sph").stat().st_size == 4 * len(used) ** 2


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("0-3", ["'0-3'", "1 to 8"]),
        ("1,9", ["'9'", "1 to 8"]),
        ("4-2", ["'4-2'", "rising"]),
        ("1-99999999999999999999", ["1 to 8"]),
        ("-HEOG", ["'-HEOG'", "types are EEG, EOG, MISC,", "Fp1, Fp2, C3-A2"]),
        ("type:Fp1", ["'type:Fp1'"]),
        ("-", ["'-'"]),
        ("8", ["leaves 1 of the 8"]),
        ("-all", ["leaves 0 of the 8"]),
    ],
)
def test_bad_list_is_named(path, text, phrases):
    cudaica(path, "--channels", text).failed(Exit.SCRIPT, *phrases)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_choosing_raw_channels_equals_a_file_of_those_alone(make_job, dtype):
    data = known_mixture(8, 5000)[0]
    data[2] = np.nan
    whole, part = make_job(data, dtype), make_job(data[[1, 3, 4, 7]], dtype)
    whole.run(channels="2, 4-5, 8", maxsteps=5, ReportFile="r.json").succeeded()
    part.run(maxsteps=5).succeeded()
    assert whole.result_bytes() == part.result_bytes()
    report = read_report(whole.folder / "r.json")
    assert (report["channels_used"], report["channel_labels"]) == ([2, 4, 5, 8], None)


def test_raw_data_have_no_labels(job):
    job.run(channels="Cz,Pz").failed(Exit.SCRIPT, "'Cz'", "no labels")


@pytest.mark.parametrize(
    ("values", "phrase"),
    [(0, "channel 7 is flat"), (np.nan, "channel 7, sample 1"), (DATA[4], "channels 5 and 7")],
)
def test_messages_number_channels_as_the_input_does(make_job, values, phrase):
    data = DATA.copy()
    data[6] = values
    make_job(data).run(channels="4-8").failed(Exit.DATA, phrase)
