"""How far members err together: the pairwise measures of diversity."""

from typing import Any

import numpy as np

from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.patterns import Patterns
from fusionerr.analysis.tally import Tally, blocks

#: With more members than this, pairs are pooled and not taken one by one.
PAIRWISE_MEMBERS = 2000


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
