function [folder, cleanup] = private_folder()
    % A new folder under tempdir, which lasts as long as the caller holds on to cleanup.
    folder = tempname(tempdir);
    if ispc  % where tempdir is the user's own
        made = mkdir(folder);
    else
        % The shell's mkdir sets the mode at once, and refuses a name that another worker has taken.
        made = run_shell(['mkdir -m 700 -- ' shell_quote(folder)]) == 0;
    end
    if ~made
        error('cudaica:output', 'Cannot make the temporary folder %s.', folder);
    end
    cleanup = onCleanup(@() remove(folder));
end

function remove(folder)
    if exist('OCTAVE_VERSION', 'builtin')
        confirm_recursive_rmdir(false, 'local');
    end
    [~] = rmdir(folder, 's');
end
