"""The best and the worst that dependence can do to a vote."""

from typing import Any, ClassVar

import numpy as np
from sympy import Q

from fusionerr.arguments.parameters import Parameter, is_numeric, is_symbolic, refuse_unless
from fusionerr.models.base import Model, Sample
from fusionerr.models.evidence import Evidence


class Pattern(Model):
    """An odd number of members with accuracy p, of which `usual`, all or none are right."""

    p: Parameter = None
    L: Parameter = None

    outputs = "labels"
    classes = 2
    alike = per_trial = True
    sizes = Model.sizes[::2]
    #: Whether the usual number of right votes is just above half, 1, or just below it, -1.
    side: ClassVar[int]

    @property
    def usual(self) -> Parameter:
        """The one number of right votes, besides none and all, that the pattern allows."""
        return (self.L + self.side) / 2

    def check(self) -> None:
        if is_numeric(self.L):
            with np.errstate(invalid="ignore"):
                odd = self.L % 2 != 0
            refuse_unless(odd, "L", self.L, f"odd for {type(self).__name__}")

    @property
    def domain(self) -> Any:
        return super().domain & (Q.odd(self.L) if is_symbolic(self.L) else True)

    def evidence(self) -> Evidence:
        return Evidence.even(2, np.full(self.L, self.p, dtype=object))

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        # Mixing `usual` with none or with all brings the mean number of right votes to p L.
        mean = self.p * self.L
        fewer, more = np.where(mean <= self.usual, [[0], [self.usual]], [[self.usual], [self.L]])
        right = np.where(rng.random(trials) * (more - fewer) < mean - fewer, more, fewer)
        return Sample(rng.permuted(np.arange(self.L)[:, None] >= right, axis=0))


class PatternOfSuccess(Pattern):
    """The dependence that wastes no vote: a bare majority is right, or no member is. L is odd.

    Where p is more than that can use up, the vote is always right.

    >>> import fusionerr as fe
    >>> round(fe.accuracy("vote", fe.PatternOfSuccess(p=0.6, L=3)), 12)
    0.9
    """

    name = "success"
    side = 1


class PatternOfFailure(Pattern):
    """The dependence that wastes most: all members are right, or one short of a majority. L is odd.

    Where p is too small for that, the vote is always wrong.

    >>> import fusionerr as fe
    >>> round(fe.accuracy("vote", fe.PatternOfFailure(p=0.6, L=3)), 12)
    0.4
    """

    name = "failure"
    side = -1
