function name = null_device()
    name = '/dev/null';
    if ispc
        name = 'NUL';
    end
end
