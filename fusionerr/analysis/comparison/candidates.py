"""The rules that a report compares, behind one interface: `fit` on some items, `answer` others.

A candidate is made for one ensemble. The items that it answers may be any that are coded with that
ensemble's labels and members, and they need no truth.
"""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from fusionerr.analysis.answers import Answers, Decisions
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.fits.consensus import ITEMS_PER_CLASS, Crowd, check_shared_classes
from fusionerr.rules.base import Rule
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.labels import LabelRule
from fusionerr.rules.outputs import Labels, Profiles, blocks
from fusionerr.rules.scores import BestScore, ScoredLabels, ScoreVote
from fusionerr.rules.soft import Average, Borda, Maximum, Median, Minimum, Product
from fusionerr.rules.voting import shortlist

SOFT_RULES = (Minimum(), Maximum(), Average(), Median(), Product(), Borda())
SCORE_RULES = (BestScore(), ScoreVote())
#: Sparse votes are spread into a table for the combiners only while it is this small.
SPARSE_CELLS = 5_000_000


class Fitted(Protocol):
    """A rule that is ready to be applied."""

    def answer(self, items: Ensemble) -> Decisions:
        """What comes first on each item. The truths, if any, only set the options' worth."""


class Candidate(Protocol):
    """A row of the report's table."""

    def fit(self, train: np.ndarray) -> Fitted:
        """Learn from the truths of the ensemble's items that the mask `train` marks."""


class Fixed:
    """A rule that has nothing to learn."""

    def fit(self, train: np.ndarray) -> Self:
        return self


class OneVote(Fixed):
    """One of the item's votes, drawn at random."""

    def answer(self, items: Ensemble) -> Decisions:
        return Decisions.among_votes(items, np.ones(len(items.votes), bool))


@dataclass(frozen=True)
class Plurality(Fixed):
    """The vote of all members, or of these. An item on which none of them votes gets no answer."""

    members: list[int] | None = None

    def answer(self, items: Ensemble) -> Decisions:
        taken = None if self.members is None else np.isin(items.casters, self.members)
        return Answers(items).plurality(taken)


@dataclass(frozen=True)
class OnSupports(Fixed):
    """A soft rule on the decision profiles."""

    rule: Rule

    def answer(self, items: Ensemble) -> Decisions:
        assert items.profiles is not None
        parts = (items.profiles[rows] for rows in blocks(items.N, items.profiles[0].size))
        first = [self.rule.winners(Profiles.by_item(part.astype(float))) for part in parts]
        return Decisions.among_classes(items, np.concatenate(first))


@dataclass(frozen=True)
class OnVotes(Fixed):
    """A rule on labels or scores. Best-of-n follows one vote, and the others choose an answer."""

    rule: Rule

    def answer(self, items: Ensemble) -> Decisions:
        follows_a_vote, won = isinstance(self.rule, BestScore), np.empty(len(items.votes), bool)
        for _, places in items.by_size():
            for rows in blocks(*places.shape):
                scored = self._outputs(items, places[rows])
                won[places[rows]] = (
                    scored.tops()
                    if follows_a_vote
                    else np.take_along_axis(self.rule.winners(scored), scored.codes, axis=1)
                )
        won &= items.votes != ABSTAIN
        if follows_a_vote:
            return Decisions.among_votes(items, won)
        answers = Answers(items)
        return answers.decide(np.bincount(answers.of_vote[won], minlength=len(answers.count)) > 0)

    def _outputs(self, items: Ensemble, places: np.ndarray) -> Any:
        if not isinstance(self.rule, LabelRule):
            return scored_labels(items, places)
        if self.rule.sparse:
            return Labels(shortlist(items.votes[places])[0], places.shape[1])
        return Labels(items.votes[places], max(len(items.labels), 1))


@dataclass(frozen=True)
class Combiner:
    """A trained combiner of `fusionerr.combiners`, by its class."""

    ensemble: Ensemble
    estimator: Any

    def fit(self, train: np.ndarray) -> "FittedCombiner":
        combiner = self.estimator(classes=np.arange(len(self.ensemble.labels)), random_state=0)
        outputs = _outputs(combiner, self.ensemble)
        return FittedCombiner(combiner.fit(outputs[train], self.ensemble.truth[train]))


