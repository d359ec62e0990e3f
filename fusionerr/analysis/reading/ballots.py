"""What every layout is read into, and the last step from there to an `Ensemble`."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.ensemble import UNKNOWN, Account, Ensemble
from fusionerr.analysis.reading.answers import answered
from fusionerr.analysis.reading.column import Codes, Column, concatenate, recode
from fusionerr.analysis.reading.labels import code_labels
from fusionerr.analysis.reading.measures import Measures
from fusionerr.analysis.reading.names import Options, kept_members, named
from fusionerr.analysis.reading.notes import TRUTH_OR_NONE, Notes, counted, listed
from fusionerr.exceptions import BadValue
from fusionerr.rules.coding import ABSTAIN, code_type


@dataclass(frozen=True)
class Ballots:
    """Votes as text, item after item. `voters` is None where votes go by their position."""

    layout: str
    votes: Column
    sizes: NDArray[np.int64]
    truth: Column
    items: Column | None = None
    members: list[str] | None = None
    voters: Codes | None = None
    named: bool = True
    profiles: NDArray[np.floating] | None = None
    classes: list[str] | None = None
    measures: Measures = field(default_factory=dict)
    #: Names to ignore that are no columns, and so must be members.
    unwanted: tuple[str, ...] = ()
    #: The model that gave all the votes, where a log says so.
    author: str | None = None

    @property
    def rows(self) -> NDArray[np.int64]:
        """The item of each vote."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def names(self) -> list[str]:
        """The members' names, or else their positions."""
        return self.members or [*map(str, range(self.sizes.max()))]

    def who(self) -> Column:
        """The member of each vote."""
        voters, sizes = self.voters, self.sizes
        if voters is None:
            voters = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        return Column(voters.astype(code_type(len(self.names))), self.names)

    def take(self, votes: NDArray[Any], **changes: Any) -> "Ballots":
        """Some of the votes, or all in another order, each with its member and its measures."""
        taken: dict[str, Any] = {
            "votes": self.votes.take(votes),
            "voters": None if self.voters is None else self.voters[votes],
            "measures": {role: values[votes] for role, values in self.measures.items()},
        }
        return replace(self, **taken | changes)


#: The votes, with the options as the input has completed them.
Reading = tuple[Ballots, Options]


def assemble(
    ballots: Ballots,
    options: Options,
    source: str,
    notes: Notes,
    judged: bool,
    is_text: bool = False,
) -> Ensemble:
    """Drop the items that cannot be scored, and code what is left.

    Unless the votes are `judged`, by a truth or by verdicts, no item needs either.
    Only delimited text may have decimal commas.
    """
    ballots = _chosen(ballots, options, notes)
    voted = ballots.sizes > 0
    if not voted.any():
        raise BadValue("there are no votes")
    if ballots.classes is None:
        votes, truth = answered(ballots.votes, ballots.truth, ballots.sizes, options, notes)
        ballots = replace(ballots, votes=votes, truth=truth)
    ballots = _graded(ballots, options, notes)
    by_truth = judged and "correct" not in ballots.measures
    known = ~ballots.truth.among(options.blanks) if by_truth else np.ones_like(voted)
    if not (voted & known).any():
        raise BadValue(f"no item with votes has a truth; give one with {TRUTH_OR_NONE}")
    items = np.arange(len(known))
    if ballots.items is not None:
        items = np.fromiter(map(str, ballots.items.texts), dtype=object)[ballots.items.codes]
    for lost, lack in ((~voted, "votes"), (voted & ~known, "a truth")):
        if lost.any():
            ids = items[lost].tolist()
            notes.dropped.append(f"{counted(len(ids), 'item')} without {lack}: {listed(ids, 3)}")

    def coded(kept: NDArray[np.bool_], usual: Column | None, notes: Notes) -> Ensemble:
        part = ballots if kept.all() else _only(ballots, kept)
        return _coded(part, items[kept], usual, options, notes, is_text)

    ensemble = coded(voted & known, None if by_truth else Column.of([]), notes)
    apart = voted & ~known
    others = coded(apart, Column.of(ensemble.labels), Notes()) if apart.any() else None
    _warn(ensemble, notes)
    account = Account(
        source,
        ballots.layout,
        (_summary(ensemble, ballots.layout), *notes.read),
        tuple(notes.dropped),
        tuple(notes.warnings),
        int(apart.sum()),
    )
    return replace(ensemble, account=account, without_truth=others)


