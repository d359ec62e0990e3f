"""Check a formula against a simulation."""

from collections.abc import Mapping
from concurrent.futures import Executor
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.formulas.table import Stated
from fusionerr.models.base import Model
from fusionerr.models.given import on_class
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import Rules, as_rule, as_rules, is_several
from fusionerr.simulation.estimate import ENOUGH, Count, Estimate, WeightedCount, measured, stacked
from fusionerr.simulation.study import Study
from fusionerr.verbs import evaluate
from fusionerr.verbs.evaluate import check_quantity
from fusionerr.verbs.results import ByRule, formatted
from fusionerr.verbs.simulate import any_stops, open_probability

Status = Literal["agrees", "disagrees", "inconclusive"]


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


class Checks(ByRule[Check]):
    """Each rule's check."""

    #: The exact size of each rule, where any of them stops early.
    sizes: Mapping[Rule, Any] = MappingProxyType({})

    @property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        sizes = ("size", "simulated size") if self.sizes else ()
        return "exact", "simulated", "low", "high", *sizes, "status"

    @property
    def passed(self) -> bool:
        """Whether no formula disagrees. An approximation counts only if it was checked alone."""
        exact = [one for rule, one in self.items() if not as_rule(rule).approximate]
        return not any(np.any(one.status == "disagrees") for one in exact or self.values())

    def _cells(self, rule: Rule, result: Check, index: tuple[int, ...]) -> list[str]:
        note = " (approximation)" if rule.approximate else ""
        sizes = (self.sizes[rule], result.estimate.size) if self.sizes else ()
        numbers = formatted([result.exact, *result.estimate[:3], *sizes], index)
        return [*numbers, f"{np.asarray(result.status)[index]}{note}"]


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
    risk = 1 - open_probability("confidence", confidence)
    false_alarm = open_probability("false_alarm", false_alarm)
    check_quantity(of, model := on_class(model, given))
    study = Study(as_rules(rule), model, trials, seed, ties, workers, executor, rare, progress, of)
    exacts = [getattr(evaluate, of)(one, model, ties=ties) for one in study.rules]
    sizes = {
        one: evaluate.expected_size(one, model) for one in study.rules if any_stops(study.rules)
    }
    stopping = [one for one in study.rules if any_stops([one])]
    # The Bonferroni correction holds although the rules share their draws.
    alarm = false_alarm / max(np.size(exacts) + len(stopping) * np.size(exacts[0]), 1)
    checks = {}
    for one, exact, counts in zip(study.rules, exacts, study.counts(), strict=True):
        statuses: list[Status] = []
        for index, count in zip(np.ndindex(model.shape), counts, strict=True):
            L, value = model.at(index).L, np.asarray(exact).item(index)
            size = np.asarray(sizes[one]).item(index) if one in stopping else None
            fits = size is None or _status(size, count, "expected_size", L, alarm) == "agrees"
            statuses.append(_status(value, count, of, L, alarm) if fits else "disagrees")
        status = np.reshape(statuses, model.shape) if model.shape else statuses[0]
        checks[one] = Check(exact, stacked(counts, of, risk, model, study.trials), status)
    table = Checks(checks, model)
    table.sizes = sizes
    return table if is_several(rule) else checks[study.rules[0]]


def _status(exact: float, count: Count | WeightedCount, of: Stated, L: int, alarm: float) -> Status:
    _, low, high = measured(count, of, L, alarm)
    if of == "expected_size":
        return "agrees" if low - 1e-9 * exact <= exact <= high + 1e-9 * exact else "disagrees"
    enough = count.evidence(min(exact, 1 - exact) if of == "accuracy" else exact) >= ENOUGH
    if low <= exact <= high:
        return "agrees" if enough else "inconclusive"
    return "disagrees" if enough or count.exact or not exact else "inconclusive"
