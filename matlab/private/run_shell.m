function status = run_shell(command)
    % The command reaches the shell through the environment. MATLAB's system() starts the user's
    % login shell, and in tcsh no quoting protects every character. In cmd none protects a percent
    % sign, but it does not expand what a variable holds again.
    setenv('CUDAICA_COMMAND', command);
    forget_command = onCleanup(@() setenv('CUDAICA_COMMAND', ''));
    if ispc
        status = system('%CUDAICA_COMMAND%');
    else
        status = system('exec /bin/sh -c ''eval "$CUDAICA_COMMAND"''');
    end
end
