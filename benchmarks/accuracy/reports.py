"""`Report.curve` and `Report.replay` on small seeded logs, against brute force in fractions."""

import warnings
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

import fusionerr as fe
from benchmarks.accuracy.case import CALCULATOR, Promise
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.references import logs
from benchmarks.accuracy.references.logs import Vote
from benchmarks.accuracy.score import TIES

LABEL_RULES = ("vote", "majority", "oracle", "best_score", "score_vote")
STOPPING_RULES: dict[Any, logs.Stops] = {
    "vote": lambda a, b, left: False,
    fe.FirstToLead(2): lambda a, b, left: a - b >= 2,
    fe.FirstTo(3): lambda a, b, left: a >= 3,
    fe.UntilConfident(0.8): lambda a, b, left: logs.confidence(a, b) >= Fraction(4, 5),
    fe.UntilSettled(): lambda a, b, left: a - b > left,
}
#: The most that `sampling_error` may be, and how many of them a replay's error may be off by.
SAMPLING_ERROR, DEVIATIONS = 0.0005, 4.5
# A replay states no sampling error for its other fields, so these only catch a wrong mean.
_OTHER_FIELDS = {
    "size": Promise(0.02),
    "cost": Promise(0.02),
    "disagreement": Promise(0.01, absolute=True),
}
_ITEMS = 6


class Finding(NamedTuple):
    """A number from a report, beside the true one."""

    row: tuple[str, str]
    call: str
    value: float
    truth: Fraction
    promise: Promise


Findings = Iterator[Finding]


class Log(NamedTuple):
    items: list[list[Vote]]
    truths: list[str]
    ties: str

    def report(self) -> Any:
        def table(field: Callable[[Vote], Any]) -> list[list[Any]]:
            return [[field(vote) for vote in votes] for votes in self.items]

        return _analyzed(
            table(lambda vote: vote.answer),
            self.truths,
            scores=table(lambda vote: float(vote.score)),
            costs=table(lambda vote: vote.cost),
            ties=self.ties,
        )

    def each(self) -> Iterator[tuple[list[Vote], str]]:
        return zip(self.items, self.truths, strict=True)

    @property
    def most(self) -> int:
        return max(map(len, self.items))


def curves(draws: Draws, count: int = 24) -> Findings:
    for index, ties in zip(range(count), list(TIES) * count, strict=False):
        yield from _label_curves(f"log {index}", _log(draws, 8, ties))
        yield from _soft_curves(f"profiles {index}", draws, ties)


def replays(draws: Draws, count: int = 12) -> Findings:
    for index, ties in zip(range(count), list(TIES) * count, strict=False):
        log = _log(draws, 6, ties)
        report = log.report()
        for rule, stops in STOPPING_RULES.items():
            L = draws.randint(log.most // 2, log.most)
            found = report.replay(rule, L=L)
            exact = logs.mean_poll(logs.over_orders(stops, *item, ties, L) for item in log.each())
            # A stated sampling error above its own limit must not excuse the error.
            room = DEVIATIONS * min(found.sampling_error, SAMPLING_ERROR) + 1e-12
            for field, promise in {"error": Promise(room, absolute=True), **_OTHER_FIELDS}.items():
                call = f"replay({rule!r}, L={L}).{field} of log {index}, ties={ties!r}"
                value, truth = getattr(found, field), getattr(exact, field)
                yield Finding(("Report.replay", field), call, value, truth, promise)


def _log(draws: Draws, most: int, ties: str) -> Log:
    """Some logs are ragged and some have blanks. Scores are tenths, so that they often tie."""
    labels = list("abcd"[: draws.randint(2, 4)])
    answers = labels * 2 + [None] * draws.randint(0, 2)
    fewest = draws.choice((2, most))

    def vote(truth: str) -> Vote:
        answer = draws.choice([truth, *answers])
        return Vote(answer, Fraction(draws.randint(-2, 9), 10), draws.randint(1, 50))

    truths = draws.choices(labels, k=_ITEMS)
    items = [[vote(truth) for _ in range(draws.randint(fewest, most))] for truth in truths]
    return Log(items, truths, ties)


def _label_curves(name: str, log: Log) -> Findings:
    report = log.report()
    for rule in LABEL_RULES:
        for L in range(1, log.most + 1):
            exact = mean(
                logs.over_subsets(partial(logs.label_loss, rule, truth, log.ties), votes, L)
                for votes, truth in log.each()
            )
            yield _curve(report, L, rule, f"{name}, ties={log.ties!r}", exact)


def _soft_curves(name: str, draws: Draws, ties: str) -> Findings:
    """Supports are tenths that sum to 1, with zeros among them."""
    members, classes = draws.randint(2, 6), draws.randint(2, 4)

    def supports() -> list[Fraction]:
        tenths = draws.choices(range(classes), k=10)
        return [Fraction(tenths.count(j), 10) for j in range(classes)]

    profiles = [[supports() for _ in range(members)] for _ in range(_ITEMS)]
    truths = draws.choices(range(classes), k=_ITEMS)
    report = _analyzed(np.array(profiles, float), truths, classes=list(range(classes)), ties=ties)
    for rule in logs.POOLS:
        for L in range(1, members + 1):
            exact = mean(
                logs.over_subsets(partial(logs.soft_loss, rule, truth, ties), profile, L)
                for profile, truth in zip(profiles, truths, strict=True)
            )
            yield _curve(report, L, rule, f"{name}, ties={ties!r}", exact)


def _curve(report: Any, L: int, rule: str, about: str, exact: Fraction) -> Finding:
    call = f"curve({L}, {rule!r}) of {about}"
    return Finding(("Report.curve", rule), call, report.curve(L, rule).error, exact, CALCULATOR)


def _analyzed(*arguments: Any, **options: Any) -> Any:
    """Random votes draw warnings that are meant for a real log."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return fe.analyze(*arguments, **options)
