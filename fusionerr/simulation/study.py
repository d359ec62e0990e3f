"""Simulating some rules at every point of a model."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from fusionerr.arguments.parameters import as_floats, count
from fusionerr.arguments.ties import Ties, check_ties
from fusionerr.display.progress import working
from fusionerr.exceptions import BadType, BadValue, spelled
from fusionerr.models.base import Model
from fusionerr.models.parametric import following
from fusionerr.pairs import mismatch, most_simulated
from fusionerr.rules.base import Rule
from fusionerr.simulation.chunks import Sampler, plan, total
from fusionerr.simulation.importance.search import check_reach, search
from fusionerr.simulation.optimal import optimal
from fusionerr.simulation.plain import Plain
from fusionerr.simulation.posteriors import ByPosteriors
from fusionerr.simulation.rounding import check_rounding, may_round, sharper
from fusionerr.simulation.seeds import as_seed, stream

_MOST_TRIALS = 10**15
_MOST_WORKERS = 1024

# A chunk's stream has a path of one number, so no chunk shares this one.
_SEARCH = (0, 0)


@dataclass
class Study:
    """The arguments of `simulate`, all checked before anything is drawn."""

    rules: Sequence[Rule]
    model: Model
    trials: int
    seed: Any
    ties: Ties
    workers: int
    executor: Executor | None
    rare: bool
    progress: bool
    of: str

    def __post_init__(self) -> None:
        model = following(self.model)
        self._points = [model.at(index) for index in np.ndindex(model.shape)]
        for point in self._points or [model]:
            point.floats()
        check_ties(self.ties)
        self.trials = _at_most("trials", self.trials, _MOST_TRIALS)
        self.workers = _at_most("workers", self.workers, _MOST_WORKERS)
        if self.executor is not None and not callable(getattr(self.executor, "submit", None)):
            raise BadType(
                f"executor must be a concurrent.futures executor or None, got {self.executor!r}"
            )
        for name in ("rare", "progress"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise BadType(f"{name} must be True or False, got {getattr(self, name)!r}")
        if self.rare and self.of not in ("error", "accuracy"):
            raise BadValue(f"{spelled('rare=True')} estimates the error, and not the {self.of}")
        self.seed = as_seed(self.seed)
        self._applied = [
            tuple(_applied(rule, point) for rule in self.rules) for point in self._points
        ]
        self._may_round = [may_round(point) for point in self._points]
        for point, rules in zip(self._points, self._applied, strict=True):
            for rule in rules if self.rare else ():
                check_reach(rule, point)

    def counts(self) -> list[list[Any]]:
        """For each rule, its count at each point of the model, in the order of `ndindex`."""
        runs = math.prod(self.model.shape) * (len(self.rules) if self.rare else 1)
        with working("Simulating", runs * self.trials, shown=self.progress) as advance:
            by_point = [self._at(index, advance) for index in range(len(self._points))]
        return [[counts[place] for counts in by_point] for place in range(len(self.rules))]

    def _at(self, index: int, advance: Callable[[int], None]) -> list[Any]:
        point, rules = self._points[index], self._applied[index]

        def counted(*samplers: Sampler) -> list[Any]:
            runs = [plan(sampler, self.trials, self.seed) for sampler in samplers]
            return [one for run in runs for one in total(run, self.workers, self.executor, advance)]

        def plain(*rules: Rule, model: Model = point) -> Sampler:
            terms = rules, model.floats(), self.ties, self._may_round[index]
            if self.of in ("misclassification", "added_error"):
                return ByPosteriors(*terms, added=self.of == "added_error")
            return Plain(*terms)

        samplers = [plain(*rules)]
        if self.rare:
            samplers = [
                search(rule, point, self.ties, stream(self.seed, *_SEARCH)) or plain(rule)
                for rule in rules
            ]
        counts = counted(*samplers)
        for place, rule in enumerate(rules):
            if counts[place].rounded and (model := sharper(rule, point)):
                (counts[place],) = counted(plain(rule, model=model))
            if (one := counts[place]).rounded:
                check_rounding(self.rules[place], point, one.trials, one.errors, one.rounded)
        return counts


def _applied(rule: Rule, model: Model) -> Rule:
    """The rule as it is applied to the model's draws, or a refusal that says why it cannot be."""
    if (most := most_simulated(model)) < model.L:
        raise BadValue(f"L must be at most {most:,} to be simulated, got {model.L:,}")
    rule.check_size(model.L)
    rule.check_classes(model.classes)
    if reason := mismatch(rule, model):
        raise BadValue(reason)
    as_floats("weights", rule.member_weights or ())
    return optimal(rule, model) if rule.trained else rule.simplest()


def _at_most(name: str, value: object, most: int) -> int:
    number = count(name, value)
    if number > most:
        raise BadValue(f"{name} must be at most {most:,}, got {value}")
    return number
