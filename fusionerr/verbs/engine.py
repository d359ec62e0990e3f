"""The way from a rule and a model to a number, which every verb takes.

`_by_formula` has the four steps: resolve the pair to an entry of the table, build its expression,
compile that, and evaluate it. A model that no one formula serves is first taken apart.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import numpy as np
from sympy import Expr, S, Symbol

from fusionerr.arguments.parameters import count, is_infinite, is_symbolic
from fusionerr.arguments.ties import Ties, check_ties
from fusionerr.exceptions import BadValue, NoFormula, OutOfReach, Refusal, spelled
from fusionerr.formulas.build import formula_of
from fusionerr.formulas.cache import compiled, make_room, split
from fusionerr.formulas.compiled import CompiledFormula
from fusionerr.formulas.resolve import advised, check_pair, sure_size
from fusionerr.formulas.table import Quantity, built
from fusionerr.models.base import Model, check_model
from fusionerr.models.parametric import Parametric, depends_on_size, following
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.special.core.lock import lock
from fusionerr.special.core.sensitivity import unless_sensitive
from fusionerr.symbolic.cases import for_algebra
from fusionerr.symbolic.convolution import Convolution
from fusionerr.symbolic.core import node
from fusionerr.symbolic.core.compiled import over
from fusionerr.symbolic.core.precise import converged

MOST_DIGITS = 1000


def expression(
    of: Quantity,
    rule: RuleLike,
    model: Model,
    ties: Ties = "split",
    *,
    assume: Any = None,
    plain: bool = False,
) -> Expr:
    """The formula as a user gets it: with exact numbers, and only the cases that may arise."""
    from fusionerr.formulas.assumptions import assumed

    with lock:
        rule = checked(rule, model, ties, of)
        make_room(model := following(model))
        model = model.symbolic()
        facts, values = assumed(rule, model, assume)
        try:
            expr = facts.resolve(formula_of(of, rule, model, ties).xreplace(values))
        except OutOfReach as refusal:
            raise advised(refusal, model, of) from None
        if expr is S.NaN:
            raise NoFormula(f"no formula for {rule} under {model} where {assume}")
        return facts.resolve(node.plain(expr)) if plain else for_algebra(expr)


def evaluate(
    of: Quantity,
    rule: RuleLike,
    model: Model,
    ties: Ties = "split",
    *,
    digits: int | None = None,
    log: bool = False,
) -> Any:
    """A float, an mpf under `digits`, or an array of either."""
    with lock:
        rule, model = _read(rule, model, ties), following(model)
        if digits is not None:
            return _to_digits(of, checked(rule, model, ties, of), model, ties, digits, log)
        formula, result = _in_floats(of, rule, model, ties, log)
    if result != result if type(result) is float else np.isnan(np.max(result, initial=0)):
        place: Any = np.unravel_index(np.argmax(np.isnan(result)), np.shape(result))
        reason = "cannot be computed to the promised accuracy"
        if formula.resolution:
            reason = (
                f"is too near 0 for {formula.limitation}; {spelled('fe.simulate')} may estimate it"
            )
        elif formula.limitation:
            reason += f": it rests on {formula.limitation}"
        raise BadValue(f"the {'log_' * log}{of} of {rule} under {model.at(place)} {reason}")
    return result


def where_known(
    of: Quantity, rule: RuleLike, model: Model, ties: Ties = "split", *, log: bool = False
) -> Any:
    """`evaluate` in floats, with nan in place of a value that is too small to be computed."""
    with lock:
        return _in_floats(of, _read(rule, model, ties), model, ties, log)[1]


def rough_log_error(rule: RuleLike, model: Model, ties: Ties) -> Any:
    """`log_error`, with a placeholder below a convolution's resolution, for comparisons."""
    log = where_known("error", rule, model, ties, log=True)
    if not np.isnan(log).any():
        return log
    error = np.nan_to_num(where_known("error", rule, model, ties), nan=Convolution.resolution / 2)
    with np.errstate(divide="ignore"):
        return np.where(np.isnan(log), np.log(error), log)[()]


def checked(rule: RuleLike, model: Model, ties: Ties, of: Quantity = "error") -> Rule:
    """The rule as an object, once the arguments have passed their checks."""
    rule = _read(rule, model, ties)
    with lock:
        check_pair(rule, model, of)
    return rule


def resolution_of(rule: Rule, model: Model) -> float:
    """The absolute accuracy of an error that takes a convolution, and 0 for any other."""
    return compiled("error", rule, model, "split").resolution


def _read(rule: RuleLike, model: Model, ties: Ties) -> Rule:
    rule = as_rule(rule)
    check_model(model)
    check_ties(ties)
    return rule


def _in_floats(
    of: Quantity, rule: Rule, model: Model, ties: Ties, log: bool
) -> tuple[CompiledFormula, Any]:
    """The values, with the formula that gave them."""
    if type(model) is Parametric:
        return _with_symbols(of, rule, model, ties, log)
    return _by_formula(of, rule, model, ties, log)


