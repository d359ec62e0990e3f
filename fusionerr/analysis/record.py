"""The whole report as plain data. Its keys are the public keys of the JSON."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from fusionerr.analysis import fusers, target, theory, verdict
from fusionerr.analysis.advice import advice
from fusionerr.analysis.details import verdict_sentence
from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.findings import Findings
from fusionerr.analysis.growth import LARGEST
from fusionerr.analysis.phrases import Record
from fusionerr.analysis.standings import standings
from fusionerr.analysis.suspects import lost_items, ranked_members
from fusionerr.analysis.vote_model import predicted
from fusionerr.exceptions import BadValue

#: With more votes or supports than this, combiners are trained and members chosen only on request.
QUICK_TO_TRAIN = 2_000_000

#: The parts that need a truth or verdicts, and those that stand in for them where there are none.
_JUDGED = (
    "verdict rules selection harmful errors tie_ranges independent independent_unequal dependent "
    "model matan_bounds moment_bounds combiners diversity histogram accuracy accuracies curve "
    "target lost"
)
_UNJUDGED = "agreement ranking"


class Asked(NamedTuple):
    """The arguments of `Report.to_dict`, checked."""

    sizes: list[int] | None = None
    target: float | None = None
    lost: int = 10
    train: bool | None = None


class Recorder:
    """A part that is left out is None, and has its reason under "left_out"."""

    def __init__(self, found: Findings, asked: Asked) -> None:
        self.found, self.asked = found, asked
        self.left_out: dict[str, str] = {}

    def whole(self, detailed: bool = True) -> Record:
        """Unless it is `detailed`, only what the screen shows is filled in."""
        record = self.decision()
        if self.found.ensemble.is_judged:
            record |= self._details() if detailed else {}
            record |= self._evidence(record)
        elif self.asked.target is not None:
            raise BadValue("a target needs a truth, without which no error can be measured")
        return record | {"left_out": self.left_out}

    def decision(self) -> Record:
        """The advice, and the parts that it rests on."""
        found = self.found
        record = self._counts() | dict.fromkeys(f"{_JUDGED} {_UNJUDGED}".split())
        record["stopping"] = self._part("stopping")
        if found.ensemble.is_judged:
            record |= self._rules()
        else:
            record |= {key: self._part(key) for key in _UNJUDGED.split()}
        return advice(found, record) | record

    def _part(self, key: str, find: Callable[[], Any] | None = None) -> Any:
        try:
            return deepcopy(find() if find else getattr(self.found, key))
        except (DoesNotApply, ModuleNotFoundError) as reason:
            self.left_out[key] = str(reason)
            return None

    def _counts(self) -> Record:
        ensemble, tally = self.found.ensemble, self.found.counts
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
            "L_min": int(tally.patterns.votes.min()),
            "L_max": int(tally.patterns.votes.max()),
            "blank_votes": ensemble.blanks,
            "ties": self.found.ties,
        }

    def _rules(self) -> Record:
        found, vote = self.found, self.found.vote._asdict()
        average, best = self._part("average_member"), self._part("best_member")
        combiners = self._part("combiners", self._combiners)
        selection = self._part("selection", self._selection)
        tried = found.fixed | ({"best_member": found.best} if best else {})
        # A choice of one member is the best member over again.
        choices = found.choices.items() if selection else ()
        tried |= {name: choice.tried for name, choice in choices if len(choice.members) > 1}
        tried |= found.trained if combiners else {}
        return {
            "verdict": {
                "text": verdict_sentence(vote, average, best),
                "vote": vote,
                "average_member": average,
                "best_member": best,
            },
            "rules": standings(tried, found.errors),
            "selection": selection,
            "errors": dict(found.errors),
            "combiners": combiners,
        }

    def _combiners(self) -> dict[str, float]:
        fusers.check_trainable(self.found.tally)
        tally = self.found.tally
        self._check_wanted(self.asked.train, len(tally.member_votes) * tally.classes**2 // 10)
        return self.found.combiners

    def _selection(self) -> Record:
        """What `Report.select` gives, and the members that each way of choosing names."""
        found, members = self.found, self.found.ensemble.members
        verdict.check_rankable(found.tally)
        self._check_wanted(self.asked.train)
        kept = {name: choice.members for name, choice in found.choices.items()}
        strong = set(kept.get("without_weak", range(len(members))))
        return found.selector.selection(found.choice)._asdict() | {
            "few_members": [members[member] for member in kept.get("few_members", ())],
            "weak": [members[weak] for weak in found.selector.weak() if weak not in strong],
        }

    def _harmful(self) -> list[Record]:
        verdict.check_rankable(self.found.tally)
        self._check_wanted(self.asked.train or None)
        return self.found.harmful

    def _check_wanted(self, train: bool | None, work: int = 0) -> None:
        """`work` is in votes' worth, for a part that grows with more than the outputs."""
        ensemble = self.found.ensemble
        outputs = ensemble.votes if ensemble.profiles is None else ensemble.profiles
        if train is None and max(outputs.size, work) > QUICK_TO_TRAIN:
            raise DoesNotApply("slow at this size; --combiners or combiners=True asks for them")
        if train is not None and not train:
            raise DoesNotApply("not asked for")

    def _evidence(self, record: Record) -> Record:
        sizes = self.asked.sizes or _usual_sizes(record["L"])
        return {
            "harmful": self._part("harmful", self._harmful),
            "curve": _curve(self.found, sizes, bool(record["model"])),
            "target": self._target(record),
        }

    def _details(self) -> Record:
        found, tally = self.found, self.found.tally
        lenient, strict = found.errors_under("correct"), found.errors_under("error")
        if "vote" not in found.independent:
            self.left_out["predicted_vote"] = "it needs two classes"
        if found.growth.obstacle:
            self.left_out["forecast"] = found.growth.obstacle
        theories = "independent_unequal dependent model matan_bounds moment_bounds diversity"
        return {key: self._part(key) for key in theories.split()} | {
            "tie_ranges": {rule: {"low": lenient[rule], "high": strict[rule]} for rule in lenient},
            "independent": dict(found.independent),
            "histogram": theory.histogram(tally),
            "accuracy": {
                "pooled": tally.accuracy,
                "mean": float(np.sort(tally.accuracies).mean()),
                "min": float(tally.accuracies.min()),
                "max": float(tally.accuracies.max()),
            },
            "accuracies": ranked_members(tally),
            "lost": lost_items(tally, self.asked.lost),
        }

    def _target(self, decision: Record) -> Record | None:
        if (error := self.asked.target) is None:
            return None
        answer = target.by_vote(self.found, error)
        others = target.by_other_rules(self.found, decision, error)
        return answer | _cost(self.found, answer["members"]) | others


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
