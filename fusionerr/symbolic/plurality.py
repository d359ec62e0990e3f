"""Nodes for equal, independent votes on many classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy
from mpmath import mp, mpf
from sympy import Add, Basic, Dummy, Expr, Mul, S, Subs, Sum, Symbol, Tuple, binomial, floor

from fusionerr.arguments.parameters import read
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue
from fusionerr.special import plurality_sums as sums
from fusionerr.special.core.arithmetic import Arithmetic, floats, objects
from fusionerr.special.core.fractions import as_fractions, from_mpf
from fusionerr.special.plurality import PrecisePlurality, log_plurality
from fusionerr.symbolic.core.atoms import Numbers
from fusionerr.symbolic.core.bindings import Bindings
from fusionerr.symbolic.core.compiler import precise, values
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.integrands import Functional
from fusionerr.symbolic.core.node import plain
from fusionerr.symbolic.core.outcomes import QUICK_WORK, OutcomeSum, is_short, polynomial
from fusionerr.symbolic.tables import Events

#: The most classes whose sums, one inside another, are written out.
_MOST_NESTED = 30
_FEW_STEPS = 10**5
_ENDINGS = ("correct", "wrong", "rejected")
#: How far below 0 rounding may leave a share such as 1 - a - b.
_ROUNDING = 1e-15
#: The logs of a share that is negligible beside 1, and of one that floats cannot hold.
_FAINT, _UNDERFLOW = -300.0, -690.0
#: The log of a share below which a class's probability to win is lost in any sum.
_LEAST = -5000.0
#: How far behind, in logarithms, a rival ceases to matter.
_NEGLIGIBLE = 80.0


class Ending(OutcomeSum):
    """The probability that a vote which refuses on a tie ends in one way.

    The arguments are a node that gives its `masses`, and the word "wrong" or "rejected".
    """

    latex_name = r"P_\text{ending}"

    def count(self, arithmetic: Arithmetic) -> tuple[Any, Any]:
        vote, word = self.args
        masses = vote.masses(arithmetic).endings()
        others = dict(zip(_ENDINGS, masses, strict=True))
        return others.pop(word.payload), sum(others.values())

    def work(self) -> float:
        return self.args[0].work()

    def values(self) -> list[float]:
        """Good down to 1e-280. The wider arithmetics that reach lower take far fewer members."""
        masses = np.array(self.count(floats), dtype=float)
        return (masses / masses.sum()).tolist()


class Multinomial(OutcomeSum):
    """An error summed over the classes' counts. The first arguments are the shares and L.

    The shares are `Numbers`, or a `Tuple` for as long as it has symbols.
    """

    whole = {1: 1}

    @classmethod
    def eval(cls, shares: Basic, *others: Basic) -> Expr | None:
        if not isinstance(shares, Tuple) or shares.free_symbols:
            return None
        typed = as_fractions(objects([read("each of shares", share) for share in shares]))
        if typed.min() < -_ROUNDING:
            raise BadValue(f"shares must be between 0 and 1, got {float(typed.min())}")
        typed = np.maximum(typed, 0 * typed)
        return cls(Numbers(typed / typed.sum()), *others)

    @property
    def shares(self) -> np.ndarray:
        given = self.args[0]
        return given.fractions if isinstance(given, Numbers) else as_fractions(objects(given))

    def exact(self) -> Expr | None:
        shares, L = self.args[:2]
        if isinstance(shares, Numbers) or not L.is_Integer:
            return super().exact()
        short = is_short(self.shares.repeat(min(L, 200)), int(L))
        return polynomial(self, self.shares) if short else None


class PluralityError(Multinomial):
    """The probability that class 0 loses a plurality vote. Arguments: the shares, L, ties."""

    latex_name = r"P_\text{plurality}"
    #: The fewest votes that can win.
    quorum: Any = S.Zero

    def masses(self, arithmetic: Arithmetic) -> sums.PluralityMasses:
        L, quorum = int(self.args[1]), int(self.quorum)
        return sums.multinomial_masses(self.shares, L, quorum, self.ties, arithmetic)

    def work(self) -> float:
        return self._work(int(self.args[1]))

    def _work(self, L: Any) -> Any:
        classes = len(self.shares)
        return classes * L * (L * L / 4 + 30) * (1 + classes * L * (self.args[0].bits + 10) / 2000)

    def plain(self) -> Expr:
        if (written := self.exact()) is not None:
            return written
        return _over_counts(self.shares, self.args[1], self.quorum, self.ties)

    def logs(self) -> Sequence[float]:
        if (shares := self.args[0].floats()) is None:
            return super().logs()
        return log_plurality(shares[0], int(self.args[1]), self.ties, int(self.quorum))

    def together(self, bindings: Bindings) -> Any:
        """One sum for many L. Small cases are left to be rounded from their fractions."""
        given, L = self.args[0], values(self.args[1])(bindings)
        if not (np.ndim(L) and isinstance(given, Numbers) and (shares := given.floats())):
            return super().together(bindings)
        sizes = np.where(self._work(L) > QUICK_WORK, L, 0)
        return sums.plurality_at_sizes(shares[0], sizes, self.ties, values(self.quorum)(bindings))

    def digits(self) -> Sequence[mpf]:
        """By the sum of positive terms or by the Fourier sum, whichever is shorter."""
        shares, L, quorum = self.args[0], int(self.args[1]), self.quorum
        classes = shares.payload.size
        direct = sums.steps_of_sums(classes, L, 1, "split")
        if quorum or direct < _FEW_STEPS or shares.floats() is None or not shares.fractions[0]:
            return super().digits()
        fourier = PrecisePlurality(shares.fractions, L, self.ties)
        sums.check_steps(min(direct, fourier.steps), sums.MOST_PRECISE_STEPS, classes, L)
        return fourier.lost_and_won() if fourier.steps < direct else super().digits()


class ThresholdVoteError(PluralityError):
    """P(class 0 does not lead alone with a quorum). Arguments: the shares, L, the quorum."""

    latex_name = r"P_\text{threshold}"
    quorum, ties = property(lambda self: self.args[2]), "error"


class VoteAtShares(Events, Functional):
    """A `Lambda` at the classes' shares, which are integrals. Its body is an `OutcomeSum`."""

    inline = True

    def opposite(self) -> Expr:
        return self.over(complement(self.body))

    def at(self, shares: np.ndarray) -> Any:
        """The body, given the different shares."""
        shares = shares.repeat(self.counts)
        return self.body.xreplace({self.variable: Numbers(shares / shares.sum())})

    def combined(self, logs: np.ndarray, bindings: Bindings) -> np.ndarray:
        return np.array([self._log(shares, bindings.take(row)) for row, shares in enumerate(logs)])

    def _log(self, logs: np.ndarray, point: Bindings) -> float:
        own, rival = logs[0], logs[1:].max()
        if np.isnan(logs).any():
            return np.nan
        if -np.inf < rival < _FAINT - 1:
            # Only the terms of the least degree in the rivals' shares count, and they scale.
            first, second = (
                self._log(np.append(own, logs[1:] - rival + level), point)
                for level in (_FAINT, _FAINT + 1)
            )
            return first if first == -np.inf else first + round(second - first) * (rival - _FAINT)
        logs = np.where(logs < min(own, rival) - _NEGLIGIBLE, -np.inf, logs)
        shares = np.exp(logs)
        if -np.inf < own < _UNDERFLOW + _NEGLIGIBLE:
            logs = np.where(logs > -np.inf, np.maximum(logs, _LEAST), logs)
            shares = objects([from_mpf(mp.exp(log)) for log in logs])
        return float(self.at(shares).compile_logs()(point)[1])

    def precise_at(self, bindings: Bindings) -> mpf:
        shares = [precise(part)(bindings) for part in self.parts]
        least = min(shares[0], max(shares[1:])) * mp.eps**2
        shares = [share * (share >= least) for share in shares]
        if any(0 < share < mp.exp(_LEAST) for share in shares):
            raise BadValue("digits are not available for so small a share of the votes")
        return self.at(objects([*map(from_mpf, shares)])).compile_precise()(bindings)

    def plain(self) -> Expr:
        shares = {Dummy(): share for share in self.repeated()}
        return plain(self.body.xreplace({self.variable: Tuple(*shares)})).xreplace(shares)

    def exact(self) -> Expr | None:
        if not all(part.is_Rational for part in self.parts):
            return None
        return self.at(as_fractions(objects(self.parts))).doit()

    def jumps(self, x: Symbol) -> bool:
        return self.tabled or bool(self.args[0].free_symbols)

    def _eval_derivative(self, symbol: Symbol) -> Expr | None:
        return None if self.args[0].free_symbols else self.plain().diff(symbol)

    def displayed(self) -> Expr:
        shares = Tuple(*self.parts)
        if max(self.counts) > 1:
            shares = sympy.Function("repeat")(shares, self.args[1])
        return Subs(self.body, self.variable, Tuple(shares))


