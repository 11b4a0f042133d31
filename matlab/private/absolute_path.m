function path = absolute_path(path)
    root = '^/';
    if ispc
        root = '^([A-Za-z]:|[\\/])';
    end
    if isempty(regexp(path, root, 'once'))
        path = fullfile(pwd, path);
    end
end
