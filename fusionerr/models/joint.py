"""Voters with any dependence, given pattern by pattern."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np

from fusionerr.arguments.parameters import as_floats
from fusionerr.exceptions import BadType, BadValue
from fusionerr.models.base import Model, Sample
from fusionerr.models.evidence import Evidence
from fusionerr.models.probabilities import distributions, draw, normalized

_MASSES = "table's probabilities"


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
        if not isinstance(self.table, Mapping):
            raise BadType(
                "table must map patterns to probabilities, as in {'101': 0.3, ...}, "
                f"got {self.table!r}"
            )
        if not self.table:
            raise BadValue("table must hold at least one pattern, got an empty one")
        first = next(iter(self.table))
        for pattern in self.table:
            _check_pattern(pattern, first)
        patterns = sorted(self.table, reverse=True)
        masses = distributions(_MASSES, [self.table[pattern] for pattern in patterns])
        vars(self)["table"] = _Table(patterns, masses)

    @property
    def L(self) -> int:
        return len(next(iter(self.table)))

    @property
    def accuracies(self) -> np.ndarray:
        """Each member's probability of being right."""
        return np.minimum(as_floats(_MASSES, self.table.masses) @ self.table.patterns, 1)

    def evidence(self) -> Evidence:
        masses = self.table.exact
        accuracies = [sum(masses[right], Fraction(0)) for right in self.table.patterns.T]
        return Evidence.even(2, np.array(accuracies, dtype=object))

    def floats(self) -> Self:
        if self.table.masses.dtype != object:
            return self
        return self.substitute(
            table=_Table(list(self.table), as_floats(_MASSES, self.table.masses))
        )

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        drawn = draw(rng, self.table.masses, trials)
        return Sample(~self.table.patterns.T.take(drawn, axis=1))


class _Table(Mapping[str, Any]):
    """A mapping that cannot be changed and, unlike the standard library's, can be pickled.

    `patterns` says who is right in each, as bools (patterns, L), and `exact` has their
    probabilities.
    """

    def __init__(self, patterns: list[str], masses: np.ndarray) -> None:
        self._entries = dict(zip(patterns, masses.tolist(), strict=True))
        letters = np.frombuffer("".join(patterns).encode(), np.uint8)
        self.patterns, self.masses = letters.reshape(len(patterns), -1) == ord("1"), masses

    @property
    def nbytes(self) -> int:
        """About how much memory it holds, so that a cache can tell a large model."""
        return 2 * self.patterns.size + 300 * len(self)

    @cached_property
    def exact(self) -> np.ndarray:
        return normalized(self.masses)

    def __getitem__(self, pattern: str) -> Any:
        return self._entries[pattern]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return repr(self._entries) if len(self) <= 32 else f"<table of {len(self)} patterns>"


def _check_pattern(pattern: object, first: str) -> None:
    if not isinstance(pattern, str):
        raise BadType(f"table's patterns must be strings such as '101', got {pattern!r}")
    if not pattern or pattern.strip("01"):
        raise BadValue(f"table's patterns must be made of 0 and 1, got {pattern!r}")
    if len(pattern) != len(first):
        raise BadValue(f"table's patterns must have one length, got {first!r} and {pattern!r}")
