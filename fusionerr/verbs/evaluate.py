"""A rule's error under a model: as a formula, as a number, and as L grows."""

from typing import Any, NamedTuple, get_args

from sympy import Expr

from fusionerr.arguments.parameters import is_numeric
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadType, BadValue, spelled
from fusionerr.formulas.resolve import check_can_grow, has_formula
from fusionerr.formulas.table import Stated
from fusionerr.models.base import Model, check_model
from fusionerr.models.given import on_class
from fusionerr.models.soft_multiclass import SoftMulticlass
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.rules.labels import Single, ThresholdVote
from fusionerr.verbs.engine import checked, evaluate, expression


def formula(
    rule: RuleLike,
    model: Model,
    *,
    ties: Ties = "split",
    plain: bool = False,
    assume: Any = None,
    of: Stated = "error",
    given: int | None = None,
) -> Expr:
    """The probability of error as a sympy expression.

    Parameters left out stay symbols, found in `fe.symbols`. Given ones enter exactly: 0.6 is 3/5.
    `assume` is a sympy condition, or "book" for p > 1/2, an odd L and b > p - 1/2. The cases that
    it rules out are left out. `of` may also be "accuracy", "misclassification", "added_error" or
    "expected_size", and `given` is as in `error`. `plain=True` gives stock sympy alone, which may
    evaluate a long `Sum` to 0 and a narrow `Integral` roughly.

    >>> import fusionerr as fe
    >>> fe.formula("average", fe.Normal())
    NormalCDF(sqrt(L)*(1/2 - p)/sigma)
    >>> fe.formula("minimum", fe.Uniform(), assume="book")
    ((b - p + 1/2)/b)**L/2
    >>> fe.formula("vote", fe.Voters(p=0.6, L=3), of="accuracy").doit()
    81/125
    """
    check_quantity(of, model)
    return expression(of, rule, on_class(model, given), ties, assume=assume, plain=plain)


def error(
    rule: RuleLike,
    model: Model,
    *,
    ties: Ties = "split",
    digits: int | None = None,
    given: int | None = None,
) -> Any:
    """The probability that the fused label is wrong.

    It is a float, or an array where parameters are arrays. With `digits` it is an `mpmath.mpf`
    with that many right digits. Below about 1e-308 a float is 0: see `log_error`. With
    `L=math.inf` it is the limit as L grows. With `given=c` it is the error among the items of true
    class c: under `Detectors`, `given=1` is a miss and `given=0` a false alarm.

    >>> import fusionerr as fe
    >>> fe.error("vote", fe.Voters(p=0.6, L=[3, 5, 7])).round(4)
    array([0.352 , 0.3174, 0.2898])
    """
    return evaluate("error", rule, on_class(model, given), ties, digits=digits)


def accuracy(
    rule: RuleLike,
    model: Model,
    *,
    ties: Ties = "split",
    digits: int | None = None,
    given: int | None = None,
) -> Any:
    """One minus `error`, with all its digits also where it is the small one.

    >>> import fusionerr as fe
    >>> print(f"{fe.accuracy('oracle', fe.Voters(p=1e-18, L=1000)):.3e}")
    1.000e-15
    """
    return evaluate("accuracy", rule, on_class(model, given), ties, digits=digits)


def log_error(
    rule: RuleLike,
    model: Model,
    *,
    ties: Ties = "split",
    digits: int | None = None,
    given: int | None = None,
) -> Any:
    """The natural logarithm of `error`, also where that underflows or is nearly 1.

    >>> import fusionerr as fe
    >>> round(fe.log_error("vote", fe.Voters(p=0.7, L=10_001)), 2)
    -876.55
    """
    return evaluate("error", rule, on_class(model, given), ties, digits=digits, log=True)


