function text = number_text(number)
    % Short where that is exact, so that a history line repeats a run to the last bit.
    number = double(number);
    text = sprintf('%.15g', number);
    if str2double(text) ~= number
        text = sprintf('%.17g', number);
    end
end
