"""Nodes for a frozen scipy.stats distribution, as accurate as its own functions."""

import pickle
import warnings
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
from sympy import Expr, S, oo

from fusionerr._parameters import exact
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.compiled import Compiled, CompiledLog
from fusionerr.symbolic.core.data import Opaque
from fusionerr.symbolic.core.node import Inexact
from fusionerr.symbolic.distributions import Distribution

_MIRRORED = {"cdf": "sf", "logcdf": "logsf", "ppf": "isf", "logpdf": "logpdf"}
_QUANTILES = (1e-4, 0.02, 0.15, 0.3, 0.5, 0.7, 0.85, 0.98, 1 - 1e-4)


class Law(Opaque):
    """A frozen distribution of X, and a side: 1 for X itself, and -1 for -X."""

    def __new__(cls, payload: Any) -> "Law":
        return super().__new__(cls, payload if isinstance(payload, tuple) else (payload, 1))

    @property
    def frozen(self) -> Any:
        return self.payload[0]

    @property
    def side(self) -> int:
        return self.payload[1]

    def identity(self) -> Hashable:
        family = self.frozen.dist
        if type(family).__module__.startswith("scipy.") and type(family).__name__.endswith("_gen"):
            return self.label()
        # A histogram or a user's own class is more than its name and its parameters.
        state = {key: value for key, value in vars(family).items() if key != "_random_state"}
        arrays = {key: value for key, value in state.items() if isinstance(value, np.ndarray)}
        return f"{self.label()} {id(family)} {hash(pickle.dumps(arrays))}"

    def label(self) -> str:
        return self.description if self.side > 0 else f"-{self.description}"

    @property
    def description(self) -> str:
        named = (f"{name}={value}" for name, value in self.frozen.kwds.items())
        return f"{self.frozen.dist.name}({', '.join([*map(str, self.frozen.args), *named])})"

    def reflected(self) -> "Law":
        return Law((self.frozen, -self.side))

    def call(self, method: str, x: Any) -> Any:
        """One of `cdf`, `logcdf`, `logpdf` and `ppf`."""
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            # The search for an integrand's peak reaches far tails, where scipy may complain.
            warnings.simplefilter("ignore")
            if self.side > 0:
                return getattr(self.frozen, method)(x)
            mirrored = getattr(self.frozen, _MIRRORED[method])
            return -mirrored(x) if method == "ppf" else mirrored(-x)

    @cached_property
    def ends(self) -> tuple[Expr, Expr]:
        low, high = sorted(self.side * float(end) for end in self.frozen.support())
        return (-oo if np.isinf(low) else exact(low), oo if np.isinf(high) else exact(high))

    @cached_property
    def mean(self) -> Expr | None:
        mean = float(self.frozen.mean())
        return self.side * exact(mean) if np.isfinite(mean) else None

    @cached_property
    def variance(self) -> Expr | None:
        variance = float(self.frozen.var())
        return exact(variance) if np.isfinite(variance) and variance > 0 else None

    @cached_property
    def landmarks(self) -> list[Expr]:
        """The ends and some quantiles, which tell a quadrature where the mass is."""
        quantiles = self.call("ppf", np.array(_QUANTILES))
        marks = [*self.ends, *map(exact, quantiles[np.isfinite(quantiles)])]
        return [mark for mark in marks if mark.is_finite]

    @cached_property
    def has_pole(self) -> bool:
        """Whether the density grows without bound toward an end or the median."""
        low, middle, high = self.call("ppf", np.array([0.25, 0.5, 0.75]))
        places = np.array([middle, *(float(end) for end in self.ends if end.is_finite)])
        steps = (high - low) * np.array([1, -1])[:, None]
        near, nearer = (self.call("logpdf", places + share * steps) for share in (1e-7, 1e-11))
        return bool((nearer > near + 0.01).any())


class _OfLaw(Inexact):
    """A function of x and a `Law`."""

    limitation = "a scipy.stats distribution, which works in floats"

    @classmethod
    def eval(cls, x: Expr, law: Law) -> Expr | None:
        return None


class FrozenPDF(_OfLaw):
    """The density at x."""

    sign = "f"

    @staticmethod
    def log_kernel(x: Any, law: Law) -> Any:
        return law.call("logpdf", x)


class FrozenCDF(_OfLaw, Distribution):
    """The chance of a value below x."""

    sign = "F"

    @classmethod
    def eval(cls, x: Expr, law: Law) -> Expr | None:  # type: ignore[override]
        if x.is_Number and not law.ends[0] < x < law.ends[1]:
            return S.Zero if x <= law.ends[0] else S.One
        return None

    @staticmethod
    def kernel(x: Any, law: Law) -> Any:
        return law.call("cdf", x)

    @staticmethod
    def log_kernel(x: Any, law: Law) -> Any:
        return law.call("logcdf", x)

    @property
    def corners(self) -> list[Expr]:
        return self.args[1].landmarks

    def opposite(self) -> Expr:
        return FrozenCDF(-self.args[0], self.args[1].reflected())

    def _eval_derivative(self, symbol: Any) -> Expr:
        return FrozenPDF(*self.args) * self.args[0].diff(symbol)


class FrozenQuantile(_OfLaw):
    """The value below which the chance is x."""

    sign = "F^{-1}"

    def compile_values(self) -> Compiled:
        chance, law = compiler.values(self.args[0]), self.args[1]
        return lambda bindings: law.call("ppf", chance(bindings))

    def compile_logs(self) -> CompiledLog:
        value = compiler.values(self)
        return lambda bindings: (np.sign(value(bindings)), np.log(abs(value(bindings))))
