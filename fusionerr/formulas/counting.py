"""The rules that count right votes, derived from one law for each family of models."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sympy import Add, Expr, Lambda, S

from fusionerr.arguments.names import is_ours
from fusionerr.arguments.ties import Ties
from fusionerr.formulas.build import formula_of
from fusionerr.formulas.resolve import most_of
from fusionerr.formulas.table import SIDES, TIE, VAST, Builder, Quantity, register
from fusionerr.models.base import IID, Model
from fusionerr.rules.labels import CountingRule, Single
from fusionerr.rules.outputs import Outputs
from fusionerr.symbolic.binomial import BinomialTail
from fusionerr.symbolic.cases import cases
from fusionerr.symbolic.core.cancellation import without_cancellation
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import i


def law(*, under: type[Model], most: int = VAST) -> Callable[[Builder], Builder]:
    """Enter a function of a model and k as the probability that fewer than k members are right.

    It is asked for k from 1 to L, as a sympy number or expression, and for L up to `most`. Every
    rule that counts right votes then has a formula `under` that class of models.

    >>> import fusionerr as fe
    >>> class Twins(fe.Model):
    ...     p: fe.extend.Parameter = None
    ...     outputs, classes, alike, L = "labels", 2, True, 2
    ...
    ...     def sample(self, rng, trials):
    ...         return fe.extend.Sample((rng.random((1, trials)) >= self.p).repeat(2, axis=0))
    >>> @fe.extend.law(under=Twins)
    ... def fewer_right(model, k):
    ...     return 1 - model.p
    >>> fe.formula("vote", Twins())
    1 - p
    """

    def enter(fewer_right: Builder) -> Builder:
        def counted(model: Model, rule: CountingRule, ties: Ties) -> Expr:
            def within(k: Expr) -> Expr:
                """A user's rule may need more votes than there are, or none."""
                stated = partial(fewer_right, model, k)
                if is_ours(type(rule)) or isinstance(model, IID):
                    return stated()
                return cases((lambda: S.One, k > model.L), (lambda: S.Zero, k < 1), (stated, True))

            return too_few(within, rule, S(model.L), ties)

        def single(model: Model, of: Quantity) -> Expr:
            """The mean number of wrong members is the sum of the law over k."""

            def term(k: Expr) -> Expr:
                probability = without_cancellation(S(fewer_right(model, k)))
                return probability if of == "error" else complement(probability)

            return summed(lambda j: term(j + 1), S(model.L) - 1) / model.L

        # They are the user's entries where the function is.
        counted.__module__ = single.__module__ = fewer_right.__module__
        register(CountingRule, under=under, most=most, when=counts)(counted)
        register(Single, under=under, of=SIDES, most=most, derived=True)(single)
        return fewer_right

    return enter


def summed(term: Callable[[Expr], Expr], last: Expr) -> Expr:
    """The sum of the terms from 0 to `last`. It is written out where that is a number."""
    from fusionerr.symbolic.finite_sums import FiniteSum

    if last.is_Integer:
        return Add(*(term(S(j)) for j in range(last + 1)))
    return FiniteSum(Lambda(i, term(i)), last)


def counts(rule: CountingRule, model: Model) -> bool:
    """Whether the number of right votes is all that matters to the rule under the model."""
    return rule.counts(model.classes)


def more_than_counts(rule: CountingRule, model: Model) -> bool:
    """Whether it also matters how the wrong votes are spread."""
    return not counts(rule, model)


def has_share(rule: CountingRule, model: Model) -> bool:
    """Whether the rule counts, and the share of the votes that it needs has a known limit."""
    return rule.share is not None and counts(rule, model)


def too_few(fewer_right: Callable[[Expr], Expr], rule: CountingRule, L: Expr, ties: Ties) -> Expr:
    """The error of a rule that counts, given the probability that fewer than k of L are right."""
    to_win, to_tie = rule.thresholds(L)
    shares = {to_win: S.One} if to_win == to_tie else {to_win: TIE[ties], to_tie: 1 - TIE[ties]}
    return Add(*(share * fewer_right(k) for k, share in shares.items() if share))


@law(under=IID)
def binomial(model: IID, k: Expr) -> Expr:
    """More than L - k members are wrong."""
    return BinomialTail(model.L - k + 1, model.L, model.wrong)


class Enough(CountingRule):
    """`AtLeast`, for a k that may be an expression, and is about this `share` of a large L."""

    k: Any
    share: Any = None

    def needed(self, L: Expr) -> Expr:
        return self.k

    def counts(self, classes: int) -> bool:
        return True

    def winners(self, outputs: Outputs) -> np.ndarray:
        return outputs.totals >= self.k


def fewer_right(model: Model, k: Any) -> Expr:
    """The model's law, for the formulas that are built on it."""
    return formula_of("error", Enough(k), model)


#: The `most` of those formulas.
MOST_OF_LAW = most_of("error", Enough(1))
