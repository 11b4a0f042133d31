"""pop_cudaica and its import on small datasets: maps, channels and pop_runica's arguments."""

import json

import numpy as np
import pytest
import small_eeglab
from support import known_mixture
from support.octave import Octave, record_menus
from support.sets import need_matio

HELPERS = """
function EEG = dataset(data, numbers = 1:rows(data))
  EEG = eeg_emptyset();
  [EEG.setname, EEG.data, EEG.srate, EEG.xmin] = deal('Zoé 1/2', data(numbers, :), 100, 0);
  [EEG.nbchan, EEG.pnts, EEG.trials] = size(EEG.data);
  labels = {'Fp1', 'Fp2', 'C3', 'C4', 'Pz', 'Oz', 'Eé1', 'X2'};
  EEG.chanlocs = struct('labels', labels(numbers), 'theta', num2cell(45 * numbers), 'radius', 0.4);
  EEG = eeg_checkset(EEG);
end
function data = referenced(data, scalp_unit = 1, eye_unit = 1)
  data = single([scalp_unit * (data(1:6, :) - mean(data(1:6, :))); eye_unit * data(7:8, :)]);
end
function each_channel_near(actual, expected, data)
  gaps = vecnorm(double(actual) - double(expected), 2, 2) ./ vecnorm(double(data), 2, 2);
  assert(all(gaps <= 1e-5), 'channels are off by %s', mat2str(gaps', 2));
end
function check_maps(EEG)
  EEG = eeg_checkset(EEG);
  data = double(EEG.data(EEG.icachansind, :));
  each_channel_near(EEG.icawinv * (EEG.icaweights * EEG.icasphere * data), data, data);
end
function check_maps_last(EEG)
  for gone = [1, columns(EEG.icawinv) - 1]
    check_maps(EEG);
    data = double(EEG.data);
    if gone == 1, whole = data; end
    expected = data - EEG.icawinv(:, gone) * (EEG.icaweights(gone, :) * EEG.icasphere * data);
    pop_saveset(pop_subcomp(EEG, gone), 'filename', 'cleaned.set', 'filepath', pwd);
    EEG = eeg_checkset(pop_loadset('cleaned.set'));
    each_channel_near(EEG.data, expected, whole);
    each_channel_near(EEG.icawinv * (EEG.icaweights * EEG.icasphere * EEG.data), expected, whole);
    EEG.data = EEG.icawinv * (EEG.icaweights * EEG.icasphere * expected);
  end
end
function run_command(EEG, stem, options = '')
  save('-v6', [stem '.set'], '-struct', 'EEG');
  quick = ' --verbose off --maxsteps 5 --dropchannels off ';
  assert(system(['"$CUDAICA_BINARY" ' stem '.set' quick options]), 0);
end
function warns(action, identifier)
  refuses(@() silent(action, identifier), identifier, 'cudaica: ');
end
function result = silent(action, identifier)
  warning('error', identifier, 'local');
  result = action();
end
QUICK = {'maxsteps', 5, 'lrate', 1e-3, 'verbose', 'off', 'dropchannels', 'off'};
data = read_floats('../data.fdt', 8, 'float64');
"""

MIXED_SENSORS = """{referenced(data, 1, 1e-6), referenced(data, 1e-6, 1), ...
                    referenced(data, 1e-13, 1), single([1e-13 * data(1:6, :); data(7:8, :)]), ...
                    single([1e-11 * data(1:6, :); data(7:8, :)])}"""


@pytest.fixture(params=["stand-in", "eeglab"])
def session(request, tmp_path):
    """Has `data`, 8 x 3000, whose channels differ in size."""
    need_matio()
    session = Octave(tmp_path)
    if request.param == "eeglab":
        session.use_eeglab()
    else:
        small_eeglab.install(session)
    data = known_mixture(channels=8, samples=3000)[0] * np.geomspace(1, 4, 8)[:, None]
    (data - data.mean(axis=1, keepdims=True)).T.tofile(tmp_path / "data.fdt")
    session.setup += "warning('off', 'backtrace');" + HELPERS
    return session


