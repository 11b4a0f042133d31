import cudaica
import numpy as np
from mixtures import least_match, mixture


def test_fit_recovers_the_sources():
    x, mixing = mixture()
    result = cudaica.fit(x, algorithm="picard", device="cpu")
    assert least_match(result.transform(x), np.linalg.solve(mixing, x)) > 0.995
    assert result.report["verdict"] == "sound"
