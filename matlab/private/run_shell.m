function status = run_shell(command)
    if ispc
        status = system(command);
        return
    end
    % MATLAB's system() starts the user's login shell. If that is tcsh, no quoting protects
    % every character, so the command reaches /bin/sh through the environment.
    setenv('CUDAICA_COMMAND', command);
    forget_command = onCleanup(@() setenv('CUDAICA_COMMAND', ''));
    status = system('exec /bin/sh -c ''eval "$CUDAICA_COMMAND"''');
end
