"""What the user said about the input."""

import pickle
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from fusionerr.analysis.reading.column import is_label, is_sequence, spell
from fusionerr.analysis.reading.matching.extraction import extractor
from fusionerr.analysis.reading.names import ITEM, LABEL, MEMBER, TRUTH, among, key
from fusionerr.analysis.reading.notes import quoted
from fusionerr.exceptions import BadType, BadValue

#: The roles that have a number for each vote.
MEASURED = ("scores", "costs", "correct")


@dataclass(frozen=True)
class Options:
    """The keywords of `analyze`, checked."""

    #: The column or path that is named for each role, such as "truth", "item" or "scores".
    roles: dict[str, str] = field(default_factory=dict)
    #: The scores, costs or verdicts that were given as arrays.
    arrays: dict[str, Any] = field(default_factory=dict)
    layout: str | None = None
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    missing: frozenset[Any] = frozenset()
    normalize: Any = "auto"
    extract: Any = None
    classes: Any = None

    @classmethod
    def checked(
        cls, *, ignore: Any = (), keep: Any = None, missing: Any = (), **given: Any
    ) -> "Options":
        """From the keywords of `analyze`, where a name may be a number and a list one value."""
        roles, arrays = {}, {}
        for role in ("truth", "item", "member", "label", "answers", *MEASURED):
            if (value := given.pop(role, None)) is None:
                continue
            if role not in MEASURED or isinstance(value, str):
                roles[role] = str(value)
            elif is_sequence(value) or (hasattr(value, "__array__") and np.ndim(value)):
                arrays[role] = value
            else:
                raise BadType(
                    f"{role} must be an array with a number for each vote, or a name, "
                    f"got {quoted(value)}"
                )
        if keep is not None and not (keep := _several(keep)):
            raise BadValue("keep must name at least one member")
        if not all(map(is_label, missing := _several(missing))):
            raise BadType(f"missing must be a label or a list of labels, got {quoted(missing)}")
        ignore, keep = (tuple(map(str, _several(names))) for names in (ignore, keep))
        blanks = frozenset(map(spell, missing))
        options = cls(roles, arrays, ignore=ignore, keep=keep, missing=blanks, **given)
        if options.layout not in (None, "wide", "long"):
            raise BadValue(f"layout must be 'wide', 'long' or None, got {options.layout!r}")
        if options.normalize not in ("auto", True, False, "math") and not callable(
            options.normalize
        ):
            raise BadType(
                "normalize must be 'auto', True, False, 'math' or a function, "
                f"got {options.normalize!r}"
            )
        if options.extract is not None:
            extractor(options.extract)
        return options

    @property
    def blanks(self) -> frozenset[Any]:
        """The texts that are no answer."""
        return self.missing | {""}

    def is_name(self, cell: str) -> bool:
        """Whether a cell is a name that a header is expected to hold."""
        is_usual = among(cell, TRUTH[:-1], ITEM, MEMBER, LABEL)
        return is_usual or key(cell) in map(key, self.roles.values())

    def __getstate__(self) -> dict[str, Any]:
        # A report can be pickled even if its answers went through a lambda.
        return vars(self) | {name: _storable(vars(self)[name]) for name in ("normalize", "extract")}


def _several(value: Any) -> list[Any]:
    return [] if value is None else [value] if is_label(value) else list(value)


def _storable(value: Any) -> Any:
    try:
        pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return _lost_function
    return value


def _lost_function(text: str) -> NoReturn:
    raise BadValue(
        "the function that extracted or normalized the answers could not be pickled with the "
        "report; define it at the top level of a module"
    )
