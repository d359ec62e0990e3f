"""The candidates that choose among the members: the best one, a few, or all but the weak."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import ndtri

from fusionerr.analysis.answers import Answers, Decisions
from fusionerr.analysis.comparison.candidates import Plurality
from fusionerr.analysis.comparison.validation import FOLDS
from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.tally import Tally, column_sums
from fusionerr.special.core.splitmix import scramble

#: The most members that are chosen one by one, unless a size is asked for.
MOST_CHOSEN = 25
# The numbers of weak members that it is tried to do without.
_TRIES = 12
# The most accurate members, among which the second and the third are sought as a pair.
_PAIRED = 100
# Totals that differ by less than so many decimals are equal.
_DECIMALS = 9


@dataclass(frozen=True)
class Follow:
    """On each item, the vote of its voter with the most `merit`."""

    merit: np.ndarray

    def answer(self, items: Ensemble) -> Decisions:
        if items.complete:
            best = self.merit == self.merit.max()
            votes, right = (
                each.reshape(items.N, -1)[:, best] for each in (items.votes, items.right)
            )
            starts = np.arange(items.N) * best.sum()
            return Decisions(starts, votes.ravel(), np.ones(votes.size, bool), right.ravel())
        merit = self.merit[items.casters]
        most = np.maximum.reduceat(merit, items.starts[:-1])
        return Decisions.among_votes(items, merit == most[items.owners])


@dataclass(frozen=True)
class BestMember:
    """The most accurate of an item's voters."""

    tally: Tally

    def fit(self, train: np.ndarray) -> Follow:
        ensemble, right, votes = (
            self.tally.ensemble,
            self.tally.member_right,
            self.tally.member_votes,
        )
        if ensemble.complete:
            held_out = ensemble.right.reshape(ensemble.N, -1).take(np.flatnonzero(~train), axis=0)
            return Follow(right - column_sums(held_out))
        taken = train[ensemble.owners]
        right, votes = (
            np.bincount(ensemble.casters, each, len(votes))
            for each in (taken & ensemble.right, taken)
        )
        # Laplace's rule of succession, so that one lucky vote does not make a member the best.
        return Follow((right + 1) / (votes + 2))

    @property
    def inflation(self) -> float:
        """Cross-validation's factor on the variance, which grows with the members near the best.

        It comes from simulating equal members, which is the worst case.
        """
        votes = self.tally.member_votes
        smoothed = (self.tally.member_right + 1) / (votes + 2)
        noise = np.sqrt(smoothed * (1 - smoothed) / votes.clip(1))
        contenders = np.count_nonzero(smoothed + 2 * noise >= (smoothed - 2 * noise).max())
        return float(min(1 + 0.85 * np.log(contenders), 3.5))


@dataclass(frozen=True)
class FewMembers:
    """So many members, or without a `size` the fewest that do about as well as any number."""

    selector: "Selector"
    size: int | None = None

    def fit(self, train: np.ndarray) -> Plurality:
        selector = self.selector
        if not selector.ensemble.complete:
            return Plurality(selector.ranked(train)[0][::-1][: self.size].tolist())
        steps = selector.steps(train, self.size or self._enough(train))
        return Plurality([member for member, _ in steps])

    def _enough(self, train: np.ndarray) -> int:
        """How many members to take. The search ends well past the best number so far."""
        most, best = min(MOST_CHOSEN, len(self.selector.ensemble.members)), 0
        losses: list[np.ndarray] = []
        while len(losses) < (size := min(2 * best + 9, most)):
            losses = [each for _, each in self.selector.steps(train, size)]
            best = int(np.sum(losses, axis=1).round(_DECIMALS).argmin())
        return _first_near_best(losses) + 1


