"""What the library's own models predict for members like these, and the measures of diversity."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

import fusionerr as fe
from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.tally import Patterns, Tally, blocks
from fusionerr.arguments.ties import Ties

#: With more members than this, pairs are pooled and not taken one by one.
PAIRWISE_MEMBERS = 2000


def independent(tally: Tally, ties: Ties) -> dict[str, float]:
    """The errors of independent members that all have the pooled accuracy."""
    errors = _voters(tally, 0, ties)
    if _is_two_class(tally) and tally.patterns.blank.any():
        errors = {"single": errors["single"], "vote": _vote_with_blanks(tally, ties)} | errors
    return errors


def dependent(tally: Tally, ties: Ties) -> dict[str, float]:
    """The errors of the beta-binomial that has the pooled accuracy and correlation."""
    rho = _correlation(tally)
    if rho < 0:
        raise DoesNotApply("the beta-binomial has no negative correlation")
    # Where items have different numbers of votes, the estimate can pass 1.
    return _voters(tally, min(rho, 1), ties)


def unequal(tally: Tally, ties: Ties) -> dict[str, float]:
    """The errors of independent members that each have their own accuracy."""
    model = fe.UnequalVoters(_accuracies(tally))
    majority, oracle = fe.error("vote", model, ties=ties), fe.error("oracle", model)
    return _by_rule(tally, float(majority), float(oracle))


def matan(tally: Tally, ties: Ties) -> dict[str, float]:
    """The majority's least and greatest error, under any dependence, given each accuracy."""
    accuracies = _accuracies(tally)
    return _majority_bounds(partial(fe.matan_bounds, accuracies), len(accuracies), ties)


def moment(tally: Tally, ties: Ties) -> dict[str, float]:
    """The same, given the pooled accuracy and correlation."""
    L = tally.usual_size
    if (tally.patterns.votes != L).any():
        raise DoesNotApply("items have different numbers of votes")
    rho = _correlation(tally)
    return _majority_bounds(partial(fe.moment_bounds, tally.accuracy, L, rho), L, ties)


def _majority_bounds(bounds: Callable[..., Any], L: int, ties: Ties) -> dict[str, float]:
    """A split tie is half of each way to count it, and so are its bounds."""
    needed = {"error": {L // 2 + 1}, "correct": {(L + 1) // 2}}
    ks = needed.get(ties, needed["error"] | needed["correct"])
    lower, upper = np.mean([tuple(bounds(k=k)) for k in ks], axis=0)
    return {"low": float(1 - upper), "high": float(1 - lower)}


def _correlation(tally: Tally) -> float:
    rho = pooled_correlation(tally.patterns)
    if rho is None:
        raise DoesNotApply("there is no correlation to fit")
    return rho


def _accuracies(tally: Tally) -> np.ndarray:
    if not tally.ensemble.complete:
        raise DoesNotApply("members vote on different items")
    return np.sort(tally.accuracies)


def _mean(errors: Any, shares: np.ndarray) -> float:
    return min(float(shares @ errors), 1.0)


def _voters(tally: Tally, rho: float, ties: Ties) -> dict[str, float]:
    sizes, shares = tally.item_sizes
    model = fe.Voters(p=tally.accuracy, L=sizes, rho=rho)
    majority, oracle = fe.error("vote", model, ties=ties), fe.error("oracle", model)
    return _by_rule(tally, _mean(majority, shares), _mean(oracle, shares))


def _by_rule(tally: Tally, majority: float, oracle: float) -> dict[str, float]:
    """The vote is the majority only with two classes and no blanks."""
    same = _is_two_class(tally) and not tally.patterns.blank.any()
    vote = {"vote": majority} if same else {}
    return {"single": tally.pooled_error, **vote, "majority": majority, "oracle": oracle}


def _is_two_class(tally: Tally) -> bool:
    return tally.rivals == 1 and not tally.has_split_truths


def _vote_with_blanks(tally: Tally, ties: Ties) -> float:
    """Two classes: the majority of the votes cast, whose number is binomial."""
    votes = int(tally.member_votes.sum())
    cast = votes - int(tally.patterns.items @ tally.patterns.blank)
    if not cast:
        return 1.0
    sizes, shares = tally.item_sizes
    voters = fe.Voters(p=tally.member_right.sum() / cast, L=np.arange(1, sizes[-1] + 1))
    errors = np.append(1, fe.error("vote", voters, ties=ties))
    return _mean([_binomial(n, cast / votes) @ errors[: n + 1] for n in sizes], shares)


def _binomial(n: int, p: float) -> np.ndarray:
    k = np.arange(n + 1)
    ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return np.exp(ways + xlogy(k, p) + xlog1py(n - k, -p))


def histogram(tally: Tally) -> list[dict[str, float]]:
    """The items by their share of right votes, beside the number that independence expects.

    Shares are taken to the nearest tenth, or to the vote where there are fewer than ten.
    """
    patterns = tally.patterns
    steps = int(np.clip(tally.usual_size, min(2, patterns.votes.max()), 10))

    def spread(right: np.ndarray, votes: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.bincount((2 * steps * right + votes) // (2 * votes), weight, steps + 1)

    seen = spread(patterns.right, patterns.votes, patterns.items)
    sizes, shares = tally.item_sizes
    masses = [spread(np.arange(n + 1), n, _binomial(n, tally.accuracy)) for n in sizes]
    expected = tally.ensemble.N * shares @ masses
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
    both, neither, one = (
        np.array([patterns.mean(pairs)])
        for pairs in (right * (right - 1), wrong * (wrong - 1.0), right * wrong)
    )
    pairs = (both + neither + 2 * one).item()
    pairwise = tally.ensemble.complete and len(tally.member_votes) <= PAIRWISE_MEMBERS
    n11, n00, n10, n01 = _pair_tables(tally) if pairwise else (both, neither, one, one)

    agreement = n11 * n00 - n10 * n01
    spread = np.sqrt((n11 + n10) * (n01 + n00) * ((n11 + n01) * (n10 + n00)))
    pooled = pooled_correlation(patterns)
    return {
        "pairwise": pairwise,
        "correlation": _mean_ratio(agreement, spread) if pairwise else pooled,
        "correlation_pooled": pooled,
        "Q": _mean_ratio(agreement, n11 * n00 + n10 * n01),
        "disagreement": 2 * one.item() / pairs,
        "double_fault": neither.item() / pairs,
    }


def _pair_tables(tally: Tally) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each pair of members: items where both, neither, the first or the second is right."""
    members = len(tally.member_votes)
    together = np.zeros((members, members))
    for _, block in blocks(tally.ensemble):
        right = block.right.reshape(block.N, members).astype(np.float32)
        together += right.T @ right
    i, j = np.triu_indices(members, 1)
    both = together[i, j]
    first, second = tally.member_right[i] - both, tally.member_right[j] - both
    return both, tally.ensemble.N - both - first - second, first, second


def _mean_ratio(above: np.ndarray, below: np.ndarray) -> float | None:
    defined = below > 0
    # Sorted, so that not even the rounding depends on the members' order.
    return float(np.sort(above[defined] / below[defined]).mean()) if defined.any() else None
