"""What `cudaica apply` writes, in real EEGLAB under Octave."""

import numpy as np
import pytest
from support import cudaica, shared_file
from support.amplifiers import numbers, write_brainvision
from support.applying import LABELS, QUICK, SAMPLES, apply
from support.octave import Octave, literal
from support.sets import EMPTY, chanlocs, need_matio, write_set

# By channel, since those of small values would hide among the others.
CHECKS = """
warning('off', 'all');
function near_by_row(actual, expected, tolerance)
  sizes = sqrt(mean(double(expected(:, :)) .^ 2, 2));
  near(double(actual(:, :)) ./ sizes, double(expected(:, :)) ./ sizes, tolerance);
end
function part = projection(EEG, k)
  part = EEG.icawinv(:, k) * EEG.icaweights(k, :) * EEG.icasphere * EEG.data(EEG.icachansind, :);
end
function same_as_pop_subcomp(EEG, components)
  theirs = eeg_checkset(pop_subcomp(pop_cudaica_import(EEG, 's'), components));
  ours = eeg_checkset(pop_loadset('o.set'));
  near_by_row(ours.data, theirs.data, 1e-4);
  assert(ours.icachansind, theirs.icachansind);
  assert(size(ours.icaweights), size(theirs.icaweights));
  for k = 1:rows(ours.icaweights)
    near_by_row(projection(ours, k), projection(theirs, k), 1e-3);
  end
  for field = {'event', 'urevent', 'epoch', 'chanlocs', 'srate', 'xmin', 'times', 'comments'}
    assert(isequaln(ours.(field{1}), EEG.(field{1})), field{1});
  end
end
"""


@pytest.fixture
def eeglab(tmp_path):
    need_matio()
    session = Octave(tmp_path)
    session.use_eeglab()
    session.setup += CHECKS
    return session


def clean(folder, recording, *options):
    cudaica(recording, "-o", "s", *QUICK, *options, cwd=folder).succeeded()
    return apply(folder, "s", recording, "--remove", "1,4", "-o", "o.set").succeeded()


def test_the_tutorial_set_and_its_epochs(eeglab):
    recording = shared_file("data/eeglab/eeglab_data.set")
    clean(eeglab.work, recording, "--channels", "-2,-6")
    eeglab.run(f"""
        EEG = pop_loadset({literal(recording)});
        same_as_pop_subcomp(EEG, [1 4]);
        EEG = pop_rmbase(pop_epoch(EEG, {{'square'}}, [-0.2 0.8]), [-200 0]);
        pop_saveset(EEG, 'filename', 'epochs.set', 'filepath', pwd, 'savemode', 'onefile');
        assert(system('"$CUDAICA_BINARY" apply s epochs.set --remove 1 -o e.set'), 0);
        ours = pop_loadset('e.set');
        EEG = pop_cudaica_import(pop_loadset('epochs.set'), 's', 'match', 'channels');
        near_by_row(ours.data, pop_subcomp(EEG, 1).data, 1e-4);
        assert(ours.trials, 80);
        assert(isequaln(ours.epoch, EEG.epoch) && isequaln(ours.event, EEG.event));""")


@pytest.mark.parametrize("small", [1, 1e-13])
def test_data_of_reduced_rank_and_mixed_sensors(eeglab, small):
    samples = np.vstack([SAMPLES, -SAMPLES[3:].sum(axis=0)])
    samples[:3] *= small
    fields = dict.fromkeys(["icaweights", "icasphere", "icawinv", "icaact", "event"], EMPTY)
    locations = chanlocs(labels=[*LABELS, "Cz"])
    write_set(eeglab.work / "r.set", samples, chanlocs=locations, xmin=0, xmax=11.996, **fields)
    clean(eeglab.work, "r.set")
    eeglab.run("same_as_pop_subcomp(pop_loadset('r.set'), [1 4]);")


def test_a_set_made_from_an_amplifiers_file(eeglab):
    clean(eeglab.work, shared_file("data/eegmmidb/S001R03.edf"), "--pca", 12)
    eeglab.run("""
        EEG = eeg_checkset(pop_loadset('o.set'), 'eventconsistency');
        assert([EEG.nbchan, EEG.srate, rows(EEG.icaweights), numel(EEG.event)], [64, 160, 10, 30]);
        assert({EEG.event(1:2).type}, {'T0', 'T2'});
        assert([EEG.event(1:2).latency], [1, 673]);
        near(EEG.icaweights * EEG.icasphere * EEG.icawinv, eye(10), 1e-9);
        left = EEG.chanlocs(strncmp({EEG.chanlocs.labels}, 'C3', 2));
        assert(left.theta, -90, 1e-6);
        again = convertlocs(EEG.chanlocs, 'cart2all');
        near([again.radius; again.sph_phi], [EEG.chanlocs.radius; EEG.chanlocs.sph_phi], 1e-9);
        assert(pop_epoch(pop_subcomp(EEG, 1), {'T1', 'T2'}, [0 2]).trials, 15);""")


def test_a_set_made_from_brainvision_is_epoched_and_cleaned(eeglab):
    markers = [f"Stimulus,S  {1 + k % 2},{200 * k + 101},1,0" for k in range(14)]
    markers += ["New Segment,,311,1,0"]
    write_brainvision(eeglab.work / "a.vhdr", numbers(6, 3000), LABELS, markers)
    clean(eeglab.work, "a.vhdr")
    apply(eeglab.work, "s", "a.vhdr", "-o", "all.set").succeeded()
    eeglab.run("""
        whole = pop_loadset('all.set');
        cleaned = pop_loadset('o.set');
        near_by_row(cleaned.data, pop_subcomp(whole, [1 4]).data, 1e-4);
        assert(whole.event(1).code, 'Stimulus');
        assert(strfind(cleaned.history, 'removed numbers 1, 4 of 6') > 0);
        epochs = pop_epoch(cleaned, {'S  2'}, [-0.2 0.5]);
        assert(epochs.trials, 6);  % the first has the break in it
        near(epochs.data(:, 21, 1), cleaned.data(:, 701), 0);""")


def test_a_set_made_from_segments_has_epochs(eeglab):
    markers = [f"Time 0,,{100 * k + 21},1,0" for k in range(30)] + ["Stimulus,S  1,121,1,0"]
    keys = {"SegmentationType": "MARKERBASED", "SegmentDataPoints": 100}
    write_brainvision(eeglab.work / "a.vhdr", numbers(6, 3000), LABELS, markers, **keys)
    clean(eeglab.work, "a.vhdr")
    eeglab.run("""
        EEG = eeg_checkset(pop_loadset('o.set'), 'eventconsistency');
        assert([EEG.trials, EEG.pnts, EEG.xmin, numel(EEG.event)], [30, 100, -0.2, 31], 1e-12);
        assert(EEG.epoch(2).eventlatency, {0, 0}, 1e-9);
        assert(size(pop_subcomp(pop_rmbase(EEG, [-200 0]), 1).icaweights), [3 6]);""")
