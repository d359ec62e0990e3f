"""The sentences that tell a user what was done with their data."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Notes:
    """What was read, what was left out, and what looks wrong, in sentences of one line each.

    Users' text in the sentences is `quoted`, so it holds no control characters.
    """

    source: str = "arrays"
    layout: str = "wide"
    read: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def quoted(text: object) -> str:
    """A user's text, short and on one line, with its control characters escaped."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(number: int, noun: str) -> str:
    """As in "1 item" and "2,500 items"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(texts: Sequence[object], most: int = 5) -> str:
    """The first few of a user's texts."""
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quoted, texts[:most])) + rest


def option(name: str) -> str:
    """An option as Python and the command line spell it."""
    return f"{name}= (--{name})"


TRUTH_OR_NONE = f"{option('truth')}, or do without by truth=False (--no-truth)"
