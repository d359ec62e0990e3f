"""Naming and training an ensemble's members, and reading their outputs in one order of classes."""

from collections import Counter
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from fusionerr.combiners.estimates import softmax
from fusionerr.combiners.inputs import Floats, places, vote_codes
from fusionerr.exceptions import BadType, BadValue
from fusionerr.rules.coding import ABSTAIN

#: The keywords that a method gets beside X and y.
Metadata = dict[str, Any]


def named(estimators: Any) -> list[tuple[str, Any]]:
    """(name, estimator) pairs. A bare estimator is named after its class, as in `make_pipeline`."""
    if not isinstance(estimators, list | tuple):
        return []
    steps = make_pipeline(*estimators).steps
    return [tuple(entry) if _is_pair(entry) else (name, entry) for name, entry in steps]


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, tuple | list) and len(entry) == 2 and isinstance(entry[0], str)


def is_dropped(member: Any) -> bool:
    """Whether the member has been replaced by "drop"."""
    return isinstance(member, str) and member == "drop"


def checked(estimators: Any, reserved: Any) -> dict[str, Any]:
    """The members that take part, by name."""
    pairs = named(estimators)
    for name, times in Counter(name for name, _ in pairs).items():
        if times > 1 or "__" in name or name in reserved:
            raise BadValue(
                "estimators must have distinct names, without '__' and unlike the ensemble's own "
                f"parameters, got {name!r}"
            )
    members = {name: member for name, member in pairs if not is_dropped(member)}
    if not members:
        raise BadValue(
            "estimators must be a list of one or more classifiers or (name, classifier) pairs, "
            f"got {estimators!r}"
        )
    for name, member in members.items():
        if not is_classifier(member):
            raise BadType(f"estimators must be classifiers, got {member!r} for {name!r}")
    return members


def is_classifier(estimator: Any) -> bool:
    """Whether it predicts labels, as far as one can tell before it is fitted."""
    if isinstance(estimator, type):
        return False
    kind = get_tags(estimator).estimator_type if isinstance(estimator, BaseEstimator) else None
    # A wrapper may have no `predict` until it is fitted.
    return kind == "classifier" or (kind is None and hasattr(estimator, "predict"))


def step(estimator: Any, place: int) -> Any:
    """The first (0) or last (-1) step of nested pipelines, or else the estimator itself."""
    while isinstance(estimator, Pipeline) and estimator.steps:
        estimator = estimator[place]
    return estimator


def is_pairwise(member: Any) -> bool:
    """Whether the member takes precomputed distances or kernels, and is not frozen."""
    frozen = isinstance(step(member, 0), FrozenEstimator)
    return isinstance(member, BaseEstimator) and not frozen and get_tags(member).input_tags.pairwise


def all_classes(y: np.ndarray, members: dict[str, Any], prefit: bool) -> np.ndarray:
    """The sorted labels of y and of the members that are already fitted."""
    known = []
    for name, member in members.items():
        if prefit or isinstance(member := step(member, -1), FrozenEstimator):
            if isinstance(member, BaseEstimator):
                need = "prefit=True needs" if prefit else "FrozenEstimator needs"
                check_is_fitted(member, msg=f"{need} fitted members, but {name!r} is not")
            known += [member.classes_] if hasattr(member, "classes_") else []
    classes = np.unique(y)
    return unique_labels(classes, *known) if known else classes


def trained(estimator: Any, X: Any, y: np.ndarray, metadata: Metadata, rows: Any = None) -> Any:
    """A copy of the estimator, fitted on these rows or on all."""
    if rows is not None and is_pairwise(estimator) and np.shape(X) != (len(y), len(y)):
        raise BadValue(
            f"X must be a square matrix of distances or kernel values for {estimator!r}, "
            f"got shape {np.shape(X)}"
        )
    fresh = clone(estimator)
    fresh.fit(view(estimator, X, rows, rows), take(y, rows), **of_rows(metadata, rows, len(y)))
    return fresh


