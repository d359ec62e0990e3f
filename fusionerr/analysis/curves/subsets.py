"""The error of L of an item's votes, averaged over every way to choose them (maj@k and pass@k).

The majority and the oracle are hypergeometric, and best-of-n follows from the ranks of the scores.
For the plurality, the subsets that lose are counted with a generating polynomial, unless that would
take too long. Any other rule is applied to every subset, or to a sample of them where they are too
many. An item with fewer than L votes uses them all.
"""

import math
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from fusionerr.analysis.answers import plurality_loss
from fusionerr.analysis.comparison.candidates import scored_labels
from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.interval import Interval, Z
from fusionerr.analysis.tally import Patterns, Tally
from fusionerr.arguments.ties import Ties, tie_loss
from fusionerr.rules.base import Rule
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.labels import Majority
from fusionerr.rules.outputs import Outputs, Profiles, blocks
from fusionerr.rules.scores import ScoredLabels
from fusionerr.special.core.splitmix import scramble

#: Counts of subsets overflow a float beyond about this many votes.
EXACT_VOTES = 1000
#: Multiplications that the exact plurality curve may take: a second or two.
EXACT_WORK = 5e8
#: Floats held at a time.
BLOCK = 2**20
#: The numbers that one point may fuse, whether it takes every subset or a sample of them.
WORK = 5_000_000


