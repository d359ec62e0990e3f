"""Dawid and Skene's model of the members, and what the votes say without a truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fusionerr.analysis.answers import Decisions
from fusionerr.analysis.ensemble import UNKNOWN, DoesNotApply, Ensemble
from fusionerr.analysis.tally import Tally
from fusionerr.rules import dawid_skene
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.winners import winners

#: With more classes, or fewer items for each, the labels are an open set.
CLASSES, ITEMS_PER_CLASS = 200, 5
#: A step of EM goes through the matrices, and through every vote for every class.
_MATRIX_CELLS, _VOTE_CELLS = 2_000_000, 100_000_000
#: EM learns little more from more votes without a truth: in all, and for each member.
_ENOUGH_VOTES, _VOTES_EACH = 200_000, 100
#: A member is ranked as if it had also cast so many average votes.
_PRIOR_VOTES = 5
# The roundings that a posterior may have gathered.
_ROUNDINGS = 10**6


def check_shared_classes(ensemble: Ensemble) -> None:
    """Say why members' confusions cannot be learned, if they cannot."""
    classes = len(ensemble.labels)
    if not ensemble.named:
        raise DoesNotApply("repeated samples have no names")
    if len(ensemble.members) < 2 or classes < 2:
        raise DoesNotApply("they need two members and two classes")
    if classes > CLASSES:
        raise DoesNotApply(f"there are more than {CLASSES} classes")
    if ITEMS_PER_CLASS * classes > sum(part.N for part in _parts(ensemble)):
        raise DoesNotApply(f"they need {ITEMS_PER_CLASS} items for each class")


@dataclass(frozen=True)
class Crowd:
    """Dawid–Skene as a rule. EM runs on the `known` items together with those to be answered."""

    known: Ensemble

    @staticmethod
    def is_quick(ensemble: Ensemble) -> bool:
        """Whether EM is quick enough for a report."""
        classes, parts = len(ensemble.labels), _parts(ensemble)
        members, votes = np.sum([(len(part.members), len(part.votes)) for part in parts], axis=0)
        return members * classes**2 <= _MATRIX_CELLS and votes * classes <= _VOTE_CELLS

    def fit(self, train: np.ndarray) -> "Crowd":
        return Crowd(self.known.part(np.flatnonzero(train)))

    def answer(self, items: Ensemble) -> Decisions:
        first = winners(fit(items, *_parts(self.known)).posteriors[: items.N], terms=_ROUNDINGS)
        return Decisions.among_classes(items, first)


def sample(items: Ensemble) -> Ensemble:
    """Evenly spaced items with enough votes for EM, which are all of them unless they are many."""
    step = len(items.votes) // max(_ENOUGH_VOTES, _VOTES_EACH * len(items.members))
    return items.part(np.arange(0, items.N, step)) if step > 1 else items


def fit(items: Ensemble, *others: Ensemble) -> dawid_skene.Fit:
    """From all the votes and the truths of the `others`. The items and their members come first."""
    others = tuple(part if part.has_truth else sample(part) for part in others)
    members: dict[str, int] = {}
    labels = {label: code for code, label in enumerate(items.labels)}
    columns, start = [], 0
    for part in (items, *others):
        member = np.array([members.setdefault(name, len(members)) for name in part.members])
        label = np.array([*(labels.get(name, ABSTAIN) for name in part.labels), ABSTAIN])
        columns.append([part.owners + start, member[part.casters], label[part.votes]])
        start += part.N
    votes = np.hstack(columns)
    item, member, label = votes[:, votes[2] != ABSTAIN]
    truth = np.concatenate([np.full(items.N, UNKNOWN), *(part.truth for part in others)])
    return dawid_skene.fit(
        item, member, label, truth, items=start, members=len(members), classes=len(labels)
    )


def agreement(tally: Tally) -> dict[str, float]:
    """Means over the items. A blank agrees with nothing."""
    tally.check_pairs()
    patterns = tally.patterns[tally.patterns.votes > 1]
    alike = (patterns.repeats * patterns.sizes * (patterns.sizes - 1)).sum(axis=1)
    return {
        "pairs": patterns.mean(alike / (patterns.votes * (patterns.votes - 1))),
        "winner_share": patterns.mean(patterns.top / patterns.votes),
        "unanimous": patterns.mean(patterns.top == patterns.votes),
        "tied": patterns.mean(patterns.repeats[:, 0] > 1),
    }


def ranking(tally: Tally) -> list[dict[str, Any]]:
    """The members by the share of their votes that agree with the consensus, the highest first.

    The consensus is Dawid–Skene's where the items share a few classes, and otherwise the other
    members' votes.
    """
    ensemble = tally.ensemble
    if not ensemble.named:
        raise DoesNotApply("repeated samples are all alike")
    tally.check_pairs()
    if len(ensemble.members) < 3:
        raise DoesNotApply("of two members that differ, either may be right")
    if has_confusions(ensemble):
        agrees = fit(*_parts(ensemble)).posteriors[ensemble.owners, ensemble.votes]
    else:
        others = np.maximum(ensemble.sizes - 1, 1)[ensemble.owners]
        agrees = (tally.answers.count[tally.answers.of_vote] - 1) / others
    totals = np.bincount(ensemble.casters, agrees * (ensemble.votes != ABSTAIN)).round(9)
    usual = totals.sum() / len(ensemble.votes)
    merit = (totals + _PRIOR_VOTES * usual) / (tally.member_votes + _PRIOR_VOTES)
    rows = zip(-merit, ensemble.members, totals.tolist(), tally.member_votes.tolist(), strict=True)
    return [
        {"member": name, "agreement": total / votes, "votes": votes}
        for _, name, total, votes in sorted(rows)
    ]


def has_confusions(ensemble: Ensemble) -> bool:
    """Whether the members' confusion matrices can be learned, and are small enough."""
    try:
        check_shared_classes(ensemble)
    except DoesNotApply:
        return False
    return Crowd.is_quick(ensemble)


def _parts(ensemble: Ensemble) -> list[Ensemble]:
    return [ensemble, *filter(None, [ensemble.without_truth])]
