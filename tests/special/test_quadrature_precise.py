"""Integrals at mpmath's working precision."""

import pytest
from mpmath import mp
from scipy import stats

import fusionerr as fe
from fusionerr.special.core.quadrature_precise import integrate


@pytest.mark.parametrize("centre", [-40, 40])
def test_a_second_peak_beyond_a_deep_valley_is_counted(centre):
    def peaks(x):
        return mp.npdf(x, 0, 0.25) + mp.npdf(x, centre, 2)

    with mp.workdps(20):
        assert abs(integrate(peaks, -mp.inf, mp.inf) / 2 - 1) < 1e-14


def test_digits_count_the_rare_items_next_to_one_half():
    """The expected value is mpmath's `quad` over p, cut at each decade of the distance from 1/2."""
    model = fe.Population(fe.Cauchy(None, 1e-9, 41), p=stats.beta(80, 80, 0.499, 0.5))
    found = float(fe.error("vote", model, digits=15))
    assert found == pytest.approx(4.759213163578097e-170, rel=1e-14, abs=0)
