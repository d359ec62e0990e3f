"""One interface to both of scipy's kinds of distribution, with their known quirks corrected."""

import copy
import hashlib
import inspect
import math
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from fusionerr.exceptions import BadType, BadValue
from fusionerr.special.stable import log_stable

_MIRRORED = {"cdf": "sf", "sf": "cdf", "logcdf": "logsf", "ppf": "isf", "logpdf": "logpdf"}
_NEWER = {"sf": "ccdf", "logsf": "logccdf", "ppf": "icdf", "isf": "iccdf", "var": "variance"}
# Their pdfs are numerical integrals or differences, which are slow and no check on the cdf.
_COSTLY = ("levy_stable_gen", "studentized_range_gen", "ksone_gen", "kstwo_gen")
_MOST_KOLMOGOROV = 140
_TRANSIENT = ("_random_state", "_ctor_param", "_parameterization", "_variable", "__doc__")


class Adapter:
    """A distribution's unchecked functions. Its pdf may change abruptly at the `breaks`."""

    #: Whether its pdf is too costly to integrate, and whether its class is a user's own.
    costly = custom = False
    description: str
    breaks: np.ndarray

    def __init__(self, given: Any, distribution: Any) -> None:
        self.given, self.distribution = given, distribution
        low, high = self.ends = distribution.support()
        if np.ndim(low):
            raise BadValue(
                f"distribution must have one value for each parameter, got {self.description}"
            )
        if not low < high:
            raise BadValue(
                f"distribution has parameters that scipy.stats does not allow: {self.description}"
            )

    def call(self, sign: int, name: str, x: Any) -> np.ndarray:
        """The `cdf`, `sf`, `logcdf`, `logpdf` or `ppf` of `sign` times X, or nan where it fails."""
        method = self.method(name if sign > 0 else _MIRRORED[name])
        return sign * _values(method, x) if name == "ppf" else _values(method, sign * x)

    def method(self, name: str) -> Any:
        return getattr(self.distribution, name)

    def is_generic(self, name: str) -> bool:
        """Whether scipy has no formula for this method, and derives it from another."""
        return False

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return self.distribution.sample(shape, rng=rng)

    @cached_property
    def identity(self) -> str:
        """Equal for two distributions only if they are the same, while both are alive."""
        # A user's own class may read more than its attributes.
        state = [*_contents(self.distribution), self.custom and id(self.given.dist)]
        return hashlib.sha256(repr(state).encode()).hexdigest()


class Classic(Adapter):
    """A frozen `rv_continuous`."""

    def __init__(self, frozen: Any) -> None:
        named = (f"{name}={value}" for name, value in frozen.kwds.items())
        self.description = f"{frozen.dist.name}({', '.join([*map(str, frozen.args), *named])})"
        super().__init__(frozen, own := copy.copy(frozen))
        self.family = type(own.dist).__name__
        self.costly, self.custom = self.family in _COSTLY, not _is_scipys(type(own.dist))
        # The caller may change a setting later, and a parameter's float32 would spread.
        own.dist = copy.copy(own.dist) if self.costly or self.custom else own.dist
        own.args, own.kwds = (*map(float, own.args),), {k: float(v) for k, v in own.kwds.items()}
        self.shapes, self.loc, self.scale = own.dist._parse_args(*own.args, **own.kwds)
        ends = np.array(own.support(), dtype=float)
        if self.family == "kstwo_gen" and self.shapes[0] > _MOST_KOLMOGOROV:
            raise BadValue(
                f"scipy only approximates kstwo for n above {_MOST_KOLMOGOROV}, got "
                f"{self.description}; kstwobign is its limit"
            )
        if self.family == "vonmises_gen" and np.isinf(ends).all():
            ends = self.loc + self.scale * np.array([-np.pi, np.pi])
        if self.family == "pearson3_gen" and abs(skew := self.shapes[0]) > 1e-4:
            # It is a gamma distribution, with an end that it does not declare.
            ends[int(skew < 0)] = self.loc - 2 * self.scale / skew
        self.ends, self.breaks = as_typed(ends, self.loc), np.array([self.loc])

    def method(self, name: str) -> Any:
        if name in ("logcdf", "logsf") and self.is_generic(name):
            # The generic method is no better than this, and would solve for the median first.
            return lambda x: np.log(self.method(name.removeprefix("log"))(x))
        return super().method(name)

    def is_generic(self, name: str) -> bool:
        return getattr(self.distribution.dist, f"_{name}").__module__.endswith("infrastructure")

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        from scipy.stats import rv_continuous

        # The circular families would wrap their draws after moving them.
        own, circular = self.distribution, self.family in ("vonmises_gen", "wrapcauchy_gen")
        family = rv_continuous if circular else type(own.dist)
        return family.rvs(own.dist, *own.args, **own.kwds, size=shape, random_state=rng)


class Histogram(Classic):
    """An `rv_histogram`, built again in float64, and also backward for its upper tail."""

    def __init__(self, frozen: Any) -> None:
        super().__init__(frozen)
        family, density = type(frozen.dist), frozen.dist._density
        counts, edges = (np.array(part, dtype=float) for part in frozen.dist._histogram)
        filled = np.flatnonzero(counts)
        if not (filled.size and (counts >= 0).all() and (np.diff(edges) >= 0).all()):
            raise BadValue("a histogram needs rising edges, and counts of 0 or more")
        self.distribution.dist = family((counts, edges), density=density)
        self._backward = family((counts[::-1], -edges[::-1]), density=density)
        self.breaks = self.loc + self.scale * edges
        self.ends = as_typed(self.breaks[[filled[0], filled[-1] + 1]], self.loc)

    def method(self, name: str) -> Any:
        if name == "sf":
            return lambda x: self._backward.cdf(-x, -self.loc, self.scale)
        return super().method(name)


