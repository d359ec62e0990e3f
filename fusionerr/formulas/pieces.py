"""Small expressions that many formulas share."""

from collections.abc import Callable
from typing import Any

from sympy import Eq, Expr, Mod, Piecewise, S, binomial, false, true

from fusionerr._ties import Ties
from fusionerr.symbolic.binomial import BinomialTail, fits
from fusionerr.symbolic.distributions import Power

#: How much of a tie between two classes is an error.
TIE: dict[Ties, Expr] = {"split": S.Half, "error": S.One, "correct": S.Zero}


def cases(*branches: tuple[Callable[[], Expr], Any]) -> Expr:
    """A `Piecewise` that does not build the cases which cannot apply."""
    kept = []
    for build, when in branches:
        if when not in (false, False):
            kept.append((build(), when))
        if when in (true, True):
            break
    return Piecewise(*kept)


def by_parity(L: Expr, odd: Callable[[], Expr], even: Callable[[], Expr]) -> Expr:
    return cases((odd, Eq(Mod(L, 2), 1)), (even, True))


def every(q: Expr, L: Expr) -> Expr:
    """q**L, but not as a fraction with thousands of digits."""
    if q.is_Rational and L.is_Integer and not fits(q, L, bits=4000):
        return BinomialTail(L, L, q)
    return Power(q, L)


def some(q: Expr, L: Expr) -> Expr:
    """1 - (1 - q)**L."""
    return BinomialTail(1, L, q)


def middle_binomial(L: Expr) -> Expr:
    """C(L, L/2), but not as a number with thousands of digits."""
    return binomial(L, L / 2, evaluate=not (L.is_Integer and L > 60))


def outvoted(tail: Callable[[Expr, Expr], Expr], L: Expr, ties: Ties) -> Expr:
    """The error of a vote, given `tail(k, n)`: the chance that k or more of n members are wrong.

    Among members that are alike, a fair draw on a tie is the same as leaving one member out.
    """
    wrong, of = {"split": (L / 2, L - 1), "error": (L / 2, L), "correct": (L / 2 + 1, L)}[ties]
    return by_parity(L, lambda: tail((L + 1) / 2, L), lambda: tail(wrong, of))
