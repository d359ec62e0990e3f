"""Every call in docs/book.md gives what the page says, and the page leaves nothing out."""

import doctest
import re
from decimal import Decimal
from functools import cache, partial
from itertools import islice, product
from pathlib import Path

import numpy as np
import pytest
import sympy
from matplotlib import pyplot
from scipy.optimize import minimize
from scipy.special import rel_entr
from scipy.stats import binom, multivariate_normal, norm

import fusionerr as fe
from fusionerr.combiners import softmax
from fusionerr.experiments import fish, letter, svms
from fusionerr.experiments.program import THEORY, trained

PAGE = (Path(__file__).parents[2] / "docs" / "book.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| (.+?) \| .+? \| `(.+?)` \| (.+) \|$", PAGE, flags=re.MULTILINE)
POINTS = [{"p": 0.6, "sigma": 0.3, "b": 0.5, "L": 5}, {"p": 0.8, "sigma": 1, "b": 0.9, "L": 3}]
NOTATION = {
    "Phi": norm.cdf,
    "Tail": lambda k, L, q: binom.sf(k - 1, L, q),
    "Min": min,
    "Max": max,
    "floor": np.floor,
    "sqrt": np.sqrt,
}


def rows(chosen):
    return pytest.mark.parametrize(
        ("item", "call", "gives"),
        [pytest.param(*row, id=row[0]) for row in ROWS if chosen(*row[1:])],
    )


@cache
def names():
    space = {}
    for example in doctest.DocTestParser().get_examples(PAGE):
        exec(example.source, space)
    return space


def is_command(call, gives):
    return call.startswith("fusionerr ")


def is_numbers(call, gives):
    return re.fullmatch(r"[-\de.,; ]+", gives)


def is_formula(call, gives):
    return "fe.formula" in call


def test_every_row_with_a_call_is_read_and_is_of_a_kind_that_is_run():
    assert len(ROWS) == len(re.findall(r"^\|(?:[^|\n]*\|){2} `.*\|.*\|$", PAGE, flags=re.MULTILINE))
    for _, *row in ROWS:
        assert (
            is_command(*row)
            or is_numbers(*row)
            or is_formula(*row)
            or row[1] in ("a plot", "`True`")
        )


@rows(is_numbers)
def test_a_call_gives_the_digits_shown(item, call, gives):
    shown = [Decimal(text) for text in re.split("[,;]", gives)]
    for value, expected in zip(np.ravel(eval(call, names())), shown, strict=True):
        place = expected.as_tuple().exponent
        assert value == pytest.approx(float(expected), rel=0, abs=10.0**place / 2 if place else 0)


@rows(is_formula)
def test_a_formula_is_the_books(item, call, gives):
    formula = eval(call, names())
    for point in POINTS:
        value = formula.subs({symbol: point[symbol.name] for symbol in formula.free_symbols})
        expected = eval(gives.strip("`"), NOTATION | point)
        assert float(value.evalf()) == pytest.approx(expected, rel=1e-12, abs=0)


@rows(lambda call, gives: gives == "`True`")
def test_a_claim_holds(item, call, gives):
    assert eval(call, names())


@rows(lambda call, gives: gives == "a plot")
def test_a_plot_is_drawn(item, call, gives):
    ax = eval(call, names())
    assert ax.has_data()
    pyplot.close(ax.figure)


def briefly(steps, description):
    return islice(steps, 2)


@rows(is_command)
@pytest.mark.filterwarnings("ignore:the letter data has 700 rows")
def test_a_command_has_an_experiment_that_gives_the_item(
    item, call, gives, letter_file, monkeypatch
):
    for module in fish, svms:
        monkeypatch.setattr(module, "track", briefly)
    title = item.partition(";")[0]
    name = re.sub(r"[ .-]", "_", title.replace("A.", "a").lower())
    table_5_5 = partial(letter.table_5_5, *letter.read_letters(letter_file), L=2)
    experiments = {
        "fusionerr reproduce": {experiment.__name__: experiment for experiment in THEORY},
        "fusionerr reproduce --all": {experiment.__name__: experiment for experiment in trained()},
        "fusionerr reproduce --letter FILE": {"table_5_5": table_5_5},
    }
    tables = list(experiments[call][name]() or ())
    if gives == "a table":
        assert any(table.title.startswith(title) and table.rows for table in tables)
    else:
        (figure,) = map(pyplot.figure, pyplot.get_fignums())
        assert gives == f"`{name}.png`"
        assert all(ax.has_data() for ax in figure.axes)


