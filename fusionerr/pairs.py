"""Which rules can be applied under which models. Formulas and simulation both go by this."""

import numpy as np

from fusionerr.arguments.parameters import is_numeric
from fusionerr.exceptions import spelled
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.rules.soft import Pool

#: One trial is held in memory at once, so this bounds the memory.
MOST_SIMULATED = 10**7


def mismatch(rule: Rule, model: Model) -> str:
    """Why the rule has no meaning under the model, and what has; or nothing."""
    applied = rule.simplest()
    if rule.needs_scores and not model.scored:
        return (
            f"rule {rule} needs a score for every vote, which {model.family} does not give; use "
            "'vote', or put a model of labels in "
            + spelled("fe.Scored(model, right=..., wrong=...)")
        )
    if rule.needs_priors and not (model.has_priors and model.classes == 2):
        fault = "there are more" if model.has_priors else "one class is always the true one"
        return (
            f"rule {rule} needs two classes of items, and under {model.family} {fault}; "
            f"use 'vote', or {spelled('fe.Detectors')}"
        )
    if rule.trained and isinstance(rule, Pool):
        if model.outputs == "supports" and not (model.alike or model.least_squares):
            return (
                f"rule {rule} takes its weights from the covariance of the members' outputs, which "
                f"{model.family} does not tell; use 'average', or give the weights"
            )
    elif rule.trained and model.voters.evidence is None:
        return (
            f"rule {rule} takes its weights from a model of labels that tells its members' "
            f"accuracies, got {model}; use 'vote', or give the weights"
        )
    if not isinstance(applied, Pool):
        return ""
    if model.outputs != "supports":
        return (
            f"rule {rule} fuses degrees of support, and the members of {model.family} "
            f"give only labels; use 'vote', or a soft model such as {spelled('fe.Normal')}"
        )
    if needs_bounds(rule) and not model.bounded:
        return (
            f"rule {rule} needs outputs between 0 and 1, and those of {model} can leave that "
            f"range; {spelled('fe.Clipped(model)')} cuts them to it"
        )
    return ""


def needs_bounds(rule: Rule) -> bool:
    """Whether outputs must lie in [0, 1]. In `mismatch`, nothing else turns on floats."""
    return isinstance(applied := rule.simplest(), Pool) and applied.logarithmic


def most_simulated(model: Model) -> int:
    """The largest L that can be simulated."""
    profiles = model.outputs == "supports" and not model.complementary
    return MOST_SIMULATED // (model.classes if profiles else 1)


def advice(model: Model) -> str:
    """The end of a message that refuses an exact answer for a pair that has a meaning."""
    L, most = model.L, most_simulated(model)
    if is_numeric(L) and np.any(most < L):
        return f", and simulation takes at most {most:,} members"
    return f"; {spelled('fe.simulate')} estimates it"
