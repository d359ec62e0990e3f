"""Every rule that applies, scored item by item, and the one that is advised."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis.answers import Decisions
from fusionerr.analysis.comparison import candidates, validation
from fusionerr.analysis.comparison.candidates import Candidate
from fusionerr.analysis.comparison.members import BestMember, FewMembers, Selector, WithoutWeak
from fusionerr.analysis.comparison.validation import CROSS_VALIDATION, FOLDS, Losses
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


class Row(NamedTuple):
    """A rule and its losses on items that it was not fitted on. `BOUNDS` have no candidate."""

    candidate: Any
    losses: Losses


class Selection(NamedTuple):
    """The `members` to keep, and their vote's cross-validated `error` with its 95% interval."""

    members: list[str]
    error: float
    low: float
    high: float


class LeftOut(dict[str, str]):
    """The parts of a report that do not apply, each with its reason."""

    def attempt(self, key: str, find: Callable[[], Any]) -> Any:
        """What `find` returns, or None if it does not apply."""
        try:
            return find()
        except (DoesNotApply, ModuleNotFoundError) as reason:
            self[key] = str(reason)
            return None


@dataclass(frozen=True)
class RuleTable:
    """The `rows` by name, from the lowest error up. Of equals, the vote and simpler rules lead."""

    rows: dict[str, Row]
    left_out: LeftOut

    @property
    def advised(self) -> str:
        """The name of the rule with the lowest error. `rows[advised].candidate` applies it."""
        return next(name for name in self.rows if name not in BOUNDS)