def held_out(
    member: Any, X: Any, y: np.ndarray, metadata: Metadata, folds: Any, read: Any, classes: Any
) -> np.ndarray:
    """What `read` gives on each fold's test rows, from a copy that was fitted on the others."""
    copies = (trained(member, X, y, metadata, train) for train, _ in folds)
    views = (view(member, X, test, train) for train, test in folds)
    return np.concatenate([read(*pair, classes) for pair in zip(copies, views, strict=True)])


def view(member: Any, X: Any, rows: Any, fitted_on: Any) -> Any:
    """These rows of X. A pairwise member gets only the columns of the rows it was `fitted_on`."""
    X = take(X, rows)
    if fitted_on is None or not is_pairwise(member):
        return X
    X = X.tocsr() if scipy.sparse.issparse(X) else X if hasattr(X, "shape") else np.asarray(X)
    return _safe_indexing(X, fitted_on, axis=1)


def of_rows(metadata: Metadata, rows: Any, n: int) -> Metadata:
    """The metadata of these rows. A value that is not of length n is passed on whole."""

    def by_row(value: Any) -> bool:
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
        return shape[:1] == (n,)

    return {name: take(value, rows) if by_row(value) else value for name, value in metadata.items()}


def take(X: Any, rows: Any) -> Any:
    """These rows of a list, an array, a frame or a sparse matrix; all of them for None."""
    if rows is None or X is None:
        return X
    return _safe_indexing(X.tocsr() if scipy.sparse.issparse(X) else X, rows)


def votes(member: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    """The place among `classes` of the member's label for each item, (N,)."""
    codes, unknown = vote_codes(np.ravel(member.predict(X)), classes)
    if unknown:
        raise BadValue(f"{member!r} must predict one of the classes, got {unknown[0]!r}")
    return codes


def supports(member: Any, X: Any, classes: np.ndarray) -> Floats:
    """The member's support for each of `classes`, (N, c). A class that it never saw gets 0.

    They are its probabilities, or else the softmax of its scores, or else 1 for its label.
    """
    its_classes = np.asarray(getattr(member, "classes_", classes))
    own = _own_supports(member, X) if len(its_classes) > 1 else None
    if own is None:
        return (votes(member, X, classes)[:, None] == np.arange(len(classes))).astype(float)
    columns = places(its_classes, classes)
    if (columns == ABSTAIN).any() or own.shape[1:] != columns.shape:
        raise BadValue(
            f"{member!r} must give a support for each of its classes_, all among the ensemble's, "
            f"got shape {own.shape} for {its_classes}"
        )
    aligned = np.zeros((len(own), len(classes)))
    aligned[:, columns] = own
    return aligned


def scores_pairs(estimator: Any, around: tuple[int, ...] = ()) -> bool:
    """Whether its decision function has a column for each pair of classes, however it is wrapped.

    The shape does not show this, since three classes make three pairs. So the estimators that a
    wrapper holds are searched too. Lists are skipped, because they hold an ensemble's members,
    whose scores are not the ensemble's. `around` has the ids of the wrappers, to stop a cycle.
    """
    last = step(estimator, -1)
    if getattr(last, "decision_function_shape", None) == "ovo":
        return len(getattr(last, "classes_", ())) > 2
    return id(last) not in around and any(
        scores_pairs(inner, (*around, id(last)))
        for inner in getattr(last, "__dict__", {}).values()
        if hasattr(inner, "decision_function")
    )


def _own_supports(member: Any, X: Any) -> Floats | None:
    if hasattr(member, "predict_proba"):
        return np.asarray(member.predict_proba(X))
    if not hasattr(member, "decision_function") or scores_pairs(member):
        return None
    scores = np.asarray(member.decision_function(X))
    scores = scores.reshape(len(scores), -1)
    return softmax(np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores)
