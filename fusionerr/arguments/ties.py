"""What a tie between classes counts as."""

from fractions import Fraction
from typing import Any, Literal

from fusionerr.exceptions import BadValue

Ties = Literal["split", "error", "correct"]

#: A tie that counts against one class counts for the other.
OPPOSITE: dict[Ties, Ties] = {"split": "split", "error": "correct", "correct": "error"}


def check_ties(ties: object) -> None:
    """Refuse anything but the three treatments."""
    if not (isinstance(ties, str) and ties in OPPOSITE):
        raise BadValue(f"ties must be 'split', 'error' or 'correct', got {ties!r}")


def tie_loss(tied: Any, ties: Ties) -> Any:
    """The probability of an error where the right class is one of so many that tie for first place.

    For one whole number it is a fraction, and for an array of them it is floats.
    """
    rivals = tied - (Fraction(1) if isinstance(tied, int) else 1.0)
    return rivals / tied if ties == "split" else 0 * rivals + (rivals > 0) * (ties == "error")
