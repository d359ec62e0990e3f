"""Estimate a rule's error from drawn outputs, and check a formula against that estimate."""

import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fusionerr.arguments.parameters import Interval, number
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import spelled
from fusionerr.formulas.table import Stated
from fusionerr.models.base import Model
from fusionerr.models.given import on_class
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import Rules, as_rule, as_rules, is_several
from fusionerr.rules.stopping import StoppingRule
from fusionerr.simulation.estimate import ENOUGH, Count, Estimate, WeightedCount, measured, stacked
from fusionerr.simulation.study import Study
from fusionerr.verbs import evaluate
from fusionerr.verbs.evaluate import check_quantity
from fusionerr.verbs.results import ByRule, by_point


def _stopping(rules: Iterable[Rule]) -> list[Rule]:
    """The rules that may take fewer than L votes."""
    return [rule for rule in rules if isinstance(rule, StoppingRule)]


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
    risk = 1 - _open_probability("confidence", confidence)
    check_quantity(of, model := on_class(model, given))
    study = Study(as_rules(rule), model, trials, seed, ties, workers, executor, rare, progress, of)
    estimates, columns = {}, {}
    for one, counts in zip(study.rules, study.counts(), strict=True):
        estimates[one] = found = stacked(counts, of, risk, model, study.trials)
        sizes = {"size": found.size} if _stopping(study.rules) else {}
        columns[one] = {of: found.error, "low": found.low, "high": found.high} | sizes
        points = zip(counts, np.ravel(found.error), strict=True)
        effective = (count.evidence(error) for count, error in points)
        if rare and (least := min(effective, default=ENOUGH)) < ENOUGH:
            warnings.warn(_too_few_errors(one, least), stacklevel=2)
    return ByRule(estimates, partial(by_point, model, columns)) if is_several(rule) else found


def _open_probability(name: str, value: Any) -> float:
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


class Check(NamedTuple):
    """A formula's value, a simulation's `Estimate`, and whether the two fit.

    `status` is "agrees", "disagrees" or "inconclusive". Where the model's parameters are arrays,
    so are `exact` and `status`.

    >>> import fusionerr as fe
    >>> check = fe.verify("vote", fe.Voters(p=0.6, L=3), trials=100_000, seed=0)
    >>> round(check.exact, 12), check.status
    (0.352, 'agrees')
    """

    exact: Any
    estimate: Estimate
    status: Any


class Checks(ByRule):
    """Each rule's check."""

    @property
    def passed(self) -> bool:
        """Whether no formula disagrees. An approximation counts only if it was checked alone."""
        exact = [one for rule, one in self.items() if not as_rule(rule).approximate]
        return not any(np.any(one.status == "disagrees") for one in exact or self.values())


def verify(
    rule: Rules,
    model: Model,
    *,
    trials: int = 1_000_000,
    seed: Any = None,
    ties: Ties = "split",
    confidence: float = 0.95,
    false_alarm: float = 0.001,
    workers: int = 1,
    executor: Executor | None = None,
    rare: bool = False,
    progress: bool = False,
    of: Stated = "error",
    given: int | None = None,
) -> Any:
    """Check the formula for a rule's error against `simulate`, whose options it shares.

    Returns a `Check`. A list of rules gives a mapping from rule to check, whose `passed` says that
    no exact formula disagrees. If every formula is right, the probability of any "disagrees" in the
    whole result is at most `false_alarm`. The status is "inconclusive", never "agrees", where fewer
    than 25 errors were expected; `rare=True` then gives a verdict. A stopping rule also disagrees
    if its `expected_size` does. With `of`, `exact` and the estimate hold that quantity.

    >>> import fusionerr as fe
    >>> model = fe.Uniform(p=0.8, b=0.35, L=9)
    >>> fe.verify("average", model, trials=50_000, seed=0).status
    'inconclusive'
    >>> fe.verify("average", model, trials=50_000, seed=0, rare=True).status
    'agrees'
    """
    risk = 1 - _open_probability("confidence", confidence)
    false_alarm = _open_probability("false_alarm", false_alarm)
    check_quantity(of, model := on_class(model, given))
    study = Study(as_rules(rule), model, trials, seed, ties, workers, executor, rare, progress, of)
    exacts = [getattr(evaluate, of)(one, model, ties=ties) for one in study.rules]
    stopping = _stopping(study.rules)
    sizes = {one: evaluate.expected_size(one, model) for one in study.rules if stopping}
    # The Bonferroni correction holds although the rules share their draws.
    alarm = false_alarm / max(np.size(exacts) + len(stopping) * np.size(exacts[0]), 1)
    checks, columns = {}, {}
    for one, exact, counts in zip(study.rules, exacts, study.counts(), strict=True):
        statuses = []
        for index, count in zip(np.ndindex(model.shape), counts, strict=True):
            L, value = model.at(index).L, np.asarray(exact).item(index)
            size = np.asarray(sizes[one]).item(index) if one in stopping else None
            fits = size is None or _status(size, count, "expected_size", L, alarm) == "agrees"
            statuses.append(_status(value, count, of, L, alarm) if fits else "disagrees")
        status = np.array(statuses, str).reshape(model.shape) if model.shape else statuses[0]
        error, low, high, _ = found = stacked(counts, of, risk, model, study.trials)
        checks[one] = Check(exact, found, status)
        columns[one] = {"exact": exact, "simulated": error, "low": low, "high": high}
        if stopping:
            columns[one] |= {"size": sizes[one], "simulated size": found.size}
        columns[one]["status"] = np.char.add(status, " (approximation)" * one.approximate)
    return Checks(checks, partial(by_point, model, columns)) if is_several(rule) else checks[one]


def _status(exact: float, count: Count | WeightedCount, of: Stated, L: int, alarm: float) -> str:
    _, low, high = measured(count, of, L, alarm)
    if of == "expected_size":
        return "agrees" if low - 1e-9 * exact <= exact <= high + 1e-9 * exact else "disagrees"
    enough = count.evidence(min(exact, 1 - exact) if of == "accuracy" else exact) >= ENOUGH
    if low <= exact <= high:
        return "agrees" if enough else "inconclusive"
    return "disagrees" if enough or count.exact or not exact else "inconclusive"
