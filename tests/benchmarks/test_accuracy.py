"""The accuracy sweep: its references are right and independent, and it can fail."""

import ast
import math
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import product
from pathlib import Path

import pytest
from mpmath import mp, mpf

import fusionerr as fe
from benchmarks.accuracy import __main__ as command, references, reports, scipy_distributions, sweep
from benchmarks.accuracy.case import CALCULATOR, CONVOLUTION, Case
from benchmarks.accuracy.domain import Draws
from benchmarks.accuracy.references import labels, laws, logs, order, shared
from benchmarks.accuracy.references.chances import Chances
from benchmarks.accuracy.references.histogram import Histogram
from benchmarks.accuracy.references.lattice import sum_below
from benchmarks.accuracy.references.precision import right_to
from benchmarks.accuracy.references.quadrature import integral
from benchmarks.accuracy.references.sums import inverted_tail, irwin_hall
from benchmarks.accuracy.score import Row
from fusionerr.cli.models import named_models
from fusionerr.formulas.resolve import size_limit
from fusionerr.rules.catalog import as_rule, named_rules

THREE_VOTERS = Case(
    ("Voters", "vote"),
    "vote",
    fe.Voters(0.6, 3),
    lambda _: Chances(Fraction(44, 125), 0, Fraction(81, 125)),
    CALCULATOR,
    digits=True,
)


def close(value, expected, within=1e-14):
    return abs(value / expected - 1) < within


def misses(case):
    row = Row(case.promise)
    row.add(case)
    return row.misses


def off_by(share):
    wrong = Fraction(44, 125) * (1 + Fraction(share))
    return replace(THREE_VOTERS, truth=lambda _: Chances(wrong, 0, 1 - wrong))


