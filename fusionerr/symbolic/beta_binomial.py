"""Nodes for the beta-binomial distribution."""

from typing import Any

import numpy as np
import sympy
from mpmath import mp, mpf
from sympy import Add, Dummy, Eq, Expr, Mul, Piecewise, Rational, S, Subs, Sum, beta, binomial, rf

from fusionerr.special import beta_binomial
from fusionerr.special.binomial import log_beta_cdf, precise_beta_cdf
from fusionerr.special.core.probability import Probability
from fusionerr.symbolic.binomial import BinomialTail, OfTrials, fits, is_known, rational_tail
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import j, u, v
from fusionerr.symbolic.core.node import Node

#: The largest n that `doit` writes out, for rational arguments and for others.
_MOST_RATIONAL_TERMS, _MOST_TERMS = 3000, 100


class BetaBinomialTail(OfTrials):
    """P(X ≥ k) for a beta-binomial X: n trials with probability q each and correlation rho."""

    sharp_near_one = True
    correlations = (3,)

    @classmethod
    def eval(cls, k: Expr, n: Expr, q: Expr, rho: Expr) -> Expr | None:
        is_sure = q in (0, 1) or (k.is_Number and k <= 0) or ((k - n).is_Number and k - n > 0)
        if is_sure or rho == 0 or n == 1 or (q is S.Half and 2 * k == n + 1):
            return BinomialTail(k, n, q)
        return q if rho == 1 and is_known((k > 0) & (k < n + 1), n) else None

    def log_kernel(self, k: Any, n: Any, q: Probability, rho: Any) -> Any:
        return beta_binomial.log_tail(k, n, q.value, q.complement, rho)

    def precise_kernel(self, k: mpf, n: mpf, q: Probability, rho: mpf) -> mpf:
        return beta_binomial.precise_tail(int(mp.ceil(k)), int(n), q.value, q.complement, rho)

    def plain(self) -> Expr:
        k, n, q, rho = self.args
        a, b = beta_shapes(q, rho)
        mass = binomial(n, j) * rf(a, j) * rf(b, n - j) / rf((1 - rho) / rho, n)
        independent = BinomialTail(k, n, q), Eq(rho, 0)
        as_one = Piecewise((1, k <= 0), (0, k > n), (q, True)), Eq(rho, 1)
        return Piecewise(independent, as_one, (Sum(mass, (j, k, n)), True))

    def displayed(self) -> Expr:
        """The usual form, of which the values at rho = 0 and 1 are limits."""
        k, n, q, rho = self.args
        a, b = Dummy("alpha"), Dummy("beta")
        mass = beta(j + a, n - j + b, evaluate=False) / beta(a, b, evaluate=False)
        total = mass.subs(j, n) if k == n else Sum(binomial(n, j) * mass, (j, k, n))
        return Subs(total, (a, b), beta_shapes(q, rho))

    def opposite(self) -> Expr:
        k, n, q, rho = self.args
        return BetaBinomialTail(n - k + 1, n, complement(q), rho)

    def exact(self) -> Expr | None:
        k, n, q, rho = self.args
        if not (k.is_Number and n.is_Integer):
            return None
        if q.is_Rational and rho.is_Rational:
            short = n <= _MOST_RATIONAL_TERMS and fits(Rational(1, q.q * rho.q), n)
            return rational_tail(int(k), int(n), q, rho) if short else None
        if n > _MOST_TERMS:
            return None
        return Add(*(urn_mass(count, n, q, rho) for count in range(int(k), n + 1)))

    def fdiff(self, argindex: int = 3) -> Expr:
        return BetaBinomialSlope(*self.args, 0, 0).fdiff(argindex)


