"""The whole report as plain data. Its keys are the public keys of the JSON."""

import heapq
from collections.abc import Callable
from dataclasses import asdict
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from fusionerr.analysis.comparison.table import BOUNDS, Comparison
from fusionerr.analysis.comparison.validation import Losses
from fusionerr.analysis.curves import stopping
from fusionerr.analysis.curves.sizes import LARGEST, Curves, by_other_rules, by_vote
from fusionerr.analysis.ensemble import UNKNOWN, DoesNotApply, Ensemble
from fusionerr.analysis.fits import consensus, mixtures, theory
from fusionerr.analysis.prediction.predictor import coverage
from fusionerr.analysis.tally import COUNTING_RULES, Tally
from fusionerr.analysis.text.advice import advice, vote_against_members
from fusionerr.arguments.ties import Ties
from fusionerr.rules.coding import ABSTAIN

Part = dict[str, Any]


class Analysis:
    """What the parts of one ensemble's report share. Each costly result is found only once."""

    def __init__(self, ensemble: Ensemble, ties: Ties) -> None:
        self.ensemble, self.tally = ensemble, Tally(ensemble, ties)
        self.comparison, self.curves = Comparison(self.tally), Curves(self.tally)
        self.stopping_rules = cache(partial(stopping.stopping_rules, self.tally))
        self.vote_model = cache(partial(mixtures.vote_model, self.curves))


class Summary(dict[str, Any]):
    """Each part is computed when it is first looked up, by the options of `Report.to_dict`.

    A part that does not apply is None, and has its reason in `left_out`.
    """

    def __init__(
        self, analysis: Analysis, L: Any = None, goal: Any = None, lost: int = 10, train: Any = None
    ) -> None:
        self.analysis, self.tally, self.comparison = analysis, analysis.tally, analysis.comparison
        self.ensemble, self.left_out = analysis.ensemble, dict[str, str]()
        self.sizes, self.goal, self.lost, self.train = L, goal, lost, train
        self.update(_counts(self.tally))
        self.update(dict.fromkeys(_UNJUDGED if self.ensemble.is_judged else _JUDGED | _DETAILS))

    def __missing__(self, key: str) -> Any:
        self[key] = self.attempt(key, lambda: _PARTS[key](self))
        return self[key]

    def attempt(self, key: str, find: Callable[[], Any]) -> Any:
        """What `find` returns, or None if it does not apply."""
        try:
            return find()
        except (DoesNotApply, ModuleNotFoundError) as reason:
            self.left_out[key] = str(reason)
            return None

    def whole(self, detailed: bool = True) -> Part:
        """Every part, or unless it is `detailed`, those that the screen shows."""
        self.update({} if detailed else dict.fromkeys(_DETAILS))
        parts = {key: self[key] for key in ("advice", "advised", *_counts(self.tally), *_PARTS)}
        return parts | {"left_out": self.left_out}

    @cached_property
    def table(self) -> dict[str, Losses]:
        """The rules from the lowest error up. Of equals, the vote and the simpler rules lead."""
        comparison, rows = self.comparison, dict(self.comparison.fixed)
        rows |= self.attempt("best_member", lambda: {"best_member": comparison.best_member}) or {}
        rows |= self.attempt("selection", lambda: comparison.chosen(self.train)) or {}
        rows |= self.attempt("combiners", lambda: comparison.trained(self.train)) or {}
        if self.ensemble.scores is not None and "score_vote" not in rows:
            self.left_out["score_vote"] = (
                "the scores are negative, as log-probabilities are, so their sum would favour "
                "the rarest answer; give probabilities"
            )
        order = sorted(rows, key=lambda name: (round(rows[name].error, 12), name != "vote"))
        return {name: rows[name] for name in order}

    @cached_property
    def rule(self) -> str:
        """The advised rule, which has the lowest error."""
        names = self.table if self.ensemble.is_judged else ["vote"]
        return next(name for name in names if name not in BOUNDS)


def _counts(tally: Tally) -> Part:
    ensemble = tally.ensemble
    return {
        "input": asdict(ensemble.notes) | {"named_members": ensemble.named},
        "items": ensemble.N,
        "items_without_truth": ensemble.without_truth.N if ensemble.without_truth else 0,
        "members": len(ensemble.members),
        "classes": tally.classes,
        "L": tally.usual,
        "L_min": int(tally.sizes[0]),
        "L_max": tally.most,
        "blank_votes": int(tally.label_votes[-1]),
        "ties": tally.ties,
    }


