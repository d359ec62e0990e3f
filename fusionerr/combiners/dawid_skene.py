"""The Dawid–Skene combiner, which needs few truths or none."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fusionerr.arguments.parameters import count
from fusionerr.combiners.base import with_init
from fusionerr.combiners.inputs import Floats, amount, check_discrete, class_codes
from fusionerr.combiners.labels import ByConfusions
from fusionerr.exceptions import BadValue
from fusionerr.rules import dawid_skene
from fusionerr.rules.coding import ABSTAIN, as_array, check_wide, code_labels

# Scikit-learn's mark for an item without a label.
_UNLABELLED = -1


@with_init
class DawidSkeneCombiner(ByConfusions):
    """Naive Bayes fitted by EM, from the votes and as many truths as there are, or none.

    EM starts from the shares of the votes and takes at most `n_iter` steps. `alpha` is added to
    every count of the confusion matrices. With no truths, the members must on the whole be better
    than guessing. The probabilities assume independent errors, and so are far too confident.

    `classes` default to the sorted labels of `y`, and of the votes too unless every truth is
    known. Fitting sets `matrices_[member][true][said]`, `priors_` and `classes_`.

    >>> from fusionerr.combiners import DawidSkeneCombiner
    >>> votes = [["a", "a", "b"], ["b", "b", "b"], ["a", "a", "a"], ["b", "b", "a"]] * 3
    >>> combiner = DawidSkeneCombiner().fit(votes)
    >>> combiner.matrices_[:, 0, 0].round(2)
    array([0.98, 0.98, 0.5 ])
    >>> combiner.predict([["a", None, "b"]]).tolist()
    ['a']
    """

    alpha: float = 0.1
    n_iter: int = dawid_skene.STEPS

    def fit(
        self, outputs: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from all items, with a truth or without. A weight counts as repeats.

        A truth is unknown where `y` is None, nan, "" or masked. It is also unknown where `y` is -1,
        unless -1 is among `classes` or, with those left out, among the votes.
        """
        check_wide(outputs, "outputs")
        return super().fit(outputs, y, sample_weight)  # type: ignore[arg-type]

    def fit_predict(
        self, outputs: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit, and label the same items by their votes, even where that contradicts `y`."""
        return self.fit(outputs, y, sample_weight).predict(outputs)

    def _code_truth(self, y: Any, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        given = np.full(outputs.shape[:1], np.nan) if y is None else as_array(y, "y")
        codes, truths = code_labels(given)
        offered = self._offered(outputs, truths)
        if _UNLABELLED in truths.tolist() and _UNLABELLED not in offered.tolist():
            codes = np.where(codes == truths.tolist().index(_UNLABELLED), ABSTAIN, codes)
        known = codes != ABSTAIN
        labels, classes = truths[codes[known]], self.classes
        if classes is None and not known.all():
            classes = _joined(truths[np.unique(codes[known])], offered)
        classes, places = class_codes("y", labels, classes)
        truth = np.full(codes.shape, ABSTAIN)
        truth[known] = places
        return classes, truth

    def _offered(self, outputs: np.ndarray, truths: np.ndarray) -> np.ndarray:
        """The classes that are named, or else those that the members could vote for."""
        if self.classes is not None:
            return code_labels(as_array(self.classes, "classes"))[1]
        if outputs.ndim != 3:
            return code_labels(outputs)[1]
        if len(truths) != outputs.shape[2]:
            return np.arange(outputs.shape[2])
        if _UNLABELLED in truths.tolist():
            raise BadValue(
                "-1 in y may be a class of the decision profiles or mark an unknown truth; "
                "name the columns with classes="
            )
        return truths

    def _train(self, outputs: np.ndarray, truth: np.ndarray, weight: Floats) -> None:
        item, member = np.nonzero(outputs != ABSTAIN)
        if not item.size and (truth == ABSTAIN).all():
            raise BadValue("outputs must hold at least one vote where y holds no truth")
        self.priors_, self.matrices_, _ = dawid_skene.fit(
            item,
            member,
            outputs[item, member],
            truth,
            members=outputs.shape[1],
            classes=len(self.classes_),
            weight=weight,
            smoothing=amount("alpha", self.alpha),
            steps=count("n_iter", self.n_iter),
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


def _joined(held: np.ndarray, offered: np.ndarray) -> np.ndarray:
    """The classes that the known truths hold, together with those that only the votes hold."""
    check_discrete("outputs", offered)
    # If no vote matches any truth, the two are spelled differently, and `_read` will refuse them.
    if held.size and set(held.tolist()).isdisjoint(offered.tolist()):
        return held
    return code_labels(np.concatenate([offered.astype(object), held.astype(object)]))[1]
