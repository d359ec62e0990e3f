"""Records with a list of answers each, or flat ones that are the rows of a table."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.ballots import Ballots
from fusionerr.analysis.reading.column import Aliases, Coder, is_label, is_run
from fusionerr.analysis.reading.measures import by_item
from fusionerr.analysis.reading.names import ANSWERS, ITEM, TRUTH, Options, among, find
from fusionerr.analysis.reading.notes import Notes, listed, option, quoted
from fusionerr.analysis.reading.paths import ABSENT, LISTS, NESTS, follow, suggestion
from fusionerr.analysis.reading.sheet import Sheet
from fusionerr.analysis.reading.truths import Truths, check_repeats, no_truth
from fusionerr.exceptions import BadValue

Record = Mapping[str, Any]
Numbered = Iterable[tuple[int, Record]]


def holds_samples(record: Record, options: Options) -> bool:
    if options.answers is not None:
        return True
    fields = {name: value for name, value in record.items() if name not in options.ignore}
    if options.label:
        return not options.tool and any(
            among(n, ANSWERS) and (v is None or isinstance(v, NESTS)) for n, v in fields.items()
        )
    return any(
        among(name, ANSWERS) or (isinstance(value, NESTS) and not options.is_truth(name))
        for name, value in fields.items()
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
    rows: dict[str, list[Any]] = {role: [] for role in options.measure_names}
    names: tuple[str, ...] = ()
    for number, record in records:
        place = f"{unit} {number}"
        names = tuple(record)
        answers_field, truth_field, item_field = fields(names)
        answers = follow(record, answers_field)
        if answers is ABSENT:
            raise BadValue(
                f"{place} has no field {quoted(options.answers or 'answers')}, only "
                f"{listed(names)}; name the list of answers with {option('answers')}"
                + suggestion(record)
            )
        used.setdefault("answers", str(answers_field))
        members = list(answers) if isinstance(answers, dict) else None
        if isinstance(answers, dict):
            voters.extend(answers)
            answers = list(answers.values())
        elif answers is None:
            answers = []
        elif not isinstance(answers, NESTS):
            raise BadValue(f"{place} has {quoted(answers)} where a list of answers should be")
        _add_answers(votes, answers, str(answers_field), options.label, place)
        for role, path in options.measure_names.items():
            with options.leniently(role):
                rows[role].append(_measures(record, role, path, answers, members, place))
        if len(voters) not in (0, len(votes)):
            raise BadValue(f"{place} and an earlier one differ in whether answers name members")
        limits.CELLS.check(len(votes))
        for role, coder, name in (("truth", truth, truth_field), ("ids", items, item_field)):
            value = None if truths is not None and role == "truth" else follow(record, name)
            if (value := _cell(value, name, role == "truth", place)) is not None:
                used.setdefault(role, str(name))
            coder.extend((value,))
        numbers.append(number)
        sizes.append(len(answers))

    if options.item is not None and "ids" not in used:
        raise BadValue(f"item is {quoted(options.item)}, which is not one of {listed(names)}")
    if truths is None and "truth" not in used and options.needs_truth:
        if options.truth is not None:
            raise BadValue(f"truth is {quoted(options.truth)}, but no {unit} has such a value")
        raise no_truth(list(names), "field")
    ids = items.column() if "ids" in used else None
    stated = truth.column() if truths is None else truths.of(ids, len(sizes), notes)

    def item_place(row: int) -> str:
        return f"{unit} {numbers[row]}"

    if ids is not None:
        check_repeats(ids, stated, item_place, options.missing, notes)
    said, counts = votes.column(), np.array(sizes)
    measures = by_item(options.measure_arrays | rows, said, counts, options, None, item_place)
    notes.found("field", used | {r: n for r, n in options.measure_names.items() if r in measures})
    if options.answers is not None and "[" in options.answers and len(said) and not said.used:
        raise BadValue(
            f"{quoted(options.answers)} finds only nulls; name other answers{suggestion(record)}"
        )
    ballots = Ballots("samples", said, counts, stated, ids, named=False, measures=measures)
    if not len(voters):
        return ballots
    who = voters.column().sorted()
    if len(who.texts) < len(voters.index):
        raise BadValue("two members' names differ only in the spaces around them")
    order, members = np.lexsort((who.codes, ballots.rows)), [*map(str, who.texts)]
    unwanted = tuple(name for name in options.ignore if name in members)
    return ballots.take(
        order, members=members, voters=who.codes[order], named=True, unwanted=unwanted
    )


def _cell(value: Any, name: Any, is_truth: bool, place: str) -> Any:
    if not isinstance(value, NESTS):
        return None if value is ABSENT else value
    with suppress(TypeError):
        if is_truth and not isinstance(value, dict):
            return Aliases.of(value)
    raise BadValue(
        f"{place} has nested values in {quoted(name)}, which takes one; "
        f"a path reaches into them, and {option('ignore')} leaves a field out"
    )


def _measures(
    record: Record, role: str, path: str, answers: Any, members: list[str] | None, place: str
) -> Any:
    """A record's scores, costs or verdicts: in a field of its own, or of each of its answers."""
    if not len(answers):
        return ()
    found = follow(record, path)
    if not isinstance(found, NESTS) and (inner := follow(list(answers), path)) is not ABSENT:
        found = inner
    if found is ABSENT:
        raise BadValue(
            f"{role} is {quoted(path)}, but {place} has no such field, only {listed(list(record))}"
        )
    if members is not None and isinstance(found, dict):
        found = [found.get(member) for member in members]
    return [None if cell is ABSENT else cell for cell in found] if is_run(found) else found


