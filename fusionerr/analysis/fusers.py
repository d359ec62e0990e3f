"""The rules that need more than counts: soft rules on profiles, and trained combiners."""

import numpy as np

from fusionerr._ties import OPPOSITE, Ties, loss
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.folds import FOLDS, Folds
from fusionerr.analysis.tally import Tally, item_of_each_vote
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.outputs import Profiles, blocks, of_truth
from fusionerr.rules.soft import Average, Maximum, Median, Minimum, Product

SOFT_RULES = (Minimum(), Maximum(), Average(), Median(), Product())
#: Beyond this the labels are an open set, and a confusion matrix would be empty.
CLASSES = 200
#: Sparse votes are spread into a table for the combiners only while it is this small.
SPARSE_CELLS = 5_000_000


def soft_errors(ensemble: Ensemble) -> dict[Ties, dict[str, float]]:
    """Each soft rule's error on the decision profiles, if there are any, by treatment of ties."""
    errors: dict[Ties, dict[str, float]] = {ties: {} for ties in OPPOSITE}
    if ensemble.profiles is None:
        return errors
    parts = [ensemble.profiles[rows] for rows in blocks(ensemble.N, ensemble.profiles[0].size)]
    for rule in SOFT_RULES:
        leaders = np.concatenate([rule.winners(Profiles.by_item(p.astype(float))) for p in parts])
        for ties in errors:
            errors[ties][rule.name] = _total_loss(leaders, ensemble.truth, ties) / ensemble.N
    return errors


def check_trainable(tally: Tally) -> None:
    """Say why no combiner can be trained, if none can."""
    ensemble, members = tally.ensemble, len(tally.member_votes)
    if not ensemble.named:
        raise DoesNotApply("repeated samples have no names")
    if members < 2 or tally.classes < 2:
        raise DoesNotApply("they need two members and two classes")
    if tally.classes > CLASSES:
        raise DoesNotApply(f"there are more than {CLASSES} classes")
    if FOLDS * tally.classes > ensemble.N:
        raise DoesNotApply(f"they need {FOLDS} items for each class")
    if not ensemble.complete and members * ensemble.N > SPARSE_CELLS:
        raise DoesNotApply("the members are too many and too sparse")


def trained_errors(tally: Tally, folds: Folds, ties: Ties) -> dict[str, float]:
    """Each combiner's error on items that it was not trained on."""
    ensemble = tally.ensemble
    fold = folds.deal(FOLDS)
    cast = (tally.patterns.blank < tally.patterns.votes)[tally.place]
    if len(np.unique(fold[cast])) < 2:
        raise DoesNotApply("the items are too few or too alike to split")
    from fusionerr.combiners.base import LabelCombiner, leaders
    from fusionerr.combiners.stages import TRAINED

    votes = _table(ensemble)
    errors = {}
    for name, kind in TRAINED.items():
        outputs = votes if issubclass(kind, LabelCombiner) else ensemble.profiles
        if outputs is None or (name == "bks" and not ensemble.complete):
            continue
        total = 0.0
        for held_out in np.unique(fold):
            test = fold == held_out
            combiner = kind(classes=np.arange(tally.classes), random_state=0)
            combiner.fit(outputs[~test], ensemble.truth[~test])
            total += _total_loss(leaders(combiner, outputs[test]), ensemble.truth[test], ties)
        errors[name] = total / ensemble.N
    return errors


def _table(ensemble: Ensemble) -> np.ndarray:
    if ensemble.complete:
        return ensemble.table
    table = np.full((ensemble.N, len(ensemble.members)), ABSTAIN, ensemble.votes.dtype)
    table[item_of_each_vote(ensemble), ensemble.voters] = ensemble.votes
    return table


def _total_loss(leaders: np.ndarray, truth: np.ndarray, ties: Ties) -> float:
    return float(np.sort(loss(of_truth(leaders, truth), leaders.sum(axis=1), ties)).sum())