def misclassification(
    rule: RuleLike, model: Model, *, ties: Ties = "split", digits: int | None = None
) -> Any:
    """For a soft model, the probability of the wrong class: (1 - p) + (2p - 1) P_e.

    `error` is the probability of leaving the Bayes label, which itself errs with probability 1 - p.

    >>> import fusionerr as fe
    >>> round(fe.misclassification("average", fe.Normal(p=0.6, sigma=0.3, L=9)), 4)
    0.4317
    """
    _check_soft(model)
    return evaluate("misclassification", rule, model, ties, digits=digits)


def added_error(
    rule: RuleLike, model: Model, *, ties: Ties = "split", digits: int | None = None
) -> Any:
    """For a soft model, `misclassification` less the Bayes error, with all its digits.

    >>> import fusionerr as fe
    >>> round(fe.added_error("average", fe.Normal(p=0.6, sigma=0.3, L=9)), 4)
    0.0317
    """
    _check_soft(model)
    return evaluate("added_error", rule, model, ties, digits=digits)


def expected_size(
    rule: RuleLike,
    model: Model,
    *,
    ties: Ties = "split",
    digits: int | None = None,
    given: int | None = None,
) -> Any:
    """The mean number of votes that a stopping rule takes, of the model's L. Other rules take L.

    >>> import fusionerr as fe
    >>> round(fe.expected_size(fe.FirstToLead(4), fe.Voters(p=0.61, L=41)), 4)
    12.783
    """
    return evaluate("expected_size", rule, on_class(model, given), ties, digits=digits)


def check_quantity(of: Stated, model: Model) -> None:
    """Refuse an `of` that `formula` does not have, or that has no meaning under the model."""
    if not isinstance(of, str) or of not in get_args(Stated):
        raise BadValue(f"of must be one of {', '.join(get_args(Stated))}, got {of!r}")
    if of in ("misclassification", "added_error"):
        _check_soft(model)


def _check_soft(model: Model) -> None:
    check_model(model)
    if model.outputs != "supports":
        raise BadType(
            f"model must have soft outputs, got {model}; "
            f"there {spelled('fe.error')} is the misclassification"
        )
    known = model.classes == 2 or SoftMulticlass in model.lineage
    if not (known or has_formula(Single(), model, "added_error")):
        raise BadType(f"model must have two classes and their posterior p, got {model}")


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
    if not all(map(is_numeric, others)):
        return expression("exponent", rule, model)
    return evaluate("exponent", rule, model) + 0.0


def growing(rule: Rule, model: Model) -> Model:
    """The model with L left free, if it and the rule can have any number of members."""
    check_model(model)
    if "L" not in model.parameters:
        raise BadValue(
            f"{model.family} has a fixed set of members, and L cannot grow; "
            f"{spelled('fe.Voters')} and {spelled('fe.Multiclass')} can"
        )
    check_can_grow(rule)
    return model.replace(L=None)


class Outcome(NamedTuple):
    """The probabilities that a vote decides rightly, decides wrongly, and refuses. They sum to 1.

    >>> import fusionerr as fe
    >>> correct, wrong, rejected = fe.threshold_vote(fe.Voters(p=0.9, L=3), alpha=1)
    >>> round(wrong / (correct + wrong), 5)
    0.00137
    """

    correct: Any
    wrong: Any
    rejected: Any


def threshold_vote(model: Model, alpha: float) -> Outcome:
    """How a vote ends if the leading class must stand alone and have `alpha` * L votes or more.

    Unanimity is alpha = 1. Each probability is a float, or an array where parameters are arrays.

    >>> import fusionerr as fe
    >>> outcome = fe.threshold_vote(fe.Voters(p=0.7, L=5), alpha=0.8)
    >>> [round(probability, 5) for probability in outcome]
    [0.52822, 0.03078, 0.441]
    """
    rule = ThresholdVote(alpha)
    check_model(model)
    model.require_numbers()
    quantities: Any = "accuracy", "wrong", "rejected"
    return Outcome(*(evaluate(of, rule, model) for of in quantities))
