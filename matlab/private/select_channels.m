function channels = select_channels(datasets, wanted)
    % The indices that 'chanind' stands for, which datasets to be joined must agree on.
    channels = select_in_one(datasets(1), wanted);
    labels = channel_field(datasets(1), 'labels');
    for k = 2:numel(datasets)
        others = channel_field(datasets(k), 'labels');
        if ~isequal(select_in_one(datasets(k), wanted), channels) || ...
           ~all(strcmpi(labels(channels), others(channels)))
            error('cudaica:data', ['''%s'' and ''%s'' cannot be concatenated: their channels ' ...
                                   'differ in number, name or order.'], ...
                  datasets(1).setname, datasets(k).setname);
        end
    end
end

function channels = select_in_one(EEG, wanted)
    if isempty(wanted)
        channels = 1:EEG.nbchan;
    elseif ischar(wanted) || iscellstr(wanted) %#ok<ISCLSTR>
        channels = select_by_name(EEG, cellstr(wanted));
    elseif isnumeric(wanted) && all(ismember(wanted(:), 1:EEG.nbchan)) && ...
           numel(unique(wanted)) == numel(wanted)
        channels = double(wanted(:)');
    else
        error('cudaica:option', ['''chanind'' must hold channel types, labels, or different ' ...
                                 'indices from 1 to %d.'], EEG.nbchan);
    end
end

function channels = select_by_name(EEG, names)
    types = channel_field(EEG, 'type');
    labels = channel_field(EEG, 'labels');
    chosen = false(1, EEG.nbchan);
    for name = names(:)'
        matches = strcmpi(types, name{1}) | strcmpi(labels, name{1});
        if ~any(matches)
            error('cudaica:option', 'No channel of ''%s'' has the type or label ''%s''.', ...
                  EEG.setname, name{1});
        end
        chosen = chosen | matches;
    end
    channels = find(chosen);
end
