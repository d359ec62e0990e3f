"""Error against L for the rules that read scores or supports, as a mean over subsets of the votes.

A rule is applied to every subset, or to a sample of them where they are too many. Items and votes
are taken in the order of hashes of their contents, so a sample does not depend on their order.
"""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fusionerr.analysis.answers import plurality_loss
from fusionerr.analysis.comparison.candidates import scored_labels
from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.interval import Interval, Z
from fusionerr.arguments.ties import Ties
from fusionerr.rules.base import Rule
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.outputs import Outputs, Profiles, blocks
from fusionerr.rules.scores import ScoredLabels
from fusionerr.special.core.splitmix import scramble

#: The numbers that one point may fuse, whether it takes every subset or a sample of them.
WORK = 5_000_000


class Group(NamedTuple):
    """Items with the same number of votes. `outputs` takes some rows, and each one's votes.

    `rows` orders the items, and each row of `order` an item's votes. `worth` is by item and class,
    and `width` is how many numbers a vote has.
    """

    outputs: Callable[[np.ndarray, np.ndarray], Outputs]
    worth: np.ndarray
    rows: np.ndarray
    order: np.ndarray
    width: int


def over_subsets(groups: list[Group], L: int, rule: Rule, ties: Ties) -> Interval:
    """The rule's mean error, with the sample's 95% interval if the subsets were sampled."""
    each = max(2, WORK // sum(group.order.size * group.width for group in groups))
    rng, N = np.random.default_rng(L), sum(len(group.rows) for group in groups)
    total = variance = sampled = 0.0
    for group in groups:
        items, n = group.order.shape
        size = min(L, n)
        # The first test spares computing a binomial coefficient of many digits.
        exact = min(size, n - size) < 30 and math.comb(n, size) <= max(each, n * (size == 1))
        subsets = np.array([*combinations(range(n), size)] if exact else [])
        draws = len(subsets) or each
        losses = np.empty(items * draws)
        for block in blocks(len(losses), n * group.width):
            item, draw = np.divmod(np.arange(*block.indices(len(losses))), draws)
            rows = group.rows[item, None]
            chosen = subsets[draw] if exact else rng.random((len(rows), n)).argpartition(size - 1)
            first = rule.winners(group.outputs(rows, group.order[rows, chosen[:, :size]]))
            losses[block] = plurality_loss(first, group.worth[rows[:, 0]], ties)
        total += losses.sum() / draws
        if not exact:
            variance += losses.reshape(-1, draws).var(axis=1, ddof=1).sum() / draws
            sampled += len(losses)
    # The second term keeps the interval open where every draw came out alike.
    return Interval.around(total / N, sampled and Z * math.sqrt(variance) / N + 3 / sampled)


def scored_group(ensemble: Ensemble, places: np.ndarray) -> Group:
    """The votes at these places (items, L), with their scores."""
    whole = scored_labels(ensemble, places)
    codes, classes, scores = whole.codes, whole.classes, whole.scores
    # An answer is hashed by its scores and its being right, and not by its name.
    words = scramble(scramble(scores.view(np.uint64)) + ensemble.right[places])
    cells = np.arange(len(places))[:, None], codes
    answers = np.zeros((len(places), classes + 1), np.uint64)
    np.add.at(answers, cells, words)
    answers[:, ABSTAIN] = 0
    return Group(
        lambda *some: ScoredLabels(codes[some], classes, scores[some]),
        whole.sums(ensemble.right[places]) / np.maximum(whole.totals, 1),
        np.argsort(scramble(answers[cells]).sum(axis=1)),
        np.lexsort((words, codes, answers[cells])),
        1,
    )


def soft_group(ensemble: Ensemble) -> Group:
    """The decision profiles."""
    profiles = ensemble.profiles
    assert profiles is not None
    N, L, c = profiles.shape
    members, named = np.empty((2, N, L), np.uint64)
    is_truth = np.arange(c) == ensemble.truth[:, None]
    for rows in blocks(N, L * c):
        # A class is hashed by its supports and its being right. Its place only breaks ties.
        words = scramble((profiles[rows].astype(float) + 0.0).view(np.uint64))
        classes = scramble(words.sum(axis=1) + is_truth[rows])[:, None]
        members[rows] = scramble(words + classes).sum(axis=2)
        named[rows] = words @ scramble(np.arange(c))
    return Group(
        lambda *some: Profiles.by_item(profiles[some].astype(float, copy=False)),
        is_truth,
        np.argsort(members.sum(axis=1)),
        np.lexsort((named, members)),
        c,
    )
