function shares = lost_shares(projection, covariance)
    % The share of each channel's variance that the components cannot rebuild.
    outside = eye(size(projection)) - projection;
    variances = diag(covariance);
    variances(variances == 0) = max(variances);
    shares = sum((outside * covariance) .* outside, 2) ./ variances;
end
