"""Equal voters whose answers come from an open set."""

import sys
from typing import ClassVar

import numpy as np
from sympy import Expr

from fusionerr.arguments.parameters import Parameter, probability
from fusionerr.models.base import IID, Sample
from fusionerr.models.correlation import SharedAccuracy
from fusionerr.models.voters import Voters

#: The `classes` of an open set: more than any other model has.
OPEN = sys.maxsize


class OpenAnswers(IID):
    """L answers from an open set, as when a language model is asked for a number.

    A vote is blank with probability `blank`, and one that is cast is right with probability `p`.
    Two wrong votes on an item agree with probability `agreement`: they group by Ewens's formula,
    with α = 1/`agreement` - 1. At 1 this is `Voters`, whose `rho` it shares, and at 0 they all
    differ. A blank cannot win, and is not right; an item without votes is an error.

    >>> import fusionerr as fe
    >>> model = fe.OpenAnswers(p=0.4, agreement=0.2, L=25)
    >>> round(fe.error("vote", model), 3), round(fe.error("majority", model), 3)
    (0.134, 0.846)
    """

    p: Parameter = None
    agreement: Parameter = None
    L: Parameter = None
    rho: Parameter = 0
    blank: Parameter = 0

    name = "open_answers"
    checks: ClassVar = IID.checks | dict.fromkeys(("agreement", "rho", "blank"), probability)
    outputs = "labels"
    classes = OPEN
    per_trial = True
    latent = property(SharedAccuracy.of)

    @property
    def wrong(self) -> Expr:
        return 1 - self.p * (1 - self.blank)

    @property
    def cast(self) -> Voters:
        """The same members without blanks, as right or wrong."""
        return Voters().substitute(p=self.p, L=self.L, rho=self.rho)

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        votes = self.cast.sample(rng, trials).outputs * self._wrong_answers(rng, trials)
        if np.any(self.blank):
            votes[rng.random(votes.shape) < self.blank] = -1
        return Sample(votes)

    def _wrong_answers(self, rng: np.random.Generator, trials: int) -> np.ndarray:
        """What each member says if it is wrong, from 1 up, by the Chinese restaurant process.

        A member gives a new answer, or copies an earlier member. Any subset of the members then
        groups by the same distribution, so it does not matter which of them turn out to be wrong.
        """
        place, shape = np.arange(self.L)[:, None], (self.L, trials)
        pull = self.agreement * place
        new = rng.random(shape) * (1 - self.agreement + pull) >= pull
        source = np.where(new, place, (rng.random(shape) * place).astype(np.intp))
        while ((earlier := np.take_along_axis(source, source, 0)) != source).any():
            source = earlier
        return np.take_along_axis(new.cumsum(axis=0, dtype=np.int32), source, 0)
