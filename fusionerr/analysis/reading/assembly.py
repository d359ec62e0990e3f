"""The last step, from the table of votes to an `Ensemble`, with notes on how it was read."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.ensemble import UNKNOWN, Ensemble
from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.cells import aliases_of, spell
from fusionerr.analysis.reading.column import Column, natural, without_unused
from fusionerr.analysis.reading.matching import extraction
from fusionerr.analysis.reading.matching.equivalence import Matched, match_answers
from fusionerr.analysis.reading.names import PLACEHOLDER, kept_members, key, named
from fusionerr.analysis.reading.notes import TRUTH_OR_NONE, Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.plan import Plan
from fusionerr.analysis.reading.profiles import are_probabilities, read_profiles
from fusionerr.analysis.reading.truths import with_printed_aliases
from fusionerr.analysis.reading.votes import Votes
from fusionerr.exceptions import BadValue, spelled
from fusionerr.rules.coding import ABSTAIN

# Numbers that stand for no vote, unless the classes run up to them.
_SENTINEL = re.compile(r"(-1|-100|-9|-?9{2,4}|255)(\.0+)?")
_SET = re.compile(r"\w[\w -]*+([#|;,] ?[^\W\d][\w -]*+)++")


def assemble(votes: Votes, plan: Plan) -> Ensemble:
    """Code the answers, and set aside the items that cannot be scored."""
    notes = plan.notes
    plan.voters, plan.supported = votes.member.texts * votes.named, votes.classes
    if plan.pilot:
        _follow_pilot(votes, plan, plan.pilot)
    votes = _chosen(votes, plan) if plan.kept or plan.unwanted else votes
    # Profiles without names for their classes have numbers.
    columns = {"item": votes.ids, "label": votes.answer}
    numeric = tuple(role for role, cells in columns.items() if getattr(cells, "is_numeric", True))
    read_profiles(votes, plan)
    if votes.classes is None:
        _extract(votes, plan)
        if (plan.is_text or (plan.truths and plan.truths.is_text)) and not callable(plan.normalize):
            votes.read_decimal_commas(notes)
    matched, verdicts = _judged(votes, plan)
    notes.read += matched.notes.read
    notes.warnings += matched.notes.warnings

    by_truth, voted = plan.is_judged and verdicts is None, votes.sizes > 0
    ids = np.array(votes.ids.texts, object)[votes.ids.codes] if votes.ids else np.arange(len(voted))
    has_truth = (matched.truth != ABSTAIN) & by_truth
    kept = voted & has_truth if by_truth else voted
    if not kept.any():
        raise BadValue(f"no item with votes has a truth; give one with {TRUTH_OR_NONE}")
    for lost, lack in ((~voted, "votes"), (apart := voted & ~kept, "a truth")):
        if some := ids[lost].tolist():
            notes.dropped.append(f"{counted(len(some), 'item')} without {lack}: {listed(some, 3)}")
    scores, supports = votes.measures.get("scores"), votes.measures.get("profiles")
    asked = np.flatnonzero(~has_truth)
    whole = Ensemble(
        matched.votes,
        np.append(0, np.cumsum(votes.sizes)),
        votes.member.codes,
        np.where(has_truth, matched.truth, UNKNOWN).astype(matched.truth.dtype),
        matched.labels,
        tuple(votes.member.texts),
        ids,
        votes.named,
        None if supports is None else supports.reshape(len(ids), -1, supports.shape[1]),
        scores=None if scores is None else np.where(matched.votes == ABSTAIN, 0.0, scores),
        costs=votes.measures.get("costs"),
        verdicts=verdicts,
        spellings=tuple(map(str, votes.answer.texts)),
        spelled=votes.answer.codes,
        numeric=numeric,
        unvoted={at: ids[asked[at]] for at in np.flatnonzero(~voted[asked]).tolist()},
    )
    plan.has_profiles = supports is not None
    keeps_labels = plan.has_profiles or bool(plan.pilot or (by_truth and kept.all()))
    ensemble = _only(whole, kept, keeps_labels, notes)
    others = _only(whole, apart, plan.has_profiles, Notes()) if apart.any() else None
    _check_labels(ensemble, plan)
    told = ([_summary(ensemble, votes.layout), *notes.read], notes.dropped, notes.warnings)
    notes = Notes(notes.source, votes.layout, *([*dict.fromkeys(each)] for each in told))
    # The ensemble keeps the plan, with what new items need and without this input's data.
    plan.labels, plan.apart, plan.items = ensemble.labels, matched.apart, ensemble.N
    plan.kept = votes.member.texts if plan.kept else []
    plan.arrays, plan.truths, plan.pilot = {}, None, None
    return replace(ensemble, notes=notes, without_truth=others, plan=plan)


def _follow_pilot(votes: Votes, plan: Plan, pilot: Plan) -> None:
    """An array has its members in the pilot's order. Some that were named may be absent."""
    is_named = {*plan.members} == {*pilot.members}
    if votes.is_array and not is_named and len(votes.member.texts) == len(pilot.members):
        votes.member = Column(votes.member.codes, pilot.members)
    plan.kept = [name for name in pilot.kept if name in votes.member.texts] or plan.kept
    plan.unwanted = [name for name in plan.unwanted if key(name) in map(key, votes.member.texts)]
    if pilot.has_profiles and votes.classes in (None, pilot.supported):
        votes.classes = [*pilot.labels]
    # Beside two classes, fractions are probabilities even if the pilot held labels.
    is_binary = len(pilot.labels) == 2 and not are_probabilities(Column.of(pilot.labels))
    votes.is_numeric = pilot.has_profiles or is_binary


