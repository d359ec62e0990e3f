"""What a distribution says of itself, in the same words for both of scipy's interfaces."""

import copy
import hashlib
import inspect
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from fusionerr.exceptions import BadType, BadValue
from fusionerr.special.foreign.silence import silence

_MIRRORED = {"cdf": "sf", "sf": "cdf", "logcdf": "logsf", "ppf": "isf", "logpdf": "logpdf"}
# Scipy wraps their draws after moving them, and lets a von Mises cdf count whole turns.
_CIRCULAR = ("vonmises_gen", "wrapcauchy_gen")
# Their densities are numerical integrals or differences: slow, and no check on the cdf.
_COSTLY = ("levy_stable_gen", "studentized_range_gen", "ksone_gen", "kstwo_gen")
_TRANSIENT = ("_random_state", "_ctor_param", "_parameterization", "_variable", "__doc__")


class Claims:
    """A distribution's own functions, unchecked.

    `ends` bound its values, and `breaks` are where its density is known to change abruptly.
    """

    #: Its names for the methods that the classic interface names otherwise.
    names: ClassVar[dict[str, str]] = {}
    costly = False
    #: The relative accuracy to ask of an integral of its density.
    accuracy = 1e-12
    #: Whether it solves for each quantile by itself, and whether it draws through its quantile.
    quantiles_by_search = draws_by_quantile = False
    description: str
    ends: tuple[float, float]
    breaks: np.ndarray

    def __init__(self, distribution: Any) -> None:
        self.given = self.distribution = distribution
        low, high = distribution.support()
        if np.ndim(low):
            raise BadValue(
                f"distribution must have one value for each parameter, got {self.description}"
            )
        if not low < high:
            raise BadValue(
                f"distribution has parameters that scipy.stats does not allow: {self.description}"
            )
        self.ends = float(low), float(high)

    def ask(self, method: str, sign: int, x: Any) -> np.ndarray:
        """One of `cdf`, `sf`, `logcdf`, `logpdf` and `ppf`, of X or of -X as `sign` says."""
        name = method if sign > 0 else _MIRRORED[method]
        function = getattr(self.distribution, self.names.get(name, name))
        if method == "ppf":
            return sign * _answers(function, np.asarray(x, dtype=float))
        return _answers(function, sign * np.asarray(x, dtype=float))

    def moment(self, name: str) -> float:
        """The `mean` or the `var`."""
        with silence():
            return float(getattr(self.distribution, self.names.get(name, name))())

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        raise NotImplementedError

    @cached_property
    def identity(self) -> str:
        """Equal for two distributions only if they are the same, while both are alive."""
        return hashlib.sha256(repr(list(self._state())).encode()).hexdigest()

    def _state(self) -> Iterator[Any]:
        return _contents(self.distribution)


class Classic(Claims):
    """A frozen `rv_continuous`."""

    def __init__(self, frozen: Any) -> None:
        named = (f"{name}={value}" for name, value in frozen.kwds.items())
        self.description = f"{frozen.dist.name}({', '.join([*map(str, frozen.args), *named])})"
        super().__init__(frozen)
        # The caller may change a setting later, and a parameter's float32 would spread.
        own = self.distribution = copy.copy(frozen)
        family = own.dist = copy.copy(frozen.dist)
        own.args = tuple(map(float, frozen.args))
        own.kwds = {name: float(value) for name, value in frozen.kwds.items()}
        self._shapes, self._loc, self._scale = family._parse_args(*own.args, **own.kwds)
        loc, scale = self._loc, self._scale
        self.costly = type(family).__name__ in _COSTLY
        self.accuracy = 1e-9 if self.costly else self.accuracy
        self.quantiles_by_search = self._inherits("_ppf")
        self.draws_by_quantile = self._inherits("_rvs")
        ends = np.array(own.support(), dtype=float)
        if type(family).__name__ == "vonmises_gen" and np.isinf(ends).all():
            ends = loc + scale * np.array([-np.pi, np.pi])
        if type(family).__name__ == "pearson3_gen" and abs(skew := self._shapes[0]) > 1e-4:
            # It is a gamma distribution, with an end that it does not declare.
            ends[int(skew < 0)] = loc - 2 * scale / skew
        self.ends, self.breaks = _as_typed(ends, loc), np.array([loc])

    def ask(self, method: str, sign: int, x: Any) -> np.ndarray:
        if method == "logcdf" and self._inherits("_logcdf" if sign > 0 else "_logsf"):
            # The base class has no more to say, and would solve for the median first.
            return np.log(self.ask("cdf", sign, x))
        return super().ask(method, sign, x)

    def _inherits(self, method: str) -> bool:
        from scipy.stats import rv_continuous

        return getattr(type(self.distribution.dist), method) is getattr(rv_continuous, method)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        from scipy.stats import rv_continuous

        own = self.distribution
        family = rv_continuous if type(own.dist).__name__ in _CIRCULAR else type(own.dist)
        return family.rvs(own.dist, *own.args, **own.kwds, size=shape, random_state=rng)

    def _state(self) -> Iterator[Any]:
        yield from super()._state()
        # A user's own class may read more than its attributes.
        if not type(self.given.dist).__module__.startswith("scipy."):
            yield id(self.given.dist)


