"""What every layout is read into, and the last step from there to an `Ensemble`."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.ensemble import Account, Ensemble
from fusionerr.analysis.reading.column import Codes, Column, recode
from fusionerr.analysis.reading.labels import code_labels
from fusionerr.analysis.reading.measures import Measures
from fusionerr.analysis.reading.names import Options
from fusionerr.analysis.reading.notes import Notes, counted, listed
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

    def measured(self, measures: Measures, order: Any = slice(None)) -> "Ballots":
        """The same with scores and costs, which come into the votes' `order`."""
        return replace(self, measures={role: values[order] for role, values in measures.items()})


def assemble(
    ballots: Ballots, source: str, options: Options, notes: Notes, *, decimal_comma: bool
) -> Ensemble:
    """Drop the items that cannot be scored, and code what is left."""
    voted, known = ballots.sizes > 0, np.ones(len(ballots.sizes), dtype=bool)
    for text in {"", *options.missing}:
        known &= ~ballots.truth.equals(text)
    if not voted.any():
        raise ValueError("there are no votes")
    if not (voted & known).any():
        raise ValueError("no item with votes has a truth")
    items = np.arange(len(known))
    if ballots.items is not None:
        items = np.fromiter(map(str, ballots.items.texts), dtype=object)[ballots.items.codes]
    for lost, lack in ((~voted, "votes"), (voted & ~known, "a truth")):
        if lost.any():
            ids = items[lost].tolist()
            notes.dropped.append(f"{counted(len(ids), 'item')} without {lack}: {listed(ids, 3)}")
    without_truth = int((voted & ~known).sum())
    if not (kept := voted & known).all():
        ballots, items = _only(ballots, kept), items[kept]

    if ballots.classes is None:
        labels, code = code_labels(ballots.votes, ballots.truth, options, notes, decimal_comma)
    else:
        labels, code = tuple(ballots.classes), {name: j for j, name in enumerate(ballots.classes)}
    votes, truth = (
        recode(c.codes, np.array([code.get(t, ABSTAIN) for t in c.texts] + [len(labels)]))
        for c in (ballots.votes, ballots.truth)
    )
    starts = np.concatenate([[0], np.cumsum(ballots.sizes)])
    members, voters = _members(ballots, starts, notes)
    ensemble = Ensemble(
        votes, starts, voters, truth, labels, members, items, ballots.named, ballots.profiles
    )
    _warn(ensemble, notes)
    account = Account(
        source,
        ballots.layout,
        (_summary(ensemble, ballots.layout), *notes.read),
        tuple(notes.dropped),
        tuple(notes.warnings),
        without_truth,
    )
    scores, costs = map(ballots.measures.get, ("scores", "costs"))
    return replace(ensemble, account=account, scores=scores, costs=costs)


def _only(ballots: Ballots, kept: NDArray[np.bool_]) -> Ballots:
    votes = np.repeat(kept, ballots.sizes)
    return replace(
        ballots.measured(ballots.measures, votes),
        votes=ballots.votes.take(votes),
        sizes=ballots.sizes[kept],
        truth=ballots.truth.take(kept),
        voters=None if ballots.voters is None else ballots.voters[votes],
        profiles=None if ballots.profiles is None else ballots.profiles[kept],
    )


def _members(
    ballots: Ballots, starts: NDArray[Any], notes: Notes
) -> tuple[tuple[str, ...], Codes | None]:
    sizes, voters = ballots.sizes, ballots.voters
    members = ballots.members or [str(j) for j in range(sizes.max())]
    if voters is not None:
        active = np.bincount(voters, minlength=len(members)) > 0
        if idle := [name for name, voted in zip(members, active, strict=True) if not voted]:
            notes.dropped.append(
                f"{counted(len(idle), 'member')} with no vote on the items kept: {listed(idle, 3)}"
            )
        members = [name for name, voted in zip(members, active, strict=True) if voted]
        voters = recode(voters, np.cumsum(active) - 1)
    if sizes.min() == len(members):
        return tuple(members), None
    if voters is None:
        positions = np.arange(starts[-1]) - np.repeat(starts[:-1], sizes)
        voters = positions.astype(code_type(len(members)))
    return tuple(members), voters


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
    elif not ensemble.right.any():
        voted, true = (
            [ensemble.labels[code] for code in np.unique(codes) if code != ABSTAIN]
            for codes in (ensemble.votes, ensemble.truth)
        )
        notes.warnings.append(
            f"no vote ever equals a truth: votes are {listed(voted, 3)}, "
            f"and truths are {listed(true, 3)}"
        )
