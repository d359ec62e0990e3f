"""Records with a list of answers each, or flat ones that are the rows of a table."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.ballots import Ballots
from fusionerr.analysis.reading.column import Coder
from fusionerr.analysis.reading.measures import (
    as_column,
    by_item,
    check_count,
    given_by_item,
    measure,
)
from fusionerr.analysis.reading.names import ANSWERS, ITEM, TRUTH, Options, among, find, key
from fusionerr.analysis.reading.notes import Notes, listed, option, quoted
from fusionerr.analysis.reading.sheet import Sheet
from fusionerr.analysis.reading.truths import Truths, check_repeats, no_truth

Record = Mapping[str, Any]
Numbered = Iterable[tuple[int, Record]]

_ABSENT = object()
_NESTS = (list, tuple, dict, np.ndarray)


def holds_samples(record: Record, options: Options) -> bool:
    return options.answers is not None or any(
        among(name, ANSWERS) or (isinstance(value, _NESTS) and not options.label)
        for name, value in record.items()
        if name not in options.ignore
    )


def read_samples(
    records: Numbered, unit: str, truths: Truths | None, options: Options, notes: Notes
) -> Ballots:
    """Answers are a list of repeated samples, or an object that names each one's member."""

    @lru_cache(maxsize=64)
    def fields(names: tuple[str, ...]) -> tuple[str | None, ...]:
        kept = [name for name in names if name not in options.ignore]
        wanted = (("answers", ANSWERS), ("truth", TRUTH), ("item", ITEM))
        return tuple(getattr(options, role) or find(kept, tiers, role) for role, tiers in wanted)

    votes, voters, truth, items = Coder(), Coder(), Coder(), Coder()
    numbers: list[int] = []
    sizes: list[int] = []
    used: dict[str, str] = {}
    cells: dict[str, list[Any]] = {role: [] for role in options.measure_names}
    names: tuple[str, ...] = ()
    for number, record in records:
        place = f"{unit} {number}"
        names = tuple(record)
        answers_field, truth_field, item_field = fields(names)
        answers = _get(record, answers_field)
        if answers is _ABSENT:
            raise ValueError(
                f"{place} has no field {quoted(options.answers or 'answers')}, only "
                f"{listed(names)}; name the list of answers with {option('answers')}"
            )
        used.setdefault("answers", str(answers_field))
        members = list(answers) if isinstance(answers, dict) else None
        if isinstance(answers, dict):
            voters.extend(answers)
            answers = list(answers.values())
        elif answers is None:
            answers = []
        elif not isinstance(answers, _NESTS):
            raise ValueError(f"{place} has {quoted(answers)} where a list of answers should be")
        _add_answers(votes, answers, str(answers_field), options.label, place)
        for role, path in options.measure_names.items():
            cells[role].extend(_measures(record, role, path, answers, members, place))
        if len(voters) not in (0, len(votes)):
            raise ValueError(f"{place} and an earlier one differ in whether answers name members")
        limits.CELLS.check(len(votes))
        for role, coder, name in (("truth", truth, truth_field), ("ids", items, item_field)):
            value = None if truths is not None and role == "truth" else _get(record, name)
            if isinstance(value, _NESTS):
                raise ValueError(f"{place} has nested values in {quoted(name)}, which takes one")
            if value is not _ABSENT and value is not None:
                used.setdefault(role, str(name))
            coder.extend((None if value is _ABSENT else value,))
        numbers.append(number)
        sizes.append(len(answers))

    if options.item is not None and "ids" not in used:
        raise ValueError(f"item is {quoted(options.item)}, which is not one of {listed(names)}")
    if truths is None and "truth" not in used:
        if options.truth is not None:
            raise ValueError(f"truth is {quoted(options.truth)}, but no {unit} has such a value")
        raise no_truth(list(names), "field")
    used |= options.measure_names
    notes.read.append(", ".join(f"{role} from field {quoted(n)}" for role, n in used.items()))
    ids = items.column() if "ids" in used else None
    stated = truth.column() if truths is None else truths.of(ids, len(sizes), notes)
    if ids is not None:
        check_repeats(ids, stated, lambda row: f"{unit} {numbers[row]}", options.missing, notes)
    said, counts = votes.column(), np.array(sizes)
    measures = given_by_item(said, counts, options)
    where = by_item(sizes, lambda row: f"{unit} {numbers[row]}")
    for role, each in cells.items():
        measures[role] = measure(role, as_column(role, each, where), said, options, where)
    if not len(voters):
        return Ballots("samples", said, counts, stated, ids, named=False).measured(measures)
    who = voters.column().sorted()
    if len(who.texts) < len(voters.index):
        raise ValueError("two members' names differ only in the spaces around them")
    order = np.lexsort((who.codes, np.repeat(np.arange(len(sizes)), sizes)))
    texts = [str(name) for name in who.texts]
    ballots = Ballots("samples", said.take(order), counts, stated, ids, texts, who.codes[order])
    return ballots.measured(measures, order)


