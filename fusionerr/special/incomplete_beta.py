"""The regularised incomplete beta function, for shapes that need not be whole.

Floats come from scipy. Where those underflow, and for many digits, Lentz's method evaluates the
continued fraction in mpmath.
"""

from typing import Any

import numpy as np
from mpmath import mp, mpf
from scipy.special import betainc, betaincc

from fusionerr.exceptions import OutOfReach

_MOST_STEPS = 10**5
#: Below this, scipy's value has lost digits or underflowed.
_LEAST = 1e-250


def log_cdf(x: Any, complement: Any, a: Any, b: Any) -> Any:
    """log I_x(a, b). `complement` is 1 - x."""
    # At the very end of an integral over the mean, a shape underflows to 0.
    a, b = np.maximum(a, 1e-307), np.maximum(b, 1e-307)
    x, complement, a, b = np.broadcast_arrays(x, complement, a, b)
    value = np.where(x <= 0.5, betainc(a, b, x), betaincc(b, a, complement))
    log = np.array(np.log(value))
    for index in np.ndindex(log.shape) if (value < _LEAST).any() else ():
        if value[index] < _LEAST and x[index] > 0:
            with mp.workdps(20):
                given = (mpf(float(each[index])) for each in (x, complement, a, b))
                log[index] = mp.log(precise_cdf(*given))
    return log[()]


def precise_cdf(x: mpf, complement: mpf, a: mpf, b: mpf) -> mpf:
    """I_x(a, b) at mpmath's working precision, by the continued fraction of the nearer tail."""
    if x * (a + b + 2) > a + 1:
        # Shapes near 0 leave this tail small although it is the farther one.
        with mp.extraprec(max(0, -mp.mag(min(a, b)))):
            return 1 - precise_cdf(complement, x, b, a)
    if not x:
        return x
    tolerance = mp.eps
    with mp.extraprec(2 * max(0, mp.mag(a + b)) + 20):
        log = a * mp.log(x) + b * mp.log(complement)
        front = mp.exp(log + mp.loggamma(a + b) - mp.loggamma(a + 1) - mp.loggamma(b))
        above, below, fraction = mpf(1), mpf(0), mpf(1)
        for step in range(1, _MOST_STEPS):
            m = step // 2
            top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
            term = top * x / ((a + step - 1) * (a + step))
            above, below = 1 + term / above, 1 / (1 + term * below)
            fraction *= above * below
            if step % 2 and abs(above * below - 1) < tolerance / (step + 1):
                return front / fraction
    raise OutOfReach("the beta distribution is too narrow here to give this many digits")
