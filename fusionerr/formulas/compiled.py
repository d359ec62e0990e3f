"""Step 3 of a verb: a formula as functions of its symbols, in floats, logarithms and mpmath.

Compiled formulas are kept, so that one serves all the models that differ only in their floats.
"""

import gc
import math
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any

import numpy as np
from mpmath import mp, mpf
from sympy import Symbol
from sympy.core.cache import clear_cache as clear_sympys_cache

from fusionerr.arguments.names import is_ours
from fusionerr.arguments.parameters import positive
from fusionerr.arguments.ties import Ties
from fusionerr.formulas.build import formula_of
from fusionerr.formulas.table import SIDES, Quantity, built
from fusionerr.models.base import Model
from fusionerr.models.parametric import depends_on_size
from fusionerr.rules.base import Rule
from fusionerr.special.core.chebyshev import SCALES
from fusionerr.special.core.lock import lock
from fusionerr.special.core.probability import LOG_HALF
from fusionerr.special.core.sensitivity import unless_sensitive
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.bindings import Bindings, Compiled, block_size, clear_caches, over
from fusionerr.symbolic.core.compiler import precise
from fusionerr.symbolic.core.node import Inexact
from fusionerr.symbolic.interpolation import MANY, At, interpolated
from fusionerr.symbolic.quadrature import Quadrature

# This near to 1, a value is rounded better from the other side: an error of 0 is an accuracy of 1.
_NEARLY_ONE = 1 - 1e-12
_MOST_FORMULAS, _MOST_BYTES, _LARGE_BYTES = 256, 2**25, 2**14

_PLAIN = frozenset((float, int))
_symbol = cache(Symbol)
#: The long vectors that formulas have been built on since the caches were last emptied.
_held: dict[int, Any] = {}


class CompiledFormula:
    """A formula's expression, and its values."""

    def __init__(
        self, of: Quantity, rule: Rule, model: Model, ties: Ties, bound: Iterable[Symbol] = ()
    ) -> None:
        self.of, self._pair = of, (rule, model, ties)
        self.expr = formula_of(of, rule, model, ties)
        symbols = self.expr.free_symbols
        #: The symbols that are not among those `bound` to numbers.
        self.unbound = symbols.difference(bound)
        #: The L up to which the pair needs no further check, once it has passed one.
        self.sure_size: int | None = None
        self._block = block_size(self.expr)
        roughest = max(self.expr.atoms(Inexact), key=lambda node: node.resolution, default=None)
        #: What keeps the formula to floats, if anything does.
        self.limitation = "" if roughest is None else roughest.limitation
        self.resolution = 0.0 if roughest is None else roughest.resolution
        scales = (name for name in model.parameters if model.checks.get(name) is positive)
        costly = self.expr.has(Quadrature) and not (self.expr.has(At) or self.resolution)
        # In a scale an error has no narrow peak to be missed, as it may have in p.
        self._scale = next((s for s in map(Symbol, scales) if costly and s in symbols), None)

    def at(self, point: dict[Symbol, Any], log: bool = False) -> Any:
        """The value or its logarithm in floats. It is nan below the resolution of a convolution."""
        function = self._log if log else self._value
        if not self.limitation:
            return over(function, point, self._block)
        return unless_sensitive(lambda: over(function, point, self._block), self.resolution)

    def precisely(self, log: bool = False) -> mpf:
        """The value or its logarithm at mpmath's working precision, where no symbol is left."""
        value = precise(self.expr)(Bindings())
        if not log:
            return value
        return mp.log(value) if value < 0.5 else mp.log1p(-self._other_side.precisely())

    def _value(self, bindings: Bindings) -> Any:
        value = self._raw_value(bindings)
        if self.resolution:
            value = np.where((value != 0) & (value < self.resolution), np.nan, value)
        greatest = value if isinstance(value, float) else np.maximum.reduce(value, None)
        if greatest < _NEARLY_ONE or self.of not in SIDES:
            return value
        near = (value >= _NEARLY_ONE) & (value != 1)
        return _redo(value, near, bindings, lambda at: 1 - self._other_side._raw_value(at))

    def _log(self, bindings: Bindings) -> Any:
        log = self._logs(bindings)[1]
        if self.resolution:
            log = np.where((log > -np.inf) & (log < np.log(self.resolution)), np.nan, log)
        large = (log > LOG_HALF) & (self.of in SIDES)
        return _redo(log, large, bindings, lambda at: np.log1p(-self._other_side._value(at)) + 0.0)

    def _raw_value(self, bindings: Bindings) -> Any:
        if self._scale is None or np.size(bindings[self._scale]) < MANY:
            return self._values(bindings)
        return compiler.from_logs(self._logs)(bindings)

    @cached_property
    def _values(self) -> Compiled:
        return compiler.values(self.expr)

    @cached_property
    def _logs(self) -> Compiled:
        if self._scale is None:
            return compiler.logs(self.expr)
        return interpolated(self.expr, self._scale, self._scale, SCALES)

    @cached_property
    def _other_side(self) -> "CompiledFormula":
        """One minus the error or the accuracy."""
        return CompiledFormula("accuracy" if self.of == "error" else "error", *self._pair)