def test_maps_of_mixed_sensors_outlast_removal_saving_and_loading(session):
    session.run(f"""
        for sensors = {MIXED_SENSORS}
          EEG = dataset(sensors{{1}});
          check_maps_last(silent(@() pop_cudaica(EEG, QUICK{{:}}), 'cudaica:maps'));
        end
        for sensors = {{single(data), referenced(data), referenced(data, 1, 1e-6)}}
          EEG = pop_cudaica(dataset(sensors{{1}}), QUICK{{:}});
          near(meansq(EEG.icawinv), ones(1, columns(EEG.icawinv)), 1e-9);
        end""")


def test_imported_maps_are_right_with_or_without_their_file(session):
    session.run(f"""
        for sensors = {MIXED_SENSORS}
          EEG = dataset(sensors{{1}});
          run_command(EEG, 'one');
          check_maps_last(pop_cudaica_import(EEG, 'one'));
          unlink('one.winv');
          check_maps(pop_cudaica_import(EEG, 'one'));
          shorter = dataset(sensors{{1}}(:, 1:2000));
          check_maps(pop_cudaica_import(shorter, 'one', 'match', 'channels'));
        end
        EEG = dataset(referenced(data, 1, 1e-6));
        run_command(EEG, 'one');
        run_command(EEG, 'two', '--seed 2');
        rename('two.winv', 'one.winv');
        refuses(@() pop_cudaica_import(EEG, 'one'), 'cudaica:mismatch', 'different jobs');
        unlink('one.winv');
        unreferenced = dataset([data(1:6, :); 1e-6 * data(7:8, :)]);
        warns(@() pop_cudaica_import(unreferenced, 'one', 'match', 'channels'), 'cudaica:maps');""")


def test_callers_that_will_use_pinv_are_warned(session):
    (session.folder / "other").mkdir()
    (session.folder / "other/eeg_checkset.m").write_text(
        "function EEG = eeg_checkset(EEG) EEG.icawinv = pinv(EEG.icaweights * EEG.icasphere); end"
    )
    session.run("""
        mixed = referenced(data, 1, 1e-6);
        warns(@() cudaica(mixed, QUICK{:}), 'cudaica:maps');
        outputs = silent(@() nthargout(1:5, @cudaica, mixed, QUICK{:}), 'cudaica:maps');
        each_channel_near(outputs{5} * outputs{1} * outputs{2} * double(mixed), mixed, mixed);
        silent(@() cudaica(referenced(data), QUICK{:}), 'cudaica:maps');
        silent(@() cudaica([data; 0 * data(1, :)], 'pca', 5, QUICK{:}), 'cudaica:maps');
        EEG = dataset(mixed);
        addpath('../other');
        warns(@() pop_cudaica(EEG, QUICK{:}), 'cudaica:maps');""")


def test_messages_and_page_speak_of_the_datasets_channels(session):
    output = session.run("""
        data(7, 100) = 1e5;
        data(1, 5) = NaN;
        for choice = {'single', 'double'; 3:8, [7 8 3 4 5 6]}
          EEG = setfield(dataset(data), 'data', cast(data, choice{1}));
          EEG = pop_cudaica(EEG, 'chanind', choice{2}, 'reject', 'off', QUICK{:}, ...
                            'HtmlFile', [choice{1} '.html'], 'ReportFile', [choice{1} '.json']);
          assert(EEG.icachansind, choice{2});
          near(EEG.etc.cudaica.channel_means, mean(data(choice{2}, :), 2), 1e-6);
        end
        refuses(@() pop_cudaica(EEG, 'chanind', [4 1 2], 'reject', 'off'), ...
                'cudaica:data', 'channel 1');""")
    assert output.count("channel 7") >= 2 and "channel 5" not in output
    for name, datatype in ("single", "float32"), ("double", "float64"):
        report = json.loads((session.work / f"{name}.json").read_text(encoding="utf-8"))
        assert report["channels_used"] == [3, 4, 5, 6, 7, 8]
        assert report["channel_labels"] == ["C3", "C4", "Pz", "Oz", "Eé1", "X2"]
        assert (report["input"]["datatype"], report["input"]["sample_rate"]) == (datatype, 100)
        page = (session.work / f"{name}.html").read_text(encoding="utf-8")
        assert "ICA of Zoé 1_2" in page and "Eé1" in page
        assert page.count("data:image/png") == 6
        assert "EEG = pop_subcomp(EEG, [" in page and "<pre>cudaica apply" not in page


