function channels = match_channels(EEG, report, stem)
    % The dataset's number for each channel that a report's run used.
    channels = report.channels_used(:)';
    ours = channel_field(EEG, 'labels');
    theirs = repmat({''}, size(channels));
    if iscell(report.channel_labels)
        theirs = cellfun(@(label) strtrim(char(label)), report.channel_labels(:)', ...
                         'UniformOutput', false);
    end
    same_count = report.input.channels == EEG.nbchan;
    if same_count && all(strcmp(core(ours(channels)), core(theirs)) | is_blank(ours(channels)) | ...
                         is_blank(theirs))
        return
    elseif ~same_count && (all(is_blank(ours)) || any(is_blank(theirs)))
        error('cudaica:mismatch', ['%s is for a recording of %d channels; this one has %d, and ' ...
                                   'they cannot be matched without labels.'], ...
              stem, report.input.channels, EEG.nbchan);
    end
    [~, exact] = ismember(theirs, ours);
    is_free = ~ismember(1:EEG.nbchan, exact);
    for k = 1:numel(channels)
        found = find(strcmp(ours, theirs{k}));
        if isempty(found)
            found = find(strcmp(core(ours), core(theirs{k})) & is_free);
        end
        if isempty(found)
            error('cudaica:mismatch', '%s uses the channel ''%s'', which this dataset lacks.', ...
                  stem, theirs{k});
        elseif ~isscalar(found) || any(channels(1:k - 1) == found)
            error('cudaica:mismatch', ['The channels of %s cannot be matched by label, since ' ...
                                       'several have the label ''%s''.'], stem, theirs{k});
        end
        channels(k) = found;
    end
    others = arrayfun(@(number) channel_name(EEG, number), setdiff(1:EEG.nbchan, channels), ...
                      'UniformOutput', false);
    disp('cudaica: note: the channels were matched by label.');
    if ~isempty(others)
        fprintf('cudaica: note: removing components will not change these channels: %s\n', ...
                strjoin(others, ', '));
    end
end

function labels = core(labels)
    % In capitals, and without what only decorates them: 'EEG Cz-Ref' and 'Cz..' both give CZ.
    labels = regexprep(upper(labels), {'^EEG[ _:.-] *', '(?<=.)[ _:-]REF$', '[. ]+$'}, '');
end

function blank = is_blank(labels)
    blank = cellfun(@isempty, labels);
end