class Histogram(Classic):
    """An `rv_histogram`, built again in float64, and also backward for its upper tail."""

    def __init__(self, frozen: Any) -> None:
        super().__init__(frozen)
        family, loc, scale = frozen.dist, self._loc, self._scale
        counts, edges = (np.array(part, dtype=float) for part in family._histogram)
        filled = np.flatnonzero(counts)
        if not (filled.size and (counts >= 0).all() and (np.diff(edges) >= 0).all()):
            raise BadValue("a histogram needs rising edges, and counts of 0 or more")
        self.distribution.dist = type(family)((counts, edges), density=family._density)
        self._backward = type(family)((counts[::-1], -edges[::-1]), density=family._density)
        self.breaks = loc + scale * edges
        self.ends = _as_typed(self.breaks[[filled[0], filled[-1] + 1]], loc)

    def ask(self, method: str, sign: int, x: Any) -> np.ndarray:
        if (method, sign) in (("sf", 1), ("cdf", -1)):
            return np.array(self._backward.cdf(-sign * x, -self._loc, self._scale))
        return super().ask(method, sign, x)


class Stable(Classic):
    """A `levy_stable`, whose functions stand still around one point. That stretch is bridged."""

    def ask(self, method: str, sign: int, x: Any) -> np.ndarray:
        found, own = super().ask(method, sign, x), self.distribution
        (alpha, beta), loc, scale = self._shapes, self._loc, self._scale
        if method not in ("cdf", "sf", "logpdf") or abs(alpha - 1) < 0.01 or alpha < 0.5:
            return found
        if own.dist.parameterization == "S0":
            loc -= scale * beta * math.tan(math.pi * alpha / 2)
        reach = 1.1 * scale * own.dist.piecewise_x_tol_near_zeta * alpha ** (1 / alpha)
        if (near := np.abs(x - sign * loc) < reach).any():
            steps = np.arange(-3, 4)
            known = super().ask(method, sign, sign * loc + reach * steps)
            if np.isfinite(known).all() and known.all():
                bridge = np.polyfit(steps, known, 6)
                found[near] = np.polyval(bridge, (np.asarray(x)[near] - sign * loc) / reach)
        return found


class Modern(Claims):
    """A `ContinuousDistribution` or a `Mixture`, which scipy has from 1.15."""

    names: ClassVar[dict[str, str]] = {
        "sf": "ccdf",
        "logsf": "logccdf",
        "ppf": "icdf",
        "isf": "iccdf",
        "var": "variance",
    }

    def __init__(self, distribution: Any) -> None:
        self._parts = getattr(distribution, "components", [distribution])
        for part in self._parts:
            _repair_normal(part)
        text = " ".join(str(distribution).split())
        self.description = text.replace("( [ ", "([").replace(", ]", "]").replace(", )", ")")
        super().__init__(distribution)
        self.ends = _as_typed(np.array(self.ends), 0.0)

    @cached_property
    def breaks(self) -> np.ndarray:  # type: ignore[override]
        shifts = np.array([getattr(part, "loc", 0) for part in self._parts], dtype=float)
        if len(self._parts) == 1:
            return shifts
        # A narrow component could hide between the points at which the whole is looked at.
        chances = np.array([0, 1e-15, 1e-4, 0.5])
        inverses = (inverse for part in self._parts for inverse in (part.icdf, part.iccdf))
        return np.concatenate([shifts, *(_answers(inverse, chances) for inverse in inverses)])

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return self.distribution.sample(shape, rng=rng)


