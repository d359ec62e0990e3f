"""What a reference returns: the chances of a wrong decision, a tie and a right one."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from mpmath import mp, mpf

from benchmarks.accuracy.references.precision import real


class Chances(NamedTuple):
    """Each is kept apart, so that a small one has all its digits.

    `lost` is the part of the ties that a fair draw loses: more than half with many classes.
    """

    wrong: Any
    tie: Any
    right: Any
    lost: Any = 0.5

    def values(self, ties: str) -> dict[str, mpf]:
        wrong, tie, right, lost = map(real, self)
        lost = {"split": lost, "error": 1, "correct": 0}[ties]
        error, accuracy = wrong + lost * tie, right + (1 - lost) * tie
        log = mp.log(error) if error < accuracy else mp.log1p(-accuracy)
        return {"error": error, "accuracy": accuracy, "log_error": log}


def from_smaller(wrong: Callable[[], mpf], right: Callable[[], mpf], tie: Any = 0) -> Chances:
    """Work out `wrong`, and `right` only where it is too small to be found by subtraction."""
    below = wrong()
    rest = 1 - below - tie
    return Chances(below, tie, rest if rest > 0.25 else right())


def either_way(
    wrong: Callable[[], mpf], right: Callable[[], mpf], mostly_right: bool, tie: Any = 0
) -> Chances:
    """`from_smaller`, starting with the side that is likely to be the small one."""
    if mostly_right:
        return from_smaller(wrong, right, tie)
    above, _, below, _ = from_smaller(right, wrong, tie)
    return Chances(below, tie, above)


def tallied(outcomes: Iterable[tuple[Any, int]]) -> Chances:
    """From each outcome's chance and its number of winners, 0 where the truth is not among them."""
    wrong = tie = right = lost = 0
    for chance, winners in outcomes:
        if winners == 0:
            wrong += chance
        elif winners == 1:
            right += chance
        else:
            tie += chance
            lost += chance * (winners - 1) / winners
    return Chances(wrong, tie, right, lost / tie if tie else 0.5)
