"""What mixtures and populations share: a table of items, and drawing from several models."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from sympy import Add, Expr, Lambda, Min, Rational

from fusionerr.exceptions import Unstated
from fusionerr.models.base import Model, Sample
from fusionerr.special.core.fractions import as_fractions
from fusionerr.symbolic.core.atoms import Numbers

#: Up to this many items, a formula is written out for each.
FEW = 8
_MOST_COMPARED = 200

#: States some quantity, given a value for each of the parameters that vary.
Given = Callable[[Mapping[str, Expr]], Expr]


def mean_over(given: Given, columns: Mapping[str, np.ndarray], weights: np.ndarray) -> Expr:
    """The weighted mean over items, which have a value in each column."""
    from fusionerr.symbolic.finite_sums import TableMean, column

    if len(weights) <= FEW:
        shares = as_fractions(weights) / as_fractions(weights).sum()
        return Add(
            *(Rational(w) * given(row) for w, row in zip(shares, _rows(columns), strict=True))
        )
    varied = {name: values for name, values in columns.items() if (values != values[0]).any()}
    (first,) = _rows({name: values[:1] for name, values in columns.items()})
    body = given(first | {name: column(name) for name in varied})
    if not body.has(*map(column, varied)):
        return body
    table = np.column_stack([*varied.values()])
    return TableMean(Lambda(tuple(map(column, varied)), body), Numbers(table), Numbers(weights))


def least_over(given: Given, columns: Mapping[str, np.ndarray]) -> Expr:
    """The least value over items."""
    if len(next(iter(columns.values()))) > _MOST_COMPARED:
        raise Unstated(
            f"no formula for the exponent over more than {_MOST_COMPARED} different items"
        )
    return Min(*map(given, _rows(columns)), evaluate=False)


def _rows(columns: Mapping[str, np.ndarray]) -> list[dict[str, Expr]]:
    rows = zip(*map(as_fractions, columns.values()), strict=True)
    return [dict(zip(columns, map(Rational, row), strict=True)) for row in rows]


def at_trials(model: Model, rows: Any) -> Model:
    """The model on some of the trials, where parameters have a value for each."""
    varied = {name: value[rows] for name, value in model.parameters.items() if np.ndim(value)}
    return model.substitute(**varied) if varied else model


def sample_by(
    rng: np.random.Generator, choice: np.ndarray, model_of: Callable[[int, np.ndarray], Model]
) -> Sample:
    """A sample whose trials come from several models: `model_of(choice, trials)` gives each."""
    order = np.argsort(choice, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(choice[order])) + 1)
    samples = [model_of(int(choice[rows[0]]), rows).sample(rng, len(rows)) for rows in groups]
    back = np.argsort(order)
    outputs = np.concatenate(_alike(sample.outputs for sample in samples), axis=1)[:, back]
    truths = (np.broadcast_to(s.truth, rows.shape) for s, rows in zip(samples, groups, strict=True))
    varied = any(np.any(sample.truth) for sample in samples)
    whole = Sample(outputs, np.concatenate([*truths])[back] if varied else 0)
    scores = [sample.scores for sample in samples if sample.scores is not None]
    if len(scores) < len(samples):
        return whole
    return whole._replace(scores=np.concatenate(scores, axis=1)[:, back])


def _alike(drawn: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Supports on two classes may be given for the first alone, or for both."""
    arrays = list(drawn)
    if len({array.ndim for array in arrays}) == 1:
        return arrays
    return [np.stack([a, 1 - a], axis=-1) if a.ndim == 2 else a for a in arrays]
