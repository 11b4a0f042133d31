"""The plugin in real EEGLAB, under Octave. EEGLAB_DIR names the folder that holds eeglab.m."""

import shutil

import pytest
from support import binary, shared_file
from support.octave import Octave, eeglab_folder, literal, record_menus
from support.sets import need_matio

CHECKS = """
function check_fields(EEG, components, channels)
  assert(EEG.icachansind, channels);
  assert(size(EEG.icaweights), [components, numel(channels)]);
  assert(size(EEG.icasphere), [numel(channels), numel(channels)]);
  near(EEG.icaweights * EEG.icasphere * EEG.icawinv, eye(components), 1e-9);
end
function remove_save_and_reload(EEG)
  EEG = eeg_checkset(EEG);
  others = EEG.icawinv(:, 2:end) * EEG.icaweights(2:end, :) * EEG.icasphere;
  cleaned = pop_subcomp(EEG, 1);
  near(cleaned.data(:, :), others * EEG.data(:, :), 1e-4);
  pop_saveset(cleaned, 'filename', 'cleaned.set', 'filepath', pwd);
  again = pop_loadset('filename', 'cleaned.set', 'filepath', pwd);
  assert(again.data, cleaned.data);
  near(again.icaweights, EEG.icaweights(2:end, :), 1e-6);
  if isfield(EEG.etc, 'cudaica'), assert(isequaln(again.etc.cudaica, EEG.etc.cudaica)); end
end
function rows = unmixing(weights, sphere)
  rows = weights * sphere;
  rows = rows ./ sqrt(sum(rows .^ 2, 2));
end
function same_components(EEG, varargin)
  [weights, sphere] = cudaica(varargin{:});
  near(unmixing(EEG.icaweights, EEG.icasphere), unmixing(weights, sphere), 1e-9);
end
function EEG = part(EEG, number, subject, session)
  EEG = pop_select(EEG, 'point', [1 6000] + 6000 * number, 'channel', 1:8);
  [EEG.setname, EEG.subject, EEG.session] = deal(sprintf('part%d', number), subject, session);
end
QUICK = {'maxsteps', 3, 'extended', 1, 'lrate', 1e-4, 'highpass', 'off', 'reject', 'off'};
"""

# Octave lacks MATLAB's `!command`, by which binica.m starts its program.
SHELL_ESCAPE = """function varargout = eval(code, varargin)
  if strncmp(code, '!', 1)
    assert(system(code(2:end)), 0);
  else
    [varargout{1:nargout}] = evalin('caller', code, varargin{:});
  end
end
"""


@pytest.fixture
def eeglab(tmp_path):
    """Has real32 loaded as EEG."""
    session = Octave(tmp_path)
    session.use_eeglab()
    session.setup += f"""{CHECKS}
        warning('off', 'all');
        recording = {literal(shared_file("data/eeglab/eeglab_data.set"))};
        EEG = pop_loadset(recording);"""
    return session


def answer_dialog(session, answers):
    """Stands in for the person at inputgui: takes each control's default, then the answers."""
    (session.work / "inputgui.m").write_text(f"""
        function [a, b, c, answers] = inputgui(varargin)
          [a, b, c, answers] = deal([]);
          % Cancel, at EEGLAB's own dialogs.
          if ! any(strcmp(varargin, "pophelp('pop_cudaica')")), return; end
          given = cell2struct(varargin(2:2:end), varargin(1:2:end), 2);
          assert(numel(given.uilist), numel([given.geometry{{:}}]));
          for control = given.uilist
            control = struct(control{{1}}{{:}});
            if strcmp(control.style, 'edit'), answers.(control.tag) = control.string; end
            if strcmp(control.style, 'popupmenu'), answers.(control.tag) = 1; end
            if isfield(control, 'value'), answers.(control.tag) = control.value; end
          end
          {answers}
        end""")


def test_real32_from_loading_to_reloading(eeglab):
    eeglab.run("""
        warning('error', 'cudaica:warning');
        EEG = pop_cudaica(EEG, 'verbose', 'off');
        assert(EEG.etc.cudaica.converged);
        assert(EEG.etc.cudaica.verdict, 'sound');
        check_fields(EEG, 32, 1:32);
        assert(EEG.saved, 'no');
        assert(EEG.etc.cudaica.settings.extended, 1);
        assert(EEG.etc.cudaica.mir >= 50.73);
        assert(all(diff(EEG.etc.cudaica.variance_shares) < 0));
        assert(EEG.etc.cudaica.settings.highpass, 1);  % the recording drifts
        remove_save_and_reload(EEG);""")