def _by_formula(
    of: Quantity, rule: Rule, model: Model, ties: Ties, log: bool
) -> tuple[CompiledFormula, Any]:
    key, point = split(of, rule, model, ties)
    formula, L = built.get(key), model.L

    # Resolve. Up to its `sure_size`, a formula that has been built needs no further check.
    if formula and type(L) is int and (formula.sure_size or 0) >= L:
        rule.check_size(L)
    else:
        try:
            check_pair(rule, model, of)
        except NoFormula:
            # A trimmed mean may be the average at some sizes, and the median at the others.
            sizes = np.unique(L).tolist() if type(L) is np.ndarray else ()
            if all(rule.simplest_for(size, model.classes) is rule for size in sizes):
                raise
            return _point_by_point(of, rule, model, ties, log)
    if np.ndarray in map(type, point.values()) and (in_parts := _parts_needed(model)):
        return in_parts(of, rule, model, ties, log)

    try:
        # Build and compile, with a symbol for each float.
        formula = formula or compiled(of, rule, model, ties)
        if formula.unbound:
            _refuse_symbols(formula.unbound, rule, model)
        if formula.sure_size is None and type(L) is int:
            formula.sure_size = sure_size(rule, model, of)

        # Evaluate, with the floats for those symbols.
        function = formula.log if log else formula.value
        if not formula.limitation:
            return formula, over(function, point, formula.block)
        work = partial(over, function, point, formula.block)
        return formula, unless_sensitive(work, formula.resolution)
    except OutOfReach as refusal:
        raise advised(refusal, model, of) from None


def _parts_needed(model: Model) -> Callable[..., tuple[CompiledFormula, Any]] | None:
    """How to take apart a model with arrays whose points do not share one formula."""
    L, values = model.L, model.parameters.values()
    has_fractions = any(type(value) is np.ndarray and value.dtype == object for value in values)
    if has_fractions or (type(L) is float and depends_on_size(model)):
        return _point_by_point
    return _with_limits if type(L) is np.ndarray and L.dtype == float else None


def _point_by_point(
    of: Quantity, rule: Rule, model: Model, ties: Ties, log: bool
) -> tuple[CompiledFormula, Any]:
    points = (model.at(index) for index in np.ndindex(model.shape))
    found = [_in_floats(of, rule, point, ties, log) for point in points]
    return found[0][0], np.reshape([value for _, value in found], model.shape)


def _with_symbols(
    of: Quantity, rule: Rule, model: Parametric, ties: Ties, log: bool
) -> tuple[CompiledFormula, Any]:
    """For values of a model's symbols. The result is nan where the model is not valid."""
    if not model.shape or not (valid := model.valid()).any():
        return _in_floats(of, rule, Model.at(model, (0,) * len(model.shape)).plain(), ties, log)
    points, result = _rows(model, valid), np.full(model.shape, np.nan)
    with suppress(Refusal):
        formula, result[valid] = _by_formula(of, rule, points, ties, log)
        if formula.resolution or not np.isnan(result[valid]).any():
            return formula, result
    # Many formulas take numbers only, and a user's expression may overflow in floats.
    formula, result[valid] = _point_by_point(of, rule, points, ties, log)
    return formula, result


def _rows(model: Model, mask: np.ndarray) -> Model:
    """The model at some of its points, in flat arrays."""
    arrays = ((name, value) for name, value in model.parameters.items() if np.ndim(value))
    return model.substitute(**{n: np.broadcast_to(v, model.shape)[mask] for n, v in arrays})


def _with_limits(
    of: Quantity, rule: Rule, model: Model, ties: Ties, log: bool
) -> tuple[CompiledFormula, Any]:
    """For an array of sizes of which some are infinite."""
    sizes, result = np.broadcast_to(model.L, model.shape), np.empty(model.shape)
    infinite = is_infinite(sizes)
    for rows, L in ((infinite, math.inf), (~infinite, sizes[~infinite].astype(int))):
        if np.size(L):
            formula, result[rows] = _in_floats(of, rule, _rows(model, rows).replace(L=L), ties, log)
    return formula, result


def _refuse_symbols(symbols: set[Symbol], rule: Rule, model: Model) -> NoReturn:
    """Refuse a formula that has symbols left. A free parameter that it lacks does no harm."""
    parameters = model.parameters.items()
    model.require_numbers(name for name in model.free if Symbol(name) in symbols)
    model.require_numbers(name for name, value in parameters if is_symbolic(value))
    raise BadValue(
        f"numbers are needed here, but {rule} under {model} has the symbol "
        f"{min(map(str, symbols))}; {spelled('fe.formula')} takes symbols"
    )


def _to_digits(of: Quantity, rule: Rule, model: Model, ties: Ties, digits: Any, log: bool) -> Any:
    digits = count("digits", digits)
    if digits > MOST_DIGITS:
        raise BadValue(f"digits must be at most {MOST_DIGITS}, got {digits}")
    make_room(model)
    result = np.empty(model.shape, dtype=object)
    try:
        for index in np.ndindex(result.shape):
            formula = CompiledFormula(of, rule, model.at(index).replace().symbolic(), ties)
            if formula.unbound:
                _refuse_symbols(formula.unbound, rule, model)
            if limitation := formula.limitation:
                raise BadValue(
                    f"digits are not available for {rule} under {model}: it rests on {limitation}"
                )
            result[index] = converged(partial(formula.precisely, log), digits)
    except OutOfReach as refusal:
        raise advised(refusal, model, of) from None
    return result[()]
