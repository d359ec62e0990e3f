"""The base of the nodes that follow which classes lead a vote."""

from typing import Any

import numpy as np

from fusionerr.special.core.arithmetic import Arithmetic, floats
from fusionerr.special.leaders import Leaders
from fusionerr.symbolic.core.compiled import cached
from fusionerr.symbolic.core.outcomes import OutcomeSum

_ENDINGS = ("correct", "wrong", "rejected")


class LeadersError(OutcomeSum):
    """An error that follows from the masses of the ways in which a vote ends."""

    def leaders(self, arithmetic: Arithmetic) -> Leaders:
        raise NotImplementedError


class Ending(OutcomeSum):
    """The chance that a vote which refuses on a tie ends in one way.

    The arguments are a `LeadersError`, and the word "wrong" or "rejected".
    """

    sign = r"P_\text{ending}"

    def count(self, arithmetic: Arithmetic) -> tuple[Any, Any]:
        vote, word = self.args
        masses = _in_floats(vote) if arithmetic is floats else vote.leaders(arithmetic).endings()
        others = dict(zip(_ENDINGS, masses, strict=True))
        return others.pop(word.payload), sum(others.values())

    def work(self) -> float:
        return self.args[0].work()

    def values(self) -> list[float]:
        """Good down to 1e-280. The wider arithmetics that reach lower take far fewer members."""
        masses = np.array(self.count(floats), dtype=float)
        return (masses / masses.sum()).tolist()


@cached
def _in_floats(vote: LeadersError) -> tuple[Any, Any, Any]:
    return vote.leaders(floats).endings()
