"""The whole report as plain data. Its keys are the public keys of the JSON."""

import heapq
from copy import deepcopy
from functools import cached_property, partial
from typing import Any

import numpy as np

from fusionerr.analysis.comparison import stopping
from fusionerr.analysis.comparison.candidates import SCORE_RULES
from fusionerr.analysis.comparison.table import Comparison, LeftOut, Row
from fusionerr.analysis.curves import target
from fusionerr.analysis.curves.sizes import LARGEST, Curves
from fusionerr.analysis.ensemble import UNKNOWN, DoesNotApply, Ensemble
from fusionerr.analysis.fits import consensus, mixtures, theory
from fusionerr.analysis.prediction.predictor import coverage
from fusionerr.analysis.tally import COUNTING_RULES, Tally, count_votes
from fusionerr.analysis.text.advice import advice, vote_against_members
from fusionerr.analysis.text.phrases import Summary
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.rules.coding import ABSTAIN

#: The parts that need a truth or verdicts, and then the two that stand in for them.
_PARTS = (
    "verdict rules baseline recall selection harmful errors tie_ranges independent "
    "independent_unequal dependent model matan_bounds moment_bounds combiners diversity histogram "
    "accuracy accuracies curve coverage target lost agreement ranking"
)
_THEORIES = {
    "independent": theory.independent,
    "independent_unequal": theory.unequal,
    "dependent": theory.dependent,
    "matan_bounds": theory.matan,
    "moment_bounds": theory.moment,
}


