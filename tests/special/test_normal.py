"""The series about nearby points, against mpmath's own."""

import pytest
from mpmath import mp, mpf

from fusionerr.special.normal import precise_cdf


@pytest.mark.parametrize("digits", [15, 120])
@pytest.mark.parametrize("x", ["0", "1e-40", "-0.0624", "0.7", "-6.31", "12", "-39.94", "-40.1"])
def test_every_digit_is_right_also_midway_between_points(x, digits):
    with mp.workdps(digits):
        x, rounding = mpf(x), +mp.eps
        found = precise_cdf(x)
    with mp.workdps(digits + 20):
        assert abs(found / mp.ncdf(x) - 1) < 2 * rounding
