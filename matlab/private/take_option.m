function [value, others] = take_option(options, name, value)
    % The last value given for a name, or else the default, and the pairs with other names.
    found = 2 * find(strcmpi(options(1:2:end), name));
    if ~isempty(found)
        value = options{found(end)};
    end
    others = options;
    others([found - 1, found]) = [];
end
