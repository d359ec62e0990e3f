"""The zigzag that ties and rounding put into a rule's error as a function of L.

A rule that needs ceil(alpha L) right votes asks for up to one vote more than its share. The error
is a smooth function of L and of that excess, and rises with the excess.
"""

import math
from collections.abc import Iterator, Sequence

from sympy import Symbol, Tuple, ceiling, floor

from fusionerr.arguments.names import is_ours
from fusionerr.arguments.ties import Ties
from fusionerr.models.base import Model
from fusionerr.models.detectors import Detectors
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import CountingRule, NaiveBayes, ThresholdVote

# In a range of sizes no longer than this, every one is tried.
_SHORT = 32


def period_of(rule: Rule, model: Model, ties: Ties) -> float:
    """How far apart sizes lie on one smooth curve. It is infinite where that is not known."""
    if rule.trained and model.has_priors:
        # The quorum is an irrational share of L, but the Bayes error never rises.
        is_independent = type(model) is Detectors and model.rho == 0
        return 2 if is_independent and (rule, ties) == (NaiveBayes(), "split") else math.inf
    if isinstance(rule, ThresholdVote):
        # Between two classes, a quorum of up to half is met by any winner.
        return 2 if model.classes == 2 and 2 * rule.ratio <= 1 else math.lcm(2, rule.ratio.q)
    if not isinstance(rule, CountingRule):
        return (1 if rule.smooth else 2) if is_ours(type(rule)) else math.inf
    needed = Tuple(*rule.thresholds(L := Symbol("L", integer=True, positive=True)))
    slopes = [step.args[0].diff(L) for step in needed.atoms(floor, ceiling)]
    period = math.lcm(*(slope.q for slope in slopes if slope.is_Rational))
    repeats = all((each.subs(L, L + period) - each).expand().is_number for each in needed)
    return period if repeats else math.inf


def troughs(rule: Rule, sizes: range) -> Sequence[int]:
    """The sizes among which the error is least, in a range that is short beside L itself.

    They are those whose excess is below that of every earlier size, or of every later one.
    Odd and even sizes are taken apart, since ties tell them apart too.
    """
    if len(sizes) <= _SHORT or not isinstance(rule, ThresholdVote):
        return sizes
    runs = (run for start in (0, 1) for run in (sizes[start::2], sizes[start::2][::-1]))
    return sorted({L for run in runs for L in _record_lows(rule.ratio.p, rule.ratio.q, run)})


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
