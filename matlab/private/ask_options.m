function options = ask_options(EEG)
    % pop_cudaica's dialog. Gives its answers as name, value pairs, or none on Cancel.
    rows = {menu_row('Learning rule', 'rule', {'Extended Infomax', 'Logistic Infomax'})
            edit_row('Components (auto: the rank of the data)', 'pca', 'auto')
            menu_row('Run on', 'device', {'A GPU if there is one', 'A GPU only', 'The CPU'})
            [edit_row('Channel indices, types or labels (empty: all EEG)', 'chanind', ''), ...
             {{'style', 'pushbutton', 'string', '...', ...
               'callback', @(button, ~) pick_channels(button, EEG(1))}}]
            edit_row('Bootstraps for stability, such as 50 (empty: none)', 'bootstraps', '')
            edit_row('More options, such as ''maxsteps'', 1000', 'more', '')};
    if numel(EEG) > 1
        rows{end + 1} = menu_row('Decompose', 'grouping', {'Each subject and session', ...
                                                           'Each dataset', 'All as one'});
        % Without subjects there are no sessions to join.
        rows{end}{2} = [rows{end}{2}, {'value', 1 + any(cellfun(@isempty, {EEG.subject}))}];
    end
    geometry = repmat({[3 2.5]}, 1, numel(rows));
    geometry{4} = [3 2 0.5];
    [~, ~, ~, answers] = inputgui('geometry', geometry, 'uilist', [rows{:}], ...
                                  'helpcom', 'pophelp(''pop_cudaica'')', ...
                                  'title', 'Decompose data by ICA -- pop_cudaica()');
    options = {};
    if ~isempty(answers)
        options = read_answers(answers);
    end
end

function row = edit_row(prompt, tag, text)
    row = {{'style', 'text', 'string', prompt}, {'style', 'edit', 'string', text, 'tag', tag}};
end

function row = menu_row(prompt, tag, choices)
    row = {{'style', 'text', 'string', prompt}, ...
           {'style', 'popupmenu', 'string', strjoin(choices, '|'), 'tag', tag}};
end

function pick_channels(button, EEG)
    channels = pop_chansel(channel_field(EEG, 'labels'), 'withindex', 'on');
    if ~isempty(channels)
        set(findobj(get(button, 'parent'), 'tag', 'chanind'), ...
            'string', strtrim(sprintf('%d ', channels)));
    end
end

function options = read_answers(answers)
    devices = {'auto', 'gpu', 'cpu'};
    options = {'extended', double(answers.rule == 1), 'device', devices{answers.device}};
    pca = strtrim(answers.pca);
    if ~isempty(regexp(pca, '^-?\d+$', 'once'))
        pca = str2double(pca);
    end
    if ~isempty(pca)
        options = [options, {'pca', pca}];
    end
    if ~isempty(strtrim(answers.chanind))
        options = [options, {'chanind', read_channels(answers.chanind)}];
    end
    if ~isempty(strtrim(answers.bootstraps))
        options = [options, {'bootstraps', strtrim(answers.bootstraps)}];
    end
    if isfield(answers, 'grouping')
        groupings = {{'concatcond', 'on'}, {}, {'concatenate', 'on'}};
        options = [options, groupings{answers.grouping}];
    end
    try
        % As in EEGLAB's other dialogs, this field holds MATLAB expressions.
        options = [options, evalin('base', ['{' answers.more '}'])];
    catch failure
        error('cudaica:option', 'Cannot read the options "%s": %s', answers.more, failure.message);
    end
end

function channels = read_channels(text)
    if isempty(regexp(text, '[^\d\s,:\[\]]', 'once'))
        [channels, understood] = str2num(text); %#ok<ST2NM>
        if ~understood || isempty(channels)
            error('cudaica:option', 'Cannot read the channel indices "%s".', text);
        end
    else
        channels = strrep(regexp(text, '''[^'']+''|[^\s,'']+', 'match'), '''', '');
    end
end
