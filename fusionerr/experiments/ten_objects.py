"""Table 4.3: every way in which three members can each be right on six of ten objects."""

import itertools

import fusionerr as fe
from fusionerr.experiments.results import Beside, Listing, Results
from fusionerr.models.joint import Joint

#: The table's columns, in the book's order.
PATTERNS = ("111", "101", "011", "001", "110", "100", "010", "000")
_OBJECTS, _RIGHT = 10, 6

Counts = tuple[int, ...]


def table_4_3() -> Results:
    book = ["0.9", *["0.8"] * 4, *["0.7"] * 7, *["0.6"] * 11, *["0.5"] * 4, "0.4"]
    rows = [
        [*counts, Beside(fe.accuracy("vote", joint(counts)), printed)]
        for counts, printed in zip(tables(), book, strict=True)
    ]
    title = "Table 4.3. Every way for three members to be right on 6 of 10 objects each"
    note = (
        "A column counts the objects with that pattern of right (1) and wrong (0) votes. The first "
        "row is the pattern of success, and the last the pattern of failure. Tables that differ "
        "only in the members' names count once."
    )
    yield Listing(title, [*PATTERNS, "accuracy of the vote"], rows, note)


def tables() -> list[Counts]:
    """One table for each class of renamings of the members, in the book's order."""
    distinct = {canonical(counts) for counts in all_tables()}
    return sorted(distinct, key=lambda c: (-_majorities(c), -c[0], c[4], -c[1]))


def all_tables() -> list[Counts]:
    """The number of objects with each pattern, in every table with named members."""
    found: list[Counts] = []
    for a, b, c, e in itertools.product(range(_RIGHT + 1), repeat=4):
        # Eq. 4.16 fixes the objects that one member alone gets right, and eq. 4.14 the rest.
        d, f, g = _RIGHT - a - b - c, _RIGHT - a - b - e, _RIGHT - a - c - e
        counts = (a, b, c, d, e, f, g, _OBJECTS - a - b - c - d - e - f - g)
        if min(counts) >= 0:
            found.append(counts)
    return found


def canonical(counts: Counts) -> Counts:
    """The renaming that the book prints: most objects under 110, then 011, then 101."""
    renamings = (_renamed(counts, order) for order in itertools.permutations(range(3)))
    return max(renamings, key=lambda c: (c[4], c[2], c[1]))


def joint(counts: Counts) -> Joint:
    """The table as a model."""
    return Joint({pattern: n / _OBJECTS for pattern, n in zip(PATTERNS, counts, strict=True) if n})


def _renamed(counts: Counts, order: tuple[int, ...]) -> Counts:
    table = dict(zip(PATTERNS, counts, strict=True))
    return tuple(table["".join(pattern[member] for member in order)] for pattern in PATTERNS)


def _majorities(counts: Counts) -> int:
    return sum(n for pattern, n in zip(PATTERNS, counts, strict=True) if pattern.count("1") >= 2)
