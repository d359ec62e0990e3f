import pytest

import fusionerr as fe
from fusionerr.experiments.theory import PATTERNS, table_4_3

TABLE_4_3 = """
    03303001 22202002 12213001 02313100 02224000 41101003 31112002 21212101 21123001 12212110
    11223100 11134000 60000004 50011003 40111102 40022002 31111111 30122101 30033001 21122110
    20222200 20133100 20044000 50010112 40021111 30121210 30032110 40020220
"""


@pytest.fixture(scope="module")
def tables():
    (listing,) = table_4_3()
    return [row[:-1] for row in listing.rows]


def joint(counts):
    return fe.Joint({key: n / 10 for key, n in zip(PATTERNS, counts, strict=True) if n})


def test_table_4_3_has_the_books_28_rows(tables):
    assert ["".join(map(str, counts)) for counts in tables] == TABLE_4_3.split()


def test_every_member_of_every_table_has_accuracy_0_6(tables):
    for counts in tables:
        assert joint(counts).accuracies == pytest.approx([0.6] * 3)


def test_the_first_and_the_last_row_are_the_two_patterns(tables):
    best, *_, worst = map(joint, tables)
    assert best == fe.Joint({"110": 0.3, "101": 0.3, "011": 0.3, "000": 0.1})
    assert worst == fe.Joint({"111": 0.4, "100": 0.2, "010": 0.2, "001": 0.2})
    for table, pattern in ((best, fe.PatternOfSuccess), (worst, fe.PatternOfFailure)):
        assert fe.formula("vote", table) == fe.formula("vote", pattern(0.6, 3))
