function [on, options] = take_switch(options, name, default)
    % Like take_option, for a value that is 'on' or 'off'.
    [value, options] = take_option(options, name, default);
    text = option_text(name, value);
    on = any(strcmpi(text, {'on', '1'}));
    if ~on && ~any(strcmpi(text, {'off', '0'}))
        error('cudaica:option', '''%s'' must be ''on'' or ''off'', not ''%s''.', name, text);
    end
end
