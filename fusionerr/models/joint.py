"""Voters with any dependence, given pattern by pattern."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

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
