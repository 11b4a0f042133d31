function [groups, options] = group_datasets(EEG, options)
    % Takes the options that say which datasets share a decomposition; a group lists their numbers.
    [chosen, options] = take_option(options, 'dataset', 1:numel(EEG));
    [all_together, options] = take_switch(options, 'concatenate', 'off');
    [by_session, options] = take_switch(options, 'concatcond', 'off');
    if isempty(chosen) || ~isnumeric(chosen) || ~all(ismember(chosen(:), 1:numel(EEG)))
        error('cudaica:option', '''dataset'' must hold numbers from 1 to %d.', numel(EEG));
    end
    chosen = unique(chosen(:))';
    empty = chosen(arrayfun(@(one) isempty(one.data), EEG(chosen)));
    if ~isempty(empty)
        error('cudaica:data', 'Dataset %d is empty.', empty(1));
    elseif all_together && by_session
        error('cudaica:option', 'Choose either ''concatenate'' or ''concatcond''.');
    elseif all_together || isscalar(chosen)
        groups = {chosen};
    elseif by_session
        groups = group_by_session(EEG, chosen);
    else
        groups = num2cell(chosen);
    end
end

function groups = group_by_session(EEG, left)
    groups = {};
    while ~isempty(left)
        first = EEG(left(1));
        if isempty(first.subject)
            error('cudaica:data', '''concatcond'' needs a subject, and dataset %d has none.', ...
                  left(1));
        end
        same = arrayfun(@(one) isequal(one.subject, first.subject) && ...
                        strcmp(num2str(one.session), num2str(first.session)), EEG(left));
        groups{end + 1} = left(same); %#ok<AGROW>
        left = left(~same);
    end
end
