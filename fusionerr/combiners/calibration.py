"""Probabilities from a classifier's scores, through a fitted logistic curve."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.utils.validation import check_is_fitted, validate_data

from fusionerr.combiners.inputs import Floats, class_codes, item_weights, numbers
from fusionerr.exceptions import BadValue


class LogisticCalibrator(ClassifierMixin, BaseEstimator):
    """Platt's scaling: the logistic link of eq. 5.9, with a fitted slope and offset.

    Scores are as `decision_function` gives them: (N,) in favour of the second of two classes, or
    (N, c), where each class gets its own curve and the results are scaled to sum to 1. Fit it on
    items that the classifier was not trained on.

    >>> from fusionerr.combiners import LogisticCalibrator
    >>> calibrator = LogisticCalibrator().fit([-2, -1, 1, -1, 1, 2], [0, 0, 0, 1, 1, 1])
    >>> calibrator.predict_proba([0, 2]).round(2)
    array([[0.5, 0.5],
           [0.3, 0.7]])
    """

    def fit(self, scores: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the curves to the scores and the true labels."""
        columns = _columns(scores)
        classes, truth = class_codes("y", y)
        n, c = len(columns), max(columns.shape[1], 2)
        if truth.shape != (n,) or len(classes) != c:
            raise BadValue(
                f"y must hold {n} labels of {c} classes, to go with the scores, "
                f"got shape {truth.shape} and {len(classes)} classes"
            )
        everything = [(np.arange(n), np.arange(n))]
        curves = CalibratedClassifierCV(_GivenScores(), method="sigmoid", cv=everything)
        self._curves = curves.fit(columns, truth, item_weights(sample_weight, n))
        validate_data(self, columns)
        self.classes_ = classes
        return self

    def predict_proba(self, scores: ArrayLike) -> Floats:
        """The probability of each class, (N, c)."""
        check_is_fitted(self)
        return self._curves.predict_proba(validate_data(self, _columns(scores), reset=False))

    def predict(self, scores: ArrayLike) -> np.ndarray:
        """The likeliest class."""
        likeliest = self.predict_proba(scores).argmax(axis=1)
        return self.classes_[likeliest]


class _GivenScores(ClassifierMixin, BaseEstimator):
    """A classifier that returns its input as its scores, for `CalibratedClassifierCV` to wrap."""

    def fit(self, X: Floats, y: np.ndarray, sample_weight: Any = None) -> Self:
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: Floats) -> Floats:
        if len(self.classes_) > 2:
            return X
        return X[:, 1] - X[:, 0] if X.shape[1] == 2 else X[:, 0]


def _columns(scores: ArrayLike) -> Floats:
    values = numbers("scores", scores)
    if values.ndim not in (1, 2):
        raise BadValue(f"scores must have shape (items,) or (items, classes), got {values.shape}")
    if np.isinf(values).any():
        raise BadValue("scores must be finite, got inf")
    return values[:, None] if values.ndim == 1 else values
