"""The last step, from the table of votes to an `Ensemble`, with the account of how it was read."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.ensemble import UNKNOWN, Account, Ensemble
from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.column import (
    Column,
    aliases_of,
    recode,
    spell_result,
    without_unused,
)
from fusionerr.analysis.reading.matching.equivalence import Matched, match_answers
from fusionerr.analysis.reading.matching.extraction import (
    extractor,
    looks_like_completion,
    truth_extractor,
)
from fusionerr.analysis.reading.matching.numbers import number
from fusionerr.analysis.reading.members import PLACEHOLDER
from fusionerr.analysis.reading.names import kept_members, key, named
from fusionerr.analysis.reading.notes import TRUTH_OR_NONE, Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.options import Options
from fusionerr.analysis.reading.plan import Context, Plan
from fusionerr.analysis.reading.profiles import with_profiles
from fusionerr.analysis.reading.truths import with_printed_aliases
from fusionerr.analysis.reading.votes import Votes, with_points
from fusionerr.exceptions import BadValue, spelled
from fusionerr.rules.coding import ABSTAIN

# Numbers that stand for no vote, unless the classes run up to them.
_SENTINEL = re.compile(r"(-1|-100|-9|-?9{2,4}|255)(\.0+)?")
_SET = re.compile(r"\w[\w -]*+([#|;,] ?[^\W\d][\w -]*+)++")


def assemble(
    votes: Votes, plan: Plan, context: Context, source: str, is_text: bool, notes: Notes
) -> Ensemble:
    """Code the answers, and set aside the items that cannot be scored."""
    options, pilot = plan.options, context.pilot
    is_text |= bool(context.truths and context.truths.is_text)
    if pilot:
        # An array has its members in the pilot's order. Some that were named may be absent.
        present = votes.member.texts
        if votes.layout == "wide" and present == [*map(str, range(len(pilot.members)))]:
            votes = replace(votes, member=Column(votes.member.codes, present := [*pilot.members]))
        keep = tuple(name for name in pilot.keep if name in present) or plan.keep
        unwanted = tuple(name for name in plan.unwanted if key(name) in map(key, present))
        plan = replace(plan, keep=keep, unwanted=unwanted)
        classes = votes.classes or ([*pilot.labels] if pilot.has_profiles else None)
        votes = replace(votes, classes=classes, is_numeric=pilot.has_profiles)
    votes = _chosen(votes, plan, notes)
    # Profiles without names for their classes have numbers.
    columns = {"item": votes.ids, "label": votes.answer}
    numeric = tuple(role for role, cells in columns.items() if getattr(cells, "is_numeric", True))
    votes = with_profiles(votes, options, notes)
    if votes.classes is None:
        votes = _extracted(votes, options, notes)
        votes = with_points(votes, notes) if is_text and not callable(options.normalize) else votes
    matched, verdicts = _judged(votes, plan, pilot, notes)
    notes.read += matched.read
    notes.warnings += matched.warnings

    ids = np.arange(len(votes.sizes))
    if votes.ids is not None:
        ids = np.fromiter(map(str, votes.ids.texts), object, len(votes.ids.texts))[votes.ids.codes]
    by_truth = context.is_judged and verdicts is None
    voted = votes.sizes > 0
    known = matched.truth != ABSTAIN if by_truth else voted
    if not (voted & known).any():
        raise BadValue(f"no item with votes has a truth; give one with {TRUTH_OR_NONE}")
    for lost, lack in ((~voted, "votes"), (voted & ~known, "a truth")):
        if some := ids[lost].tolist():
            notes.dropped.append(f"{counted(len(some), 'item')} without {lack}: {listed(some, 3)}")
    asked = np.flatnonzero(~(known & by_truth))
    whole = Ensemble(
        matched.votes,
        np.append(0, np.cumsum(votes.sizes)),
        votes.member.codes,
        np.where(known & by_truth, matched.truth, UNKNOWN).astype(matched.truth.dtype),
        matched.labels,
        tuple(votes.member.texts),
        ids,
        votes.named,
        scores=_scores(votes, matched),
        costs=votes.measures.get("costs"),
        verdicts=verdicts,
        spellings=tuple(map(str, votes.answer.texts)),
        spelled=votes.answer.codes,
        numeric=numeric,
        unvoted={at: ids[asked[at]] for at in np.flatnonzero(~voted[asked]).tolist()},
    )
    if (supports := votes.measures.get("profiles")) is not None:
        whole = replace(whole, profiles=supports.reshape(len(ids), -1, supports.shape[1]))
    keeps_labels = supports is not None or pilot is not None
    keeps_labels |= by_truth and bool((voted & known).all())
    ensemble = _only(whole, voted & known, keeps_labels, notes)
    apart = voted & ~known
    others = _only(whole, apart, supports is not None, Notes()) if apart.any() else None
    _check_labels(ensemble, options, notes)
    read = (_summary(ensemble, votes.layout), *notes.read)
    read, dropped, warnings = (
        tuple(dict.fromkeys(n)) for n in (read, notes.dropped, notes.warnings)
    )
    account = Account(source, votes.layout, read, dropped, warnings, int(apart.sum()))
    plan = replace(
        plan,
        options=replace(options, arrays={}),
        keep=tuple(votes.member.texts) if plan.keep else (),
        labels=ensemble.labels,
        apart=matched.apart,
        has_profiles=supports is not None,
    )
    return replace(ensemble, account=account, without_truth=others, plan=plan)


def _chosen(votes: Votes, plan: Plan, notes: Notes) -> Votes:
    """The votes of the members that are kept and not ignored."""
    if not (plan.keep or plan.unwanted):
        return votes
    members = votes.member.texts
    keep = {*kept_members(members, plan.keep)} or {*members}
    # Repeated samples have no names, so a name to ignore is a field that this file lacks.
    keep -= {named(members, n, "ignore") for n in plan.unwanted if votes.named or n.isdecimal()}
    if not keep:
        raise BadValue("ignore leaves no members")
    if left := [name for name in members if name not in keep]:
        notes.dropped.append(f"{counted(len(left), 'member')} left out: {listed(left)}")
    is_kept, places = votes.member.among(keep), np.cumsum([name in keep for name in members]) - 1
    return votes.take(
        is_kept,
        sizes=np.bincount(votes.item[is_kept], minlength=len(votes.sizes)),
        member=Column(
            recode(votes.member.codes[is_kept], places), [n for n in members if n in keep]
        ),
    )


def _extracted(votes: Votes, options: Options, notes: Notes) -> Votes:
    """The votes and the truths with their answers taken out, and with every blank emptied."""
    numbers = {number(str(text)) for text in options.missing} - {None} if options.normalize else ()

    def through(function: Any, column: Column) -> Column:
        used = {*column.used}

        def answer(text: Any) -> Any:
            if text in options.blanks or (numbers and number(str(text)) in numbers):
                return ""
            return spell_result(function(str(text))) if function else text

        def each(text: Any) -> Any:
            found = [*dict.fromkeys(map(answer, aliases_of(text)))] if text in used else [""]
            return tuple(found) if len(found) > 1 else found[0]

        return column.map(each) if function or options.missing else column

    how, truth = options.extract, with_printed_aliases(votes.truth, votes.answer)
    answer = through(how is not None and extractor(how), votes.answer)
    stated = through(how is not None and truth_extractor(how), truth)
    if how is not None:
        way = "a function" if callable(how) else quoted(getattr(how, "pattern", how))
        lost = int(np.count_nonzero(~votes.answer.among(options.blanks))) - answer.filled
        unmatched = f", with no match in {counted(lost, 'vote')}" * bool(lost)
        notes.read.append(f"answers extracted by {way}{unmatched}")
        if lost > answer.filled:
            notes.warnings.append(
                f"{option('extract')} finds no answer in most votes, which are blank"
            )
        if changed := len({*truth.used} - {*stated.used} - options.missing):
            notes.read.append(f"{counted(changed, 'truth')} extracted likewise")
    else:
        some = [*map(str, answer.used[:200])]
        if 2 * len(long := [*filter(looks_like_completion, some)]) > len(some):
            notes.warnings.append(
                f"the answers look like completions, such as {quoted(long[0])}; "
                f"{option('extract')} takes the answer out: boxed, number, choice or a regex"
            )
    texts = (str(alias) for text in answer.used + stated.used for alias in aliases_of(text))
    longest = max(texts, key=len, default="")
    limits.LABEL.check(len(longest), f"the label {quoted(longest)}")
    return replace(votes, answer=answer, truth=stated)


def _judged(
    votes: Votes, plan: Plan, pilot: Plan | None, notes: Notes
) -> tuple[Matched, NDArray[np.bool_] | None]:
    """The coded answers, and the verdicts if those judge them. Only full credit is right."""

    def match(truth: Column) -> Matched:
        return match_answers(
            votes.answer,
            votes.sizes,
            truth,
            plan.options.normalize if votes.classes is None else False,
            missing=plan.options.missing if votes.classes is None else (),
            apart=pilot.apart if pilot else (),
            labels=votes.classes or (pilot.labels if pilot else ()),
        )

    matched = match(votes.truth)
    if (credit := votes.measures.get("correct")) is None:
        return matched, None
    is_blank = matched.votes == ABSTAIN
    if partial := ((credit > 0) & (credit < 1)).sum():
        notes.warnings.append(f"partial credit counts as wrong, on {counted(partial, 'vote')}")
    if empty := (is_blank & (credit == 1)).sum():
        notes.warnings.append(
            f"a blank is never right, whatever the verdicts on {counted(empty, 'vote')} say"
        )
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


def _scores(votes: Votes, matched: Matched) -> NDArray[np.float64] | None:
    scores = votes.measures.get("scores")
    return None if scores is None else np.where(matched.votes == ABSTAIN, 0.0, scores)


def _only(whole: Ensemble, kept: NDArray[np.bool_], keeps_labels: bool, notes: Notes) -> Ensemble:
    """Some of the items, with only the members and the labels that they have."""
    part = whole if kept.all() else whole.part(np.flatnonzero(kept))
    if not keeps_labels:
        labels, votes, truth = without_unused(part.labels, 0, part.votes, part.truth)
        part = replace(part, votes=votes, truth=truth, labels=tuple(labels))
    if part.sizes.min() < len(part.members):
        is_active = np.bincount(part.casters, minlength=len(part.members)) > 0
        if idle := [*compress(part.members, ~is_active)]:
            notes.dropped.append(
                f"{counted(len(idle), 'member')} with no vote on the items kept: {listed(idle, 3)}"
            )
        members = tuple(compress(part.members, is_active))
        part = replace(part, members=members, voters=recode(part.casters, np.cumsum(is_active) - 1))
    return replace(part, voters=None) if part.sizes.min() == len(part.members) else part


def _check_labels(ensemble: Ensemble, options: Options, notes: Notes) -> None:
    """Refuse labels whose meaning is in doubt, and warn of those that look wrong."""
    labels, stated = ensemble.labels, np.bincount(ensemble.truth[ensemble.truth >= 0])
    true = {labels[code] for code in np.flatnonzero(stated)}
    refuses = bool(options.normalize) and not callable(options.normalize)
    exact = f"; {spelled('normalize=False')} reads the labels as they are"
    for doubt, matters in _placeholders(ensemble, true) if ensemble.profiles is None else ():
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
    if broken and not any(map(looks_like_completion, broken[:20])):
        notes.warnings.append(
            f"{counted(len(broken), 'label')} with a line break, such as {quoted(broken[0])}; "
            "a stray quote can join rows in this way"
        )
    if ensemble.blanks == len(ensemble.votes):
        notes.warnings.append("no vote ever equals a truth: every vote is blank")
    elif ensemble.has_truth and not ensemble.right.any():
        voted = [labels[code] for code in np.unique(ensemble.votes) if code != ABSTAIN]
        notes.warnings.append(
            f"no vote ever equals a truth: votes are {listed(voted, 3)}, "
            f"and truths are {listed(sorted(true), 3)}"
        )


def _placeholders(ensemble: Ensemble, true: set[str]) -> Iterator[tuple[str, bool]]:
    """A sentence on each label that may be no answer, and whether the result would rest on it."""
    labels, classes = ensemble.labels, len(true or ensemble.labels)
    # Among open answers, -1 and 99 are wrong answers like any others.
    is_closed = len(labels) <= min(2 * classes + 1, ensemble.N / 3)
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
        elif label in true and not most:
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
