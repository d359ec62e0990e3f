"""A diagnosis confirmed by several independent tests (Example 4.1)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fusionerr.arguments.parameters import as_floats, count, number, probability
from fusionerr.exceptions import BadValue
from fusionerr.models.probabilities import probabilities
from fusionerr.models.unequal import UnequalVoters
from fusionerr.rules.labels import AtLeast, Majority, Oracle
from fusionerr.special.stopping import MOST_VOTES
from fusionerr.verbs.engine import evaluate


@dataclass(frozen=True)
class Diagnosis:
    """How a series of tests does as a whole. The last two need a prevalence, or are None."""

    sensitivity: float
    specificity: float
    accuracy: float | None = None
    expected_tests: float | None = None


def repeated_tests(
    sensitivity: Any,
    specificity: Any,
    L: int | None = None,
    scheme: Literal["majority", "unanimity"] = "majority",
    prevalence: float | None = None,
) -> Diagnosis:
    """The `sensitivity` and `specificity` of L independent tests taken together.

    The result is positive if most tests are (a fair draw settles a tie), or under "unanimity" only
    if all are. With a `prevalence` there are also the `accuracy`, and the `expected_tests` when
    testing stops as soon as the result is settled. Lists are unequal tests, in the order taken.
    L is their length, and otherwise 3 unless it is given.

    >>> import fusionerr as fe
    >>> result = fe.repeated_tests(0.95, 0.99, L=3, scheme="unanimity", prevalence=0.1)
    >>> round(result.sensitivity, 6), round(result.specificity, 6), round(result.expected_tests, 5)
    (0.857375, 0.999999, 1.19434)
    """
    if scheme not in ("majority", "unanimity"):
        raise BadValue(f"scheme must be 'majority' or 'unanimity', got {scheme!r}")
    affected, healthy = map(
        UnequalVoters, _series(L, sensitivity=sensitivity, specificity=specificity)
    )
    # To be right under unanimity takes every test where it should be positive, and otherwise one.
    detects, clears = (
        (AtLeast(affected.L), Oracle()) if scheme == "unanimity" else (Majority(),) * 2
    )
    detected, cleared = (
        evaluate("accuracy", detects, affected),
        evaluate("accuracy", clears, healthy),
    )
    if prevalence is None:
        return Diagnosis(detected, cleared)
    share = float(number("prevalence", probability("prevalence", prevalence)))
    tests_if_affected = evaluate("votes_to_settle", detects, affected)
    tests_if_not = evaluate("votes_to_settle", clears, healthy)
    return Diagnosis(
        detected,
        cleared,
        share * detected + (1 - share) * cleared,
        share * tests_if_affected + (1 - share) * tests_if_not,
    )


def _series(L: int | None, **rates: Any) -> list[np.ndarray]:
    """Each rate with one entry for each test."""
    sizes = {} if L is None else {"L": count("L", L)}
    for name, rate in rates.items():
        if np.iterable(rate):
            rates[name] = as_floats(name, probabilities(name, rate))
            sizes[f"the length of {name}"] = len(rates[name])
        else:
            rates[name] = float(number(name, probability(name, rate)))
    if len({*sizes.values()}) > 1:
        listed = ", ".join(f"{name} is {size}" for name, size in sizes.items())
        raise BadValue(f"the numbers of tests must agree, but {listed}")
    size = max(sizes.values(), default=3)
    if size > MOST_VOTES:
        raise BadValue(f"L must be at most {MOST_VOTES:,}, got {size:,}")
    return [np.broadcast_to(rate, size) for rate in rates.values()]
