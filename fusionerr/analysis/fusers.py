"""The rules that need more than counts: soft rules on profiles, and trained combiners."""

from collections.abc import Iterator

import numpy as np

from fusionerr.analysis.consensus import Crowd, check_shared_classes
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.folds import FOLDS, Folds
from fusionerr.analysis.tally import Tally
from fusionerr.arguments.ties import OPPOSITE, Ties, loss
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.outputs import Profiles, blocks, of_truth
from fusionerr.rules.soft import Average, Maximum, Median, Minimum, Product

SOFT_RULES = (Minimum(), Maximum(), Average(), Median(), Product())
#: Sparse votes are spread into a table for the combiners only while it is this small.
SPARSE_CELLS = 5_000_000

#: Each rule's expected error on each item.
Losses = dict[str, np.ndarray]


def soft_losses(ensemble: Ensemble) -> dict[Ties, Losses]:
    """The soft rules on the decision profiles, if there are any, by treatment of ties."""
    losses: dict[Ties, Losses] = {ties: {} for ties in OPPOSITE}
    if ensemble.profiles is None or not ensemble.has_truth:
        return losses
    parts = [ensemble.profiles[rows] for rows in blocks(ensemble.N, ensemble.profiles[0].size)]
    for rule in SOFT_RULES:
        leaders = np.concatenate([rule.winners(Profiles.by_item(p.astype(float))) for p in parts])
        for ties in losses:
            losses[ties][rule.name] = _losses(leaders, ensemble.truth, ties)
    return losses


def check_trainable(tally: Tally) -> None:
    """Say why no combiner can be trained, if none can."""
    ensemble = tally.ensemble
    if ensemble.named and not ensemble.has_truth:
        raise DoesNotApply("they need the true labels")
    check_shared_classes(ensemble)
    if not (_can_supervise(ensemble) or Crowd.fits(ensemble)):
        raise DoesNotApply("the members are too many and too sparse")


def trained_losses(tally: Tally, folds: Folds, ties: Ties) -> Losses:
    """Each combiner on items whose truths it has not seen."""
    ensemble = tally.ensemble
    fold = folds.deal(FOLDS)
    cast = (tally.patterns.blank < tally.patterns.votes)[tally.place]
    if len(np.unique(fold[cast])) < 2:
        raise DoesNotApply("the items are too few or too alike to split")
    votes = _table(ensemble) if _can_supervise(ensemble) else None
    crowd = Crowd(ensemble) if Crowd.fits(ensemble) else None
    losses: Losses = {}
    for test in (fold == held_out for held_out in np.unique(fold)):
        for name, leaders in _trained_leaders(ensemble, votes, crowd, test):
            each = losses.setdefault(name, np.empty(ensemble.N))
            each[test] = _losses(leaders, ensemble.truth[test], ties)
    return losses


def _trained_leaders(
    ensemble: Ensemble, votes: np.ndarray | None, crowd: Crowd | None, test: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """The classes that each combiner puts first on the items that are held out."""
    from fusionerr.combiners.base import LabelCombiner, leaders
    from fusionerr.combiners.naive_bayes import leaders_in_parts
    from fusionerr.combiners.stages import TRAINED

    classes, truth = np.arange(len(ensemble.labels)), ensemble.truth[~test]
    for name, kind in TRAINED.items():
        outputs = votes if issubclass(kind, LabelCombiner) else ensemble.profiles
        if name == "dawid_skene":
            if crowd:
                yield name, crowd.leaders(hidden=test)[test]
        elif votes is None or outputs is None or (name == "bks" and not ensemble.complete):
            continue
        elif name == "naive_bayes":
            yield name, leaders_in_parts(outputs[~test], truth, outputs[test], classes)
        else:
            combiner = kind(classes=classes, random_state=0).fit(outputs[~test], truth)
            yield name, leaders(combiner, outputs[test])


def _can_supervise(ensemble: Ensemble) -> bool:
    """Whether the items with a truth are enough by themselves, and their votes fit a table."""
    fits = ensemble.complete or len(ensemble.members) * ensemble.N <= SPARSE_CELLS
    return fits and FOLDS * len(ensemble.labels) <= ensemble.N


def _table(ensemble: Ensemble) -> np.ndarray:
    if ensemble.complete:
        return ensemble.table
    table = np.full((ensemble.N, len(ensemble.members)), ABSTAIN, ensemble.votes.dtype)
    table[ensemble.owners, ensemble.voters] = ensemble.votes
    return table


def _losses(leaders: np.ndarray, truth: np.ndarray, ties: Ties) -> np.ndarray:
    return 1.0 * loss(of_truth(leaders, truth), leaders.sum(axis=1), ties)
