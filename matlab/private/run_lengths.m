function lengths = run_lengths(report)
    % The samples of each recording that was decomposed.
    lengths = report.input.samples;
    if isfield(report.input, 'runs')
        lengths = [report.input.runs.samples];
    end
end
