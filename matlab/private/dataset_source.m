function [source, rows] = dataset_source(members, channels, are_named, options)
    % Datasets as run_job's input. rows gives the dataset's number for each row of the data.
    % The program gets the unused channels too, so that it counts channels as the dataset does.
    % Unless the channels are named, it leaves out those that are bad or record no brain.
    rows = 1:min(cellfun(@(one) one.nbchan, members));
    reason = reason_for_subset(rows, channels, options);
    if ~isempty(reason)
        rows = channels;
        fprintf(['cudaica: note: because of %s, channel numbers in the log and the page ' ...
                 'count within ''chanind''.\n'], reason);
    end
    source = matrix_source(join_samples(members, rows));
    source.channels = numel(channels);
    if are_named
        source.keys = [source.keys, {'channels', find(ismember(rows, channels))}];
    end
    source.header = describe(members, rows);
end

function reason = reason_for_subset(rows, channels, options)
    most_channels = 4096;
    names = options(1:2:end);
    % The program takes channels in rising order, and these options depend on the order.
    in_given_order = {'weightsin', 'weightsinfile', 'weightsoutfile', 'spherefile', ...
                      'mixingfile', 'filenum', 'sphering', 'sphereing', 'sphere'};
    relative = strcmpi(names, 'channels') | ...
               (~issorted(channels) & ismember(lower(names), in_given_order));
    reason = '';
    if isequal(channels, rows)
        return
    elseif any(relative)
        reason = ['''' names{find(relative, 1)} ''''];
    elseif numel(rows) > most_channels
        reason = sprintf('the limit of %d channels', most_channels);
    end
end

function data = join_samples(members, rows)
    parts = cellfun(@(one) rows_of(one.data, rows), members, 'UniformOutput', false);
    % Joining single to double would round the double.
    if ~all(cellfun(@(part) isa(part, 'single'), parts))
        parts = cellfun(@double, parts, 'UniformOutput', false);
    end
    % Only a MAT-file's variable holds doubles, and only 2 GB of them.
    if isa(parts{1}, 'double') && 8 * sum(cellfun(@numel, parts)) >= 2e9
        disp('cudaica: note: over 2 GB of samples are decomposed in single precision.');
        parts = cellfun(@single, parts, 'UniformOutput', false);
    end
    if isscalar(parts)
        data = parts{1};
    else
        parts = cellfun(@(part) reshape(part, numel(rows), []), parts, 'UniformOutput', false);
        data = [parts{:}];
    end
end

function data = rows_of(data, rows)
    % Indexing would copy a whole recording; it is needed for one that is mapped from its file.
    if ~isnumeric(data) || isobject(data) || ~isequal(rows, 1:size(data, 1))
        data = data(rows, :, :);
    end
end

function header = describe(members, rows)
    EEG = members{1};
    header.setname = strjoin(cellfun(@name_of, members(:)', 'UniformOutput', false), ' + ');
    header.srate = EEG.srate;
    header.event = breaks_and_marks(members);
    header.chanlocs = [];
    header.chaninfo = [];
    if numel(EEG.chanlocs) == EEG.nbchan
        header.chanlocs = EEG.chanlocs(rows);
    end
    if isfield(EEG, 'chaninfo') && isfield(EEG.chaninfo, 'nosedir')
        header.chaninfo.nosedir = EEG.chaninfo.nosedir;
    end
end

function name = name_of(EEG)
    name = strtrim(char(EEG.setname));
    if isempty(name)
        name = regexprep(char(EEG.filename), '\.set$', '');
    end
    if isempty(name)
        name = 'dataset';
    end
end
