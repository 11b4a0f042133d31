function com = history_command(name, values)
    % EEGLAB's vararg2str rounds numbers and doubles % and \, so its line would not repeat a run.
    com = sprintf('EEG = %s(EEG, %s);', name, literals(values));
end

function text = literals(values)
    text = strjoin(cellfun(@literal, values(:)', 'UniformOutput', false), ', ');
end

function text = literal(value)
    if ischar(value)
        text = ['''' strrep(value, '''', '''''') ''''];
    elseif iscell(value)
        text = ['{' literals(value) '}'];
    elseif isscalar(value)
        text = number_text(value);
    else
        text = mat2str(double(value), 17);
    end
end
