"""The fixed rules and the trained combiners that a report compares, as functions of the items.

A rule may be asked about any items that are coded with the labels and members of those that it was
fitted on. They need no truth, which only sets the worth of the answers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fusionerr.analysis.answers import Answers, Decisions
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.fits import consensus
from fusionerr.rules.base import Rule
from fusionerr.rules.coding import ABSTAIN, shortlist
from fusionerr.rules.labels import LabelRule
from fusionerr.rules.outputs import Labels, Profiles, blocks
from fusionerr.rules.scores import BestScore, ScoredLabels, ScoreVote
from fusionerr.rules.soft import Average, Borda, Maximum, Median, Minimum, Product
from fusionerr.rules.stopping import StoppingRule
from fusionerr.rules.winners import safe_log, winners
from fusionerr.special.core.splitmix import scramble

#: A rule that is ready to be applied.
Fitted = Callable[[Ensemble], Decisions]
#: Fits a rule on those items of one ensemble that a mask marks.
Candidate = Callable[[np.ndarray], Fitted]

SOFT_RULES = (Minimum(), Maximum(), Average(), Median(), Product(), Borda())
#: The trained combiners of decision profiles.
ON_PROFILES = ("weighted_average", "regression", "decision_templates")
# The most cells that naive Bayes's confusion matrices may have.
_MATRIX_CELLS = 10**8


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
    if (scores := ensemble.scores) is not None:
        # Where the scores are nearly all below zero, their sum would favour the rarest answer.
        are_negative = 10 * scores[scores > 0].sum() < -scores[scores < 0].sum()
        rules += [BestScore()] if are_negative else [BestScore(), ScoreVote()]
    return {rule.name: rule for rule in rules}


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
            outputs = Labels(shortlist(outputs.codes), outputs.L)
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
    codes = shortlist(ensemble.votes[places])
    return ScoredLabels(codes, max(int(codes.max()) + 1, 1), ensemble.scores[places])


def trainable(known: Ensemble) -> list[str]:
    """The names of the combiners that can be trained, or else the reason why none can."""
    if known.named and not known.has_truth:
        raise DoesNotApply("they need the true labels")
    if reason := consensus.unshared_classes(known):
        raise DoesNotApply(reason)
    if (known.truth == known.truth[0]).all():
        raise DoesNotApply("they would only learn that every item has the same truth")
    # Only Dawid–Skene counts the items without a truth.
    enough = consensus.ITEMS_PER_CLASS * len(known.labels) <= known.N
    applies = {
        "weighted_vote": enough,
        "naive_bayes": enough and len(known.members) * len(known.labels) ** 2 <= _MATRIX_CELLS,
        "dawid_skene": consensus.has_confusions(known),
        "bks": enough and known.complete,
    } | dict.fromkeys(ON_PROFILES, enough and known.profiles is not None)
    if not any(applies.values()):
        raise DoesNotApply("the members are too many and too sparse")
    return [name for name in applies if applies[name]]


def trained(name: str, ensemble: Ensemble) -> Candidate:
    """A combiner by its name."""
    return lambda train: ON_LABELS.get(name, partial(_on_profiles, name))(ensemble.part(train))


def _on_profiles(name: str, known: Ensemble) -> Fitted:
    from fusionerr.combiners.base import best_classes
    from fusionerr.combiners.stages import TRAINED

    combiner = TRAINED[name](classes=np.arange(len(known.labels)), random_state=0)
    best: Any = partial(best_classes, combiner.fit(known.profiles, known.truth))
    return lambda items: Decisions.among_classes(items, best(items.profiles))


def _weighted_vote(known: Ensemble) -> Fitted:
    """A member that is new has the accuracy of all the votes together."""
    classes, right = len(known.labels), known.member_totals()[0]
    wrong = np.bincount(known.casters, known.votes != ABSTAIN, len(right)) - right
    right, wrong = (np.append(each, each.sum()) for each in (right, wrong))
    weights = np.log(np.maximum(right * (classes - 1), 0.5) / np.maximum(wrong, 0.5))
    priors = safe_log(np.bincount(known.truth, minlength=classes) / known.N)
    return lambda items: Decisions.by_scores(items, _by_class(items, weights, classes) + priors)


def _naive_bayes(known: Ensemble) -> Fitted:
    priors, matrices = consensus.confusions(known)
    matrices += 1 / len(priors)
    return consensus.Likelihoods(priors, matrices, known.member_totals()[1])


def _bks(known: Ensemble) -> Fitted:
    """The class seen most often with the very same votes, or failing one such class the vote."""

    def hashes(items: Ensemble) -> np.ndarray:
        words = scramble(items.casters * np.int64(2**32) + items.votes)
        return np.add.reduceat(words, items.starts[:-1])

    cells, cell = np.unique(hashes(known), return_inverse=True)
    counts = np.zeros((len(cells), len(known.labels)), np.int32)
    np.add.at(counts, (cell, known.truth), 1)

    def answer(items: Ensemble) -> Decisions:
        at = cells.searchsorted(keys := hashes(items)).clip(max=len(cells) - 1)
        is_decided = (cells[at] == keys) & (winners(counts[at]).sum(axis=1) == 1)
        votes = _by_class(items, np.ones(1), len(known.labels))
        return Decisions.by_scores(items, np.where(is_decided[:, None], counts[at], votes))

    return answer


def _by_class(items: Ensemble, weights: np.ndarray, classes: int) -> np.ndarray:
    """For each item and each of the first so many labels, the total weight of its voters."""
    cells = items.owners * (classes + 1) + consensus.known_votes(items, classes) - ABSTAIN
    totals = np.bincount(cells, items.by_member(weights), items.N * (classes + 1))
    return totals.reshape(items.N, -1)[:, 1:]


#: The combiners of labels answer as those of `fusionerr.combiners` do by default. Unlike those,
#: they take sparse votes and new members, and do not wait for scikit-learn to load.
ON_LABELS: dict[str, Callable[[Ensemble], Fitted]] = {
    "weighted_vote": _weighted_vote,
    "naive_bayes": _naive_bayes,
    "dawid_skene": lambda known: lambda items: consensus.crowd_rule(known, items)(items),
    "bks": _bks,
}