def test_average_reference_gives_31_components(eeglab):
    eeglab.run("""
        EEG = pop_cudaica(pop_reref(EEG, []), 'maxsteps', 20);
        check_fields(EEG, 31, 1:32);
        assert(EEG.etc.cudaica.rank, 31);
        remove_save_and_reload(EEG);""")


def test_epochs(eeglab):
    eeglab.run("""
        EEG = pop_cudaica(pop_epoch(EEG, {'square'}, [-1 2]), QUICK{:});
        assert(size(EEG.data), [32 384 80]);
        check_fields(EEG, 32, 1:32);
        same_components(EEG, EEG.data(:, :), QUICK{:});
        remove_save_and_reload(EEG);""")


def test_channels_by_index_type_or_label(eeglab):
    eeglab.run("""
        [EEG.chanlocs.type] = deal('EEG');
        [EEG.chanlocs([2 6]).type] = deal('EOG');
        check_fields(pop_cudaica(EEG, 'chanind', 'eeg', QUICK{:}), 30, [1 3:5 7:32]);
        check_fields(pop_cudaica(EEG, 'chanind', {'EOG', 'Fz'}, QUICK{:}), 3, [2 4 6]);
        some = pop_cudaica(EEG, 'chanind', [9 3 4], 'sphering', 'on', QUICK{:});
        check_fields(some, 3, [9 3 4]);
        same_components(some, EEG.data([9 3 4], :), QUICK{:});
        assert(some.etc.cudaica.channel_labels', {EEG.chanlocs([9 3 4]).labels});
        refuses(@() pop_cudaica(EEG, 'chanind', {'MEG'}), 'cudaica:option', 'MEG');
        refuses(@() pop_cudaica(EEG, 'chanind', [1 33]), 'cudaica:option', 'from 1 to 32');
        refuses(@() pop_cudaica(EEG, 'chanidn', 1:3), 'cudaica:option', 'chanidn');
        refuses(@() pop_cudaica(EEG.data, 'pca', 3), 'cudaica:data', 'EEGLAB dataset');""")


def test_earlier_decompositions_are_kept_and_their_labels_dropped(eeglab):
    eeglab.run("""
        first = pop_cudaica(EEG, 'chanind', 1:5, QUICK{:});
        second = pop_cudaica(first, 'chanind', 2:7, QUICK{:});
        second.etc.ic_classification.ICLabel.classifications = ones(6, 7);
        second.reject.gcompreject(2) = 1;
        second.dipfit.model = struct('rv', num2cell(1:6));
        third = pop_cudaica(second, 'chanind', 3:8, QUICK{:});
        assert(third.etc.oldicaweights(1:2), {second.icaweights, first.icaweights});
        assert(third.etc.oldicasphere(1:2), {second.icasphere, first.icasphere});
        assert(third.etc.oldicachansind(1:2), {2:7, 1:5});
        assert(! isfield(third.etc, 'ic_classification') && ! isfield(third.dipfit, 'model'));
        assert(third.reject.gcompreject, zeros(1, 6));""")


def test_history_repeats_the_run(eeglab):
    eeglab.run(r"""
        [first, com] = pop_cudaica(EEG, 'chanind', [1:4 9], 'lrate', 1e-3 / 3, 'seed', 'random', ...
            'weightsin', eye(5) + 1 / 7, 'BiasFile', 'it''s 100% a\b', QUICK{:});
        assert(unlink('it''s 100% a\b'), 0);
        eval(com);
        assert(EEG.icaweights, first.icaweights);
        assert(isfile('it''s 100% a\b'));""")