def _add_answers(votes: Coder, answers: Any, path: str, label: str | None, place: str) -> None:
    if label is not None:
        answers = [follow(a, label) if isinstance(a, dict) else a for a in answers]
    if (label or "." in path) and any(answer is ABSENT for answer in answers):
        raise BadValue(f"{place} has an answer without the field {quoted(label or path)}")
    if not all(map(is_label, {type(answer): answer for answer in answers}.values())):
        position, nested = next((j, a) for j, a in enumerate(answers, 1) if not is_label(a))
        way = f", or its field named with {option('label')}"
        if not isinstance(nested, dict):
            way = f"; a path such as {quoted(path + '[*][0]')} reaches into it"
        raise BadValue(
            f"{place} has nested answers: answer {position} must be text, a number or null{way}"
        )
    votes.extend(answers)


def as_sheet(records: Numbered, unit: str, options: Options, as_text: bool = False) -> Sheet:
    """Records as a table, in which a field that a record lacks is an empty cell.

    Each path that an option names is a column too. With `as_text`, nested values are their JSON.
    """
    roles = (options.item, options.member, options.label, options.truth)
    paths = [path for path in (*roles, *options.measure_names.values()) if path is not None]
    coders: dict[str, Coder] = {}
    numbers: list[int] = []
    for number, record in records:
        cells = dict(record)
        for path in paths:
            if path not in cells and not path.isidentifier():
                cells[path] = follow(record, path)
        for name, value in cells.items():
            if value is ABSENT:
                continue
            if isinstance(value, NESTS):
                is_truth = options.is_truth(name)
                wanted = name in paths or (is_truth and isinstance(value, LISTS))
                if as_text and not is_truth:
                    value = json.dumps(value, default=str)
                elif name in options.ignore or (options.label and not wanted):
                    value = None
                else:
                    value = _cell(value, name, is_truth, f"{unit} {number}")
            if name not in coders:
                limits.COLUMNS.check(len(coders) + 1)
                coders[name] = Coder()
            coders[name].extend([None] * (len(numbers) - len(coders[name])) + [value])
        numbers.append(number)
        limits.CELLS.check(len(numbers) * len(coders))
    if not coders:
        raise BadValue("there are no votes")
    # What a tool may write, this log may lack.
    for role in options.guessed & {"label", "truth", "scores", "costs", "correct"}:
        coders.setdefault(getattr(options, role), Coder())
    for coder in coders.values():
        coder.extend([None] * (len(numbers) - len(coder)))
    columns = {str(name): coder.column() for name, coder in coders.items()}
    return Sheet(columns, lambda row: f"{unit} {numbers[row]}")
