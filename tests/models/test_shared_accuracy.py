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


@pytest.mark.parametrize("p", [0, 0.3, 1])
@pytest.mark.parametrize("rho", [1e-320, 1e-9, 0.4, 1 - 1e-15, 1])
def test_two_voters_are_drawn_with_their_correlation_up_to_its_ends(p, rho):
    wrong = fe.Voters(p, 2, rho).floats().sample(np.random.default_rng(0), 50_000).outputs
    both = (1 - p) ** 2 + rho * p * (1 - p)
    assert [wrong.mean(), wrong.all(axis=0).mean()] == pytest.approx(
        [1 - p, both], abs=0.01 * (0 < p < 1)
    )
