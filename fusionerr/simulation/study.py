"""Simulating some rules at every point of a model."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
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
from fusionerr.simulation.chunks import Run
from fusionerr.simulation.importance.search import check_reach, search
from fusionerr.simulation.optimal import optimal
from fusionerr.simulation.plain import Plain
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
        points = [model.at(index) for index in np.ndindex(model.shape)]
        for point in points or [model]:
            point.floats()
        check_ties(self.ties)
        self.trials = count("trials", self.trials, _MOST_TRIALS)
        self.workers = count("workers", self.workers, _MOST_WORKERS)
        if self.executor is not None and not callable(getattr(self.executor, "submit", None)):
            raise BadType(
                f"executor must be a concurrent.futures executor or None, got {self.executor!r}"
            )
        for name in ("rare", "progress"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise BadType(f"{name} must be True or False, got {getattr(self, name)!r}")
        if self.rare and self.of != "error":
            raise BadValue(f"{spelled('rare=True')} estimates the error, and not the {self.of}")
        self.seed = as_seed(self.seed)
        self._plans = [(point, self._plain(point)) for point in points]

    def _plain(self, point: Model) -> Plain:
        """The rules as they are applied to the draws at one point, if they can be."""
        if (most := most_simulated(point)) < point.L:
            raise BadValue(f"L must be at most {most:,} to be simulated, got {point.L:,}")
        for rule in self.rules:
            rule.check_size(point.L)
            rule.check_classes(point.classes)
            if reason := mismatch(rule, point):
                raise BadValue(reason)
            as_floats("weights", rule.member_weights or ())
        rules = [optimal(rule, point) if rule.trained else rule.simplest() for rule in self.rules]
        for rule in rules if self.rare else ():
            check_reach(rule, point)
        return Plain(rules, point.floats(), self.ties, self.of, may_round(point))

    def counts(self) -> list[list[Any]]:
        """For each rule, its count at each point of the model, in the order of `ndindex`."""
        runs = len(self._plans) * (len(self.rules) if self.rare else 1)
        with working("Simulating", runs * self.trials, shown=self.progress) as advance:
            by_point = [self._at(point, plain, advance) for point, plain in self._plans]
        return [[counts[place] for counts in by_point] for place in range(len(self.rules))]

    def _at(self, point: Model, plain: Plain, advance: Callable[[int], None]) -> list[Any]:
        def counted(sampler: Any) -> list[Any]:
            return Run(sampler, self.trials, self.seed).counts(self.workers, self.executor, advance)

        counts = [] if self.rare else counted(plain)
        for place, rule in enumerate(plain.rules):
            alone = replace(plain, rules=[rule])
            if self.rare:
                sampler = search(rule, point, self.ties, stream(self.seed, *_SEARCH))
                counts += counted(sampler or alone)
            if counts[place].rounded and (model := sharper(rule, point)):
                (counts[place],) = counted(replace(alone, model=model.floats()))
            if counts[place].rounded:
                check_rounding(self.rules[place], point, counts[place])
        return counts
