"""The fewest members that meet a target, and the number that errs least."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np

from fusionerr.arguments.parameters import count, is_endless
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue, Unreachable
from fusionerr.formulas.lookup import size_limit
from fusionerr.models.base import Model, check_model
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.verbs.curve import Curve, first_where, sizes_of
from fusionerr.verbs.engine import checked
from fusionerr.verbs.evaluate import growing
from fusionerr.verbs.unknown import target_of

# The first sizes are tried one by one. After them, a chain is taken to turn at most once between
# one size and four times that.
_FIRST = 24


def required_size(rule: RuleLike, model: Model, *, error: Any, ties: Ties = "split") -> Any:
    """The smallest L whose error is at most `error`: an int, or an array for array arguments.

    Leave L out of the model. Raises `Unreachable`, with the floor, where no L meets the target,
    and `ValueError` where one past the rule's limit on L may.

    >>> import fusionerr as fe
    >>> fe.required_size("vote", fe.Voters(p=0.6), error=0.01)
    133
    """
    curves = _curves(rule, model, ties)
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
    curves = _curves(rule, model, ties)
    if up_to is not None:
        up_to = None if is_endless(up_to) is True else count("up_to", up_to)
    found = [_best(curve, up_to) for curve in curves.flat]
    return np.reshape(found, model.shape) if model.shape else found[0]


def _curves(rule: RuleLike, model: Model, ties: Ties) -> np.ndarray:
    """A curve for each point of a model that leaves L out."""
    check_model(model)
    if model.parameters.get("L") is not None:
        raise BadValue(f"L is the unknown here, so leave it out of {model}")
    rule = as_rule(rule)
    checked(rule, growing(rule, model), ties)
    model.require_numbers(name for name in model.parameters if name != "L")
    curves = np.empty(model.shape, dtype=object)
    for index in np.ndindex(model.shape):
        curves[index] = Curve(rule, model.at(index), ties)
    return curves


def size_between(rule: Rule, model: Model, target: Any, ends: tuple[int, int], ties: Ties) -> int:
    """The smallest L from one end to the other whose error is at most the target."""
    checked(rule, growing(rule, model), ties)
    sizes = sizes_of(rule, model)
    sizes = sizes[bisect_left(sizes, ends[0]) : bisect_left(sizes, ends[1] + 1)]
    if sizes and (found := _smallest_among(sizes, Curve(rule, model, ties), target)):
        return found
    raise BadValue(
        f"no L from {ends[0]} to {ends[1]} gives an error of {float(target):g} "
        f"for {rule} under {model}"
    )


def _smallest(curve: Curve, target: Any) -> int:
    sizes = sizes_of(curve.rule, curve.model)
    if found := _smallest_among(sizes, curve, target):
        return found
    raise _refusal(curve, target, sizes)


def _smallest_among(sizes: range, curve: Curve, target: Any) -> int | None:
    """The smallest of these sizes that meets the target, without trying them all."""
    if found := _scan(sizes[:_FIRST], curve, target):
        return found
    for chain in _chains(sizes, curve):
        below = range(chain.start, found or chain.stop, chain.step)
        found = _search(below, curve, target) or found
    found = found or _in_a_tooth(sizes, curve, target)
    if not found:
        return None
    # A longer zigzag than that of odd and even may dip below the target sooner.
    while earlier := _first_nearby(sizes[: sizes.index(found)][::-1], curve, target):
        found = earlier
    return found


def _chains(sizes: range, curve: Curve) -> list[range]:
    """Ties make the error zigzag, so odd and even sizes are searched apart."""
    smooth = sizes.step > 1 or curve.rule.simplest().smooth
    return [chain for chain in ([sizes] if smooth else [sizes[::2], sizes[1::2]]) if chain]


def _probes(chain: range) -> list[int]:
    """Sizes ever twice as far along a chain, and its last."""
    return sorted({*(chain[2**power - 1] for power in range(len(chain).bit_length())), chain[-1]})


def _dip(curve: Curve, probes: list[int], step: int) -> int | None:
    """The size with the least error among the last three probes, if the middle one is lowest."""
    if len(probes) < 3 or curve.rises(*probes[-3:-1]) or not curve.rises(*probes[-2:]):
        return None
    around = range(probes[-3], probes[-1], step)
    return first_where(lambda L: curve.log(L + step) >= curve.log(L), around)


def _best(curve: Curve, up_to: int | None) -> float:
    sizes = sizes_of(curve.rule, curve.model)
    if up_to is not None:
        possible = curve.model.sizes[: bisect_left(curve.model.sizes, up_to + 1)]
        checked(curve.rule, curve.model.replace(L=possible[-1]), curve.ties)
        sizes = sizes[: bisect_left(sizes, up_to + 1)]
    endless = up_to is None and sizes.stop > size_limit(curve.rule, curve.model)
    curve.prepare(sizes[:_FIRST])
    if endless and curve.limit == 0 and curve.exponent < math.inf:
        return math.inf
    for chain in _chains(sizes, curve):
        probes = _probes(chain)
        for place, L in enumerate(probes):
            if curve.log(L) == -math.inf:
                return _smallest(curve, 0)
            if bottom := _dip(curve, probes[: place + 1], chain.step):
                curve.log(bottom)
            least = math.exp(curve.log(curve.best()))
            may_stop = up_to is None or least < curve.limit * (1 - 1e-9)
            if may_stop and L > _FIRST and curve.has_settled(probes[place - 1 : place + 1], least):
                break
    if curve.rule.period > 1:
        _in_a_tooth(sizes, curve, 0)
    if endless and curve.may_dip_later:
        raise BadValue(
            f"the error of {curve.rule} under {curve.model} may be least past {sizes[-1]:,} "
            "members, the limit on L; give up_to"
        )
    best = curve.earliest_best()
    least, last = math.exp(curve.log(best)), sizes[-1]
    if endless and (
        curve.limit < least * (1 - 1e-9) or (best > last // 2 and math.isnan(curve.limit))
    ):
        return math.inf
    # An error that only tends to its limit comes as near to it as floats can tell.
    far = math.exp(curve.log(last)) if math.isnan(curve.limit) and curve.stops else curve.limit
    if least and abs(least - far) <= 1e-9 * least and not curve.rests(best, sizes.step):
        return math.inf if endless else last - (last - best) % _chains(sizes, curve)[0].step
    return best


def _scan(sizes: range, curve: Curve, target: Any) -> int | None:
    return next((L for L in sizes if curve.meets(L, target)), None)


def _period(curve: Curve) -> int:
    """A bound on the zigzag's period: from the rule's own, or from the number of classes."""
    return max(2 * curve.rule.period, min(_FIRST, curve.model.classes))


def _first_nearby(sizes: range, curve: Curve, target: Any) -> int | None:
    """The first of these sizes that meets the target, within a period of the zigzag.

    Once the error has stepped both ways, no tooth is deeper than twice its largest step. So where
    it has gone further than that above the target, the rest of the period need not be tried.
    """
    goal = math.log(target) if target > 1e-300 else -math.inf
    for seen in _doubling(sizes[: _period(curve)]):
        curve.prepare(seen)
        if found := _scan(seen, curve, target):
            return found
        logs = np.array([*map(curve.log, seen)])
        steps = np.diff(logs[np.isfinite(logs)], prepend=logs[0])
        if steps.min() < 0 < steps.max() and logs[-_FIRST:].min() > goal + 2 * abs(steps).max():
            break
    return None


def _doubling(sizes: range) -> Iterator[range]:
    """Ever longer beginnings of the sizes, and last all of them."""
    length = _FIRST
    while length < len(sizes):
        yield sizes[:length]
        length *= 2
    if sizes:
        yield sizes


def _in_a_tooth(sizes: range, curve: Curve, target: Any) -> int | None:
    """Where no chain meets the target, a saw-tooth may still: near the start, or near the least."""
    if curve.rule.period == 1:
        return None
    period, best = _period(curve), None
    while best != (best := curve.best()):
        place = sizes.index(best)
        for near in (sizes[:period], sizes[max(0, place - period) : place + period]):
            if found := _first_nearby(near, curve, target):
                return found
    return None


def _search(chain: range, curve: Curve, target: Any) -> int | None:
    """The first size of a chain that meets the target, by doubling and then bisecting."""
    if len(chain) <= _FIRST:
        return _scan(chain, curve, target)
    # A saw-tooth can rise from one probe to the next while it falls on the whole.
    may_give_up = not curve.limit < target and curve.rule.period == 1
    probes = _probes(chain)
    for place, L in enumerate(probes):
        before = probes[max(0, place - 1)]
        if curve.meets(L, target):
            return _descend(range(before, L + 1, chain.step), curve, target)
        bottom = curve.rule.period == 1 and _dip(curve, probes[: place + 1], chain.step)
        if bottom and curve.meets(bottom, target):
            return _descend(range(probes[place - 2], bottom + 1, chain.step), curve, target)
        if not may_give_up or chain.index(L) < _FIRST:
            continue
        if curve.may_turn_again:
            if curve.has_settled(
                (before, L), min(float(target), math.exp(curve.log(curve.best())))
            ):
                break
        elif curve.rises(before, L) or math.exp(curve.log(L)) >= curve.limit * (1 - 1e-9):
            # It rises for good, or falls to a limit that is no lower than the target.
            break
    return None


def _descend(slope: range, curve: Curve, target: Any) -> int:
    return first_where(lambda L: curve.meets(L, target), slope)


def _refusal(curve: Curve, target: Any, sizes: range) -> ValueError:
    asked = f"an error of {float(target):g} for {curve.rule} under {curve.model}"
    # A negative rho, unlike the formula's limit, leaves no larger size to hope for.
    more = sizes.stop > size_limit(curve.rule, curve.model)
    if more and curve.may_fall_below(target):
        return BadValue(f"{asked} takes more than {sizes[-1]:,} members, the limit on L")
    floor = curve.floor()
    return Unreachable(f"no number of members reaches {asked}: the floor is {floor:.6g}", floor)
