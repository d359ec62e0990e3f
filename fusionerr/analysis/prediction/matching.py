"""Making the labelled items, the new ones and the rule that a user names fit together."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fusionerr.analysis.comparison import candidates
from fusionerr.analysis.comparison.candidates import ON_LABELS, ON_PROFILES, Candidate, Fitted
from fusionerr.analysis.comparison.members import CHOICES
from fusionerr.analysis.comparison.table import Comparison
from fusionerr.analysis.curves.stopping import STOPS
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.fits import consensus
from fusionerr.analysis.reading.column import coded, recode
from fusionerr.analysis.reading.notes import listed, option
from fusionerr.exceptions import BadValue
from fusionerr.rules.catalog import as_rule
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.stopping import StoppingRule

_LEARNING = (*CHOICES, *ON_LABELS, *ON_PROFILES)
#: How the report's table words the rules whose names it does not spell out.
_WORDED = {"chosen_member": "few_members", "weak_member": "without_weak", "voter": "best_member"}
#: Gives the same items with some of their votes.
View = Callable[[Ensemble], Ensemble]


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


def with_shared_outputs(pilot: Ensemble, new: Ensemble) -> Ensemble:
    """The pilot without profiles or scores that the new items lack, or have on another scale."""
    if new.profiles is None:
        pilot = replace(pilot, profiles=None)
    if pilot.scores is None or new.scores is None:
        return replace(pilot, scores=None)
    known, found = pilot.scores[pilot.votes != ABSTAIN], new.scores[new.votes != ABSTAIN]
    if not (len(known) and len(found)):
        return pilot
    middle = np.median(found)
    # Among few items, the scores may all fall outside the known range by luck.
    is_outside = not known.min() <= middle <= known.max() and pilot.N * new.N >= 500
    return replace(pilot, scores=None) if is_outside or middle < 0 <= known.min() else pilot


def check_outputs(rule: Any, pilot: Ensemble, new: Ensemble) -> None:
    """Say why the rule cannot read these items, if it cannot."""
    is_on_votes = candidates.reads_votes(rule) or rule in (*CHOICES, *ON_LABELS)
    if pilot.profiles is None and not is_on_votes:
        raise DoesNotApply("it needs decision profiles of all the items")
    if isinstance(rule, str):
        return
    for size in np.flatnonzero(np.bincount(np.append(pilot.sizes, new.sizes))).tolist():
        rule.check_fixed(size)
    rule.check_classes(len(new.labels))
    if rule.needs_scores and pilot.scores is None:
        raise DoesNotApply("it needs scores on all the items, on the scale of the labelled ones")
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
    return candidates.trained(rule, pilot)


def fitted_for(
    rule: Any, candidate: Candidate, pilot: Ensemble, new: Ensemble, train: Any = None
) -> Fitted:
    """The rule fitted on the pilot, or on its items to `train` on, for `recoded` items."""
    if rule == "dawid_skene" and train is None:
        return consensus.crowd_rule(pilot, new)
    fitted: Any = candidate(np.ones(pilot.N, bool) if train is None else train)
    if rule == "without_weak":
        return candidates.Plurality([*fitted.members, *range(len(pilot.members), len(new.members))])
    return fitted


def recoded(new: Ensemble, pilot: Ensemble) -> Ensemble:
    """The new items under labels and members that begin with the pilot's."""
    new = replace(new, members=_known_names(new, pilot))
    if new.profiles is not None and new.labels != pilot.labels:
        raise BadValue(
            f"the new profiles have the classes {listed(new.labels)}, "
            f"but the labelled items have {listed(pilot.labels)}"
        )
    codes, labels = coded(pilot.labels + new.labels)
    if tuple(labels) != new.labels:
        votes = recode(new.votes, [*codes[len(pilot.labels) :], ABSTAIN])
        new = replace(new, labels=tuple(labels), votes=votes)
    codes, names = coded(pilot.members + new.members)
    codes, members = codes[len(pilot.members) :], tuple(names)
    if not pilot.named or new.members == pilot.members:
        return new
    if new.complete and len(new.members) == len(members) == len(pilot.members):
        order = np.argsort(codes)
        profiles = None if new.profiles is None else new.profiles[:, order]
        new = new.with_votes((new.starts[:-1, None] + order).ravel(), new.sizes)
        return replace(new, members=members, voters=None, profiles=profiles)
    return replace(new, members=members, voters=codes[new.casters], profiles=None)


def _known_names(new: Ensemble, pilot: Ensemble) -> tuple[str, ...]:
    """The new items' members, under the pilot's names where they are the same members."""
    known, layout = {*pilot.members}, new.notes.layout
    absent = {name.casefold(): name for name in sorted(known - {*new.members})}
    names = tuple(n if n in known else absent.pop(n.casefold(), n) for n in new.members)
    # A member that has a file of its own goes by that file's name.
    if len(names) == 1 and (file := Path(new.notes.source).stem) in known:
        names = (file,)
    is_renamed = layout == "files" and pilot.complete and known.isdisjoint(names)
    if pilot.named and (is_renamed or {layout, pilot.notes.layout} <= {"wide", "profiles"}):
        _check_columns(names, pilot.members)
    # Positions in a list or an array are not the workers who happen to have those numbers.
    is_array = layout == "wide" and new.plan and not new.plan.members
    are_positions = (is_array or not new.named) and all(map(str.isdecimal, names))
    if pilot.named and are_positions and not (new.complete and {*names} == known):
        return tuple(f"{name}\0" for name in names)
    return names