def test_references_import_only_each_other():
    for path in Path(references.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                source = ast.unparse(node)
                assert "fusionerr" not in source
                assert "benchmarks" not in source or references.__name__ in source


@pytest.mark.parametrize(("centre", "width"), [(3, 1), (12345.678, 1e-6), (1e-7, 1e-9)])
def test_quadrature_finds_a_narrow_and_tiny_peak(centre, width):
    with right_to(15):
        height = mpf(10) ** -5000
        area = integral(lambda x: height * mp.npdf(x, centre, width), [mpf(0), mp.inf])
        assert close(area, height * mp.ncdf(mpf(centre) / width))


@pytest.mark.parametrize("below", [order.midrange_below, order.middle_pair_below])
def test_both_sides_of_a_skewed_order_statistic_sum_to_one(below):
    with right_to(15):
        law, z = laws.EXPONENTIAL, mpf(1.25)
        assert close(below(law, z, 6, mp.inf) + below(law.mirrored(), -z, 6, mp.inf), 1)


def test_inversion_agrees_with_the_irwin_hall_sum_far_in_the_tail():
    with right_to(15):
        tail = inverted_tail(lambda s: mp.sinh(s) / s, 400, mpf(200))
        assert close(tail, irwin_hall(mpf(100), 400))


@pytest.mark.parametrize("x", [0.001, 3, 1e5])
def test_two_laplace_draws_have_their_known_tail(x):
    with right_to(15):
        assert close(laws.LAPLACE.total(mpf(x), 2).right, (2 + mpf(x)) * mp.exp(-x) / 4)


def test_the_midrange_of_two_correlated_members_is_their_normal_average():
    with right_to(15):
        chances = shared.midrange(mpf(-4), 2, mpf(0.6), mpf(0.8), mp.inf)
        assert close(chances.wrong, mp.ncdf(-4 / mp.sqrt(0.68)), 1e-10)


def test_the_lattice_gives_the_sum_of_three_uniforms():
    assert sum_below(lambda x: x, (0, 1), 3, 0.9) == pytest.approx(0.9**3 / 6, abs=1e-9)


def test_a_histogram_of_one_bin_has_the_errors_of_uniform_noise():
    flat, z = Histogram([1], [Fraction(0), Fraction(1)]), Fraction(3, 10)
    assert flat.minimum(z, 5) == (2 * z) ** 5 / 2
    assert flat.average(z, 3) == (3 * z) ** 3 / 6
    assert flat.median(z, 2) == flat.average(z, 2)


@pytest.mark.parametrize("name", ["exponpow", "mielke", "weibull_max"])
def test_a_sample_of_scipys_families_is_right(name):
    found = scipy_distributions.tally(
        scipy_distributions.classic(name, dict(scipy_distributions.distcont)[name])
    )
    assert (found.misses, found.counts["refused"]) == ([], 0)


def test_a_sample_of_the_histograms_is_right():
    found = scipy_distributions.tally(
        q for index in range(3) for q in scipy_distributions.histogram(f"0 {index}")
    )
    assert found.misses == []
    assert found.counts["right"] >= 18


def test_a_wrong_value_and_a_refusal_that_is_not_allowed_are_misses():
    model = fe.Noise(scipy_distributions.stats.norm(), 0.5, 1)
    wrong = scipy_distributions.Question("error", "single", model, 0.5 + 1e-8)
    refused = scipy_distributions.Question("error", "single", model.replace(p=None), 0.5)
    found = scipy_distributions.tally([wrong, refused, refused._replace(may_refuse=False)])
    assert str(found) == "0 right, 1 refused, 2 missed"


def test_three_routes_to_the_plurality_agree():
    shares = [Fraction(2, 5), *[Fraction(1, 5)] * 3]
    with right_to(15):
        listed = labels.enumerated([[shares] * 4] * 5, [1, 0, 0, 0], labels.by_weight([1] * 5, 4))
        for chances in (labels.plurality(shares, 5), labels.even_plurality(shares[0], 3, 5)):
            assert close(chances.values("split")["error"], listed.values("split")["error"])


def test_brute_force_on_three_right_votes_and_a_dear_wrong_one():
    votes = [logs.Vote("a", 0, 10)] * 3 + [logs.Vote("b", 1, 50)]
    assert logs.over_subsets(partial(logs.label_loss, "best_score", "a", "split"), votes, 2) == 0.5
    # Half of the orders start with two right votes, and the others take all four.
    assert logs.over_orders(lambda a, b, left: a - b >= 2, votes, "a", "split", 4) == (0, 3, 50, 0)


@pytest.mark.parametrize(
    ("part", "findings"), [("curve", reports.curves), ("replay", reports.replays)]
)
def test_a_report_that_is_slightly_off_is_a_miss(part, findings, monkeypatch):
    true = getattr(fe.Report, part)

    def off(*arguments, **options):
        found = true(*arguments, **options)
        return found._replace(error=found.error + 0.005)

    monkeypatch.setattr(fe.Report, part, off)
    rows = sweep.scored_findings(findings(Draws(0), count=1), lambda _: None)
    errors = [row for (_, name), row in rows.items() if part == "curve" or name == "error"]
    assert sum(len(row.misses) for row in errors) == sum(row.points for row in errors) > 0


def test_a_true_value_is_no_miss():
    assert misses(THREE_VOTERS) == []


def test_an_error_of_1e_10_misses_in_floats_and_in_digits():
    assert len(misses(off_by(1e-10))) == 6


def test_an_error_of_1e_48_misses_in_digits_alone():
    found = misses(off_by(1e-48))
    assert len(found) == 3
    assert all("50 digits" in miss for miss in found)


def test_a_refusal_of_a_plain_value_is_a_miss():
    assert "NoFormula" in misses(replace(THREE_VOTERS, rule="median", promise=CONVOLUTION))[0]


@pytest.mark.parametrize(("value", "truth"), [(0.0, 1e-299), (1e-320, 0), (math.nan, 0.5)])
def test_a_quiet_zero_a_blurred_edge_and_nan_are_misses(value, truth):
    assert CALCULATOR.distance("error", value, mpf(truth)) >= 1


@pytest.mark.parametrize(("case", "status"), [(THREE_VOTERS, 0), (off_by(1e-10), 1)])
def test_the_command_writes_the_page_and_exits_1_on_a_miss(case, status, monkeypatch, tmp_path):
    families = {"three": lambda _: iter([case])}
    monkeypatch.setattr(sweep, "FAMILIES", families)
    monkeypatch.setattr(command, "FAMILIES", families)
    for name, findings in sweep.REPORTS.items():
        monkeypatch.setitem(sweep.REPORTS, name, partial(findings, count=1))
    monkeypatch.setattr(
        scipy_distributions, "sweep", lambda seed, tell: {"Histograms": scipy_distributions.Tally()}
    )
    monkeypatch.setattr(command, "PAGE", tmp_path / "accuracy.md")
    assert command.main([]) == status
    assert ("None misses." in command.PAGE.read_text(encoding="utf-8")) == (status == 0)


def test_every_pair_with_a_formula_is_in_the_sweep():
    cases = [case for family in sweep.FAMILIES for case in sweep.cases(family, 0)]
    swept = {(as_rule(case.rule).name, type(case.model)) for case in cases}
    models = {type(case.model): case.model for case in reversed(cases)}
    assert set(named_models().values()) <= set(models)
    rules = [
        *named_rules().values(),
        *(fe.AtLeast(1), fe.ThresholdVote(1), fe.WeightedVote(), fe.WeightedAverage([1, 2])),
    ]
    for rule, (kind, model) in product(rules, models.items()):
        if (rule.simplest_for(model.L, model.classes).name, kind) not in swept:
            with pytest.raises(fe.NoFormula):
                size_limit(rule, model)
