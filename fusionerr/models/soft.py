"""Members that report p plus noise as their support for the likelier of two classes."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
from sympy import Expr, Lambda, Max, Min, Rational, S

from fusionerr.arguments.names import is_ours, taking_symbols
from fusionerr.arguments.parameters import Parameter, exact, is_numeric
from fusionerr.models.base import IID, Sample, Source, as_key
from fusionerr.models.noises import derived
from fusionerr.symbolic.convolution import Convolution
from fusionerr.symbolic.core.cancellation import without_cancellation
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import x
from fusionerr.symbolic.quadrature import Quadrature

HALF = Rational(1, 2)

#: The noises of users whose functions have been found to agree.
_checked: set[Hashable] = set()


class NoiseModel(IID):
    """Members that report `location + spread * X`, where X has a standard form of the noise.

    A noise gives the density `f`, the distribution function `F` and its `quantile`, and has
    parameters named `p`, `scale` and `L`. It may be skewed or bounded. Its `ends` and its `mean`
    follow from those functions, unless it declares them.

    >>> import fusionerr as fe
    >>> isinstance(fe.Laplace(), fe.extend.NoiseModel)
    True
    """

    outputs = "supports"
    classes = 2
    per_trial = True

    #: The variance of X, or None where it has none.
    variance: ClassVar[Any] = None
    _quadrature: ClassVar[type[Quadrature]] = Quadrature

    def __init_subclass__(cls) -> None:
        """A user's cdf may be written so that its lower tail cancels, as 1 - exp(-exp(x)) does."""
        super().__init_subclass__()
        if not is_ours(cls) and (cdf := vars(cls).get("F")):
            bound = getattr(cdf, "__get__", lambda model: cdf)
            cls.F = lambda self, x: without_cancellation(S(bound(self)(x)))  # type: ignore[method-assign]

    def __post_init__(self) -> None:
        super().__post_init__()
        if is_ours(type(self)):
            return
        shapes = {n: v for n, v in self.parameters.items() if n not in ("p", "scale", "L")}
        key = self.structure, *map(as_key, shapes.values())
        if key not in _checked and all(type(value) in (int, float) for value in shapes.values()):
            with taking_symbols(f"`f` and `F` of {self.family}, whose `quantile` takes arrays,"):
                derived.check_functions(self)
            _checked.add(key)

    @property
    def ends(self) -> Any:
        """The least and the greatest value of X."""
        return derived.ends_of(S(self._generic.F(x)))

    @property
    def mean(self) -> Any:
        """The mean of X, or None where it has none."""
        return derived.mean_of(self._generic)

    @property
    def median_gap(self) -> Expr:
        """The width of the gap in the support on which `F` is 1/2, or 0 if there is none."""
        return derived.median_gap_of(S(self._generic.F(x)))

    @property
    def _generic(self) -> Self:
        """The model in sympy's terms, with a symbol in place of each array."""
        return self.substitute(**dict.fromkeys(self.arrays)).symbolic()

    @abstractmethod
    def f(self, x: Expr) -> Expr:
        """The density of X between its `ends`."""

    @abstractmethod
    def F(self, x: Expr) -> Expr:
        """The probability that X is below x."""

    @abstractmethod
    def quantile(self, u: np.ndarray) -> np.ndarray:
        """The inverse of `F`, on an array of floats between 0 and 1."""

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """Draw X."""
        u = rng.random(shape)
        # At 0 the quantile may be infinite.
        return self.quantile(np.maximum(u, 2**-54, out=u))

    def sum_cdf(self, level: Expr, n: Expr) -> Expr:
        """The probability that the sum of n copies of X is below `level`."""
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

        return self._quadrature(Lambda(x, self.f(x) * weight), reached(start), reached(stop))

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
        """The probability that a member's support is below `output`."""
        return self.F(self.position(output))

    @property
    def wrong(self) -> Expr:
        return self.cdf(HALF)

    @property
    def symmetric(self) -> bool:
        """Whether the outputs are known to lie evenly about p. The model comes from `symbolic`."""
        centre = self.position(self.parameters["p"])
        return bool(complement(S(self.F(centre + x))) == self.F(centre - x))

    def mirrored(self) -> "NoiseModel":
        return self.substitute(p=1 - self.parameters["p"]) if self.symmetric else Reflected(self)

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
        model, ends = self.substitute(L=1), map(exact, self.ends)
        if not (
            all(end.is_finite for end in ends) and all(map(is_numeric, model.parameters.values()))
        ):
            return False
        model = model.floats()
        low, high = (model.location + model.spread * float(end) for end in self.ends)
        # An edge typed in decimals may be a rounding away from 0 or 1.
        return bool(np.all((low >= -4e-16) & (high <= 1 + 4e-16)))


class Reflected(NoiseModel):
    """The supports that a noise's members give the other class: 1 - location + spread * (-X)."""

    noise: NoiseModel

    L = property(lambda self: self.noise.L)
    spread = property(lambda self: self.noise.spread)
    location = property(lambda self: 1 - self.noise.location)
    variance = property(lambda self: self.noise.variance)
    mean = property(lambda self: self.noise.mean and -self.noise.mean)
    ends = property(lambda self: (-self.noise.ends[1], -self.noise.ends[0]))
    symmetric = False

    def f(self, x: Expr) -> Expr:
        return self.noise.f(-x)

    def F(self, x: Expr) -> Expr:
        return complement(S(self.noise.F(-x)))

    def quantile(self, u: np.ndarray) -> np.ndarray:
        return -self.noise.quantile(1 - u)

    def sum_cdf(self, level: Expr, n: Expr) -> Expr:
        own = self.noise.sum_cdf(-level, n)
        return super().sum_cdf(level, n) if own.has(Convolution) else complement(own)
