"""The parts of a report, each computed when first wanted, and the whole as plain data."""

from functools import cached_property
from typing import Any

import numpy as np

from fusionerr._errors import Unreachable
from fusionerr._ties import Ties
from fusionerr.analysis import fusers, theory, verdict
from fusionerr.analysis.diversity import diversity
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.folds import Folds
from fusionerr.analysis.growth import LARGEST, Growth
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.sections import verdict_sentence
from fusionerr.analysis.soft_model import soft_model
from fusionerr.analysis.subsets import Subsets
from fusionerr.analysis.suspects import lost_items, ranked_members
from fusionerr.analysis.tally import Tally, count_votes
from fusionerr.analysis.vote_model import QUICK_SIZE, is_two_way, predicted, vote_model
from fusionerr.models.base import Model

COUNTING_RULES = ("single", "vote", "majority", "oracle")
#: With more votes or supports than this, combiners are trained only on request.
QUICK_TO_TRAIN = 2_000_000


class Findings:
    """A part that the ensemble cannot have raises `DoesNotApply`. It goes by its JSON key."""

    def __init__(self, ensemble: Ensemble, ties: Ties) -> None:
        self.ensemble, self.ties = ensemble, ties

    @cached_property
    def tally(self) -> Tally:
        return count_votes(self.ensemble)

    @cached_property
    def folds(self) -> Folds:
        return Folds(self.tally)

    @cached_property
    def growth(self) -> Growth:
        return Growth(self.tally, self.ties)

    @cached_property
    def soft(self) -> dict[Ties, dict[str, float]]:
        return fusers.soft_errors(self.ensemble)

    @cached_property
    def subsets(self) -> Subsets:
        return Subsets(self.ensemble, self.ties)

    def errors_under(self, ties: Ties) -> dict[str, float]:
        patterns = self.tally.patterns
        counted = {rule: patterns.error(rule, ties) for rule in COUNTING_RULES[1:]}
        fused = self.soft[ties] | self.subsets.score_errors[ties]
        return {"single": self.tally.error, **counted, **fused}

    @cached_property
    def errors(self) -> dict[str, float]:
        return self.errors_under(self.ties)

    @cached_property
    def independent(self) -> dict[str, float]:
        return theory.independent(self.tally, self.ties)

    @cached_property
    def dependent(self) -> dict[str, float]:
        return theory.dependent(self.tally, self.ties)

    @cached_property
    def vote_model(self) -> Model:
        return vote_model(self.growth)

    @cached_property
    def soft_model(self) -> Model:
        return soft_model(self.ensemble, self.ties)

    @cached_property
    def model(self) -> dict[str, float]:
        growth = self.growth
        if growth.most > QUICK_SIZE and not is_two_way(self.tally):
            raise DoesNotApply(f"slow with over {QUICK_SIZE} votes on an item; see Report.model")
        return {
            rule: predicted(self.vote_model, growth, rule, [growth.most])[0]
            for rule in COUNTING_RULES
        }

    @cached_property
    def independent_unequal(self) -> dict[str, float]:
        return theory.unequal(self.tally, self.ties)

    @cached_property
    def matan_bounds(self) -> dict[str, float]:
        return theory.matan(self.tally, self.ties)

    @cached_property
    def moment_bounds(self) -> dict[str, float]:
        return theory.moment(self.tally, self.ties)

    @cached_property
    def combiners(self) -> dict[str, float]:
        fusers.check_trainable(self.tally)
        return fusers.trained_errors(self.tally, self.folds, self.ties)

    @cached_property
    def diversity(self) -> dict[str, Any]:
        return diversity(self.tally)

    @cached_property
    def vote(self) -> Interval:
        return Interval.of_share(self.tally.patterns.error("vote", self.ties), self.ensemble.N)

    @cached_property
    def average_member(self) -> dict[str, Any]:
        return verdict.against_average(self.tally, self.ties)

    @cached_property
    def best_member(self) -> dict[str, Any]:
        verdict.check_rankable(self.tally)
        return verdict.against_best(self.tally, self.folds, self.ties)


