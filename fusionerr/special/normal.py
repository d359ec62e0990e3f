"""The normal distribution at mpmath's working precision.

An integral asks for Φ hundreds of times, and mpmath's own series is slow in the tail. Taylor's
series about the nearest of a few points, summed in whole numbers, is ten times as fast.
"""

from functools import lru_cache

from mpmath import mp, mpf
from mpmath.libmp import from_man_exp, round_nearest

# The points are 2**-_GRID_BITS apart, out to where mpmath's asymptotic series is quick.
_GRID_BITS, _FARTHEST = 3, 40
# Between two points the tail falls by up to exp(5), and the series cancels as much.
_GUARD_BITS = 24


def precise_cdf(x: mpf) -> mpf:
    """Φ(x), with all its digits in the lower tail."""
    x = mp.convert(x)
    if abs(near := float(x)) < _FARTHEST:
        point, bits = round(abs(near) * 2**_GRID_BITS), mp.prec + _GUARD_BITS
        exponent, coefficients = _series(point, bits)
        offset, total = abs(x.to_fixed(bits + _GRID_BITS)) - (point << bits), 0
        for coefficient in coefficients:
            total = (total * offset >> bits) + coefficient
        total = total if near < 0 else (1 << -exponent) - total
        return mp.make_mpf(from_man_exp(total, exponent, bits - _GUARD_BITS, round_nearest))
    if not abs(x) >= 1e50:
        return mp.ncdf(x)
    return mpf(1) if x > 0 else mp.npdf(x) / -x * (1 - x**-2)


def precise_density(x: mpf) -> mpf:
    """φ(x)."""
    return mp.exp(mp.ldexp(-x * x, -1)) * _peak(mp.prec)


@lru_cache(8)
def _peak(bits: int) -> mpf:
    with mp.workprec(bits):
        return mp.npdf(0)


@lru_cache(1024)
def _series(point: int, bits: int) -> tuple[int, list[int]]:
    """The upper tail in steps from a point: a power of 2, and coefficients from the highest."""
    with mp.workprec(bits):
        x = mp.ldexp(point, -_GRID_BITS)
        tail, slope = mp.ncdf(-x), -mp.ldexp(mp.npdf(x), -_GRID_BITS)
    exponent = mp.mag(tail) - bits
    terms = [tail.to_fixed(-exponent), slope.to_fixed(-exponent)]
    # The tail y has y'' = -x y'. An offset is at most half a step.
    while (abs(terms[-1]) + abs(terms[-2])) >> len(terms):
        k = len(terms) - 1
        bend = point * k * terms[k] + (k - 1) * terms[k - 1]
        terms.append(-bend // (k * (k + 1) << 2 * _GRID_BITS))
    return exponent, terms[::-1]
