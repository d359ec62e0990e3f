"""What the trained combiners share: reading outputs, and going from supports to a label."""

from dataclasses import KW_ONLY, dataclass, replace
from inspect import get_annotations
from typing import Any, Self, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import InputTags
from sklearn.utils.validation import check_is_fitted, validate_data

from fusionerr.arguments.names import is_ours
from fusionerr.combiners.inputs import Floats, check_discrete, class_codes, item_weights
from fusionerr.combiners.ties import Ranking, draw_salt
from fusionerr.exceptions import BadValue
from fusionerr.rules.coding import as_array
from fusionerr.rules.outputs import as_profiles, blocks
from fusionerr.rules.winners import Scores

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False)
def with_init(cls: Class) -> Class:
    """Give an estimator the `__init__` that stores its annotated parameters, and its bases'."""
    bases = filter(is_ours, reversed(cls.__mro__))
    cls.__annotations__ = {n: hint for base in bases for n, hint in get_annotations(base).items()}
    # Dask and others rebuild a dataclass from its fields, which would lose what was fitted.
    delattr(dataclass(eq=False, repr=False)(cls), "__dataclass_fields__")
    return cls


@with_init
class Combiner(ClassifierMixin, BaseEstimator):
    """The base class. A subclass defines `_train` and `_score_block`, of the outputs as `_read`."""

    _: KW_ONLY
    classes: ArrayLike | None = None
    random_state: Any = None

    _takes = InputTags(two_d_array=False, three_d_array=True, positive_only=True)

    def fit(self, outputs: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from the members' outputs and the true labels. A weight counts as repeats."""
        # `_salt` marks the combiner as fitted. It is set last, so a failed fit leaves it unfitted.
        self.__dict__.pop("_salt", None)
        array = as_array(outputs)
        self.classes_, truth = self._code_truth(y, array)
        truth = truth.ravel() if truth.shape[1:] == (1,) else truth
        if truth.ndim != 1 or truth.shape != array.shape[:1] or not truth.size:
            raise BadValue(
                "y must hold one label for each item of outputs, and at least one, got shape "
                f"{truth.shape} for outputs of shape {array.shape}"
            )
        check_discrete("y", self.classes_)
        self._train(self._read(array), truth, item_weights(sample_weight, len(truth)))
        validate_data(self, outputs, skip_check_array=True)
        self._salt = draw_salt(self.random_state)
        return self

    def predict(self, outputs: ArrayLike) -> np.ndarray:
        """The label of each item. A tie is drawn from `random_state` and the item's outputs."""
        chosen = self._ranking(outputs).winners()
        return self.classes_[chosen]

    def support(self, outputs: ArrayLike) -> Floats:
        """The support for each class as the book defines it, (N, c)."""
        return self._ranking(outputs).scores.supports()

    def _code_truth(self, y: Any, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return class_codes("y", y, self.classes)

    def _read(self, outputs: np.ndarray) -> np.ndarray:
        """Decision profiles (N, L, c), whose columns are in the order of `classes_`."""
        profiles, c = as_profiles(outputs, "outputs"), len(self.classes_)
        if profiles.shape[2] != c:
            raise BadValue(
                f"outputs must hold a support for each of the {c} classes, got "
                f"{profiles.shape[2]}; where y lacks a class, name the columns with classes="
            )
        return profiles

    def _ranking(self, outputs: ArrayLike) -> Ranking:
        check_is_fitted(self)
        array = self._read(as_array(outputs))
        if array.shape[1] != self.n_features_in_:
            raise BadValue(
                f"outputs must come from {self.n_features_in_} members, as in fit, "
                f"got {array.shape[1]}"
            )
        if hasattr(outputs, "columns"):
            validate_data(self, outputs, skip_check_array=True, reset=False)
        return Ranking(self._scores(array), array, self._salt)

    def _scores(self, outputs: np.ndarray) -> Scores:
        """The scores of outputs that `_read` has coded, computed in blocks to bound the memory."""
        width = max(outputs[:1].size, len(self.classes_))
        parts = [self._score_block(outputs[block]) for block in blocks(len(outputs), width)]
        return parts[0]._replace(values=np.concatenate([part.values for part in parts]))

    def _probabilities(self, ranking: Ranking) -> Floats:
        return ranking.probabilities()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_salt")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = replace(self._takes)
        return tags


def best_classes(combiner: Combiner, outputs: ArrayLike) -> np.ndarray:
    """A mask (N, c) of the classes that share first place, before any draw."""
    return combiner._ranking(outputs).scores.winners()
