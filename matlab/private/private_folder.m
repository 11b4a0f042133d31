function [folder, cleanup] = private_folder()
    % A new folder under tempdir, which lasts as long as the caller holds on to cleanup.
    folder = tempname(tempdir);
    % The shell's mkdir sets the mode at once, and refuses a name that another worker has taken.
    if run_shell(['mkdir -m 700 -- ' shell_quote(folder)]) ~= 0
        error('cudaica:output', 'Cannot make the temporary folder %s.', folder);
    end
    cleanup = onCleanup(@() run_shell(['rm -rf -- ' shell_quote(folder)]));
end