def test_several_datasets(eeglab):
    eeglab.run("""
        ALLEEG = [part(EEG, 0, 'a', 1), part(EEG, 1, 'b', 1), part(EEG, 2, 'a', 1), ...
                  part(EEG, 3, 'a', 2)];
        each = pop_cudaica(ALLEEG, QUICK{:});
        joined = pop_cudaica(ALLEEG, 'concatenate', 'on', 'dataset', [2 4], QUICK{:});
        sessions = pop_cudaica(ALLEEG, 'concatcond', 'on', QUICK{:});
        sharing = {[1 3], 2, [1 3], 4};
        for k = 1:4
          same_components(each(k), ALLEEG(k).data, QUICK{:});
          same_components(sessions(k), [ALLEEG(sharing{k}).data], QUICK{:});
        end
        same_components(joined(2), [ALLEEG([2 4]).data], QUICK{:});
        assert(joined(4).icawinv, joined(2).icawinv);
        assert(isequaln(joined([1 3]), ALLEEG([1 3])));

        refuses(@() pop_cudaica(ALLEEG, 'HtmlFile', 'a.html'), 'cudaica:option', 'overwrite');
        refuses(@() pop_cudaica(ALLEEG, 'dataset', 5), 'cudaica:option', 'from 1 to 4');
        ALLEEG(2).data(1) = NaN;
        refuses(@() pop_cudaica(ALLEEG, QUICK{:}), 'cudaica:data', 'Dataset 2');
        ALLEEG(3).chanlocs([1 2]) = ALLEEG(3).chanlocs([2 1]);
        refuses(@() pop_cudaica(ALLEEG, 'concatenate', 'on'), 'cudaica:data', 'part2');""")


def test_study_kept_on_disk(eeglab):
    (eeglab.folder / "eeg_options.m").write_text("option_storedisk = 1;\n")
    eeglab.run("""
        parts = [part(EEG, 0, 'a', 1), part(EEG, 1, 'a', 1)];
        commands = {};
        for k = 1:2
          pop_saveset(parts(k), 'filename', sprintf('%d.set', k), 'filepath', pwd);
          commands{k} = {'index', k, 'load', sprintf('%s/%d.set', pwd, k)};
        end
        [STUDY, ALLEEG] = std_editset([], [], 'commands', commands);
        assert(ischar(ALLEEG(1).data));
        ALLEEG = pop_cudaica(ALLEEG, 'concatcond', 'on', QUICK{:});
        STUDY = std_checkset(STUDY, ALLEEG);
        assert(STUDY.datasetinfo(2).comps, []);
        for k = 1:2
          assert(ischar(ALLEEG(k).data));
          saved = pop_loadset(sprintf('%s/%d.set', pwd, k));
          assert(saved.data, parts(k).data);
          same_components(saved, [parts.data], QUICK{:});
        end""")


def test_dialog_answers_become_the_history(eeglab):
    answer_dialog(
        eeglab,
        "answers.pca = '3'; answers.chanind = '1:4, 7'; answers.more = '''maxsteps'', 2';"
        "answers.device = 3;",
    )
    eeglab.run("""
        [EEG, com] = pop_cudaica([part(EEG, 0, 'a', 1), part(EEG, 1, 'a', 1)]);
        check_fields(EEG(2), 3, [1:4 7]);
        assert(com, ["EEG = pop_cudaica(EEG, 'extended', 1, 'device', 'cpu', 'pca', 3, " ...
                     "'chanind', [1 2 3 4 7], 'concatcond', 'on', 'maxsteps', 2);"]);""")


def test_menu_item_opens_the_dialog(eeglab):
    record_menus(eeglab)
    answer_dialog(eeglab, "answers.chanind = 'Fz, Cz Pz'; answers.rule = 2;")
    eeglab.run("""
        global items;
        eegplugin_cudaica(1, struct('check_data', 'before = 1;'), ...
                          struct('store_and_hist', 'stored = LASTCOM;'));
        assert({items{1}.parent, items{1}.userdata}, {'tools', 'startup:off;study:on'});
        eval(items{1}.callback);
        check_fields(EEG, 3, [4 14 22]);
        assert([before, EEG.etc.cudaica.settings.extended], [1 0]);
        assert(strncmp(stored, 'EEG = pop_cudaica(EEG, ', 23));""")