def _chosen(votes: Votes, plan: Plan) -> Votes:
    """The votes of the members that are kept and not ignored."""
    members = votes.member.texts
    keep = {*kept_members(members, plan.kept)} or {*members}
    # Repeated samples have no names, so a name to ignore is a field that this file lacks.
    keep -= {named(members, n, "ignore") for n in plan.unwanted if votes.named or n.isdecimal()}
    if not keep:
        raise BadValue("ignore leaves no members")
    if left := [name for name in members if name not in keep]:
        plan.notes.dropped.append(f"{counted(len(left), 'member')} left out: {listed(left)}")
    is_kept = votes.member.among(keep)
    names, codes = without_unused(members, votes.member.codes[is_kept])
    sizes = np.bincount(votes.item[is_kept], minlength=len(votes.sizes))
    return votes.take(is_kept, sizes=sizes, member=Column(codes, [*names]))


def _extract(votes: Votes, plan: Plan) -> None:
    """Take the answers out of the votes and the truths."""
    how, notes, answer = plan.extract, plan.notes, votes.answer
    truth = votes.truth = with_printed_aliases(votes.truth, answer)
    if how is not None:
        of_vote, of_truth = extraction.extractor(how), extraction.truth_extractor(how)
        votes.answer = answer.map_aliases(lambda text: spell(of_vote(text)))
        votes.truth = truth.map_aliases(lambda text: spell(of_truth(text)))
        way = "a function" if callable(how) else quoted(getattr(how, "pattern", how))
        lost = answer.filled - votes.answer.filled
        unmatched = f", with no match in {counted(lost, 'vote')}" * bool(lost)
        notes.read.append(f"answers extracted by {way}{unmatched}")
        if lost > votes.answer.filled:
            notes.warnings.append(f"{option('extract')} finds no answer in most votes")
        if changed := len({*truth.used} - {*votes.truth.used}):
            notes.read.append(f"{counted(changed, 'truth')} extracted likewise")
    else:
        some = answer.used[:200]
        if 2 * len(long := [*filter(extraction.looks_like_completion, some)]) > len(some):
            notes.warnings.append(
                f"the answers look like completions, such as {quoted(long[0])}; "
                f"{option('extract')} takes the answer out: boxed, number, choice or a regex"
            )
    longest = max(chain(votes.answer.used, *map(aliases_of, votes.truth.used)), key=len, default="")
    limits.LABEL.check(len(longest), f"the label {quoted(longest)}")


def _judged(votes: Votes, plan: Plan) -> tuple[Matched, NDArray[np.bool_] | None]:
    """The coded answers, and the verdicts if those judge them. Only full credit is right."""
    notes, known = plan.notes, plan.pilot or Plan()
    how, blanks = (False, frozenset()) if votes.classes else (plan.normalize, plan.missing)
    labels = votes.classes or known.labels

    def match(truth: Column) -> Matched:
        return match_answers(votes.answer, votes.sizes, truth, how, blanks, known.apart, labels)

    matched = match(votes.truth)
    if (credit := votes.measures.get("correct")) is None:
        return matched, None
    is_blank = matched.votes == ABSTAIN
    if some := ((credit > 0) & (credit < 1)).sum():
        notes.warnings.append(f"partial credit counts as wrong, on {counted(some, 'vote')}")
    if some := (is_blank & (credit == 1)).sum():
        notes.warnings.append(f"{counted(some, 'blank vote')} judged right, but counted as wrong")
    verdicts = (credit == 1) & ~is_blank
    if not votes.truth.used:
        return matched, verdicts
    # A truth tells the report more than verdicts do, so a tool's is used where the two agree.
    truths = matched.truth[votes.item]
    if (truths != ABSTAIN).all() and np.array_equal(matched.votes == truths, verdicts):
        notes.read.append("the verdicts are those that the truths give")
        return matched, None
    notes.read.append("judged by the verdicts, not by the truths")
    # A list of truths that the verdicts contradict is not a list of aliases.
    has_lists = any(isinstance(text, tuple) for text in votes.truth.used)
    return match(Column.blank(len(votes.truth))) if has_lists else matched, verdicts


