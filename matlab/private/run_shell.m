function status = run_shell(command)
    % MATLAB's system() starts the user's login shell, which may be tcsh.
    status = system(['exec /bin/sh -c ' shell_quote(command)]);
end