def _over_counts(shares: np.ndarray, L: Expr, quorum: Expr, ties: Ties) -> Expr:
    """The plurality's error as stock sums over the classes' counts."""
    if len(shares) > _MOST_NESTED:
        raise BadValue(
            f"the sums over {len(shares):,} classes are too long to write out; "
            f"the limit is {_MOST_NESTED}"
        )
    rivals = [Dummy(f"n_{k}", dummy_index=100 + k, integer=True) for k in range(1, len(shares))]
    mass, own = S.One, L
    for share, count in zip(shares[1:], rivals, strict=True):
        mass, own = mass * binomial(own, count) * S(share) ** count, own - count
    # Limits that depend on an outer count would stop `doit`. Past them a binomial is 0.
    mass *= S(shares[0]) ** abs(own)

    def reaches(count: Expr, level: Expr) -> Expr:
        """1 if count >= level, else 0. `doit` takes minutes over nested sums of `Piecewise`."""
        return floor((count - level) / (len(shares) * L + 2), evaluate=False) + 1

    win = Mul(*(reaches(own, count + int(ties == "error")) for count in rivals))
    if ties == "split":
        # This is 1 / (level + 1), without a denominator that `doit` would multiply out.
        level = Add(*(reaches(count, own) for count in rivals))
        win *= 1 - Add(*(reaches(level, t) / (t * (t + 1)) for t in range(1, len(shares))))
    if quorum != 0:
        win *= reaches(own, quorum)
    return Sum(mass * (1 - win), *((count, 0, L) for count in reversed(rivals)))
