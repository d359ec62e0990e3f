"""The way from a rule and a model to a number, which every verb takes.

`_in_floats` has the four steps: resolve the pair to an entry of the table, build its expression,
compile that, and evaluate it. `_in_parts` first takes apart a model that needs several formulas.
"""

import math
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import numpy as np
from sympy import Expr, S, Symbol

from fusionerr.arguments.parameters import count, is_infinite, is_symbolic
from fusionerr.arguments.ties import Ties, check_ties
from fusionerr.exceptions import BadValue, NoFormula, OutOfReach, Refusal, spelled
from fusionerr.formulas.build import formula_of
from fusionerr.formulas.compiled import CompiledFormula, compiled, make_room, split
from fusionerr.formulas.resolve import advised, check_pair, has_formula, sure_size
from fusionerr.formulas.table import Quantity, built
from fusionerr.models.base import Model, check_model
from fusionerr.models.parametric import Parametric, depends_on_size, following
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.special.core.lock import lock
from fusionerr.special.core.probability import anywhere
from fusionerr.symbolic.cases import for_algebra
from fusionerr.symbolic.convolution import Convolution
from fusionerr.symbolic.core import node
from fusionerr.symbolic.core.compiler import converged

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
    strict: bool = True,
) -> Any:
    """A float, an mpf under `digits`, or an array of either. If `strict`, a nan is refused."""
    with lock:
        rule, model = as_rule(rule), following(model)
        check_ties(ties)
        try:
            if digits is not None:
                return _to_digits(of, rule, model, ties, digits, log)
            result = _in_floats(of, rule, model, ties, log)
        except OutOfReach as refusal:
            raise advised(refusal, model, of) from None
    if strict and anywhere(result != result):
        place: Any = np.unravel_index(np.argmax(np.isnan(result)), np.shape(result))
        formula = compiled(of, rule, point := model.at(place), ties)
        reason = "cannot be computed to the promised accuracy"
        if formula.limitation:
            reason += f": it rests on {formula.limitation}"
        if formula.resolution:
            way_out = f"{spelled('fe.simulate')} may estimate it"
            reason = f"is too near 0 for {formula.limitation}; {way_out}"
        raise BadValue(f"the {'log_' * log}{of} of {rule} under {point} {reason}")
    return result


#: `evaluate`, with nan in place of a value that is too small to be computed.
where_known = partial(evaluate, strict=False)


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
    rule = as_rule(rule)
    check_model(model)
    check_ties(ties)
    with lock:
        check_pair(rule, model, of)
    return rule


def resolution_of(rule: Rule, model: Model, of: Quantity = "error", ties: Ties = "split") -> float:
    """The absolute accuracy of a formula that takes a convolution, and 0 for any other."""
    return compiled(of, rule, model, ties).resolution


def _in_floats(
    of: Quantity, rule: Rule, model: Model, ties: Ties, log: bool, *, is_part: bool = False
) -> Any:
    # The key names the formula, and the point has the floats that its symbols stand for.
    key, point = split(of, rule, model, ties)
    needs_parts = np.ndarray in map(type, point.values()) and not _has_one_formula(of, rule, model)
    if (needs_parts or type(model) is Parametric) and not is_part:
        return _in_parts(of, rule, model, ties, log)
    formula, L = built.get(key), model.L

    # Resolve. Up to its `sure_size`, a formula that has been built needs no further check.
    if formula and type(L) is int and (formula.sure_size or 0) >= L:
        rule.check_size(L)
    else:
        check_pair(rule, model, of)

    # Build and compile, with a symbol for each float.
    formula = formula or compiled(of, rule, model, ties)
    if formula.unbound:
        _refuse_symbols(formula.unbound, rule, model)
    if formula.sure_size is None and type(L) is int:
        formula.sure_size = sure_size(rule, model, of)

    # Evaluate, with the floats for those symbols.
    return formula.at(point, log)


def _in_parts(of: Quantity, rule: Rule, model: Model, ties: Ties, log: bool) -> Any:
    """The finite sizes and the infinite ones each at once if they can be, or else point by point.

    The result is nan where the values of a model's symbols are not valid.
    """
    left = np.ones(model.shape, bool)
    if isinstance(model, Parametric):
        if not model.shape or not (left := model.valid()).any():
            return _in_floats(of, rule, Model.at(model, (0,) * left.ndim).plain(), ties, log)
    elif not _changes_with_size(of, rule, model):
        check_pair(rule, model, of)
    result, infinite = np.full(model.shape, np.nan), np.asarray(is_infinite(model.L))
    for rows in filter(np.any, (left & infinite, left & ~infinite)):
        # Many formulas take no symbols, and a user's expression may overflow in floats.
        with suppress(Refusal if type(model) is Parametric else NoFormula):
            if _has_one_formula(of, rule, part := _rows(model, rows)):
                result[rows] = _in_floats(of, rule, part, ties, log, is_part=True)
                left[rows] = np.isnan(result[rows]) & (not resolution_of(rule, part, of, ties))
    for index in zip(*np.nonzero(left), strict=True):
        result[index] = _in_floats(of, rule, model.at(index), ties, log)
    return result


def _has_one_formula(of: Quantity, rule: Rule, model: Model) -> bool:
    """Not so where an array holds fractions, some infinite sizes, or values for an exact limit."""
    if any(values.dtype == object for values in model.arrays.values()):
        return False
    if type(L := model.L) is np.ndarray:
        return L.dtype != float and not _changes_with_size(of, rule, model)
    return not (type(L) is float and model.shape and depends_on_size(model))


def _changes_with_size(of: Quantity, rule: Rule, model: Model) -> bool:
    """A trimmed mean may have the average's formula at some sizes, and the median's at others."""
    if type(L := model.L) is not np.ndarray or L.dtype == float or not L.size:
        return False
    is_another = rule.simplest_for(int(L.max()), model.classes) is not rule
    return is_another and not has_formula(rule, model, of)


def _rows(model: Model, mask: np.ndarray) -> Model:
    """The model at some of its points, in flat arrays. Their sizes are all finite, or none is."""
    flat = {name: np.broadcast_to(v, model.shape)[mask] for name, v in model.arrays.items()}
    part, L = model.substitute(**flat), flat.get("L")
    return part if L is None else part.replace(L=math.inf if is_infinite(L[0]) else L)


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
    check_pair(rule, model, of)
    if (digits := count("digits", digits)) > MOST_DIGITS:
        raise BadValue(f"digits must be at most {MOST_DIGITS}, got {digits}")
    make_room(model)
    result = np.empty(model.shape, dtype=object)
    for index in np.ndindex(result.shape):
        formula = CompiledFormula(of, rule, model.at(index).replace().symbolic(), ties)
        if formula.unbound:
            _refuse_symbols(formula.unbound, rule, model)
        if limitation := formula.limitation:
            raise BadValue(
                f"digits are not available for {rule} under {model}: it rests on {limitation}"
            )
        result[index] = converged(partial(formula.precisely, log), digits)
    return result[()]
