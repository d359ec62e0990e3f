"""Nodes for the error of a stopping rule, and for the mean number of votes that it takes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from mpmath import mp, mpf
from sympy import Add, Expr, Mul, Pow, S
from sympy.printing.precedence import PRECEDENCE

from fusionerr.arguments.ties import OPPOSITE
from fusionerr.exceptions import BadValue
from fusionerr.special import stopping
from fusionerr.special.core.arithmetic import Arithmetic, floats, log_shares, objects
from fusionerr.special.core.probability import Probability
from fusionerr.symbolic.beta_binomial import beta_shapes
from fusionerr.symbolic.binomial import fits
from fusionerr.symbolic.core.atoms import Option
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.compiler import precise, probabilities
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.node import Node, WrittenOut
from fusionerr.symbolic.core.outcomes import OutcomeSum, within_reach
from fusionerr.symbolic.plurality import Multinomial

#: The largest L that is written out, for independent voters and for correlated ones.
_MOST_WRITTEN, _MOST_CORRELATED = 1000, 100
_MOST_EXPANDED, _MOST_NESTED = 50, 12
_TIED = {"split": r"[w > r] + \frac{1}{2} [w = r]", "error": r"[w \geq r]", "correct": "[w > r]"}
_within_reach = partial(within_reach, most=stopping.MOST_VOTES, what="this stopping rule")


class StoppingMean(WrittenOut):
    """The mean error or size of a stopping rule, for alike voters on two classes.

    Arguments: the rule, L, the probability q of a wrong vote, the correlation rho, and the
    measure.
    """

    whole = {1: 1}
    probabilities = (2,)
    correlations = (3,)
    latex_name = r"E_\text{stop}"
    too_long = (
        f"a stopping rule's formula is written out for a given L of at most {_MOST_WRITTEN:,}, "
        f"or {_MOST_CORRELATED} with rho; got {{1}}"
    )

    @classmethod
    def eval(cls, stop: Option, L: Expr, q: Expr, rho: Expr, measure: Option) -> Expr | None:
        is_even = q is S.Half and measure.payload == "split"
        return q if is_even or (q in (0, 1) and measure.payload != "size") else None

    def log_kernel(self, stop: Option, L: Any, q: Probability, rho: Any, measure: Option) -> Any:
        return stopping.log_mean(stop.payload, _within_reach(L), q, rho, measure.payload)

    def precise_kernel(
        self, stop: Option, L: mpf, q: Probability, rho: mpf, measure: Option
    ) -> mpf:
        size, right, wrong = _within_reach(int(L)), q.complement, q.value
        return mp.fsum(stopping.terms(stop.payload, size, right, wrong, rho, measure.payload))

    def opposite(self) -> Expr:
        stop, L, q, rho, measure = self.args
        if measure.payload == "size":
            return 1 - self
        return StoppingMean(stop, L, complement(q), rho, Option(OPPOSITE[measure.payload]))

    def written(self) -> Expr | None:
        """The sum over the endings, where it is short enough."""
        stop, L, q, rho, measure = self.args
        if not L.is_Integer or int(L) > (_MOST_WRITTEN if rho == 0 else _MOST_CORRELATED):
            return None
        return Add(*stopping.terms(stop.payload, int(L), 1 - q, q, rho, measure.payload))

    def exact(self) -> Expr | None:
        L, q = self.args[1:3]
        long = q.is_Rational and L.is_Integer and not fits(q, L, bits=10**4)
        return None if long or (q.is_number and q.has(Node)) else self.written()

    def typeset(self, printer: Any) -> str:
        """A sum over the r right and w wrong votes at which the rule stops, in any of N orders."""
        stop, L, q, rho, measure = self.args
        if rho == 0:
            mass = f"{{{printer.grouped(1 - q)}}}^{{r}} {{{printer.grouped(q)}}}^{{w}}"
        else:
            a, b = map(printer._print, beta_shapes(1 - q, rho))
            mass = rf"\frac{{B\left(r + {a}, w + {b}\right)}}{{B\left({a}, {b}\right)}}"
        ends = rf"\operatorname{{ends}}\left({printer._print(stop)}, {printer._print(L)}\right)"
        weight = _TIED.get(measure.payload, "r + w")
        return rf"\sum_{{(r, w) \in {ends}}} \left({weight}\right) N_{{r,w}} {mass}"


class StoppingOfEach(WrittenOut):
    """The mean error or size of a stopping rule, where each voter's error is an expression.

    Arguments: the rule, the measure, and each voter's probability of being wrong.
    """

    too_long = f"a stopping rule's formula is written out for up to {_MOST_NESTED} unequal members"
    latex_name = StoppingMean.latex_name

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        stop, measure, *wrong = self.args
        each = [probabilities(q)(bindings) for q in wrong]
        logs = np.array(np.broadcast_arrays(*(x for q in each for x in (q.log_complement, q.log))))
        return 1, stopping.log_in_turn(stop.payload, logs[::2], logs[1::2], measure.payload)

    def precise_at(self, bindings: Bindings) -> mpf:
        each = [probabilities(q, precise)(bindings) for q in self.args[2:]]
        return self._mean([q.value for q in each], [q.complement for q in each])

    def _mean(self, wrong: Sequence[Any], right: Sequence[Any]) -> Any:
        """`in_turn` doubles an error's mass, so that a tie is whole."""
        stop, measure = (argument.payload for argument in self.args[:2])
        mass = stopping.in_turn(stop, wrong, right, measure, objects)[0]
        return mass if measure == "size" else mass / 2

    def opposite(self) -> Expr:
        stop, measure, *wrong = self.args
        if measure.payload == "size":
            return 1 - self
        return StoppingOfEach(stop, Option(OPPOSITE[measure.payload]), *map(complement, wrong))

    def written(self) -> Expr | None:
        wrong = self.args[2:]
        return self._mean(wrong, [1 - q for q in wrong]) if len(wrong) <= _MOST_NESTED else None


