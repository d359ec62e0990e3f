"""Section 5.3.4 and the 2002 paper: simple rules under normal and uniform noise."""

import fusionerr as fe
from fusionerr.experiments.results import Listing, Results
from fusionerr.models.base import Model
from fusionerr.rules.catalog import as_rule

_TRIALS = 1_000_000
_RULES = ["single", "minimum", "maximum", "average", "median", "vote", "oracle"]


def table_5_3() -> Results:
    note = "The book leaves minimum and maximum blank."
    yield from _table("Table 5.3", fe.Normal(L=5), {"p": 0.6, "sigma": 0.3}, _RULES, note)


def table_5_4() -> Results:
    note = "The book's row for the average is the approximation average_clt."
    rules = [*_RULES[:4], "average_clt", *_RULES[4:]]
    yield from _table("Table 5.4", fe.Uniform(L=5), {"p": 0.6, "b": 0.5}, rules, note)


def _table(
    name: str, model: Model, point: dict[str, float], rules: list[str], note: str
) -> Results:
    """The book gives the table as formulas. Their values stand beside a simulation."""
    sharing: dict[str, list[str]] = {}
    for rule in rules:
        sharing.setdefault(str(fe.formula(rule, model)), []).append(rule)
    formulas = [[", ".join(names), formula] for formula, names in sharing.items()]
    title = f"{name}. The error under {model.name} noise, for L = {model.L}"
    yield Listing(title, ["rule", "formula"], formulas, note)

    rows = []
    checks = fe.verify(rules, model.replace(**point), trials=_TRIALS, seed=0)
    for rule, (exact, estimate, status) in checks.items():
        verdict = "approximation" if as_rule(rule).approximate else status
        rows.append([rule, exact, estimate.error, estimate.low, estimate.high, verdict])
    place = ", ".join(f"{parameter} = {value}" for parameter, value in point.items())
    yield Listing(
        f"{name} at {place}: each formula beside {_TRIALS:,} simulated ensembles",
        ["rule", "exact", "simulated", "low", "high", "status"],
        rows,
        "The simulation's 95% interval runs from low to high.",
    )
