"""Decision profiles: each member's support for each class, and the vote that follows from it."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.matching.numbers import floats
from fusionerr.analysis.reading.matching.spelling import BINARY, class_key
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.plan import Plan
from fusionerr.analysis.reading.votes import Votes
from fusionerr.exceptions import BadValue

# A softmax in single precision can pass 1 by a rounding.
_SLACK = 1e-6
# Where more than this share of the cells are fractions, any cell that is no probability is a fault.
_MOST = 0.7


def are_probabilities(cells: Column, missing: Collection[Any] = ()) -> bool:
    """Whether the cells are numbers in [0, 1] with a fraction among them, or mostly fractions."""
    numbers = floats([text for text in cells.used[:200] if text not in missing])
    fractions = int(np.count_nonzero((numbers > 0) & (numbers < 1)))
    are_inside = bool(((numbers >= 0) & (numbers <= 1)).all())
    return fractions > (0 if are_inside else _MOST * len(numbers))


def read_profiles(votes: Votes, plan: Plan) -> None:
    """Make the answers labels. Supports move to the measure "profiles".

    Each member votes for the class that it supports most, and abstains where that is shared.
    """
    supports, notes, own = votes.answer, plan.notes, votes.classes or []
    classes = plan.classes or own
    if own not in (classes, [*map(str, range(len(own)))]) and sorted(own) == sorted(classes):
        raise BadValue(f"classes are in another order than the profiles' own names, {listed(own)}")
    if isinstance(supports, Column) or supports.ndim == 1:
        if (of_class_one := _of_class_one(votes, plan)) is None:
            votes.answer, votes.classes = Column.of(supports), None
            return
        notes.read.append("the numbers are supports: each member's probability of class 1")
        supports = np.stack([1 - of_class_one, of_class_one], axis=1)
        in_words = any(str(text).isalpha() for text in votes.truth.used)
        classes = own or (["false", "true"] if in_words else ["0", "1"])
        supports = supports[:, ::-1] if class_key(classes[0]) == 1 else supports
    elif plan.extract is not None:
        raise BadValue("extract takes answers out of text, and profiles hold none")
    if (count := supports.shape[1]) < 2:
        raise BadValue(f"profiles need a support for each of two or more classes, got {count}")
    supports = votes.measures["profiles"] = _checked(supports, int(votes.sizes[0]), notes)
    votes.layout = "profiles"
    votes.classes, votes.truth = _classes(votes.truth, count, classes, plan)
    tied = np.count_nonzero(supports == supports.max(axis=1, keepdims=True), axis=1) > 1
    if ties := int(tied.sum()):
        notes.read.append(f"{counted(ties, 'vote')} left blank for want of one largest support")
    votes.answer = Column(np.where(tied, count, supports.argmax(axis=1)), [*votes.classes, ""])


def _of_class_one(votes: Votes, plan: Plan) -> NDArray[np.floating] | None:
    """Each vote as a probability of class 1, where the truths are 0 or 1; or else None."""
    answer, truths = votes.answer, votes.truth.used[:9]
    is_graded = "correct" in votes.measures or plan.extract is not None
    if is_graded or not (votes.is_numeric and votes.named and {*map(class_key, truths)} <= BINARY):
        return None
    # New items have the pilot's classes and no truths, and are read as the pilot was.
    is_known = bool(votes.classes and not truths)
    if isinstance(answer, Column) and not (is_known or are_probabilities(answer)):
        return None
    numbers = floats(answer.texts)[answer.codes] if isinstance(answer, Column) else answer
    unfit = ~((numbers >= -_SLACK) & (numbers <= 1 + _SLACK) | votes.is_blank)
    fractions = np.count_nonzero((numbers > 0) & (numbers < 1))
    is_complete = votes.sizes.min() == len(votes.member.texts)
    if (fractions or is_known) and is_complete and not unfit.any():
        return numbers
    if not is_known and (not truths or fractions <= _MOST * np.count_nonzero(~votes.is_blank)):
        return None
    if not unfit.any():
        raise BadValue("the votes are probabilities, so every member needs one on every item")
    vote = int(unfit.argmax())
    cell = answer.at(vote) if isinstance(answer, Column) else answer[vote]
    raise BadValue(
        f"the votes are probabilities, but {votes.place_of_vote(vote)} is {quoted(cell)}; "
        f"mend it, or make it a blank with {option('missing')}"
    )


def _checked(supports: NDArray[Any], members: int, notes: Notes) -> NDArray[np.floating]:
    """The supports as floats in [0, 1]. A profile of NaN supports every class alike."""
    if supports.dtype.kind in "biufO" and supports.dtype not in (np.float32, np.float64):
        with suppress(TypeError, ValueError):
            supports = supports.astype(float)
    if supports.dtype.kind != "f":
        raise BadValue(f"profiles (N, L, c) must hold numbers, got {supports.dtype}")
    supports = np.ma.filled(supports, np.nan)
    if supports.min() >= 0 and supports.max() <= 1:
        return supports
    if (absent := np.isnan(supports).all(axis=1, keepdims=True)).any():
        supports = np.where(absent, 1 / supports.shape[1], supports)
        notes.read.append(f"{counted(absent.sum(), 'missing output')} read as equal supports")
    if (unfit := ~((supports >= -_SLACK) & (supports <= 1 + _SLACK))).any():
        vote, k = divmod(int(unfit.argmax()), supports.shape[1])
        place = f"profiles[{vote // members}, {vote % members}, {k}]"
        way = "; pass logits through a softmax" if np.isfinite(supports[vote, k]) else ""
        raise BadValue(f"supports must lie in [0, 1], got {supports[vote, k]} at {place}{way}")
    return supports.clip(0, 1)


def _classes(truth: Column, count: int, given: list[str], plan: Plan) -> tuple[list[str], Column]:
    """The name of each class, and the truths under those names."""
    stated = [*map(str, truth.used)]

    def matched(classes: list[str]) -> list[str | None]:
        alike = {class_key(name): name for name in classes}
        return [text if text in classes else alike.get(class_key(text)) for text in stated]

    if given and not len(given) == len({*given} - {""}) == count:
        raise BadValue(f"classes must be {count} distinct labels, got {listed(given)}")
    classes = [*map(str, range(count))]
    are_indices, found = all(matched(classes)), matched(given)
    # The columns of frames may be named "p0" and "p1", whatever the truths are.
    if given and (plan.classes or all(found) or (any(found) and not are_indices)):
        classes = given
    elif not are_indices and len(stated) == count:
        numbers = floats(stated)
        classes = [stated[j] for j in np.argsort(stated if np.isnan(numbers).any() else numbers)]
        plan.notes.warnings.append(
            f"the profiles' classes are taken to be the truths in sorted order: {listed(classes)}"
        )
    names = dict(zip(truth.used, matched(classes), strict=True))
    if unknown := [text for text, name in names.items() if name is None]:
        raise BadValue(
            f"the truths {listed(unknown, 3)} are not among the profiles' classes "
            f"{listed(classes)}; name those in order with classes=, or an array 'classes' in a file"
        )
    return classes, truth.map(lambda text: names.get(text, ""))