def _advised(summary: Summary) -> Part:
    stop = None
    if summary.rule == "vote" and (rules := summary["stopping"]):
        verdict = summary["verdict"]
        gains = not verdict or verdict["average_member"]["vote_is"] == "better"
        stop = stopping.advised_rule(rules, summary.ensemble.sizes.mean(), gains)
    return {"rule": summary.rule, "stopping": stop and stop["rule"]}


def _verdict(summary: Summary) -> Part:
    """The vote against the average member and the best one."""
    comparison, attempt = summary.comparison, summary.attempt

    def against(rival: Losses) -> Part:
        summary.tally.check_pairs()
        gain, low, high = rival.against(comparison.vote).values()
        outcome = "better" if low > 0 else "worse" if high < 0 else "unclear"
        return {"error": rival.error, "gain": gain, "low": low, "high": high, "vote_is": outcome}

    vote, per_item = comparison.fixed["vote"].interval._asdict(), not summary.ensemble.complete
    average = attempt("average_member", lambda: against(comparison.fixed["single"]))
    best = attempt("best_member", lambda: against(comparison.best_member) | {"per_item": per_item})
    text = vote_against_members(vote, average, best)
    return {"text": text, "vote": vote, "average_member": average, "best_member": best}


def _baseline(summary: Summary) -> Part | None:
    N, (commonest, *_) = summary["items"], summary["recall"] or [None]
    return commonest and {"class": commonest["class"], "error": (N - commonest["items"]) / N}


def _selection(summary: Summary) -> Part:
    comparison, names = summary.comparison, summary.ensemble.members
    comparison.chosen(summary.train)
    kept = {way: each.members for way, each in comparison.choices.items()}
    weak = comparison.selector.weak(comparison.everything)
    return comparison.select()._asdict() | {
        "few_members": [names[member] for member in kept.get("few_members", ())],
        "weak": [names[member] for member in weak[~np.isin(weak, kept.get("without_weak", weak))]],
    }


def _independent(summary: Summary) -> Part:
    if "vote" not in (errors := theory.independent(summary.tally)):
        summary.left_out["predicted_vote"] = "it needs two classes"
    return errors


def _model(summary: Summary) -> Part:
    tally, limit = summary.tally, mixtures.QUICK_SIZE
    if tally.most > limit and not tally.is_two_way:
        raise DoesNotApply(f"slow with over {limit} votes on an item; see Report.model")
    errors = mixtures.predicted(summary.analysis.vote_model(), tally, COUNTING_RULES, [tally.most])
    return {rule: error for rule, (error,) in zip(COUNTING_RULES, errors, strict=True)}


def _tie_ranges(summary: Summary) -> Part:
    lenient, strict = summary.comparison.errors("correct"), summary.comparison.errors("error")
    return {rule: {"low": lenient[rule], "high": strict[rule]} for rule in lenient}


def _curve(summary: Summary) -> list[Part]:
    tally, curves, points, model = summary.tally, summary.analysis.curves, [], {}
    sizes = summary.sizes or _usual_sizes(tally.usual)
    in_hand = [L for L in sizes if tally.usual >= L]
    if curves.obstacle:
        summary.left_out["forecast"], sizes = curves.obstacle, in_hand
    if in_hand and summary["model"]:
        (errors,) = mixtures.predicted(summary.analysis.vote_model(), tally, ["vote"], in_hand)
        model = dict(zip(in_hand, errors, strict=True))
    scored = [name for name, rule in curves.fusing_rules.items() if rule.needs_scores]
    for L in sizes:
        error, low, high = curves.at(L)
        method = "forecast" if tally.usual < L else "exact" if low == high else "sampled"
        point: Part = {"L": L, "method": method, "vote": error, "low": low, "high": high}
        for rule in ("majority", "oracle", *scored):
            point[rule], *ends = (None,) * 3 if tally.usual < L else curves.measured(L, rule)
            if rule == "score_vote":
                point["score_vote_low"], point["score_vote_high"] = ends
        points.append(point | {"model": model.get(L)} | _cost(tally, L))
    return points


def _usual_sizes(in_hand: int) -> list[int]:
    """Up to four measured sizes, odd but for the last, and two to forecast."""
    odd = {int(size) | 1 for size in np.geomspace(1, in_hand, 4)[:-1]}
    measured = range(1, in_hand) if in_hand <= 4 else sorted(odd)
    beyond = [factor * in_hand + in_hand % 2 for factor in (2, 10)]
    return [*measured, in_hand, *(size for size in beyond if size <= LARGEST)]


def _target(summary: Summary) -> Part | None:
    if summary.goal is None:
        return None
    found = by_vote(curves := summary.analysis.curves, summary.goal)
    others = by_other_rules(curves, summary.comparison, summary, summary.goal)
    return found | _cost(summary.tally, found["members"]) | others


