"""The best and the worst that a vote can do, when the members' dependence is not known."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from fusionerr.arguments import parameters as checks
from fusionerr.arguments.parameters import as_floats, number
from fusionerr.exceptions import BadValue
from fusionerr.models.dependent import Joint
from fusionerr.models.probabilities import probabilities
from fusionerr.special.core.arithmetic import whole_numbers
from fusionerr.special.core.fractions import as_fraction, as_fractions

#: The tables that reach a bound have a few patterns for each member, so they grow as L squared.
MOST_LISTED = 2001
#: A correlation estimated at the edge of its range may be this far past it.
_ROUNDING = Fraction(1, 10**12)

Patterns = dict[str, Fraction]
Counts = dict[int, Fraction]


class _Pair(NamedTuple):
    lower: float
    upper: float


class Bounds(_Pair):
    """The least and the greatest probability that enough members are right. It unpacks as a pair.

    >>> import fusionerr as fe
    >>> bounds = fe.matan_bounds([0.6, 0.6, 0.6])
    >>> bounds
    Bounds(lower=0.4, upper=0.9)
    >>> bounds.best
    Joint({'110': 0.3, '101': 0.3, '011': 0.3, '000': 0.1})
    """

    _tables: tuple[Callable[[], Patterns], ...] = ()

    @property
    def worst(self) -> Joint:
        """An ensemble that fits what was given and reaches the lower bound."""
        return self._ensemble(0)

    @property
    def best(self) -> Joint:
        """An ensemble that fits what was given and reaches the upper bound."""
        return self._ensemble(1)

    def _ensemble(self, side: int) -> Joint:
        if not self._tables:
            raise BadValue("only Bounds from matan_bounds or moment_bounds have ensembles")
        table = sorted(self._tables[side]().items(), reverse=True)
        return Joint({pattern: float(mass) for pattern, mass in table if mass})


def matan_bounds(accuracies: Any, *, k: int | None = None) -> Bounds:
    """Sharp bounds on the probability that `k` or more members are right, given each accuracy.

    `k` defaults to a majority; an even number of members must name it.

    >>> import fusionerr as fe
    >>> fe.matan_bounds([0.6, 0.6, 0.6, 0.6], k=3)
    Bounds(lower=0.2, upper=0.8)
    """
    given = probabilities("accuracies", accuracies)
    as_floats("accuracies", given)
    right = list(as_fractions(given))
    k = _quorum(k, len(right))
    # Fewer than k are right when L - k + 1 or more are wrong.
    wrong, enough = [1 - p for p in right], len(right) - k + 1
    upper, failure = _greatest(right, k), _greatest(wrong, enough)
    bounds = Bounds(float(1 - failure), float(upper))
    bounds._tables = partial(_packed, wrong, failure, "10"), partial(_packed, right, upper, "01")
    return bounds


def moment_bounds(p: float, L: int, rho: float, *, k: int | None = None) -> Bounds:
    """The sharpest bounds on the probability that `k` or more of L members are right.

    `p` is their mean accuracy and `rho` their mean pairwise correlation, which may be negative.
    Together they fix the mean, L p, and the variance, L p (1 - p) (1 + (L - 1) rho), of the number
    of right votes. `k` defaults to a majority; an even L must name it.

    >>> import fusionerr as fe
    >>> fe.moment_bounds(0.6, 3, 0)
    Bounds(lower=0.52, upper=0.84)
    """
    accuracy = as_fraction(number("p", checks.probability("p", p)))
    L = checks.count("L", L)
    k = _quorum(k, L)
    mean = L * accuracy
    variance = _variance(accuracy, L, rho)

    def enough(counts: Counts) -> Fraction:
        return sum((mass for count, mass in counts.items() if count >= k), Fraction(0))

    corners = sorted(_corners(mean, variance + mean**2, L, k), key=enough)
    bounds = Bounds(float(enough(corners[0])), float(enough(corners[-1])))
    bounds._tables = partial(_rotated, corners[0], L), partial(_rotated, corners[-1], L)
    return bounds


def _quorum(k: int | None, L: int) -> int:
    if k is None:
        if L % 2 == 0:
            raise BadValue(
                f"L must be odd unless k is given, got {L}: an even vote can tie, so name "
                f"k={L // 2 + 1} (a tie is wrong) or k={L // 2} (a tie is right)"
            )
        return L // 2 + 1
    k = checks.count("k", k)
    if k > L:
        raise BadValue(f"k must be at most the number of members, {L}, got {k}")
    return k


def _greatest(probabilities: Sequence[Fraction], k: int) -> Fraction:
    """The greatest probability that k or more of these events happen (eqs. 4.26 and 4.27)."""
    one, *scaled = whole_numbers([Fraction(1), *probabilities])
    sums = list(itertools.accumulate(sorted(scaled)))[-k:]
    return min(Fraction(1), min(map(Fraction, sums, itertools.count(1))) / one)


def _packed(probabilities: Sequence[Fraction], bound: Fraction, digits: str) -> Patterns:
    """Events with these probabilities, spread evenly over the first `bound` of the unit interval.

    They are laid end to end, wrapping round at `bound`. What is left of a longer one lies beyond.
    """
    _check_listable(len(probabilities))
    one, width, *lengths = whole_numbers([Fraction(1), bound, *probabilities])
    arcs = [min(length, width) for length in lengths]
    starts = [end % (width or 1) for end in itertools.accumulate(arcs, initial=0)]
    cuts = sorted({one, width, *starts, *(length for length in lengths if length > width)})
    table: Patterns = defaultdict(Fraction)
    for x, stop in itertools.pairwise(cuts):
        pattern = "".join(
            digits[(x - start) % width < length if x < width else x < length]
            for start, length in zip(starts, lengths, strict=False)
        )
        table[pattern] += Fraction(stop - x, one)
    return table


def _variance(p: Fraction, L: int, rho: Any) -> Fraction:
    """The variance of the number of right votes, which cannot be less than rounding L p makes."""
    correlation = as_fraction(number("rho", checks.finite("rho", rho)))
    alone, part = L * p * (1 - p), L * p % 1
    least = (part * (1 - part) / alone - 1) / (L - 1) if alone and L > 1 else Fraction(-1)
    if not least - _ROUNDING <= correlation <= 1 + _ROUNDING:
        raise BadValue(
            f"rho must be between {float(least):.12g} and 1 for {L} members of mean accuracy "
            f"{float(p):.12g}, got {rho}"
        )
    return alone * (1 + (L - 1) * min(max(correlation, least), Fraction(1)))


def _corners(mean: Fraction, square: Fraction, L: int, k: int) -> Iterator[Counts]:
    """The distributions on 0..L with these two moments at which the linear program can end.

    Its dual is a parabola that stays on one side of the step at k. That touches the step at three
    counts: all of them ends (0, k - 1, k or L), or one end and two neighbours.
    """
    ends = sorted({0, k - 1, k, L})
    supports = list(itertools.combinations(ends, min(L + 1, 3)))
    for end in ends:
        if mean != end:
            j = math.floor((square - end * mean) / (mean - end))
            supports += [
                (end, i, i + 1) for i in (j - 1, j) if 0 <= i < L and end - i not in (0, 1)
            ]
    for support in supports:
        counts = {x: _lagrange(x, set(support) - {x}, mean, square) for x in support}
        if min(counts.values()) >= 0:
            yield counts


def _lagrange(x: int, others: set[int], mean: Fraction, square: Fraction) -> Fraction:
    """The mass at x: the mean of the polynomial that is 1 there and 0 at the others."""
    if len(others) == 1:
        (a,) = others
        return (mean - a) / (x - a)
    a, b = others
    return (square - (a + b) * mean + a * b) / ((x - a) * (x - b))


def _rotated(counts: Counts, L: int) -> Patterns:
    """Right votes that go round the members in turn, so that all are equally accurate."""
    _check_listable(L)
    table: Patterns = defaultdict(Fraction)
    for count, mass in counts.items():
        pattern = "1" * count + "0" * (L - count)
        for turn in range(L):
            table[pattern[turn:] + pattern[:turn]] += mass / L
    return table


def _check_listable(L: int) -> None:
    if L > MOST_LISTED:
        raise BadValue(f"L must be at most {MOST_LISTED:,} to list an ensemble, got {L:,}")
