"""Filon quadrature: a Legendre series times exp(iωu) is integrated exactly, at any frequency ω.

The integral of each Legendre polynomial is a spherical Bessel function of ω.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.special.core.arithmetic import Floats

# The downward recurrence forgets its arbitrary start within this many steps.
_RUN_UP = 24


def wave_integrals(series: NDArray[Any], omega: Floats) -> NDArray[np.complex128]:
    """∫ p(u) exp(iωu) du over [-1, 1], for p the Legendre `series[j]` and each ω in `omega[j]`."""
    orders = series.shape[1]
    bessel = spherical_bessel(orders, omega.ravel()).reshape(orders, *omega.shape)
    weights = 2 * series * np.array([1, 1j, -1, -1j])[np.arange(orders) % 4]
    parts = np.stack([weights.real, weights.imag], axis=1) @ bessel.transpose(1, 0, 2)
    return parts[:, 0] + 1j * parts[:, 1]


def flat_integrals(series: NDArray[Any], omega: Floats) -> Floats:
    """The same for polynomials that are constants, at a tenth of the cost."""
    return 2 * series[:, :1] * np.sinc(omega / np.pi)


def spherical_bessel(orders: int, x: Floats) -> Floats:
    """j_k(x) for k below `orders`, as rows.

    Scipy's `spherical_jn` starts anew for each k, which makes a convolution three times as slow.
    """
    result = np.empty((orders, len(x)))
    large = np.abs(x) > orders
    for chosen, route in ((large, _upward), (~large, _downward)):
        if chosen.all():
            return route(orders, x)
        if chosen.any():
            result[:, chosen] = route(orders, x[chosen])
    return result


def _first_two(x: Floats) -> tuple[Floats, Floats]:
    x = np.where(x == 0, 1e-300, x)
    zeroth = np.sin(x) / x
    return zeroth, (zeroth - np.cos(x)) / x


def _upward(orders: int, x: Floats) -> Floats:
    """Stable while k is below |x|."""
    j = np.empty((orders, len(x)))
    j[0], j[1] = _first_two(x)
    inverse = 1 / x
    for k in range(1, orders - 1):
        j[k + 1] = (2 * k + 1) * inverse * j[k] - j[k - 1]
    return j


def _downward(orders: int, x: Floats) -> Floats:
    """Miller's recurrence on j_k(x) / x^k, which stays in range down to x = 0."""
    j = np.empty((orders, len(x)))
    square = x * x
    above, here = np.zeros_like(x), np.ones_like(x)
    for k in range(orders + _RUN_UP, 0, -1):
        above, here = here, (2 * k + 1) * here - square * above
        if k <= orders:
            j[k - 1] = here
    zeroth, first = _first_two(x)
    # The two have no common zero, so together they always fix the scale.
    factor = (zeroth * j[0] + first * x * j[1]) / (j[0] ** 2 + square * j[1] ** 2)
    for k in range(orders):
        j[k] *= factor
        factor *= x
    return j
