"""What a tie between classes counts as."""

from fractions import Fraction
from typing import Any, Literal

import numpy as np

from fusionerr.exceptions import BadValue

Ties = Literal["split", "error", "correct"]

#: A tie that counts against one class counts for the other.
OPPOSITE: dict[Ties, Ties] = {"split": "split", "error": "correct", "correct": "error"}


def check_ties(ties: object) -> None:
    """Refuse anything but the three treatments."""
    if not (isinstance(ties, str) and ties in OPPOSITE):
        raise BadValue(f"ties must be 'split', 'error' or 'correct', got {ties!r}")


def tie_loss(leaders: Any, ties: Ties) -> Any:
    """The chance of an error where the right class is one of so many leaders.

    For one whole number it is a fraction, and for an array of them it is floats.
    """
    rivals = leaders - (Fraction(1) if isinstance(leaders, int) else 1.0)
    return rivals / leaders if ties == "split" else 0 * rivals + (rivals > 0) * (ties == "error")


def loss(right_leads: np.ndarray, leaders: np.ndarray, ties: Ties) -> np.ndarray:
    """Each item's chance of an error. Where no item has a tie, these are bools."""
    if leaders.max(initial=0) <= 1:
        return ~right_leads
    return np.where(right_leads, tie_loss(np.maximum(leaders, 1), ties), 1.0)
