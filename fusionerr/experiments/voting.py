"""The vote: the numbers that chapter 4 prints, each beside ours."""

from fractions import Fraction
from typing import Any

import fusionerr as fe
from fusionerr.experiments.results import Beside, Listing, Results

_LEGEND = "Here and below, the number in brackets is the one that the book prints."


def table_4_1() -> Results:
    sizes = (3, 5, 7, 9)
    printed = {
        0.6: "0.6480 0.6826 0.7102 0.7334",
        0.7: "0.7840 0.8369 0.8740 0.9012",
        0.8: "0.8960 0.9421 0.9667 0.9804",
        0.9: "0.9720 0.9914 0.9973 0.9991",
    }
    rows = [
        [p, *map(Beside, fe.accuracy("vote", fe.Voters(p=p, L=sizes)).tolist(), book.split())]
        for p, book in printed.items()
    ]
    title = "Table 4.1. Accuracy of the majority vote of L independent members of accuracy p"
    yield Listing(title, ["p", *(f"L = {L}" for L in sizes)], rows, _LEGEND)


def example_4_1() -> Results:
    printed: dict[Any, tuple[str, str]] = {
        "unanimity": ("0.8574", "1.0000"),
        "majority": ("0.9928", "0.9997"),
    }
    rows = []
    for scheme, book in printed.items():
        tests = fe.repeated_tests(0.95, 0.99, L=3, scheme=scheme)
        rows.append([scheme, *map(Beside, (tests.sensitivity, tests.specificity), book)])
    title = "Example 4.1. Three diagnostic tests of sensitivity 0.95 and specificity 0.99"
    yield Listing(title, ["scheme", "sensitivity", "specificity"], rows)


def example_4_2() -> Results:
    accuracies = [0.56, 0.58, 0.60, 0.60, 0.62]
    lower, upper = fe.matan_bounds(accuracies)
    rows = [
        ["worst dependence", Beside(lower, "0.32")],
        ["independent", Beside(fe.accuracy("vote", fe.UnequalVoters(accuracies)), "0.67")],
        ["best dependence", Beside(upper, "0.99")],
    ]
    title = "Example 4.2. Matan's bounds for accuracies 0.56, 0.58, 0.60, 0.60, 0.62"
    yield Listing(title, ["members", "accuracy of the vote"], rows)


def example_4_3() -> Results:
    members = fe.UnequalVoters([0.6, 0.6, 0.7])
    rows = [
        ["equal", Beside(fe.accuracy("vote", members), "0.6960")],
        ["0, 0, 1", Beside(fe.accuracy(fe.WeightedVote([0, 0, 1]), members), "0.7")],
        ["optimal", fe.accuracy(fe.WeightedVote(), members)],
    ]
    title = "Example 4.3. Weights for members of accuracy 0.6, 0.6, 0.7"
    yield Listing(title, ["weights", "accuracy of the vote"], rows)


def example_4_4() -> Results:
    members = fe.UnequalVoters([0.9, 0.9, 0.6, 0.6, 0.6])
    printed = fe.WeightedVote([Fraction(1, 3)] * 2 + [Fraction(1, 9)] * 3)
    rows = [
        ["equal", Beside(fe.accuracy("vote", members), "0.877")],
        ["1/3, 1/3, 1/9, 1/9, 1/9", Beside(fe.accuracy(printed, members), "0.927")],
        ["optimal", fe.accuracy(fe.WeightedVote(), members)],
        ["6, 2, 1, 1, 1", fe.accuracy(fe.WeightedVote([6, 2, 1, 1, 1]), members)],
    ]
    title = "Example 4.4. Weights for members of accuracy 0.9, 0.9, 0.6, 0.6, 0.6"
    note = (
        "The book says that any weights under which the first two members prevail when they agree "
        "give the same accuracy. Those of the last row do not."
    )
    yield Listing(title, ["weights", "accuracy of the vote"], rows, note)
