"""The numbers behind a plot: each rule's exact values on each grid, and its simulated ones."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import NoFormula
from fusionerr.formulas.resolve import default_rules
from fusionerr.models.base import Model, check_model
from fusionerr.models.parametric import Parametric
from fusionerr.plot._grid import Grid, resolution
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import Rules, as_rules
from fusionerr.simulation.seeds import as_seed, stream
from fusionerr.verbs.engine import where_known
from fusionerr.verbs.evaluate import Stated, check_quantity
from fusionerr.verbs.simulate import simulate

_LABELS = {
    "error": "probability of error",
    "misclassification": "probability of misclassification",
    "expected_size": "mean votes taken",
}


class Question(NamedTuple):
    """What a plot asks about each rule: the arguments that it shares with `formula`."""

    of: Stated
    ties: Ties

    @property
    def noun(self) -> str:
        """The quantity in a sentence."""
        return self.of.replace("_", " ")

    @property
    def label(self) -> str:
        """The quantity along an axis."""
        return _LABELS.get(self.of, self.noun)


class Simulated(NamedTuple):
    """Estimates and the ends of their intervals, each in the shape of the grid."""

    grid: Grid
    error: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Series(NamedTuple):
    """One line, sheet or panel. Its `logs` are nan where the rule's formula gives no value."""

    rule: Rule
    grid: Grid
    question: Question
    logs: np.ndarray
    points: Simulated | None


def chosen(rules: Rules | None, model: Model) -> list[Rule]:
    """The rules to draw: the model's usual ones, one rule, or a list of them."""
    check_model(model)
    return as_rules(default_rules(model) if rules is None else rules, "rules")


def evaluate(
    grids: list[Grid], rules: list[Rule], question: Question, points: int = 0, **simulation: Any
) -> list[Series]:
    """The first rule on every grid, then the second, and so on.

    With `trials`, so many `points` on each axis are simulated, and a rule needs no formula.
    """
    check_quantity(question.of, grids[0].model)
    simulates = simulation.get("trials") is not None
    exact = [[_logs(grid, rule, question, simulates) for grid in grids] for rule in rules]
    drawn = [
        _simulated(grid.thinned(points), rules, question, **simulation) if simulates else {}
        for grid in grids
    ]
    return [
        Series(rule, grid, question, np.broadcast_to(logs, grid.shape), estimates.get(rule))
        for rule, row in zip(rules, exact, strict=True)
        for grid, logs, estimates in zip(grids, row, drawn, strict=True)
    ]


def _logs(grid: Grid, rule: Rule, question: Question, optional: bool) -> Any:
    values = partial(where_known, rule=rule, model=grid.filled(), **question._asdict())
    try:
        if not resolution(rule, grid.model):
            return values(log=True)
        # A convolution cannot give the logarithm next to 1, and a picture does not need it there.
        with np.errstate(divide="ignore"):
            return np.log(values())
    except NoFormula:
        if not optional:
            raise
        return np.nan


def _simulated(
    grid: Grid, rules: list[Rule], question: Question, *, trials: int, seed: Any, rare: bool
) -> dict[Rule, Simulated]:
    """Each rule's estimate at every point, from that point's own draws."""
    model, root = grid.filled(), as_seed(seed)
    found = {rule: np.full((3, *grid.shape), np.nan) for rule in rules}
    valid = model.valid() if isinstance(model, Parametric) else np.ones(grid.shape, bool)
    options: dict[str, Any] = question._asdict() | {"trials": trials, "rare": rare}
    for index in filter(valid.__getitem__, np.ndindex(grid.shape)):
        estimates = simulate(rules, model.at(index), seed=stream(root, *index), **options)
        for rule in rules:
            estimate = estimates[rule.key]
            found[rule][:, *index] = estimate.error, estimate.low, estimate.high
    return {rule: Simulated(grid, *values) for rule, values in found.items()}
