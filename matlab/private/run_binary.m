function run_binary(binary, options, folder, ending, log_file)
    % Runs the program with its log on the screen, and turns its complaints into MATLAB's.
    messages_file = fullfile(folder, 'messages.txt');
    command = [program_command(binary, options) ' ' ending ' 2>' shell_quote(messages_file)];
    if isempty(log_file)
        status = run_shell(command);
    else
        write_matrix(log_file, []);  % a file that cannot be written fails here, before the run
        status = run_with_log(command, log_file, messages_file, fullfile(folder, 'status'));
    end

    messages = strsplit(strtrim(fileread(messages_file)), newline);
    is_warning = strncmp(messages, 'cudaica: warning: ', 18);
    is_note = strncmp(messages, 'cudaica: note: ', 15);
    cellfun(@disp, messages(is_note));
    for message = messages(is_warning)
        warning('cudaica:warning', '%s', strrep(message{1}, 'cudaica: warning:', 'cudaica:'));
    end
    if status ~= 0
        raise(binary, status, messages(~is_warning & ~is_note));
    end
end

function status = run_with_log(command, log_file, messages_file, status_file)
    log = shell_quote(absolute_path(log_file));
    if ispc  % cmd has no tee, so the log shows when it is complete
        status = run_shell([command ' >' log]);
        fprintf('%s', fileread(log_file));
        file = fopen(log_file, 'a');
        fprintf(file, '%s', fileread(messages_file));
        fclose(file);
        return
    end
    % A pipe ends with its last command's status, so the program's goes through a file.
    status = run_shell(sprintf(['{ (%s); echo $? >%s; } | tee -- %s; cat %s >>%s; ' ...
                                'read -r status <%s && exit "$status"'], command, ...
                               shell_quote(status_file), log, shell_quote(messages_file), log, ...
                               shell_quote(status_file)));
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
