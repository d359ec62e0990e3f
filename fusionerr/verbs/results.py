"""Results for several rules, as mappings that print as tables."""

import html
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from fusionerr.display.table import Table
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import as_rule

Result = TypeVar("Result")


class ByRule(dict[Any, Result]):
    """Maps each rule, as it was given, to its result. `notes` say why any was left out."""

    columns: ClassVar[tuple[str, ...]]

    def __init__(
        self, results: Mapping[Rule, Result], model: Model, notes: Mapping[Rule, str] | None = None
    ) -> None:
        super().__init__({rule.key: result for rule, result in results.items()})
        self._model, self._notes = model, notes or {}

    def __getitem__(self, given: Any) -> Result:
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

    def _cells(self, rule: Rule, result: Result, index: tuple[int, ...]) -> list[str]:
        raise NotImplementedError

    def _table(self) -> Table:
        """A row for each rule at each point of the model."""
        varied = [name for name, value in self._model.parameters.items() if np.ndim(value)]
        rows = [
            [
                rule,
                *(self._model.at(index).parameters[name] for name in varied),
                *self._cells(rule, self[rule], index),
            ]
            for rule in map(as_rule, self)
            for index in np.ndindex(self._model.shape)
        ]
        return Table(["rule", *varied, *self.columns], rows)


def formatted(values: Sequence[Any], index: tuple[int, ...]) -> list[str]:
    """Numbers, or the entries of arrays at one index, as a table shows them."""
    return [f"{np.asarray(value)[index]:.5g}" for value in values]
