"""Put each case to fusionerr, and keep the worst distance from the truth for each row."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp, mpf

import fusionerr as fe
from benchmarks.accuracy.case import FIFTY_DIGITS, PROMISED_SIZE, Case, Promise
from benchmarks.accuracy.patience import patiently
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.precision import (
    Reading,
    as_binary,
    as_decimal,
    real,
    right_to,
)

QUANTITIES = ("error", "accuracy", "log_error")
TIES = {"split": 0.5, "error": 1.0, "correct": 0.0}

Truths = Callable[[Reading], Chances]


class Question(NamedTuple):
    """A call, as text and as work, with its true value under either reading of the floats."""

    call: str
    work: Callable[[], Any]
    quantity: str
    truth: Callable[[Reading], mpf]
    promise: Promise
    column: str


@dataclass
class Row:
    """`worst` is by column: "floats", "large" (past the promised L), "digits" and "scipy"."""

    promise: Promise
    points: int = 0
    refusals: int = 0
    worst: dict[str, float] = field(default_factory=dict)
    misses: list[str] = field(default_factory=list)
    scipy_calls: set[str] = field(default_factory=set)
    scipy_kept: list[bool] = field(default_factory=list)

    def add(self, case: Case) -> None:
        self.points += 1
        truths = _remembered(case, 15)
        # Where nothing can tie, the three settings take turns.
        turn = case.ties[self.points % len(case.ties)]
        settings = list(case.ties) if truths(as_decimal).tie else [turn]
        if case.is_outcome:
            questions = _about_outcome(case, truths)
        else:
            questions = _about_error(case, truths, settings, turn)
        for question in questions:
            self._ask(question)
        if case.size:
            self._ask(_about_size(case, case.size))
        if case.obvious:
            self.scipy_calls.add(case.obvious.name)
            tries = [_about_scipy(case, truths, ties) for ties in settings]
            distances = [self._distance(question, question.work()) for question in tries]
            self.scipy_kept.append(max(distances) <= tries[0].promise.bound)

    def _ask(self, question: Question) -> None:
        with right_to(55):
            expected = question.truth(as_decimal)
        shown = mp.nstr(expected, 52 if question.column == "digits" else 17)
        try:
            with warnings.catch_warnings(action="error"), patiently():
                value = question.work()
        except Exception as problem:
            if isinstance(problem, ValueError) and _may_refuse(question, expected):
                self.refusals += 1
                return
            self.worst[question.column] = math.inf
            self.misses.append(f"{question.call} raises {problem!r}; the truth is {shown}")
            return
        distance = self._distance(question, value)
        if distance > question.promise.bound:
            self.misses.append(f"{question.call} is {value}, off by {distance:.1e} from {shown}")

    def _distance(self, question: Question, value: Any) -> float:
        """From the nearer reading. The binary one is worked out only where it could matter."""
        _, _, quantity, truth, promise, column = question
        worst = self.worst.get(column, 0.0)
        with right_to(55):
            typed = truth(as_decimal)
            distance = promise.distance(quantity, value, typed)
            # For fusionerr an edge typed in decimals is the edge, and digits follow the decimals.
            at_edge = (typed == 0 or mp.isinf(typed)) and column != "scipy"
            either = not (at_edge or column == "digits" or promise.absolute)
            if either and min(max(worst, 1e-15), promise.bound) < distance:
                distance = min(distance, promise.distance(quantity, value, truth(as_binary)))
        self.worst[column] = max(worst, distance)
        return distance


def _about_error(case: Case, truths: Truths, settings: list[str], turn: str) -> Iterator[Question]:
    precise = _remembered(case, 55)
    for ties in settings:
        for quantity in QUANTITIES:
            verb = partial(getattr(fe, quantity), case.rule, ties=ties)
            call = f"{quantity}({case.rule!r}, {case.model!r}, ties={ties!r})"
            truth = partial(_value, truths, ties, quantity)
            question = Question(call, partial(verb, case.model), quantity, truth, *_held_to(case))
            yield question
            if case.grid and ties == turn:
                among = f"{call} among {case.grid} values of p"
                yield question._replace(call=among, work=partial(_on_a_grid, verb, case))
            if case.digits and ties == turn:
                work = partial(verb, case.model, digits=50)
                truth = partial(_value, precise, ties, quantity)
                yield Question(
                    f"{call} to 50 digits", work, quantity, truth, FIFTY_DIGITS, "digits"
                )


def _about_size(case: Case, truth: Callable[[Reading], mpf]) -> Question:
    call = f"expected_size({case.rule!r}, {case.model!r})"
    work = partial(fe.expected_size, case.rule, case.model)
    return Question(call, work, "expected_size", truth, *_held_to(case))


def _about_outcome(case: Case, truths: Truths) -> Iterator[Question]:
    outcome = cache(partial(fe.threshold_vote, case.model, case.rule.alpha))
    for part, name in enumerate(("wrong", "rejected", "correct")):
        yield Question(
            f"threshold_vote({case.model!r}, {case.rule.alpha}).{name}",
            lambda name=name: getattr(outcome(), name),
            name,
            lambda reading, part=part: real(truths(reading)[part]),
            *_held_to(case),
        )


def _about_scipy(case: Case, truths: Truths, ties: str) -> Question:
    assert case.obvious is not None
    name, error = case.obvious

    def work() -> float:
        with warnings.catch_warnings(action="ignore"):
            return float(error(TIES[ties]))

    truth = partial(_value, truths, ties, "error")
    return Question(name, work, "error", truth, case.promise.at(case.model.L), "scipy")


def _held_to(case: Case) -> tuple[Promise, str]:
    L = case.model.L
    return case.promise.at(L), "floats" if L <= PROMISED_SIZE else "large"


def _remembered(case: Case, digits: int) -> Truths:
    @cache
    def truths(reading: Reading) -> Chances:
        with right_to(digits):
            return case.truth(reading)

    return truths


def _value(truths: Truths, ties: str, quantity: str, reading: Reading) -> mpf:
    return truths(reading).values(ties)[quantity]


def _may_refuse(question: Question, truth: mpf) -> bool:
    nearest = min(mp.exp(truth), -truth) if question.quantity == "log_error" else truth
    return nearest < question.promise.floor


def _on_a_grid(verb: Callable[[Any], np.ndarray], case: Case) -> float:
    """Large arrays take other routes than single numbers do."""
    p = np.append(np.linspace(0, 1, case.grid - 1), case.model.parameters["p"])
    return float(verb(case.model.replace(p=p))[-1])
