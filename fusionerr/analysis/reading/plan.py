"""The plan by which a table is read: what the user said, and the role of each column."""

import pickle
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from fusionerr.analysis.reading.cells import is_label, is_sequence, spell
from fusionerr.analysis.reading.column import Column, as_list
from fusionerr.analysis.reading.matching.extraction import extractor
from fusionerr.analysis.reading.matching.numbers import number
from fusionerr.analysis.reading.names import ITEM, LABEL, MEMBER, TRUTH, among, key
from fusionerr.analysis.reading.notes import Notes, quoted
from fusionerr.exceptions import BadType, BadValue

if TYPE_CHECKING:
    from fusionerr.analysis.reading.truths import Truths

#: The roles that have a number for each vote.
MEASURED = ("scores", "costs", "correct")


@dataclass(eq=False)
class Plan:
    """The fields are the keywords of `analyze`. Reading a table fills in the other attributes.

    So `replace(plan)` is the plan for a further table, with the same options and nothing decided.
    """

    #: The column or path that the user named for each role, and the measures given as arrays.
    named: dict[str, str] = field(default_factory=dict)
    arrays: dict[str, Any] = field(default_factory=dict)
    stated_layout: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    missing: frozenset[str] = frozenset()
    normalize: Any = "auto"
    extract: Any = None
    classes: list[str] = field(default_factory=list)
    #: The truths, if they are given apart; and whether the votes are to be judged at all.
    truths: "Truths | None" = None
    is_judged: bool = True
    #: Whether the table is one of several files; and for new items, the labelled items' plan.
    several: bool = False
    pilot: "Plan | None" = None
    notes: Notes = field(default_factory=Notes)

    def __post_init__(self) -> None:
        #: "wide" has a column for each member, "long" a row for each vote, "lists" a list in a row.
        self.layout = ""
        #: The column or path of each role: "item", "member", "label", "answers", "truth" and the
        #: `MEASURED`; among arrays also "classes", and in a log "contents".
        self.roles: dict[str, str] = {}
        #: All the table's columns, and in a wide table those of the members.
        self.columns: list[str] = []
        self.members: list[str] = []
        #: The names in `keep` and `ignore` that are left to be found among the members.
        self.kept, self.unwanted = [*self.keep], [*self.ignore]
        #: The tool that wrote the table, and the model that gave all its votes if the log says so.
        self.tool: str | None = None
        self.author: str | None = None
        #: Whether the table is delimited text, and whether its votes are supports for the classes.
        self.is_text = self.has_profiles = False
        #: Whether the input had an array for each member.
        self.is_stacked = False
        #: The names that the input gave its members, and the columns of its profiles.
        self.voters: list[str] = []
        self.supported: list[str] | None = None
        #: The number of items, the votes' labels, and the spellings that the truths tell apart.
        self.items = 0
        self.labels: tuple[str, ...] = ()
        self.apart: frozenset[str] = frozenset()

    @classmethod
    def checked(cls, layout: Any = None, keep: Any = None, **given: Any) -> "Plan":
        """From the keywords of `analyze`, where a name may be a number and a list one value."""
        named, arrays = {}, {}
        for role in ("truth", "item", "member", "label", "answers", *MEASURED):
            if (value := given.pop(role, None)) is None:
                continue
            if role not in MEASURED or isinstance(value, str):
                named[role] = str(value)
            elif is_sequence(value) or (hasattr(value, "__array__") and np.ndim(value)):
                arrays[role] = value
            else:
                wanted = "an array with a number for each vote, or a name"
                raise BadType(f"{role} must be {wanted}, got {quoted(value)}")
        if keep is not None and not (keep := _several(keep)):
            raise BadValue("keep must name at least one member")
        if layout not in (None, "wide", "long"):
            raise BadValue(f"layout must be 'wide', 'long' or None, got {layout!r}")
        ignore, keep = (tuple(map(str, _several(n))) for n in (given.pop("ignore", ()), keep))
        plan = cls(named, arrays, layout, ignore, keep, **given)
        plan.missing = frozenset(_labels("missing", plan.missing))
        plan.classes = _labels("classes", plan.classes)
        if (how := plan.normalize) not in ("auto", True, False, "math") and not callable(how):
            wanted = "'auto', True, False, 'math' or a function"
            raise BadType(f"normalize must be {wanted}, got {how!r}")
        if plan.extract is not None:
            extractor(plan.extract)
        return plan

    @property
    def is_graded(self) -> bool:
        """Whether the user gave verdicts, which take the place of a truth."""
        return "correct" in self.named or "correct" in self.arrays

    @property
    def seeks_truth(self) -> bool:
        """Whether the table's own truths and verdicts are wanted."""
        return self.is_judged and not self.truths and not self.is_graded

    def is_name(self, cell: str) -> bool:
        """Whether a cell is a name that a header is expected to hold."""
        is_usual = among(cell, TRUTH[:-1], ITEM, MEMBER, LABEL)
        return is_usual or key(cell) in map(key, self.named.values())

    def blanked(self, cells: Column) -> Column:
        """The cells with those emptied that are `missing`, in any spelling of a missing number."""
        numbers = {number(text) for text in self.missing if self.normalize} - {None}

        def kept(text: str) -> str:
            return "" if text in self.missing or (numbers and number(text) in numbers) else text

        return cells.map_aliases(kept) if self.missing else cells

    def __getstate__(self) -> dict[str, Any]:
        # A report can be pickled even if its answers went through a lambda.
        try:
            pickle.dumps((self.normalize, self.extract))
        except (pickle.PicklingError, AttributeError, TypeError):
            return vars(self) | dict.fromkeys(("normalize", "extract"), _lost_function)
        return vars(self)


def _several(value: Any) -> list[Any]:
    return [] if value is None else [value] if is_label(value) else list(as_list(value))


def _labels(name: str, value: Any) -> list[str]:
    if not all(map(is_label, labels := _several(value))):
        raise BadType(f"{name} must be a label or a list of labels, got {quoted(value)}")
    return [str(spell(label)) for label in labels]


def _lost_function(text: str) -> NoReturn:
    raise BadValue(
        "the function that extracted or normalized the answers could not be pickled with the "
        "report; define it at the top level of a module"
    )
