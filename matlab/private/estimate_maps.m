function mixing = estimate_maps(unmixing, covariance, is_trained_on, stem)
    % For fewer components than channels, without a .winv. src/results/maps.c gives the reasons.
    basis = covariance * unmixing';
    mixing = basis / (unmixing * basis);
    % That loses accuracy with the square of the condition number, and a second round regains it.
    mixing = mixing / (unmixing * mixing);
    if is_trained_on || max(lost_shares(mixing * unmixing, covariance)) <= 1e-6
        return
    end
    inverse = pinv(unmixing);
    if max(lost_shares(inverse * unmixing, covariance)) <= 1
        mixing = inverse;
    end
    warning('cudaica:maps', ['cudaica: there is no %s.winv, so the maps are estimates. For the ' ...
                             'true ones, decompose the recording again.'], stem);
end