@pytest.fixture
def letter_file(tmp_path):
    rng = np.random.default_rng(0)
    lines = [",".join(["AB"[i % 2], *map(str, rng.integers(16, size=16))]) for i in range(700)]
    (tmp_path / "letters.data").write_text("\n".join(lines))
    return tmp_path / "letters.data"


@pytest.mark.parametrize(
    ("kind", "last"),
    [
        (r"eqs?\.", {"4": 59, "5": 61, "A": 27}),
        ("Tables?", {"4": 9, "5": 5}),
        ("Figures?", {"4": 6, "5": 17}),
        ("Examples?", {"4": 9, "5": 7}),
        ("Theorem", {"4": 3}),
    ],
)
def test_every_numbered_item_has_a_call_or_is_said_to_be_left_out(kind, last):
    index, _, rest = PAGE.partition("## Left out")
    cells = [item for item, call, _ in ROWS if call in index and f"| {item} |" in index]
    text = "; ".join([*cells, rest.partition("- The proof")[0]])
    found = set()
    for listed in re.findall(rf"{kind} ((?:[45A]\.\d+(?:, | to )?)+)", text):
        for chapter, first, final in re.findall(r"([45A])\.(\d+)(?: to .\.(\d+))?", listed):
            found |= {(chapter, n) for n in range(int(first), int(final or first) + 1)}
    assert {(chapter, n + 1) for chapter in last for n in range(last[chapter])} - found == set()


@pytest.mark.parametrize(
    ("rule", "divergence"),
    [
        (fe.GeneralizedMean(0), lambda fused, members: rel_entr(fused, members)),
        ("average", lambda fused, members: rel_entr(members, fused)),
    ],
    ids=["eq. 5.37", "eq. 5.43"],
)
def test_the_least_kullback_leibler_divergence_is_at_the_rules_supports(rule, divergence):
    for profile in np.random.default_rng(0).dirichlet([2, 2, 2, 2], (3, 5)):
        least = minimize(
            lambda x, dp=profile: divergence(softmax(x), dp).sum(), np.zeros(4), tol=1e-9
        )
        support = fe.support(rule, [profile])[0]
        assert support / support.sum() == pytest.approx(softmax(least.x), rel=1e-5)


def test_the_multiplier_of_eq_5_42_is_minus_c_and_not_its_reciprocal():
    mu, d = sympy.symbols("mu d", positive=True)
    slope = (d * sympy.log(d / mu, 2)).diff(mu).subs(mu, d)
    assert slope == -1 / sympy.log(2)


def test_the_corrected_product_is_the_posterior_of_independent_features():
    rng = np.random.default_rng(0)
    priors, means, x = np.array([0.6, 0.3, 0.1]), rng.normal(size=(3, 4)), rng.normal(size=4)
    alone = priors * norm.pdf(x[:, None], means.T)
    together = priors * [multivariate_normal(mean).pdf(x) for mean in means]
    profile = alone / alone.sum(axis=1, keepdims=True)
    support = fe.support(fe.WeightedProduct(priors=priors), [profile])[0]
    assert support / support.sum() == pytest.approx(together / together.sum(), rel=1e-12)


def test_table_4_3_has_77_tables_before_members_are_renamed():
    # Each member is right six times, so the counts of 111, 110, 101 and 011 fix the others.
    tables = [
        (a, b, c, e)
        for a, b, c, e in product(range(7), repeat=4)
        if a + max(b + c, b + e, c + e) <= 6 and 18 - 2 * a - b - c - e <= 10
    ]
    assert len(tables) == 77
    assert len({(a, *sorted(pairs)) for a, *pairs in tables}) == 28


@pytest.mark.parametrize("k", range(1, 7))
def test_the_lower_bound_for_any_k_is_as_the_page_words_it(k):
    highest = np.sort(np.random.default_rng(k).uniform(0.5, 1, 6))[::-1]
    worded = max(0, *((highest[: k + m - 1].sum() - (k - 1)) / m for m in range(1, 6 - k + 2)))
    assert fe.matan_bounds(highest, k=k).lower == pytest.approx(worded)
