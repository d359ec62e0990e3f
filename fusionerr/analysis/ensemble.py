"""A real ensemble's votes, coded as integers, with notes on how they were read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise, starmap
from operator import itemgetter, methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.notes import Notes
from fusionerr.exceptions import BadValue
from fusionerr.rules.coding import ABSTAIN

if TYPE_CHECKING:
    from fusionerr.analysis.reading.plan import Plan

#: The code of a truth that is not known. No vote has it.
UNKNOWN = -2
#: Votes handled at a time, which keeps the working arrays in the cache.
BLOCK = 2**18
_BY_ITEM = ("truth", "items", "profiles")
_BY_VOTE = ("votes", "voters", "scores", "costs", "verdicts", "spelled")


class DoesNotApply(BadValue):
    """The ensemble cannot have this part of a report. The reason is worded to follow a colon."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The votes on N items, stored item after item, as the rows of a sparse matrix are.

    Item i has the votes `votes[starts[i]:starts[i + 1]]`, at least one, in the order of `members`.
    Votes and truths index `labels`, which is sorted, so no code depends on the order of the rows.
    They have the smallest signed type that holds them: widen them before doing arithmetic.
    A blank has the code `ABSTAIN`: it is one of the item's votes, never right, and unable to win.

    `voters` gives each vote's index in `members`; it is None where every member has every item.
    `named` is False where members are only positions in a list of repeated samples.
    `items` holds the ids, as integers or text; without ids, the positions in the input.
    `profiles` is (N, L, c), with class j under `labels[j]`; the votes are then its largest
    supports, and a member whose largest support is shared among classes abstains.
    `scores` and `costs` have a number for each vote. The score of a blank is 0, and is never read.

    Every `truth` is `UNKNOWN` where there is none, or where a grader's `verdicts` say of each vote
    whether it is right. `without_truth` holds the items that were set aside for want of a truth,
    as an ensemble with labels and members of its own.

    `plan` says how the votes were read, and `reading.source.read_new` reads new items by it.
    `spelled` gives each vote's index in `spellings`, the answers before any were merged.
    `numeric` has "item" or "label" if the input held those as numbers, and not as text.
    `unvoted` has the ids of the items without any vote, by their places among these items and them.
    """

    votes: NDArray[np.signedinteger]
    starts: NDArray[np.int64]
    voters: NDArray[np.signedinteger] | None
    truth: NDArray[np.signedinteger]
    labels: tuple[str, ...]
    members: tuple[str, ...]
    items: NDArray[Any]
    named: bool = True
    profiles: NDArray[np.floating] | None = None
    notes: Notes = field(default_factory=Notes)
    scores: NDArray[np.float64] | None = None
    costs: NDArray[np.float64] | None = None
    verdicts: NDArray[np.bool_] | None = None
    without_truth: "Ensemble | None" = None
    plan: "Plan | None" = None
    spellings: tuple[str, ...] = ()
    spelled: NDArray[np.signedinteger] | None = None
    numeric: tuple[str, ...] = ()
    unvoted: dict[int, Any] = field(default_factory=dict)

    @property
    def N(self) -> int:
        """The number of items."""
        return len(self.truth)

    @property
    def has_truth(self) -> bool:
        """Whether each item's true label is known."""
        return bool(self.truth[0] != UNKNOWN)

    @property
    def is_judged(self) -> bool:
        """Whether right votes can be told from wrong ones, by the truth or by verdicts."""
        return self.has_truth or self.verdicts is not None

    @property
    def complete(self) -> bool:
        """Whether every member has a vote, blank or not, on every item."""
        return self.voters is None

    @property
    def table(self) -> NDArray[np.signedinteger]:
        """The votes of a complete ensemble as an (N, members) view."""
        return self.votes.reshape(self.N, len(self.members))

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """The number of votes on each item, blanks included."""
        return np.diff(self.starts)

    def by_size(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.int64]]]:
        """For each number of votes, the items that have it, and a row of its votes' places each."""
        for size in np.unique(self.sizes):
            items = np.flatnonzero(self.sizes == size)
            yield items, self.starts[items, None] + np.arange(size)

    def blocks(self) -> Iterator[tuple[slice, "Ensemble"]]:
        """The ensemble in runs of items, each with its place in the whole."""
        edges = np.searchsorted(self.starts, [*range(0, len(self.votes), BLOCK), len(self.votes)])
        for rows in starmap(slice, pairwise(np.unique(edges).tolist())):
            yield rows, self.part(rows)

    def part(self, rows: Any) -> "Ensemble":
        """Some of the items, by a slice, a mask or their places, with all labels and members."""
        rows = np.flatnonzero(rows) if getattr(rows, "dtype", None) == np.bool_ else rows
        by_item = itemgetter(rows) if isinstance(rows, slice) else methodcaller("take", rows, 0)
        sizes, by_vote = by_item(self.sizes), lambda each: by_item(each.reshape(self.N, -1)).ravel()
        if not self.complete:
            shifts = np.repeat(by_item(self.starts[1:]) - sizes.cumsum(), sizes)
            by_vote = itemgetter(shifts + np.arange(len(shifts)))
        taken = self._taken(_BY_VOTE, by_vote) | self._taken(_BY_ITEM, by_item)
        return replace(self, starts=np.append(0, sizes.cumsum()), **taken)

    def with_votes(self, places: NDArray[np.intp], sizes: NDArray[np.int64]) -> "Ensemble":
        """All the items with the votes at these places, so many each, and without profiles."""
        taken = replace(self, voters=self.casters)._taken(_BY_VOTE, itemgetter(places))
        return replace(self, starts=np.append(0, sizes.cumsum()), profiles=None, **taken)

    def _taken(self, names: tuple[str, ...], take: Callable[[Any], Any]) -> dict[str, Any]:
        return {name: take(whole) for name in names if (whole := getattr(self, name)) is not None}

    @cached_property
    def owners(self) -> NDArray[np.intp]:
        """The item of each vote."""
        return np.repeat(np.arange(self.N), self.sizes)

    @cached_property
    def casters(self) -> NDArray[np.signedinteger]:
        """The member of each vote."""
        if self.voters is None:
            return np.tile(np.arange(len(self.members)), self.N)
        return self.voters

    def by_member(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each vote, its member's value. The last value is for all further members too."""
        values = values.take(np.arange(len(self.members)), mode="clip")
        return np.tile(values, self.N) if self.voters is None else values.take(self.voters)

    @cached_property
    def right(self) -> NDArray[np.bool_]:
        """Whether each vote equals its item's truth, or else the grader's verdict on it."""
        if self.verdicts is not None:
            return self.verdicts
        return self.votes == self.truth.repeat(len(self.members) if self.complete else self.sizes)

    def member_totals(self, rows: Any = None) -> tuple[NDArray[np.int64], ...]:
        """Each member's right votes and all its votes, on all items or those that a mask marks."""
        L = len(self.members)
        if self.voters is None:
            right = self.right.reshape(-1, L)
            right = right if rows is None else right.compress(rows, axis=0)
            return np.einsum("ij->j", right, dtype=np.int32).astype(int), np.full(L, len(right))
        taken = np.ones(len(self.votes), bool) if rows is None else rows[self.owners]
        return tuple(np.bincount(self.voters[x], minlength=L) for x in (taken & self.right, taken))

    @cached_property
    def blanks(self) -> int:
        """The number of abstentions."""
        return int(np.count_nonzero(self.votes == ABSTAIN))
