"""Dependent voters on two classes: the best and the worst for a vote, and any table of patterns."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sympy import Q

from fusionerr.arguments.parameters import (
    Parameter,
    as_floats,
    is_numeric,
    is_symbolic,
    refuse_unless,
)
from fusionerr.exceptions import BadType, BadValue
from fusionerr.models.base import Model, Sample
from fusionerr.models.evidence import Evidence
from fusionerr.models.probabilities import distributions, draw, normalized

_MASSES = "table's probabilities"


class Pattern(Model):
    """An odd number of members with accuracy p, of which `usual`, all or none are right."""

    p: Parameter = None
    L: Parameter = None

    outputs = "labels"
    classes = 2
    alike = per_trial = True
    sizes = Model.sizes[::2]
    #: Whether the usual number of right votes is just above half, 1, or just below it, -1.
    side: ClassVar[int]

    @property
    def usual(self) -> Parameter:
        """The one number of right votes, besides none and all, that the pattern allows."""
        return (self.L + self.side) / 2

    def check(self) -> None:
        if is_numeric(self.L):
            with np.errstate(invalid="ignore"):
                odd = self.L % 2 != 0
            refuse_unless(odd, "L", self.L, f"odd for {type(self).__name__}")

    @property
    def domain(self) -> Any:
        return super().domain & (Q.odd(self.L) if is_symbolic(self.L) else True)

    def evidence(self) -> Evidence:
        return Evidence.even(2, np.full(self.L, self.p, dtype=object))

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        # Mixing `usual` with none or with all brings the mean number of right votes to p L.
        mean = self.p * self.L
        fewer, more = np.where(mean <= self.usual, [[0], [self.usual]], [[self.usual], [self.L]])
        right = np.where(rng.random(trials) * (more - fewer) < mean - fewer, more, fewer)
        return Sample(rng.permuted(np.arange(self.L)[:, None] >= right, axis=0))


class PatternOfSuccess(Pattern):
    """The dependence that wastes no vote: a bare majority is right, or no member is. L is odd.

    Where p is more than that can use up, the vote is always right.

    >>> import fusionerr as fe
    >>> round(fe.accuracy("vote", fe.PatternOfSuccess(p=0.6, L=3)), 12)
    0.9
    """

    name = "success"
    side = 1


class PatternOfFailure(Pattern):
    """The dependence that wastes most: all members are right, or one short of a majority. L is odd.

    Where p is too small for that, the vote is always wrong.

    >>> import fusionerr as fe
    >>> round(fe.accuracy("vote", fe.PatternOfFailure(p=0.6, L=3)), 12)
    0.4
    """

    name = "failure"
    side = -1


class Joint(Model):
    """Any dependence on two classes: `table` gives each pattern of votes its probability.

    In a pattern, 1 is a right vote and 0 a wrong one. Patterns that are left out never occur.

    >>> import fusionerr as fe
    >>> model = fe.Joint({"110": 0.3, "101": 0.3, "011": 0.3, "000": 0.1})
    >>> model.accuracies.round(12).tolist(), round(fe.accuracy("vote", model), 12)
    ([0.6, 0.6, 0.6], 0.9)
    """

    table: Any

    name = "joint"
    outputs = "labels"
    classes = 2
    alike = False

    def check(self) -> None:
        vars(self)["table"] = _Table(self.table)

    @property
    def L(self) -> int:
        return self.table.patterns.shape[1]

    @property
    def accuracies(self) -> np.ndarray:
        """Each member's probability of being right."""
        return np.minimum(self.table.floats @ self.table.patterns, 1)

    def evidence(self) -> Evidence:
        masses = self.table.exact
        accuracies = [sum(masses[right], Fraction(0)) for right in self.table.patterns.T]
        return Evidence.even(2, np.array(accuracies, dtype=object))

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        drawn = draw(rng, self.table.floats, trials)
        return Sample(~self.table.patterns.T.take(drawn, axis=1))


class _Table(Mapping[str, Any]):
    """A mapping that cannot be changed and, unlike the standard library's, can be pickled.

    `patterns` says who is right in each, as bools (patterns, L). Their probabilities are `masses`
    as they were given, and also `exact` and in `floats`.
    """

    def __init__(self, table: Any) -> None:
        if not (isinstance(table, Mapping) and all(isinstance(key, str) for key in table)):
            raise BadType(
                f"table must map patterns such as '101' to probabilities, got {table!r:.80}"
            )
        if not (patterns := sorted(table, reverse=True)):
            raise BadValue("table must hold at least one pattern, got an empty one")
        for pattern in patterns:
            if not pattern or pattern.strip("01"):
                raise BadValue(f"table's patterns must be made of 0 and 1, got {pattern!r}")
            if len(pattern) != len(first := patterns[0]):
                raise BadValue(f"table's patterns must have one length, got {first} and {pattern}")
        letters = np.frombuffer("".join(patterns).encode(), np.uint8)
        self.patterns = letters.reshape(len(patterns), -1) == ord("1")
        self.masses = distributions(_MASSES, [table[pattern] for pattern in patterns])
        self._entries = dict(zip(patterns, self.masses.tolist(), strict=True))

    @property
    def nbytes(self) -> int:
        """About how much memory it holds, so that a cache can tell a large model."""
        return 2 * self.patterns.size + 300 * len(self)

    @cached_property
    def exact(self) -> np.ndarray:
        return normalized(self.masses)

    @cached_property
    def floats(self) -> np.ndarray:
        return as_floats(_MASSES, self.masses)

    def __getitem__(self, pattern: str) -> Any:
        return self._entries[pattern]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return repr(self._entries) if len(self) <= 32 else f"<table of {len(self)} patterns>"