def _coded(
    ballots: Ballots,
    items: NDArray[Any],
    usual: Column | None,
    options: Options,
    notes: Notes,
    decimal_comma: bool,
) -> Ensemble:
    """With `usual` labels there is no truth, and they say only how a label is to be spelled."""
    if ballots.classes is None:
        stated = ballots.truth if usual is None else usual
        labels, code = code_labels(ballots.votes, stated, options, notes, decimal_comma)
        if usual is not None:
            code = {text: code[text] for text in ballots.votes.used if text in code}
            places = {old: new for new, old in enumerate(sorted({*code.values()}))}
            labels, code = tuple(labels[j] for j in places), {t: places[j] for t, j in code.items()}
    else:
        labels, code = tuple(ballots.classes), {name: j for j, name in enumerate(ballots.classes)}
    votes, truth = (
        recode(c.codes, np.array([code.get(t, ABSTAIN) for t in c.texts] + [len(labels)]))
        for c in (ballots.votes, ballots.truth)
    )
    members, voters = _members(ballots, notes)
    scores, costs, credit = map(ballots.measures.get, ("scores", "costs", "correct"))
    return Ensemble(
        votes,
        np.concatenate([[0], np.cumsum(ballots.sizes)]),
        voters,
        truth if usual is None else np.full_like(truth, UNKNOWN),
        labels,
        members,
        items,
        ballots.named,
        ballots.profiles,
        scores=None if scores is None else np.where(votes == ABSTAIN, 0.0, scores),
        costs=costs,
        verdicts=None if credit is None else credit == 1,
    )


def _chosen(ballots: Ballots, options: Options, notes: Notes) -> Ballots:
    """The votes of the members that are kept and not ignored."""
    if not (options.keep or ballots.unwanted):
        return ballots
    who = ballots.who()
    keep = {*kept_members(who.texts, options.keep)} or {*who.texts}
    keep -= {named(who.texts, name, "ignore") for name in ballots.unwanted}
    if not keep:
        raise BadValue("ignore leaves no members")
    kept, votes = np.array([name in keep for name in who.texts]), who.among(keep)
    if left := [name for name in who.texts if name not in keep]:
        notes.dropped.append(f"{counted(len(left), 'member')} left out: {listed(left)}")
    return ballots.take(
        votes,
        sizes=np.bincount(ballots.rows[votes], minlength=len(ballots.sizes)),
        members=[name for name in who.texts if name in keep],
        voters=recode(who.codes[votes], np.cumsum(kept) - 1),
        profiles=None if ballots.profiles is None else ballots.profiles[:, kept],
    )


def _graded(ballots: Ballots, options: Options, notes: Notes) -> Ballots:
    """Only full credit for an answer is right."""
    if (credit := ballots.measures.get("correct")) is None:
        return ballots
    blank = ballots.votes.among(options.blanks)
    if partial := int(((credit > 0) & (credit < 1)).sum()):
        notes.warnings.append(f"partial credit counts as wrong, on {counted(partial, 'vote')}")
    if empty := int((blank & (credit == 1)).sum()):
        notes.warnings.append(
            f"a blank is never right, whatever the verdicts on {counted(empty, 'vote')} say"
        )
    right = (credit == 1) & ~blank
    others = {role: values for role, values in ballots.measures.items() if role != "correct"}
    # A truth tells the report more than verdicts do, so a tool's is used where the two agree.
    if "correct" in options.guessed and ballots.truth.filled == len(ballots.truth):
        both = concatenate([ballots.votes, ballots.truth]).codes
        if (right == (both[: len(right)] == np.repeat(both[len(right) :], ballots.sizes))).all():
            notes.read.append("the verdicts are those that the truths give")
            return replace(ballots, measures=others)
    if ballots.truth.used:
        notes.read.append("judged by the verdicts, not by the truths")
    return replace(ballots, measures=others | {"correct": right.astype(float)})


def _only(ballots: Ballots, kept: NDArray[np.bool_]) -> Ballots:
    return ballots.take(
        np.repeat(kept, ballots.sizes),
        sizes=ballots.sizes[kept],
        truth=ballots.truth.take(kept),
        profiles=None if ballots.profiles is None else ballots.profiles[kept],
    )


def _members(ballots: Ballots, notes: Notes) -> tuple[tuple[str, ...], Codes | None]:
    members, voters = ballots.names, ballots.voters
    if voters is not None:
        active = np.bincount(voters, minlength=len(members)) > 0
        if idle := [name for name, voted in zip(members, active, strict=True) if not voted]:
            notes.dropped.append(
                f"{counted(len(idle), 'member')} with no vote on the items kept: {listed(idle, 3)}"
            )
        members = [name for name, voted in zip(members, active, strict=True) if voted]
        voters = recode(voters, np.cumsum(active) - 1)
    if ballots.sizes.min() == len(members):
        return tuple(members), None
    return tuple(members), ballots.who().codes if voters is None else voters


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


def _warn(ensemble: Ensemble, notes: Notes) -> None:
    if ensemble.blanks == len(ensemble.votes):
        notes.warnings.append("no vote ever equals a truth: every vote is blank")
    elif ensemble.has_truth and not ensemble.right.any():
        voted, true = (
            [ensemble.labels[code] for code in np.unique(codes) if code != ABSTAIN]
            for codes in (ensemble.votes, ensemble.truth)
        )
        notes.warnings.append(
            f"no vote ever equals a truth: votes are {listed(voted, 3)}, "
            f"and truths are {listed(true, 3)}"
        )
