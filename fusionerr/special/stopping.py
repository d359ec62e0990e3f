"""The error of a stopping rule and the mean number of votes taken, by counting lattice paths.

On two classes a sequence of votes is a path through the counts (right, wrong), and an *ending* is a
point at which the rule stops. For alike voters all paths to an ending are equally likely, so they
are counted once and serve every accuracy and correlation. For unequal voters, and on more classes,
a forward recursion carries the probability of each count. All terms are positive.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, chain, zip_longest
from operator import mul
from typing import Any, Literal, Protocol

import numpy as np

from fusionerr.arguments.ties import Ties, tie_loss
from fusionerr.special import beta_binomial
from fusionerr.special.binomial import log_choose
from fusionerr.special.core.arithmetic import Arithmetic, objects
from fusionerr.special.core.probability import Probability, log_sum

#: The most votes that are followed between two classes.
MOST_VOTES = 10_001
# The limit on `steps_among`, which takes a few seconds.
_MOST_STEPS = 5 * 10**7
_TERMS, _LEAST = 2**16, np.finfo(float).min
# The most that the sizes of one walk may add up to, which bounds its memory.
_MOST_SHARED = 2**18
_NO_ENDING = 1, 0, -math.inf


class Stopper(Hashable, Protocol):
    """A stopping rule."""

    def enough(self, b: Any, remaining: Any) -> Any:
        """The votes that the leader needs for the rule to stop, where the runner-up has b."""


#: What is summed over the endings: the error under a treatment of ties, or the votes taken.
Measure = Ties | Literal["size"]
#: Pairs of how many classes share first place (0 if the right one is not among them), and a mass.
Ended = list[tuple[int, Any]]


def log_mean(rule: Stopper, L: Any, q: Probability, rho: Any, measure: Measure) -> Any:
    """The log of the measure's mean, for voters with error probability q and correlation rho."""
    voters = [*map(np.asarray, (q.log_complement, q.log, rho, q.complement, q.value))]
    sizes, is_correlated = np.broadcast_arrays(np.atleast_1d(L), rho > 0, *voters)[:2]
    found = np.empty(sizes.shape)
    for some in _shared_walks(rule, sizes):
        stops, cut_off = _log_endings(rule, some, measure)
        walked = (sizes >= some[0]) & (sizes <= some[-1])
        step = max(_TERMS // (stops.shape[2] + cut_off.shape[2]), 1)
        for correlated in (False, True):
            rows = np.flatnonzero(walked & (is_correlated == correlated))
            for at in (rows[start : start + step] for start in range(0, len(rows), step)):
                # Where L is the only array, one row of the stops' masses serves every size.
                own = [each[at, None] if each.ndim else each for each in voters]
                logs = _log_terms(stops, correlated, *own)
                if len(some) > 1:
                    logs = np.where(stops[0] + stops[1] <= sizes[at, None], logs, -np.inf)
                    last = cut_off[:, np.searchsorted(some, sizes[at])]
                    logs = np.hstack([logs, _log_terms(last, correlated, *own)])
                found[at] = log_sum(logs)[1]
    return found.reshape(np.broadcast(L, *voters).shape)[()]


def terms(rule: Stopper, L: int, p: Any, q: Any, rho: Any, measure: Measure) -> Iterator[Any]:
    """Each ending's term in the measure's mean. p, q and rho may be numbers or symbols."""
    endings = _endings(rule, L)
    last = max(right + wrong for right, wrong, _ in endings)

    def runs(probability: Any) -> list[Any]:
        # Pólya's urn. The factors 1 - rho that would make 0/0 at rho = 1 are divided out.
        later = (probability * (1 - rho) + n * rho for n in range(1, last))
        return [1, *accumulate(later, mul, initial=probability)]

    rights, wrongs, votes = runs(p), runs(q), runs(1 + 0 * rho)
    for right, wrong, paths in endings:
        if weight := _weight(right + wrong, _tied(right, wrong), measure):
            mass = rights[right] * wrongs[wrong] * (1 - rho if right and wrong else 1)
            yield mass * (paths * int(2 * weight)) / (2 * votes[right + wrong])


def in_turn(
    rule: Stopper, wrong: Any, right: Any, measure: Measure, arithmetic: Arithmetic
) -> tuple[Any, Any]:
    """For unequal voters, the masses of an error and of none, or of the votes taken and spared."""
    probabilities, L = [*map(arithmetic, zip(wrong, right, strict=True))], len(right)

    def vote(n: int, fewest: int, row: np.ndarray) -> np.ndarray:
        return _spread(row * probabilities[n - 1][:1], row * probabilities[n - 1][1:])

    steps = (
        (probabilities[n - 1].sum(), [(_tied(k, n - k), mass) for k, mass in ended])
        for n, ended in _walk(rule, L, np.ones(1, probabilities[0].dtype), vote)
    )
    return _summed(steps, L, 2, measure)


def log_in_turn(rule: Stopper, log_p: np.ndarray, log_q: np.ndarray, measure: Measure) -> Any:
    """The log of the measure's mean for unequal voters, from log probabilities (voters, ...)."""

    def vote(n: int, fewest: int, row: np.ndarray) -> np.ndarray:
        return _spread(row + log_q[n - 1], row + log_p[n - 1], np.logaddexp)

    steps = _walk(rule, len(log_p), np.zeros_like(log_p[:1]), vote)
    ends = ((log, _weight(n, _tied(k, n - k), measure)) for n, ended in steps for k, log in ended)
    return np.logaddexp.reduce([log + math.log(weight) for log, weight in ends if weight])


def among_classes(
    stop: Stopper, shares: np.ndarray, L: int, measure: Measure, arithmetic: Arithmetic
) -> tuple[Any, Any]:
    """`in_turn` for alike voters on any classes, of which the first is right."""
    probabilities, classes = arithmetic([*shares]), len(shares)
    # A tally's place among those with its total, by the combinatorial number system.
    places = np.array([[math.comb(s + j, j + 1) for s in range(L + 1)] for j in range(classes - 1)])
    votes = np.eye(classes, dtype=np.int16)

    def steps() -> Iterator[tuple[Any, Ended]]:
        tallies, masses = 0 * votes[:1], np.ones(1, probabilities.dtype)
        for n in range(1, L + 1):
            tallies = (votes[:, None] + tallies).reshape(-1, classes)
            keys = sum(map(np.take, places, accumulate(tallies.T)))
            order = np.argsort(keys, kind="stable")
            firsts = np.flatnonzero(np.diff(np.take(keys, order), prepend=-1))
            masses = np.add.reduceat(np.outer(probabilities, masses).ravel()[order], firsts)
            tallies = tallies[order[firsts]]
            b, a = np.sort(tallies)[:, -2:].T.astype(int)
            ends = (a >= stop.enough(b, L - n)) | (n == L)
            leading = tallies[ends] == a[ends, None]
            tied, ended = leading[:, 0] * leading.sum(axis=1), masses[ends]
            yield probabilities.sum(), [(k, ended[tied == k].sum()) for k in {*tied.tolist()}]
            if ends.all():
                return
            tallies, masses = tallies[~ends], masses[~ends]

    return _summed(steps(), L, min(classes, L), measure)


def steps_among(classes: int, L: int) -> int:
    """A bound on the work of `among_classes`."""
    return math.comb(L - 1 + classes, classes) * classes**2


def most_among(classes: int) -> int:
    """The largest L for `among_classes`."""
    return next(L for L in range(MOST_VOTES) if steps_among(classes, L + 1) > _MOST_STEPS)


def _summed(
    steps: Iterable[tuple[Any, Ended]], L: int, most_tied: int, measure: Measure
) -> tuple[Any, Any]:
    """The two masses of a measure, from the endings after each vote.

    Each step also gives the sum of its vote's masses, which in integer arithmetic is not 1.
    """
    whole = L if measure == "size" else math.lcm(*range(1, most_tied + 1))
    inside = outside = 0
    for n, (total, ended) in enumerate(steps, 1):
        inside, outside = total * inside, total * outside
        for tied, mass in ended:
            part = n if measure == "size" else int(whole * _weight(n, tied, measure))
            inside, outside = inside + mass * part, outside + mass * (whole - part)
    return inside, outside


def _tied(right: int, wrong: int) -> int:
    return (right >= wrong) + (right == wrong)


def _weight(n: int, tied: int, measure: Measure) -> Any:
    """What an ending after n votes adds to the measure."""
    return n if measure == "size" else tie_loss(tied, measure) if tied else 1


def _walk(
    rule: Stopper, L: int, row: np.ndarray, vote: Callable[[int, int, np.ndarray], np.ndarray]
) -> Iterator[tuple[int, list[tuple[int, Any]]]]:
    """For each n, the numbers of right votes at which the rule stops, and their entries.

    The row has an entry for each number at which it goes on, from the fewest up. `vote` gets n, the
    fewest and the row, and gives the row after one more vote.
    """
    fewest = 0
    for n, least in enumerate(_least(rule, L), 1):
        row = vote(n, fewest, row)
        start = min(max(n - least + 1 - fewest, 0), len(row))
        stop = max(min(least - fewest, len(row)), start) if n < L else start
        yield n, [(fewest + at, row[at]) for at in chain(range(start), range(stop, len(row)))]
        if start == stop:
            return
        row, fewest = row[start:stop], fewest + start


def _least(stop: Stopper, L: int) -> list[int]:
    """For n from 1 to L, the fewest of n votes with which the leader stops the rule, or n + 1."""
    n = np.arange(1, L + 1)
    short, ample = 0 * n, n + 1
    for _ in range(L.bit_length() + 1):
        a = (short + ample) // 2
        stops = a >= stop.enough(n - a, L - n)
        short, ample = np.where(stops, short, a), np.where(stops, a, ample)
    return ample.tolist()


def _spread(if_wrong: np.ndarray, if_right: np.ndarray, add: np.ufunc = np.add) -> np.ndarray:
    row = np.concatenate([if_wrong, if_right[-1:]])
    add(row[1:-1], if_right[:-1], out=row[1:-1])
    return row


@lru_cache(maxsize=4)
def _endings(rule: Stopper, L: int) -> list[tuple[int, int, int]]:
    """The right and the wrong votes of each ending, and how many paths lead to it."""
    steps = _walk(rule, L, objects([1]), lambda n, fewest, row: _spread(row, row))
    return [(right, n - right, paths) for n, ended in steps for right, paths in ended]


def _shared_walks(rule: Stopper, sizes: np.ndarray) -> list[tuple[int, ...]]:
    """The distinct sizes, in groups that share a walk. They cannot if the rule depends on L."""
    distinct = [*map(int, np.unique(sizes))]
    b = np.arange(max(distinct, default=0) + 1)
    shared = np.all(rule.enough(b, 0) == rule.enough(b, b[-1]))
    step = _MOST_SHARED // len(b) if shared else 1
    return [tuple(distinct[start : start + step]) for start in range(0, len(distinct), step)]


@lru_cache(maxsize=32)
def _log_endings(rule: Stopper, sizes: tuple[int, ...], measure: Measure) -> tuple[Any, Any]:
    """One row of the endings at which the rule stops, and a row of those that each size cuts off.

    Each is four arrays, padded with endings of no weight: the right votes, the wrong votes, and the
    logs of the number of paths and of their share of all orders of those votes, times the weight.
    The walk follows the share, which floats can hold.
    """
    halvings, losses = 0, [float(_weight(1, tied, measure)) for tied in range(3)]
    stopped, cut_off = [_NO_ENDING], {size: [_NO_ENDING] for size in sizes}

    def weighed(n: int, ended: Iterable[tuple[int, float]]) -> list[tuple[int, int, float]]:
        return [
            (right, n - right, math.log(share * weight) - halvings * math.log(2))
            for right, share in ended
            if (weight := n if measure == "size" else losses[_tied(right, n - right)])
        ]

    def vote(n: int, fewest: int, row: np.ndarray) -> np.ndarray:
        nonlocal halvings
        if n - 1 in cut_off:
            cut_off[n - 1] += weighed(n - 1, enumerate(row.tolist(), fewest))
        if row[len(row) // 2] < 2.0**-100:
            row, halvings = row * 2.0**100, halvings + 100
        right = np.arange(fewest, fewest + len(row), dtype=float)
        return _spread(row * (n - right), row * (right + 1)) / n

    def padded(*rows: list[Any]) -> np.ndarray:
        right, wrong, log_share = np.array([*zip_longest(*rows, fillvalue=_NO_ENDING)]).T
        return np.array([right, wrong, log_share + log_choose(right + wrong, right), log_share])

    for n, ended in _walk(rule, sizes[-1], np.ones(1), vote):
        stopped += weighed(n, ended)
    return padded(stopped), padded(*cut_off.values())


def _log_terms(endings: np.ndarray, correlated: bool, *voters: np.ndarray) -> Any:
    """The log of each ending's weighted mass, which is binomial or beta-binomial."""
    (right, wrong, log_paths, log_share), (log_p, log_q, rho, p, q) = endings, voters
    if not correlated:
        # With the least float for the logarithm of 0, a count of 0 times it is 0.
        return log_paths + right * log_p.clip(_LEAST) + wrong * log_q.clip(_LEAST)
    n = right + wrong
    excess = np.where(q < p, wrong - n * q, n * p - right)
    mixed = beta_binomial.log_mass(wrong, right, excess, n, q, p, rho / (1 - rho))
    as_one = np.where(right == 0, log_q, np.where(wrong == 0, log_p, -np.inf))
    return log_share + np.where((rho < 1) & (p > 0) & (q > 0), mixed, as_one)
