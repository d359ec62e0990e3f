"""Results for several rules, as mappings that print as tables."""

import html
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fusionerr.display.table import Table
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import as_rule


class ByRule(dict[Any, Any]):
    """Maps each rule, as it was given, to its result. `notes` say why any was left out."""

    def __init__(
        self, results: Mapping[Rule, Any], table: Callable[[], Table], notes: Any = ()
    ) -> None:
        super().__init__({rule.key: result for rule, result in results.items()})
        self._table, self._notes = table, dict(notes)

    def __getitem__(self, given: Any) -> Any:
        try:
            rule = as_rule(given)
        except (TypeError, ValueError):
            raise KeyError(given) from None
        if rule.key not in self:
            raise KeyError(self._notes.get(rule, given))
        return super().__getitem__(rule.key)

    def __repr__(self) -> str:
        return "\n".join([repr(self._table()), *self._notes.values()])

    def _repr_html_(self) -> str:
        notes = (f"<p>{html.escape(note)}</p>" for note in self._notes.values())
        return "".join([self._table()._repr_html_(), *notes])


def by_point(model: Model, columns: Mapping[Rule, Mapping[str, Any]]) -> Table:
    """A row for each rule at each point of the model. Each rule has the same columns."""
    varied, rows = model.arrays, []
    for (rule, own), index in itertools.product(columns.items(), np.ndindex(model.shape)):
        cells = (np.asarray(values)[index] for values in own.values())
        point = (model.at(index).parameters[name] for name in varied)
        rows.append([rule, *point, *(x if isinstance(x, str) else f"{x:.5g}" for x in cells)])
    return Table(["rule", *varied, *next(iter(columns.values()), ())], rows)
