import numpy as np
import pytest
from scipy import special, stats

import fusionerr as fe


@pytest.mark.parametrize("p", [0.2, 0.8])
def test_barely_correlated_voters_share_a_chance_with_the_skew_of_its_beta(p):
    rho, above = 1e-7, np.array([1e-9, 0.01, 0.5, 0.99])
    # A voter who draws one half has the support ½ less the log-odds of being wrong.
    supports = fe.Voters(p, 1, rho).source(False).supports(np.stack([np.full(4, 0.5), above]))
    expected = stats.beta.isf(above, (1 - p) * (1 / rho - 1), p * (1 / rho - 1))
    assert special.expit(0.5 - supports[0]) == pytest.approx(expected, rel=2e-8, abs=0)
