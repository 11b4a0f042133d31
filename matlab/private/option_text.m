function text = option_text(name, value)
    % An option's value as the program reads it. Lists are joined by commas.
    if ischar(value) && size(value, 1) <= 1
        text = expand_home(value);
    elseif iscellstr(value) %#ok<ISCLSTR>
        text = strjoin(value(:)', ',');
    elseif (isnumeric(value) || islogical(value)) && isreal(value)
        text = strjoin(arrayfun(@number_text, value(:)', 'UniformOutput', false), ',');
    else
        error('cudaica:option', 'The value of ''%s'' must be a real number or text.', name);
    end
end
