"""The rules that need only each member's label."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable
from functools import lru_cache
from operator import attrgetter
from typing import Any, NoReturn

import numpy as np
from sympy import Dummy, Expr, Id, Rational, S, ceiling, floor, sympify

from fusionerr.arguments.names import is_ours, taking_symbols
from fusionerr.arguments.parameters import (
    as_floats,
    count,
    is_symbolic,
    number,
    refuse_unless,
    vector,
)
from fusionerr.arguments.ties import Ties
from fusionerr.display.style import GREY, INDIGO, INK, OLIVE, ORANGE, PINK, SKY, WINE, Look
from fusionerr.exceptions import BadType, BadValue, spelled
from fusionerr.rules.base import OptionalWeights, Rule, intended
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.outputs import Outputs, Profiles, Truth, TwoClasses, of_truth, tally
from fusionerr.rules.winners import Scores, count_true, loss, pick, winners
from fusionerr.special.core.arithmetic import objects
from fusionerr.special.core.fractions import as_ratio
from fusionerr.special.whole_scores import whole_weights


class LabelRule(Rule):
    """A rule on labels. It gives `winners`, from `outputs.totals` and `outputs.L`.

    >>> import fusionerr as fe
    >>> class Fewest(fe.extend.LabelRule):
    ...     def winners(self, outputs):
    ...         return outputs.totals == outputs.totals.min(axis=1, keepdims=True)
    >>> fe.fuse(Fewest(), [["cat", "dog", "dog"]]).tolist()
    ['cat']
    """

    def scores(self, outputs: Outputs) -> Scores:
        return outputs.tally(self.member_weights)


class CountingRule(LabelRule):
    """A rule on labels that is right when `needed` members are, at least on two classes.

    That gives it `rare=True`, and a formula under every model that has an `extend.law`.

    >>> import fusionerr as fe
    >>> class Unanimity(fe.extend.CountingRule):
    ...     def winners(self, outputs):
    ...         return outputs.totals == outputs.L
    ...
    ...     def needed(self, L):
    ...         return L
    >>> fe.formula(Unanimity(), fe.Voters(L=3)).doit().expand()
    1 - p**3
    """

    @abstractmethod
    def needed(self, L: Expr) -> Expr:
        """The fewest right votes that win. L may be a symbol, so use sympy and not `math`."""

    def needed_to_tie(self, L: Expr) -> Expr:
        """The fewest right votes that tie or win."""
        return self.needed(L)

    def thresholds(self, L: Expr) -> list[Expr]:
        """`needed` and `needed_to_tie` as formulas take them. Those of a user are checked."""
        methods = self.needed, self.needed_to_tie
        return [S(one(L)) if is_ours(type(self)) else _checked(self, one, L) for one in methods]

    def counts(self, classes: int) -> bool:
        """Whether the number of right votes is all that matters, among this many classes."""
        return classes == 2

    @property
    def share(self) -> Expr | None:
        """What `needed` / L tends to, where `needed` is linear in L but for its rounding."""
        L = Dummy(integer=True, positive=True)
        slopes = {k.replace(floor, Id).replace(ceiling, Id).diff(L) for k in self.thresholds(L)}
        slope = slopes.pop()
        return slope if not slopes and slope.is_number and 0 <= slope <= 1 else None

    def margin(self, outputs: TwoClasses, ties: Ties) -> np.ndarray:
        """How far every output would have to drop for the vote to be lost."""
        needed = int(self.thresholds(S(outputs.L))[ties == "correct"])
        spare = int(np.clip(outputs.L - needed, 0, outputs.L - 1))
        return np.partition(outputs.first, spare, axis=0)[spare] - 0.5


def _checked(rule: Rule, needed: Callable[[Expr], Any], L: Expr) -> Expr:
    """A user's number of votes, rounded up. For a symbol, it must be what small sizes give."""
    with taking_symbols(f"`{needed.__name__}` of rule {rule}"):
        votes = S.One * needed(L)
        if L.is_number:
            return ceiling(votes)
        general = S(needed(size := Dummy("L")))
        values = {n: S(needed(S(n))) for n in range(1, 25)}
        if not all(abs(general.subs(size, n) - value) < 1e-9 for n, value in values.items()):
            raise TypeError("it gives one result for a number and another for a symbol")
    return ceiling(votes) if any(value - int(value) for value in values.values()) else votes


class Single(LabelRule):
    """One member, drawn at random for each item."""

    name = "single"
    look = Look(INK, "s")
    usual = smooth = sparse = True
    may_refuse = False
    # Both turn on the draw, and so are refused.
    scores = winners = Rule.scores  # type: ignore[assignment]

    def decide(self, outputs: Outputs, uniforms: np.ndarray) -> np.ndarray:
        return outputs.draw_member(uniforms)

    def loss(self, outputs: Outputs, truth: Truth, ties: Ties) -> np.ndarray:
        return outputs.mean_loss(truth, ties)

    def margin(self, outputs: TwoClasses, ties: Ties) -> np.ndarray:
        return outputs.first.min(axis=0) - 0.5


