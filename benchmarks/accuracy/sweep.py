"""The families by name, and the run of one."""

from collections.abc import Callable
from functools import partial

from benchmarks.accuracy import reports
from benchmarks.accuracy.case import Cases
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.families import (
    alike,
    classes,
    clipped,
    correlated,
    detectors,
    frozen,
    hardened,
    noises,
    open_answers,
    populations,
    scored,
    soft_models,
    stopping,
    unequal,
)
from benchmarks.accuracy.references.precision import Unsettled, real
from benchmarks.accuracy.score import Row

Rows = dict[tuple[str, str], Row]

FAMILIES: dict[str, Callable[[Draws], Cases]] = {
    **{name: partial(noises.cases, name) for name in noises.NOISES},
    "noise": frozen.cases,
    "clipped": clipped.cases,
    "correlated": correlated.cases,
    "soft-threshold": hardened.cases,
    "voters": alike.voters,
    "beta-binomial": alike.correlated_voters,
    "detectors": detectors.cases,
    "patterns": alike.patterns,
    "unequal": unequal.cases,
    "multiclass": classes.multiclass,
    "confusions": classes.confusions,
    "joint": classes.joint,
    "stopping": stopping.cases,
    "open-answers": open_answers.cases,
    "populations": populations.cases,
    "soft-multiclass": soft_models.classes,
    "unequal-normal": soft_models.members,
    "scored": scored.cases,
    "wrapped-voters": alike.wrapped_voters,
}
REPORTS: dict[str, Callable[[Draws], reports.Findings]] = {
    "curve": reports.curves,
    "replay": reports.replays,
}


def cases(family: str, seed: int) -> Cases:
    """A family's points do not depend on which other families are run."""
    return FAMILIES[family](Draws(f"{family} {seed}"))


def sweep(family: str, seed: int, tell: Callable[[str], None]) -> Rows:
    """`tell` hears of each miss as it is found."""
    if family in REPORTS:
        return scored_findings(REPORTS[family](Draws(f"{family} {seed}")), tell)
    rows: Rows = {}
    for case in cases(family, seed):
        row = rows.setdefault(case.row, Row(case.promise))
        known = len(row.misses)
        try:
            row.add(case)
        except Unsettled as problem:
            row.misses.append(f"no reference for {case.rule!r} under {case.model!r}: {problem}")
        for miss in row.misses[known:]:
            tell(miss)
    return rows


def scored_findings(findings: reports.Findings, tell: Callable[[str], None]) -> Rows:
    rows: Rows = {}
    for key, call, value, truth, promise in findings:
        row = rows.setdefault(key, Row(promise))
        distance = promise.distance("error", value, real(truth))
        row.promise = max(row.promise, promise)
        row.points += 1
        row.worst["floats"] = max(row.worst.get("floats", 0.0), distance)
        if distance > promise.bound:
            row.misses.append(f"{call} is {value}, off by {distance:.1e} from {truth}")
            tell(row.misses[-1])
    return rows
