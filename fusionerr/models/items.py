"""What mixtures and populations share: a table of items, and drawing from several models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from sympy import Add, Expr, Lambda, Min, Rational

from fusionerr.arguments.parameters import extremes
from fusionerr.exceptions import Unstated
from fusionerr.models.base import Formula, Latent, Model, Sample
from fusionerr.special.core.fractions import as_fraction, as_fractions
from fusionerr.symbolic.core.atoms import Numbers

#: Up to this many items, a formula is written out for each.
FEW = 8
_MOST_COMPARED = 200


@dataclass(frozen=True, kw_only=True)
class Items(Latent):
    """Which item is drawn. Each has its own values of some parameters: a row of the `columns`."""

    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    #: Left out, the items are equally likely.
    weights: Any = None

    over_items = True

    @cached_property
    def models(self) -> list[Model]:
        return [self.given(**corners(self.model, self.columns))]

    def mean(self, formula: Formula, of_one: Formula) -> Expr:
        from fusionerr.symbolic.tables import TableMean, column

        columns, weights = self._distinct()
        if len(weights) <= FEW:
            shares = as_fractions(weights) / as_fractions(weights).sum()
            return Add(*(w * formula(self._at(columns, row)) for row, w in enumerate(shares)))
        varied = {name: column(name) for name, values in columns.items() if np.ptp(values)}
        body = formula(self._at(columns, 0, **varied))
        if not body.has(*varied.values()):
            return body
        table = np.column_stack([columns[name] for name in varied])
        return TableMean(Lambda((*varied.values(),), body), Numbers(table), Numbers(weights))

    def least(self, formula: Formula) -> Expr:
        columns, weights = self._distinct()
        if len(weights) > _MOST_COMPARED:
            raise Unstated(f"no formula for the exponent over more than {_MOST_COMPARED} items")
        return Min(*(formula(self._at(columns, i)) for i in range(len(weights))), evaluate=False)

    def _distinct(self) -> tuple[Mapping[str, np.ndarray], np.ndarray]:
        """The columns and the weights, with equally likely items that are the same as one."""
        if self.weights is not None:
            return self.columns, self.weights
        table = np.column_stack([*self.columns.values()])
        if table.dtype == object:
            return self.columns, np.ones(len(table))
        rows, counts = np.unique(table, axis=0, return_counts=True)
        return dict(zip(self.columns, rows.T, strict=True)), counts.astype(float)

    def _at(self, columns: Mapping[str, np.ndarray], row: int, **others: Expr) -> Model:
        values = {name: Rational(as_fraction(column[row])) for name, column in columns.items()}
        return self.given(**values | others)


def corners(model: Model, varying: Mapping[str, Any]) -> dict[str, Any]:
    """The least and the greatest value of each array or distribution, along a new axis each."""
    found = {}
    for axes, (name, given) in enumerate(varying.items(), len(model.shape)):
        ends = extremes(given) if isinstance(given, np.ndarray) else given.extremes
        found[name] = ends and np.array(ends).reshape(2, *[1] * axes)
    return found


def at_trials(model: Model, rows: Any) -> Model:
    """The model on some of the trials, where parameters have a value for each."""
    return model.substitute(**{name: values[rows] for name, values in model.arrays.items()})


def sample_items(model: Model, rng: np.random.Generator, trials: int) -> Sample:
    """The `sample` of a model whose items differ."""
    return sample_parts(model.parts(rng, trials), rng)


def sample_parts(parts: list[tuple[Model, int]], rng: np.random.Generator) -> Sample:
    """So many trials of each model as one sample, in a random order."""
    samples = [part.sample(rng, n) for part, n in parts]
    return gathered(samples, rng.permutation(sum(n for _, n in parts))) if parts[1:] else samples[0]


def gathered(samples: Sequence[Sample], rows: np.ndarray) -> Sample:
    """Some of the trials of samples that are laid end to end."""
    outputs, truths, scores = zip(*samples, strict=True)
    if len({drawn.ndim for drawn in outputs}) > 1:
        # Supports on two classes may be given for the first alone, or for both.
        outputs = tuple(np.stack([a, 1 - a], axis=-1) if a.ndim == 2 else a for a in outputs)
    each = map(np.broadcast_to, truths, (drawn.shape[1] for drawn in outputs))
    truth = np.hstack([*each])[rows] if any(map(np.any, truths)) else 0
    whole = Sample(np.hstack(outputs).take(rows, axis=1), truth)
    scored = all(part is not None for part in scores)
    return whole._replace(scores=np.hstack(scores).take(rows, axis=1)) if scored else whole
