"""A rule's error under a model: as a formula, as a number, and as L grows."""

from typing import Any

import numpy as np
from mpmath import mp
from sympy import Expr

from fusionerr._errors import NoFormula
from fusionerr._parameters import exact, is_symbolic
from fusionerr._ties import Ties
from fusionerr.models.base import Model, check_model
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.symbolic.convolution import Convolution
from fusionerr.symbolic.core import node
from fusionerr.verbs.engine import checked, evaluate, expression, where_known


def formula(rule: RuleLike, model: Model, *, ties: Ties = "split", plain: bool = False) -> Expr:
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
    expr = expression("error", rule, model, ties)
    return node.plain(expr) if plain else expr


def error(rule: RuleLike, model: Model, *, ties: Ties = "split", digits: int | None = None) -> Any:
    """The probability that the fused label is wrong.

    It is a float, or an array where parameters are arrays. With `digits` it is an `mpmath.mpf`
    with that many right digits. Below about 1e-308 a float is 0: see `log_error`.

    >>> import fusionerr as fe
    >>> fe.error("vote", fe.Voters(p=0.6, L=[3, 5, 7])).round(4)
    array([0.352 , 0.3174, 0.2898])
    """
    return evaluate("error", rule, model, ties, digits=digits)


def accuracy(
    rule: RuleLike, model: Model, *, ties: Ties = "split", digits: int | None = None
) -> Any:
    """One minus `error`, with all its digits also where it is the small one.

    >>> import fusionerr as fe
    >>> print(f"{fe.accuracy('oracle', fe.Voters(p=1e-18, L=1000)):.3e}")
    1.000e-15
    """
    return evaluate("accuracy", rule, model, ties, digits=digits)


def log_error(
    rule: RuleLike, model: Model, *, ties: Ties = "split", digits: int | None = None
) -> Any:
    """The natural logarithm of `error`, also where that underflows or is nearly 1.

    >>> import fusionerr as fe
    >>> round(fe.log_error("vote", fe.Voters(p=0.7, L=10_001)), 2)
    -876.55
    """
    return evaluate("error", rule, model, ties, digits=digits, log=True)


def misclassification(
    rule: RuleLike, model: Model, *, ties: Ties = "split", digits: int | None = None
) -> Any:
    """For a soft model, the chance of the wrong class: (1 - p) + (2p - 1) P_e.

    `error` is the chance of leaving the Bayes label, which is itself wrong with chance 1 - p.

    >>> import fusionerr as fe
    >>> round(fe.misclassification("average", fe.Normal(p=0.6, sigma=0.3, L=9)), 4)
    0.4317
    """
    check_model(model)
    if model.outputs != "supports":
        raise TypeError(
            f"model must have soft outputs, got {model}; there fe.error is the misclassification"
        )
    if model.classes != 2 or "p" not in model.parameters:
        raise TypeError(f"model must have two classes and their posterior p, got {model}")
    p = model.parameters["p"]
    if digits is None:
        return _misclassified(rule, model, ties)
    wrong = error(rule, model, ties=ties, digits=digits)
    right = accuracy(rule, model, ties=ties, digits=digits)
    with mp.workdps(digits + 5):
        precise = np.frompyfunc(lambda number: mp.convert(exact(number).evalf(mp.dps)), 1, 1)
        rest = np.frompyfunc(lambda number: 1 - exact(number), 1, 1)(p)
        return precise(p) * wrong + precise(rest) * right


def _misclassified(rule: RuleLike, model: Model, ties: Ties) -> Any:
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


def exponent(rule: RuleLike, model: Model) -> Any:
    """The limit of -log(P_e)/L as L grows. The model's own L is not read.

    It is 0 where the error does not fall exponentially, and infinite where it reaches 0. It is a
    float or an array, or a sympy expression where other parameters are left out.

    >>> import fusionerr as fe
    >>> round(fe.exponent("vote", fe.Voters(p=0.7)), 6)
    0.087177
    >>> fe.exponent("oracle", fe.Normal())
    -log(NormalCDF((1/2 - p)/sigma))
    """
    rule = as_rule(rule)
    model = growing(rule, model)
    checked(rule, model, "split")
    others = [value for name, value in model.parameters.items() if name != "L"]
    if any(value is None or is_symbolic(value) for value in others):
        return expression("exponent", rule, model)
    return evaluate("exponent", rule, model) + 0.0


def growing(rule: Rule, model: Model) -> Model:
    """The model with L left free, if it and the rule can have any number of members."""
    check_model(model)
    if "L" not in model.parameters:
        raise ValueError(
            f"{model.family} has a fixed set of members, and L cannot grow; "
            "fe.Voters and fe.Multiclass can"
        )
    if rule.member_weights is not None:
        raise NoFormula(f"the weights of {rule} fix L; name a rule that takes any number")
    return model.replace(L=None)
