"""The rule that a user names, fitted so that it can meet members and labels that are new to it."""

import re
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from fusionerr.analysis.comparison import candidates
from fusionerr.analysis.comparison.candidates import ON_LABELS, ON_PROFILES, Candidate, Fitted
from fusionerr.analysis.comparison.members import CHOICES
from fusionerr.analysis.comparison.stopping import STOPS
from fusionerr.analysis.comparison.table import Comparison
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.fits import consensus
from fusionerr.exceptions import BadValue
from fusionerr.rules.catalog import as_rule

_LEARNING = (*CHOICES, *ON_LABELS, *ON_PROFILES)
#: How the report's table words the rules whose names it does not spell out.
_WORDED = {"chosen_member": "few_members", "weak_member": "without_weak", "voter": "best_member"}


def named_rule(rule: Any) -> Any:
    """The name of a rule that learns, or else a rule object. A name may be as the table has it."""
    if isinstance(rule, str):
        name = re.sub(r"[- –]", "_", rule.lower())
        name = next((key for words, key in _WORDED.items() if words in name), name)
        if name in _LEARNING:
            return name
        rule = STOPS[rule][0] if rule in STOPS else name
    try:
        rule = as_rule(rule)
    except BadValue as unknown:
        raise BadValue(f"{unknown} (those that learn are {', '.join(_LEARNING)})") from None
    return rule.name if rule.trained else rule


def check_outputs(rule: Any, pilot: Ensemble, new: Ensemble) -> None:
    """Say why the rule cannot read these items, if it cannot."""
    if pilot.profiles is None and not (candidates.reads_votes(rule) or rule in CHOICES + ON_LABELS):
        raise DoesNotApply("it needs decision profiles of all the items")
    if isinstance(rule, str):
        return
    for size in np.union1d(pilot.sizes, new.sizes).tolist():
        rule.check_fixed(size)
    rule.check_classes(len(new.labels))
    if rule.needs_scores and pilot.scores is None:
        raise DoesNotApply("it needs scores on all the items")
    if rule.member_weights and pilot.named and not new.complete:
        raise DoesNotApply("it needs the same members on all the items")


def candidate_for(rule: Any, comparison: Comparison) -> Candidate:
    """The candidate for what `named_rule` gives, or else the reason why it cannot be learned."""
    pilot = comparison.ensemble
    if not isinstance(rule, str):
        return lambda train: candidates.fixed(rule)
    if rule == "dawid_skene":
        if reason := consensus.unshared_classes(pilot):
            raise DoesNotApply(reason)
    elif not pilot.is_judged:
        raise DoesNotApply("it learns from the truths")
    elif rule not in (comparison.selector.ways if rule in CHOICES else candidates.trainable(pilot)):
        raise DoesNotApply("the members have too few of the items each")
    if rule in CHOICES:
        return getattr(comparison.selector, rule)
    return partial(candidates.trained, rule, pilot)


def fitted_for(rule: Any, candidate: Candidate, pilot: Ensemble, new: Ensemble) -> Fitted:
    """The rule fitted on all of the pilot, whose members and labels `new` begins with."""
    if rule == "dawid_skene":
        return consensus.crowd_rule(pilot, new)
    if rule in ("naive_bayes", "weighted_vote"):
        found, alike = candidates.estimator(rule, pilot), np.eye(len(pilot.labels))
        if rule == "weighted_vote":
            # It is naive Bayes for members whose errors are spread evenly.
            found.matrices_ = softmax(found.weights_[:, None, None] * alike, axis=2)
        return consensus.Likelihoods(found.priors_, found.matrices_, pilot.member_totals()[1])
    fitted: Any = candidate(np.ones(pilot.N, bool))
    if rule == "without_weak":
        return candidates.Plurality([*fitted.members, *range(len(pilot.members), len(new.members))])
    return fitted
