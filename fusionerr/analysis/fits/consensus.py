"""Dawid and Skene's model of the members, and what the votes say without a truth."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from fusionerr.analysis.answers import Decisions
from fusionerr.analysis.ensemble import UNKNOWN, DoesNotApply, Ensemble
from fusionerr.analysis.tally import Tally
from fusionerr.rules import dawid_skene
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.winners import safe_log

#: With more classes, or fewer items for each, the labels are an open set.
CLASSES, ITEMS_PER_CLASS = 200, 5
#: A step of EM goes through the matrices, and through every vote for every class.
_MATRIX_CELLS, _VOTE_CELLS = 2_000_000, 100_000_000
#: EM learns little more from more votes without a truth: in all, and for each member.
_ENOUGH_VOTES, _VOTES_EACH = 200_000, 100
#: A member is judged as if it had also cast so many average votes.
PRIOR_VOTES = 5


def unshared_classes(ensemble: Ensemble) -> str | None:
    """Why the members' confusion matrices cannot be learned, if they cannot."""
    classes = len(ensemble.labels)
    if not ensemble.named:
        return "repeated samples have no names"
    if len(ensemble.members) < 2 or classes < 2:
        return "they need two members and two classes"
    if classes > CLASSES:
        return f"there are more than {CLASSES} classes"
    is_small = ITEMS_PER_CLASS * classes > sum(part.N for part in _parts(ensemble))
    return f"they need {ITEMS_PER_CLASS} items for each class" if is_small else None


def has_confusions(ensemble: Ensemble) -> bool:
    """Whether the matrices can be learned, and EM is quick enough for a report."""
    classes, parts = len(ensemble.labels), _parts(ensemble)
    members, votes = np.sum([(len(part.members), len(part.votes)) for part in parts], axis=0)
    is_quick = members * classes**2 <= _MATRIX_CELLS and votes * classes <= _VOTE_CELLS
    return is_quick and not unshared_classes(ensemble)


def confusions(known: Ensemble) -> tuple[np.ndarray, np.ndarray]:
    """The number of items in each class, and of votes by member, true class and class said."""
    c, cast = len(known.labels), known.votes != ABSTAIN
    cells = (known.casters * np.int64(c) + known.truth[known.owners]) * c + known.votes * cast
    counts = np.bincount(cells, cast, len(known.members) * c * c)
    return np.bincount(known.truth, minlength=c), counts.reshape(-1, c, c)


class Likelihoods:
    """The rule of naive Bayes, from `priors` and `matrices[member][true][said]`, in any units.

    A member that is new to it is the average one, weighted by their `votes`. A blank tells
    nothing, and nor does a label that is new to it.
    """

    def __init__(self, priors: np.ndarray, matrices: np.ndarray, votes: np.ndarray) -> None:
        self.priors, (members, c, _) = safe_log(priors / priors.sum()), matrices.shape
        # The matrices may be large, so they are copied only once. The first row is for a blank.
        self.effects = effects = np.ones((members + 1, c + 1, c))
        np.divide(matrices.swapaxes(1, 2), matrices.sum(axis=2)[:, None], out=effects[:-1, 1:])
        effects[-1] = np.tensordot(votes / votes.sum(), effects[:-1], 1)
        np.log(effects, out=effects)

    def scores(self, items: Ensemble) -> np.ndarray:
        """The log-likelihoods by class and item, since NumPy is slow along a short last axis."""
        members, rows, classes = self.effects.shape
        cells = items.by_member(np.arange(members, dtype=np.int32) * rows - ABSTAIN)
        cells += known_votes(items, classes)
        parts = np.ones(len(cells)), cells, items.starts.astype(np.int32)
        votes = scipy.sparse.csr_array(parts, (items.N, members * rows))
        totals = votes @ self.effects.reshape(-1, classes)
        return np.add(totals.T, self.priors[:, None], order="C")

    def __call__(self, items: Ensemble) -> Decisions:
        return Decisions.by_scores(items, self.scores(items).T)