class Analysis:
    """One ensemble's costly results, each computed when first wanted, and the summary of them.

    In the summary a part that does not apply is None, and has its reason under "left_out".
    """

    def __init__(self, ensemble: Ensemble, ties: Ties) -> None:
        self.ensemble, self.ties = ensemble, ties

    @cached_property
    def counts(self) -> Tally:
        """The tally, whether there is a truth or not."""
        return count_votes(self.ensemble)

    @property
    def tally(self) -> Tally:
        """The tally, for whatever measures an error."""
        if not self.ensemble.is_judged:
            raise DoesNotApply("without a truth no error can be measured")
        return self.counts

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison(self.tally, self.ties)

    @cached_property
    def advised(self) -> str:
        """The name of the rule that is advised by default."""
        return self.comparison.table().advised if self.ensemble.is_judged else "vote"

    @cached_property
    def curves(self) -> Curves:
        return Curves(self.tally, self.ties)

    @cached_property
    def stopping_rules(self) -> list[Summary]:
        return stopping.stopping_rules(self.counts, self.ties)

    @cached_property
    def vote_model(self) -> Model:
        return mixtures.vote_model(self.curves)

    @cached_property
    def soft_model(self) -> Model:
        return mixtures.soft_model(self.curves)

    def summary(
        self,
        sizes: list[int] | None,
        goal: float | None,
        lost: int,
        train: bool | None,
        detailed: bool,
    ) -> Summary:
        """`Report.to_dict`, or unless it is `detailed`, only the parts that the screen shows."""
        if goal is not None and not self.ensemble.is_judged:
            raise BadValue("a target needs a truth, without which no error can be measured")
        summary = self.decision(train)
        left_out = summary.pop("left_out")
        if self.ensemble.is_judged:
            summary |= self._details(lost, left_out) if detailed else {}
            summary["harmful"] = left_out.attempt("harmful", lambda: self.comparison.harmful(train))
            rule = summary["advised"]["rule"]
            summary["coverage"] = left_out.attempt("coverage", lambda: self._coverage(rule, train))
            summary["curve"] = self._curve(
                sizes or _usual_sizes(summary["L"]), bool(summary["model"])
            )
        if goal is not None:
            found = target.by_vote(self.curves, goal)
            others = target.by_other_rules(self.curves, self.comparison, summary, goal)
            summary["target"] = found | self._cost(found["members"]) | others
        return summary | {"left_out": dict(left_out)}

    def decision(self, train: bool | None = None) -> Summary:
        """The advice, and the parts of the summary that it rests on."""
        left_out, rule, vote_gains = LeftOut(), "vote", True
        summary: Summary = _counts(self.counts, self.ties) | dict.fromkeys(_PARTS.split())
        summary["stopping"] = deepcopy(left_out.attempt("stopping", lambda: self.stopping_rules))
        if self.ensemble.is_judged:
            rule, parts = self._compared(train, left_out)
            summary |= parts
            vote_gains = (summary["verdict"]["average_member"] or {}).get("vote_is") == "better"
        else:
            summary["agreement"] = left_out.attempt(
                "agreement", lambda: consensus.agreement(self.counts)
            )
            summary["ranking"] = left_out.attempt("ranking", lambda: consensus.ranking(self.counts))
        stop = None
        if rule == "vote" and summary["stopping"]:
            stop = stopping.advised_rule(
                summary["stopping"], self.ensemble.sizes.mean(), vote_gains
            )
        summary = {"advised": {"rule": rule, "stopping": stop and stop["rule"]}} | summary
        curves = self.curves if self.ensemble.is_judged else None
        return {"advice": advice(summary, self.counts, curves)} | summary | {"left_out": left_out}

    def verdict(self, left_out: LeftOut) -> Summary:
        """The vote against the average member and the best one."""
        comparison = self.comparison

        def against(row: Row) -> Summary:
            self.tally.check_pairs()
            gain, low, high = row.losses.against(comparison.vote.each).values()
            outcome = "better" if low > 0 else "worse" if high < 0 else "unclear"
            return {
                "error": row.losses.error,
                "gain": gain,
                "low": low,
                "high": high,
                "vote_is": outcome,
            }

        vote, per_item = (
            comparison.vote.interval._asdict(),
            {"per_item": not self.ensemble.complete},
        )
        average = left_out.attempt("average_member", lambda: against(comparison.fixed["single"]))
        best = left_out.attempt("best_member", lambda: against(comparison.best_member) | per_item)
        text = vote_against_members(vote, average, best)
        return {"text": text, "vote": vote, "average_member": average, "best_member": best}

    def _compared(self, train: bool | None, left_out: LeftOut) -> tuple[str, Summary]:
        """The advised rule, and the parts that compare rules."""
        comparison, names = self.comparison, self.ensemble.members
        table = comparison.table(train)
        left_out |= table.left_out
        recall = left_out.attempt("recall", lambda: comparison.recalls(table.rows[table.advised]))
        parts: Summary = {
            "verdict": self.verdict(left_out),
            "rules": comparison.against_vote(table),
            "errors": comparison.errors(self.ties),
            "recall": recall,
        }
        if recall:
            N, commonest = self.ensemble.N, recall[0]
            parts["baseline"] = {"class": commonest["class"], "error": (N - commonest["items"]) / N}
        if "combiners" not in left_out:
            parts["combiners"] = {
                name: row.losses.error for name, row in comparison.combiners.items()
            }
        if "selection" not in left_out:
            weak = comparison.selector.weak(comparison.everything)
            weak = weak[~np.isin(weak, comparison.kept.get("without_weak", weak))]
            parts["selection"] = comparison.select()._asdict() | {
                "few_members": [names[member] for member in comparison.kept.get("few_members", ())],
                "weak": [names[member] for member in weak],
            }
        return table.advised, parts

    def _details(self, lost: int, left_out: LeftOut) -> Summary:
        tally = self.tally
        parts = {
            key: left_out.attempt(key, partial(find, tally, self.ties))
            for key, find in _THEORIES.items()
        }
        if "vote" not in parts["independent"]:
            left_out["predicted_vote"] = "it needs two classes"
        if self.curves.obstacle:
            left_out["forecast"] = self.curves.obstacle
        lenient, strict = self.comparison.errors("correct"), self.comparison.errors("error")
        return parts | {
            "model": left_out.attempt("model", self._model_errors),
            "diversity": left_out.attempt("diversity", lambda: theory.diversity(tally)),
            "tie_ranges": {rule: {"low": lenient[rule], "high": strict[rule]} for rule in lenient},
            "histogram": theory.histogram(tally),
            "accuracy": {
                "pooled": tally.accuracy,
                "mean": float(np.sort(tally.accuracies).mean()),
                "min": float(tally.accuracies.min()),
                "max": float(tally.accuracies.max()),
            },
            "accuracies": _accuracies(tally),
            "lost": _lost_items(tally, lost),
        }

    def _coverage(self, rule: str, train: bool | None) -> list[Summary]:
        self.comparison.check_wanted(train or None)
        return coverage(self.comparison, self.comparison.table(train).rows[rule].candidate)

    def _model_errors(self) -> dict[str, float]:
        most, limit = self.curves.most, mixtures.QUICK_SIZE
        if most > limit and not mixtures.is_two_way(self.tally):
            raise DoesNotApply(f"slow with over {limit} votes on an item; see Report.model")
        predicted = partial(mixtures.predicted, self.vote_model, self.curves)
        return {rule: predicted(rule, [most])[0] for rule in COUNTING_RULES}

    def _curve(self, sizes: list[int], modelled: bool) -> list[Summary]:
        curves, points, model = self.curves, [], {}
        if modelled and (in_hand := [L for L in sizes if not curves.is_forecast(L)]):
            errors = mixtures.predicted(self.vote_model, curves, "vote", in_hand)
            model = dict(zip(in_hand, errors, strict=True))
        scored = [rule.name for rule in SCORE_RULES if rule.name in curves.fusing_rules]
        for L in sizes:
            ahead = curves.is_forecast(L)
            if ahead and curves.obstacle:
                continue
            error, low, high = curves.at(L)
            method = "forecast" if ahead else "exact" if low == high else "sampled"
            point: Summary = {"L": L, "method": method, "vote": error, "low": low, "high": high}
            for rule in ("majority", "oracle", *scored):
                point[rule], *ends = (None,) * 3 if ahead else curves.measured(L, rule)
                if rule == "score_vote":
                    point["score_vote_low"], point["score_vote_high"] = ends
            points.append(point | {"model": model.get(L)} | self._cost(L))
        return points

    def _cost(self, L: int | None) -> dict[str, float | None]:
        """The mean cost of L votes on an item, if there are costs. In a forecast all have L."""
        costs, sizes = self.ensemble.costs, self.ensemble.sizes
        if costs is None or L is None:
            return {} if costs is None else {"cost": None}
        taken = L if self.curves.is_forecast(L) else np.minimum(L, sizes)
        return {"cost": float(np.sort(costs * np.repeat(taken / sizes, sizes)).sum() / len(sizes))}