def _redo(found: Any, where: Any, bindings: Bindings, function: Compiled) -> Any:
    """`found`, with the values of another function at some points."""
    if not np.any(where):
        return found
    if np.ndim(found) == 0:
        return function(bindings)
    found = found.copy()
    found[where] = function(bindings.take(where))
    return found


def compiled(of: Quantity, rule: Rule, model: Model, ties: Ties) -> CompiledFormula:
    """The formula that serves this model, and all that differ from it only in their floats."""
    with lock:
        key, point = split(of, rule, model, ties)
        if key not in built:
            make_room(model)
            # A parameter that is left out becomes the symbol of its name.
            generic = model.substitute(**dict.fromkeys(symbol.name for symbol in point)).symbolic()
            built[key] = CompiledFormula(of, key[1], generic, ties, point)
        return built[key]


def split(of: Quantity, rule: Rule, model: Model, ties: Ties) -> tuple[Any, dict[Symbol, Any]]:
    """A formula's key, with the parameters that enter it exactly, and the numbers for its symbols.

    Floats would lose what a fraction says, and a default, such as rho = 0, has simpler formulas.
    """
    simplest = rule.simplest_for(L := model.L, model.classes)
    key: tuple[Any, ...] = (of, simplest, type(rule), model.structure, ties)
    point: dict[Symbol, Any] = {}
    parameters = model.parameters
    exact = model.defaults if type(L) in (int, np.ndarray) else _exact_in_limit(model)
    for name, value in parameters.items():
        if type(value) in _PLAIN and value != exact.get(name) and value != math.inf:
            point[_symbol(name)] = float(value)
        elif type(value) is np.ndarray:
            point[_symbol(name)] = value
        else:
            key += (name, value)
    return key, point


def _exact_in_limit(model: Model) -> dict[str, Any]:
    """The values that enter exactly as L grows, since the limit is not stated for all of them.

    Sympy needs the signs of the parameters that go with L, and whether a user's noise has a mean
    may turn on its shapes.
    """
    if depends_on_size(model):
        return model.parameters
    is_users = not all(map(is_ours, model.lineage))
    return model.parameters | {"p": None, "scale": None} if is_users else model.defaults


def make_room(model: Model) -> None:
    """Empty the caches when they hold many formulas, or long vectors that formulas keep alive."""
    if len(built) >= _MOST_FORMULAS:
        built.clear()
    data = [field for name, field in vars(model).items() if name not in model.checks]
    # By identity, so that many questions about one model count it once.
    large = {id(field): field for field in data if getattr(field, "nbytes", 0) > _LARGE_BYTES}
    if not large.keys() - _held.keys():
        return
    if sum(field.nbytes for field in _held.values()) > _MOST_BYTES:
        built.clear()
        _held.clear()
        clear_caches()
        clear_sympys_cache()
        # A formula's functions refer back to it, so only the collector frees it.
        gc.collect()
    _held.update(large)
