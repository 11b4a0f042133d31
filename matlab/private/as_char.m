function value = as_char(value)
    % Turns MATLAB's "strings" into 'characters', and leaves anything else alone.
    if isstring(value) && isscalar(value)
        value = char(value);
    elseif isstring(value)
        value = cellstr(value);
    end
end