class _ByHalves(CountingRule):
    """On two classes, more than half of the votes win, and exactly half tie."""

    sparse = True
    share = S.Half

    def needed(self, L: Expr) -> Expr:
        return floor(L / 2) + 1

    def needed_to_tie(self, L: Expr) -> Expr:
        return ceiling(L / 2)


class Vote(_ByHalves):
    """The plurality (eq. 4.4)."""

    name = "vote"
    look = Look(ORANGE, "D", "--")
    usual = True
    may_refuse = False

    def winners(self, outputs: Outputs) -> np.ndarray:
        return winners(outputs.totals, terms=outputs.L, scale=outputs.L)


class Majority(_ByHalves):
    """More than half of the votes cast win. Exactly half is a tie with all the rest."""

    name = "majority"
    look = Look(INDIGO, "p")

    def counts(self, classes: int) -> bool:
        return True

    def winners(self, outputs: Outputs) -> np.ndarray:
        return self._leads(outputs) >= 0

    def decide(self, outputs: Outputs, uniforms: np.ndarray) -> np.ndarray:
        leads = self._leads(outputs)
        carries = leads >= 0
        divided = (carries.sum(axis=1) == 1) & (leads.max(axis=1) == 0)
        lost = ~carries.any(axis=1) | (divided & (uniforms < 0.5))
        return outputs.unless_blank(np.where(lost, ABSTAIN, pick(carries, uniforms)))

    def loss(self, outputs: Outputs, truth: Truth, ties: Ties) -> np.ndarray:
        """A blank is one of the votes that are not right, but a support of one half is no vote."""
        voters = outputs.totals.sum(axis=1) if isinstance(outputs, TwoClasses) else outputs.L
        lead = 2 * of_truth(outputs.totals, truth) - voters
        return self.loss_of_lead(np.round(lead, 9), ties)

    @staticmethod
    def loss_of_lead(lead: np.ndarray, ties: Ties) -> np.ndarray:
        """The probability of an error, given the right votes less all the others."""
        return loss(lead >= 0, 1 + (lead == 0), ties)

    @staticmethod
    def _leads(outputs: Outputs) -> np.ndarray:
        # Members that split their votes leave totals that are whole only up to rounding.
        return np.round(2 * outputs.totals - outputs.totals.sum(axis=1, keepdims=True), 9)


class _ByTruth(CountingRule):
    """Right when `fewest` members are, whatever the others say."""

    smooth = True
    share = S.Zero

    def needed(self, L: Expr) -> Expr:
        return S(self.fewest)

    def counts(self, classes: int) -> bool:
        return True

    def loss(self, outputs: Outputs, truth: Truth, ties: Ties) -> np.ndarray:
        return of_truth(outputs.totals, truth) < self.fewest

    def winners(self, outputs: Outputs) -> np.ndarray:
        """The classes for which it would be right."""
        return outputs.totals >= self.fewest

    def check_fixed(self, L: int) -> NoReturn:
        raise BadValue(
            f"rule {self} needs the true labels; {spelled('fe.analyze')} reports the oracle, and "
            f"{spelled('fe.ThresholdVote')} asks for a quorum without them"
        )


class Oracle(_ByTruth):
    """Right when any member is."""

    name = "oracle"
    look = Look(GREY, "*", ":")
    usual = True


class NaiveBayes(LabelRule):
    """The likeliest class, by the members' confusion matrices (eq. 4.54)."""

    name = "naive_bayes"
    look = Look(OLIVE, "h")
    trained = True

    def winners(self, outputs: Outputs) -> Any:
        self.check_fixed(outputs.L)


class AtLeast(_ByTruth):
    """Right when `k` or more members are. It needs the truth, so `fuse` cannot apply it.

    >>> import fusionerr as fe
    >>> fe.simulate(fe.AtLeast(3), fe.Voters(p=1, L=3), trials=100).error
    0.0
    """

    k: int

    name = "at_least"
    look = Look(WINE, ">")
    checks = {"k": count}
    fewest = property(attrgetter("k"))


class KOutOfN(LabelRule):
    """On two classes, positive when `k` or more members say so. Class 1 is the positive one.

    In `fuse` that is the second of the two labels in sorted order. In `formula`, k may be a symbol.

    >>> import fusionerr as fe
    >>> fe.fuse(fe.KOutOfN(2), [[1, 0, 0, 0, 1], [0, 0, 1, 0, 0]]).tolist()
    [1, 0]
    """

    k: Any

    name = "k_out_of_n"
    look = Look(WINE, "$k$")
    smooth = needs_priors = True
    checks = {"k": lambda name, k: k if is_symbolic(k) else count(name, k)}
    fewest = property(lambda self: 1 if is_symbolic(self.k) else self.k)

    def needed_on(self, truth: int, L: Expr) -> Expr:
        """The fewest right votes that win on an item of this class."""
        return S(self.k if truth else L - self.k + 1)

    def winners(self, outputs: Outputs) -> np.ndarray:
        if outputs.classes > 2:
            raise BadValue(f"rule {self} needs two classes, got {outputs.classes}")
        # Members that split their votes leave totals that are whole only up to rounding.
        positive = outputs.totals[:, -1:] >= number("k", self.k) - 1e-9
        return np.hstack([~positive, positive])[:, -outputs.classes :]


