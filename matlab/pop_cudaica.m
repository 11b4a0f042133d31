function [EEG, com] = pop_cudaica(EEG, varargin)
    % POP_CUDAICA  Decompose EEGLAB datasets by extended Infomax ICA, on a GPU if there is one.
    %
    %   EEG = pop_cudaica(EEG)                   opens a dialog
    %   EEG = pop_cudaica(EEG, 'extended', 1)    runs with the defaults
    %   [EEG, com] = pop_cudaica(EEG, 'name', value, ...)
    %
    % EEG is one dataset or several, continuous or epoched. com repeats the call.
    %
    %   'chanind'      channels to use: indices, or a cell of types or labels (default: all)
    %   'dataset'      which of several datasets to decompose (default: all)
    %   'concatenate'  'on' finds one decomposition for all the datasets
    %   'concatcond'   'on' finds one for each subject and session
    %
    % Any other option goes to CUDAICA, with 'extended' 1 as the default. The number of
    % components follows the data's rank. The report is in EEG.etc.cudaica, and an earlier
    % decomposition in EEG.etc.oldicaweights, oldicasphere and oldicachansind.
    %
    % See also CUDAICA, POP_CUDAICA_IMPORT.

    narginchk(1, Inf);
    check_datasets(EEG);
    com = '';
    given = check_pairs(varargin);
    if nargin == 1
        given = check_pairs(ask_options(EEG));
        if isempty(given)
            return
        end
    end
    [wanted, options] = take_option(given, 'chanind', []);
    [groups, options] = group_datasets(EEG, options);
    if numel(groups) > 1
        refuse_shared_outputs(options);
    end
    % Every selection is checked before the first run, so that a slip costs no finished work.
    channels = cellfun(@(group) select_channels(EEG(group), wanted), groups, ...
                       'UniformOutput', false);

    for k = 1:numel(groups)
        [members, report] = decompose(EEG(groups{k}), groups{k}, channels{k}, options, ...
                                      numel(EEG) > 1);
        EEG = replace_datasets(EEG, groups{k}, members);
    end
    if isscalar(groups) && strcmpi(take_option(given, 'seed', ''), 'random')
        [~, given] = take_option(given, 'seed', '');
        given = [given, {'seed', report.seed}];
    end
    com = history_command('pop_cudaica', given);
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

function [members, report] = decompose(datasets, numbers, channels, options, among_several)
    members = arrayfun(@load_samples, datasets, 'UniformOutput', false);
    label = strtrim(sprintf('%d ', numbers));
    if among_several
        fprintf('Decomposing dataset %s\n', label);
    end
    try
        [weights, sphere, ~, report] = cudaica(join_samples(members, channels), ...
                                               'extended', 1, options{:});
    catch failure
        if ~among_several
            rethrow(failure);
        end
        error(struct('identifier', failure.identifier, ...
                     'message', sprintf('Dataset %s: %s', label, failure.message)));
    end
    % The program saw the chosen channels alone; the report is to speak of the dataset's.
    report.channels_used = reshape(channels(report.channels_used), [], 1);
    labels = channel_field(members{1}, 'labels');
    report.channel_labels = reshape(labels(report.channels_used), [], 1);
    for k = 1:numel(members)
        members{k} = attach_decomposition(members{k}, weights, sphere, report);
        if among_several && keeps_datasets_on_disk()
            members{k} = save_and_unload(members{k});
        end
    end
end

function data = join_samples(members, channels)
    parts = cellfun(@(one) reshape(one.data(channels, :, :), numel(channels), []), members, ...
                    'UniformOutput', false);
    % Joining single to double would round the double.
    if ~all(cellfun(@(part) isa(part, 'single'), parts))
        parts = cellfun(@double, parts, 'UniformOutput', false);
    end
    data = [parts{:}];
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
