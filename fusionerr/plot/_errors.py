"""The numbers behind a plot: each rule's exact error on a grid, and its simulated one."""

from typing import Any, NamedTuple

import numpy as np

from fusionerr._errors import NoFormula
from fusionerr._ties import Ties
from fusionerr.formulas.lookup import default_rules
from fusionerr.models.base import Model, check_model
from fusionerr.plot._grid import Grid, resolution
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import Rules, as_rules
from fusionerr.simulation.seeds import as_seed, stream
from fusionerr.verbs.engine import where_known
from fusionerr.verbs.simulate import simulate


class Simulated(NamedTuple):
    """Estimates and the ends of their intervals, each in the shape of the grid."""

    error: np.ndarray
    low: np.ndarray
    high: np.ndarray


def chosen(rules: Rules | None, model: Model) -> list[Rule]:
    """The rules to draw: the model's usual ones, one rule, or a list of them."""
    check_model(model)
    return as_rules(default_rules(model) if rules is None else rules, "rules")


def log_errors(
    grid: Grid, rules: list[Rule], ties: Ties, *, optional: bool = False
) -> dict[Rule, np.ndarray]:
    """Each rule's log error, nan where its formula cannot give it.

    With `optional`, a rule that has no formula is left out rather than refused.
    """
    found = {}
    for rule in rules:
        try:
            found[rule] = np.broadcast_to(_log_error(grid, rule, ties), grid.shape)
        except NoFormula:
            if not optional:
                raise
    return found


def _log_error(grid: Grid, rule: Rule, ties: Ties) -> np.ndarray:
    if not resolution(rule, grid.model):
        return where_known("error", rule, grid.filled(), ties, log=True)
    # A convolution cannot give the logarithm next to 1, and a picture does not need it there.
    with np.errstate(divide="ignore"):
        return np.log(where_known("error", rule, grid.filled(), ties))


def simulated(
    grid: Grid, rules: list[Rule], ties: Ties, *, trials: int | None, seed: Any, rare: bool
) -> dict[Rule, Simulated]:
    """Each rule's estimate at every point, from that point's own draws. Without trials, none."""
    if trials is None:
        return {}
    model, root = grid.filled(), as_seed(seed)
    found = {rule: np.empty((3, *grid.shape)) for rule in rules}
    for index in np.ndindex(grid.shape):
        estimates = simulate(
            rules, model.at(index), trials=trials, seed=stream(root, *index), ties=ties, rare=rare
        )
        for rule in rules:
            estimate = estimates[rule.key]
            found[rule][:, *index] = estimate.error, estimate.low, estimate.high
    return {rule: Simulated(*values) for rule, values in found.items()}
