"""The plurality vote at many sizes, from one sum of positive terms.

Let each class have a Poisson count. Given class 0's, a convolution over the rivals has the mass of
a win, or of a loss, at every total at once.
"""

import math
from typing import Any

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.special.core.arithmetic import Floats
from fusionerr.special.plurality import tie_breaks

# The masses reach exp(L / e), and floats must hold those with room for an error far below.
_MOST_VOTES = 1000


def plurality_at_sizes(shares: Floats, sizes: Floats, ties: Ties, quorums: Any) -> Floats | None:
    """The chances that class 0 loses, or misses the quorum, and that it wins, as two rows.

    They are nan where they might underflow, and at sizes that are quicker to take one by one.
    """
    taken = (sizes >= 1) & (sizes <= _MOST_VOTES) & (sizes % 1 == 0)
    L, quorums = sizes[taken].astype(int), np.broadcast_to(quorums, sizes.shape)[taken]
    most, rivals = int(L.max(initial=0)), shares[1:][shares[1:] > 0]
    # The sum up to a size costs as much as this many sizes do, taken one by one.
    if not rivals.size or len(np.unique(L)) < 4 + most * math.sqrt(rivals.size) / 100:
        return None
    rate = most / math.e
    own, *terms = (_powers_over_factorials(rate * share, most) for share in (shares[0], *rivals))
    rest = _powers_over_factorials(rate * rivals.sum(), most)
    masses = np.zeros((2, L.size))
    for m in range(most + 1):
        lost, won = _given(m, terms, rest[: most - m + 1], ties)
        rows = np.flatnonzero(m <= L)
        lost, won, short = lost[L[rows] - m], won[L[rows] - m], m < quorums[rows]
        masses[:, rows] += own[m] * np.array([lost + won * short, won * ~short])
    chances = np.full((2, sizes.size), np.nan)
    safe = masses.min(axis=0) > 1e-280 * math.exp(rate)
    chances[:, taken] = np.where(safe, masses / masses.sum(axis=0), np.nan)
    return chances


def _powers_over_factorials(mean: float, most: int) -> Floats:
    """mean**k / k!, for k from 0."""
    return np.append(1, np.cumprod(mean / np.arange(1, most + 1)))


def _given(m: int, terms: list[Floats], rest: Floats, ties: Ties) -> tuple[Floats, Floats]:
    """For each total of the rivals, the masses with which m votes lose and win."""
    size = len(rest)
    if m == 0 or m >= size:
        return (rest, 0 * rest) if m == 0 else (0 * rest, rest)
    nodes = tie_breaks(ties, min(len(terms), (size - 1) // m))
    # For each node, the masses with which no rival so far has beaten class 0.
    ahead = [np.array([weight]) for _, weight in nodes]
    lost, won = np.zeros(size), np.zeros(size)
    for rival in terms:
        # A loss takes m votes, so these masses start there.
        lost[m:] = np.convolve(lost[m:], rival[: size - m])[: size - m]
        for index, (node, _) in enumerate(nodes):
            level = 1.0 if ties == "error" else node
            behind, beating = rival[: m + 1].copy(), rival[m:size].copy()
            behind[-1] *= 1 - level
            beating[0] *= level
            lost[m:] += np.convolve(ahead[index][: size - m], beating)[: size - m]
            ahead[index] = np.convolve(ahead[index], behind)[:size]
    won[: len(ahead[0])] = sum(ahead)
    return lost, won
