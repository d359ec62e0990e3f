"""What is taken to hold of a formula's symbols: their domains, and what the user assumes."""

from typing import Any

from sympy import And, Eq, Expr, Q, S, Symbol, Tuple, true
from sympy.logic.boolalg import Boolean

from fusionerr.exceptions import BadType, BadValue
from fusionerr.models.base import Model
from fusionerr.models.noises.uniform import Uniform
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import Majority, Vote
from fusionerr.rules.soft import Median
from fusionerr.symbolic.core.assumptions import Assumptions


def assumed(rule: Rule, model: Model, assume: Any) -> tuple[Assumptions, dict[Symbol, Expr]]:
    """The facts under a symbolic model, and the values that they fix for some symbols."""
    facts = Assumptions().given(model.domain & (S(model.L) >= rule.fewest))
    if assume is None:
        return facts, {}
    condition = _condition(rule, model, assume)
    facts = facts.given(condition)
    if not facts.are_possible:
        meant = (
            "the book's assumptions (p > 1/2, odd L, b > p - 1/2)" if assume == "book" else assume
        )
        raise BadValue(f"{meant} cannot hold under {model}")
    equations = (part.args for part in And.make_args(condition) if isinstance(part, Eq))
    return facts, {left: right for left, right in equations if left.is_Symbol and right.is_number}


def _as_in_book(rule: Rule, model: Model) -> Boolean:
    """p > 1/2, an odd L, and in Table 5.4 that a member with uniform noise can be wrong.

    Only the vote and the median need the odd L. Other rules take any L that is given.
    """
    p, b, L = map(model.parameters.get, ("p", "b", "L"))
    by_halves = isinstance(rule, Vote | Majority | Median)
    is_odd = L not in (None, S.Infinity) and (by_halves or not S(L).is_Integer)
    is_uniform = None not in (p, b) and issubclass(model.lineage[-1], Uniform)
    return And(p is None or 2 * p > 1, not is_odd or Q.odd(L), not is_uniform or b > p - S.Half)


def _condition(rule: Rule, model: Model, assume: Any) -> Boolean:
    if isinstance(assume, str) and assume == "book":
        return _as_in_book(rule, model)
    if not isinstance(assume, Boolean | bool) or isinstance(assume, Expr):
        refusal = BadValue if isinstance(assume, str) else BadType
        raise refusal(
            f"assume must be 'book', or a sympy condition such as (p > S.Half) & Q.odd(L), "
            f"got {assume!r}"
        )
    condition = And(assume, true)
    symbols = Tuple(*model.parameters.values()).free_symbols
    for unknown in condition.free_symbols - symbols:
        if str(unknown) in map(str, symbols):
            raise BadValue(
                f"the {unknown} in assume is not the model's, since their own assumptions differ; "
                "fe.symbols has the symbols of the parameters that are left out"
            )
    given = {Symbol(name): value for name, value in model.parameters.items()}
    try:
        return condition.xreplace(
            {s: given[s] for s in given.keys() - symbols if given[s].is_finite is not False}
        )
    except TypeError:
        raise BadValue(f"{assume} does not compare real numbers under {model}") from None
