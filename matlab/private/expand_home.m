function path = expand_home(path)
    % MATLAB's own functions read ~/ as the home folder, which a quoted argument would not.
    if strncmp(path, '~/', 2)
        path = [getenv('HOME') path(2:end)];
    end
end
