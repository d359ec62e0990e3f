"""The fixed rules and the trained combiners that a report compares, as functions of the items.

A rule may be asked about any items that are coded with the labels and members of those that it was
fitted on. They need no truth, which only sets the worth of the answers.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fusionerr.analysis.answers import Answers, Decisions
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.fits import consensus
from fusionerr.rules.base import Rule
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.labels import LabelRule
from fusionerr.rules.outputs import Labels, Profiles, blocks
from fusionerr.rules.scores import BestScore, ScoredLabels, ScoreVote
from fusionerr.rules.soft import Average, Borda, Maximum, Median, Minimum, Product
from fusionerr.rules.stopping import StoppingRule
from fusionerr.rules.voting import shortlist

#: A rule that is ready to be applied.
Fitted = Callable[[Ensemble], Decisions]
#: Fits a rule on those items of one ensemble that a mask marks.
Candidate = Callable[[np.ndarray], Fitted]

SOFT_RULES = (Minimum(), Maximum(), Average(), Median(), Product(), Borda())
#: The trained combiners.
ON_LABELS = ("weighted_vote", "naive_bayes", "dawid_skene", "bks")
ON_PROFILES = ("weighted_average", "regression", "decision_templates")
#: Sparse votes are spread into a table for the combiners only while it is this small.
SPARSE_CELLS = 5_000_000


@dataclass(frozen=True)
class Plurality:
    """The vote of all members, or of these. An item on which none of them votes gets no answer."""

    members: list[int] | None = None

    def __call__(self, items: Ensemble) -> Decisions:
        taken = None if self.members is None else np.isin(items.casters, self.members)
        return Answers(items).plurality(taken)


def fusing_rules(ensemble: Ensemble) -> dict[str, Rule]:
    """The soft rules and the score rules for which the ensemble has the numbers."""
    rules: list[Rule] = [*SOFT_RULES] * (ensemble.profiles is not None and ensemble.has_truth)
    if ensemble.scores is not None:
        rules += [BestScore()] if has_negative_scores(ensemble) else [BestScore(), ScoreVote()]
    return {rule.name: rule for rule in rules}


def has_negative_scores(ensemble: Ensemble) -> bool:
    """Whether the scores are nearly all below zero, so that their sum favours the rarest answer."""
    scores = ensemble.scores
    return scores is not None and bool(10 * scores[scores > 0].sum() < -scores[scores < 0].sum())


def fixed(rule: Rule) -> Fitted:
    """A rule that has nothing to learn. A stopping rule must be given only the votes it takes."""
    if rule.name == "vote" or isinstance(rule, StoppingRule):
        return Plurality()
    if rule.name == "single":
        return lambda items: Decisions.among_votes(items, np.ones(len(items.votes), bool))
    return partial(_on_votes if reads_votes(rule) else _on_supports, rule)


def reads_votes(rule: Any) -> bool:
    """Whether this is a fixed rule on labels or scores."""
    return isinstance(rule, LabelRule) or getattr(rule, "needs_scores", False)


def _on_supports(rule: Rule, items: Ensemble) -> Decisions:
    assert items.profiles is not None
    parts = (items.profiles[rows] for rows in blocks(items.N, items.profiles[0].size))
    first = [rule.winners(Profiles.by_item(part.astype(float))) for part in parts]
    return Decisions.among_classes(items, np.concatenate(first))


def _on_votes(rule: Rule, items: Ensemble) -> Decisions:
    """Best-of-n follows one vote, and the other rules choose an answer."""

    def winning(places: np.ndarray) -> np.ndarray:
        outputs: Any = Labels(items.votes[places], max(len(items.labels), 1))
        if rule.needs_scores:
            outputs = scored_labels(items, places)
        elif rule.sparse:
            outputs = Labels(shortlist(outputs.codes)[0], outputs.L)
        if isinstance(rule, BestScore):
            return outputs.tops()
        return np.take_along_axis(rule.winners(outputs), outputs.codes, axis=1)

    won = items.votes != ABSTAIN
    for _, places in items.by_size():
        for rows in blocks(*places.shape):
            won[places[rows]] &= winning(places[rows])
    if isinstance(rule, BestScore):
        return Decisions.among_votes(items, won)
    answers = Answers(items)
    return answers.decide(answers.totals(won) > 0)


def scored_labels(ensemble: Ensemble, places: np.ndarray) -> ScoredLabels:
    """The votes at these places (items, L), with each item's answers numbered from 0."""
    assert ensemble.scores is not None
    codes = shortlist(ensemble.votes[places])[0]
    return ScoredLabels(codes, max(int(codes.max()) + 1, 1), ensemble.scores[places])


def trainable(known: Ensemble) -> list[str]:
    """The names of the combiners that can be trained, or else the reason why none can."""
    if known.named and not known.has_truth:
        raise DoesNotApply("they need the true labels")
    if reason := consensus.unshared_classes(known):
        raise DoesNotApply(reason)
    if (known.truth == known.truth[0]).all():
        raise DoesNotApply("they would only learn that every item has the same truth")
    # The supervised ones need enough items with a truth, and votes that fit a table.
    supervised = known.complete or len(known.members) * known.N <= SPARSE_CELLS
    supervised &= consensus.ITEMS_PER_CLASS * len(known.labels) <= known.N
    applies = dict.fromkeys(ON_LABELS, supervised)
    applies |= {"dawid_skene": consensus.has_confusions(known), "bks": supervised & known.complete}
    applies |= dict.fromkeys(ON_PROFILES, supervised and known.profiles is not None)
    if not any(applies.values()):
        raise DoesNotApply("the members are too many and too sparse")
    return [name for name in applies if applies[name]]


def trained(name: str, ensemble: Ensemble, train: np.ndarray) -> Fitted:
    """A combiner by its name, fitted on the items that `train` marks."""
    known = ensemble.part(train)
    if name == "dawid_skene":
        return lambda items: consensus.crowd_rule(known, items)(items)
    from fusionerr.combiners.base import best_classes
    from fusionerr.combiners.labels import best_classes_in_parts

    # Naive Bayes's confusion matrices may take gigabytes, so they are not all held at once.
    if name == "naive_bayes":
        classes = np.arange(len(known.labels))
        best = partial(best_classes_in_parts, known.table, known.truth, classes=classes)
    else:
        best = partial(best_classes, estimator(name, known))

    def answer(items: Ensemble) -> Decisions:
        """There is no answer where a member or a label is new to the combiner."""
        is_known = (items.casters < len(known.members)) & (items.votes < len(known.labels))
        voters = None if items.voters is None else items.voters * is_known
        seen = replace(items, votes=items.votes * is_known, voters=voters, members=known.members)
        is_answered = np.logical_and.reduceat(is_known, items.starts[:-1])
        return Decisions.among_classes(items, best(_outputs(name, seen)) & is_answered[:, None])

    return answer


def estimator(name: str, known: Ensemble) -> Any:
    """The estimator of `fusionerr.combiners` with this name, fitted on all these items."""
    from fusionerr.combiners.stages import TRAINED

    combiner = TRAINED[name](classes=np.arange(len(known.labels)), random_state=0)
    return combiner.fit(_outputs(name, known), known.truth)


def _outputs(name: str, items: Ensemble) -> Any:
    return items.table if name in ON_LABELS else items.profiles