def crowd_rule(known: Ensemble, new: Ensemble) -> Likelihoods:
    """Dawid–Skene for the `new` items, whose members and labels begin with the `known` ones.

    EM runs on both, so it learns about new members too. They are drawn towards the average one.
    """
    some, seen = sample(new), len(known.members)
    some = replace(some, votes=known_votes(some, len(known.labels)), labels=known.labels)
    others = [part for part in _parts(known) if part.items is not new.items]
    priors, matrices, _ = _fit(some, *others)
    matrices = matrices[: len(new.members)]
    average = np.average(matrices[:seen], axis=0, weights=known.member_totals()[1])
    trust = 1 - PRIOR_VOTES / (some.member_totals()[1][seen:, None, None] + PRIOR_VOTES)
    matrices[seen:] = average + trust * (matrices[seen:] - average)
    return Likelihoods(priors, matrices, np.ones(len(matrices)))


def known_votes(items: Ensemble, classes: int) -> np.ndarray:
    """The votes, with a blank for each label after the first so many."""
    votes = items.votes
    return votes if len(items.labels) == classes else np.where(votes < classes, votes, ABSTAIN)


def sample(items: Ensemble) -> Ensemble:
    """Evenly spaced items with enough votes to learn from: all, unless they are many."""
    step = len(items.votes) // max(_ENOUGH_VOTES, _VOTES_EACH * len(items.members))
    return items.part(np.arange(0, items.N, step)) if step > 1 else items


def _fit(items: Ensemble, *others: Ensemble) -> dawid_skene.Fit:
    """From all the votes and the truths of the `others`. The items and their members come first."""
    others = tuple(part if part.has_truth else sample(part) for part in others)
    members: dict[str, int] = {}
    labels = {label: code for code, label in enumerate(items.labels)}
    columns, start = [], 0
    for part in (items, *others):
        member = np.array([members.setdefault(name, len(members)) for name in part.members])
        label = np.array([*(labels.get(name, ABSTAIN) for name in part.labels), ABSTAIN])
        cast = np.flatnonzero((said := label[part.votes]) != ABSTAIN)
        columns.append([part.owners[cast] + start, part.by_member(member)[cast], said[cast]])
        start += part.N
    item, member, label = map(np.concatenate, zip(*columns, strict=True))
    truth = np.concatenate([np.full(items.N, UNKNOWN), *(part.truth for part in others)])
    return dawid_skene.fit(item, member, label, truth, members=len(members), classes=len(labels))


def agreement(tally: Tally) -> dict[str, float]:
    """Means over the items. A blank agrees with nothing."""
    tally.check_pairs()
    patterns = tally.patterns[tally.patterns.votes > 1]
    alike = patterns.answers.sums(patterns.groups * (patterns.groups - 1))
    return {
        "pairs": patterns.mean(alike / (patterns.votes * (patterns.votes - 1))),
        "winner_share": patterns.mean(patterns.top / patterns.votes),
        "unanimous": patterns.mean(patterns.top == patterns.votes),
        "tied": patterns.mean(patterns.answers.sums(patterns.answers.plurality().first) > 1),
    }


def ranking(tally: Tally) -> list[dict[str, Any]]:
    """The members by the share of their votes that agree with the consensus, the highest first.

    The consensus is Dawid–Skene's where the items share a few classes, and otherwise the other
    members' votes.
    """
    ensemble = tally.ensemble
    tally.check_pairs(by_name=True)
    if len(ensemble.members) < 3:
        raise DoesNotApply("of two members that differ, either may be right")
    if has_confusions(ensemble):
        agrees = _fit(*_parts(ensemble)).posteriors[ensemble.owners, ensemble.votes]
    else:
        others = np.maximum(ensemble.sizes - 1, 1)[ensemble.owners]
        agrees = (tally.answers.count[tally.answers.of_vote] - 1) / others
    totals = np.bincount(ensemble.casters, agrees * (ensemble.votes != ABSTAIN)).round(9)
    usual = totals.sum() / len(ensemble.votes)
    merit = (totals + PRIOR_VOTES * usual) / (tally.member_votes + PRIOR_VOTES)
    columns = -merit, ensemble.members, totals.tolist(), tally.member_votes.tolist()
    rows = sorted(zip(*columns, strict=True))
    return [{"member": name, "agreement": total / n, "votes": n} for _, name, total, n in rows]


def _parts(ensemble: Ensemble) -> list[Ensemble]:
    return [ensemble, *filter(None, [ensemble.without_truth])]
