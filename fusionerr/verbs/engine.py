"""Numbers from formulas: built once for a rule and a kind of model, compiled, and cached."""

import gc
from collections.abc import Hashable
from functools import partial
from typing import Any, Literal

import numpy as np
from sympy import Symbol
from sympy.core.cache import clear_cache

from fusionerr._parameters import count, is_symbolic
from fusionerr._ties import Ties, check_ties
from fusionerr.formulas.lookup import check_pair
from fusionerr.formulas.plan import Plan
from fusionerr.models.base import Model, check_model
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import as_rule
from fusionerr.symbolic.core.compiled import clear_caches, over
from fusionerr.symbolic.core.precise import settled

Quantity = Literal["error", "accuracy", "log_error"]

MOST_DIGITS = 1000
_MOST_PLANS, _MOST_BYTES, _SMALL = 256, 2**25, 2**14
_SYMBOLS = {name: Symbol(name) for name in Model.checks}
_FLOATS = (float, int, np.ndarray)


_plans: dict[Hashable, Plan] = {}
#: The long vectors that formulas have been built on since the caches were last emptied.
_held: dict[int, Any] = {}


def evaluate(quantity: Quantity, rule: Any, model: Model, ties: Ties, digits: int | None) -> Any:
    """A float, an mpf under `digits`, or an array of either."""
    rule = checked(rule, model, ties)
    if digits is not None:
        return _to_digits(quantity, rule, model, ties, digits)
    plan, result = _in_floats(quantity, rule, model, ties)
    if result != result if type(result) is float else np.isnan(result).any():
        place = np.unravel_index(np.argmax(np.isnan(result)), np.shape(result))
        reason = "cannot be had to the promised accuracy"
        if plan.resolution:
            reason = f"is too near 0 for {plan.limitation}; fe.simulate may estimate it"
        raise ValueError(f"the {quantity} of {rule} under {model.at(place)} {reason}")  # type: ignore[arg-type]
    return result


def where_known(quantity: Quantity, rule: Any, model: Model, ties: Ties = "split") -> Any:
    """`evaluate` in floats, with nan in place of a value that is too small to be had."""
    return _in_floats(quantity, checked(rule, model, ties), model, ties)[1]


def checked(rule: Any, model: Model, ties: Ties) -> Rule:
    """The rule as an object, once the three arguments have passed their checks."""
    rule = as_rule(rule)
    check_model(model)
    check_ties(ties)
    check_pair(rule, model)
    return rule


def split(model: Model) -> tuple[dict[str, Any], dict[Symbol, Any]]:
    """The parameters that enter a formula exactly, and the numbers for its symbols.

    Floats would lose what a fraction says, and rho = 0 has simpler formulas.
    """
    fixed: dict[str, Any] = {}
    point: dict[Symbol, Any] = {}
    for name, value in model.parameters.items():
        if type(value) not in _FLOATS:
            fixed[name] = value
        elif type(value) is np.ndarray:
            point[_SYMBOLS[name]] = value
        elif name == "rho" and value == 0:
            fixed[name] = 0
        else:
            point[_SYMBOLS[name]] = float(value)
    return fixed, point


def generic(model: Model, point: dict[Symbol, Any]) -> Model:
    """The symbolic model that has symbols where `point` has numbers."""
    return model.substitute(**dict.fromkeys(symbol.name for symbol in point)).symbolic()


def _in_floats(quantity: Quantity, rule: Rule, model: Model, ties: Ties) -> tuple[Plan, Any]:
    fixed, point = split(model)
    key = (rule, model.kind, ties, *fixed.items())
    if any(type(value) is np.ndarray and value.dtype == object for value in point.values()):
        # Each fraction in an array has a formula of its own.
        found = [_in_floats(quantity, rule, model.at(i), ties) for i in np.ndindex(model.shape)]
        return found[0][0], np.reshape([value for _, value in found], model.shape)
    plan = _plans.get(key)
    if plan is None:
        make_room(model)
        plan = Plan(rule, generic(model, point), ties)
        _require_numbers(plan.wrong.free_symbols - point.keys(), rule, model)
        _plans[key] = plan
    return plan, over(getattr(plan, quantity), point, plan.block)


def make_room(model: Model) -> None:
    """Empty the caches when they hold many formulas, or long vectors that formulas keep alive."""
    if len(_plans) >= _MOST_PLANS:
        _plans.clear()
    data = [field for name, field in vars(model).items() if name not in _SYMBOLS]
    # By identity, so that many questions about one model count it once.
    large = {id(field): field for field in data if getattr(field, "nbytes", 0) > _SMALL}
    if not large.keys() - _held.keys():
        return
    if sum(field.nbytes for field in _held.values()) > _MOST_BYTES:
        _plans.clear()
        _held.clear()
        clear_caches()
        clear_cache()
        # A plan's routes refer back to it, so only the collector frees it.
        gc.collect()
    _held.update(large)


def _require_numbers(symbols: set[Symbol], rule: Rule, model: Model) -> None:
    """Refuse a formula that has symbols left. A free parameter that it lacks does no harm."""
    if not symbols:
        return
    parameters = model.parameters.items()
    model.require_numbers(
        name for name, value in parameters if is_symbolic(value) or _SYMBOLS[name] in symbols
    )
    raise ValueError(
        f"numbers are needed here, but {rule} under {model} has the symbol "
        f"{min(map(str, symbols))}; fe.formula takes symbols"
    )


def _to_digits(quantity: Quantity, rule: Rule, model: Model, ties: Ties, digits: Any) -> Any:
    digits = count("digits", digits)
    if digits > MOST_DIGITS:
        raise ValueError(f"digits must be at most {MOST_DIGITS}, got {digits}")
    make_room(model)
    result = np.empty(model.shape, dtype=object)
    for index in np.ndindex(result.shape):
        plan = Plan(rule, model.at(index).symbolic(), ties)
        _require_numbers(plan.wrong.free_symbols, rule, model)
        if plan.limitation:
            raise ValueError(
                f"digits cannot be had for {rule} under {model}: it rests on {plan.limitation}"
            )
        result[index] = settled(partial(plan.precisely, quantity), digits)
    return result[()]
