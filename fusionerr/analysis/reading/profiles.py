"""Decision profiles: each member's support for each class."""

from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.ballots import Ballots
from fusionerr.analysis.reading.column import Column, Text
from fusionerr.analysis.reading.labels import canonical
from fusionerr.analysis.reading.names import Options
from fusionerr.analysis.reading.notes import Notes, counted, listed
from fusionerr.exceptions import BadValue

# A softmax in single precision can pass 1 by a rounding.
_SLACK = 1e-6
#: The truths, as `canonical` has them, under which one number can be a member's whole output.
BINARY = {Decimal(0), Decimal(1), "false", "true"}


def probabilities(texts: Iterable[Text]) -> list[float] | None:
    """The numbers, with nan for a blank, if all lie in [0, 1] and some is neither end."""
    try:
        numbers = [float(str(text).replace(",", ".") or "nan") for text in texts]
    except ValueError:
        return None
    inside = not any(x < 0 or x > 1 for x in numbers)
    return numbers if inside and any(0 < x < 1 for x in numbers) else None


def of_class_one(
    ballots: Ballots, supports: NDArray[Any], options: Options, notes: Notes
) -> Ballots:
    """Each member's support for class 1 as profiles, where the truths are 0 or 1."""
    stated = {*map(canonical, ballots.truth.without(options.missing))}
    if not stated <= BINARY or options.correct is not None or options.extract is not None:
        return ballots
    if ((supports < 0) | (supports > 1)).any() or not ((supports > 0) & (supports < 1)).any():
        return ballots
    notes.read.append("the numbers are supports: each member's probability of class 1")
    classes = ["false", "true"] if {"false", "true"} & stated else ["0", "1"]
    truth = Column.spelled(
        ballots.truth.codes, [str(t) if classes[0] == "false" else t for t in ballots.truth.texts]
    )
    profiles = np.stack([1 - supports, supports], axis=2)
    soft = read_profiles(profiles, truth, replace(options, classes=classes), notes)
    changed = ("layout", "votes", "truth", "voters", "profiles", "classes")
    return replace(ballots, **{name: getattr(soft, name) for name in changed})


def with_supports(ballots: Ballots, options: Options, notes: Notes) -> Ballots:
    """The same for a table whose cells are all probabilities."""
    members = len(ballots.names)
    is_table = ballots.named and ballots.layout != "samples" and ballots.sizes.min() >= members
    if ballots.profiles is not None or not is_table:
        return ballots
    cells = zip(ballots.votes.texts, ballots.votes.counts, strict=True)
    texts = (text if count and text not in options.missing else "" for text, count in cells)
    if (numbers := probabilities(texts)) is None:
        return ballots
    supports = np.array(numbers)[ballots.votes.codes].reshape(-1, members)
    return of_class_one(ballots, supports, options, notes)


def read_profiles(profiles: NDArray[Any], truth: Column, options: Options, notes: Notes) -> Ballots:
    """Each member votes for the class that it supports most, and abstains where that is shared."""
    N, L, c = profiles.shape
    if options.extract is not None:
        raise BadValue("extract takes answers out of text, and profiles hold none")
    if c < 2:
        raise BadValue(f"profiles need a support for each of two or more classes, got {c}")
    profiles = _supports(profiles, notes)
    classes, truth = _classes(truth, c, options, notes)
    tied = np.count_nonzero(profiles == profiles.max(axis=2, keepdims=True), axis=2) > 1
    if tied.any():
        notes.read.append(
            f"{counted(int(tied.sum()), 'vote')} left blank for want of one largest support"
        )
    votes = Column(np.where(tied, c, profiles.argmax(axis=2)).ravel(), [*classes, ""])
    return Ballots("profiles", votes, np.full(N, L), truth, profiles=profiles, classes=classes)


def _supports(profiles: NDArray[Any], notes: Notes) -> NDArray[np.floating]:
    if profiles.dtype.kind not in "biufO":
        raise BadValue(f"profiles (N, L, c) must hold numbers, got {profiles.dtype}")
    try:
        if profiles.dtype not in (np.float32, np.float64):
            profiles = profiles.astype(float)
    except (TypeError, ValueError):
        raise BadValue("profiles (N, L, c) must hold numbers") from None
    profiles = np.ma.filled(profiles, np.nan)
    if profiles.min() >= 0 and profiles.max() <= 1:
        return profiles
    absent = np.isnan(profiles).all(axis=2, keepdims=True)
    if absent.any():
        profiles = np.where(absent, 1 / profiles.shape[2], profiles)
        notes.read.append(f"{counted(int(absent.sum()), 'missing output')} read as equal supports")
    wrong = ~((profiles >= -_SLACK) & (profiles <= 1 + _SLACK))
    if wrong.any():
        i, j, k = np.unravel_index(wrong.argmax(), wrong.shape)
        raise BadValue(
            f"supports must lie in [0, 1], got {profiles[i, j, k]} at profiles[{i}, {j}, {k}]"
            + ("; pass logits through a softmax" if np.isfinite(profiles[i, j, k]) else "")
        )
    return profiles.clip(0, 1)


def _classes(truth: Column, c: int, options: Options, notes: Notes) -> tuple[list[str], Column]:
    """The name of each class, and the truths under those names."""
    stated = truth.without(options.missing)
    classes = [str(j) for j in range(c)]
    if options.classes is not None:
        classes = Column.of(options.classes).names()
        if len(classes) != c or len(set(classes) - {""}) != c:
            raise BadValue(f"classes must be {c} distinct labels, got {listed(classes)}")
    if options.classes is None and len(stated) == c and None in _matched(stated, classes):
        numeric = not any(isinstance(canonical(text), str) for text in stated)
        classes = sorted(map(str, stated), key=canonical if numeric else None)
        notes.warnings.append(
            f"the profiles' classes are taken to be the truths in sorted order: {listed(classes)}"
        )
    names = dict(zip(stated, _matched(stated, classes), strict=True))
    if unknown := [text for text, name in names.items() if name is None]:
        raise BadValue(
            f"the truths {listed(unknown, 3)} are not among the profiles' classes "
            f"{listed(classes)}; name those in order with classes=, or an array 'classes' in a file"
        )
    return classes, Column.spelled(truth.codes, [names.get(text, "") for text in truth.texts])


def _matched(texts: list[Text], classes: list[str]) -> list[str | None]:
    alike = {canonical(name): name for name in classes}
    exact = set(classes)
    return [
        str(text)
        if str(text) in exact
        else alike.get(canonical(str(int(text)) if isinstance(text, bool) else text))
        for text in texts
    ]
