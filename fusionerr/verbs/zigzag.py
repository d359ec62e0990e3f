"""The zigzag that ties and rounding put into a rule's error as a function of L.

A rule that needs ceil(alpha L) right votes asks for up to one vote more than its share. The error
is a smooth function of L and of that excess, and rises with the excess.
"""

import math
from collections.abc import Iterator, Sequence
from functools import singledispatch
from typing import NamedTuple

from sympy import Rational, Symbol, Tuple, ceiling, floor

from fusionerr.arguments.names import is_ours
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import CountingRule, ThresholdVote

# In a range of sizes no longer than this, every one is tried.
_SHORT = 32


class Zigzag(NamedTuple):
    """What is known of the way in which a rule's error jumps from one size to the next."""

    #: Sizes this far apart lie on one smooth curve. It is infinite where no such period is known.
    period: float = math.inf
    #: The share of the votes whose rounding up makes the teeth, where that is all that does.
    alpha: Rational | None = None

    def troughs(self, sizes: range) -> Sequence[int]:
        """The sizes among which the error is least, in a range that is short beside L itself.

        They are those whose excess is below that of every earlier size, or of every later one.
        Odd and even sizes are taken apart, since ties tell them apart too.
        """
        if self.alpha is None or len(sizes) <= _SHORT:
            return sizes
        runs = (run for start in (0, 1) for run in (sizes[start::2], sizes[start::2][::-1]))
        return sorted({L for run in runs for L in _record_lows(self.alpha.p, self.alpha.q, run)})


@singledispatch
def zigzag(rule: Rule, classes: int) -> Zigzag:
    """Our rules zigzag only between odd and even sizes. Nothing is assumed of a user's own."""
    return Zigzag(1 if rule.smooth else 2) if is_ours(type(rule)) else Zigzag()


@zigzag.register
def _of_counting(rule: CountingRule, classes: int) -> Zigzag:
    """The period is the number of sizes after which the votes needed repeat their steps."""
    L = Symbol("L", integer=True, positive=True)
    needed = Tuple(*rule.thresholds(L))
    slopes = [step.args[0].diff(L) for step in needed.atoms(floor, ceiling)]
    if not all(slope.is_Rational for slope in slopes):
        return Zigzag()
    period = math.lcm(*(slope.q for slope in slopes))
    repeats = all((each.subs(L, L + period) - each).expand().is_number for each in needed)
    return Zigzag(period) if repeats else Zigzag()


@zigzag.register
def _of_threshold(rule: ThresholdVote, classes: int) -> Zigzag:
    """Between two classes, a quorum of up to half is met by any winner."""
    if classes == 2 and 2 * rule.ratio <= 1:
        return Zigzag(2)
    return Zigzag(math.lcm(2, rule.ratio.q), rule.ratio)


def _record_lows(top: int, bottom: int, sizes: range) -> Iterator[int]:
    """The sizes at which -top L mod bottom sets a new low, by the subtractive Euclidean algorithm.

    The lows come in O(log bottom) arithmetic progressions, and a few of each stand for the rest.
    """
    place, excess = 0, -top * sizes[0] % bottom
    # To go `down` places further lowers the excess by `fall`, and `up` places raises it by `rise`.
    down, fall = 1, top * sizes.step % bottom
    up, rise = 1, bottom - fall
    yield sizes[0]
    while fall and excess and place + down < len(sizes):
        if fall <= excess:
            count = min(excess // fall, (len(sizes) - 1 - place) // down)
            yield from (sizes[place + count * quarter // 4 * down] for quarter in range(1, 5))
            place, excess = place + count * down, excess - count * fall
        elif fall >= rise:
            count = min(fall // rise, -((excess - fall) // rise))
            down, fall = down + count * up, fall - count * rise
        else:
            count = (rise - 1) // fall
            up, rise = up + count * down, rise - count * fall
