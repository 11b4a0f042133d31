function mixing = carry_maps_over(EEG, result, stem)
    % The maps for samples other than those decomposed, with a warning where they do not fit.
    % pop_subcomp rebuilds the data from the components it keeps, so what none holds is lost.
    report = result.report;
    unmixing = result.weights * result.sphere;
    mixing = result.mixing;
    if report.components == numel(report.channels_used)
        if isempty(mixing)
            mixing = maps_from_covariance(unmixing, []);
        end
        return
    end
    covariance = channel_covariance(EEG.data, report.channels_used);
    if isempty(mixing)
        mixing = guess_maps(unmixing, covariance, stem);
    end
    lost = lost_shares(mixing * unmixing, covariance);
    % 'pca' below the rank gave up some of the training data too, and a like loss is expected.
    expected = sum(report.eigenvalues(report.components + 1:report.rank)) / numel(lost);
    negligible = 1e-6;  % a thousandth of a channel's size, above the rounding of a filter
    if mean(lost) > 4 * expected && max(lost) > negligible
        [share, worst] = max(lost);
        warning('cudaica:subspace', ...
                ['cudaica: these data leave the subspace that %s was trained on (%d components ' ...
                 'of %d channels). Removing any component will also remove what lies outside ' ...
                 'it, which is %.3g%% of the size of channel %s. First give this dataset the ' ...
                 'reference and the interpolated channels of the one that was decomposed.'], ...
                stem, report.components, numel(lost), 100 * sqrt(share), ...
                channel_name(EEG, report.channels_used(worst)));
    end
end

function mixing = guess_maps(unmixing, covariance, stem)
    % Maps that rebuild these data are right. Failing that, pinv is right for channels of like
    % scale, which the program reduces without standardising them.
    variances = nonzeros(diag(covariance));
    mixing = pinv(unmixing);
    if max(lost_shares(mixing * unmixing, covariance)) < 1e-10
        return
    end
    regression = maps_from_covariance(unmixing, covariance);
    if max(lost_shares(regression * unmixing, covariance)) < 1e-10
        mixing = regression;
    elseif max(variances) > 1e8 * min(variances)
        mixing = regression;
        warning('cudaica:maps', ['cudaica: %s.winv is missing, and the channels differ in ' ...
                                 'scale, so the maps are estimates from this dataset. For the ' ...
                                 'true ones, run cudaica again.'], stem);
    end
end

function shares = lost_shares(projection, covariance)
    % The share of each channel's variance that the components cannot rebuild.
    outside = eye(size(projection)) - projection;
    variances = diag(covariance);
    variances(variances == 0) = max(variances);
    shares = sum((outside * covariance) .* outside, 2) ./ variances;
end
