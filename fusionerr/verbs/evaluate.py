"""A rule's error under a model: as a formula, and as a number."""

from typing import Any

import numpy as np
from mpmath import mp
from sympy import Expr

from fusionerr._parameters import exact
from fusionerr._ties import Ties
from fusionerr.formulas.lookup import chance_wrong
from fusionerr.models.base import Model, check_model
from fusionerr.models.soft import SoftModel
from fusionerr.symbolic.convolution import Convolution
from fusionerr.symbolic.core import node
from fusionerr.verbs.engine import checked, evaluate, make_room, where_known


def formula(rule: Any, model: Model, *, ties: Ties = "split", plain: bool = False) -> Expr:
    """The probability of error as a sympy expression.

    Parameters left out stay symbols, found in `fe.symbols`. Given ones enter exactly: 0.6 is 3/5.
    `plain=True` gives stock sympy alone. That form is for reading and for algebra: sympy may
    evaluate a long `Sum` to 0, unless `.doit()` comes first, and a narrow `Integral` roughly.

    >>> import fusionerr as fe
    >>> fe.formula("average", fe.Normal())
    NormalCDF(sqrt(L)*(1/2 - p)/sigma)
    >>> fe.formula("vote", fe.Voters(p=0.6, L=3)).doit()
    44/125
    """
    rule = checked(rule, model, ties)
    make_room(model)
    expr = chance_wrong(rule, model.symbolic(), ties)
    return node.plain(expr) if plain else expr


def error(rule: Any, model: Model, *, ties: Ties = "split", digits: int | None = None) -> Any:
    """The probability that the fused label is wrong.

    It is a float, or an array where parameters are arrays. With `digits` it is an `mpmath.mpf`
    with that many right digits. Below about 1e-308 a float is 0: see `log_error`.

    >>> import fusionerr as fe
    >>> fe.error("vote", fe.Voters(p=0.6, L=[3, 5, 7])).round(4)
    array([0.352 , 0.3174, 0.2898])
    """
    return evaluate("error", rule, model, ties, digits)


def accuracy(rule: Any, model: Model, *, ties: Ties = "split", digits: int | None = None) -> Any:
    """One minus `error`, with all its digits also where it is the small one.

    >>> import fusionerr as fe
    >>> print(f"{fe.accuracy('oracle', fe.Voters(p=1e-18, L=1000)):.3e}")
    1.000e-15
    """
    return evaluate("accuracy", rule, model, ties, digits)


def log_error(rule: Any, model: Model, *, ties: Ties = "split", digits: int | None = None) -> Any:
    """The natural logarithm of `error`, also where that underflows or is nearly 1.

    >>> import fusionerr as fe
    >>> round(fe.log_error("vote", fe.Voters(p=0.7, L=10_001)), 2)
    -876.55
    """
    return evaluate("log_error", rule, model, ties, digits)


def misclassification(
    rule: Any, model: Model, *, ties: Ties = "split", digits: int | None = None
) -> Any:
    """For a soft model, the chance of the wrong class: (1 - p) + (2p - 1) P_e.

    `error` is the chance of leaving the Bayes label, which is itself wrong with chance 1 - p.

    >>> import fusionerr as fe
    >>> round(fe.misclassification("average", fe.Normal(p=0.6, sigma=0.3, L=9)), 4)
    0.4317
    """
    check_model(model)
    if not isinstance(model, SoftModel):
        raise TypeError(
            f"model must have soft outputs, got {model}; there fe.error is the misclassification"
        )
    p = model.parameters["p"]
    if digits is None:
        return _misclassified(rule, model, ties)
    wrong = error(rule, model, ties=ties, digits=digits)
    right = accuracy(rule, model, ties=ties, digits=digits)
    with mp.workdps(digits + 5):
        precise = np.frompyfunc(lambda number: mp.convert(exact(number).evalf(mp.dps)), 1, 1)
        rest = np.frompyfunc(lambda number: 1 - exact(number), 1, 1)(p)
        return precise(p) * wrong + precise(rest) * right


def _misclassified(rule: Any, model: Model, ties: Ties) -> Any:
    """As a mean of the two classes' chances, nothing cancels."""
    wrong, right = (
        where_known("error", rule, model, ties),
        where_known("accuracy", rule, model, ties),
    )
    model.require_numbers(["p"])
    p = model.parameters["p"]
    # A chance that is too small for a convolution to resolve may be lost beside 1 - p.
    unknown = np.isnan(wrong + right)
    wrong, right = (np.where(np.isnan(a), 1 - b, a) for a, b in ((wrong, right), (right, wrong)))
    result = np.asarray(p, dtype=float) * wrong + np.asarray(1 - p, dtype=float) * right
    if np.any(unknown & ~(result > Convolution.resolution)):
        for quantity in (error, accuracy):
            quantity(rule, model, ties=ties)  # One of the two raises.
    return result if result.ndim else float(result)
