"""A real ensemble: how it does, why the theory differs, and what to do."""

import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Literal

from fusionerr.analysis.reading.source import read
from fusionerr.analysis.report import Report
from fusionerr.arguments.ties import Ties, check_ties


def analyze(
    predictions: Any,
    truth: Any = None,
    *,
    ties: Ties = "split",
    missing: Any = (),
    normalize: bool | Literal["auto", "math"] | Callable[[str], Any] = "auto",
    layout: str | None = None,
    item: str | None = None,
    member: str | None = None,
    label: str | None = None,
    answers: str | None = None,
    ignore: str | Iterable[str] = (),
    classes: Any = None,
    scores: Any = None,
    costs: Any = None,
    correct: Any = None,
    extract: str | re.Pattern[str] | Callable[[str], Any] | None = None,
    keep: str | Iterable[str] | None = None,
) -> Report:
    """Say how a real ensemble does, and what to do about it.

    `predictions` is a file's path or a list of them, labels (N, L), ragged lists, a table, or
    decision profiles (N, L, c). `truth` is the true labels, the name or path of their column or
    field, a file of them, or False if there are none. `correct` has a grader's verdict on each
    vote, in place of a truth.

    `layout` ("wide" or "long"), `item`, `member`, `label` and `answers` name what is not recognised
    by itself, and `classes` the labels of a profile's columns. `keep` names the members to keep,
    and `ignore` the members or columns to leave out.

    `extract` finds the answer in a completion: "boxed", "number", "choice", a regular expression or
    a function. `missing` names labels that abstain. By default, answers count as one if they differ
    only in spelling, or are equal mathematics. `normalize=False` compares them as text, and a
    function merges those to which it gives the same result.

    `scores` and `costs` give a number for each vote: an array shaped as the votes are, a column or
    a path. A higher score is better, and a cost is tokens or money.

    >>> import fusionerr as fe
    >>> votes = [["cat", "cat", "dog"], ["dog", "dog", "dog"], ["cat", "dog", "dog"]]
    >>> report = fe.analyze(votes, ["cat", "dog", "cat"])
    >>> round(report.errors["vote"], 4), report.errors["oracle"]
    (0.3333, 0.0)
    """
    options = locals().copy()
    check_ties(options.pop("ties"))
    ensemble = read(options.pop("predictions"), **options)
    for warning in ensemble.notes.warnings:
        warnings.warn(warning, stacklevel=2)
    return Report(ensemble, ties)