class _Walked(OutcomeSum):
    """A stopping rule's error, or the share of the L votes that it takes. The measure is last."""

    latex_name = r"P_\text{stop}"
    measure = property(lambda self: self.args[-1].payload)

    def logs(self) -> Sequence[float]:
        # The first vote is always taken, so the share of the votes has no tail to follow.
        return log_shares(self.count(floats)) if self.measure == "size" else super().logs()


class StoppingInTurn(_Walked):
    """For unequal voters on two classes. Arguments: their accuracies, the rule, the measure."""

    def count(self, arithmetic: Arithmetic) -> tuple[Any, Any]:
        right, stop = self.args[0].fractions, self.args[1].payload
        return stopping.in_turn(stop, 1 - right, right, self.measure, arithmetic)


class StoppingAmongClasses(_Walked, Multinomial):
    """For alike voters on many classes. Arguments: the shares, L, the rule, the measure."""

    too_long = "among many classes, a stopping rule is written out only for a small L"

    def count(self, arithmetic: Arithmetic) -> tuple[Any, Any]:
        L, stop = self.args[1:3]
        size = _within_reach(int(L), most=stopping.most_among(len(self.shares)))
        return stopping.among_classes(stop.payload, self.shares, size, self.measure, arithmetic)

    def work(self) -> float:
        L = int(self.args[1])
        return stopping.steps_among(len(self.shares), L) * (10 + L * self.args[0].bits / 200)


class GamblersRuin(Node):
    """The probability that wrong votes, of probability q each, first lead by d. Arguments: d, q."""

    whole = {0: 1}
    probabilities = (1,)
    precedence = PRECEDENCE["Mul"]
    inline = True

    @classmethod
    def eval(cls, d: Expr, q: Expr) -> Expr | None:
        return q if d == 1 or q in (0, S.Half, 1) else None

    def log_kernel(self, d: Any, q: Probability) -> Any:
        return -np.logaddexp(0, d * (q.log_complement - q.log))

    def plain(self) -> Expr:
        d, q = self.args
        return q**d / (q**d + complement(q) ** d)

    def displayed(self) -> Expr:
        """The form that is printed, which floats cannot evaluate at the ends."""
        d, q = self.args
        return 1 / (1 + Pow((1 - q) / q, d, evaluate=False))

    def exact(self) -> Expr | None:
        d, q = self.args
        return self.plain() if not q.is_number or (q.is_Rational and fits(q, d)) else None

    def _eval_expand_multinomial(self, **hints: Any) -> Expr:
        """This lets `simplify` cancel it against the same in stock sympy."""
        d, q = self.args
        return self if d > _MOST_EXPANDED or q.has(Node) or q.is_number else self.plain()

    def opposite(self) -> Expr:
        return GamblersRuin(self.args[0], complement(self.args[1]))


class RuinDuration(GamblersRuin):
    """The mean number of votes until either class leads by d."""

    opposite = Node.opposite

    @classmethod
    def eval(cls, d: Expr, q: Expr) -> Expr | None:
        return d if d == 1 or q in (0, 1) else d**2 if q is S.Half else None

    def log_kernel(self, d: Any, q: Probability) -> Any:
        half = np.maximum(abs(q.log_complement - q.log) / 2, 1e-100)
        return np.log(d * np.tanh(d * half) / np.tanh(half))

    def precise_kernel(self, d: mpf, q: Probability) -> mpf:
        half = (mp.log(q.complement) - mp.log(q.value)) / 2
        return d * mp.tanh(d * half) / mp.tanh(half) if half else d**2

    def plain(self) -> Expr:
        """The familiar form is 0/0 at one half, so the common factor is divided out."""
        d, q = self.args
        if q.is_Rational:
            return self.displayed()
        if d > _MOST_WRITTEN:
            raise BadValue(
                f"the mean number of votes can be evaluated for a lead of {int(d):,}, but written "
                f"out or differentiated only for a lead of up to {_MOST_WRITTEN:,}"
            )
        return d * Add(*(q**k * (1 - q) ** (d - 1 - k) for k in range(d))) / (q**d + (1 - q) ** d)

    def displayed(self) -> Expr:
        d, q = self.args
        right, wrong = (1 - q) ** d, q**d
        return Mul(d, right - wrong, 1 / (1 - 2 * q), 1 / (right + wrong))
