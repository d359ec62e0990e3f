"""Formulas by cases."""

from collections.abc import Callable
from typing import Any

from sympy import Eq, Expr, Mod, Piecewise, false, true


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
    """One formula for odd L, and another for even L."""
    return cases((odd, Eq(Mod(L, 2), 1)), (even, True))
