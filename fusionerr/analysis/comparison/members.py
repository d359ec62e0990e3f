"""The candidates that choose among the members: the best one, a few, or all but the weak."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import ndtri

from fusionerr.analysis.answers import Answers, Decisions
from fusionerr.analysis.comparison.candidates import Fitted, Plurality
from fusionerr.analysis.comparison.validation import FOLDS
from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.tally import Tally
from fusionerr.special.core.splitmix import scramble

#: The methods of `Selector` that are candidates.
CHOICES = ("best_member", "few_members", "without_weak")
#: The most members that are chosen one by one, unless a size is asked for.
MOST_CHOSEN = 25
# The numbers of weak members that it is tried to do without.
_TRIES = 12
# The most accurate members, among which the second and the third are sought as a pair.
_PAIRED = 100
# Totals that differ by less than so many decimals are equal.
_DECIMALS = 9


class Selector:
    """Ranks and chooses the members, on the items that a mask `train` marks."""

    def __init__(self, tally: Tally, fold: np.ndarray) -> None:
        self.tally, self.ensemble, self._fold = tally, tally.ensemble, fold
        #: The ways to choose that apply. A few members cannot be sought among sparse ones.
        self.ways = [way for way in CHOICES if self.ensemble.complete or way != "few_members"]
        self._paths: dict[bytes, list[tuple[int, np.ndarray]]] = {}

    def best_member(self, train: np.ndarray) -> Fitted:
        """The most accurate of an item's voters. A member that is new counts as an average one."""
        whole = np.array([self.tally.member_right, self.tally.member_votes])
        right, votes = whole - self.ensemble.member_totals(~train)
        # Laplace's rule of succession, so that one lucky vote does not make a member the best.
        merit = (right + 1) / (votes + 2)
        return partial(_follow, np.append(merit, np.average(merit, weights=whole[1])))

    @property
    def inflation(self) -> float:
        """Cross-validation's factor on the best member's variance, which grows with its rivals.

        It comes from simulating equal members, which is the worst case.
        """
        votes = self.tally.member_votes
        smoothed = (self.tally.member_right + 1) / (votes + 2)
        noise = np.sqrt(smoothed * (1 - smoothed) / votes.clip(1))
        contenders = np.count_nonzero(smoothed + 2 * noise >= (smoothed - 2 * noise).max())
        return float(min(1 + 0.85 * np.log(contenders), 3.5))

    def few_members(self, train: np.ndarray, size: int | None = None) -> Plurality:
        """So many members, or without a `size` the fewest that do about as well as any number."""
        if not self.ensemble.complete:
            return Plurality(self.ranked(train)[0][::-1][:size].tolist())
        steps = self._paths.setdefault(train.tobytes(), [])
        search, members, losses, best = self._forward(train, steps), (), (), 0
        most = min(MOST_CHOSEN, len(self.ensemble.members))
        # Without a size, the search ends well past the best number so far.
        while len(members) < (wanted := size or min(2 * best + 9, most)):
            steps += islice(search, max(wanted - len(steps), 0))
            members, losses = zip(*steps[:wanted], strict=True)
            best = int(np.sum(losses, axis=1).round(_DECIMALS).argmin())
        return Plurality([*members[: size or _first_near_best(losses) + 1]])

    def without_weak(self, train: np.ndarray) -> Plurality:
        """All members but as many of the weak ones as the vote can do without."""
        weak = self.weak(train)
        spread = np.geomspace(1, max(len(weak), 1), _TRIES).round().astype(int)
        counts = np.unique(np.minimum([*range(_TRIES // 2 + 1), *spread], len(weak)))[::-1]
        losses = [self.without(weak[:count]).losses("split")[train] for count in counts]
        dropped = weak[: counts[_first_near_best(losses)]]
        return Plurality(np.setdiff1d(np.arange(len(self.ensemble.members)), dropped).tolist())

    def ranked(self, train: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The members by their right votes beyond their peers', fewest first, and each one's z."""
        lead, members = self._leads * train[self.ensemble.owners], len(self.ensemble.members)
        leads, squares = (np.bincount(self.ensemble.casters, x, members) for x in (lead, lead**2))
        # Scaled by its own squares, a lead over two votes is at most 1.2.
        return np.lexsort((self._hashes, leads.round(_DECIMALS))), leads / np.sqrt(squares + 1)

    def weak(self, train: np.ndarray) -> np.ndarray:
        """Members that are clearly worse than the others on the same items, the costliest first."""
        order, scores = self.ranked(train)
        return order[scores[order] < ndtri(0.05 / len(order))]

    def without(self, members: Any) -> Decisions:
        """The vote of the other members, on all items."""
        kept = ~np.isin(np.arange(len(self.ensemble.members)), members)
        return self.tally.answers.plurality(self.ensemble.by_member(kept))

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

    def _forward(self, train: np.ndarray, steps: Any) -> Iterator[tuple[int, np.ndarray]]:
        """After these `steps`, each member that helps most, and the disputed items' losses."""
        (rows, answers), chosen = self._disputed, [member for member, _ in steps]
        table = answers.of_vote.reshape(len(rows), -1)[train[rows]]
        # Of members that help alike, the more accurate is taken.
        free = self.ranked(train)[0][::-1]
        free, best = free[~np.isin(free, chosen)], chosen[-1] if chosen else free[0]
        count = np.bincount(table[:, chosen].ravel(), minlength=len(answers.count))
        while len(free):
            worth = answers.worth_after_a_vote(count)[table]
            merit = worth.sum(axis=0)[free]
            if len(free) == table.shape[1] - 1 > 1:
                merit = _as_second(*(answers.worth[table[:, x]] for x in (best, free[:_PAIRED])))
            best = free[merit.round(_DECIMALS).argmax()]
            count[table[:, best]] += 1
            free = free[free != best]
            yield int(best), 1 - worth[:, best]

    @cached_property
    def _disputed(self) -> tuple[np.ndarray, Answers]:
        """The items on which it matters who votes, and their answers."""
        tally, right = self.tally, self.tally.patterns.right
        matters = (right > 0) & ((right < tally.patterns.votes) | tally.has_split_truths)
        rows = np.flatnonzero(matters[tally.place]) if matters.any() else np.zeros(1, np.intp)
        return rows, Answers(self.ensemble.part(rows))


def _follow(merit: np.ndarray, items: Ensemble) -> Decisions:
    """The votes of each item's voters with the most merit. The last merit is for new members."""
    merit = merit.take(np.arange(len(items.members)), mode="clip")
    if items.complete:
        best = np.flatnonzero(merit == merit.max())
        places = (items.starts[:-1, None] + best).ravel()
        starts, first = np.arange(items.N) * len(best), np.ones(len(places), bool)
        return Decisions(starts, items.votes[places], first, items.right[places])
    most = np.maximum.reduceat(merit[items.casters], items.starts[:-1])
    return Decisions.among_votes(items, merit[items.casters] == most[items.owners])


def _as_second(first: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The items that two of three get right, with each other member and its best partner.

    A vote of two is the mean of both, so by itself it would choose a copy of the first.
    """
    one = first @ others
    pairs = one[:, None] + one + (others.T * (1 - 2 * first)) @ others
    np.fill_diagonal(pairs, -1)
    return pairs.max(axis=1)


def _first_near_best(losses: Any) -> int:
    """The first row whose total is within a standard error of the least, paired by item."""
    table = np.array(losses)
    excess = table - table[table.sum(axis=1).round(_DECIMALS).argmin()]
    return int((excess.sum(axis=1).round(_DECIMALS) <= np.sqrt((excess**2).sum(axis=1))).argmax())