@dataclass(frozen=True)
class WithoutWeak:
    """All members but as many of the weak ones as the vote can do without."""

    selector: "Selector"

    def fit(self, train: np.ndarray) -> Plurality:
        selector, weak = self.selector, self.selector.weak(train)
        spread = np.geomspace(1, max(len(weak), 1), _TRIES).round().astype(int)
        counts = np.unique(np.minimum([*range(_TRIES // 2 + 1), *spread], len(weak)))[::-1]
        losses = [selector.without(weak[:count]).losses("split")[train] for count in counts]
        dropped = weak[: counts[_first_near_best(losses)]]
        return Plurality(np.setdiff1d(np.arange(len(selector.ensemble.members)), dropped).tolist())


class Selector:
    """Ranks the members, and adds them one at a time, on the items that a mask `train` marks."""

    def __init__(self, tally: Tally, fold: np.ndarray) -> None:
        self.tally, self.ensemble, self._fold = tally, tally.ensemble, fold
        self._paths: dict[bytes, list[tuple[int, np.ndarray]]] = {}

    def ranked(self, train: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The members by their right votes beyond their peers', fewest first, and each one's z."""
        ensemble, lead = self.ensemble, self._leads * train[self.ensemble.owners]
        leads, squares = (
            np.bincount(ensemble.casters, x, len(ensemble.members)) for x in (lead, lead**2)
        )
        # Scaled by its own squares, a lead over two votes is at most 1.2.
        return np.lexsort((self._hashes, leads.round(_DECIMALS))), leads / np.sqrt(squares + 1)

    def weak(self, train: np.ndarray) -> np.ndarray:
        """Members that are clearly worse than the others on the same items, the costliest first."""
        order, scores = self.ranked(train)
        return order[scores[order] < ndtri(0.05 / len(order))]

    def without(self, members: Any) -> Decisions:
        """The vote of the other members, on all items."""
        kept = ~np.isin(np.arange(len(self.ensemble.members)), members)
        return self.tally.answers.plurality(kept[self.ensemble.casters])

    def steps(self, train: np.ndarray, size: int) -> list[tuple[int, np.ndarray]]:
        """The first members of a greedy forward selection, each with the losses after it."""
        done = self._paths.setdefault(train.tobytes(), [])
        if len(done) < size:
            done += islice(self._forward(train, [member for member, _ in done]), size - len(done))
        return done[:size]

    @cached_property
    def _leads(self) -> np.ndarray:
        """For each vote, its being right less the share of the item's other votes that are."""
        ensemble = self.ensemble
        right = self.tally.patterns.right[self.tally.place][ensemble.owners]
        sizes = ensemble.sizes[ensemble.owners]
        return (sizes * ensemble.right - right) / np.maximum(sizes - 1, 1)

    @cached_property
    def _hashes(self) -> np.ndarray:
        """A hash of each member's votes, which breaks ties without regard to names or order."""
        ensemble, answers = self.ensemble, self.tally.answers
        words = scramble(self.tally.place * FOLDS + self._fold)[answers.item]
        words = scramble(words + scramble(answers.count) + answers.worth.view(np.uint64))
        hashes = np.zeros(len(ensemble.members), np.uint64)
        np.add.at(hashes, ensemble.casters, words[answers.of_vote])
        return hashes

    def _forward(self, train: np.ndarray, chosen: list[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Each next member that helps the vote most, and the losses on the items in dispute."""
        rows, answers = self._disputed
        table = answers.of_vote.reshape(len(rows), len(self.ensemble.members))[train[rows]]
        # Of members that help alike, the more accurate.
        free = self.ranked(train)[0][::-1]
        free, best = free[~np.isin(free, chosen)], chosen[-1] if chosen else free[0]
        count = np.bincount(table[:, chosen].ravel(), minlength=len(answers.count))
        while len(free):
            worth = answers.worth_after_a_vote(count)[table]
            merit = worth.sum(axis=0)[free]
            if len(free) == table.shape[1] - 1 > 1:
                merit = _as_second(
                    answers.worth[table[:, best]], answers.worth[table[:, free[:_PAIRED]]]
                )
            best = free[merit.round(_DECIMALS).argmax()]
            count[table[:, best]] += 1
            free = free[free != best]
            yield int(best), 1 - worth[:, best]

    @cached_property
    def _disputed(self) -> tuple[np.ndarray, Answers]:
        """The items on which it matters who votes, and their answers."""
        patterns, tally = self.tally.patterns, self.tally
        matters = (patterns.right > 0) & (
            (patterns.right < patterns.votes) | tally.has_split_truths
        )
        rows = np.flatnonzero(matters[tally.place]) if matters.any() else np.zeros(1, np.intp)
        return rows, Answers(self.ensemble.part(rows))


def _as_second(first: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The items that two of three get right, with each other member and its best partner.

    A vote of two is the mean of both, so by itself it would choose a copy of the first.
    """
    one = first @ others
    pairs = one[:, None] + one + (others.T * (1 - 2 * first)) @ others
    np.fill_diagonal(pairs, -1)
    return pairs.max(axis=1)


def _first_near_best(losses: list[np.ndarray]) -> int:
    """The first row whose total is within a standard error of the least, paired by item."""
    table = np.array(losses)
    excess = table - table[table.sum(axis=1).round(_DECIMALS).argmin()]
    return int((excess.sum(axis=1).round(_DECIMALS) <= np.sqrt((excess**2).sum(axis=1))).argmax())
