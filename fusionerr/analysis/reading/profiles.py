"""Decision profiles: each member's support for each class, and the vote that follows from it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.analysis.reading.column import Column
from fusionerr.analysis.reading.matching.numbers import floats
from fusionerr.analysis.reading.matching.spelling import BINARY, class_key
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.options import Options
from fusionerr.analysis.reading.votes import Votes
from fusionerr.exceptions import BadValue

# A softmax in single precision can pass 1 by a rounding.
_SLACK = 1e-6
# Where more than this share of the cells are fractions, any cell that is no probability is a fault.
_MOST = 0.7


def are_probabilities(cells: Column, options: Options) -> bool:
    """Whether the cells are numbers in [0, 1] with a fraction among them, or mostly fractions."""
    numbers = floats([text for text in cells.used[:200] if text not in options.missing])
    fractions = int(np.count_nonzero((numbers > 0) & (numbers < 1)))
    are_inside = bool(((numbers >= 0) & (numbers <= 1)).all())
    return fractions > (0 if are_inside else _MOST * len(numbers))


def with_profiles(votes: Votes, options: Options, notes: Notes) -> Votes:
    """The votes with answers that are labels. Supports move to the measure "profiles".

    Each member votes for the class that it supports most, and abstains where that is shared.
    """
    supports, classes = votes.answer, votes.classes
    if options.classes is not None:
        classes = [*map(str, Column.of(options.classes).tolist())]
    if isinstance(supports, Column) or supports.ndim == 1:
        if (of_class_one := _of_class_one(votes, options)) is None:
            return replace(votes, answer=Column.of(supports), classes=None)
        notes.read.append("the numbers are supports: each member's probability of class 1")
        supports = np.stack([1 - of_class_one, of_class_one], axis=1)
        in_words = any(
            str(text).isalpha() for text in votes.truth.used if text not in options.missing
        )
        classes = votes.classes or (["false", "true"] if in_words else ["0", "1"])
    elif options.extract is not None:
        raise BadValue("extract takes answers out of text, and profiles hold none")
    if (count := supports.shape[1]) < 2:
        raise BadValue(f"profiles need a support for each of two or more classes, got {count}")
    supports = _checked(supports, int(votes.sizes[0]), notes)
    classes, truth = _classes(votes.truth, count, classes, options, notes)
    tied = np.count_nonzero(supports == supports.max(axis=1, keepdims=True), axis=1) > 1
    if tied.any():
        notes.read.append(
            f"{counted(tied.sum(), 'vote')} left blank for want of one largest support"
        )
    answer = Column(np.where(tied, count, supports.argmax(axis=1)), [*classes, ""])
    measures = votes.measures | {"profiles": supports}
    return replace(
        votes, layout="profiles", answer=answer, truth=truth, measures=measures, classes=classes
    )


def _of_class_one(votes: Votes, options: Options) -> NDArray[np.floating] | None:
    """Each vote as a probability of class 1, where the truths are 0 or 1; or else None."""
    answer, truths = votes.answer, [t for t in votes.truth.used[:9] if t not in options.missing]
    is_graded = "correct" in votes.measures or options.extract is not None
    if is_graded or not (votes.is_numeric and votes.named and {*map(class_key, truths)} <= BINARY):
        return None
    if isinstance(answer, Column):
        if not (votes.classes and not truths) and not are_probabilities(answer, options):
            return None
        numbers = floats(answer.texts)[answer.codes]
        numbers[is_blank := answer.among(options.blanks)] = np.nan
    else:
        numbers, is_blank = answer, np.isnan(answer)
    unfit = ~((numbers >= -_SLACK) & (numbers <= 1 + _SLACK) | is_blank)
    fractions = np.count_nonzero((numbers > 0) & (numbers < 1))
    is_complete = votes.sizes.min() == len(votes.member.texts)
    # New items have the pilot's classes and no truths, and are read as the pilot was.
    is_known = bool(votes.classes and not truths)
    if (fractions or is_known) and is_complete and not unfit.any():
        return numbers
    if not is_known and (not truths or fractions <= _MOST * np.count_nonzero(~is_blank)):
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
    try:
        if supports.dtype.kind not in "biufO":
            raise TypeError
        if supports.dtype not in (np.float32, np.float64):
            supports = supports.astype(float)
    except (TypeError, ValueError):
        raise BadValue(f"profiles (N, L, c) must hold numbers, got {supports.dtype}") from None
    supports = np.ma.filled(supports, np.nan)
    if supports.min() >= 0 and supports.max() <= 1:
        return supports
    if (absent := np.isnan(supports).all(axis=1, keepdims=True)).any():
        supports = np.where(absent, 1 / supports.shape[1], supports)
        notes.read.append(f"{counted(absent.sum(), 'missing output')} read as equal supports")
    if (unfit := ~((supports >= -_SLACK) & (supports <= 1 + _SLACK))).any():
        vote, k = divmod(int(unfit.argmax()), supports.shape[1])
        raise BadValue(
            f"supports must lie in [0, 1], got {supports[vote, k]} at "
            f"profiles[{vote // members}, {vote % members}, {k}]"
            + "; pass logits through a softmax"
            * bool(np.isfinite(supports[vote, k]))
        )
    return supports.clip(0, 1)


def _classes(
    truth: Column, count: int, given: list[str] | None, options: Options, notes: Notes
) -> tuple[list[str], Column]:
    """The name of each class, and the truths under those names."""
    stated = [text for text in truth.used if text not in options.missing]

    def matched(classes: list[str]) -> dict[Any, str | None]:
        alike = {class_key(name): name for name in classes}
        return {
            text: str(text) if str(text) in classes else alike.get(class_key(text))
            for text in stated
        }

    if given is not None and (len(given) != count or len(set(given) - {""}) != count):
        raise BadValue(f"classes must be {count} distinct labels, got {listed(given)}")
    classes = [*map(str, range(count))]
    # The columns of frames may be named "p0" and "p1", whatever the truths are.
    are_indices = options.classes is None and None not in matched(classes).values()
    is_foreign = given and options.classes is None and stated and not any(matched(given).values())
    if (
        given is not None
        and not is_foreign
        and not (are_indices and None in matched(given).values())
    ):
        classes = given
    elif not are_indices and len(stated) == count:
        numbers = floats([*map(str, stated)])
        order = np.argsort([*map(str, stated)] if np.isnan(numbers).any() else numbers)
        classes = [str(stated[place]) for place in order]
        notes.warnings.append(
            f"the profiles' classes are taken to be the truths in sorted order: {listed(classes)}"
        )
    names = matched(classes)
    if unknown := [text for text, name in names.items() if name is None]:
        raise BadValue(
            f"the truths {listed(unknown, 3)} are not among the profiles' classes "
            f"{listed(classes)}; name those in order with classes=, or an array 'classes' in a file"
        )
    return classes, truth.map(lambda text: names.get(text, ""))
