"""Alike members that tell a positive class from a negative one."""

from typing import Any, ClassVar

import numpy as np
from sympy import Expr

from fusionerr.arguments.parameters import Parameter, probability
from fusionerr.models.base import Model, Sample
from fusionerr.models.evidence import Evidence
from fusionerr.models.given import TrueClass
from fusionerr.models.voters import Voters
from fusionerr.special.core.fractions import as_fraction

_RATES = "sensitivity", "specificity", "prevalence"


class Detectors(Model):
    """L alike members on two classes, of which class 1 is the positive one.

    A member is right with probability `sensitivity` on a positive item, and `specificity` on a
    negative one. `prevalence` is the share of positive items. `rho` is as in `Voters`, within
    each class. For unequal members, use `Confusions`.

    >>> import fusionerr as fe
    >>> model = fe.Detectors(sensitivity=0.9, specificity=0.8, L=3)
    >>> [round(fe.error("vote", model, given=c), 12) for c in (1, 0)]
    [0.028, 0.104]
    """

    sensitivity: Parameter = None
    specificity: Parameter = None
    L: Parameter = None
    prevalence: Parameter = 0.5
    rho: Parameter = 0

    name = "detectors"
    outputs = "labels"
    classes = 2
    alike = per_trial = has_priors = True
    checks: ClassVar = Voters.checks | dict.fromkeys(_RATES, probability)
    latent = property(lambda self: TrueClass(self))

    def prior(self, truth: int) -> Expr:
        return self.prevalence if truth else 1 - self.prevalence

    def of_class(self, truth: Any) -> "ClassVoters":
        p = self.sensitivity if truth else self.specificity
        return _VOTERS.substitute(p=p, L=self.L, rho=self.rho, truth=truth)

    def evidence(self) -> Evidence:
        s, t, share = map(as_fraction, (self.sensitivity, self.specificity, self.prevalence))
        matrices = np.broadcast_to(np.array([[t, 1 - t], [1 - s, s]]), (self.L, 2, 2))
        accuracies = np.full(self.L, share * s + (1 - share) * t)
        return Evidence(np.array([1 - share, share]), accuracies, matrices)

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        truth = (rng.random(trials) < self.prevalence).view(np.int8)
        p = np.where(truth, self.sensitivity, self.specificity)
        return self.of_class(0).substitute(p=p, truth=truth).sample(rng, trials)


class ClassVoters(Voters):
    """Detectors on items of the class `truth`."""

    truth: Any = 0

    name = ""
    family = "Detectors"

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        return Sample(super().sample(rng, trials).outputs != self.truth, self.truth)


_VOTERS = ClassVoters()
