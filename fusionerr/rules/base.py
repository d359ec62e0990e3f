"""The base of all rules: the methods that each implements, and the traits that it declares."""

import dataclasses
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from numbers import Rational
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from fusionerr.arguments.parameters import number
from fusionerr.arguments.ties import Ties, loss
from fusionerr.display.style import INDIGO, Look
from fusionerr.exceptions import BadValue, spelled
from fusionerr.rules.coding import ABSTAIN, with_label
from fusionerr.rules.outputs import Outputs, Truth, TwoClasses, of_truth
from fusionerr.rules.winners import Scores, count_true, pick
from fusionerr.special.core.fractions import as_fraction

_MOST_SHOWN = 20


@dataclass_transform(frozen_default=True)
class Rule(ABC):
    """A way of fusing members' outputs. Every verb takes one, or the name of one.

    A subclass is a frozen dataclass, and needs no decorator. One with a `name` joins the catalog.

    >>> import fusionerr as fe
    >>> isinstance(fe.AtLeast(2), fe.Rule)
    True
    """

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    name: ClassVar[str] = ""
    look: ClassVar[Look] = Look(INDIGO, "2", "-.")
    #: Whether `rules=None` stands for it, under the models where it has a formula.
    usual: ClassVar[bool] = False
    #: Whether its formula is known to differ from what is simulated.
    approximate: ClassVar[bool] = False
    #: Whether an item may be left without a label.
    may_refuse: ClassVar[bool] = True
    #: Whether its error follows one curve over odd and even sizes.
    smooth: ClassVar[bool] = False
    #: Whether it reads a score for each vote.
    needs_scores: ClassVar[bool] = False
    #: Whether it favours one of two classes, so that its error depends on which is the true one.
    needs_priors: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        # Making a dataclass is slow, and most rules have nothing to add to their base's.
        if Rule in cls.__bases__ or inspect.get_annotations(cls) or "__post_init__" in vars(cls):
            dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)

    @classmethod
    def examples(cls, L: int) -> list[Self]:
        """Rules of this class for L members, which the tests try under every model."""
        return [cls()]

    @abstractmethod
    def scores(self, outputs: Outputs) -> Scores:
        """The ensemble's support for each class."""

    @abstractmethod
    def winners(self, outputs: Outputs) -> np.ndarray:
        """A mask (items, classes) of the classes that come first. A row with none is a refusal."""

    def decide(self, outputs: Outputs, uniforms: np.ndarray) -> np.ndarray:
        """Each item's class, or -1 for none. A draw on [0, 1) for each item settles its tie."""
        first = self.winners(outputs)
        chosen = pick(first, uniforms)
        if self.may_refuse:
            chosen[~first.any(axis=1)] = ABSTAIN
        return outputs.unless_blank(chosen)

    def labels(self, classes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """The labels that `decide` has chosen."""
        return (with_label(classes, None) if (chosen == ABSTAIN).any() else classes)[chosen]

    def loss(self, outputs: Outputs, truth: Truth, ties: Ties) -> np.ndarray:
        """Each item's probability of an error, which may be given as bools."""
        first = self.winners(outputs)
        return loss(of_truth(first, truth), count_true(first, -1), ties)

    def margin(self, outputs: TwoClasses, ties: Ties) -> np.ndarray:
        """For each item, a number that falls smoothly to about 0 as an error comes nearer.

        It steers the search for rare errors, and never scores one.
        """
        raise BadValue(
            f"{spelled('rare=True')} cannot search for errors of {self}; use more trials instead"
        )

    @property
    def member_weights(self) -> tuple[Any, ...] | None:
        """A weight for each member, where the rule has them. They fix L."""
        return None

    @property
    def trained(self) -> bool:
        """Whether it takes its parameters from the model, or from training data."""
        return False

    @property
    def fewest(self) -> int:
        """The least L that it takes."""
        return 1

    def simplest(self) -> "Rule":
        """The usual rule that always decides as this one does."""
        return self

    def simplest_for(self, L: Any, classes: int) -> "Rule":
        """The usual rule whose formulas it has for this L, which may be an array or a symbol."""
        return self

    def check_size(self, L: int) -> None:
        """Refuse an ensemble whose size does not suit the parameters."""
        if self.fewest > L:
            raise BadValue(f"k must be at most the number of members, {L}, got {self.fewest}")
        weights = self.member_weights
        if weights is not None and len(weights) != L:
            raise BadValue(
                f"weights must hold one number for each of the {L} members, got {len(weights)}"
            )

    def check_classes(self, classes: int) -> None:  # noqa: B027
        """Refuse a number of classes that does not suit the parameters."""

    def check_fixed(self, L: int) -> None:
        """Refuse to fuse the outputs of L members, if the rule needs more than those."""
        self.check_size(L)

    @property
    def key(self) -> Any:
        """The rule as a user writes it, which is how mappings of results list it."""
        return self.name if self.name and not vars(self) else self

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))

    def __repr__(self) -> str:
        return self._written(_in_full)

    def __format__(self, spec: str) -> str:
        """As a message names it: with the length of a long list in place of its numbers."""
        is_long = any(map(_is_long, vars(self).values()))
        return format(self._written(_in_short) if is_long else str(self), spec)

    def _written(self, show: Callable[[Any], str]) -> str:
        names = [field.name for field in dataclasses.fields(self)]
        if self.name and not names:
            return self.name
        shown = [
            show(value) if name == names[0] else f"{name}={show(value)}"
            for name in names
            if (value := vars(self)[name]) is not None
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


def _in_full(value: Any) -> str:
    return repr(list(value) if isinstance(value, tuple) else value)


def _in_short(value: Any) -> str:
    return f"<{len(value):,} numbers>" if _is_long(value) else _in_full(value)


def _is_long(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) > _MOST_SHOWN


class OptionalWeights:
    """For a rule that is trained where its `weights` are left out."""

    weights: Any

    @property
    def member_weights(self) -> tuple[Any, ...] | None:
        return self.weights

    @property
    def trained(self) -> bool:
        return self.weights is None


def as_k(given: Any) -> int:
    """A rule's `k`, which is a number of members."""
    k = number("k", given)
    if not 1 <= k < math.inf or k != int(k):
        raise BadValue(f"k must be a whole number, 1 or more, got {k}")
    return int(k)


def times(share: Any, L: int) -> Fraction:
    """A share of L members. It is whole where only rounding says otherwise, as in 5/6 of 6."""
    product = as_fraction(share) * L
    whole = round(product)
    rounded = not isinstance(share, Rational) and abs(product - whole) <= whole * 2.0**-52
    return Fraction(whole) if rounded else product