def _cost(tally: Tally, L: int | None) -> Part:
    """The mean cost of L votes on an item, if there are costs. In a forecast all have L."""
    costs, sizes = tally.ensemble.costs, tally.ensemble.sizes
    if costs is None or L is None:
        return {} if costs is None else {"cost": None}
    taken = L if tally.usual < L else np.minimum(L, sizes)
    return {"cost": float(np.sort(costs * np.repeat(taken / sizes, sizes)).sum() / len(sizes))}


def _lost(summary: Summary) -> list[Part]:
    """The items on which a wrong label is furthest ahead of the truth.

    The lead is divided by one more than the number of votes, which puts 11 of 12 before 2 of 2.
    Equals go by their pattern of votes, then by truth, then by id.
    """
    ensemble, patterns, place = summary.ensemble, summary.tally.patterns, summary.tally.place
    lead = ((patterns.top - patterns.right) / (patterns.votes + 1))[place]
    rows = np.flatnonzero(lead > 0)
    if len(rows) > summary.lost:
        rows = rows[lead[rows] >= np.sort(lead[rows])[-summary.lost]]
    keys = (-lead[rows], place[rows], ensemble.truth[rows], ensemble.items[rows], rows)
    first = heapq.nsmallest(summary.lost, zip(*(key.tolist() for key in keys), strict=True))
    return [{"item": item} | _outcome(ensemble.part(np.array([row]))) for *_, item, row in first]


def _outcome(item: Ensemble) -> Part:
    """Under a grader, the truth is the commonest answer that passed, if any did."""
    passed, wrong = item.votes[item.right], item.votes[~item.right & (item.votes != ABSTAIN)]
    labels, counts = np.unique(wrong, return_counts=True)
    truth = np.bincount(passed).argmax() if len(passed) else item.truth[0]
    return {
        "truth": None if truth == UNKNOWN else item.labels[truth],
        "winners": [item.labels[label] for label in labels[counts == counts.max()]],
        "winner_votes": int(counts.max()),
        "truth_votes": len(passed),
        "votes": len(item.votes),
    }


def _accuracy(summary: Summary) -> Part:
    each = np.sort(summary.tally.accuracies)
    spread = {"mean": float(each.mean()), "min": float(each[0]), "max": float(each[-1])}
    return {"pooled": summary.tally.accuracy} | spread


def _accuracies(summary: Summary) -> list[Part]:
    """Each member's accuracy, best first. A guess is a fair draw among the classes."""
    tally = summary.tally
    columns = (tally.ensemble.members, tally.member_right.tolist(), tally.member_votes.tolist())
    members = [
        {"member": name, "accuracy": right / votes, "votes": votes}
        | {"below_chance": tally.classes > 1 and right * tally.classes < votes}
        for name, right, votes in zip(*columns, strict=True)
    ]
    return sorted(members, key=lambda row: (-row["accuracy"], row["votes"], row["member"]))


_Parts = dict[str, Callable[[Summary], Any]]
#: The parts that need a truth or verdicts: first those of the screen, and then the details.
_JUDGED: _Parts = {
    "verdict": _verdict,
    "rules": lambda s: s.comparison.against_vote(s.table),
    "baseline": _baseline,
    "recall": lambda s: s.comparison.recalls(s.table[s.rule].each),
    "selection": _selection,
    "harmful": lambda s: s.comparison.harmful(s.train),
    "errors": lambda s: s.comparison.errors(s.tally.ties),
    "combiners": lambda s: {rule: x.error for rule, x in s.comparison.trained(s.train).items()},
    "curve": _curve,
    "coverage": lambda s: coverage(s.comparison, s.rule, s.train),
    "target": _target,
}
_DETAILS: _Parts = {
    "tie_ranges": _tie_ranges,
    "independent": _independent,
    "independent_unequal": lambda s: theory.unequal(s.tally),
    "dependent": lambda s: theory.dependent(s.tally),
    "model": _model,
    "matan_bounds": lambda s: theory.matan(s.tally),
    "moment_bounds": lambda s: theory.moment(s.tally),
    "diversity": lambda s: theory.diversity(s.tally),
    "histogram": lambda s: theory.histogram(s.tally),
    "accuracy": _accuracy,
    "accuracies": _accuracies,
    "lost": _lost,
}
#: The parts that stand in for them.
_UNJUDGED: _Parts = {
    "agreement": lambda s: consensus.agreement(s.tally),
    "ranking": lambda s: consensus.ranking(s.tally),
}
_PARTS: _Parts = (_JUDGED | _DETAILS | _UNJUDGED) | {
    "advice": lambda s: advice(s, s.analysis.curves),
    "advised": _advised,
    "stopping": lambda s: [row.copy() for row in s.analysis.stopping_rules()],
}
