"""How a vote that may refuse goes wrong (eq. 4.5): by a wrong decision, or by none."""

from collections import Counter

import numpy as np
from sympy import Add, Expr, S, sympify

from fusionerr.formulas import confusions, multiclass
from fusionerr.formulas.build import formula_of
from fusionerr.formulas.counting import fewer_right, size_of_law
from fusionerr.formulas.table import Quantity, register
from fusionerr.models.base import IID, Model
from fusionerr.models.confusions import Confusions
from fusionerr.models.multiclass import Multiclass
from fusionerr.models.probabilities import normalized
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import Single, ThresholdVote
from fusionerr.symbolic.binomial import BinomialTail
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.core.atoms import Word
from fusionerr.symbolic.plurality import Ending
from fusionerr.symbolic.remainder import Remainder

_PARTS: tuple[Quantity, ...] = ("wrong", "rejected")


def _two_classes(rule: Rule, model: Model) -> bool:
    return model.classes == 2


@register(Single, under=IID, of=_PARTS)
def single(model: IID, of: Quantity) -> Expr:
    """Members that all say the same never fall short of a quorum."""
    return model.wrong if of == "wrong" else S.Zero


@register(ThresholdVote, under=Model, of=_PARTS, most=size_of_law, when=_two_classes)
def two_classes(model: Model, rule: ThresholdVote, of: Quantity) -> Expr:
    """The class with enough votes is the right one, or the only other."""
    needed = rule.needed(S(model.L))
    wrong = fewer_right(model, model.L - needed + 1)
    return wrong if of == "wrong" else Remainder(fewer_right(model, needed), wrong)


@register(ThresholdVote, under=Multiclass, of=_PARTS)
def many_classes(model: Multiclass, rule: ThresholdVote, of: Quantity) -> Expr:
    if multiclass.rivals(model) <= 1:
        return formula_of(of, rule, multiclass.right_or_wrong(model))
    shares, L = normalized(model.shares), model.L
    quorum = sympify(rule.quorum(L))

    def any_carries(some: np.ndarray) -> Expr:
        """No two classes can both have more than half of the votes."""
        return Add(*(n * BinomialTail(quorum, L, sympify(s)) for s, n in Counter(some).items()))

    def by_counts() -> Expr:
        if of == "wrong":
            return any_carries(shares[1:])
        ranked = np.sort(shares)
        top_fails = BinomialTail(L - quorum + 1, L, sympify(1 - ranked[-1]))
        return Remainder(top_fails, any_carries(ranked[:-1]))

    return cases(
        (by_counts, rule.counts(model.classes) or 2 * quorum > L),
        (lambda: Ending(multiclass.not_alone_ahead(model, rule), Word(of)), True),
    )


@register(ThresholdVote, under=Confusions, of=_PARTS, when=lambda _, model: model.classes > 2)
def enumerated(model: Confusions, rule: ThresholdVote, of: Quantity) -> Expr:
    return Ending(confusions.not_alone_ahead(model, rule), Word(of))
