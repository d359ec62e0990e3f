"""Several rules under one model, best first."""

from functools import partial
from typing import Any

import numpy as np
from mpmath import mp

from fusionerr.arguments.ties import Ties
from fusionerr.display.table import Table
from fusionerr.exceptions import Refusal
from fusionerr.formulas.resolve import has_formula
from fusionerr.models.base import Model, check_model
from fusionerr.pairs import mismatch
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import Rules, as_rule, is_several, named_rules
from fusionerr.rules.labels import Single
from fusionerr.special.core.lock import lock
from fusionerr.verbs.engine import evaluate, rough_log_error
from fusionerr.verbs.results import ByRule


def compare(
    model: Model, rules: Rules | None = None, *, ties: Ties = "split", digits: int | None = None
) -> dict[Any, Any]:
    """A mapping from each rule to its error, best first. It prints as a table.

    Without `rules` it has single, minimum, average, median, vote and oracle, as far as the model
    has them. One whose error cannot be computed is left out, and a note under the table says
    why. Where parameters are arrays, the order is that of the mean error.

    >>> import fusionerr as fe
    >>> fe.compare(fe.Uniform(p=0.6, b=0.4, L=5))
    rule          error
    oracle   0.00741577
    minimum    0.118652
    average    0.171748
    median     0.275208
    vote       0.275208
    single        0.375
    """
    check_model(model)
    errors, notes = {}, {}
    if rules is None:
        model.require_numbers()
        usual = (rule for rule in named_rules().values() if rule.usual)
        chosen = [rule for rule in usual if not mismatch(rule, model)]
    else:
        listed: Any = rules if is_several(rules) else [rules]
        chosen = [*map(as_rule, listed)]
    for rule in chosen:
        try:
            errors[rule] = evaluate("error", rule, model, ties, digits=digits)
        except Refusal as refusal:
            # What stops even one member's error is a fault in the arguments.
            if rules is not None or (rule == Single() and has_formula(rule, model)):
                raise
            notes[rule] = f"{rule} is left out: {refusal}"
    # Errors that floats round to 0 or to 1 still have an order.
    logs = {rule: _log(errors[rule], rule, model, ties) for rule in errors}
    order = sorted(errors, key=lambda rule: float(f"{_log_mean(logs[rule]):.11e}"))
    rows = [(rule.key, _shown(errors[rule], logs[rule])) for rule in order]
    table = partial(Table, ("rule", "error"), rows)
    return ByRule({rule: errors[rule] for rule in order}, table, notes)


def _log(error: Any, rule: Rule, model: Model, ties: Ties) -> Any:
    error = np.asarray(error, dtype=float)
    if np.all((error > 1e-300) & (error < 1 - 1e-6)):
        return np.log(error)
    return rough_log_error(rule, model, ties)


def _log_mean(logs: Any) -> float:
    return float(np.logaddexp.reduce(np.ravel(logs)) - np.log(max(1, np.size(logs))))


def _shown(error: Any, log: Any) -> str:
    if np.ndim(error):
        text = np.array2string(np.asarray(error, dtype=float), precision=6, threshold=8)
        return " ".join(text.split())
    if error < 1e-300 and log > -np.inf:
        with lock:
            return mp.nstr(mp.exp(float(log)), 6)
    return f"{float(error):.6g}"
