"""The fewest members that meet a target, and the number that errs least."""

import math
from bisect import bisect_left
from typing import Any

import numpy as np

from fusionerr.arguments.parameters import count, is_infinite
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue, Unreachable
from fusionerr.formulas.resolve import size_limit
from fusionerr.models.base import Model
from fusionerr.models.given import on_class
from fusionerr.models.parametric import parametric
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.rules.stopping import StoppingRule
from fusionerr.verbs.curve import TOLERANCE, Curve, sizes_of
from fusionerr.verbs.engine import checked
from fusionerr.verbs.evaluate import growing
from fusionerr.verbs.unknown import target_of, with_size_named


def required_size(
    rule: RuleLike, model: Model, *, error: Any, ties: Ties = "split", given: int | None = None
) -> Any:
    """The smallest L whose error is at most `error`: an int, or an array for array arguments.

    Leave L out of the model. Raises `Unreachable`, with the floor, where no L meets the target,
    and `ValueError` where one past the rule's limit on L may. `given` is as in `error`.

    >>> import fusionerr as fe
    >>> fe.required_size("vote", fe.Voters(p=0.6), error=0.01)
    133
    """
    curves = _curves(rule, on_class(model, given), ties)
    target, shape = target_of(model, error)
    if not shape:
        return _smallest(curves.item(), target)
    curves, targets = np.broadcast_arrays(curves, target)
    sizes = map(_smallest, curves.flat, targets.ravel().tolist())
    return np.fromiter(sizes, dtype=int).reshape(shape)


def best_size(
    rule: RuleLike, model: Model, *, up_to: int | None = None, ties: Ties = "split"
) -> Any:
    """The smallest L with the least error, or `math.inf` if the error keeps falling.

    Leave L out of the model. With `up_to`, no larger L is considered. It is an array where
    parameters are arrays.

    >>> import fusionerr as fe
    >>> fe.best_size("vote", fe.Mixture([fe.Voters(0.9), fe.Voters(0.4)], [0.7, 0.3]))
    5
    >>> fe.best_size("vote", fe.Voters(0.6)), fe.best_size("vote", fe.Voters(0.6), up_to=10)
    (inf, 9)
    """
    if up_to is not None:
        up_to = None if is_infinite(up_to) is True else count("up_to", up_to)
    found = [_best(curve, up_to is None) for curve in _curves(rule, model, ties, up_to).flat]
    return np.reshape(found, model.shape) if model.shape else found[0]


def size_between(rule: Rule, model: Model, target: Any, ends: tuple[int, int], ties: Ties) -> int:
    """The smallest L from one end to the other whose error is at most the target."""
    checked(rule, growing(rule, model), ties)
    sizes = sizes_of(rule, model)
    sizes = sizes[bisect_left(sizes, ends[0]) : bisect_left(sizes, ends[1] + 1)]
    curve = Curve(rule, model, ties, sizes)
    if found := curve.first(target):
        return found
    raise BadValue(
        f"no L from {ends[0]} to {curve.sizes[-1] if curve.is_cut else ends[1]} gives an error of "
        f"{float(target):g} for {rule} under {model}"
    )


def _curves(rule: RuleLike, model: Model, ties: Ties, up_to: int | None = None) -> np.ndarray:
    """A curve for each point of a model that leaves L out."""
    model = parametric(with_size_named(model))
    if model.parameters.get("L") is not None:
        raise BadValue(f"L is the unknown here, so leave it out of {model}")
    rule = as_rule(rule)
    checked(rule, growing(rule, model), ties)
    model.require_numbers(name for name in model.parameters if name != "L")
    curves = np.empty(model.shape, dtype=object)
    for index in np.ndindex(model.shape):
        point = model.at(index)
        sizes = sizes_of(rule, point)
        if up_to is not None:
            checked(
                rule, point.replace(L=point.sizes[bisect_left(point.sizes, up_to + 1) - 1]), ties
            )
            sizes = sizes[: bisect_left(sizes, up_to + 1)]
        curves[index] = Curve(rule, point, ties, sizes)
    return curves


def _has_more_sizes(curve: Curve) -> bool:
    """Whether the model has sizes past those searched. One with a negative rho may have none."""
    return curve.is_cut or curve.sizes.stop > size_limit(curve.rule, curve.model)


def _last_size(curve: Curve) -> str:
    reason = "the most that are tried one by one" if curve.is_cut else "the limit on L"
    return f"{curve.sizes[-1]:,} members, {reason}"


def _smallest(curve: Curve, target: Any) -> int:
    if found := curve.first(target):
        return found
    asked = f"an error of {float(target):g} for {curve.rule} under {curve.model}"
    if _has_more_sizes(curve) and curve.may_fall_below(target):
        raise BadValue(f"{asked} takes more than {_last_size(curve)}")
    floor = curve.error(curve.best())
    if _has_more_sizes(curve) and curve.limit <= floor * (1 + TOLERANCE / 100):
        floor = curve.limit
    raise Unreachable(f"no number of members reaches {asked}: the floor is {floor:.6g}", floor)


def _best(curve: Curve, unbounded: bool) -> float:
    infinite = unbounded and _has_more_sizes(curve)
    if infinite and curve.limit == 0 and curve.exponent < math.inf:
        return math.inf
    best, last = curve.best(), curve.sizes[-1]
    if curve.log(best) == -math.inf:
        return best
    least = math.exp(curve.log(best))
    # An error that underflows, and still falls exponentially at the last size, tends to 0.
    vanishes = not least and curve.log(last) < 1.5 * curve.log(curve.sizes[len(curve.sizes) // 2])
    if infinite and (vanishes or curve.limit == 0 or curve.limit < least * (1 - TOLERANCE)):
        return math.inf
    # A stopping rule's error is final once no sequence of votes is cut short by L.
    # So is any other that has stayed at its least over half of the sizes.
    is_final = isinstance(curve.rule, StoppingRule) or (infinite and 2 * best < last)
    limit = math.exp(curve.log(last)) if is_final and math.isnan(curve.limit) else curve.limit
    if abs(least - limit) <= TOLERANCE * least:
        # An error that only tends to its limit comes as near to it as floats can tell.
        if curve.rests(best):
            return best
        keeps_parity = not curve.rule.simplest().smooth
        return math.inf if infinite else last - keeps_parity * (last - best) % 2
    if (curve.is_cut and not unbounded) or (infinite and curve.may_fall_below(least)):
        raise BadValue(
            f"the error of {curve.rule} under {curve.model} may be least past "
            f"{_last_size(curve)}; give {'' if unbounded else 'a smaller '}up_to"
        )
    return best
