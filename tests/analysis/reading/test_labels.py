import pytest

from fusionerr.analysis.reading.source import read


def test_spellings_are_merged_unless_the_reading_is_exact(decoded):
    votes, truth = [["cat", "cat", "CAT"], ["7", "7.0", "8"]], ["Cat", "07"]
    assert decoded(read(votes, truth)) == [("cat", ["cat"] * 3), ("7", ["7", "7", "8"])]
    assert decoded(read(votes, truth, normalize=False)) == [*zip(truth, votes, strict=True)]


@pytest.mark.parametrize(
    "spelling", ["1200.0", "+1200", "1.2E3", "1,200", "1\xa0200", "１２００", "1200,0"]
)
def test_a_number_is_one_label_however_it_is_spelled(spelling):
    assert read([[spelling]], ["1200"], normalize=True).right.all()


@pytest.mark.parametrize(
    "pair",
    [
        ("9007199254740993", "9007199254740992"),
        ("1_0", "10"),
        ("1e999999", "1e999998"),
        ("2²", "22"),
    ],
)
def test_different_numbers_are_never_merged(pair):
    assert len(read([[pair[0]]], [pair[1]], normalize=True).labels) == 2


def test_missing_names_more_blanks_and_truths_that_are_unknown(decoded):
    ensemble = read([["?", -1, "x"], ["x", "x", "x"]], ["x", "?"], missing=["?", -1.0])
    assert decoded(ensemble) == [("x", [None, None, "x"])]
    assert ensemble.labels == ("x",)
    assert ensemble.without_truth.N == 1


def test_a_placeholder_is_a_label_with_a_hint():
    ensemble = read([["N/A", "x"]], ["x"])
    assert ensemble.blanks == 0
    assert "--missing" in ensemble.notes.warnings[0]


@pytest.mark.parametrize("votes", [[["cat", "dog"]], [[None, None]]])
def test_votes_that_never_equal_a_truth_are_warned_of(votes):
    assert "no vote ever equals a truth" in read(votes, [0]).notes.warnings[0]


@pytest.mark.parametrize("truth", [[1, 0], [True, False], ["True", "False"], ["true", "false"]])
def test_booleans_equal_the_truths_that_stand_for_them(truth):
    assert read([[True], [False]], truth).right.all()


@pytest.mark.parametrize("count", [126, 127, 128, 129, 255, 256])
def test_codes_do_not_overflow_at_the_edge_of_their_type(count, decoded):
    ensemble = read([[i, None] for i in range(count)], list(range(count)))
    assert decoded(ensemble) == [(str(i), [str(i), None]) for i in range(count)]
