"""Every rule that applies, scored item by item and set against the vote."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis.comparison import candidates, validation
from fusionerr.analysis.comparison.members import Selector
from fusionerr.analysis.comparison.validation import FOLDS, Losses, cross_validate
from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.fits.consensus import ITEMS_PER_CLASS
from fusionerr.analysis.interval import Interval, steady_mean
from fusionerr.analysis.tally import COUNTING_RULES, Tally
from fusionerr.arguments.ties import Ties
from fusionerr.rules.coding import ABSTAIN

#: These rows are for comparison, and cannot be run: they read the truth.
BOUNDS = ("majority", "oracle")
#: With more votes or supports than this, combiners are trained and members chosen only on request.
QUICK_TO_TRAIN = 2_000_000
# The weak members whose harm is measured.
_SUSPECTS = 10


class Selection(NamedTuple):
    """The `members` to keep, and their vote's cross-validated `error` with its 95% interval."""

    members: list[str]
    error: float
    low: float
    high: float


class Comparison:
    """Each rule's losses on items that it was not fitted on, computed when they are first wanted.

    With `train`, combiners are trained and members chosen. By default they are unless it is slow.
    """

    def __init__(self, tally: Tally) -> None:
        self.tally, self.ensemble, self.ties = tally, tally.ensemble, tally.ties
        self.everything = np.ones(tally.ensemble.N, bool)
        self.vote = tally.patterns.loss("vote", tally.ties)[tally.place]

    def errors(self, ties: Ties) -> dict[str, float]:
        """The fixed rules' errors. "single" pools all votes here, and nowhere else."""
        counted = {rule: self.tally.error(rule, ties) for rule in COUNTING_RULES}
        fused = {rule: steady_mean(each.losses(ties)) for rule, each in self._fused.items()}
        return counted | fused | {"single": self.tally.pooled_error}

    @cached_property
    def _fused(self) -> dict[str, Any]:
        rules = candidates.fusing_rules(self.ensemble)
        return {name: candidates.fixed(rule)(self.ensemble) for name, rule in rules.items()}

    @cached_property
    def fixed(self) -> dict[str, Losses]:
        """The rules that learn nothing. The tally has the losses of those that only count."""
        patterns, place = self.tally.patterns, self.tally.place
        counted = {rule: patterns.loss(rule, self.ties)[place] for rule in COUNTING_RULES}
        fused = {rule: each.losses(self.ties) for rule, each in self._fused.items()}
        return {rule: Losses(each) for rule, each in (counted | fused).items()}

    @cached_property
    def best_member(self) -> Losses:
        best = self.selector.best_member
        # Which member is best depends much on the folds, so a small set is dealt several times.
        shuffles = range(1, min(validation.DEALT_VOTES // len(self.ensemble.votes), 10))
        deals = [self.fold, *(validation.deal_folds(self.tally, each) for each in shuffles)]
        # A tie between members is no tie between answers, so it is always split.
        losses = [cross_validate(best, self.ensemble, fold, "split").each for fold in deals]
        return Losses(np.mean(losses, axis=0), self.selector.inflation)

    def trained(self, train: bool | None) -> dict[str, Losses]:
        """The trained combiners."""
        candidates.trainable(self.ensemble)
        self.check_wanted(train, len(self.ensemble.members) * self.tally.classes**2 // 10)
        return self._combiners

    @cached_property
    def _combiners(self) -> dict[str, Losses]:
        ensemble, fold = self.ensemble, self.fold
        if len(np.unique(fold[ensemble.owners[ensemble.votes != ABSTAIN]])) < 2:
            raise DoesNotApply("the items are too few or too alike to split")
        ways = {name: candidates.trained(name, ensemble) for name in candidates.trainable(ensemble)}
        return {name: cross_validate(way, ensemble, fold, self.ties) for name, way in ways.items()}

    def chosen(self, train: bool | None) -> dict[str, Losses]:
        """The ways to choose members. A choice of one member is the best member over again."""
        self._check_named()
        self.check_wanted(train)
        return {name: each for name, each in self.choices.items() if len(each.members) > 1}

    @cached_property
    def choices(self) -> dict[str, Losses]:
        """Each way of choosing that leaves some members out, when it is given all items."""
        ways = {name: getattr(self.selector, name) for name in self.selector.ways[1:]}
        L, everything = len(self.ensemble.members), self.everything
        return {name: self._choice(x) for name, x in ways.items() if len(x(everything).members) < L}

    def few_members(self, size: int) -> Losses:
        """The vote of so many chosen members."""
        return self._choice(partial(self.selector.few_members, size=size))

    def select(self, size: int | None = None) -> Selection:
        """So many members, or else the best way of choosing, which may be to keep all."""
        rows = [self.few_members(size)] if size else [self.fixed["vote"], *self.choices.values()]
        best, names = min(rows, key=lambda row: round(row.error, 12)), self.ensemble.members
        return Selection([names[at] for at in best.members] or [*names], *best.interval)

    def _choice(self, way: Any) -> Losses:
        losses = cross_validate(way, self.ensemble, self.fold, self.ties)
        fitted = way(self.everything)
        final = Losses(fitted(self.ensemble).losses(self.ties))
        return replace(losses, final=final, members=fitted.members)

    def against_vote(self, table: dict[str, Losses]) -> list[dict[str, Any]]:
        """The table as plain data. `better` marks what is clearly better than the vote."""
        rivals = {name: each for name, each in table.items() if name not in ("vote", *BOUNDS)}
        better, found = validation.clearly_better(rivals, self.vote), []
        for name, each in table.items():
            interval = _interval_of_one_vote(each) if name == "single" else each.interval
            paired = each.against(self.vote)
            paired = dict.fromkeys(paired, 0.0) if name == "vote" else paired
            clear = name in better and paired["difference_high"] < 0
            found.append({"rule": name, **interval._asdict(), **paired, "better": clear})
        return found

    def recalls(self, advised: np.ndarray) -> list[dict[str, Any]]:
        """For each true class, the commonest first, the share of it that both rules get right."""
        if not self.ensemble.has_truth:
            raise DoesNotApply("it needs the true labels")
        truth, N = self.ensemble.truth, self.ensemble.N
        items = np.bincount(truth)
        classes = np.flatnonzero(items)
        if not 2 <= len(classes) <= max(N / ITEMS_PER_CLASS, min(N / 2, 10)):
            raise DoesNotApply("the items do not share a few true classes")
        right = [np.bincount(truth, 1 - losses) for losses in (self.vote, advised)]
        vote, other = (right / items.clip(1)).tolist()
        labels, sizes = self.ensemble.labels, items.tolist()
        order = sorted(classes, key=lambda c: (-sizes[c], round(vote[c], 9), round(other[c], 9)))
        return [
            {"class": labels[c], "items": sizes[c], "vote": vote[c], "advised": other[c]}
            for c in order
        ]

    def harmful(self, train: bool | None) -> list[dict[str, Any]]:
        """Members that are clearly worse than their peers and raise the error, the most first.

        `difference` is the vote's error without that one member, less its error with all.
        """
        selector, rows = self.selector, []
        self.check_wanted(train or None)
        for member in selector.weak(self.everything)[:_SUSPECTS].tolist():
            votes = int(self.tally.member_votes[member])
            accuracy = Interval.of_share(self.tally.accuracies[member].item(), votes)
            rows.append(
                {"member": self.ensemble.members[member], "votes": votes}
                | dict(zip(("accuracy", "low", "high"), accuracy, strict=True))
                | Losses(selector.without(member).losses(self.ties)).against(self.vote)
            )
        harmful = (row for row in rows if row["difference"] < 0)
        return sorted(harmful, key=lambda row: round(row["difference"], 12))

    @cached_property
    def fold(self) -> np.ndarray:
        return validation.deal_folds(self.tally)

    @cached_property
    def selector(self) -> Selector:
        self._check_named()
        return Selector(self.tally, self.fold)

    def _check_named(self) -> None:
        self.tally.check_pairs(by_name=True)
        if self.ensemble.N < FOLDS:
            raise DoesNotApply(f"it takes {FOLDS} items to choose on some and score on others")

    def check_wanted(self, train: bool | None, work: int = 0) -> None:
        """`work` is the cost, in votes, of a part that grows faster than the outputs do."""
        ensemble = self.ensemble
        outputs = ensemble.votes if ensemble.profiles is None else ensemble.profiles
        if train is None and max(outputs.size, work) > QUICK_TO_TRAIN:
            raise DoesNotApply("slow at this size; --combiners or combiners=True asks for them")
        if train is not None and not train:
            raise DoesNotApply("not asked for")


def _interval_of_one_vote(single: Losses) -> Interval:
    """An item's loss is a mean over its votes, so the items count as more than so many trials."""
    N, error = len(single.each), single.error
    # The variance of one more item keeps the interval open where all items are alike.
    variance = steady_mean((single.each - error) ** 2) + 1 / N
    return Interval.of_share(error, N * max(error * (1 - error) / variance, 1))
