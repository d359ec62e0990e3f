"""Rules and models of kinds that the package does not have. The battery must cope with them."""

import numpy as np
from sympy import Piecewise, exp

import fusionerr as fe
from fusionerr.extend import LabelRule, NoiseModel, Parameter, Pool, Sample, Scores, register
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


class Gumbel(NoiseModel):
    """A skewed noise, in stock sympy, that declares nothing."""

    p: Parameter = None
    scale: Parameter = None
    L: Parameter = None

    name = "gumbel"

    def f(self, x):
        return exp(-x - exp(-x))

    def F(self, x):
        return exp(-exp(-x))

    def quantile(self, u):
        return -np.log(-np.log(u))


class Triangle(NoiseModel):
    """A bounded and skewed noise with a corner: it rises from -1 to 0, and falls to 2."""

    p: Parameter = None
    scale: Parameter = None
    L: Parameter = None

    name = "triangle"

    def f(self, x):
        return Piecewise((0, x < -1), (2 * (1 + x) / 3, x < 0), ((2 - x) / 3, x < 2), (0, True))

    def F(self, x):
        rising, falling = (1 + x) ** 2 / 3, 1 - (2 - x) ** 2 / 6
        return Piecewise((0, x < -1), (rising, x < 0), (falling, x < 2), (1, True))

    def quantile(self, u):
        return np.where(u < 1 / 3, np.sqrt(3 * u) - 1, 2 - np.sqrt(6 * (1 - u)))
