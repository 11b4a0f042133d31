function options = rename_option(options, old_name, new_name)
    options(2 * find(strcmpi(options(1:2:end), old_name)) - 1) = {new_name};
end
