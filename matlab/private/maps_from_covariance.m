function mixing = maps_from_covariance(unmixing, covariance)
    % The maps, from the covariance of the samples that were decomposed: the regression of the
    % channels on the components. Unlike pinv, it does not depend on the channels' units.
    if size(unmixing, 1) == size(unmixing, 2)
        basis = diag(1 ./ vecnorm(unmixing, 2, 1));
    else
        basis = covariance * unmixing';
    end
    mixing = basis / (unmixing * basis);
    % That loses accuracy with the square of the condition number, and a second round regains it.
    mixing = mixing / (unmixing * mixing);
end
