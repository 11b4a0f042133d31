function [folder, cleanup] = private_folder()
    % A new folder under tempdir, which lasts as long as the caller holds on to cleanup.
    folder = tempname(tempdir);
    % The shell's mkdir sets the mode at once, and refuses a name that another worker has taken.
    commands = {'mkdir -m 700 -- ', 'rm -rf -- '};
    if ispc  % where tempdir is the user's own
        commands = {'mkdir ', 'rmdir /s /q '};
    end
    if run_shell([commands{1} shell_quote(folder)]) ~= 0
        error('cudaica:output', 'Cannot make the temporary folder %s.', folder);
    end
    cleanup = onCleanup(@() run_shell([commands{2} shell_quote(folder)]));
end
