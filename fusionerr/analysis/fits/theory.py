"""What the library's own models predict for members like these, and the measures of diversity."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

import fusionerr as fe
from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.interval import steady_mean
from fusionerr.analysis.tally import Patterns, Tally

#: With more members than this, pairs are pooled and not taken one by one.
PAIRWISE_MEMBERS = 2000


def independent(tally: Tally) -> dict[str, float]:
    """The errors of independent members that all have the pooled accuracy."""
    errors = _errors(tally, fe.Voters(tally.accuracy, tally.sizes))
    if not tally.is_two_class or tally.is_two_way:
        return errors
    # With blanks, the vote is the majority of the votes cast, whose number is binomial.
    votes = len(tally.ensemble.votes)
    cast = votes - tally.ensemble.blanks
    voters = fe.Voters(tally.member_right.sum() / cast, np.arange(1, tally.most + 1))
    by_cast = np.append(1, fe.error("vote", voters, ties=tally.ties))
    vote = tally.shares @ [_binomial(n, cast / votes) @ by_cast[: n + 1] for n in tally.sizes]
    return {"single": errors["single"], "vote": min(float(vote), 1.0)} | errors


def dependent(tally: Tally) -> dict[str, float]:
    """The errors of the beta-binomial that has the pooled accuracy and correlation."""
    if (rho := _correlation(tally)) < 0:
        raise DoesNotApply("the beta-binomial has no negative correlation")
    # Where items have different numbers of votes, the estimate can pass 1.
    return _errors(tally, fe.Voters(tally.accuracy, tally.sizes, rho=min(rho, 1)))


def unequal(tally: Tally) -> dict[str, float]:
    """The errors of independent members that each have their own accuracy."""
    return _errors(tally, fe.UnequalVoters(_accuracies(tally)))


def matan(tally: Tally) -> dict[str, float]:
    """The majority's least and greatest error, under any dependence, given each accuracy."""
    return _majority_bounds(tally, fe.matan_bounds, _accuracies(tally))


def moment(tally: Tally) -> dict[str, float]:
    """The same, given the pooled accuracy and correlation."""
    if len(tally.sizes) > 1:
        raise DoesNotApply("items have different numbers of votes")
    given = tally.accuracy, tally.usual, _correlation(tally)
    return _majority_bounds(tally, fe.moment_bounds, *given)


def _majority_bounds(tally: Tally, bounds: Callable[..., Any], *given: Any) -> dict[str, float]:
    """A split tie is half of each way to count it, and so are its bounds."""
    strict, lenient = tally.usual // 2 + 1, (tally.usual + 1) // 2
    needed = {"error": {strict}, "correct": {lenient}, "split": {strict, lenient}}[tally.ties]
    lower, upper = np.mean([tuple(bounds(*given, k=k)) for k in needed], axis=0)
    return {"low": float(1 - upper), "high": float(1 - lower)}


def _correlation(tally: Tally) -> float:
    if (rho := pooled_correlation(tally.patterns)) is None:
        raise DoesNotApply("there is no correlation to fit")
    return rho


def _accuracies(tally: Tally) -> np.ndarray:
    if not tally.ensemble.complete:
        raise DoesNotApply("members vote on different items")
    return np.sort(tally.accuracies)


def _errors(tally: Tally, model: fe.Model) -> dict[str, float]:
    """The model is at the items' sizes. The vote is the majority on two classes without blanks."""
    majority, oracle = (
        min(float(np.sum(tally.shares * fe.error(rule, model, ties=tally.ties))), 1.0)
        for rule in ("vote", "oracle")
    )
    vote = {"vote": majority} if tally.is_two_class and tally.is_two_way else {}
    return {"single": tally.pooled_error, **vote, "majority": majority, "oracle": oracle}


def _binomial(n: int, p: float) -> np.ndarray:
    k = np.arange(n + 1)
    ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return np.exp(ways + xlogy(k, p) + xlog1py(n - k, -p))


def histogram(tally: Tally) -> list[dict[str, float]]:
    """The items by their share of right votes, beside the number that independence expects.

    Shares are taken to the nearest tenth, or to the vote where there are fewer than ten.
    """
    patterns = tally.patterns
    steps = int(np.clip(tally.usual, min(2, tally.most), 10))

    def spread(right: np.ndarray, votes: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.bincount((2 * steps * right + votes) // (2 * votes), weight, steps + 1)

    seen = spread(patterns.right, patterns.votes, patterns.items)
    masses = [spread(np.arange(n + 1), n, _binomial(n, tally.accuracy)) for n in tally.sizes]
    expected = tally.ensemble.N * tally.shares @ masses
    return [
        {"share": step / steps, "items": int(seen[step]), "independent": float(expected[step])}
        for step in range(steps + 1)
    ]


def pooled_correlation(patterns: Patterns) -> float | None:
    """The correlation between the rightness of two votes on one item. None if it is undefined."""
    right, votes, items = patterns.right, patterns.votes, patterns.items
    hits, total = int(items @ right), int(items @ votes)
    both, pairs = int(items @ (right * (right - 1))), int(items @ (votes * (votes - 1)))
    if not pairs or hits in (0, total):
        return None
    # In whole numbers, since q - p² cancels.
    return (both * total**2 - hits**2 * pairs) / (pairs * hits * (total - hits))


def diversity(tally: Tally) -> dict[str, Any]:
    """Correlation, Q, disagreement and double fault.

    Where every member has every item they are means over the pairs of members for which they are
    defined. Otherwise they come from one table of all pairs of votes on the same item.
    """
    patterns = tally.patterns
    tally.check_pairs()
    if tally.ensemble.N < 2:
        raise DoesNotApply("there is only one item")
    right, wrong = patterns.right.astype(float), patterns.votes - patterns.right
    products = right * (right - 1), wrong * (wrong - 1.0), right * wrong
    both, neither, one = map(patterns.mean, products)
    pairs = both + neither + 2 * one
    pairwise = tally.ensemble.complete and len(tally.member_votes) <= PAIRWISE_MEMBERS
    n11, n00, n10, n01 = _pair_tables(tally) if pairwise else np.vstack([both, neither, one, one])

    agreement = n11 * n00 - n10 * n01
    spread = np.sqrt((n11 + n10) * (n01 + n00) * ((n11 + n01) * (n10 + n00)))
    pooled = pooled_correlation(patterns)
    return {
        "pairwise": pairwise,
        "correlation": _mean_ratio(agreement, spread) if pairwise else pooled,
        "correlation_pooled": pooled,
        "Q": _mean_ratio(agreement, n11 * n00 + n10 * n01),
        "disagreement": 2 * one / pairs,
        "double_fault": neither / pairs,
    }


def _pair_tables(tally: Tally) -> np.ndarray:
    """For each pair of members: items where both, neither, the first or the second is right."""
    members = len(tally.member_votes)
    together = np.zeros((members, members))
    for _, block in tally.ensemble.blocks():
        right = block.right.reshape(block.N, members).astype(np.float32)
        together += right.T @ right
    i, j = np.triu_indices(members, 1)
    both = together[i, j]
    first, second = tally.member_right[i] - both, tally.member_right[j] - both
    return np.array([both, tally.ensemble.N - both - first - second, first, second])


def _mean_ratio(above: np.ndarray, below: np.ndarray) -> float | None:
    defined = below > 0
    return steady_mean(above[defined] / below[defined]) if defined.any() else None
