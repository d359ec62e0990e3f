"""Piecewise polynomials, on panels that are halved until the polynomials fit.

Such a function times exp(iωu) is integrated exactly at any frequency ω (Filon's method), since the
integral of each Legendre polynomial is a spherical Bessel function of ω.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebfit, chebpts1, chebval

from fusionerr.exceptions import BadValue
from fusionerr.special.core.arithmetic import Floats

_DEGREE, _MOST_PIECES = 14, 60


def halve(measure: Callable[[Floats, Floats], Any], edges: Any, most: float, what: str) -> Any:
    """The left and the right edges of the final panels, in order, and their measurements.

    `measure(left, right)` tells which panels must be halved, and gives further arrays with a row
    for each panel. If more than `most` panels are needed, `what` is refused as too rough.
    """
    left, right, kept = edges[:-1], edges[1:], []
    while left.size:
        rough, *measured = measure(left, right)
        kept.append([part[~rough] for part in (left, right, *measured)])
        middle = (left + right)[rough] / 2
        left, right = np.append(left[rough], middle), np.append(middle, right[rough])
        if left.size + sum(batch[0].size for batch in kept) > most:
            raise BadValue(f"{what} is too rough to be integrated")
    columns = [*map(np.concatenate, zip(*kept, strict=True))]
    return [column[columns[0].argsort()] for column in columns]


def by_pieces(function: Callable[[np.ndarray], Any], low: float, high: float, within: float) -> Any:
    """A piecewise polynomial that differs from a costly function by less than `within`.

    The function is never called at `low` or at `high`, which may be infinite.
    """
    nodes = chebpts1(_DEGREE + 1)

    def fit(left: Floats, right: Floats) -> tuple[Any, Floats]:
        share = (left + np.outer(1 + nodes, right - left) / 2).ravel()
        values = function(low + share * (high - low if high < np.inf else 1 / (1 - share)))
        series = chebfit(nodes, values.reshape(nodes.size, -1), _DEGREE).T
        return ~(abs(series[:, -3:]).max(axis=1) < within / 3), series

    left, right, series = halve(fit, np.arange(2.0), _MOST_PIECES, "a convolution in this formula")

    def interpolant(x: np.ndarray) -> np.ndarray:
        share = np.nan_to_num((x - low) / (high - low if high < np.inf else 1 + x - low), nan=1.0)
        piece = np.searchsorted(right[:-1], share)
        place = 2 * (share - left[piece]) / (right - left)[piece] - 1
        return chebval(place, series.T[:, piece], tensor=False)

    return interpolant


def wave_integrals(series: np.ndarray, omega: Floats) -> np.ndarray:
    """∫ p(u) exp(iωu) du over [-1, 1], for p the Legendre `series[j]` and each ω in `omega[j]`."""
    orders = series.shape[1]
    weights = 2 * series * np.array([1, 1j, -1, -1j])[np.arange(orders) % 4]
    bessel = spherical_bessel(orders, omega).transpose(1, 0, 2)
    parts = np.stack([weights.real, weights.imag], axis=1) @ bessel
    return parts[:, 0] + 1j * parts[:, 1]


@np.errstate(all="ignore")
def spherical_bessel(orders: int, x: Floats) -> Floats:
    """j_k(x) for k below `orders`, along a new first axis. Scipy's starts anew for each k.

    The upward recurrence is stable while k is below |x|. From there on, the ratio of each to the
    one before is a continued fraction.
    """
    j, ratio, size, inverse = np.empty((orders, *x.shape)), 0 * x, abs(x), 1 / x
    for k in range(max(2 * orders, 20), 0, -1) if orders > 1 else ():
        j[min(k, orders - 1)] = ratio = x / (2 * k + 1 - x * ratio)
    j[0] = np.where(x == 0, 1, np.sin(x) * inverse)
    for k in range(1, orders):
        upward = (2 * k - 1) * inverse * j[k - 1] - (j[k - 2] if k > 1 else np.cos(x) * inverse)
        j[k] = np.where(k < size, upward, j[k] * j[k - 1])
    return j