class Comparison:
    """Each group of rows is computed when first wanted, or raises `DoesNotApply`."""

    def __init__(self, tally: Tally, ties: Ties) -> None:
        self.tally, self.ensemble, self.ties = tally, tally.ensemble, ties
        self.everything = np.ones(tally.ensemble.N, bool)
        rules = candidates.fusing_rules(tally.ensemble)
        self._fusing = {
            name: (candidates.OnVotes if rule.needs_scores else candidates.OnSupports)(rule)
            for name, rule in rules.items()
        }

    def table(self, train: bool | None = None) -> RuleTable:
        """Combiners are trained and members chosen if `train`, and by default unless it is slow."""
        tally, left_out = self.tally, LeftOut()

        def combiners() -> dict[str, Row]:
            candidates.check_trainable(self.ensemble)
            self.check_wanted(train, len(tally.member_votes) * tally.classes**2 // 10)
            return self.combiners

        def choices() -> dict[str, Row]:
            self._check_named()
            self.check_wanted(train)
            # A choice of one member is the best member over again.
            return {name: self.choices[name] for name in self.kept if len(self.kept[name]) > 1}

        rows = dict(self.fixed)
        rows |= left_out.attempt("best_member", lambda: {"best_member": self.best_member}) or {}
        rows |= left_out.attempt("selection", choices) or {}
        rows |= left_out.attempt("combiners", combiners) or {}
        if candidates.has_negative_scores(self.ensemble):
            left_out["score_vote"] = (
                "the scores are negative, as log-probabilities are, so their sum would favour "
                "the rarest answer; give probabilities"
            )
        order = sorted(rows, key=lambda name: (round(rows[name].losses.error, 12), name != "vote"))
        return RuleTable({name: rows[name] for name in order}, left_out)

    def errors(self, ties: Ties) -> dict[str, float]:
        """The fixed rules' errors. "single" pools all votes here, and nowhere else."""
        counted = {rule: self.tally.error_of(rule, ties) for rule in COUNTING_RULES}
        fused = {rule: steady_mean(each.losses(ties)) for rule, each in self._fused.items()}
        return counted | fused | {"single": self.tally.pooled_error}

    @cached_property
    def fixed(self) -> dict[str, Row]:
        """The rules that learn nothing. The tally has the losses of those that only count."""
        rules = {"single": candidates.OneVote(), "vote": candidates.Plurality(), **self._fusing}
        losses = {rule: self.tally.losses(rule, self.ties) for rule in COUNTING_RULES}
        losses |= {rule: each.losses(self.ties) for rule, each in self._fused.items()}
        return {name: Row(rules.get(name), Losses(each)) for name, each in losses.items()}

    @property
    def vote(self) -> Losses:
        return self.fixed["vote"].losses

    @cached_property
    def best_member(self) -> Row:
        self._check_named()
        best = BestMember(self.tally)
        # Which member is best depends much on the folds, so a small set is dealt up to ten times.
        shuffles = range(1, min(1_000_000 // len(self.ensemble.votes), 10))
        deals = [self.fold, *(validation.deal_folds(self.tally, each) for each in shuffles)]
        # A tie between members is no tie between answers, so it is always split.
        losses = [validation.cross_validate(best, self.ensemble, fold, "split") for fold in deals]
        return Row(best, Losses(np.mean(losses, axis=0), best.inflation))

    @cached_property
    def combiners(self) -> dict[str, Row]:
        candidates.check_trainable(self.ensemble)
        if len(np.unique(self.fold[self.ensemble.owners[self.ensemble.votes != ABSTAIN]])) < 2:
            raise DoesNotApply("the items are too few or too alike to split")
        found = candidates.combiners(self.ensemble)
        return {name: self.validated(candidate) for name, candidate in found.items()}

    @cached_property
    def kept(self) -> dict[str, list[int]]:
        """The members that each way of choosing keeps, given all items, if it leaves some out."""
        kept = {name: way.fit(self.everything).members for name, way in self.ways.items()}
        return {name: each for name, each in kept.items() if len(each) < len(self.ensemble.members)}

    @cached_property
    def choices(self) -> dict[str, Row]:
        return {name: self._chosen(self.ways[name]) for name in self.kept}

    def select(self, size: int | None = None) -> Selection:
        """So many members, or else the best way of choosing, which may be to keep all."""
        if size is None:
            rows = [self.fixed["vote"], *self.choices.values()]
            row = min(rows, key=lambda row: round(row.losses.error, 12))
        else:
            row = self.few_members(size)
        names, kept = self.ensemble.members, row.candidate.fit(self.everything).members
        return Selection([names[at] for at in kept or range(len(names))], *row.losses.interval)

    def few_members(self, size: int) -> Row:
        """The row of the vote of so many chosen members."""
        return self._chosen(FewMembers(self.selector, size))

    def validated(self, candidate: Candidate) -> Row:
        """The row of any candidate that learns."""
        losses = validation.cross_validate(candidate, self.ensemble, self.fold, self.ties)
        return Row(candidate, Losses(losses, CROSS_VALIDATION))

    def _chosen(self, way: Candidate) -> Row:
        final = Losses(way.fit(self.everything).answer(self.ensemble).losses(self.ties))
        return Row(way, self.validated(way).losses._replace(final=final))

    def against_vote(self, table: RuleTable) -> list[dict[str, Any]]:
        """The table as plain data. `better` marks what is clearly better than the vote."""
        losses, found = {name: row.losses for name, row in table.rows.items()}, []
        rivals = {name: each for name, each in losses.items() if name not in ("vote", *BOUNDS)}
        better = validation.clearly_better(rivals, self.vote.each)
        for name, each in losses.items():
            interval = _interval_of_one_vote(each) if name == "single" else each.interval
            paired = each.against(self.vote.each)
            paired = dict.fromkeys(paired, 0.0) if name == "vote" else paired
            clear = name in better and paired["difference_high"] < 0
            found.append({"rule": name, **interval._asdict(), **paired, "better": clear})
        return found

    def recalls(self, advised: Row) -> list[dict[str, Any]]:
        """For each true class, the commonest first, the share of it that both rules get right."""
        if not self.ensemble.has_truth:
            raise DoesNotApply("it needs the true labels")
        truth, N = self.ensemble.truth, self.ensemble.N
        items = np.bincount(truth)
        classes = np.flatnonzero(items)
        if not 2 <= len(classes) <= max(N / ITEMS_PER_CLASS, min(N / 2, 10)):
            raise DoesNotApply("the items do not share a few true classes")
        vote, other = (
            np.bincount(truth, 1 - losses.each) / items.clip(1)
            for losses in (self.vote, advised.losses)
        )
        rows = [
            {"class": self.ensemble.labels[c], "items": int(items[c])}
            | {"vote": float(vote[c]), "advised": float(other[c])}
            for c in classes
        ]
        return sorted(
            rows, key=lambda r: (-r["items"], round(r["vote"], 9), round(r["advised"], 9))
        )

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
                | Losses(selector.without(member).losses(self.ties)).against(self.vote.each)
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

    @property
    def ways(self) -> dict[str, Any]:
        """The candidates that choose some of the members, by name."""
        few = {"few_members": FewMembers(self.selector)} if self.ensemble.complete else {}
        return few | {"without_weak": WithoutWeak(self.selector)}

    @cached_property
    def _fused(self) -> dict[str, Decisions]:
        return {name: rule.answer(self.ensemble) for name, rule in self._fusing.items()}

    def _check_named(self) -> None:
        if not self.ensemble.named:
            raise DoesNotApply("repeated samples are all alike")
        self.tally.check_pairs()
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
