"""Members that report p plus noise as their support for the likelier of two classes."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sympy import Expr, Lambda, Max, Min, Rational, S, oo

from fusionerr.arguments.parameters import Parameter, exact
from fusionerr.models.base import IID, Sample, Source
from fusionerr.symbolic.convolution import Convolution
from fusionerr.symbolic.core.binder import x
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.quadrature import Quadrature

HALF = Rational(1, 2)


class NoiseModel(IID):
    """Members that report `location + spread * X`, where X has a standard form of the noise.

    A noise gives the density `f`, the distribution function `F` and its `quantile`. The rest has
    defaults that suit a noise symmetric about 0, with parameters named `p`, `scale` and `L`.

    >>> import fusionerr as fe
    >>> isinstance(fe.Laplace(), fe.extend.NoiseModel)
    True
    """

    outputs = "supports"
    classes = 2
    per_trial = True

    #: The least and the greatest value of X.
    ends: ClassVar[tuple[Any, Any]] = (-oo, oo)
    #: The moments of X, or None where it has none.
    mean: ClassVar[Any] = S.Zero
    variance: ClassVar[Any] = None

    @abstractmethod
    def f(self, x: Expr) -> Expr:
        """The density of X between its `ends`."""

    @abstractmethod
    def F(self, x: Expr) -> Expr:
        """The chance that X is below x."""

    @abstractmethod
    def quantile(self, u: np.ndarray) -> np.ndarray:
        """The inverse of `F`, on an array of floats between 0 and 1."""

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """Draw X."""
        u = rng.random(shape)
        # At 0 the quantile may be infinite.
        return self.quantile(np.maximum(u, 2**-54, out=u))

    def sum_cdf(self, level: Expr, n: Expr) -> Expr:
        """The chance that the sum of n copies of X is below `level`."""
        return Convolution(Lambda(x, self.F(x)), level, n, *self.ends, 0, 0)

    def rate(self, level: Expr) -> Expr | None:
        """Cramér's rate at a `level` below the mean, where there is a short way to it."""
        return None

    def integral(self, weight: Expr, start: Expr, stop: Expr) -> Expr:
        """The integral of `weight`, an expression in x, against the density, within `ends`."""
        low, high = self.ends

        def reached(limit: Expr) -> Expr:
            limit = Max(low, limit) if low.is_finite else limit
            return Min(high, limit) if high.is_finite else limit

        return self._integral(weight, reached(start), reached(stop))

    def _integral(self, weight: Expr, low: Expr, high: Expr) -> Expr:
        return Quadrature(Lambda(x, self.f(x) * weight), low, high)

    @property
    def location(self) -> Parameter:
        return self.parameters["p"]

    @property
    def spread(self) -> Parameter:
        return self.parameters["scale"]

    def position(self, output: Expr) -> Expr:
        """The value of X at which a member reports `output`."""
        return (output - self.location) / self.spread

    def cdf(self, output: Expr) -> Expr:
        """The chance that a member's support is below `output`."""
        return self.F(self.position(output))

    @property
    def wrong(self) -> Expr:
        return self.cdf(HALF)

    @property
    def symmetric(self) -> bool:
        """Whether the outputs are known to lie evenly about p. The model comes from `symbolic`."""
        centre = self.position(self.parameters["p"])
        return bool(complement(self.F(centre + x)) == self.F(centre - x))

    def mirrored(self) -> Self:
        return self.substitute(p=1 - self.parameters["p"])

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        outputs = self.draw(rng, (self.L, trials))
        outputs *= self.spread
        outputs += self.location
        return Sample(outputs)

    def source(self, stretchable: bool) -> Source:
        return Source(self.floats()._supports, [0] * self.L)

    def _supports(self, u: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self.location + self.spread * self._noises(u)

    def _noises(self, u: np.ndarray) -> np.ndarray:
        return self.quantile(u)

    @property
    def bounded(self) -> bool:
        model = self.substitute(L=1)
        if not all(exact(end).is_finite for end in self.ends):
            return False
        try:
            model = model.floats()
        except ValueError:
            return False
        low, high = (model.location + model.spread * float(end) for end in self.ends)
        # An edge typed in decimals may be a rounding away from 0 or 1.
        return bool(np.all((low >= -4e-16) & (high <= 1 + 4e-16)))