class BetaCDF(Node):
    """The probability that a beta variable with shapes a and b is below x. Arguments: x, a, b."""

    latex_name = r"F_\text{beta}"
    probabilities = (0,)

    @classmethod
    def eval(cls, x: Expr, a: Expr, b: Expr) -> Expr | None:
        if a.is_nonpositive or b.is_nonpositive:
            return S.NaN
        return x if x in (0, 1) or (a == b and (x is S.Half or a == 1)) else None

    def log_kernel(self, x: Probability, a: Any, b: Any) -> Any:
        return log_beta_cdf(x.value, x.complement, a, b)

    def precise_kernel(self, x: Probability, a: mpf, b: mpf) -> mpf:
        return precise_beta_cdf(x.value, x.complement, a, b)

    def plain(self) -> Expr:
        x, a, b = self.args
        return sympy.betainc_regularized(a, b, 0, x)

    def opposite(self) -> Expr:
        x, a, b = self.args
        return BetaCDF(complement(x), b, a)

    def fdiff(self, argindex: int = 1) -> Expr:
        x, a, b = self.args
        density = x ** (a - 1) * (1 - x) ** (b - 1) / beta(a, b)
        return density if argindex == 1 else super().fdiff(argindex)


def beta_shapes(q: Expr, rho: Expr) -> tuple[Expr, Expr]:
    """The shapes of the beta distribution with mean q that gives trials this correlation."""
    return q * (1 - rho) / rho, (1 - q) * (1 - rho) / rho


class BetaBinomialSlope(OfTrials):
    """A derivative of `BetaBinomialTail`; the last two arguments are its orders in q and in rho."""

    @classmethod
    def eval(cls, k: Expr, n: Expr, q: Expr, rho: Expr, in_q: Expr, in_rho: Expr) -> Expr | None:
        """A majority's tail less 1/2 is odd about q = 1/2, whatever rho is."""
        is_even = q is S.Half and 2 * k == n + 1 and in_q.is_even
        return S.Zero if is_even and in_q + in_rho > 0 else None

    def precise_kernel(self, k: mpf, n: mpf, q: Probability, rho: mpf, *orders: mpf) -> mpf:
        return beta_binomial.precise_slope(k, n, q.value, rho, *orders)

    def log_at(self, bindings: Bindings) -> tuple[Any, Any]:
        k, n, q, *others = self.arguments(bindings)
        return np.vectorize(_signed_log_slope, "dd")(k, n, q.value, *others)

    def plain(self) -> Expr:
        k, n, q, rho, in_q, in_rho = self.args
        tail = BetaBinomialTail(k, n, u, v)
        written = tail.exact() if isinstance(tail, BetaBinomialTail) else tail
        slope = (tail.plain() if written is None else written).diff((u, in_q), (v, in_rho))
        return slope.subs({u: q, v: rho})

    def displayed(self) -> Expr:
        k, n, q, rho, in_q, in_rho = self.args
        slope = sympy.Derivative(BetaBinomialTail(k, n, u, v), (u, in_q), (v, in_rho))
        return Subs(slope, (u, v), (q, rho))

    def exact(self) -> Expr | None:
        k, n = self.args[:2]
        return self.plain() if k.is_Number and n.is_Integer and n <= _MOST_TERMS // 4 else None

    def fdiff(self, argindex: int = 3) -> Expr:
        *arguments, in_q, in_rho = self.args
        return BetaBinomialSlope(*arguments, in_q + int(argindex == 3), in_rho + int(argindex == 4))


def urn_mass(count: int, n: Expr, q: Expr, rho: Expr) -> Expr:
    """Pólya's urn. The factors 1 - rho that would make 0/0 at rho = 1 are divided out."""

    def draws(probability: Expr, number: int) -> Expr:
        later = (probability * (1 - rho) + i * rho for i in range(1, number))
        return Mul(probability, *later) if number else S.One

    mixed = 1 - rho if 0 < count < n else 1
    return binomial(n, count) * mixed * draws(q, count) * draws(1 - q, n - count) / draws(S.One, n)


def _signed_log_slope(*arguments: float) -> tuple[float, float]:
    with mp.workprec(64):
        slope = beta_binomial.precise_slope(*arguments)
        return float(mp.sign(slope)), float(mp.log(abs(slope)))