def record(
    found: Findings, sizes: list[int] | None, target: float | None, lost: int, train: bool | None
) -> dict[str, Any]:
    """The keys are the public keys of the JSON.

    A part that is left out is None, and has its reason under "left_out".
    """
    ensemble, tally, growth = found.ensemble, found.tally, found.growth
    left_out: dict[str, str] = {}

    def part(key: str) -> dict[str, Any] | None:
        try:
            if key == "combiners":
                _check_wanted(found, train)
            return dict(getattr(found, key))
        except (DoesNotApply, ModuleNotFoundError) as reason:
            left_out[key] = str(reason)
            return None

    vote = found.vote._asdict()
    average, best = part("average_member"), part("best_member")
    lenient, strict = found.errors_under("correct"), found.errors_under("error")
    if "vote" not in found.independent:
        left_out["predicted_vote"] = "it needs two classes"
    if growth.obstacle:
        left_out["forecast"] = growth.obstacle
    account = ensemble.account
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
        "L_min": growth.fewest,
        "L_max": growth.most,
        "blank_votes": ensemble.blanks,
        "ties": found.ties,
        "verdict": {
            "text": verdict_sentence(vote, average, best),
            "vote": vote,
            "average_member": average,
            "best_member": best,
        },
        "errors": dict(found.errors),
        "tie_ranges": {rule: {"low": lenient[rule], "high": strict[rule]} for rule in lenient},
        "independent": dict(found.independent),
        "independent_unequal": part("independent_unequal"),
        "dependent": part("dependent"),
        "model": (modelled := part("model")),
        "matan_bounds": part("matan_bounds"),
        "moment_bounds": part("moment_bounds"),
        "combiners": part("combiners"),
        "diversity": part("diversity"),
        "histogram": theory.histogram(tally),
        "accuracy": {
            "pooled": tally.accuracy,
            "mean": float(np.sort(tally.accuracies).mean()),
            "min": float(tally.accuracies.min()),
            "max": float(tally.accuracies.max()),
        },
        "accuracies": ranked_members(tally),
        "curve": _curve(found, sizes or _usual_sizes(tally.usual_size), bool(modelled)),
        "target": None if target is None else _target(found, target),
        "lost": lost_items(tally, lost),
        "left_out": left_out,
    }


def _check_wanted(found: Findings, train: bool | None) -> None:
    fusers.check_trainable(found.tally)
    ensemble = found.ensemble
    outputs = ensemble.votes if ensemble.profiles is None else ensemble.profiles
    if train is None and outputs.size > QUICK_TO_TRAIN:
        raise DoesNotApply("slow at this size; --combiners or Report.combiners trains them")
    if train is not None and not train:
        raise DoesNotApply("not asked for")


def _usual_sizes(in_hand: int) -> list[int]:
    """Up to four measured sizes, odd but for the last, and two to forecast."""
    odd = {int(size) | 1 for size in np.geomspace(1, in_hand, 4)[:-1]}
    measured = range(1, in_hand) if in_hand <= 4 else sorted(odd)
    beyond = [factor * in_hand + in_hand % 2 for factor in (2, 10)]
    return [*measured, in_hand, *(size for size in beyond if size <= LARGEST)]


def _curve(found: Findings, sizes: list[int], modelled: bool) -> list[dict[str, Any]]:
    growth, points, model = found.growth, [], {}
    if modelled and (in_hand := [L for L in sizes if not growth.is_forecast(L)]):
        model = dict(
            zip(in_hand, predicted(found.vote_model, growth, "vote", in_hand), strict=True)
        )
    for L in sizes:
        ahead = growth.is_forecast(L)
        if ahead and growth.obstacle:
            continue
        vote = growth.at(L)
        method = "forecast" if ahead else "exact" if vote.low == vote.high else "sampled"
        others = {
            rule: None if ahead else growth.measured(L, rule).error
            for rule in ("majority", "oracle")
        }
        point = {"L": L, "method": method, "vote": vote.error, "low": vote.low, "high": vote.high}
        others |= {"model": model.get(L)} | found.subsets.point(None if ahead else L)
        points.append(point | others | _cost(found, L))
    return points


def _cost(found: Findings, L: int | None) -> dict[str, float | None]:
    """The mean cost of L votes on an item, if there are costs. A forecast gives every item L."""
    costs, sizes = found.ensemble.costs, found.ensemble.sizes
    if costs is None or L is None:
        return {} if costs is None else {"cost": None}
    taken = L if found.growth.is_forecast(L) else np.minimum(L, sizes)
    return {"cost": float(np.sort(costs * np.repeat(taken / sizes, sizes)).sum() / len(sizes))}


def _target(found: Findings, error: float) -> dict[str, Any]:
    """The members that the target takes, and the vote there; or, if none do, in the limit."""
    answer: dict[str, Any] = {"error": error, "members": None, "method": None, "vote": None}
    growth = found.growth
    try:
        L = answer["members"] = growth.required_size(error)
    except Unreachable:
        L = LARGEST
    except DoesNotApply:
        return answer | _cost(found, None)
    method = "forecast" if growth.is_forecast(L) else "measured"
    return (
        answer
        | {"method": method, "vote": growth.at(L)._asdict()}
        | _cost(found, answer["members"])
    )
