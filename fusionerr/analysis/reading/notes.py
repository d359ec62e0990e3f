"""The sentences that tell a user what was done with their data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fusionerr.analysis.reading.matching.phrases import counted, quoted

__all__ = ["TRUTH_OR_NONE", "Notes", "counted", "listed", "option", "quoted"]


@dataclass
class Notes:
    """The sentences of an `Account`, while they are being collected."""

    read: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def listed(texts: Sequence[object], most: int = 5) -> str:
    """The first few of a user's texts."""
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + rest


def option(name: str) -> str:
    """An option as Python and the command line spell it."""
    return f"{name}= (--{name})"


TRUTH_OR_NONE = f"{option('truth')}, or do without by truth=False (--no-truth)"