class WeightedVote(OptionalWeights, LabelRule):
    """The class whose voters weigh most. A negative weight counts against the class voted for.

    Left out, the weights are the optimal ones for the model that the rule is used with.

    >>> import fusionerr as fe
    >>> fe.fuse(fe.WeightedVote([3, 1, 1]), [["cat", "dog", "dog"]]).tolist()
    ['cat']
    """

    name = "weighted_vote"
    look = Look(SKY, "d")
    may_refuse = False
    checks = {"weights": vector}
    sparse = property(lambda self: as_floats("weights", self.weights).min() > 0)

    @property
    def whole(self) -> tuple[list[int], int]:
        """The weights in whole units, and the greatest margin that is a tie."""
        return _whole_units(*self.weights)

    def winners(self, outputs: Outputs) -> np.ndarray:
        """Floats rank the classes. Where they are close on labels, the `whole` weights decide."""
        if isinstance(outputs, Profiles):
            return outputs.tally(self.weights).winners()
        weights = as_floats("weights", self.weights)
        weights = weights / (np.abs(weights).max() or 1)
        totals = tally(outputs.codes, outputs.classes, weights)
        first = winners(totals, terms=4 * (outputs.L + 3), scale=float(np.abs(weights).sum()))
        if not len(close := np.flatnonzero(count_true(first, -1) > 1)):
            return first
        whole, slack = self.whole
        # Unequal integers this small differ by far more than the tolerance of the floats.
        if slack or sum(map(abs, whole)) * (outputs.L + 4) >= 2**46:
            sums = np.zeros((len(close), outputs.classes + 1), object)
            np.add.at(sums, (np.arange(len(close))[:, None], outputs.codes[close]), objects(whole))
            # Abstentions have gone to the last column.
            first[close] = sums[:, :-1] >= sums[:, :-1].max(axis=1, keepdims=True) - slack
        return first

    def margin(self, outputs: TwoClasses, ties: Ties) -> np.ndarray:
        """The weighted median of the members' own margins."""
        weights = as_floats("weights", self.weights)
        leads = (outputs.first - 0.5) * np.sign(weights)[:, None]
        order = np.argsort(leads, axis=0)
        against = np.cumsum(np.abs(weights)[order], axis=0)
        half = np.abs(weights).sum() / 2 * (1 + 1e-13 if ties == "correct" else 1 - 1e-13)
        columns = np.arange(leads.shape[1])
        return leads[order[(against >= half).argmax(axis=0), columns], columns]

    def simplest(self) -> Rule:
        first, *others = set(self.weights or (0,))
        return self if others or is_symbolic(first) or first <= 0 else Vote()


@lru_cache(maxsize=16, typed=True)
def _whole_units(*weights: Any) -> tuple[list[int], int]:
    """`whole_weights` of any numbers, kept for the next block of votes."""
    return whole_weights(map(as_ratio, weights))


class ThresholdVote(CountingRule):
    """The plurality vote, if the winner stands alone and has at least `alpha` * L votes.

    Otherwise the ensemble refuses, and `fuse` gives the label `reject`. Unanimity is alpha = 1.

    >>> import fusionerr as fe
    >>> fe.fuse(fe.ThresholdVote(1, reject="?"), [["a", "a", "a"], ["a", "a", "b"]]).tolist()
    ['a', '?']
    """

    alpha: Any
    reject: Hashable = None

    name = "threshold_vote"
    look = Look(PINK, "<", "-.")
    sparse = True

    def __post_init__(self) -> None:
        alpha = vars(self)["alpha"] = number("alpha", self.alpha)
        refuse_unless(0 < alpha <= 1, "alpha", alpha, "above 0 and at most 1")
        if not isinstance(self.reject, Hashable):
            raise BadType(f"reject must be one label, got {self.reject!r}")

    def quorum(self, L: Any) -> Any:
        """The fewest votes that carry a decision. L may be a symbol."""
        if is_symbolic(L):
            return ceiling(self.ratio * L)
        return math.ceil(intended(self.alpha) * int(L))

    @property
    def ratio(self) -> Rational:
        """`alpha`, exactly."""
        return Rational(intended(self.alpha))

    def needed(self, L: Expr) -> Expr:
        """A class that stands alone against one other has a majority, too."""
        return sympify(self.quorum(L)) if self.ratio > S.Half else floor(L / 2) + 1

    def counts(self, classes: int) -> bool:
        """A quorum above half leaves no room for a rival."""
        return classes == 2 or self.quorum(2) == 2

    def winners(self, outputs: Outputs) -> np.ndarray:
        totals, quorum = outputs.totals, self.quorum(outputs.L)
        first = winners(totals, terms=quorum)
        # Members that split their votes leave totals that are whole only up to rounding.
        return first & (count_true(first, -1) == 1)[..., None] & (totals >= quorum - 1e-9)
