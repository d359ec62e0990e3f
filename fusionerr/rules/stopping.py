"""The rules that take votes one at a time, and stop once the leader is far enough ahead."""

import math
from abc import abstractmethod
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy import special

from fusionerr.arguments.parameters import count, is_list, number
from fusionerr.display.style import BLUE, GREEN, PINK, VERMILION, Look
from fusionerr.exceptions import BadType, BadValue
from fusionerr.rules.coding import ABSTAIN, is_missing
from fusionerr.rules.labels import LabelRule, Vote
from fusionerr.rules.outputs import Labels, Outputs
from fusionerr.rules.winners import Scores
from fusionerr.special.core.fractions import as_fraction

# Up to this many classes, a running sum for each beats a sort.
_FEW_CLASSES = 4
# A greater lead would magnify the rounding of the odds past the promised accuracy.
_MOST_VOTES = 10**6
# The risk that a level leaves is held in a float.
_LEAST_RISK = 1e-200


class StoppingRule(LabelRule):
    """The plurality of the votes that were taken, from the first, until `enough` says to stop.

    A blank uses up a vote and counts for no answer.
    """

    may_refuse = False
    sparse = True

    @abstractmethod
    def enough(self, b: Any, remaining: Any) -> Any:
        """The votes that the leader needs for the rule to stop, where the runner-up has b.

        It is more than b, and does not fall as either argument grows.
        """

    def stops(self, a: Any, b: Any, remaining: Any) -> Any:
        """Whether the rule stops, with a and b votes for the two leading answers. All broadcast."""
        return (a >= self.enough(b, remaining)) | (remaining <= 0)

    def longest(self, classes: int) -> float:
        """The most votes that it takes among this many classes without blanks, whatever L is."""
        return math.inf

    def needs(self, answers: Iterable[Hashable], *, L: int | None = None) -> int:
        """The fewest further votes, of at most L in all, after which the rule could stop, or 0.

        Answers are anything hashable, and None or nan is a blank. That many votes can be requested
        at once, and none of them is wasted.

        >>> import fusionerr as fe
        >>> fe.FirstToLead(3).needs(["12", None, "12", "7"], L=40)
        2
        """
        if not is_list(answers):
            raise BadType(f"answers must be a list with one for each vote, got {answers!r}")
        try:
            tally = Counter(answers)
        except TypeError as unhashable:
            raise BadType(f"answers must be numbers, text or the like, got {unhashable}") from None
        cast = (votes for answer, votes in tally.items() if not is_missing(answer))
        *_, b, a = 0, 0, *sorted(cast)
        remaining = math.inf if L is None else max(count("L", L) - tally.total(), 0)
        most: Any = min(self.enough(b, remaining) - a, remaining)
        if most == math.inf:
            raise BadValue(f"{type(self).__name__} needs L, the most votes that may be taken")
        # Nothing stops the rule sooner than a run of votes for the leader.
        return bisect_left(range(most), True, key=lambda n: self.stops(a + n, b, remaining - n))

    def sizes(self, codes: np.ndarray) -> np.ndarray:
        """How many votes each item takes, of codes (items, L) that are read from left to right."""
        items, L = codes.shape
        sizes, going = np.full(items, L), np.arange(items)
        # Most items stop early, so only the others are read further.
        width = 2 * self.needs((), L=L)
        while len(going):
            width = L if 2 * width > L else width
            a, b = _two_leading(codes[going, :width])
            stops = self.stops(a, b, L - np.arange(1, width + 1, dtype=np.int32))
            ended = stops.any(axis=1)
            sizes[going[ended]] = stops.argmax(axis=1)[ended] + 1
            going, width = going[~ended], 3 * width
        return sizes

    def taken(self, outputs: Outputs) -> tuple[Labels, np.ndarray]:
        """The votes with those that were not taken left blank, and how many each item took."""
        codes = outputs.codes
        sizes = self.sizes(codes)
        last = sizes.max(initial=1)
        taken = np.where(np.arange(last) < sizes[:, None], codes[:, :last], np.int8(ABSTAIN))
        return Labels(taken, outputs.classes), sizes

    def scores(self, outputs: Outputs) -> Scores:
        return self.taken(outputs)[0].tally()

    def winners(self, outputs: Outputs) -> np.ndarray:
        return Vote().winners(self.taken(outputs)[0])

    def decide(self, outputs: Outputs, uniforms: np.ndarray) -> np.ndarray:
        return Vote().decide(self.taken(outputs)[0], uniforms)


class FirstToLead(StoppingRule):
    """Stop once one answer is `lead` votes ahead of every other.

    >>> import fusionerr as fe
    >>> fe.fuse(fe.FirstToLead(2), [["a", "b", "b", "b", "a", "a", "a"]]).tolist()
    ['b']
    """

    lead: int

    name = "first_to_lead"
    look = Look(BLUE, r"$\circ$")
    checks = {"lead": partial(count, most=_MOST_VOTES)}

    def enough(self, b: Any, remaining: Any) -> Any:
        return b + self.lead


