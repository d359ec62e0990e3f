"""One point of the sweep, and what is promised there."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from mpmath import mp, mpf

import fusionerr as fe
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.precision import Reading

#: Below this a float is not held to a relative error.
SMALLEST = 1e-300
#: The promises are made up to this L. Past it, the sweep holds every formula to `LOOSEST`.
PROMISED_SIZE, LOOSEST = 10_001, 1e-9


class Promise(NamedTuple):
    """A bound on the error. A value below `floor` may be refused."""

    bound: float
    absolute: bool = False
    floor: float = 0.0

    def at(self, L: int) -> "Promise":
        return self if L <= PROMISED_SIZE else self._replace(bound=max(self.bound, LOOSEST))

    def distance(self, quantity: str, value: Any, truth: mpf) -> float:
        if mp.isnan(value):
            return math.inf
        if self.absolute:
            undo = mp.exp if quantity == "log_error" else mpf
            return float(abs(undo(value) - undo(truth)))
        if truth == 0 or mp.isinf(truth) or mp.isinf(value):
            return 0.0 if value == float(truth) else math.inf
        if isinstance(value, float) and abs(truth) < SMALLEST:
            return 0.0 if abs(value) < 2 * SMALLEST else math.inf
        return float(abs(value / truth - 1))

    def __str__(self) -> str:
        return f"{self.bound:.0e}".replace("e-0", "e-") + " abs." * self.absolute


# These are the promises of docs/limits.md.
CALCULATOR = Promise(1e-11)
EXTENDED = Promise(1e-9)
FROZEN = Promise(1e-9, floor=SMALLEST)
CONVOLUTION = Promise(1e-6, absolute=True, floor=2e-6)
FIFTY_DIGITS = Promise(1e-50)

OUTCOME = "fe.threshold_vote"


class Obvious(NamedTuple):
    """What one would type without fusionerr. It takes the share of ties that count as errors."""

    name: str
    error: Callable[[float], float]


@dataclass(frozen=True)
class Case:
    """`row` names the model and the rule in the table.

    `digits` asks for 50 digits too, and `grid` for the same point among that many values of p.
    `ties` are the settings for which the truth holds. `size` is the true `expected_size`.
    """

    row: tuple[str, str]
    rule: Any
    model: Any
    truth: Callable[[Reading], Chances]
    promise: Promise
    obvious: Obvious | None = None
    digits: bool = False
    grid: int = 0
    ties: tuple[str, ...] = ("split", "error", "correct")
    size: Callable[[Reading], mpf] | None = None

    @property
    def is_outcome(self) -> bool:
        """For `fe.threshold_vote`, the truth has the refusals in the place of the ties."""
        return self.row[1] == OUTCOME


Cases = Iterator[Case]


def rule_name(rule: Any, two_classes: bool = True) -> str:
    """The row of a rule. Rules that are one and the same share a row."""
    if isinstance(rule, fe.WeightedVote):
        return "WeightedVote()" if rule.weights is None else "WeightedVote(weights)"
    if rule in ("minimum", "maximum"):
        return "minimum, maximum"
    if rule in ("vote", "majority") and two_classes:
        return "vote, majority"
    return rule if isinstance(rule, str) else type(rule).__name__
