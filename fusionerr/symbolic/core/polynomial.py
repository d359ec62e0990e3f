"""A sum over the outcomes of a vote, written out where its chances have symbols."""

import math
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from sympy import QQ, Dummy, Expr, default_sort_key, nsimplify
from sympy.polys.rings import PolyRing

from fusionerr.arguments.parameters import is_symbolic
from fusionerr.exceptions import BadValue
from fusionerr.special.core.arithmetic import Count, objects

_MOST_TERMS, _MOST_DEGREE = 2**14, 101


def polynomial(count: Count, entries: Iterable[Any]) -> Expr:
    """The first part's probability, where some of the `entries` that it is made of have symbols."""
    entries = [nsimplify(entry, rational=True) for entry in entries if is_symbolic(entry)]
    stand_ins = {
        entry: Dummy() for entry in entries if entry.as_poly(*entry.free_symbols, domain=QQ) is None
    }
    symbols = {symbol for entry in entries for symbol in entry.xreplace(stand_ins).free_symbols}
    polynomials = PolyRing(sorted(symbols, key=default_sort_key), QQ)

    def convert(value: Any) -> Any:
        if isinstance(value, Fraction):
            return polynomials(QQ(value.numerator, value.denominator))
        value = nsimplify(value, rational=True)
        if 1 - value in stand_ins:
            return 1 - polynomials(stand_ins[1 - value])
        return polynomials(stand_ins.get(value, value))

    masses = [polynomials(mass) for mass in count(lambda values: objects([*map(convert, values)]))]
    total = sum(masses, polynomials.zero)
    if total.is_ground:
        ratio = (masses[0] / total).as_expr()
    else:
        ratio = masses[0].as_expr() / total.as_expr()
    return ratio.xreplace({dummy: entry for entry, dummy in stand_ins.items()})


def is_short(entries: np.ndarray, degree: int) -> bool:
    """Whether a polynomial of this degree in the entries' symbols has few enough terms."""
    repeats = Counter(symbol for x in entries.flat if is_symbolic(x) for symbol in x.free_symbols)
    terms = min(
        math.prod(n + 1 for n in repeats.values()), math.comb(degree + len(repeats), degree)
    )
    return terms <= _MOST_TERMS and degree <= _MOST_DEGREE


def check_length(accuracies: np.ndarray) -> None:
    """Refuse members whose polynomial may be too long."""
    if not is_short(accuracies, len(accuracies)):
        raise BadValue(
            f"with symbols, a formula may have {_MOST_DEGREE} members and {_MOST_TERMS:,} terms "
            f"(14 members with a symbol each), got {len(accuracies)} members, "
            f"{sum(map(is_symbolic, accuracies))} of them with symbols"
        )
