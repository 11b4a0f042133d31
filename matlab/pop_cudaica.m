function [EEG, com] = pop_cudaica(EEG, varargin)
    % POP_CUDAICA  Decompose EEGLAB datasets by ICA, on a GPU if there is one.
    %
    %   EEG = pop_cudaica(EEG)                   opens a dialog
    %   EEG = pop_cudaica(EEG, 'extended', 1)    runs with the defaults
    %   [EEG, com] = pop_cudaica(EEG, 'name', value, ...)
    %
    % EEG is one dataset or several, continuous or epoched. com repeats the call.
    %
    %   'chanind'      channels to use: indices, or a cell of types or labels (default: all
    %                  but EOG, ECG, triggers and broken channels)
    %   'dataset'      which of several datasets to decompose (default: all)
    %   'concatenate'  'on' finds one decomposition for all the datasets
    %   'concatcond'   'on' finds one for each subject and session
    %   'icatype'      'cudaica', 'runica' or 'binica' for Infomax; 'picard'; 'amica'. Without it,
    %                  Picard, unless an option such as 'lrate' asks for Infomax
    %   'highpass'     train on samples filtered above this frequency, in Hz, or 'off'; 'auto'
    %                  (default) filters data that drift
    %   'reject'       'auto' (default) leaves BAD events, rejected epochs, bursts, pops, dropouts
    %                  and clipping out of the training; 'marked' only the first two; or 'off'
    %   'dropchannels' 'broken' (default) leaves dead and unconnected channels out; or 'off'
    %   'exclude'      seconds to leave out, such as [10 20; 300 312.5]
    %   'decimate'     train on every Nth sample
    %   'bootstraps'   refits on resampled data, such as 50, which give each component an index
    %                  in EEG.etc.cudaica.stability: 1 if it always recurs
    %   'options'      a cell of further name, value pairs
    %   'reorder'      accepted; as in POP_RUNICA, components are always in order of variance
    %
    % Any other option is CUDAICA's, with the command's defaults: extended Infomax's model, and as
    % many components as the data's rank. EEG.data is never changed. The report is in
    % EEG.etc.cudaica, ICLabel's labels in EEG.etc.ic_classification, and an earlier decomposition
    % in EEG.etc.oldicaweights, oldicasphere and oldicachansind.
    %
    % See also CUDAICA, POP_CUDAICA_IMPORT.

    narginchk(1, Inf);
    check_datasets(EEG);
    com = '';
    given = flatten_arguments(varargin);
    if nargin == 1
        given = flatten_arguments(ask_options(EEG));
        if isempty(given)
            return
        end
    end
    [wanted, options] = take_option(translate_runica(apply_icatype(given)), 'chanind', []);
    [groups, options] = group_datasets(EEG, options);
    if numel(groups) > 1
        refuse_shared_outputs(options);
    end
    % Every selection is checked before the first run, so that a slip costs no finished work.
    channels = cellfun(@(group) select_channels(EEG(group), wanted), groups, ...
                       'UniformOutput', false);

    for k = 1:numel(groups)
        [members, report] = decompose(EEG(groups{k}), groups{k}, channels{k}, ~isempty(wanted), ...
                                      options, numel(EEG) > 1);
        EEG = replace_datasets(EEG, groups{k}, members);
    end
    if isscalar(groups) && strcmpi(take_option(given, 'seed', ''), 'random')
        [~, given] = take_option(given, 'seed', '');
        given = [given, {'seed', report.seed}];
    end
    com = history_command('pop_cudaica', given);
end