def _measures(
    record: Record, role: str, path: str, answers: Any, members: list[str] | None, place: str
) -> Iterable[Any]:
    """A record's scores or costs: in a field of its own, or of each of its answers."""
    if not len(answers):
        return ()
    found = _get(record, path)
    if not isinstance(found, _NESTS) and (inner := _get(list(answers), path)) is not _ABSENT:
        found = inner
    if found is _ABSENT:
        raise ValueError(
            f"{role} is {quoted(path)}, but {place} has no such field, only {listed(list(record))}"
        )
    if members is not None and isinstance(found, dict):
        found = [found.get(member) for member in members]
    check_count(role, found, len(answers), place)
    return (None if cell is _ABSENT else cell for cell in found)


def _add_answers(votes: Coder, answers: Any, path: str, label: str | None, place: str) -> None:
    if label is not None:
        answers = [_get(a, label) if isinstance(a, dict) else a for a in answers]
    if (label or "." in path) and any(answer is _ABSENT for answer in answers):
        raise ValueError(f"{place} has an answer without the field {quoted(label or path)}")
    try:
        votes.extend(answers)
    except TypeError:
        position, nested = next((j, a) for j, a in enumerate(answers, 1) if not a.__hash__)
        way = f", or its field named with {option('label')}" if isinstance(nested, dict) else ""
        raise ValueError(
            f"{place} has nested answers: answer {position} must be text, a number or null{way}"
        ) from None


def _get(record: Any, name: str | None) -> Any:
    """The field `name`, which may be in another case, or a path such as "result.answers".

    Of a list, it is the list of its entries' fields, some of which may be absent.
    """
    if isinstance(record, list | tuple | np.ndarray):
        found = [_get(entry, name) for entry in record]
        return _ABSENT if found and all(each is _ABSENT for each in found) else found
    if name is None or not isinstance(record, Mapping):
        return _ABSENT
    if name in record:
        return record[name]
    for other in record:
        if key(other) == key(name):
            return record[other]
    outer, dot, inner = name.partition(".")
    return _get(_get(record, outer), inner) if dot else _ABSENT


def as_sheet(records: Numbered, unit: str, options: Options) -> Sheet:
    """Flat records as a table, in which a field that a record lacks is an empty cell."""
    coders: dict[str, Coder] = {}
    numbers: list[int] = []
    for number, record in records:
        for name, value in record.items():
            if name not in coders:
                limits.COLUMNS.check(len(coders) + 1)
                coders[name] = Coder()
            if isinstance(value, _NESTS):
                if name not in options.ignore:
                    raise ValueError(
                        f"{unit} {number} has nested values in {quoted(name)}; "
                        f"{option('ignore')} leaves a field out"
                    )
                value = None
            coders[name].extend([None] * (len(numbers) - len(coders[name])) + [value])
        numbers.append(number)
        limits.CELLS.check(len(numbers) * len(coders))
    if not coders:
        raise ValueError("there are no votes")
    for coder in coders.values():
        coder.extend([None] * (len(numbers) - len(coder)))
    columns = {str(name): coder.column() for name, coder in coders.items()}
    return Sheet(columns, lambda row: f"{unit} {numbers[row]}")