def _only(whole: Ensemble, kept: NDArray[np.bool_], keeps_labels: bool, notes: Notes) -> Ensemble:
    """Some of the items, with only the members and the labels that they have."""
    part = whole if kept.all() else whole.part(np.flatnonzero(kept))
    if not keeps_labels:
        labels, votes, truth = without_unused(part.labels, part.votes, part.truth)
        part = replace(part, votes=votes, truth=truth, labels=labels)
    if part.sizes.min() < len(part.members):
        members, voters = without_unused(part.members, part.casters)
        if idle := sorted({*part.members} - {*members}, key=natural):
            who = counted(len(idle), "member")
            notes.dropped.append(f"{who} with no vote on the items kept: {listed(idle, 3)}")
        part = replace(part, members=members, voters=voters)
    return replace(part, voters=None) if part.sizes.min() == len(part.members) else part


def _check_labels(ensemble: Ensemble, plan: Plan) -> None:
    """Refuse labels whose meaning is in doubt, and warn of those that look wrong."""
    labels, stated = ensemble.labels, np.bincount(ensemble.truth[ensemble.truth >= 0])
    true = {labels[code] for code in np.flatnonzero(stated)}
    notes, refuses = plan.notes, bool(plan.normalize) and not callable(plan.normalize)
    exact = f"; {spelled('normalize=False')} reads the labels as they are"
    for doubt, matters in (
        _placeholders(ensemble, true, plan.pilot) if ensemble.profiles is None else ()
    ):
        if matters and refuses:
            raise BadValue(doubt + exact)
        notes.warnings.append(doubt)
    sets: dict[tuple[str, ...], str] = {}
    for label in filter(_SET.fullmatch, labels if refuses else ()):
        parts = sorted(re.split("[#|;,] ?", label))
        other = sets.setdefault(tuple(parts), label)
        are_classes = not {*parts}.isdisjoint(labels) or "," not in label
        if other != label and not {other, label} <= true and are_classes:
            raise BadValue(
                f"{quoted(other)} and {quoted(label)} may be one set of labels in two orders; "
                f"if they are, sort them, or give normalize a function that does{exact}"
            )
    broken = [label for label in labels if "\n" in label]
    if broken and not any(map(extraction.looks_like_completion, broken[:20])):
        notes.warnings.append(
            f"{counted(len(broken), 'label')} with a line break, such as {quoted(broken[0])}; "
            "a stray quote can join rows in this way"
        )
    if ensemble.blanks == len(ensemble.votes):
        notes.warnings.append("no vote ever equals a truth: every vote is blank")
    elif ensemble.has_truth and not ensemble.right.any():
        voted = [labels[code] for code in np.unique(ensemble.votes) if code != ABSTAIN]
        if refuses and all(re.fullmatch(r"(?s)\[.+[, ].+\]", label) for label in voted[:20]):
            raise BadValue(f"{quoted(voted[0])} is a list as text; save lists as JSON Lines{exact}")
        notes.warnings.append(
            f"no vote ever equals a truth: votes are {listed(voted, 3)}, "
            f"and truths are {listed(sorted(true), 3)}"
        )


def _placeholders(ensemble: Ensemble, true: set[str], pilot: Any) -> Iterator[tuple[str, bool]]:
    """A sentence on each label that may be no answer, and whether the result would rest on it."""
    true, items = ({*pilot.labels}, pilot.items) if pilot else (true, ensemble.N)
    labels, classes = ensemble.labels, len(true or ensemble.labels)
    # Among open answers, -1 and 99 are wrong answers like any others.
    is_closed = len(labels) <= min(2 * classes + 1, items / 3)
    for code, label in enumerate(labels):
        found = _SENTINEL.fullmatch(label)
        is_lone = found and found[1] == "-1" and len(labels) - 1 == len(true) > 1
        is_number = found and (is_closed or is_lone) and str(int(found[1]) - 1) not in labels
        if not (is_number or PLACEHOLDER.fullmatch(label)):
            continue
        most = np.add.reduceat(ensemble.votes == code, ensemble.starts[:-1], dtype=int).max()
        way = f"; if it does, name it with {option('missing')}"
        if most and label not in true and (true or not found or len(labels) > 2):
            doubt = f"{quoted(label)} counts as a label, but it may stand for no vote{way}"
            yield doubt, bool(is_lone or (is_closed and len(true) > 1 and most > 1))
        elif label in true and not (most or pilot):
            doubt = f"no member gives the truth {quoted(label)}, so it may stand for none{way}"
            yield doubt, is_closed and len(true) > 2


def _summary(ensemble: Ensemble, layout: str) -> str:
    fewest, most = int(ensemble.sizes.min()), int(ensemble.sizes.max())
    each = f"{fewest:,} to {most:,} votes" if fewest < most else counted(most, "vote")
    parts = [counted(ensemble.N, "item")]
    if ensemble.named:
        parts.append(counted(len(ensemble.members), "member"))
    if not (ensemble.named and ensemble.complete):
        parts.append(f"{each} on each")
    parts.append(counted(len(ensemble.labels), "label"))
    if ensemble.blanks:
        parts.append(counted(ensemble.blanks, "blank vote"))
    return f"{layout}: {', '.join(parts)}"
