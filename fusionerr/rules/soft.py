"""The rules that pool degrees of support. Members lie along the first axis, classes the last."""

import math
from abc import abstractmethod
from numbers import Integral
from operator import attrgetter
from typing import Any

import numpy as np

from fusionerr.arguments import parameters
from fusionerr.arguments.parameters import as_floats, count, number, refuse_unless, vector
from fusionerr.arguments.ties import Ties
from fusionerr.display import style
from fusionerr.display.style import Look
from fusionerr.exceptions import BadValue
from fusionerr.rules import labels
from fusionerr.rules.base import OptionalWeights, Rule, intended
from fusionerr.rules.outputs import Outputs, TwoClasses, weigh
from fusionerr.rules.winners import Scores, count_true, safe_log, slack

# Up to this many members, and on rows this long, comparing whole rows beats sorting each column.
_FEW_MEMBERS, _LONG_ROW = 14, 512


class Pool(Rule):
    """A rule on supports. It gives `pool`, and the class with most support wins.

    >>> import fusionerr as fe
    >>> class Squares(fe.extend.Pool):
    ...     def pool(self, supports):
    ...         return fe.extend.Scores((supports**2).sum(axis=0))
    >>> fe.support(Squares(), [[[0.5, 1], [0.5, 0]]])
    array([[0.5, 1. ]])
    """

    may_refuse = False

    #: Whether it takes logarithms or powers, so that no support may be negative.
    logarithmic = False
    #: Whether its result shifts and stretches with the supports. It then has a `mirror`.
    affine = False
    #: Whether its errors may turn on the greatest and the least support together.
    by_extremes = False
    #: Whether it is known to treat members alike, but for their weights.
    symmetric = True
    #: Whether it is known that a lower support never helps a class, and that `margin` leads to all
    #: of its errors. Otherwise `rare=True` searches for further ones.
    monotone = False

    @abstractmethod
    def pool(self, supports: np.ndarray) -> Scores:
        """Fuse supports (L, ..., classes) into scores (..., classes)."""

    def mirror(self, L: int) -> "Pool":
        """For an affine pool, the one that gives 1 minus its result on 1 minus the supports."""
        return self

    def scores(self, outputs: Any) -> Scores:
        supports = outputs.supports
        if self.logarithmic and isinstance(outputs, TwoClasses):
            # An edge typed in decimals may lie a rounding outside [0, 1].
            np.maximum(supports, 0, out=supports)
        return self.pool(supports)

    def winners(self, outputs: Outputs) -> np.ndarray:
        if not (self.affine and isinstance(outputs, TwoClasses)):
            return self.scores(outputs).winners()
        lead, tolerance = self._affine_lead(outputs)
        return np.array([lead >= -tolerance, lead <= tolerance]).T

    def margin(self, outputs: TwoClasses, ties: Ties) -> np.ndarray:
        """The right class's score less the other's."""
        if self.affine:
            return self._affine_lead(outputs)[0]
        own, other = self.scores(outputs).values.T
        return np.subtract(own, other, out=np.zeros_like(own), where=own != other)

    def _affine_lead(self, outputs: TwoClasses) -> tuple[np.ndarray, Any]:
        """Class 0's lead and its rounding, from that class's supports alone: half of the work."""
        own, mirror = self.pool(outputs.first), self.mirror(outputs.L)
        other = own if mirror is self else mirror.pool(outputs.first)
        return own.values - (1 - other.values), slack(1.0, own.terms)


class Minimum(Pool):
    """Each class's least support."""

    name = "minimum"
    look = Look(style.VERMILION, "v")
    usual = smooth = affine = by_extremes = monotone = True

    def pool(self, supports: np.ndarray) -> Scores:
        return Scores(supports.min(axis=0))

    def mirror(self, L: int) -> Pool:
        return Maximum()


class Maximum(Pool):
    """Each class's greatest support."""

    name = "maximum"
    look = Look(style.WINE, "^", "--")
    smooth = affine = by_extremes = monotone = True

    def pool(self, supports: np.ndarray) -> Scores:
        return Scores(supports.max(axis=0))

    def mirror(self, L: int) -> Pool:
        return Minimum()


class OrderStatistic(Pool):
    """Each class's support of rank `k`: 1 is the minimum, and L the maximum.

    >>> import fusionerr as fe
    >>> fe.support(fe.OrderStatistic(2), [[[0.1, 0.9], [0.7, 0.3], [0.6, 0.4], [0.8, 0.2]]])
    array([[0.6, 0.3]])
    """

    k: int

    name = "order_statistic"
    look = Look(style.OLIVE, r"$\diamond$")
    smooth = affine = by_extremes = monotone = True
    checks = {"k": count}
    fewest = property(attrgetter("k"))

    def pool(self, supports: np.ndarray) -> Scores:
        return Scores(ranked(supports, self.k - 1, self.k - 1)[0])

    def mirror(self, L: int) -> Pool:
        return OrderStatistic(L + 1 - self.k)

    def simplest(self) -> Rule:
        return Minimum() if self.k == 1 else self

    def simplest_for(self, L: Any, classes: int) -> Rule:
        if not isinstance(L, Integral):
            return self
        return Maximum() if self.k == L else Median() if 2 * self.k - 1 == L else self