def _counts(tally: Tally, ties: Ties) -> Summary:
    ensemble, account = tally.ensemble, tally.ensemble.account
    return {
        "input": {
            "source": account.source,
            "layout": account.layout,
            "named_members": ensemble.named,
            "read": list(account.read),
            "dropped": list(account.dropped),
            "warnings": list(account.warnings),
        },
        "items": ensemble.N,
        "items_without_truth": account.items_without_truth,
        "members": len(ensemble.members),
        "classes": tally.classes,
        "L": tally.usual_size,
        "L_min": int(tally.patterns.votes.min()),
        "L_max": tally.most_votes,
        "blank_votes": ensemble.blanks,
        "ties": ties,
    }


def _usual_sizes(in_hand: int) -> list[int]:
    """Up to four measured sizes, odd but for the last, and two to forecast."""
    odd = {int(size) | 1 for size in np.geomspace(1, in_hand, 4)[:-1]}
    measured = range(1, in_hand) if in_hand <= 4 else sorted(odd)
    beyond = [factor * in_hand + in_hand % 2 for factor in (2, 10)]
    return [*measured, in_hand, *(size for size in beyond if size <= LARGEST)]


def _lost_items(tally: Tally, count: int) -> list[Summary]:
    """The items on which a wrong label is furthest ahead of the truth.

    The lead is divided by one more than the number of votes, which puts 11 of 12 before 2 of 2.
    Equals go by their pattern of votes, then by truth, then by id.
    """
    ensemble, patterns = tally.ensemble, tally.patterns
    lead = ((patterns.top - patterns.right) / (patterns.votes + 1))[tally.place]
    rows = np.flatnonzero(lead > 0)
    if len(rows) > count:
        rows = rows[lead[rows] >= np.partition(lead[rows], -count)[-count]]
    keys = (-lead[rows], tally.place[rows], ensemble.truth[rows], ensemble.items[rows], rows)
    first = heapq.nsmallest(count, zip(*(key.tolist() for key in keys), strict=True))
    return [_describe(ensemble, row, item) for *_, item, row in first]


def _describe(ensemble: Ensemble, row: int, item: Any) -> Summary:
    """Under a grader, the truth is the commonest answer that passed, if any did."""
    places = slice(*ensemble.starts[row : row + 2])
    votes, right = ensemble.votes[places], ensemble.right[places]
    labels, counts = np.unique(votes[~right & (votes != ABSTAIN)], return_counts=True)
    passed = votes[right & (votes != ABSTAIN)]
    truth = np.bincount(passed).argmax() if len(passed) else ensemble.truth[row]
    return {
        "item": item,
        "truth": None if truth == UNKNOWN else ensemble.labels[truth],
        "winners": [ensemble.labels[label] for label in labels[counts == counts.max()]],
        "winner_votes": int(counts.max()),
        "truth_votes": int(right.sum()),
        "votes": len(votes),
    }


def _accuracies(tally: Tally) -> list[Summary]:
    """Each member's accuracy, best first. A guess is a fair draw among the classes."""
    columns = (tally.ensemble.members, tally.member_right.tolist(), tally.member_votes.tolist())
    members = [
        {
            "member": name,
            "accuracy": right / votes,
            "votes": votes,
            "below_chance": tally.classes > 1 and right * tally.classes < votes,
        }
        for name, right, votes in zip(*columns, strict=True)
    ]
    return sorted(members, key=lambda row: (-row["accuracy"], row["votes"], row["member"]))
