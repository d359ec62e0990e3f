"""The limit of the vote on open answers: P(the largest wrong share is above the right share).

As L grows, the wrong answers' shares are Poisson–Dirichlet with concentration α. The probability
G(s) that all are below 1/s is 1 up to s = 1, and then solves a delay equation:

    s^α G(s) = α ∫ t^(α-1) G(t) dt over (s - 1, s),    -s^α G'(s) = α (s - 1)^(α-1) G(s - 1).

At α = 1 it is Dickman's function. The first form gives G and the second 1 - G, in positive terms,
one unit interval at a time. Both are singular at whole numbers, so Gauss's rule is used on panels
that shrink towards those.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from scipy.special import betaln

from fusionerr.exceptions import Unstated
from fusionerr.special.binomial import log_beta_cdf
from fusionerr.special.core.probability import Probability, log_sum

#: Past these the panels would be too many, or floats too coarse for the edges of the intervals.
_LEAST_AGREEMENT, _MOST_AGREEMENT, _LEAST_RHO = 0.001, 0.999999, 1e-4
#: For each side, the log of a G that is negligible in floats.
_NEGLIGIBLE = (-40, -800)

_NODES, _WEIGHTS = legendre.leggauss(16)
#: From values at the nodes to Legendre coefficients, and to the integrals up to each node.
_FIT = np.linalg.inv(legendre.legvander(_NODES, 15))
_RUNNING = legendre.legval(_NODES, legendre.legint(_FIT, lbnd=-1))


def log_upset(side: int, deficit: Any, p: Probability, agreement: Probability, rho: Any) -> Any:
    """The log of that probability, or with `side` 1 of its complement. `deficit` is 1 - 2p.

    The right answer's share has the mean p, and with rho above 0 a beta distribution.
    """
    given = np.broadcast_arrays(
        agreement.value, agreement.complement, deficit, p.value, p.complement, rho
    )
    same, differ, *rest = (np.ravel(each) for each in given)
    if np.any((same < _LEAST_AGREEMENT) | (same > _MOST_AGREEMENT)):
        raise Unstated(
            f"the vote's limit takes an agreement of 0, 1, or {_LEAST_AGREEMENT} to "
            f"{_MOST_AGREEMENT}; give a finite L"
        )
    if np.any((rho > 0) & (rho < _LEAST_RHO)):
        raise Unstated(f"the vote's limit takes a rho of 0, or {_LEAST_RHO} up; give a finite L")
    found, alphas = np.full(same.size, np.nan), differ / same
    for alpha, varies in itertools.product(np.unique(alphas[alphas > 0]), (False, True)):
        if (rows := (alphas == alpha) & ((rest[3] > 0) == varies)).any():
            lead, right, wrong, shared = (each[rows] for each in rest)
            if varies:
                found[rows] = _mean(side, alpha, right, wrong, shared)
            else:
                found[rows] = _at(side, alpha, lead / right)
    return np.minimum(found, 0).reshape(given[0].shape)[()]


def _at(side: int, alpha: float, excess: np.ndarray) -> np.ndarray:
    """At s = 1 + `excess`, by interpolation within a panel."""
    edges, z, half = _panels(alpha / 3)
    found = np.where((excess > 0) == (side == 0), 0.0, -np.inf)
    whole, part = np.divmod(excess, 1)
    for n, *logs in _intervals(alpha, z, half, side):
        if (rows := (whole == n - 1) & (excess > 0)).any():
            panel = np.searchsorted(edges, part[rows], "right") - 1
            place = (part[rows] - edges[panel]) / half[panel, 0] - 1
            found[rows] = legendre.legval(place, _FIT @ logs[side][panel].T, tensor=False)
        if not (excess >= n).any():
            break
    if side == 0:
        rows = (excess > 0) & (excess < 1)
        found[rows] = _log_first(alpha, excess[rows])
    return found


def _mean(side: int, alpha: float, p: np.ndarray, q: np.ndarray, rho: np.ndarray) -> np.ndarray:
    """The mean over the right answer's share 1/(1 + s), which has a beta distribution."""
    shapes, place = np.unique(np.stack([p, q]) * (1 - rho) / rho, axis=1, return_inverse=True)
    a, b = shapes
    _, z, half = _panels(max(alpha / 3, rho.min() ** -0.5))
    found = log_beta_cdf(0.5, 0.5, b, a) if side else np.full(a.size, -np.inf)
    for n, *logs in _intervals(alpha, z, half, side):
        s = (n + z).ravel()
        weighed = (logs[side] + np.log(half * _WEIGHTS)).ravel() - np.log(s)
        density = -np.outer(a, np.log1p(s)) - np.outer(b, np.log1p(1 / s))
        found = np.logaddexp(found, log_sum(weighed + density)[1] - betaln(a, b))
        if logs[1][-1, -1] < found.min() + _NEGLIGIBLE[0]:
            break
    if side == 0:
        found = np.logaddexp(found, log_beta_cdf(1 / (n + 2), (n + 1) / (n + 2), a, b))
    return found[place.ravel()]


def _intervals(alpha: float, z: np.ndarray, half: np.ndarray, side: int) -> Iterator[Any]:
    """For n from 1, until G is negligible: n, log(1 - G) and log G at n plus each node."""

    def running(values: np.ndarray) -> tuple[np.ndarray, float]:
        """The integral from 0 to each node, and to 1."""
        sums = np.cumsum(np.append(0, (values * half) @ _WEIGHTS))
        return sums[:-1, None] + (values * half) @ _RUNNING, sums[-1]

    # `window` is α ∫ (t/n)^α G(t) dt/t from s - 1 to n. It and G are in units of e^`scale`.
    window, scale = -np.expm1(alpha * np.log(z)), 0.0
    log_above, above = _log_first(alpha, z), math.exp(_log_first(alpha, np.ones(1))[0])
    for n in itertools.count(1):
        s = n + z
        window = window * np.exp(-alpha * np.log1p(z / n))
        below = window + alpha * running(window / s)[0]
        yield n, log_above, scale + np.log(below)
        scale, below = scale + math.log(below[0, 0]), below / below[0, 0]
        if scale < _NEGLIGIBLE[side]:
            return
        slope = alpha * np.exp(scale - alpha * np.log1p(1 / s)) * below / s
        gained, total = running(slope)
        log_above, above = np.log(above + gained), above + total
        weighed = alpha * np.exp(alpha * np.log(s / (n + 1))) * below / s
        # The panels are symmetric, so this is the integral from each node to 1.
        window = running(weighed[::-1, ::-1])[0][::-1, ::-1]


def _log_first(alpha: float, z: np.ndarray) -> np.ndarray:
    """log(1 - G(1 + z)) up to z = 1, where only one share can be that large."""
    w, j = z / (1 + z), np.arange(56)
    return alpha * np.log(w) + np.log(np.polyval((alpha / (alpha + j))[::-1], w))


def _panels(least: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges, rows of nodes and half widths of panels on [0, 1] that shrink towards its ends."""
    bits = max(4, math.ceil(math.log2(least)))
    ends = 0.5 ** np.arange(bits, 46)
    edges = np.unique(np.concatenate([np.linspace(0, 1, 2**bits + 1), ends, 1 - ends]))
    half = np.diff(edges)[:, None] / 2
    return edges, edges[:-1, None] + half * (1 + _NODES), half
