"""How a parameter varies over items: by a distribution of scipy's, or of sympy's."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from sympy import Dummy, Expr, Float, Interval, Lambda, S, beta

from fusionerr.arguments.parameters import exact, is_symbolic
from fusionerr.exceptions import BadType, BadValue, spelled
from fusionerr.special.checked import CheckedDistribution
from fusionerr.symbolic.beta_binomial import BetaCDF
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.assumptions import Assumptions
from fusionerr.symbolic.core.bindings import over
from fusionerr.symbolic.distributions import Difference
from fusionerr.symbolic.expectation import FrozenExpectation, expectation
from fusionerr.symbolic.frozen import Frozen, FrozenCDF, FrozenPDF

_NARROW = 10**4


class Variation(ABC):
    """A continuous distribution, which is `given` as a user wrote it."""

    given: Any
    ends: tuple[Expr, Expr]
    #: What makes two of them the same.
    key: Hashable
    #: Its two shapes, if it is a beta distribution that is stretched from one end to the other.
    shapes: tuple[Expr, Expr] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.given,)

    @cached_property
    def extremes(self) -> tuple[float, float] | None:
        """Its ends, if they are numbers, but for 0 and infinity, which a scale may only tend to."""
        if any(map(is_symbolic, self.ends)):
            return None
        return max(float(self.ends[0]), -1e300) or math.ulp(0), min(float(self.ends[1]), 1e300)

    @abstractmethod
    def mean(self) -> Expr:
        """The parameter's mean."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, trials: int) -> np.ndarray:
        """A value for each trial."""

    @abstractmethod
    def _integral(self, weight: Lambda, low: Expr, high: Expr) -> Expr: ...

    def integral(self, weight: Lambda, low: Expr, high: Expr) -> Expr:
        """The integral of a weight against the density, between two points within `ends`."""
        # Sympy would work out the powers of a very narrow density in whole numbers.
        if self.shapes is None or (sum(self.shapes) > _NARROW) is S.true:
            return self._integral(weight, low, high)
        (a, b), (first, last), (x,) = self.shapes, self.ends, weight.variables
        if not weight.expr.has(x):
            below = (BetaCDF((end - first) / (last - first), a, b) for end in (high, low))
            return weight.expr * Difference(*below)
        scale = (last - first) ** (a + b - 1) * (1 if a == b == 1 else beta(a, b, evaluate=False))
        density = (x - first) ** (a - 1) * (last - x) ** (b - 1) / scale
        return expectation(Lambda(x, density * weight.expr), low, high)


class FromScipy(Variation):
    """Beta and uniform distributions are taken exactly, and all others are checked."""

    def __init__(self, given: Any) -> None:
        self.key = self.frozen = Frozen(CheckedDistribution(given))
        self.given, self.ends = given, self.frozen.ends
        if _is_of(given, "beta", "uniform"):
            named = dict(zip("ab", given.args if _is_of(given, "beta") else (), strict=False))
            named |= getattr(given, "kwds", {})
            self.shapes = exact(float(named.get("a", 1))), exact(float(named.get("b", 1)))

    @property
    def normal(self) -> tuple[Any, Any] | None:
        """Its mean and its variance, if it is a normal distribution."""
        return (self.given.mean(), self.given.var()) if _is_of(self.given, "norm") else None

    def mean(self) -> Expr:
        return exact(self.frozen.checked.moment(1))

    def draw(self, rng: np.random.Generator, trials: int) -> np.ndarray:
        return self.frozen.checked.draw(rng, (trials,))

    def _integral(self, weight: Lambda, low: Expr, high: Expr) -> Expr:
        (x,) = weight.variables
        if weight.expr.has(x):
            return FrozenExpectation(Lambda(x, FrozenPDF(x, self.frozen) * weight.expr), low, high)
        return weight.expr * Difference(FrozenCDF(high, self.frozen), FrozenCDF(low, self.frozen))

    def __repr__(self) -> str:
        return self.frozen.label()


