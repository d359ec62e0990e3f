"""The fewest members that meet a target, and the number that errs least."""

import math
from functools import cache
from typing import Any

from fusionerr.arguments.parameters import count, is_infinite
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue, Unreachable
from fusionerr.models.base import Model
from fusionerr.models.given import on_class
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.rules.stopping import StoppingRule
from fusionerr.verbs.curve import TOLERANCE, Curve, sizes_between
from fusionerr.verbs.engine import checked
from fusionerr.verbs.evaluate import growing
from fusionerr.verbs.unknown import at_each_point, without_size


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
    rule, model = _question(rule, on_class(model, given), ties)
    # Targets at one point share its curve.
    curve = cache(lambda point: Curve(rule, point, ties))
    return at_each_point(lambda at, target: _smallest(curve(at), target), model, int, error=error)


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
    high = math.inf if up_to is None or is_infinite(up_to) is True else count("up_to", up_to)
    rule, model = _question(rule, model, ties)

    def best(point: Model) -> float:
        curve = Curve(rule, point, ties, high=high)
        if high < math.inf:
            checked(rule, point.replace(L=sizes_between(point.sizes, 1, high)[-1]), ties)
        return _best(curve)

    return at_each_point(best, model, None)


def smallest_between(rule: Rule, ties: Ties, ends: Any, model: Model, target: Any) -> int:
    """The smallest L from one end to the other whose error is at most the target."""
    curve = Curve(*_question(rule, model, ties), ties, *ends)
    if found := curve.first(target):
        return found
    raise BadValue(
        f"no L from {ends[0]} to {f'{curve.last_size},' if curve.is_cut else ends[1]} gives an "
        f"error of {float(target):g} for {rule} under {model}"
    )


def _question(rule: RuleLike, model: Model, ties: Ties) -> tuple[Rule, Model]:
    """The rule and the model, once they have passed the checks of a question about L."""
    model, rule = without_size(model), as_rule(rule)
    checked(rule, growing(rule, model), ties)
    return rule, model


def _smallest(curve: Curve, target: Any) -> int:
    if found := curve.first(target):
        return found
    asked = f"an error of {float(target):g} for {curve.rule} under {curve.model}"
    if curve.may_fall_below(target):
        raise BadValue(f"{asked} takes more than {curve.last_size}")
    floor = curve.error(curve.best())
    if curve.goes_on and curve.limit <= floor * (1 + TOLERANCE / 100):
        floor = curve.limit
    bound = curve.error(curve.sizes[-1]) - curve.drift if curve.drift else floor
    is_bound = bound < floor * (1 - 1e-6)
    floor = bound if is_bound else floor
    stated = f"at least {floor:.6g}" if is_bound else f"{floor:.6g}"
    raise Unreachable(f"no number of members reaches {asked}: the floor is {stated}", floor)


def _best(curve: Curve) -> float:
    if curve.goes_on and curve.limit == 0 and curve.exponent < math.inf:
        return math.inf
    best, last = curve.best(), curve.sizes[-1]
    if curve.log(best) == -math.inf:
        return best
    least = math.exp(curve.log(best))
    # An error that underflows, and still falls exponentially at the last size, tends to 0.
    vanishes = not least and curve.log(last) < 1.5 * curve.log(curve.sizes[len(curve.sizes) // 2])
    if curve.goes_on and (vanishes or curve.limit == 0 or curve.limit < least * (1 - TOLERANCE)):
        return math.inf
    # An error is final if it has stayed at its least over half of the sizes, and a stopping rule's
    # if it cannot turn, or no sequence of votes is cut short by L.
    is_final = curve.goes_on and 2 * best < last
    if isinstance(curve.rule, StoppingRule):
        is_final = curve.is_steady or (curve.drift or 0) <= TOLERANCE * least
    limit = math.exp(curve.log(last)) if is_final and math.isnan(curve.limit) else curve.limit
    if abs(least - limit) <= TOLERANCE * least:
        # An error that only tends to its limit comes as near to it as floats can tell.
        if curve.rests(best):
            return best
        keeps_parity = not curve.rule.simplest().smooth
        return math.inf if curve.goes_on else last - keeps_parity * (last - best) % 2
    if curve.may_fall_below(least):
        raise BadValue(
            f"the error of {curve.rule} under {curve.model} may be least past "
            f"{curve.last_size}; give {'' if curve.goes_on else 'a smaller '}up_to"
        )
    return best
