"""Estimate a rule's error from drawn outputs."""

import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from fusionerr.arguments.parameters import Interval, number
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import spelled
from fusionerr.formulas.table import Stated
from fusionerr.models.base import Model
from fusionerr.models.given import on_class
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import RuleLike, Rules, as_rule, as_rules, is_several
from fusionerr.rules.stopping import StoppingRule
from fusionerr.simulation.estimate import ENOUGH, stacked
from fusionerr.simulation.study import Study
from fusionerr.verbs.evaluate import check_quantity
from fusionerr.verbs.results import ByRule, by_point


def any_stops(rules: Iterable[RuleLike]) -> bool:
    """Whether any of the rules may take fewer than L votes."""
    return any(isinstance(as_rule(rule), StoppingRule) for rule in rules)


def simulate(
    rule: Rules,
    model: Model,
    *,
    trials: int = 1_000_000,
    seed: Any = None,
    ties: Ties = "split",
    confidence: float = 0.95,
    workers: int = 1,
    executor: Executor | None = None,
    rare: bool = False,
    progress: bool = False,
    of: Stated = "error",
    given: int | None = None,
) -> Any:
    """Draw the members' outputs `trials` times, fuse them by the rule, and count the errors.

    Returns an `Estimate`, with a Clopper-Pearson interval at `confidence`, and the mean number of
    votes as `size`. A list of rules gives a mapping from rule to estimate, all scored on the same
    draws. Under a soft model the rule may be your own function, from supports (trials, L) for one
    class to that class's support (trials,). `of` and `given` are as in `formula`, and the estimate
    holds that quantity in `error`.

    One `seed` gives one result, whatever the number of `workers` (threads) or the `executor` (any
    from `concurrent.futures`, or Dask's). `rare=True` uses importance sampling, which reaches
    errors far below 1 / trials. `progress=True` shows a bar on standard error.

    >>> import fusionerr as fe
    >>> model = fe.Normal(p=0.6, sigma=0.3, L=9)
    >>> estimates = fe.simulate(["average", "single"], model, trials=200_000, seed=0)
    >>> [round(estimate.error, 2) for estimate in estimates.values()]
    [0.16, 0.37]
    """
    risk = 1 - open_probability("confidence", confidence)
    check_quantity(of, model := on_class(model, given))
    study = Study(as_rules(rule), model, trials, seed, ties, workers, executor, rare, progress, of)
    estimates, columns = {}, {}
    for one, counts in zip(study.rules, study.counts(), strict=True):
        estimates[one] = found = stacked(counts, of, risk, model, study.trials)
        sizes = {"size": found.size} if any_stops(study.rules) else {}
        columns[one] = {of: found.error, "low": found.low, "high": found.high} | sizes
        points = zip(counts, np.ravel(found.error), strict=True)
        effective = (count.evidence(error) for count, error in points)
        if rare and (least := min(effective, default=ENOUGH)) < ENOUGH:
            warnings.warn(_too_few_errors(one, least), stacklevel=2)
    return ByRule(estimates, partial(by_point, model, columns)) if is_several(rule) else found


def open_probability(name: str, value: Any) -> float:
    """One number strictly between 0 and 1."""
    probability = Interval(lambda x: (x > 0) & (x < 1), "above 0 and below 1")(name, value)
    return float(number(name, probability))


def _too_few_errors(rule: Rule, evidence: float) -> str:
    if not evidence:
        return (
            f"{spelled('rare=True')} met no error of {rule}, "
            "so its estimate of 0 only says that none was seen"
        )
    return (
        f"the estimate for {rule} rests on as little as {evidence:.0f} errors' worth of trials, "
        "so its interval may be too narrow; use more trials"
    )
