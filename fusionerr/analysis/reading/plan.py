"""The plan by which a table is read, which is kept with the votes."""

from dataclasses import dataclass
from typing import NamedTuple

from fusionerr.analysis.reading.options import Options
from fusionerr.analysis.reading.truths import Truths


@dataclass(frozen=True)
class Plan:
    """How a table is read. It can be pickled, and `source.read_new` reads new items by it."""

    #: What the user said, with the extraction and the blanks that a known tool adds.
    options: Options
    #: "wide" has a column for each member, "long" a row for each vote, "lists" a list in each row.
    layout: str
    #: The column or path of each role: "item", "member", "label", "answers", "truth", "scores",
    #: "costs" and "correct"; among arrays also "classes", and in a log "contents".
    roles: dict[str, str]
    #: The members' columns of a wide table.
    members: tuple[str, ...] = ()
    #: Its columns that are no members.
    others: tuple[str, ...] = ()
    #: The names in `keep` and `ignore` that are left to be found among the members.
    keep: tuple[str, ...] = ()
    unwanted: tuple[str, ...] = ()
    tool: str | None = None
    #: The model that gave all the votes, where a log says so.
    author: str | None = None
    #: What reading the votes has settled: the labels, the spellings that the truths tell apart,
    #: and whether the votes were supports, of which the labels are then the classes.
    labels: tuple[str, ...] = ()
    apart: frozenset[str] = frozenset()
    has_profiles: bool = False


class Context(NamedTuple):
    """What a plan depends on, beside the table and the options."""

    #: The truths, if they are given apart.
    truths: Truths | None = None
    #: Whether the table's own truths and verdicts are to be read.
    is_judged: bool = True
    #: Whether the table is one of several files.
    several: bool = False
    #: The plan that new items are to be read by.
    pilot: Plan | None = None