def hypergeometric(patterns: Patterns, L: int, rule: str, ties: Ties) -> float:
    """The error of the oracle or of the majority, which need only the number of right votes."""
    base = patterns.votes.max() + 1
    pairs, place = np.unique(patterns.votes * base + patterns.right, return_inverse=True)
    log_factorial, hits, losses = gammaln(np.arange(base) + 1), np.arange(L + 1), []
    for block in np.array_split(pairs[:, None], 1 + len(pairs) * L // BLOCK):
        votes, right = np.divmod(block, base)
        drawn = np.minimum(L, votes)
        cells = np.broadcast_arrays(hits, right - hits, drawn - hits, votes - right - drawn + hits)
        ways = -log_factorial.take(cells, mode="clip").sum(axis=0)
        ways[np.min(cells, axis=0) < 0] = -np.inf
        mass = np.exp(ways - ways.max(axis=1, keepdims=True, initial=-np.inf))
        loss = hits == 0 if rule == "oracle" else Majority.loss_of_lead(2 * hits - drawn, ties)
        losses.append((mass * loss).sum(axis=1) / mass.sum(axis=1))
    return patterns.mean(np.concatenate(losses)[place])


def best_of_n(losses_by_rank: list[np.ndarray], L: int) -> float:
    """The total loss. Of n votes, that of rank j from 0 is the best of C(n-j-1, L-1) subsets."""
    total = 0.0
    for losses in losses_by_rank:
        n, j = len(losses), np.arange(len(losses) - 1)
        total += np.cumprod([min(L, n) / n, *np.maximum(n - L - j, 0) / (n - 1 - j)]) @ losses
    return float(total)


def losses_by_rank(ensemble: Ensemble, ties: Ties) -> list[np.ndarray]:
    """For each number of votes, the items' total loss where the vote of each rank is chosen."""
    assert ensemble.scores is not None
    scores, totals = np.where(ensemble.votes == ABSTAIN, -np.inf, ensemble.scores), []
    for _, places in ensemble.by_size():
        # Among equal scores, the votes that a tie goes to come first.
        order = np.lexsort((ensemble.right[places] ^ (ties == "correct"), -scores[places]))
        ranked = np.take_along_axis(places, order, axis=1)
        losses = 1.0 - ensemble.right[ranked]
        if ties == "split":
            opens = np.ones(ranked.shape, bool)
            opens[:, 1:] = scores[ranked[:, 1:]] != scores[ranked[:, :-1]]
            tie = np.cumsum(opens) - 1
            losses = (np.bincount(tie, losses.ravel()) / np.bincount(tie))[tie]
        totals.append(np.sort(losses.reshape(ranked.shape), axis=0).sum(axis=0))
    return totals


def plurality_curve(tally: Tally) -> np.ndarray | None:
    """The plurality's error for L = 0, 1, ..., or None where that would take too long.

    Each answer that has some worth is taken as the truth in turn. With split ties, the vote's
    accuracy is the sum over answers of their worth times their probability of winning.
    """
    patterns, answers, most = tally.patterns, tally.patterns.answers, tally.most
    is_additive = tally.ties == "split" or not tally.has_split_truths
    if not is_additive or most > EXACT_VOTES or _work(patterns) > EXACT_WORK:
        return None
    choose = np.zeros((most + 1, most + 1))
    choose[:, 0] = 1
    for n in range(1, most + 1):
        choose[n, 1:] = choose[n - 1, 1:] + choose[n - 1, :-1]

    truths = np.flatnonzero(answers.worth)
    weight, widths = patterns.weight[answers.item] * answers.worth, patterns.widths[answers.item]
    total = np.full(most + 1, tally.ensemble.N - weight.sum())
    for width in np.unique(widths[truths]):
        some = truths[widths[truths] == width]
        for block in np.array_split(some, 1 + len(some) * width * most // BLOCK):
            rows, right = answers.item[block], answers.count[block]
            wrong = patterns.table(answers.count, rows)[:, 1:]
            wrong[np.arange(len(rows)), (wrong == right[:, None]).argmax(axis=1)] = 0
            total += weight[block] @ _errors(right, wrong, patterns.votes[rows], choose, tally.ties)
    return np.clip(total / tally.ensemble.N, 0, 1)


def _work(patterns: Patterns) -> float:
    """A rough count of the multiplications in `_errors`."""
    answers, total = patterns.answers, 0.0
    for hits in range(1, patterns.right.max() + 1):
        able = (answers.count >= hits) & (answers.label != ABSTAIN)
        rivals = answers.sums(able)[answers.item[able & (answers.worth > 0)]] - 1.0
        total += hits * (hits * rivals**3 + patterns.votes.max() * rivals).sum()
        if total > EXACT_WORK or not rivals.any():
            break
    return total


def _errors(
    right: np.ndarray, wrong: np.ndarray, votes: np.ndarray, choose: np.ndarray, ties: Ties
) -> np.ndarray:
    """Each item's error at each L: the subsets that lose, counted by their right votes."""
    sizes, others = len(choose), votes - right
    lost, contested = choose[others], np.minimum(right, wrong.max(axis=1))
    for hits in range(1, contested.max() + 1):
        rows = np.flatnonzero(contested >= hits)
        won = _subsets_won(wrong[rows], others[rows], hits, choose, ties)
        beaten = np.maximum(choose[others[rows]] - won, 0)
        lost[rows, hits:] += choose[right[rows], hits, None] * beaten[:, : sizes - hits]
    drawn = np.minimum(np.arange(sizes), votes[:, None])
    return np.take_along_axis(lost, drawn, axis=1) / choose[votes[:, None], drawn]


def _subsets_won(
    wrong: np.ndarray, others: np.ndarray, hits: int, choose: np.ndarray, ties: Ties
) -> np.ndarray:
    """By size, the subsets of the other votes that `hits` right votes beat, ties by their worth.

    Each label that could reach `hits` is a factor of a generating polynomial, in the number of
    labels that are level with the truth and the number of votes drawn.
    """
    rivals = np.where(wrong >= hits, wrong, 0)
    ways = np.ones((len(wrong), 1, 1))
    for counts in rivals.T[rivals.any(axis=0)]:
        _, levels, sizes = ways.shape
        grown = np.zeros((len(wrong), levels + 1, sizes + hits))
        for drawn in range(hits + 1):
            level = int(drawn == hits)
            factor = choose[counts, drawn, None, None]
            grown[:, level : level + levels, drawn : drawn + sizes] += factor * ways
        ways = grown[:, :, : len(choose)]
    worth = (1 - tie_loss(1 + np.arange(ways.shape[1]), ties)) @ ways

    harmless = choose[others - rivals.sum(axis=1)]
    won = np.zeros_like(harmless)
    for drawn in range(worth.shape[1]):
        won[:, drawn:] += worth[:, drawn, None] * harmless[:, : len(choose) - drawn]
    return won


class Group(NamedTuple):
    """Items with the same number of votes. `outputs` takes some rows, and each one's votes.

    `rows` orders the items, and each row of `order` an item's votes, by hashes of their contents.
    `worth` is by item and class, and `width` is how many numbers a vote has.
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


def scored_groups(ensemble: Ensemble) -> list[Group]:
    return [_scored_group(ensemble, places) for _, places in ensemble.by_size()]


def _scored_group(ensemble: Ensemble, places: np.ndarray) -> Group:
    whole = scored_labels(ensemble, places)
    codes, classes, scores = whole.codes, whole.classes, whole.scores
    # An answer is hashed by its scores and its being right, and not by its name.
    words = scramble(scramble(scores.view(np.uint64)) + ensemble.right[places])
    cells = np.arange(len(places))[:, None], codes
    answers = np.zeros((len(places), classes + 1), np.uint64)
    np.add.at(answers, cells, words)
    answers[:, ABSTAIN] = 0
    hashes, worth = answers[cells], whole.sums(ensemble.right[places]) / whole.totals.clip(1)
    orders = np.argsort(scramble(hashes).sum(axis=1)), np.lexsort((words, codes, hashes))
    return Group(lambda *at: ScoredLabels(codes[at], classes, scores[at]), worth, *orders, 1)


def soft_groups(ensemble: Ensemble) -> list[Group]:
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
    orders = np.argsort(members.sum(axis=1)), np.lexsort((named, members))
    return [Group(lambda *at: Profiles.by_item(profiles[at].astype(float)), is_truth, *orders, c)]