class Average(Pool):
    """Each class's mean support."""

    name = "average"
    look = Look(style.BLUE, "P")
    usual = affine = monotone = True

    def pool(self, supports: np.ndarray) -> Scores:
        return Scores(supports.sum(axis=0) / len(supports), terms=len(supports))


class AverageCLT(Pool):
    """The average, with the normal approximation for its formula."""

    name = "average_clt"
    look = Look(style.SKY, "x", "--")
    approximate = smooth = affine = monotone = True
    pool = Average.pool


class Median(Pool):
    """Each class's middle support, or for even L the mean of the middle two."""

    name = "median"
    look = Look(style.GREEN, "o")
    usual = affine = monotone = True

    def pool(self, supports: np.ndarray) -> Scores:
        return _middle(supports, (len(supports) - 1) // 2)

    def winners(self, outputs: Outputs) -> np.ndarray:
        if not (isinstance(outputs, TwoClasses) and outputs.L % 2):
            return super().winners(outputs)
        # The middle support is on the side that most are on, and to count is quicker than to rank.
        reach = slack(0.5, 1)
        sides = (outputs.first >= 0.5 - reach, outputs.first <= 0.5 + reach)
        return np.array([count_true(side, 0) > outputs.L // 2 for side in sides]).T


class Product(Pool):
    """The product of each class's supports, as a sum of logarithms."""

    name = "product"
    look = Look(style.PINK, "X", "--")
    logarithmic = monotone = True

    def pool(self, supports: np.ndarray) -> Scores:
        L = len(supports)
        return Scores(safe_log(supports).sum(axis=0), log=True, terms=L, scale=L)


class Borda(Pool):
    """The sum of each class's ranks. A member's least support has rank 0, and ties share ranks."""

    name = "borda"
    look = Look(style.ORANGE, r"$\Sigma$", "-.")
    monotone = True

    def pool(self, supports: np.ndarray) -> Scores:
        from scipy.stats import rankdata

        return Scores(rankdata(supports, axis=-1).sum(axis=0) - len(supports))

    def margin(self, outputs: TwoClasses, ties: Ties) -> np.ndarray:
        return labels.Vote().margin(outputs, ties)

    def simplest_for(self, L: Any, classes: int) -> Rule:
        return labels.Vote() if classes == 2 else self


class TrimmedMean(Pool):
    """The mean, once `fraction` of the supports are dropped: half at each end, rounded down.

    >>> import fusionerr as fe
    >>> fe.support(fe.TrimmedMean(0.4), [[[0], [0.25], [0.5], [0.75], [9]]])
    array([[0.5]])
    """

    fraction: Any

    name = "trimmed_mean"
    look = Look(style.OLIVE, "8", "-.")
    affine = monotone = True

    def __post_init__(self) -> None:
        fraction = vars(self)["fraction"] = number("fraction", self.fraction)
        refuse_unless(0 <= fraction < 1, "fraction", fraction, "at least 0 and below 1")

    def cut(self, L: int) -> int:
        """How many supports are dropped at each end."""
        return min(intended(self.fraction) * L // 2, (L - 1) // 2)

    def pool(self, supports: np.ndarray) -> Scores:
        return _middle(supports, self.cut(len(supports)))

    def simplest(self) -> Rule:
        return self if self.fraction else Average()

    def simplest_for(self, L: Any, classes: int) -> Rule:
        if not parameters.is_numeric(L) or np.any(parameters.is_infinite(L)):
            return self
        sizes = [*map(int, np.unique(L))]
        if not any(map(self.cut, sizes)):
            return Average()
        return Median() if all(self.cut(n) == (n - 1) // 2 for n in sizes) else self


class GeneralizedMean(Pool):
    """The mean of the supports to the power `alpha`, to the power 1 / `alpha`.

    The limits are included: the minimum at -inf, the geometric mean at 0, the maximum at inf.

    >>> import fusionerr as fe
    >>> fe.support(fe.GeneralizedMean(0), [[[0.2, 0.8], [0.8, 0.2]]])
    array([[0.4, 0.4]])
    """

    alpha: Any

    name = "generalized_mean"
    look = Look(style.INDIGO, "H", "-.")
    logarithmic = by_extremes = monotone = True
    checks = {"alpha": number}

    def pool(self, supports: np.ndarray) -> Scores:
        alpha, L = float(self.alpha), len(supports)
        if alpha in _MEANS:
            return _MEANS[alpha].pool(supports)
        logs = safe_log(supports)
        # Nearer to 0 than this, alpha times a logarithm would underflow.
        if abs(alpha) < 1e-290:
            return Scores(logs.mean(axis=0), log=True, terms=L, scale=1)
        # Measured from the support that dominates, no power overflows. With expm1 and log1p, an
        # alpha near 0 keeps its digits.
        peak = logs.max(axis=0) if alpha > 0 else logs.min(axis=0)
        with np.errstate(invalid="ignore", over="ignore"):
            excess = np.log1p(np.expm1(alpha * (logs - peak)).mean(axis=0)) / alpha
        return Scores(np.where(np.isinf(peak), peak, peak + excess), log=True, terms=L, scale=1)

    def simplest(self) -> Rule:
        return Product() if self.alpha == 0 else _MEANS.get(float(self.alpha), self)


_MEANS = {-math.inf: Minimum(), 1.0: Average(), math.inf: Maximum()}


def _pool_weights(name: str, given: Any) -> tuple[Any, ...]:
    weights = vector(name, given)
    if (lowest := min((w for w in weights if not parameters.is_symbolic(w)), default=0)) < 0:
        raise BadValue(f"weights must not be negative, got {lowest}")
    if all(weight == 0 for weight in weights):
        raise BadValue("weights must include a positive one, got only zeros")
    return weights


def _priors(name: str, given: Any) -> tuple[Any, ...]:
    priors = vector(name, given)
    values = as_floats("priors", priors)
    refuse_unless(values > 0, name, values, "positive")
    if not math.isclose(values.sum(), 1, rel_tol=1e-6):
        raise BadValue(f"priors must sum to 1, got a sum of {values.sum():.10g}")
    return priors


class WeightedAverage(OptionalWeights, Pool):
    """The linear opinion pool. Only the ratios of the weights matter.

    Left out, they are those of least mean squared error under the model that the rule is used with
    (eq. 5.49). Those may be negative, and are equal where the members are alike.

    >>> import fusionerr as fe
    >>> fe.support(fe.WeightedAverage([3, 1]), [[[0.8, 0.2], [0.4, 0.6]]])
    array([[0.7, 0.3]])
    """

    name = "weighted_average"
    look = Look(style.SKY, "+", "-.")
    affine = monotone = True
    checks = {"weights": _pool_weights}

    def pool(self, supports: np.ndarray) -> Scores:
        weights = as_floats("weights", self.weights)
        weights /= weights.max()
        return Scores(weigh(weights, supports) / weights.sum(), terms=len(supports) + 2)

    def simplest(self) -> Rule:
        return Average() if len(set(self.weights or ())) == 1 else self


class WeightedProduct(Pool):
    """The logarithmic opinion pool: the product of the supports, each to the power of its weight.

    Left out, every weight is 1. With `priors`, a class's product is multiplied by its prior to
    the power 1 - sum(weights), so that the prior counts once and not once for each member.

    >>> import fusionerr as fe
    >>> fe.support(fe.WeightedProduct(priors=[0.8, 0.2]), [[[0.6, 0.4], [0.6, 0.4]]])
    array([[0.45, 0.8 ]])
    """

    weights: Any = None
    priors: Any = None

    name = "weighted_product"
    look = Look(style.WINE, "1", "-.")
    logarithmic = monotone = True
    checks = {"weights": _pool_weights, "priors": _priors}
    member_weights = property(attrgetter("weights"))

    def pool(self, supports: np.ndarray) -> Scores:
        L, classes = len(supports), supports.shape[-1]
        weights = np.ones(L) if self.weights is None else as_floats("weights", self.weights)
        # A member without weight has no veto either: 0 ** 0 is 1.
        heard = weights > 0
        logs = weigh(weights[heard], safe_log(supports if heard.all() else supports[heard]))
        scale = weights.sum()
        if self.priors is not None:
            self.check_classes(classes)
            correction = (1 - weights.sum()) * np.log(as_floats("priors", self.priors))
            logs += correction
            scale += np.abs(correction).max()
        return Scores(logs, log=True, terms=L, scale=scale)

    def check_classes(self, classes: int) -> None:
        if self.priors is not None:
            parameters.refuse_unless_each("priors", self.priors, classes, "classes")

    def simplest(self) -> Rule:
        return Product() if self.priors is None and len(set(self.weights or ())) <= 1 else self


def _middle(supports: np.ndarray, cut: int) -> Scores:
    kept = ranked(supports, cut, len(supports) - 1 - cut)
    return Scores(kept[0] if len(kept) == 1 else np.mean(kept, axis=0), terms=len(kept))


def ranked(values: np.ndarray, first: int, last: int) -> list[np.ndarray] | np.ndarray:
    """The order statistics down the first axis, from rank `first` to `last`, counted from 0."""
    if len(values) > _FEW_MEMBERS or values[0].size < _LONG_ROW:
        columns = np.moveaxis(values, 0, -1).copy()
        columns.sort()
        return np.moveaxis(columns[..., first : last + 1], -1, 0)
    # An insertion sort, in which each new row sinks past the least ones so far.
    least: list[np.ndarray] = []
    for row in map(np.array, values):
        for rank, kept in enumerate(least):
            least[rank] = np.minimum(kept, row)
            np.maximum(kept, row, out=row)
        least = [*least, row][: last + 1]
    return least[first:]
