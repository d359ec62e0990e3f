"""A diagnosis confirmed by several independent tests (Example 4.1)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fusionerr.arguments.parameters import as_floats, count, number, probability
from fusionerr.exceptions import BadValue
from fusionerr.models.probabilities import probabilities
from fusionerr.models.unequal import Confusions, UnequalVoters
from fusionerr.rules.labels import KOutOfN, Vote
from fusionerr.rules.stopping import UntilSettled
from fusionerr.special.core.fractions import as_fractions
from fusionerr.special.stopping import MOST_VOTES
from fusionerr.verbs.evaluate import accuracy, expected_size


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
    s, t = map(as_fractions, _series(L, sensitivity=sensitivity, specificity=specificity))
    model = Confusions(np.moveaxis(np.array([[t, 1 - t], [1 - s, s]]), -1, 0), [0.5, 0.5])
    rule = KOutOfN(model.L) if scheme == "unanimity" else Vote()
    rates = [accuracy(rule, model, given=truth) for truth in (1, 0)]
    if prevalence is None:
        return Diagnosis(*rates)
    share = float(number("prevalence", probability("prevalence", prevalence)))
    if scheme == "unanimity":
        # Testing goes on for as long as every test is positive.
        tests = [1 + np.cumprod(alarms[:-1].astype(float)).sum() for alarms in (s, 1 - t)]
    else:
        tests = [expected_size(UntilSettled(), UnequalVoters(r.astype(float))) for r in (s, t)]
    return Diagnosis(*rates, *np.dot([rates, tests], [share, 1 - share]).tolist())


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
    size = count("L", max(sizes.values(), default=3), MOST_VOTES)
    return [np.broadcast_to(rate, size) for rate in rates.values()]
