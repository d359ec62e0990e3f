"""What the trained combiners share: reading outputs, and going from supports to a label."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fusionerr.combiners import ties
from fusionerr.combiners.inputs import (
    Floats,
    check_discrete,
    class_codes,
    item_weights,
    prior_shares,
    vote_codes,
)
from fusionerr.exceptions import BadValue
from fusionerr.rules.coding import ABSTAIN, as_array, code_type
from fusionerr.rules.outputs import as_profiles, blocks, check_labels, harden
from fusionerr.rules.winners import Scores


class Combiner(ClassifierMixin, BaseEstimator):
    """The base class. A subclass defines `_read`, `_train` and `_score_block`."""

    classes: Any
    random_state: Any

    def _read(self, outputs: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _code_truth(self, y: Any, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return class_codes("y", y, self.classes)

    def _train(self, outputs: np.ndarray, truth: np.ndarray, weight: Floats) -> None:
        raise NotImplementedError

    def _score_block(self, outputs: np.ndarray) -> Scores:
        raise NotImplementedError

    def fit(self, outputs: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the members' outputs and the true labels. A weight counts as repeats."""
        # `_salt` marks the combiner as fitted. It is set last, so a failed fit leaves it unfitted.
        self.__dict__.pop("_salt", None)
        array = as_array(outputs)
        self.classes_, truth = self._code_truth(y, array)
        truth = truth.ravel() if truth.shape[1:] == (1,) else truth
        _check_truth(truth, self.classes_, array)
        weight = item_weights(sample_weight, len(truth))
        self._train(self._read(array), truth, weight)
        validate_data(self, outputs, skip_check_array=True)
        self._salt = ties.draw_salt(self.random_state)
        return self

    def predict(self, outputs: ArrayLike) -> np.ndarray:
        """The label of each item. A tie is drawn from `random_state` and the item's outputs."""
        chosen = ties.draw_winners(*self._ranking(outputs))
        return self.classes_[chosen]

    def support(self, outputs: ArrayLike) -> Floats:
        """The support for each class as the book defines it, (N, c)."""
        return self._ranking(outputs)[0].supports()

    def _ranking(self, outputs: ArrayLike) -> tuple[Scores, np.ndarray, int]:
        """The scores, followed by the coded outputs and the salt, from which ties are drawn."""
        check_is_fitted(self)
        array = self._read(as_array(outputs))
        if array.shape[1] != self.n_features_in_:
            raise BadValue(
                f"outputs must come from {self.n_features_in_} members, as in fit, "
                f"got {array.shape[1]}"
            )
        if hasattr(outputs, "columns"):
            validate_data(self, outputs, skip_check_array=True, reset=False)
        return self._scores(array), array, self._salt

    def _scores(self, outputs: np.ndarray) -> Scores:
        """The scores of outputs that `_read` has coded, computed in blocks to bound the memory."""
        width = max(outputs[:1].size, len(self.classes_))
        parts = [self._score_block(outputs[block]) for block in blocks(len(outputs), width)]
        return parts[0]._replace(values=np.concatenate([part.values for part in parts]))

    def _probabilities(self, scores: Scores, content: Any, salt: int) -> Floats:
        return ties.probabilities(scores, content, salt)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_salt")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class LabelCombiner(Combiner):
    """A combiner of labels (N, L). Given profiles, each member votes or, if tied, abstains."""

    def predict_proba(self, outputs: ArrayLike) -> Floats:
        """The probability of each class, (N, c). The greatest is that of the predicted label."""
        return self._probabilities(*self._ranking(outputs))

    def _read(self, outputs: np.ndarray) -> np.ndarray:
        if outputs.ndim == 3:
            codes = harden(_class_profiles(outputs, self.classes_))
            return codes.astype(code_type(len(self.classes_)))
        check_labels(outputs, "outputs")
        codes, unknown = vote_codes(outputs, self.classes_)
        if unknown and not self.__sklearn_is_fitted__() and (codes == ABSTAIN).all():
            raise BadValue(
                f"outputs must hold labels of the classes, such as {self.classes_.tolist()[0]!r}, "
                f"got only others, such as {unknown[0]!r}"
            )
        if unknown and self.classes is None:
            warnings.warn(
                f"votes for labels that y did not hold, such as {unknown[0]!r}, count as "
                "abstentions; list the classes in classes= to silence this",
                stacklevel=4 if self.__sklearn_is_fitted__() else 3,
            )
        return codes

    def _learn_priors(self, priors: Any, truth: np.ndarray, weight: Floats) -> None:
        c = len(self.classes_)
        seen = np.bincount(truth, weight, minlength=c) / weight.sum()
        self.priors_ = seen if priors is None else prior_shares(priors, c)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags


class ProfileCombiner(Combiner):
    """A combiner of decision profiles (N, L, c), whose columns are in the order of `classes_`."""

    def _read(self, outputs: np.ndarray) -> np.ndarray:
        return _class_profiles(outputs, self.classes_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.positive_only = True
        return tags


def best_classes(combiner: Combiner, outputs: ArrayLike) -> np.ndarray:
    """A mask (N, c) of the classes that share first place, before any draw."""
    return combiner._ranking(outputs)[0].winners()


def _class_profiles(outputs: np.ndarray, classes: np.ndarray) -> Floats:
    profiles = as_profiles(outputs, "outputs")
    if profiles.shape[2] != len(classes):
        raise BadValue(
            f"outputs must hold a support for each of the {len(classes)} classes, got "
            f"{profiles.shape[2]}; where y lacks a class, name the columns with classes="
        )
    return profiles


def _check_truth(truth: np.ndarray, classes: np.ndarray, outputs: np.ndarray) -> None:
    if truth.ndim != 1 or truth.shape != outputs.shape[:1] or not truth.size:
        raise BadValue(
            "y must hold one label for each item of outputs, and at least one, got shape "
            f"{truth.shape} for outputs of shape {outputs.shape}"
        )
    check_discrete("y", classes)
