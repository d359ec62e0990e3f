"""The base of all rules: the methods that each implements, and the traits that it declares."""

import dataclasses
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from numbers import Rational
from operator import attrgetter
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from fusionerr.arguments.parameters import refuse_unless_each
from fusionerr.arguments.ties import Ties
from fusionerr.display.style import INDIGO, Look
from fusionerr.exceptions import BadValue, spelled
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.outputs import Outputs, Truth, TwoClasses, of_truth
from fusionerr.rules.winners import Scores, count_true, loss, pick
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
    #: What such an item gets in place of one.
    reject: Any = None
    #: Whether its error follows one curve over odd and even sizes.
    smooth: ClassVar[bool] = False
    #: Whether it reads a score for each vote.
    needs_scores: ClassVar[bool] = False
    #: Whether it favours one of two classes, so that its error depends on which is the true one.
    needs_priors: ClassVar[bool] = False
    #: Whether it takes its parameters from the model, or from training data.
    trained: ClassVar[Any] = False
    #: Whether the classes that got no vote can be left out of an item's tally.
    sparse: ClassVar[Any] = False
    #: A weight for each member, where the rule has them. They fix L.
    member_weights: ClassVar[Any] = None
    #: The least L that it takes.
    fewest: ClassVar[Any] = 1
    #: By field, the function that reads and checks a value that is given for it.
    checks: ClassVar[dict[str, Callable[[str, Any], Any]]] = {}

    def __init_subclass__(cls) -> None:
        # Making a dataclass is slow, and most rules have nothing to add to their base's.
        if Rule in cls.__bases__ or inspect.get_annotations(cls):
            dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)

    def __post_init__(self) -> None:
        for name, check in self.checks.items():
            if vars(self)[name] is not self.__dataclass_fields__[name].default:
                vars(self)[name] = check(name, vars(self)[name])

    @classmethod
    def examples(cls, L: int) -> list[Self]:
        """Rules of this class for L members, which the tests try under every model."""
        return [cls()]

    def scores(self, outputs: Outputs) -> Scores:
        """The ensemble's support for each class, where the outputs alone settle it."""
        raise BadValue(f"rule {self} has no fixed support; use {spelled('fe.fuse')}")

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
        if self.member_weights is not None:
            refuse_unless_each("weights", self.member_weights, L, "members")

    def check_classes(self, classes: int) -> None:  # noqa: B027
        """Refuse a number of classes that does not suit the parameters."""

    def check_fixed(self, L: int) -> None:
        """Refuse to fuse the outputs of L members, if the rule needs more than those."""
        if self.trained:
            way = "give it weights, or use" if vars(self) else "use"
            raise BadValue(
                f"rule {self} must be trained, since outputs alone do not tell its parameters; "
                f"{way} fusionerr.combiners.{type(self).__name__}Combiner"
            )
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
        shown = []
        for place, field in enumerate(dataclasses.fields(self)):
            if (value := vars(self)[field.name]) is not None:
                text = repr(list(value) if isinstance(value, tuple) else value)
                shown.append(f"{field.name}={text}" if place else text)
        by_name = self.name and not dataclasses.fields(self)
        return self.name if by_name else f"{type(self).__name__}({', '.join(shown)})"

    def __format__(self, spec: str) -> str:
        """As a message names it: with the length of a long list in place of its numbers."""
        text = str(self)
        for value in vars(self).values():
            if isinstance(value, tuple) and len(value) > _MOST_SHOWN:
                text = text.replace(repr(list(value)), f"<{len(value):,} numbers>")
        return format(text, spec)


class OptionalWeights(Rule):
    """A rule that is trained where its `weights` are left out."""

    weights: Any = None

    member_weights = property(attrgetter("weights"))
    trained = property(lambda self: self.weights is None)


@lru_cache(maxsize=64, typed=True)
def intended(share: Any) -> Fraction:
    """A share as an exact ratio. A float within a rounding of a simple one, as 5/6, is that one."""
    given = as_fraction(share)
    simple = given.limit_denominator(10**6)
    rounded = not isinstance(share, Rational) and abs(simple - given) <= simple * 2.0**-52
    return simple if rounded else given
