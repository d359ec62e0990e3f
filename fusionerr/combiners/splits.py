"""Which rows train the members and which train the combiner (the book's section 5.7)."""

from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from fusionerr.combiners import ties
from fusionerr.combiners.inputs import amount
from fusionerr.combiners.members import Metadata, take
from fusionerr.exceptions import BadType, BadValue

Split = tuple[np.ndarray, np.ndarray]


def check_plan(cv: Any, prefit: Any, overlap: Any) -> None:
    """Refuse values of `cv`, `prefit` and `overlap` that are invalid or contradict each other."""
    if not isinstance(prefit, bool | np.bool_):
        raise BadType(f"prefit must be True or False, got {prefit!r}")
    if isinstance(cv, str):
        if cv != "prefit":
            raise BadValue(
                f"cv must be a number of folds, a splitter, splits or 'prefit', got {cv!r}"
            )
        cv, prefit = None, True
    if overlap is not None:
        amount("overlap", overlap, most=1)
    if prefit and (cv is not None or overlap is not None):
        name = "overlap" if cv is None else "cv"
        raise BadValue(f"{name} must be left out with prefit=True, since no member is fitted")


def folds(cv: Any, overlap: Any, X: Any, y: np.ndarray, given: Metadata, salt: int) -> list[Split]:
    """The folds of stacked generalisation. Left out, they are five and stratified.

    Each training row joins its fold's test rows with the probability `overlap`. Equal rows get the
    same draw, so that a row of weight 2 behaves as two rows do.
    """
    rows, splits = np.arange(len(y)), check_cv(cv, y, classifier=True).split(X, y, **given)
    found = [(take(rows, train), take(rows, test)) for train, test in splits]
    if not found:
        raise BadValue("cv gave no splits; a generator is spent after one fit, so pass a list")
    if not overlap:
        return found
    # Another salt makes this draw independent of the draw of a tie.
    joins = ties.draw_uniforms(X, rows, salt ^ 2) < overlap
    return [(train, np.append(test, train[joins[train]])) for train, test in found]


def overlapping(overlap: Any, y: np.ndarray, seed: int) -> tuple[Any, Any]:
    """Two stratified sets of one size that cover the rows and share `overlap` of it (eq. 5.61)."""
    if overlap is None:
        # Nothing is split, and both sets are all the rows.
        return None, None
    if (n := len(y)) < 2:
        raise BadValue(f"overlap needs 2 samples or more to split, got {n} sample")
    _, truth, sizes = np.unique(y, return_inverse=True, return_counts=True)
    by_class = np.lexsort([np.random.default_rng(seed).random(n), truth])
    # Each class is spread evenly along the order, so that every slice of it is stratified.
    spread = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    order = by_class[np.argsort(spread, kind="stable")]
    size = round(n / (2 - overlap))
    return np.sort(order[:size]), np.sort(order[size - round(overlap * size) :])
