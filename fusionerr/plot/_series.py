"""The numbers behind a plot: each rule's exact error on each grid, and its simulated one."""

from typing import Any, NamedTuple

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import NoFormula
from fusionerr.formulas.lookup import default_rules
from fusionerr.models.base import Model, check_model
from fusionerr.models.parametric import Parametric
from fusionerr.plot._grid import Grid, resolution
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import Rules, as_rules
from fusionerr.simulation.seeds import as_seed, stream
from fusionerr.verbs.engine import where_known
from fusionerr.verbs.simulate import simulate


class Simulated(NamedTuple):
    """Estimates and the ends of their intervals, each in the shape of the grid."""

    grid: Grid
    error: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Series(NamedTuple):
    """One line, sheet or panel. Its log error is nan where the rule's formula cannot give it."""

    rule: Rule
    grid: Grid
    ties: Ties
    logs: np.ndarray
    points: Simulated | None


def chosen(rules: Rules | None, model: Model) -> list[Rule]:
    """The rules to draw: the model's usual ones, one rule, or a list of them."""
    check_model(model)
    return as_rules(default_rules(model) if rules is None else rules, "rules")


def evaluate(
    grids: list[Grid], rules: list[Rule], ties: Ties, points: int = 0, **simulation: Any
) -> list[Series]:
    """The first rule on every grid, then the second, and so on.

    With `trials`, so many `points` on each axis are simulated, and a rule needs no formula.
    """
    simulates = simulation.get("trials") is not None
    exact = [[_log_error(grid, rule, ties, simulates) for grid in grids] for rule in rules]
    drawn = [
        _simulated(grid.thinned(points), rules, ties, **simulation) if simulates else {}
        for grid in grids
    ]
    return [
        Series(rule, grid, ties, np.broadcast_to(logs, grid.shape), estimates.get(rule))
        for rule, row in zip(rules, exact, strict=True)
        for grid, logs, estimates in zip(grids, row, drawn, strict=True)
    ]


def _log_error(grid: Grid, rule: Rule, ties: Ties, optional: bool) -> Any:
    try:
        if not resolution(rule, grid.model):
            return where_known("error", rule, grid.filled(), ties, log=True)
        # A convolution cannot give the logarithm next to 1, and a picture does not need it there.
        with np.errstate(divide="ignore"):
            return np.log(where_known("error", rule, grid.filled(), ties))
    except NoFormula:
        if not optional:
            raise
        return np.nan


def _simulated(
    grid: Grid, rules: list[Rule], ties: Ties, *, trials: int, seed: Any, rare: bool
) -> dict[Rule, Simulated]:
    """Each rule's estimate at every point, from that point's own draws."""
    model, root = grid.filled(), as_seed(seed)
    found = {rule: np.full((3, *grid.shape), np.nan) for rule in rules}
    valid = model.valid() if isinstance(model, Parametric) else np.ones(grid.shape, bool)
    for index in map(tuple, np.argwhere(valid).tolist()):
        estimates = simulate(
            rules, model.at(index), trials=trials, seed=stream(root, *index), ties=ties, rare=rare
        )
        for rule in rules:
            estimate = estimates[rule.key]
            found[rule][:, *index] = estimate.error, estimate.low, estimate.high
    return {rule: Simulated(grid, *values) for rule, values in found.items()}