class FirstTo(StoppingRule):
    """Stop once one answer has this many `votes`.

    >>> import fusionerr as fe
    >>> fe.fuse(fe.FirstTo(2), [["a", "b", "a", "b", "b"]]).tolist()
    ['a']
    """

    votes: int

    name = "first_to"
    look = Look(GREEN, "3")
    checks = {"votes": partial(count, most=_MOST_VOTES)}

    def enough(self, b: Any, remaining: Any) -> Any:
        return self.votes

    def longest(self, classes: int) -> float:
        return classes * (self.votes - 1) + 1


class UntilConfident(StoppingRule):
    """Stop once the leader is likelier than the runner-up, with a probability of `level` or more.

    With a and b votes for the two, that is the probability that a Beta(a + 1, b + 1) variable is
    above one half (Aggarwal and others, "Let's Sample Step by Step", 2023).

    >>> import fusionerr as fe
    >>> fe.UntilConfident(0.95).needs([]), fe.UntilConfident(0.95).needs(["a", "a", "a", "b"])
    (4, 3)
    """

    level: Any

    name = "until_confident"
    look = Look(VERMILION, "4")

    def __post_init__(self) -> None:
        level = vars(self)["level"] = number("level", self.level)
        if not 0.5 < level < 1 or 1 - as_fraction(level) < _LEAST_RISK:
            raise BadValue(f"level must be above 0.5 and below 1, got {level}")

    def enough(self, b: Any, remaining: Any) -> Any:
        most = b if isinstance(b, int) else int(np.max(b, initial=0))
        return _votes_needed(self.level, 2 ** max(most.bit_length(), 6))[b]


class UntilSettled(StoppingRule):
    """Stop once the votes that remain cannot change the result, which is then the vote's.

    >>> import fusionerr as fe
    >>> fe.UntilSettled().needs(["a", "a", "b", "a"], L=7)
    1
    """

    name = "until_settled"
    look = Look(PINK, "|", ":")

    def enough(self, b: Any, remaining: Any) -> Any:
        return b + remaining + 1


def _two_leading(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """After each vote, the counts of the two leading answers."""
    own = _running_counts(codes)
    a = np.maximum.accumulate(own, axis=1)
    # A vote that does not raise the leader's count is for another answer.
    own[:, 1:] *= a[:, 1:] == a[:, :-1]
    own[:, 0] = 0
    return a, np.maximum.accumulate(own, axis=1)


def _running_counts(codes: np.ndarray) -> np.ndarray:
    """For each vote, how many its answer has so far. A blank has none."""
    counts = np.zeros(codes.shape, np.int32)
    if (classes := int(codes.max()) + 1) <= _FEW_CLASSES:
        for label in range(classes):
            said = codes == label
            counts += said * said.cumsum(axis=1, dtype=np.int32)
        return counts
    order = np.argsort(codes, axis=1, kind="stable")
    ranked = np.take_along_axis(codes, order, axis=1)
    places = np.arange(codes.shape[1], dtype=np.int32)
    starts = np.zeros_like(counts)
    starts[:, 1:] = (ranked[:, 1:] != ranked[:, :-1]) * places[1:]
    np.put_along_axis(counts, order, places + 1 - np.maximum.accumulate(starts, axis=1), axis=1)
    return counts * (codes != ABSTAIN)


@lru_cache(maxsize=64, typed=True)
def _votes_needed(level: Any, length: int) -> np.ndarray:
    """For each b below `length`, the least a at which the level is reached."""
    risk = 1 - as_fraction(level)
    b = np.arange(length)
    # By Hoeffding's inequality, a lead of this much is enough.
    bound = -2 * math.log(risk)
    short, ample = b, b + np.ceil(bound + np.sqrt(bound * (2 * b + 1))).astype(int) + 1
    while (ample - short > 1).any():
        a = (short + ample + 1) // 2
        ratio = special.betainc(a + 1, b + 1, 0.5) / float(risk)
        reached = ratio <= 1
        # A level such as 0.875 is met exactly, which floats cannot tell.
        for at in np.flatnonzero(abs(ratio - 1) < 1e-11).tolist():
            reached[at] = _exact_risk(int(a[at]), at) <= risk
        short, ample = np.where(reached, short, a), np.where(reached, a, ample)
    return ample


def _exact_risk(a: int, b: int) -> Fraction:
    """P(Beta(a + 1, b + 1) < 1/2), which is that of at most b heads in a + b + 1 tosses."""
    tosses, ways, total = a + b + 1, 1, 0
    for heads in range(b + 1):
        total += ways
        ways = ways * (tosses - heads) // (heads + 1)
    return Fraction(total, 2**tosses)
