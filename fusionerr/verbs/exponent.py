"""How fast the error falls as members are added."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sympy import Expr

from fusionerr._errors import NoFormula
from fusionerr._parameters import is_symbolic
from fusionerr.formulas.exponents import exponent_of
from fusionerr.models.base import Model, check_model
from fusionerr.rules.base import Rule
from fusionerr.symbolic.core import compiler
from fusionerr.symbolic.core.compiled import over
from fusionerr.verbs.engine import checked, generic, split


def exponent(rule: Any, model: Model) -> Any:
    """The limit of -log(P_e)/L as L grows. The model's own L is not read.

    It is 0 where the error does not fall exponentially, and infinite where it reaches 0. It is a
    float or an array, or a sympy expression where other parameters are left out.

    >>> import fusionerr as fe
    >>> round(fe.exponent("vote", fe.Voters(p=0.7)), 6)
    0.087177
    >>> fe.exponent("oracle", fe.Normal())
    -log(NormalCDF((1/2 - p)/sigma))
    """
    model = growing(model)
    rule = checked(rule, model, "split")
    others = [value for name, value in model.parameters.items() if name != "L"]
    if any(value is None or is_symbolic(value) for value in others):
        return exponent_of(rule, model.symbolic())
    return in_floats(exponent_of, rule, model) + 0.0


def growing(model: Model) -> Model:
    """The model with L left free, if it can have any number of members."""
    check_model(model)
    if "L" not in model.parameters:
        raise ValueError(
            f"{type(model).__name__} has a fixed set of members, and L cannot grow; "
            "fe.Voters and fe.Multiclass can"
        )
    rho = model.parameters.get("rho")
    if rho is not None and not is_symbolic(rho) and np.any(rho < 0):
        raise NoFormula(f"rho must not be negative here, got {rho}: it limits L to 1 - 1/rho")
    return model.replace(L=None)


def in_floats(state: Callable[[Rule, Model], Expr], rule: Rule, model: Model) -> Any:
    """The value of an expression that is stated for a rule and a symbolic model."""
    point = split(model)[1]
    return over(compiler.values(state(rule, generic(model, point))), point, block=64)
