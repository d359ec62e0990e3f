"""The last stage of an ensemble: a fixed rule, a trained combiner, or any classifier.

All three have the same methods, which take the members' `outputs`, and `X` to draw ties from.
"""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from fusionerr.combiners import members
from fusionerr.combiners.base import Combiner
from fusionerr.combiners.dawid_skene import DawidSkeneCombiner
from fusionerr.combiners.inputs import Floats, places
from fusionerr.combiners.labels import (
    BKSCombiner,
    LabelCombiner,
    NaiveBayesCombiner,
    WeightedVoteCombiner,
)
from fusionerr.combiners.members import Metadata
from fusionerr.combiners.profiles import DecisionTemplatesCombiner, WeightedAverageCombiner
from fusionerr.combiners.regression import RegressionCombiner
from fusionerr.combiners.ties import Ranking, draw_uniforms
from fusionerr.exceptions import BadType, BadValue
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import as_rule
from fusionerr.rules.coding import decoded
from fusionerr.rules.labels import LabelRule, Single
from fusionerr.rules.outputs import Labels, Profiles, as_profiles
from fusionerr.rules.winners import Scores

#: The trained combiners, by the names that they have in a report and as `combiner=`.
TRAINED: dict[str, Any] = {
    "weighted_vote": WeightedVoteCombiner,
    "naive_bayes": NaiveBayesCombiner,
    "dawid_skene": DawidSkeneCombiner,
    "bks": BKSCombiner,
    "weighted_average": WeightedAverageCombiner,
    "regression": RegressionCombiner,
    "decision_templates": DecisionTemplatesCombiner,
}


@dataclass
class Stage:
    """A `combiner` for the ensemble's `classes`, and the `salt` from which its ties are drawn."""

    combiner: Any
    classes: np.ndarray
    salt: int

    #: Whether the outputs are the members' votes, and not their supports.
    takes_labels: ClassVar[Any] = False


class RuleStage(Stage):
    """A rule that needs no training."""

    @property
    def takes_labels(self) -> bool:
        """`Single` takes supports, so that it can give the probabilities of the member it draws."""
        return isinstance(self.combiner, LabelRule) and not isinstance(self.combiner, Single)

    def predict(self, outputs: np.ndarray, X: Any) -> np.ndarray:
        if not self.combiner.may_refuse:
            return self.classes[Ranking(self._scores(outputs, X), X, self.salt).winners()]
        uniforms = draw_uniforms(X, np.arange(len(outputs)), self.salt)
        chosen = self.combiner.decide(Labels(outputs, len(self.classes)), uniforms)
        return decoded(self.classes, chosen, self.combiner.reject)

    def predict_proba(self, outputs: np.ndarray, X: Any) -> Floats:
        return Ranking(self._scores(outputs, X), X, self.salt).probabilities()

    def _scores(self, outputs: np.ndarray, X: Any) -> Scores:
        if self.takes_labels:
            return self.combiner.scores(Labels(outputs, len(self.classes)))
        profiles = as_profiles(outputs, "the members' supports")
        if isinstance(self.combiner, Single):
            # Another salt makes the draw of the member independent of the draw of a tie.
            rows, L = np.arange(len(profiles)), profiles.shape[1]
            draws = draw_uniforms(X, rows, self.salt ^ 1)
            return Scores(profiles[rows, (draws * L).astype(np.intp)])
        return self.combiner.scores(Profiles.by_item(profiles))


class ClassifierStage(Stage):
    """Any classifier, on the decision profile laid out as one row. It breaks its own ties."""

    def train(self, outputs: np.ndarray, y: np.ndarray, metadata: Metadata) -> None:
        self.combiner = members.trained(self.combiner, self._features(outputs), y, metadata)

    def predict(self, outputs: np.ndarray, X: Any) -> np.ndarray:
        codes = members.votes(self.combiner, self._features(outputs), self.classes)
        return decoded(self.classes, codes)

    def predict_proba(self, outputs: np.ndarray, X: Any) -> Floats:
        return members.supports(self.combiner, self._features(outputs), self.classes)

    def decision_function(self, outputs: np.ndarray, X: Any) -> Floats:
        scores = self.combiner.decision_function(self._features(outputs))
        if len(self.combiner.classes_) == len(self.classes) or members.scores_pairs(self.combiner):
            return scores
        aligned = np.full((len(scores), len(self.classes)), -np.inf)
        own = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        aligned[:, places(self.combiner.classes_, self.classes)] = own
        return aligned

    def _features(self, profiles: np.ndarray) -> np.ndarray:
        # A search over one of our combiners passes the profiles on to it, so they keep their shape.
        ours = isinstance(getattr(self.combiner, "estimator", None), Combiner)
        return profiles if ours else profiles.reshape(len(profiles), -1)


class CombinerStage(Stage):
    """One of our trained combiners."""

    takes_labels = property(lambda self: isinstance(self.combiner, LabelCombiner))

    def train(self, outputs: np.ndarray, y: np.ndarray, metadata: Metadata) -> None:
        own = self.combiner.classes
        if own is not None and not np.array_equal(own, self.classes):
            raise BadValue(
                f"the combiner's classes must be left out or be the ensemble's, {self.classes}, "
                f"got {own}"
            )
        combiner = clone(self.combiner).set_params(classes=self.classes)
        given = decoded(self.classes, outputs) if self.takes_labels else outputs
        self.combiner = combiner.fit(given, y, **metadata)

    def predict(self, outputs: np.ndarray, X: Any) -> np.ndarray:
        return self.classes[Ranking(self.combiner._scores(outputs), X, self.salt).winners()]

    def predict_proba(self, outputs: np.ndarray, X: Any) -> Floats:
        return self.combiner._probabilities(Ranking(self.combiner._scores(outputs), X, self.salt))

    def decision_function(self, outputs: np.ndarray, X: Any) -> Floats:
        return Ranking(self.combiner._scores(outputs), X, self.salt).decisions()


def trainable(combiner: Any) -> Any:
    """The estimator that an ensemble's `combiner` stands for, or None if it stands for none."""
    if isinstance(combiner, Rule) and combiner.trained:
        return TRAINED.get(combiner.name, WeightedVoteCombiner)()
    if isinstance(combiner, str) and combiner in TRAINED:
        return TRAINED[combiner]()
    return combiner if hasattr(combiner, "fit") else None


def stage_for(combiner: Any, kept: list[bool], classes: np.ndarray, salt: int) -> Stage:
    """The stage that applies `combiner` to the members that are `kept`, and not dropped."""
    if (estimator := trainable(combiner)) is not None:
        if not members.is_classifier(estimator):
            raise BadType(f"combiner must be a rule or a classifier, got {combiner!r}")
        stage = CombinerStage if isinstance(estimator, Combiner) else ClassifierStage
        return stage(estimator, classes, salt)
    try:
        rule: Any = as_rule(combiner)
    except BadValue as unknown:
        word = str(combiner).strip().lower().removesuffix("combiner")
        for near in get_close_matches(word, TRAINED, n=1, cutoff=0.75):
            raise BadValue(f"unknown combiner {combiner!r}; did you mean {near!r}?") from None
        raise BadValue(f"{unknown} (the trained combiners are {', '.join(TRAINED)})") from None
    if not all(kept) and len(rule.member_weights or ()) == len(kept):
        rule = replace(rule, weights=[*compress(rule.member_weights, kept)])
    rule.check_fixed(sum(kept))
    rule.check_classes(len(classes))
    return RuleStage(rule, classes, salt)
