function run_binary(binary, options, folder, ending)
    % Runs the program with its log on the screen, and turns its complaints into MATLAB's.
    words = {'export', without_matlab('LD_LIBRARY_PATH'), without_matlab('LD_PRELOAD'), ...
             '; exec', shell_quote(binary)};
    for k = 1:2:numel(options)
        value = option_text(options{k}, options{k + 1});
        words{end + 1} = shell_quote(['--' options{k} '=' value]); %#ok<AGROW>
    end
    messages_file = fullfile(folder, 'messages.txt');
    status = run_shell(strjoin([words, {ending, '</dev/null', ['2>' shell_quote(messages_file)]}]));

    messages = strsplit(strtrim(fileread(messages_file)), newline);
    for message = messages(strncmp(messages, 'cudaica: warning: ', 18))
        warning('cudaica:warning', '%s', strrep(message{1}, 'cudaica: warning:', 'cudaica:'));
    end
    if status ~= 0
        raise(binary, status, messages(~strncmp(messages, 'cudaica: warning: ', 18)));
    end
end

function raise(binary, status, messages)
    kinds = {'system', 'option', 'data', 'gpu', 'training', 'output'};
    text = strjoin(messages, newline);
    if any(strncmp(messages, 'cudaica: error: ', 16)) && any(status == 1:numel(kinds))
        error(['cudaica:' kinds{status}], '%s', strrep(text, 'cudaica: error:', 'cudaica:'));
    end
    error('cudaica:binary', ['%s ended with status %d. It was interrupted, ran out of memory, ' ...
                             'cannot start here, or is an older program of that name.\n%s'], ...
          binary, status, text);
end

function assignment = without_matlab(variable)
    % MATLAB puts its own libstdc++, cuBLAS and HDF5 first, all under folders named glnxa64.
    % The other entries stay: a cluster's modules depend on them.
    entries = strsplit(getenv(variable), ':');
    matlabs = ~cellfun(@isempty, regexp(entries, '/glnxa64(/|$)', 'once'));
    assignment = shell_quote([variable '=' strjoin(entries(~matlabs), ':')]);
end
