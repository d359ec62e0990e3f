"""Compiled formulas, kept so that one serves all the models that differ only in their floats."""

import gc
import math
from functools import cache
from typing import Any

import numpy as np
from sympy import Symbol
from sympy.core.cache import clear_cache as clear_sympys_cache

from fusionerr.arguments.names import is_ours
from fusionerr.arguments.ties import Ties
from fusionerr.formulas.compiled import CompiledFormula
from fusionerr.formulas.table import Quantity, built
from fusionerr.models.base import Model
from fusionerr.models.parametric import depends_on_size
from fusionerr.rules.base import Rule
from fusionerr.special.core.lock import lock
from fusionerr.symbolic.core.compiled import clear_caches

_MOST_FORMULAS, _MOST_BYTES, _LARGE_BYTES = 256, 2**25, 2**14

_symbol = cache(Symbol)
#: The long vectors that formulas have been built on since the caches were last emptied.
_held: dict[int, Any] = {}


def compiled(of: Quantity, rule: Rule, model: Model, ties: Ties) -> CompiledFormula:
    """The formula that serves this model, and all that differ from it only in their floats."""
    with lock:
        key, point = split(of, rule, model, ties)
        if key not in built:
            make_room(model)
            generic = model.substitute(**dict.fromkeys(symbol.name for symbol in point)).symbolic()
            built[key] = CompiledFormula(of, key[1], generic, ties, point)
        return built[key]


def split(of: Quantity, rule: Rule, model: Model, ties: Ties) -> tuple[Any, dict[Symbol, Any]]:
    """A formula's key, with the parameters that enter it exactly, and the numbers for its symbols.

    Floats would lose what a fraction says, and a default, such as rho = 0, has simpler formulas.
    """
    simplest = rule.simplest_for(model.L, model.classes)
    key: tuple[Any, ...] = (of, simplest, type(rule), model.structure, ties)
    point: dict[Symbol, Any] = {}
    defaults, parameters = model.defaults, model.parameters
    if type(parameters.get("L", 0)) not in (int, np.ndarray):
        if depends_on_size(model):
            # A limit is taken by sympy, which needs to know the signs of the other parameters.
            defaults = parameters
        elif not all(map(is_ours, model.lineage)):
            # Whether a user's noise has a mean may turn on its shape.
            defaults = parameters | dict.fromkeys(("p", "scale"))
    for name, value in parameters.items():
        of_type = type(value)
        if (
            (of_type is float or of_type is int)
            and value != defaults.get(name)
            and value != math.inf
        ):
            point[_symbol(name)] = float(value)
        elif of_type is np.ndarray:
            point[_symbol(name)] = value
        else:
            key += (name, value)
    return key, point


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