def test_any_order_of_channels_gives_the_result_of_those_rows(session):
    session.run("""
        function same(data, order, varargin)
          EEG = pop_cudaica(dataset(data), 'chanind', order, varargin{:});
          assert(EEG.icachansind, order);
          [w, s] = cudaica(data(order, :), 'extended', 1, varargin{:});
          gains = abs(EEG.icaweights * EEG.icasphere * pinv(w * s));
          near(gains ./ diag(gains), eye(rows(w)), 1e-5);
        end
        to_the_end = {'algorithm', 'picard', 'tolerance', 1e-8, 'verbose', 'off'};
        same(data, [8 2 5], to_the_end{:});
        same(referenced(data), [6 1:5], to_the_end{:});
        same(data, [8 2 5], 'pca', -1, QUICK{:});
        same(data, [8 2 5], 'weights', magic(3) / 9, QUICK{:});""")


def test_arguments_of_pop_runica(session):
    session.run("""
        EEG = dataset(single(data));
        plain = pop_cudaica(EEG, QUICK{:});
        for given = {{'icatype', 'cudaica', QUICK{:}, 'reorder', 'on'}, {'binica', QUICK{:}}, ...
                     {'icatype', 'runica', 'dataset', 1, 'reorder', 'off', 'concatcond', 'on', ...
                      'options', [QUICK, {'extended', 1, 'rndreset', 'yes', 'maxstep', 9}], ...
                      'chanind', [], 'interrupt', 'on', 'steps', 5, 'ncomps', 0, 'weights', 0}}
          [same, com] = pop_cudaica(EEG, given{1}{:});
          assert(same.icaweights, plain.icaweights);
        end
        assert(eval(regexprep(com, '^EEG = |;$', '')).icaweights, plain.icaweights);

        assert(size(pop_cudaica(EEG, 'options', {'ncomps', 3}, QUICK{:}).icawinv), [8 3]);
        kept = pop_cudaica(EEG, 'weights', plain.icaweights, 'maxsteps', 0, 'posact', 'off');
        near(kept.icawinv, plain.icawinv, 1e-9);
        settings = pop_cudaica(EEG, 'icatype', 'picard', 'maxiter', 2, 'mode', 'standard', ...
                               'tol', 0.25).etc.cudaica.settings;
        assert({settings.algorithm, settings.maxsteps, settings.tolerance}, {'picard', 2, 0.25});
        settings = pop_cudaica(EEG, 'icatype', 'amica', 'maxsteps', 2).etc.cudaica.settings;
        assert({settings.algorithm, settings.mixtures}, {'amica', 3});
        for bad = {{'icatype', 'jader'}, {'options', 3}, {'reorder', 'maybe'}, ...
                   {'specgram', 128}, {'ncomps', 3, 'pca', 4}, ...
                   {'mode', 'ortho', 'icatype', 'picard'}}
          refuses(@() pop_cudaica(EEG, bad{1}{:}), 'cudaica:option', bad{1}{1});
        end""")


def test_defaults_are_the_commands(session):
    session.run("""
        run_command(dataset(data), 'one');
        ours = pop_cudaica(dataset(data), 'maxsteps', 5).etc.cudaica;
        theirs = jsondecode(fileread('one.json'));
        near([ours.history.lrate, ours.history.change], ...
             [theirs.history.lrate, theirs.history.change], 1e-9);""")


def test_import_matches_channels_by_label(session):
    output = session.run("""
        run_command(dataset(data, [1 2 4:8]), 'without');
        run_command(dataset(data), 'excluding', '--channels -C3');
        for stem = {'without', 'excluding'}
          for order = {1:8, 8:-1:1, [1 2 4:8]}
            EEG = pop_cudaica_import(dataset(data, order{1}), stem{1});
            assert(order{1}(EEG.icachansind), [1 2 4:8]);
            check_maps(EEG);
          end
        end
        misfit = @(EEG, text) refuses(@() pop_cudaica_import(EEG, 'without'), ...
                                      'cudaica:mismatch', text);
        misfit(dataset(data, 1:7), 'X2');
        EEG = dataset(data);
        EEG.chanlocs(3).labels = 'Pz';
        misfit(EEG, 'several have the label');
        EEG.chanlocs = [];
        misfit(EEG, 'without labels');""")
    assert "will not change these channels: 3 (C3)\n" in output


