"""Sets that pop_loadset repairs give the samples that it gives."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from support import known_mixture, read_matrix, write_matrix
from support.sets import EMPTY, chanlocs, checksum, decompose, need_matio, write_mat

DATA = np.round(100 * known_mixture(6, 1200)[0]).astype(np.float32) + 0
SOUND = {
    **dict.fromkeys(["setname", "filename", "filepath", "ref"], ""),
    **dict.fromkeys(["chanlocs", "event", "icaweights", "icasphere", "icawinv", "icaact"], EMPTY),
    **{"nbchan": 6, "pnts": 1200, "trials": 1, "srate": 100, "xmin": 0, "xmax": 11.99},
    "data": DATA,
}


def fields(**changes):
    return {name: value for name, value in {**SOUND, **changes}.items() if value is not None}


# The variables of rest.set, with DATA in rest.fdt and other.bin; its frames and epochs; and whether
# its counts are wrong.
FORMS = {
    "placeholder": (fields(data="in set file", datfile="other.bin"), 1200, 1, False),
    "placeholder in EEG": ({"EEG": fields(data="in set file", datfile="")}, 1200, 1, False),
    "placeholder renamed": (fields(data="in set file", datfile="old.fdt"), 1200, 1, False),
    "any extension": (fields(data="other.bin"), 1200, 1, False),
    "no extension": (fields(data="rest"), 1200, 1, False),
    "EEGDATA": ({"EEG": fields(data="EEGDATA"), "EEGDATA": DATA}, 1200, 1, False),
    "ALLEEG of one": ({"ALLEEG": fields()}, 1200, 1, False),
    "nchans": (fields(nbchan=None, nchans=6), 1200, 1, False),
    "int16": (fields(data=DATA.astype(np.int16)), 1200, 1, False),
    "int64": ({"EEG": fields(data=DATA.astype(np.int64))}, 1200, 1, False),
    "stale trials of fdt": (fields(data="rest.fdt", pnts=200), 200, 6, True),
    "stale pnts of fdt": (fields(data="rest.fdt", pnts=1100), 1200, 1, True),
    "no pnts of fdt": (fields(data="rest.fdt", pnts=0), 1200, 1, True),
    "stale trials": (fields(pnts=200, trials=7), 200, 6, True),
    "stale pnts": (fields(pnts=1300), 1200, 1, True),
    "stale nbchan": (fields(nbchan=7), 1200, 1, True),
    "stale epochs": (fields(data=DATA.reshape(6, 200, 6, order="F"), pnts=100), 200, 6, True),
    "part of an epoch": (fields(pnts=190, trials=6), 190, 6, True),
    "counts never set": (fields(nbchan=0, pnts=0, trials=0), 1200, 1, True),
    "counts empty": (fields(nbchan=EMPTY, pnts=EMPTY, trials=EMPTY), 1200, 1, True),
}


def write_form(folder, variables, version="v6"):
    need_matio()
    folder.mkdir(exist_ok=True)
    write_matrix(folder / "rest.fdt", DATA)
    write_matrix(folder / "other.bin", DATA)
    return write_mat(folder / "rest.set", variables, version)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("version", ["v6", "v7", "v7.3"])
def test_form_gives_its_samples(tmp_path, version, form):
    variables, frames, epochs, miscounted = FORMS[form]
    report = decompose(write_form(tmp_path, variables, version), maxsteps=0)
    found = report["input"]
    assert (found["channels"], found["frames"], found["epochs"]) == (6, frames, epochs)
    assert found["checksum"] == checksum(DATA[:, : frames * epochs])
    assert any("but holds 6 channels x 1200" in text for text in report["warnings"]) == miscounted


def test_pop_loadset_gives_the_same_samples(tmp_path):
    eeglab = os.environ.get("EEGLAB_DIR") or pytest.skip("EEGLAB_DIR is not set")
    octave = shutil.which("octave-cli") or pytest.skip("Octave is not installed")
    for form, (variables, *_) in FORMS.items():
        write_form(tmp_path / form, variables)
    # eeg_checkset calls this script of the DIPFIT plugin.
    (tmp_path / "dipfitdefs.m").write_text("template_models = struct([]);\n")
    script = """
        warning('off', 'all');
        addpath(getenv('EEGLAB_DIR'), genpath(fullfile(getenv('EEGLAB_DIR'), 'functions')), pwd);
        for file = glob('*/rest.set')'
            EEG = pop_loadset(fullfile(pwd, file{1}));
            floatwrite(EEG.data(:, :), [file{1} '.loaded']);
        end"""
    env = {**os.environ, "EEGLAB_DIR": os.path.abspath(eeglab)}
    command = [octave, "--norc", "--no-history", "--eval", script]
    subprocess.run(command, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, check=True)
    for form, (_, frames, epochs, _) in FORMS.items():
        loaded = read_matrix(tmp_path / form / "rest.set.loaded", 6)
        assert np.array_equal(loaded, DATA[:, : frames * epochs]), form


def test_repaired_set_gives_the_result_of_a_sound_one(tmp_path):
    def weights(name, variables):
        decompose(write_form(tmp_path / name, variables))
        return (tmp_path / name / "rest.wts").read_bytes()

    sound = weights("sound", SOUND)
    assert weights("placeholder", FORMS["placeholder"][0]) == sound
    assert weights("stale", FORMS["stale trials of fdt"][0]) == sound


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        ({"label": "abcdef"}, list("abcdef")),
        ({"labels": range(1, 7)}, ["E1", "E2", "E3", "E4", "E5", "E6"]),
    ],
)
@pytest.mark.parametrize("version", ["v6", "v7.3"])
def test_labels_are_those_that_eeglab_shows(tmp_path, version, columns, labels):
    path = write_form(tmp_path, fields(chanlocs=chanlocs(**columns)), version)
    assert decompose(path, maxsteps=0)["channel_labels"] == labels
