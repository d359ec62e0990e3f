"""The rule that a user names, fitted so that it can meet members and labels that are new to it."""

import re
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

import numpy as np
from scipy.special import softmax

from fusionerr.analysis.answers import Decisions
from fusionerr.analysis.comparison import candidates
from fusionerr.analysis.comparison.candidates import Candidate, Fitted, Plurality
from fusionerr.analysis.comparison.members import BestMember, Follow, WithoutWeak
from fusionerr.analysis.comparison.stopping import STOPS, call
from fusionerr.analysis.comparison.table import Comparison
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.fits import consensus
from fusionerr.analysis.prediction.evidence import PRIOR_VOTES, Likelihoods, known_votes
from fusionerr.exceptions import BadValue
from fusionerr.rules.catalog import as_rule
from fusionerr.rules.labels import LabelRule
from fusionerr.rules.stopping import StoppingRule

_CHOICES = ("best_member", "few_members", "without_weak")
_TRAINED = ("weighted_vote", "naive_bayes", "dawid_skene", "bks")
_TRAINED_ON_PROFILES = ("weighted_average", "regression", "decision_templates")
#: How the report's table words the rules whose names it does not spell out.
_WORDED = {"chosen_member": "few_members", "weak_member": "without_weak", "voter": "best_member"}


def named_rule(rule: Any) -> Any:
    """The name of a rule that learns, or else a rule object. A name may be as the table has it."""
    if isinstance(rule, str):
        name = re.sub(r"[- –]", "_", rule.lower())
        name = next((key for words, key in _WORDED.items() if words in name), name)
        if name in (*_CHOICES, *_TRAINED, *_TRAINED_ON_PROFILES):
            return name
        rule = {call(each): each for each in STOPS}.get(rule, name)
    try:
        rule = as_rule(rule)
    except BadValue as unknown:
        learned = ", ".join((*_CHOICES, *_TRAINED, *_TRAINED_ON_PROFILES))
        raise BadValue(f"{unknown} (those that learn are {learned})") from None
    return rule.name if rule.trained else rule


def candidate_for(
    rule: Any, pilot: Ensemble, comparison: Comparison | None, new: Ensemble
) -> Candidate:
    """The candidate for what `named_rule` gives, or else the reason why it does not apply."""
    is_on_votes = not isinstance(rule, str) and (rule.needs_scores or isinstance(rule, LabelRule))
    if pilot.profiles is None and not (is_on_votes or rule in (*_CHOICES, *_TRAINED)):
        raise DoesNotApply("it needs decision profiles of all the items")
    if isinstance(rule, str):
        return _learning(rule, pilot, comparison)
    for size in np.union1d(pilot.sizes, new.sizes).tolist():
        rule.check_fixed(size)
    rule.check_classes(len(new.labels))
    if rule.needs_scores and pilot.scores is None:
        raise DoesNotApply("it needs scores on all the items")
    if rule.member_weights and pilot.named and not new.complete:
        raise DoesNotApply("it needs the same members on all the items")
    if rule.name == "vote" or isinstance(rule, StoppingRule):
        return Plurality()
    if rule.name == "single":
        return candidates.OneVote()
    return (candidates.OnVotes if is_on_votes else candidates.OnSupports)(rule)


def _learning(name: str, pilot: Ensemble, comparison: Comparison | None) -> Candidate:
    if name == "dawid_skene":
        consensus.check_shared_classes(pilot)
        return consensus.Crowd(pilot)
    if comparison is None:
        raise DoesNotApply("it learns from the truths")
    if name in _CHOICES:
        found = comparison.ways | {"best_member": BestMember(comparison.tally)}
    else:
        candidates.check_trainable(pilot)
        found = candidates.combiners(pilot)
    if name not in found:
        raise DoesNotApply("the members have too few of the items each")
    return found[name]


@singledispatch
def fitted_for(candidate: Any, pilot: Ensemble, new: Ensemble) -> Fitted:
    """The candidate fitted on all of the pilot, whose members and labels `new` begins with."""
    return candidate.fit(np.ones(pilot.N, bool))


@fitted_for.register
def _(candidate: WithoutWeak, pilot: Ensemble, new: Ensemble) -> Fitted:
    kept = candidate.fit(np.ones(pilot.N, bool)).members or []
    return Plurality([*kept, *range(len(pilot.members), len(new.members))])


@fitted_for.register
def _(candidate: BestMember, pilot: Ensemble, new: Ensemble) -> Fitted:
    merit = candidate.fit(np.ones(pilot.N, bool)).merit
    usual = np.average(merit, weights=_votes(pilot))
    return Follow(np.append(merit, [usual] * (len(new.members) - len(merit))))


@fitted_for.register
def _(candidate: candidates.NaiveBayes, pilot: Ensemble, new: Ensemble) -> Fitted:
    from fusionerr.combiners import NaiveBayesCombiner

    combiner = NaiveBayesCombiner(classes=np.arange(len(pilot.labels)))
    combiner.fit(candidate.votes, candidate.truth)
    return Likelihoods.of(combiner.priors_, combiner.matrices_, _votes(pilot))


@fitted_for.register
def _(candidate: candidates.Combiner, pilot: Ensemble, new: Ensemble) -> Fitted:
    from fusionerr.combiners import WeightedVoteCombiner

    fitted = candidate.fit(np.ones(pilot.N, bool))
    if not isinstance(combiner := fitted.combiner, WeightedVoteCombiner):
        return _OnKnown(fitted, pilot)
    # The weighted vote is naive Bayes for members whose errors are spread evenly.
    matrices = softmax(combiner.weights_[:, None, None] * np.eye(len(pilot.labels)), axis=2)
    return Likelihoods.of(combiner.priors_, matrices, _votes(pilot))


@fitted_for.register
def _(candidate: consensus.Crowd, pilot: Ensemble, new: Ensemble) -> Fitted:
    """EM learns about new members too, and they start as average ones."""
    some, seen = consensus.sample(new), len(pilot.members)
    votes = known_votes(some, len(pilot.labels))
    others = [p for p in (pilot, pilot.without_truth) if p and p.items is not new.items]
    priors, matrices, _ = consensus.fit(replace(some, votes=votes, labels=pilot.labels), *others)
    average = np.average(matrices[:seen], axis=0, weights=_votes(pilot))
    trust = 1 - PRIOR_VOTES / (_votes(some)[seen:, None, None] + PRIOR_VOTES)
    matrices = matrices[: len(new.members)]
    matrices[seen:] = average + trust * (matrices[seen:] - average)
    return Likelihoods.of(priors, matrices, np.ones(len(matrices)))


@dataclass(frozen=True)
class _OnKnown:
    """A combiner that gives no answer where a member or a label is new to it."""

    fitted: Fitted
    pilot: Ensemble

    def answer(self, items: Ensemble) -> Decisions:
        members, classes = self.pilot.members, len(self.pilot.labels)
        is_known = (items.casters < len(members)) & (items.votes < classes)
        voters = None if items.voters is None else items.voters * is_known
        known = replace(items, votes=items.votes * is_known, voters=voters, members=members)
        found = self.fitted.answer(known)
        answered = np.logical_and.reduceat(is_known, items.starts[:-1])
        return found._replace(first=found.first & answered.repeat(classes))


def _votes(items: Ensemble) -> np.ndarray:
    return np.bincount(items.casters, minlength=len(items.members))
