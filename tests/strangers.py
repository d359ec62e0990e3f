"""Rules and models of kinds that the package does not have. The battery must cope with them."""

import numpy as np

import fusionerr as fe
from fusionerr.extend import LabelRule, Parameter, Pool, Sample, Scores, register
from fusionerr.models.wrapper import Wrapper


class ThreeSoftClasses(fe.Model):
    sigma: Parameter = None
    L: Parameter = None

    name = "three_soft_classes"
    outputs, classes, alike = "supports", 3, True

    def sample(self, rng, trials):
        return Sample(rng.normal([0.3, 0.5, 0.2], self.sigma, (self.L, trials, 3)), truth=1)


class UnequalNoise(fe.Model):
    """Member i has i + 1 times the noise of the first."""

    p: Parameter = None
    sigma: Parameter = None
    L: Parameter = None

    name = "unequal_noise"
    outputs, classes, alike = "supports", 2, False

    def sample(self, rng, trials):
        sigmas = self.sigma * np.arange(1, self.L + 1)[:, None]
        return Sample(rng.normal(self.p, sigmas, (self.L, trials)))


class Shifted(Wrapper):
    """Every support for the right class is lower by a tenth."""

    def check(self):
        if type(self.model) is not fe.Normal:
            raise TypeError("model must be fe.Normal")

    def sample(self, rng, trials):
        return Sample(self.model.sample(rng, trials).outputs - 0.1)


class RunnerUp(LabelRule):
    name = "runner_up"

    def winners(self, outputs):
        return outputs.totals == np.sort(outputs.totals)[:, -2:-1]


class FirstMember(Pool):
    name = "first_member"
    symmetric = False

    def pool(self, supports):
        return Scores(supports[0])


@register(FirstMember, under=fe.extend.NoiseModel)
def first_member(model):
    """It says nothing of rho, which the table must see to."""
    return model.wrong