def test_import_warns_where_data_leave_the_trained_subspace(session):
    session.run("""
        carry = @(data, stem) @() pop_cudaica_import(dataset(data), stem, 'match', 'channels');
        interpolated = [data(1:7, :); mean(data(1:3, :))];
        common = data + 100 * [ones(6, 1); 0; 0] * sin(1:3000);
        run_command(dataset(referenced(data)), 'average');
        run_command(dataset(referenced(data)), 'fewer', '--pca 5');
        run_command(dataset(interpolated), 'repaired');
        run_command(dataset(data), 'full');
        for has_maps = [true false]
          warns(carry(data, 'average'), 'cudaica:subspace');
          warns(carry(common, 'fewer'), 'cudaica:subspace');
          warns(carry([data, NaN(8, 1)], 'repaired'), 'cudaica:subspace');
          silent(carry(referenced(data)(:, 1:2000) + 50, 'average'), 'cudaica:subspace');
          silent(carry(referenced(data)(:, 1:2000), 'fewer'), 'cudaica:subspace');
          silent(carry(common, 'full'), 'cudaica:subspace');
          cellfun(@unlink, glob('*.winv'));
        end""")


def test_menu_tells_eeglab_that_it_works_in_place(tmp_path):
    session = Octave(tmp_path)
    record_menus(session)
    for name, line in ("pop_cudaica", "EEG = 5;"), ("pop_cudaica_import", ""):
        (session.work / f"{name}.m").write_text(
            f"function [EEG, com] = {name}(EEG) com = '{line}'; end"
        )
    # eeglab_new stores in place if the line names pop_runica, and does nothing if it is empty.
    session.run("""
        global items;
        eegplugin_cudaica(1, struct('check_data', 'EEG = 1;'), struct('store_and_hist', ''));
        eval(items{1}.callback);
        assert(any(strfind(LASTCOM, 'pop_runica')));
        eval(LASTCOM);
        assert(EEG, 5);
        eval(items{2}.callback);
        assert(LASTCOM, '');""")


def test_preparing_takes_the_datasets_rate_boundaries_and_marks(session):
    session.run("""
        EEG = dataset(single(data + 1000 * ((1:3000) > 2000)));
        EEG.event = struct('type', {'BAD_move', 'boundary', 'BAD_unknown'}, ...
                           'latency', {101, 2000.5, 2500}, 'duration', {50, 7, NaN});
        asked = [QUICK, {'highpass', 1, 'reject', 'marked', 'exclude', [5 6; 10 12.5]}];
        [trained, com] = pop_cudaica(EEG, asked{:});
        assert(trained.data, EEG.data);
        gaps = trained.etc.cudaica.left_out;
        assert([gaps.first_sample; gaps.last_sample], [101 501 1001; 150 600 1250]);
        assert(max(trained.etc.cudaica.eigenvalues) < 6, 'the jump was filtered');
        eval(com);
        assert(EEG.icaweights, trained.icaweights);

        run_command(dataset(single(data + 9)), 'one', ...
                    '--highpass 1 --exclude 5-6 --algorithm picard --maxsteps 100');
        check_maps(pop_cudaica_import(dataset(single(data + 9)), 'one'));
        reversed = dataset(single(fliplr(data) + 9));
        refuses(@() pop_cudaica_import(reversed, 'one', 'match', 'samples'), ...
                'cudaica:mismatch', 'other samples');

        epoched = dataset(single(data));
        epoched.data = reshape(epoched.data, 8, 500, 6);
        [~, epoched.pnts, epoched.trials] = size(epoched.data);
        epoched.reject.rejmanual = [0 1 0 0 0 0];
        both = pop_cudaica([epoched, epoched], QUICK{:}, 'concatenate', 'on', 'reject', 'marked');
        assert([both(1).etc.cudaica.left_out.first_sample], [501 3501]);""")


def test_a_dataset_is_screened_unasked(session):
    session.run("""
      randn('state', 1);
      data = single(randn(8) * (randn(8, 4000) .* abs(randn(8, 4000))) + cumsum(randn(8, 4000), 2));
      data(3, 1201:end) = 0;
      data(:, 501:600) += 1000 * randn(8, 100);
      EEG = pop_cudaica(dataset(data), 'maxsteps', 5);
      report = EEG.etc.cudaica;
      assert(EEG.icachansind, [1 2 4:8]);
      assert(size(EEG.icawinv), [7 7]);
      assert({report.bad_channels.label, report.bad_channels.reason}, {'C3', 'dead'});
      assert({report.left_out.reason, report.settings.highpass}, {'burst', 1});
      assert(EEG.data, data);
    """)
