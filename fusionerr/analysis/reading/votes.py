"""The one table of votes that every layout is gathered into."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.matching.numbers import has_decimal_commas, number
from fusionerr.analysis.reading.matching.spelling import auto_key
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.options import Options
from fusionerr.analysis.reading.table import Place
from fusionerr.analysis.reading.truths import one_for_each
from fusionerr.exceptions import BadValue, spelled
from fusionerr.rules.coding import code_type


@dataclass(frozen=True, eq=False)
class Votes:
    """Votes, stored item after item. Until a long table is `grouped`, each row is an item."""

    layout: str
    #: For each item: its number of votes, its id, its truth, and its place in the input.
    sizes: NDArray[np.int64]
    ids: Column | None
    truth: Column
    place: Place
    #: For each vote: its member, and its answer. An array holds floats, or a profile in each row.
    member: Column
    answer: Any
    #: For each vote: any of "scores", "costs", "correct" and "profiles".
    measures: dict[str, NDArray[Any]] = field(default_factory=dict)
    #: False where the members are only positions in a list of repeated samples.
    named: bool = True
    #: Whether numbers among the answers may be probabilities.
    is_numeric: bool = True
    #: The names of the profiles' columns, where the input or the profiles have given them.
    classes: list[str] | None = None

    @cached_property
    def item(self) -> NDArray[np.int32]:
        """The item of each vote."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)

    def take(self, votes: NDArray[Any], **changes: Any) -> "Votes":
        """Some of the votes, or all in another order."""
        taken: dict[str, Any] = {
            "member": self.member[votes],
            "answer": self.answer[votes],
            "measures": {role: values[votes] for role, values in self.measures.items()},
        }
        return replace(self, **taken | changes)

    def place_of_vote(self, vote: int) -> str:
        item = int(self.item[vote])
        return f"vote {vote - self.sizes[:item].sum() + 1} of {self.place(item)}"


def positions(sizes: NDArray[np.int64]) -> Column:
    """Each vote's position on its item, as the name of its member."""
    most = int(sizes.max())
    limits.CELLS.check(int(sizes.sum()))
    if sizes.min() == most:
        codes = np.tile(np.arange(most, dtype=code_type(most)), len(sizes))
    else:
        codes = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
    return Column(codes.astype(code_type(most), copy=False), [*map(str, range(most))])


def with_points(votes: Votes, notes: Notes) -> Votes:
    """The votes of a text file, with points in place of any decimal commas."""
    answer = Column.of(votes.answer)
    if not has_decimal_commas(answer.used, votes.truth.used):
        return votes

    def pointed(text: Any) -> Any:
        is_number = isinstance(text, str) and number(text, decimal_comma=True) is not None
        return text.replace(",", ".") if is_number else text

    notes.read.append("commas in numbers are decimal commas")
    return replace(votes, answer=answer.map(pointed), truth=votes.truth.map(pointed))


def grouped(votes: Votes, options: Options, notes: Notes) -> Votes:
    """Rows that share an id as one item, sorted so that the order of the rows does not matter."""
    ids = (votes.ids or Column.of(np.arange(len(votes.sizes)))).sorted()
    truth = one_for_each(ids, votes.truth, votes.place, options)
    items, member = ids.codes[votes.item], votes.member.sorted().map(str)
    if votes.named and options.normalize:
        _check_spellings(member, items)
    keys = items.astype(np.int64) * len(member.texts) + member.codes * votes.named
    order = np.argsort(keys, kind="stable")
    again = np.flatnonzero(np.diff(keys[order]) == 0) if votes.named else order[:0]
    parts = (votes.answer.codes, *votes.measures.values())
    differ = np.any([part[order[again]] != part[order[again + 1]] for part in parts], axis=0)
    for clash in again[differ][:1]:
        first, second = (
            f"{quoted(votes.answer.at(vote))} ({votes.place(votes.item[vote])})"
            for vote in order[clash : clash + 2]
        )
        raise BadValue(
            f"member {quoted(member.at(order[clash]))} votes twice on item "
            f"{quoted(ids.texts[items[order[clash]]])}: {first} and {second}; for repeated "
            f"samples, leave the members' column out with {option('ignore')}"
        )
    if len(again):
        notes.dropped.append(f"{counted(len(again), 'row')} that repeated a member's vote")
    order = np.delete(order, again + 1)
    sizes = np.bincount(items[order], minlength=len(ids.texts))
    return votes.take(
        order,
        sizes=sizes,
        ids=votes.ids and replace(ids, codes=np.arange(len(sizes))),
        truth=truth,
        place=lambda item: f"item {quoted(ids.texts[item])}",
        member=member[order] if votes.named else positions(sizes),
    )


def _check_spellings(member: Column, items: NDArray[Any]) -> None:
    """Refuse two members who are spelled alike and never meet, since they may be one."""
    seen: dict[Hashable, int] = {}
    for code, name in enumerate(member.texts):
        if (other := seen.setdefault(auto_key(name), code)) == code or name[:1].isdecimal():
            continue
        if not np.isin(items[member.codes == code], items[member.codes == other]).any():
            raise BadValue(
                f"the members {listed([member.texts[other], name])} may be one; spell them alike, "
                f"or keep them apart with {spelled('normalize=False')}"
            )


def check_ids(votes: Votes, options: Options, notes: Notes) -> None:
    """Where each row is an item, refuse an id with two truths, and warn of repeats and gaps."""
    if (ids := votes.ids) is None or len(ids.used) == len(ids):
        return
    unnamed = ids.among({""})
    one_for_each(ids, votes.truth.where(~unnamed), votes.place, options)
    if repeated := [t for t, n in zip(ids.texts, ids.counts, strict=True) if n > 1 and t != ""]:
        notes.warnings.append(
            f"{counted(len(repeated), 'id')} on more than one row ({listed(repeated, 3)}); "
            "each row counts as an item"
        )
    if unnamed.any():
        first = votes.place(int(unnamed.argmax()))
        notes.warnings.append(f"{counted(unnamed.sum(), 'item')} without an id, first on {first}")
