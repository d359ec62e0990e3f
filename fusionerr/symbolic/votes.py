"""Nodes for independent votes with unequal accuracies, weights or confusion matrices."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from mpmath import mp, mpf
from sympy import Expr, Max, Min, S, Symbol, ceiling, floor, log

from fusionerr.exceptions import BadValue, spelled
from fusionerr.special import poisson_binomial
from fusionerr.special.core.arithmetic import Arithmetic, log_shares, objects
from fusionerr.special.core.fractions import as_fraction
from fusionerr.special.plurality_sums import PluralityMasses
from fusionerr.special.weighted import enumerated_masses, weighted_sum_masses, weighted_vote_masses
from fusionerr.special.whole_scores import optimal_weights, whole_logs, whole_weights
from fusionerr.symbolic.core.atoms import Numbers
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.node import Node
from fusionerr.symbolic.core.outcomes import OutcomeSum, polynomial

#: Convolving in decimals is quicker than the precise transform for this many members, and for
#: this many to each digit if enough of them differ.
_FEW, _FEW_PER_DIGIT = 1500, 50
#: The most for the distinct probabilities times the working digits, which takes half a minute.
_MOST_DIGITS = 5 * 10**6


class MeanError(OutcomeSum):
    """The probability that a member picked at random is wrong. The argument is the accuracies."""

    latex_name = r"q_\text{mean}"

    def count(self, arithmetic: Arithmetic) -> tuple[Any, Any]:
        accuracies = self.args[0].fractions
        mean = accuracies.sum() / len(accuracies)
        return tuple(arithmetic([1 - mean, mean]))

    def work(self) -> float:
        return self.args[0].payload.size

    def logs(self) -> Sequence[float]:
        if (floats := self.args[0].floats()) is None:
            return super().logs()
        right, wrong = floats
        return log_shares([wrong.mean(), right.mean()])


class PoissonBinomialCDF(OutcomeSum):
    """P(at most k of some independent events happen). Arguments: k, their probabilities."""

    latex_name = r"F_\text{Poisson binomial}"

    def count(self, arithmetic: Arithmetic) -> tuple[Any, Any]:
        k, each = int(self.args[0]), self.args[1].fractions
        few, _, many = weighted_sum_masses([1] * len(each), each, k + 1, k, arithmetic)
        return few, many

    def logs(self) -> Sequence[float]:
        if (floats := self.args[1].floats()) is None:
            return super().logs()
        return poisson_binomial.log_tails(int(self.args[0]) + 1, *floats)[::-1]

    def digits(self) -> Sequence[mpf]:
        k, probabilities = self.args
        if (distinct := len({*probabilities.payload.tolist()})) * mp.dps > _MOST_DIGITS:
            raise BadValue(
                f"this many digits are available for up to {_MOST_DIGITS // mp.dps:,} different "
                f"accuracies, got {distinct:,}; round the accuracies, or leave out digits"
            )
        few = max(_FEW, min(_FEW_PER_DIGIT * mp.dps, math.sqrt(500 * distinct * mp.dps)))
        if probabilities.payload.size <= few or probabilities.floats() is None:
            return super().digits()
        return poisson_binomial.precise_tails(int(k) + 1, probabilities.fractions)[::-1]


class WeightedVoteError(OutcomeSum):
    """The error of a weighted vote. Arguments: the weights, the accuracies or one for all, ties."""

    latex_name = r"P_\text{weighted}"

    def weights(self) -> tuple[Sequence[int], int]:
        """The weights as whole numbers, and the lead that still counts as a tie."""
        return whole_weights(self.args[0].fractions)

    def count(self, arithmetic: Arithmetic) -> tuple[Any, Any]:
        (weights, slack), given = self.weights(), self.args[-2]
        accuracies = given.fractions if isinstance(given, Numbers) else as_fraction(given)
        each = np.full(len(weights), accuracies)
        return weighted_vote_masses(weights, slack, each, self.ties, arithmetic)

    def work(self) -> float:
        n = len(weights := self.weights()[0])
        listed = sum(math.log2(repeats + 1) for repeats in Counter(weights).values()) / 2
        steps = min(n * sum(map(abs, weights)), 20 * 2 ** min(listed, 100) + n * n)
        return steps * (1 + n * getattr(self.args[-2], "bits", 57) / 2000)

    def exact(self) -> Expr | None:
        if self.free_symbols and self.args[0].payload.size <= 100:
            return polynomial(self, [self.args[1]])
        return super().exact()


class OptimalVoteError(WeightedVoteError):
    """The error of a vote weighted by log odds (Theorem 4.2). Arguments: the accuracies, ties."""

    latex_name = r"P_\text{optimal}"

    def weights(self) -> tuple[Sequence[int], int]:
        return optimal_weights(self.args[0].fractions)


class Enumerated(OutcomeSum):
    """An error summed over all patterns of votes. The last arguments: matrices, priors, ties."""

    def work(self) -> float:
        L, classes, _ = self.args[-3].payload.shape
        return 2.0 * classes ** min(L + 1, 50)


class WeightedPluralityError(Enumerated):
    """The class whose voters weigh most is wrong, or is short of a quorum (0 for none).

    The first arguments are the weights and the quorum.
    """

    latex_name = r"P_\text{weighted}"

    def masses(self, arithmetic: Arithmetic) -> PluralityMasses:
        weights, matrices, priors = (self.args[place].fractions for place in (0, 2, 3))
        (whole, slack), quorum = whole_weights(weights), int(self.args[1])
        scores = np.multiply.outer(objects(whole), np.eye(len(priors), dtype=int).astype(object))
        offsets = np.zeros(len(priors), object)
        return enumerated_masses(scores, offsets, slack, quorum, matrices, priors, arithmetic)


class NaiveBayesError(Enumerated):
    """The likeliest class is wrong. The first arguments: the matrices and priors it assumes."""

    latex_name = r"P_\text{Bayes}"

    def masses(self, arithmetic: Arithmetic) -> PluralityMasses:
        assumed, expected, matrices, priors = (numbers.fractions for numbers in self.args[:4])
        terms, classes = len(matrices) + 1, len(priors)
        logs = whole_logs(np.append(expected, assumed), terms)
        scores, offsets = logs[classes:].reshape(assumed.shape), logs[:classes]
        return enumerated_masses(scores, offsets, 2 * terms, 0, matrices, priors, arithmetic)


class BayesQuorum(Node):
    """The fewest of L votes with which a class is the likelier, or L + 1 if none will do.

    Arguments: L, a member's accuracy s on that class and t on the other with s + t > 1, the
    class's prior, and 1 if it is enough to be level or else 0.

    Floats find it, unless the two classes are nearly level at some count or a probability is near 0
    or 1. Fixed-point logarithms of the exact arguments then decide, as they do in a simulation.
    """

    latex_name = r"k_\text{Bayes}"
    continuous = False

    @classmethod
    def eval(cls, *args: Expr) -> Expr | None:
        if not all(arg.is_number for arg in args):
            return None
        L, s, t, prior, level = map(as_fraction, args)
        L = int(L)
        pairs = np.array([[prior, 1 - prior], [s, 1 - t], [1 - s, t]])
        start, gain, loss = (own - other for own, other in whole_logs(pairs, L + 1))
        least = -2 * (L + 1) if level else 2 * (L + 1) + 1
        return S(bisect_left(range(L + 1), least, key=lambda n: start + n * gain + (L - n) * loss))

    def plain(self) -> Expr:
        L, s, t, prior, level = self.args
        if {s, t, prior} & {0, 1}:
            option = spelled("plain=True")
            raise BadValue(f"{option} needs a number for L where a probability is 0 or 1")
        x = (L * log(t / (1 - s)) + log((1 - prior) / prior)) / log(s * t / ((1 - s) * (1 - t)))
        return Min(L + 1, Max(0, ceiling(x) if level else floor(x) + 1))

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return S.Zero

    def value_at(self, bindings: Bindings) -> Any:
        bindings = bindings.only(self.symbols)
        L, s, t, prior = map(np.asarray, self.arguments(bindings)[:4])
        slope = np.log(s / (1 - s) * t / (1 - t))
        x = (L * np.log(t / (1 - s)) + np.log((1 - prior) / prior)) / slope
        # A bound on the rounding of x, which grows as a probability nears 0 or 1.
        roundings = sum(1 / (p * (1 - p)) for p in (s, t, prior))
        sure = abs(x - np.rint(x)) > 1e-15 * (L + abs(x)) * roundings / abs(slope)
        rounded = np.clip(np.ceil(x), 0, L + 1)
        return bindings.one_by_one(lambda point: point.put_into(self), ~sure, rounded)
