"""What the label models' formulas share: rules in terms of the number of right votes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sympy import Expr

from fusionerr._errors import NoFormula
from fusionerr._ties import Ties
from fusionerr.formulas.pieces import TIE
from fusionerr.models.chances import has_symbols
from fusionerr.special.core.arithmetic import objects
from fusionerr.special.core.fractions import as_ratio


def outcounted(fewer_right: Callable[[int], Expr], L: int, ties: Ties) -> Expr:
    """The majority's error, given the chance that fewer than k of the L members are right."""
    if L % 2:
        return fewer_right(L // 2 + 1)
    shares = {L // 2 + 1: TIE[ties], L // 2: 1 - TIE[ties]}
    return sum(share * fewer_right(k) for k, share in shares.items() if share)


def decisive(rule: Any, L: int) -> int:
    """The fewest votes with which one of two classes carries a `ThresholdVote`."""
    return max(rule.quorum(L), L // 2 + 1)


def given_weights(rule: Any) -> np.ndarray:
    """The weights as fractions, so that 0.1 + 0.2 ties with 0.3, and three of 1/3 with 1."""
    weights = objects([as_ratio(weight) for weight in rule.weights])
    if has_symbols(weights):
        raise NoFormula(f"no formula for {rule}: who wins depends on the weights, so give numbers")
    return weights