_FAMILIES = {"rv_histogram": Histogram, "levy_stable_gen": Stable}


def claims_of(distribution: Any) -> Claims:
    """The claims of a continuous distribution of either interface. Anything else is refused."""
    from scipy.stats import rv_continuous

    with silence():
        if isinstance(distribution, rv_continuous) and not distribution.numargs:
            distribution = distribution()
        if isinstance(getattr(distribution, "dist", None), rv_continuous):
            return _FAMILIES.get(type(distribution.dist).__name__, Classic)(distribution)
        # Scipy does not export the base class.
        bases = {cls.__name__ for cls in type(distribution).__mro__ if _is_scipys(cls)}
        if bases & {"ContinuousDistribution", "Mixture"}:
            return Modern(distribution)
    raise BadType(
        "distribution must be a frozen continuous scipy.stats distribution, such as "
        "scipy.stats.t(3, scale=0.2) or scipy.stats.Normal(sigma=0.2), "
        f"got {type(distribution).__name__}"
    )


def _answers(function: Any, x: np.ndarray) -> np.ndarray:
    """The function's values, with nan where it gives up: far out, its own searches may."""
    if not x.size:
        return np.empty(x.shape)
    try:
        with silence():
            return np.array(np.real(function(x)), dtype=float)
    except (ArithmeticError, RuntimeError, ValueError):
        if x.size == 1:
            return np.full(x.shape, np.nan)
    halves = np.array_split(x.ravel(), 2)
    return np.concatenate([_answers(function, half) for half in halves]).reshape(x.shape)


def _as_typed(ends: np.ndarray, loc: float) -> tuple[float, float]:
    """The ends without the rounding of their sums: -0.1 + 0.3 stands for 0.2."""
    rounding = 2 * math.ulp(max([abs(loc), *abs(ends[np.isfinite(ends)])]))
    short = np.array([float(f"{end:.13g}") for end in ends])
    sharp = (abs(short - ends) <= rounding) & (short[0] < short[1])
    low, high = np.where(sharp, short, ends).tolist()
    return low, high


def _repair_normal(part: Any) -> None:
    """A `Normal` that has been pickled or copied turns standard, but keeps its parameters."""
    from scipy import stats

    while part is not None:
        if type(part).__name__ == "StandardNormal" and part._original_parameters:
            part.__class__ = stats.Normal
        part = getattr(part, "_dist", None)


def _is_scipys(cls: type) -> bool:
    return cls.__module__.startswith("scipy.stats")


def _contents(thing: Any) -> Iterator[Any]:
    """All that a distribution holds but its caches. What cannot be read counts by its address."""
    if isinstance(thing, np.ndarray | np.generic) and thing.dtype != object:
        yield thing.dtype.str, thing.shape, thing.tobytes()
    elif thing is None or isinstance(thing, str | int | float | np.dtype):
        yield thing
    elif isinstance(thing, list | tuple):
        yield [list(_contents(part)) for part in thing]
    elif isinstance(thing, dict):
        for key in sorted(thing, key=str):
            derived = inspect.ismethod(thing[key]) or isinstance(thing[key], np.vectorize)
            if not (derived or str(key).startswith(_TRANSIENT) or str(key).endswith("_cache")):
                yield key, list(_contents(thing[key]))
    elif any(map(_is_scipys, type(thing).__mro__)) and hasattr(thing, "support"):
        yield id(type(thing)), list(_contents(vars(thing)))
    elif type(thing) is not object:
        yield id(thing)
