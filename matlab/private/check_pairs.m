function options = check_pairs(options)
    % Checks the form of name, value pairs. The program judges what they say.
    options = cellfun(@as_char, options, 'UniformOutput', false);
    for k = 1:2:numel(options)
        name = options{k};
        if ~ischar(name) || ~isrow(name)
            error('cudaica:option', 'Options are name, value pairs, but name %d is not text.', ...
                  (k + 1) / 2);
        elseif isempty(regexp(name, '^[A-Za-z]\w*$', 'once'))
            error('cudaica:option', '''%s'' is not the name of an option.', name);
        elseif k == numel(options)
            error('cudaica:option', 'The option ''%s'' has no value.', name);
        end
    end
end