def _check_columns(names: tuple[str, ...], known: tuple[str, ...]) -> None:
    """A column that is missing or added may be one that was renamed."""
    faults = {
        "lack": [name for name in known if name not in names],
        "add": [name for name in names if name not in known],
    }
    if told := [f"{verb} {listed(some)}" for verb, some in faults.items() if some]:
        raise BadValue(
            f"the new items must have the members of the labelled ones, but {' and '.join(told)}"
            + f"; to do without some, name the others with {option('keep')}" * bool(faults["lack"])
        )


def like_new(pilot: Ensemble, new: Ensemble, stop: View | None) -> View:
    """A view that makes the pilot's items like the new ones, for the confidence to be learned on.

    Three votes that agree are not as sure as forty, nor strangers' votes as those of known members.
    """
    lose, known = _with_gaps(pilot, new), len(pilot.members)
    some, L = new.part(slice(1000)), int(pilot.sizes.max())
    are_fewer = new.sizes.clip(max=L).mean() < (1 if pilot.complete else 0.9) * pilot.sizes.mean()
    for rule, _ in STOPS.values() if are_fewer and np.ptp(some.sizes) else ():
        if not stop and np.mean(_stops(some, rule, L) == some.sizes) > 0.95:
            stop = stopping(rule, pilot)
    if stop or not are_fewer:
        return lambda items: stop(lose(items)) if stop else lose(items)
    # Members are kept in proportion to how often they vote on the new items. Strangers are as one.
    casters = (np.minimum(each.casters, known, dtype=int) for each in (lose(pilot), new))
    before, after = (np.bincount(each, minlength=known + 1) + 1e-3 for each in casters)
    rates, rng = after / before if pilot.named else np.ones(1), np.random.default_rng(0)

    def thinned(items: Ensemble) -> Ensemble:
        waits = rng.exponential(1 / items.by_member(rates))
        return _first(items, rng.choice(new.sizes, items.N), np.lexsort((waits, items.owners)))

    return lambda items: thinned(lose(items))


def _with_gaps(pilot: Ensemble, new: Ensemble) -> View:
    """A view with as large a share of blanks, and of votes by strangers, as the new items have.

    They take the place of votes by those members whose share of the votes has fallen.
    """
    known, rng = len(pilot.members), np.random.default_rng(1)
    blank = max(new.blanks / len(new.votes) - pilot.blanks / len(pilot.votes), 0)
    are_tables = pilot.named and pilot.complete and new.complete and pilot.members == new.members
    if are_tables and new.blanks:
        # One member's fewer blanks do not make up for another's more.
        was, now = ((each.table == ABSTAIN).mean(axis=0) for each in (pilot, new))
        blank = np.maximum(now - was, 0).mean()
    if not (blank or (pilot.named and len(new.members) > known)):
        return lambda items: items
    before, after = (
        np.bincount(each.casters, each.votes != ABSTAIN, known) / len(each.votes)
        for each in (pilot, consensus.sample(new))
    )
    fallen, strange = np.maximum(before - after[:known], 0), after[known:].sum() * pilot.named
    rates = fallen / (before * fallen.sum() + 1e-300)
    members = (*pilot.members, *(f"{name}\0" for name in pilot.members))

    def lose(items: Ensemble) -> Ensemble:
        draws, rate = rng.random(len(items.votes)), items.by_member(rates)
        is_blank = draws < rate * blank
        voters = items.casters + known * (~is_blank & (draws < rate * (blank + strange)))
        verdicts = None if items.verdicts is None else items.verdicts & ~is_blank
        votes = np.where(is_blank, ABSTAIN, items.votes)
        if (supports := items.profiles) is not None:
            missing = is_blank.reshape(items.N, -1, 1)
            items = replace(items, profiles=np.where(missing, 1 / len(items.labels), supports))
        return replace(items, votes=votes, voters=voters, members=members, verdicts=verdicts)

    return lose


def stopping(rule: StoppingRule, pilot: Ensemble) -> View:
    """The view of the votes that a rule takes, in the order in which each item has them."""
    L = int(pilot.sizes.max())
    return lambda items: _first(items, _stops(items, rule, L), np.arange(len(items.votes)))


def _stops(items: Ensemble, rule: StoppingRule, L: int) -> np.ndarray:
    """Where the rule stops on each item, if at least L votes could have been taken."""
    sizes = np.empty(items.N, np.int64)
    for rows, places in items.by_size():
        padding = (0, 0), (0, max(L - places.shape[1], 0))
        sizes[rows] = rule.sizes(np.pad(items.votes[places], padding, constant_values=ABSTAIN))
    return sizes


def _first(items: Ensemble, sizes: np.ndarray, order: np.ndarray) -> Ensemble:
    """Up to so many votes of each item, which come first in an `order` that keeps to the items."""
    is_kept = np.arange(len(order)) < (items.starts[:-1] + sizes)[items.owners]
    return items.with_votes(np.sort(order[is_kept]), np.minimum(sizes, items.sizes))
