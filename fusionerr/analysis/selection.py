"""Which members should vote: chosen on four fifths of the items, and scored on the rest."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from fusionerr.analysis.answers import Answers
from fusionerr.analysis.folds import FOLDS, Folds
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.paired import CROSS_VALIDATION, Tried
from fusionerr.analysis.tally import Tally
from fusionerr.arguments.ties import Ties
from fusionerr.special.core.splitmix import scramble

#: The most members that are chosen one by one, unless a size is asked for.
MOST_CHOSEN = 25
# The numbers of weak members that it is tried to do without.
_TRIES = 12
# The most accurate members, among which the second and the third are sought as a pair.
_PAIRED = 100
# Totals that differ by less than so many decimals are equal.
_DECIMALS = 9

#: Stands for the held-out fold where all items are trained on.
_NONE = FOLDS


class Selection(NamedTuple):
    """The `members` to keep, and their vote's cross-validated `error` with its 95% interval."""

    members: list[str]
    error: float
    low: float
    high: float


class Choice(NamedTuple):
    """The members that a method chooses on all items, and how it does on those it has not seen."""

    members: list[int]
    tried: Tried


class Selector:
    """Two methods: adding members one at a time, and dropping those that are clearly weak."""

    def __init__(self, tally: Tally, folds: Folds, ties: Ties) -> None:
        self.tally, self.ensemble, self.ties = tally, tally.ensemble, ties
        self._fold = folds.deal(FOLDS)
        self._paths: dict[int, list[tuple[int, np.ndarray]]] = {}

    @cached_property
    def few(self) -> Choice:
        """As few members as do about as well as any number of them. All must have every item."""
        return self._validated(lambda fold: self._first(fold, self._enough(fold)))

    @cached_property
    def without_weak(self) -> Choice:
        """All but as many of the weak members as the vote can do without."""
        return self._validated(self._strong)

    def of_size(self, size: int) -> Choice:
        """Where members vote on different items, those furthest ahead of their peers."""
        if self.ensemble.complete:
            return self._validated(lambda fold: self._first(fold, size))
        return self._validated(lambda fold: self._ranked(fold)[0][::-1][:size].tolist())

    def selection(self, choice: Choice) -> Selection:
        names = [self.ensemble.members[member] for member in choice.members]
        return Selection(names, *Interval.of_share(choice.tried.error, self.ensemble.N))

    def weak(self, fold: int = _NONE) -> np.ndarray:
        """Members that are clearly worse than the others on the same items, the costliest first."""
        order, scores = self._ranked(fold)
        return order[scores[order] < ndtri(0.05 / len(order))]

    def losses_without(self, members: Any, ties: Ties) -> np.ndarray:
        """The vote's error on each item. One that has no voter left is lost."""
        kept = np.ones(len(self.ensemble.members), bool)
        kept[members] = False
        return self.tally.answers.losses(ties, kept[self.ensemble.casters])

    def _validated(self, choose: Callable[[int], list[int]]) -> Choice:
        ensemble = self.ensemble
        kept = np.zeros((FOLDS, len(ensemble.members)), bool)
        for fold in range(FOLDS):
            kept[fold, choose(fold)] = True
        taken = kept[self._fold[ensemble.owners], ensemble.casters]
        tried = Tried(self.tally.answers.losses(self.ties, taken), CROSS_VALIDATION)
        return Choice(choose(_NONE), tried)

    def _strong(self, fold: int) -> list[int]:
        weak, train = self.weak(fold), self._fold != fold
        spread = np.geomspace(1, max(len(weak), 1), _TRIES).round().astype(int)
        counts = np.unique(np.minimum([*range(_TRIES // 2 + 1), *spread], len(weak)))
        losses = [self.losses_without(weak[:count], "split")[train] for count in counts[::-1]]
        dropped = weak[: counts[::-1][_first_near_best(losses)]]
        return np.setdiff1d(np.arange(len(self.ensemble.members)), dropped).tolist()

    def _ranked(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The members by their right votes beyond their peers', fewest first, and each one's z."""
        leads, squares = self._leads.sum(axis=1) - self._leads[:, fold]
        # Scaled by its own squares, a lead over two votes is at most 1.2.
        return np.lexsort((self._marks, leads.round(_DECIMALS))), leads / np.sqrt(squares + 1)

    @cached_property
    def _leads(self) -> np.ndarray:
        """By fold and member, the sums of a vote's lead over its peers, and of that squared."""
        ensemble, members = self.ensemble, len(self.ensemble.members)
        right = self.tally.patterns.right[self.tally.place][ensemble.owners]
        sizes = ensemble.sizes[ensemble.owners]
        lead = (sizes * ensemble.right - right) / np.maximum(sizes - 1, 1)
        cells = self._fold[ensemble.owners] * members + ensemble.casters
        sums = [np.bincount(cells, each, (FOLDS + 1) * members) for each in (lead, lead**2)]
        return np.reshape(sums, (2, FOLDS + 1, members))

    @cached_property
    def _marks(self) -> np.ndarray:
        """A word for each member's votes, which parts equals without regard to names or order."""
        ensemble, answers = self.ensemble, self.tally.answers
        words = scramble(self.tally.place * FOLDS + self._fold)[answers.item]
        words = scramble(words + scramble(answers.count) + answers.worth.view(np.uint64))
        marks = np.zeros(len(ensemble.members), np.uint64)
        np.add.at(marks, ensemble.casters, words[answers.of_vote])
        return marks

    def _enough(self, fold: int) -> int:
        """How many members to take. The search ends well past the best number so far."""
        most, best = min(MOST_CHOSEN, len(self.ensemble.members)), 0
        losses: list[np.ndarray] = []
        while len(losses) < (size := min(2 * best + 9, most)):
            losses = [each for _, each in self._steps(fold, size)]
            best = int(np.sum(losses, axis=1).round(_DECIMALS).argmin())
        return _first_near_best(losses) + 1

    def _first(self, fold: int, size: int) -> list[int]:
        return [member for member, _ in self._steps(fold, size)]

    def _steps(self, fold: int, size: int) -> list[tuple[int, np.ndarray]]:
        done = self._paths.setdefault(fold, [])
        if len(done) < size:
            done += islice(self._forward(fold, [member for member, _ in done]), size - len(done))
        return done[:size]

    def _forward(self, fold: int, chosen: list[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Each next member that helps the vote most, and the losses on the items in dispute."""
        rows, answers = self._disputed
        train = self._fold[rows] != fold
        table = answers.of_vote.reshape(len(rows), len(self.ensemble.members))[train]
        # Of members that help alike, the more accurate.
        free = self._ranked(fold)[0][::-1]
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
