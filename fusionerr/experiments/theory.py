"""The book's tables that the calculator gives: the vote of chapter 4, and the rules of 5.3.4.

`fusionerr reproduce` runs each public function here, in this order.
"""

from fractions import Fraction
from itertools import combinations_with_replacement, product
from typing import Any

import fusionerr as fe
from fusionerr.experiments.tables import Beside, Listing, Tables
from fusionerr.models.base import Model

#: The columns of Table 4.3, in the book's order.
PATTERNS = ("111", "101", "011", "001", "110", "100", "010", "000")
_ACCURACY = "accuracy of the vote"
_TRIALS = 1_000_000


def table_4_1() -> Tables:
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
    note = "Here and below, the number in brackets is the one that the book prints."
    yield Listing(title, ["p", *(f"L = {L}" for L in sizes)], rows, note)


def example_4_1() -> Tables:
    printed: Any = {"unanimity": ("0.8574", "1.0000"), "majority": ("0.9928", "0.9997")}
    rows = []
    for scheme, book in printed.items():
        tests = fe.repeated_tests(0.95, 0.99, L=3, scheme=scheme)
        rows.append([scheme, *map(Beside, (tests.sensitivity, tests.specificity), book)])
    title = "Example 4.1. Three diagnostic tests of sensitivity 0.95 and specificity 0.99"
    yield Listing(title, ["scheme", "sensitivity", "specificity"], rows)


def table_4_3() -> Tables:
    """As in the book, the letters from a count the objects under each of the `PATTERNS`."""
    tables = []
    # To rename the members is to permute b, c and e, which the book prints in rising order.
    for a, (b, c, e) in product(range(7), combinations_with_replacement(range(7), 3)):
        # Eq. 4.16 fixes the objects that one member alone gets right, and eq. 4.14 the rest.
        d, f, g = 6 - a - b - c, 6 - a - b - e, 6 - a - c - e
        if min(counts := (a, b, c, d, e, f, g, 10 - a - b - c - d - e - f - g)) >= 0:
            tables.append(((-(a + b + c + e), -a, e, -b), counts))
    book = ["0.9", *["0.8"] * 4, *["0.7"] * 7, *["0.6"] * 11, *["0.5"] * 4, "0.4"]
    rows = []
    for (_, counts), printed in zip(sorted(tables), book, strict=True):
        members = fe.Joint({key: n / 10 for key, n in zip(PATTERNS, counts, strict=True) if n})
        rows.append([*counts, Beside(fe.accuracy("vote", members), printed)])
    title = "Table 4.3. Every way for three members to be right on 6 of 10 objects each"
    note = (
        "A column counts the objects with that pattern of right (1) and wrong (0) votes. The first "
        "row is the pattern of success, and the last the pattern of failure. Tables that differ "
        "only in the members' names count once."
    )
    yield Listing(title, [*PATTERNS, _ACCURACY], rows, note)


def example_4_2() -> Tables:
    accuracies = [0.56, 0.58, 0.60, 0.60, 0.62]
    lower, upper = fe.matan_bounds(accuracies)
    rows = [
        ["worst dependence", Beside(lower, "0.32")],
        ["independent", Beside(fe.accuracy("vote", fe.UnequalVoters(accuracies)), "0.67")],
        ["best dependence", Beside(upper, "0.99")],
    ]
    title = "Example 4.2. Matan's bounds for accuracies 0.56, 0.58, 0.60, 0.60, 0.62"
    yield Listing(title, ["members", _ACCURACY], rows)


def example_4_3() -> Tables:
    members = fe.UnequalVoters([0.6, 0.6, 0.7])
    rows = [
        ["equal", Beside(fe.accuracy("vote", members), "0.6960")],
        ["0, 0, 1", Beside(fe.accuracy(fe.WeightedVote([0, 0, 1]), members), "0.7")],
        ["optimal", fe.accuracy(fe.WeightedVote(), members)],
    ]
    title = "Example 4.3. Weights for members of accuracy 0.6, 0.6, 0.7"
    yield Listing(title, ["weights", _ACCURACY], rows)


def example_4_4() -> Tables:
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
    yield Listing(title, ["weights", _ACCURACY], rows, note)


def table_5_3() -> Tables:
    rules = ["single", "minimum", "maximum", "average", "median", "vote", "oracle"]
    note = "The book leaves minimum and maximum blank."
    yield from _formulas("Table 5.3", fe.Normal(L=5), rules, note, p=0.6, sigma=0.3)


def table_5_4() -> Tables:
    rules = ["single", "minimum", "maximum", "average", "average_clt", "median", "vote", "oracle"]
    note = "The book's row for the average is the approximation average_clt."
    yield from _formulas("Table 5.4", fe.Uniform(L=5), rules, note, p=0.6, b=0.5)


def _formulas(name: str, model: Model, rules: list[str], note: str, **point: float) -> Tables:
    """The book gives the table as formulas. Their values stand beside a simulation."""
    sharing: dict[str, list[str]] = {}
    for rule in rules:
        sharing.setdefault(str(fe.formula(rule, model)), []).append(rule)
    formulas = [[", ".join(names), formula] for formula, names in sharing.items()]
    title = f"{name}. The error under {model.name} noise, for L = {model.L}"
    yield Listing(title, ["rule", "formula"], formulas, note)

    rows = []
    checks = fe.verify(rules, model.replace(**point), trials=_TRIALS, seed=0)
    for rule, (exact, estimate, status) in checks.items():
        verdict = "approximation" if rule == "average_clt" else status
        rows.append([rule, exact, estimate.error, estimate.low, estimate.high, verdict])
    place = ", ".join(f"{parameter} = {value}" for parameter, value in point.items())
    title = f"{name} at {place}: each formula beside {_TRIALS:,} simulated ensembles"
    note = "The simulation's 95% interval runs from low to high."
    yield Listing(title, ["rule", "exact", "simulated", "low", "high", "status"], rows, note)