function options = flatten_arguments(options)
    % pop_runica takes its algorithm as a lone first argument too, and pairs inside 'options'.
    if mod(numel(options), 2) == 1 && any(strcmpi(as_char(options{1}), icatypes()))
        options = [{'icatype'}, options];
    end
    [inner, options] = take_option(check_pairs(options), 'options', {});
    if ~iscell(inner)
        error('cudaica:option', '''options'' must be a cell, such as {''extended'', 1}.');
    end
    options = [check_pairs(inner(:)'), options];
end

function names = icatypes()
    names = {'cudaica', 'runica', 'binica', 'picard', 'amica'};
end

function options = apply_icatype(options)
    [icatype, options] = take_option(options, 'icatype', 'auto');
    icatype = option_text('icatype', icatype);
    if ~any(strcmpi(icatype, [icatypes(), {'auto'}]))
        error('cudaica:option', '''icatype'' must be one of %s. For ''%s'', call pop_runica.', ...
              strjoin(icatypes(), ', '), icatype);
    elseif strcmpi(icatype, 'picard')
        [mode, options] = take_option(options, 'mode', 'standard');
        if ~strcmpi(mode, 'standard')
            error('cudaica:option', ['cudaica''s Picard fits the Infomax model, so ''mode'' ' ...
                                     'can only be ''standard''.']);
        end
        options = rename_option(rename_option(options, 'maxiter', 'maxsteps'), 'tol', 'tolerance');
        options = [{'algorithm', 'picard'}, options];
    elseif strcmpi(icatype, 'amica')
        options = [{'algorithm', 'amica'}, options];
    elseif ~strcmpi(icatype, 'auto')
        options = [{'algorithm', 'infomax'}, options];
    end
    [reorder, options] = take_switch(options, 'reorder', 'on');
    if ~reorder
        disp('cudaica: note: ''reorder'' has no effect; components are in order of variance.');
    end
end

function refuse_shared_outputs(options)
    names = options(1:2:end);
    outputs = ~cellfun(@isempty, regexpi(names, 'file$|^filenum$', 'once')) & ...
              ~strcmpi(names, 'WeightsInFile');
    if any(outputs)
        error('cudaica:option', ['''%s'' names one file, which each decomposition would ' ...
                                 'overwrite. Pass one dataset at a time.'], ...
              names{find(outputs, 1)});
    end
end

function [members, report] = decompose(datasets, numbers, channels, are_named, options, ...
                                       among_several)
    members = arrayfun(@load_samples, datasets, 'UniformOutput', false);
    label = strtrim(sprintf('%d ', numbers));
    if among_several
        fprintf('Decomposing dataset %s\n', label);
    end
    try
        [source, rows] = dataset_source(members, channels, are_named, options);
        result = run_job(source, options);
    catch failure
        if ~among_several
            rethrow(failure);
        end
        error(struct('identifier', failure.identifier, ...
                     'message', sprintf('Dataset %s: %s', label, failure.message)));
    end
    result = in_dataset_terms(result, rows, channels, members{1});
    report = result.report;
    for k = 1:numel(members)
        members{k} = attach_decomposition(members{k}, result);
        if among_several && keeps_datasets_on_disk()
            members{k} = save_and_unload(members{k});
        end
    end
end

function result = in_dataset_terms(result, rows, channels, EEG)
    % The program lists channels in rising order, and icachansind has the order of 'chanind'.
    [~, places] = ismember(rows(result.report.channels_used), channels);
    [places, order] = sort(places);
    result.weights = result.weights(:, order);
    result.sphere = result.sphere(order, order);
    result.mixing = result.mixing(order, :);
    result.report.channel_means = result.report.channel_means(order);
    labels = channel_field(EEG, 'labels');
    result.report.channels_used = reshape(channels(places), [], 1);
    result.report.channel_labels = reshape(labels(channels(places)), [], 1);
end

function option_storedisk = keeps_datasets_on_disk()
    option_storedisk = false;
    eeglab_options;
end

function EEG = save_and_unload(EEG)
    % In this mode EEGLAB reloads a STUDY's datasets from their files, and expects them saved.
    if isempty(EEG.filename)
        return
    end
    EEG = pop_saveset(EEG, 'savemode', 'resave');
    EEG.data = 'in set file';
    if isfield(EEG, 'datfile') && ~isempty(EEG.datfile)
        EEG.data = EEG.datfile;
    end
    EEG.icaact = [];
    EEG.saved = 'yes';
end

function EEG = replace_datasets(EEG, numbers, members)
    % Field by field, since eeg_checkset may have added some.
    for k = 1:numel(numbers)
        for field = fieldnames(members{k})'
            EEG(numbers(k)).(field{1}) = members{k}.(field{1});
        end
    end
end