@dataclass(frozen=True)
class FittedCombiner:
    combiner: Any

    def answer(self, items: Ensemble) -> Decisions:
        from fusionerr.combiners.base import best_classes

        first = best_classes(self.combiner, _outputs(self.combiner, items))
        return Decisions.among_classes(items, first)


@dataclass(frozen=True)
class NaiveBayes:
    """It keeps the training votes and not the confusion matrices, which may take gigabytes."""

    votes: np.ndarray
    truth: np.ndarray

    def fit(self, train: np.ndarray) -> Fitted:
        return NaiveBayes(self.votes[train], self.truth[train])

    def answer(self, items: Ensemble) -> Decisions:
        from fusionerr.combiners.labels import best_classes_in_parts

        first = best_classes_in_parts(
            self.votes, self.truth, _table(items), np.arange(len(items.labels))
        )
        return Decisions.among_classes(items, first)


def fusing_rules(ensemble: Ensemble) -> dict[str, Rule]:
    """The soft rules and the score rules for which the ensemble has the numbers."""
    soft = SOFT_RULES if ensemble.profiles is not None and ensemble.has_truth else ()
    scored = () if ensemble.scores is None else SCORE_RULES
    rules = {rule.name: rule for rule in (*soft, *scored)}
    if has_negative_scores(ensemble):
        del rules[ScoreVote.name]
    return rules


def has_negative_scores(ensemble: Ensemble) -> bool:
    """Whether the scores are nearly all below zero, so that their sum favours the rarest answer."""
    scores = ensemble.scores
    return scores is not None and bool(10 * scores[scores > 0].sum() < -scores[scores < 0].sum())


def scored_labels(ensemble: Ensemble, places: np.ndarray) -> ScoredLabels:
    """The votes at these places (items, L), with each item's answers numbered from 0."""
    assert ensemble.scores is not None
    codes = shortlist(ensemble.votes[places])[0]
    return ScoredLabels(codes, max(int(codes.max()) + 1, 1), ensemble.scores[places])


def check_trainable(ensemble: Ensemble) -> None:
    """Say why no combiner can be trained, if none can."""
    if ensemble.named and not ensemble.has_truth:
        raise DoesNotApply("they need the true labels")
    check_shared_classes(ensemble)
    if (ensemble.truth == ensemble.truth[0]).all():
        raise DoesNotApply("they would only learn that every item has the same truth")
    if not (_can_supervise(ensemble) or Crowd.is_quick(ensemble)):
        raise DoesNotApply("the members are too many and too sparse")


def combiners(ensemble: Ensemble) -> dict[str, Candidate]:
    """The trained combiners that apply to the ensemble, by name."""
    from fusionerr.combiners.labels import LabelCombiner
    from fusionerr.combiners.stages import TRAINED

    found: dict[str, Candidate] = {}
    if _can_supervise(ensemble):
        for name, estimator in TRAINED.items():
            if issubclass(estimator, LabelCombiner) or ensemble.profiles is not None:
                found[name] = Combiner(ensemble, estimator)
        found["naive_bayes"] = NaiveBayes(_table(ensemble), ensemble.truth)
        if not ensemble.complete:
            del found["bks"]
    if Crowd.is_quick(ensemble):
        return found | {"dawid_skene": Crowd(ensemble)}
    return {name: each for name, each in found.items() if name != "dawid_skene"}


def _can_supervise(ensemble: Ensemble) -> bool:
    """Whether the items with a truth are enough by themselves, and their votes fit a table."""
    fits = ensemble.complete or len(ensemble.members) * ensemble.N <= SPARSE_CELLS
    return fits and ITEMS_PER_CLASS * len(ensemble.labels) <= ensemble.N


def _outputs(combiner: Any, items: Ensemble) -> Any:
    from fusionerr.combiners.labels import LabelCombiner

    return _table(items) if isinstance(combiner, LabelCombiner) else items.profiles


def _table(ensemble: Ensemble) -> np.ndarray:
    if ensemble.complete:
        return ensemble.table
    table = np.full((ensemble.N, len(ensemble.members)), ABSTAIN, ensemble.votes.dtype)
    table[ensemble.owners, ensemble.voters] = ensemble.votes
    return table
