function command = program_command(binary, options)
    % The shell command that starts the program with these name, value pairs.
    if ispc
        words = {'<NUL', shell_quote(binary)};
    else
        words = {'export', without_matlab('LD_LIBRARY_PATH'), without_matlab('LD_PRELOAD'), ...
                 '; exec </dev/null', shell_quote(binary)};
    end
    for k = 1:2:numel(options)
        value = option_text(options{k}, options{k + 1});
        if ispc && ~isempty(value) && ~isempty(regexpi(options{k}, '(file|folder)$', 'once'))
            value = absolute_path(value);  % cmd leaves a current folder that is on a share
        end
        words{end + 1} = shell_quote(['--' options{k} '=' value]); %#ok<AGROW>
    end
    command = strjoin(words);
end

function assignment = without_matlab(variable)
    % MATLAB puts its own libstdc++, cuBLAS and HDF5 first, all under folders named glnxa64.
    % The other entries stay: a cluster's modules depend on them.
    entries = strsplit(getenv(variable), ':');
    matlabs = ~cellfun(@isempty, regexp(entries, '/glnxa64(/|$)', 'once'));
    assignment = shell_quote([variable '=' strjoin(entries(~matlabs), ':')]);
end