class FromSympy(Variation):
    """A random variable of `sympy.stats`, whose shapes may be symbols."""

    def __init__(self, given: Any) -> None:
        from sympy.stats import crv_types

        self.key = self.distribution = _typed(given.pspace.distribution)
        self.given, self.ends = given, (self.distribution.set.start, self.distribution.set.end)
        if isinstance(self.distribution, crv_types.BetaDistribution):
            self.shapes = self.distribution.args
        if isinstance(self.distribution, crv_types.UniformDistribution):
            self.shapes, self.ends = (S.One, S.One), self.distribution.args
        if not (self.shapes or self.distribution.free_symbols):
            self._check_mass()

    def _check_mass(self) -> None:
        """Some of sympy's ranges are not those of their densities, and a spike may be missed."""
        x = Dummy()
        try:
            mass = over(compiler.values(self._integral(Lambda(x, S.One), *self.ends)), {}, 1)
        except (TypeError, ValueError, NameError):
            mass = math.nan
        if not abs(mass - 1) < 1e-10:
            raise BadValue(
                f"the density of {self} must integrate to 1 from {self.ends[0]} to {self.ends[1]}, "
                f"but {mass:.6g} was found; give the distribution as one of scipy.stats"
            )

    def mean(self) -> Expr:
        from sympy.stats import E

        return _typed(E(self.given))

    def draw(self, rng: np.random.Generator, trials: int) -> np.ndarray:
        if symbols := self.distribution.free_symbols:
            raise BadValue(
                f"numbers are needed here, but {self} has the symbol {min(map(str, symbols))}; "
                f"{spelled('fe.formula')} takes symbols"
            )
        low, high = map(float, self.ends)
        if self.shapes:
            return low + (high - low) * rng.beta(*map(float, self.shapes), size=trials)  # type: ignore[call-overload]
        return self._quantile(rng.random(trials))

    @cached_property
    def _quantile(self) -> Any:
        """A numerical inverse of the cdf, since sympy's sampler solves for each draw."""
        from scipy.stats.sampling import NumericalInversePolynomial, UNURANError

        x, (low, high) = Dummy(), map(float, self.ends)
        density = compiler.values(self._density(x))
        known = SimpleNamespace(pdf=lambda at: np.nan_to_num(over(density, {x: np.float64(at)}, 1)))
        steps = np.linspace(0, high - low, 99) if high < math.inf else np.geomspace(1e-9, 1e9, 999)
        centre = max(low + steps[1:-1], key=known.pdf)
        try:
            return NumericalInversePolynomial(known, center=centre, domain=(low, high)).ppf
        except UNURANError:
            raise BadValue(f"{self} cannot be drawn from; give it as one of scipy.stats") from None

    def _density(self, x: Expr) -> Expr:
        inside = Assumptions().given((x > self.ends[0]) & (x < self.ends[1]))
        return inside.resolve(self.distribution.pdf(x))

    def _integral(self, weight: Lambda, low: Expr, high: Expr) -> Expr:
        (x,) = weight.variables
        return expectation(Lambda(x, self._density(x) * weight.expr), low, high)

    def __repr__(self) -> str:
        name = type(self.distribution).__name__.removesuffix("Distribution")
        return f"{name}({', '.join(str(shape) for shape in self.distribution.args)})"


def _is_of(given: Any, *families: str) -> bool:
    """Whether it is of one of these families of scipy.stats, and not of a subclass."""
    from scipy import stats

    return type(getattr(given, "dist", given)) in (type(getattr(stats, name)) for name in families)


@lru_cache(16)
def _read_once(given: Any, arguments: str) -> FromScipy:
    """Reading a beta takes as long as its formula, and only its `arguments` can have changed."""
    return FromScipy(given)


def _typed(expr: Expr) -> Expr:
    """With each float as its shortest decimal."""
    return expr.xreplace({x: exact(float(x)) for x in expr.atoms(Float)})


def variation(name: str, given: Any) -> Variation:
    """The distribution that a user has given for a parameter."""
    if isinstance(given, int | float | str | None):
        raise BadType(f"{name} must be a distribution or an array here, got {given!r}")
    if hasattr(given, "kwds") and _is_of(given, "beta", "uniform"):
        return _read_once(given, f"{given.args} {given.kwds}")
    if not isinstance(given, Expr):
        return FromScipy(given)
    from sympy.stats.crv import SingleContinuousPSpace
    from sympy.stats.rv import RandomSymbol

    single = isinstance(given, RandomSymbol) and isinstance(given.pspace, SingleContinuousPSpace)
    if not (single and isinstance(given.pspace.distribution.set, Interval)):
        raise BadType(
            f"{name} must be one continuous variable of sympy.stats, such as Beta('x', 2, 1), "
            f"got {given}"
        )
    return FromSympy(given)