class Stable(Classic):
    """A `levy_stable`, whose pdf and cdf are our own unless alpha is 1 or 2."""

    def __init__(self, frozen: Any) -> None:
        super().__init__(frozen)
        alpha, beta = self.shapes
        if alpha != 1 and self.distribution.dist.parameterization == "S0":
            self.loc -= self.scale * beta * math.tan(math.pi * alpha / 2)
        if alpha < 1 and abs(beta) == 1:
            self.ends[int(beta < 0)] = self.loc

    def method(self, name: str) -> Any:
        plain = name.removeprefix("log")
        if plain not in ("pdf", "cdf", "sf") or self.shapes[0] in (1, 2):
            return super().method(name)

        def log(x: np.ndarray) -> np.ndarray:
            found = log_stable(plain, (x - self.loc) / self.scale, *self.shapes)
            return found - (plain == "pdf") * math.log(self.scale)

        return log if name != plain else lambda x: np.exp(log(x))


class Newer(Adapter):
    """A `ContinuousDistribution` or a `Mixture`, of scipy's newer interface."""

    def __init__(self, given: Any) -> None:
        own, parts = given, getattr(given, "components", [given])
        for part in parts:
            _repair_normal(part)
        text = " ".join(str(given).split())
        self.description = text.replace("( [ ", "([").replace(", ]", "]").replace(", )", ")")
        if len(parts) > 1 and not (weights := given.weights).all():
            # Scipy counts a component of no weight in the support and the moments.
            parts = [part for part, weight in zip(parts, weights, strict=True) if weight]
            own = type(given)(parts, weights=weights[weights > 0])
        super().__init__(given, own)
        self.ends, self._parts = as_typed(np.array(self.ends, dtype=float), 0.0), parts

    @cached_property
    def breaks(self) -> np.ndarray:  # type: ignore[override]
        # A mixture's narrow component could hide between grid points, so its quantiles are added.
        tails = np.array([0, 1e-15, 1e-4, 0.5] if len(self._parts) > 1 else [])
        quantiles = (_values(f, tails) for part in self._parts for f in (part.icdf, part.iccdf))
        return np.concatenate([[getattr(part, "loc", 0) for part in self._parts], *quantiles])

    def method(self, name: str) -> Any:
        return super().method(_NEWER.get(name, name))


def adapt(distribution: Any) -> Adapter:
    """The adapter of a continuous distribution of either kind. Anything else is refused."""
    from scipy.stats import rv_continuous

    if isinstance(distribution, Adapter):
        return distribution
    if isinstance(distribution, rv_continuous) and not distribution.numargs:
        distribution = distribution()
    if isinstance(getattr(distribution, "dist", None), rv_continuous):
        special = {"rv_histogram": Histogram, "levy_stable_gen": Stable}
        return quietly(special.get(type(distribution.dist).__name__, Classic), distribution)
    # Scipy does not export the base class.
    bases = {cls.__name__ for cls in type(distribution).__mro__ if _is_scipys(cls)}
    if bases & {"ContinuousDistribution", "Mixture"}:
        return quietly(Newer, distribution)
    raise BadType(
        "distribution must be a frozen continuous scipy.stats distribution, such as "
        "scipy.stats.t(3, scale=0.2) or scipy.stats.Normal(sigma=0.2), "
        f"got {type(distribution).__name__}"
    )


class _ThreadPattern(threading.local):
    """A warning filter's pattern. `match` is built in, so no thread yields while it is called."""

    match: Any = frozenset().__contains__
    pattern = "(?!)"

    def __reduce__(self) -> tuple[Any, ...]:
        return re.compile, (self.pattern,)


_IGNORE = ("ignore", _PATTERN := _ThreadPattern(), Warning, None, 0)


@np.errstate(all="ignore")
def quietly(function: Any, *arguments: Any) -> Any:
    """A call without warnings, on this thread alone. `catch_warnings` would act on all of them."""
    if getattr(sys.flags, "context_aware_warnings", False):
        with warnings.catch_warnings(action="ignore"):
            return function(*arguments)
    filters: Any = warnings.filters
    before, _PATTERN.match = _PATTERN.match, id
    filters.insert(0, _IGNORE)
    try:
        return function(*arguments)
    finally:
        _PATTERN.match = before
        with suppress(ValueError):
            filters.remove(_IGNORE)


def as_typed(ends: np.ndarray, loc: float) -> list[float]:
    """The ends without the rounding of their sums: -0.1 + 0.3 stands for 0.2."""
    rounding = 2 * math.ulp(max([abs(loc), *abs(ends[np.isfinite(ends)])]))
    short = np.array([float(f"{end:.13g}") for end in ends])
    return np.where((abs(short - ends) <= rounding) & (short[0] < short[1]), short, ends).tolist()


def _values(function: Any, x: Any) -> np.ndarray:
    """The function's values, with nan where it raises, as its own searches may far out."""
    x = np.asarray(x, dtype=float)
    try:
        return np.full(x.shape, np.real(quietly(function, x) if x.size else x), dtype=float)
    except (ArithmeticError, RuntimeError, ValueError):
        if x.size == 1:
            return np.full(x.shape, np.nan)
    halves = np.array_split(x.ravel(), 2)
    return np.concatenate([_values(function, half) for half in halves]).reshape(x.shape)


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