def test_menu_items_store_their_result_without_asking_for_a_new_dataset(eeglab):
    need_matio()
    record_menus(eeglab)
    answer_dialog(
        eeglab,
        "answers.chanind = '1:3';",
    )
    # Octave 7 has no contains(), and there is no main window to redraw.
    (eeglab.work / "contains.m").write_text(
        "function found = contains(text, parts)"
        "  found = any(cellfun(@(part) any(strfind(text, part)), cellstr(parts))); end"
    )
    (eeglab.work / "eeglab.m").write_text("function eeglab(~) end")
    (eeglab.work / "uigetfile.m").write_text(
        "function [name, folder] = uigetfile(~, ~) name = 'one.wts'; folder = pwd; end"
    )
    eeglab.run("""
        global items ALLCOM;
        assert(system(['"$CUDAICA_BINARY" "' recording '" -o one --channels 5-8 --steps 2']), 0);
        [ALLEEG, EEG, CURRENTSET] = eeg_store([], EEG);
        STUDY = [];
        eegplugin_cudaica(1, struct('check_data', ''), struct('store_and_hist', 'eeglab_new;'));
        for item = {1, 2; 1:3, 5:8}
          eval(items{item{1}}.callback);
          assert([numel(ALLEEG), CURRENTSET], [1 1]);
          check_fields(ALLEEG, numel(item{2}), item{2});
          check_fields(EEG, numel(item{2}), item{2});
        end
        assert(numel(strfind(EEG.history, 'EEG = pop_cudaica')), 2);""")


def test_cancel_changes_nothing(eeglab):
    answer_dialog(eeglab, "answers = [];")
    eeglab.run("[same, com] = pop_cudaica(EEG); assert(isequaln(same, EEG)); assert(com, '');")


def test_results_of_the_command_attach_only_where_they_fit(eeglab):
    need_matio()
    eeglab.run("""
        for stem = {'one', 'two'; 3, 30}
          assert(system(sprintf('"$CUDAICA_BINARY" "%s" -o %s --channels 3-12 --maxsteps %d %s', ...
                                recording, stem{:}, ...
                                '--lrate 1e-4 --highpass off --reject off')), 0);
        end
        [attached, com] = pop_cudaica_import(EEG, 'one.wts');
        check_fields(attached, 10, 3:12);
        [w, s] = cudaica(recording, 'channels', 3:12, QUICK{:});
        near(unmixing(attached.icaweights, attached.icasphere), unmixing(w, s), 1e-5);
        assert(com, "EEG = pop_cudaica_import(EEG, 'one');");

        misfit = @(EEG, text) refuses(@() pop_cudaica_import(EEG, 'one'), 'cudaica:mismatch', text);
        misfit(pop_select(EEG, 'channel', 1:11), 'which this dataset lacks');
        misfit(pop_reref(EEG, []), 'another recording');
        shorter = pop_select(EEG, 'point', [1 9000]);
        misfit(shorter, 'another recording');
        check_fields(pop_cudaica_import(shorter, 'one', 'match', 'channels'), 10, 3:12);
        renamed = EEG; renamed.chanlocs(4).labels = 'other';
        misfit(renamed, "'Fz'");
        rename('two.wts', 'one.wts');
        misfit(EEG, 'different jobs');
        refuses(@() pop_cudaica_import(EEG, 'two'), 'cudaica:results', 'two.wts is missing');""")


@pytest.mark.parametrize(
    ("dataset", "options", "components"),
    [("EEG", "", 32), ("EEG", ", 'pca', 20", 20), ("pop_reref(EEG, [])", "", 31)],
)
def test_stock_binica_runs_this_program(eeglab, dataset, options, components):
    # binica.m looks beside eeglab.m, so a second eeglab.m spares the real installation.
    shutil.copy(eeglab_folder() / "eeglab.m", eeglab.work)
    support_files = eeglab.work / "functions/supportfiles"
    support_files.mkdir(parents=True)
    (support_files / "ica_linux").symlink_to(binary())
    (support_files / "eval.m").write_text(SHELL_ESCAPE)
    output = eeglab.run(f"""
        EEG = {dataset};
        addpath({literal(support_files)});
        EEG = pop_runica(EEG, 'icatype', 'binica', QUICK{{:}}{options});
        rmpath({literal(support_files)});
        check_fields(EEG, {components}, 1:32);
        [w, s] = cudaica(EEG.data, QUICK{{:}}{options});
        % pop_runica reorders the components.
        matches = abs(EEG.icaweights * EEG.icasphere * pinv(w * s));
        near(sum(matches, 2), max(matches, [], 2), 1e-2);
        remove_save_and_reload(EEG);""")
    assert output.count("Done on ") == 2
