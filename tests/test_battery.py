"""Every rule under every model. A new one joins by existing."""

import ast
import math
import pickle
import re
import warnings
from fractions import Fraction
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import mpmath
import numpy as np
import pytest
import sympy

import fusionerr as fe
from fusionerr.formulas.compiled import compiled
from fusionerr.formulas.resolve import has_formula
from fusionerr.models.wrapper import Wrapper
from fusionerr.rules.catalog import as_rule
from fusionerr.rules.labels import LabelRule
from fusionerr.symbolic.core.node import Inexact
from fusionerr.symbolic.quadrature import Quadrature
from fusionerr.symbols import p
from tests.catalog import PAIRS, answer, examples, models, rules
from tests.strangers import Triangle

TIES = ("split", "error", "correct")

every_model = pytest.mark.parametrize("model", [*models(4), *models(3)], ids=repr)
# What is slow is done at the size that has ties.
even_models = pytest.mark.parametrize("model", models(4), ids=repr)
# What is slower still takes one example of each class, and one more if it has a latent variable.
FEW = {(model.lineage, not model.latent): model for model in reversed(models(4))}
few_models = pytest.mark.parametrize("model", list(FEW.values()), ids=repr)
# What is slowest takes one model inside each wrapper.
FEWEST = {(model.lineage[0], not model.latent): model for model in FEW.values()}
fewest_models = pytest.mark.parametrize("model", list(FEWEST.values()), ids=repr)


VALUES = {}


@pytest.fixture(autouse=True)
def _keep_the_formulas(monkeypatch):
    """One model has more formulas than the engine keeps, and each test would build them again."""
    monkeypatch.setattr("fusionerr.formulas.compiled._MOST_FORMULAS", 1024)


def near(value, rel=1e-9):
    return pytest.approx(value, rel=rel, abs=0)


@cache
def remembered(verb, rule, model, ties):
    """Where rules or treatments of ties come to one expression, it is evaluated once."""
    formula = has_formula(rule, model) and answer(compiled, verb.__name__, rule, model, ties)
    if not formula:
        return answer(verb, rule, model, ties=ties)
    if (formula.expr, model) not in VALUES:
        VALUES[formula.expr, model] = answer(verb, rule, model, ties=ties)
    return VALUES[formula.expr, model]


def recalled(rule, model, ties="split"):
    """`fe.error`, which is worked out again only to be refused."""
    error = remembered(fe.error, as_rule(rule), model, ties)
    return fe.error(rule, model, ties=ties) if error is None else error


def errors(model, ties="split", verb=fe.error):
    """The error of each rule that has one. Rules that decide alike share a formula."""
    stated = (rule for rule in rules(model.L) if has_formula(rule, model))
    found = {rule: remembered(verb, shared(rule, model), model, ties) for rule in stated}
    return {rule: error for rule, error in found.items() if error is not None}


def shared(rule, model):
    return rule.simplest() if is_convolved(rule, model) else rule


def is_convolved(rule, model):
    formula = answer(compiled, "error", rule, model, "split")
    return formula is not None and formula.resolution > 0


def own(found, model):
    """The rules whose formula is not simply that of the model inside a wrapper."""
    inner = model.model if isinstance(model, Wrapper) and model.keeps_labels else None
    return [rule for rule in found if not inner or stated(rule, model) != stated(rule, inner)]


def stated(rule, model):
    formula = has_formula(rule, model) and answer(compiled, "error", rule, model, "split")
    return formula and formula.expr


def distinct(found):
    """One of each set of rules that decide alike."""
    return list({rule.simplest(): rule for rule in found}.values())


@even_models
def test_no_formula_has_vanished(model):
    pinned = dict(line.split(" | ", 1) for line in PAIRS.read_text(encoding="utf-8").splitlines())
    assert repr(model) in pinned, "run `python -m tests.catalog`"
    stated, limits = (
        {*filter(None, part.split("; "))} for part in pinned[repr(model)].split(" | ")
    )
    assert stated <= {*map(str, errors(model))}
    endless = (
        rule for rule in rules(model.L) if limits and has_formula(rule, model.replace(L=np.inf))
    )
    assert limits <= {*map(str, endless)}


@fewest_models
def test_every_formula_prints_as_text_as_latex_and_in_a_terminal(model):
    for formula in {answer(fe.formula, rule, model) for rule in rules(model.L)} - {None}:
        latex = sympy.latex(formula)
        assert not re.search("Dummy|Sealed|Lambda", f"{formula} {latex} {sympy.pretty(formula)}")
        assert (latex.count("{"), latex.count(r"\left")) == (
            latex.count("}"),
            latex.count(r"\right"),
        )
        assert not re.search(r"\d (\\left\. )?\d", latex), "two numbers run together"


@every_model
def test_error_and_accuracy_add_up_to_one(model):
    for ties in TIES if model.L % 2 == 0 else TIES[:1]:
        accuracies = errors(model, ties, fe.accuracy)
        for rule, error in errors(model, ties).items():
            slack = 2e-6 if is_convolved(rule, model) else 1e-10
            assert abs(error + accuracies[rule] - 1) < slack, (rule, ties)


@even_models
def test_floats_agree_with_logarithms_and_with_digits(model):
    found = errors(model)
    for rule in own(distinct(found), model):
        rel = 1e-4 if is_convolved(rule, model) else 1e-9
        assert math.exp(fe.log_error(rule, model)) == near(found[rule], rel), rule
        try:
            precise = fe.error(rule, model, digits=11)
        except ValueError as refusal:
            assert "digits are not available" in str(refusal), rule  # noqa: PT017
        else:
            assert float(precise) == near(found[rule]), rule


@every_model
def test_simulation_agrees_with_every_formula(model, monkeypatch):
    known = SimpleNamespace(error=recalled, expected_size=fe.expected_size)
    monkeypatch.setattr("fusionerr.verbs.simulate.evaluate", known)
    for ties in TIES if model.L % 2 == 0 else TIES[:1]:
        exact = [rule for rule in errors(model, ties) if not rule.approximate]
        if not exact:
            return
        checks = fe.verify(exact, model, trials=100_000, seed=0, ties=ties, false_alarm=1e-5)
        for rule, (error, _, status) in checks.items():
            assert status == "agrees" or (status == "inconclusive" and error < 3e-4), (rule, checks)


@few_models
def test_importance_sampling_agrees_with_plain_sampling_or_refuses(model):
    """Of each class of rule, the last example is tried."""
    last = {type(rule): rule for rule in rules(model.L)}.values()
    if isinstance(model, Wrapper) and model.keeps_labels and model not in FEWEST.values():
        # A rule on labels would repeat the inner model's run, draw for draw.
        last = [rule for rule in last if not isinstance(rule, LabelRule)]
    options, found = {"seed": 0, "confidence": 1 - 1e-6}, {}
    for rule in distinct(rule for rule in last if answer(fe.simulate, rule, model, trials=1)):
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "rare=True met no error")
                found[rule] = fe.simulate(rule, model, trials=10_000, rare=True, **options)
        except ValueError as refusal:
            assert "use more trials" in str(refusal), rule  # noqa: PT017
    plain = fe.simulate(list(found), model, trials=30_000, **options) if found else {}
    for rule, rare in found.items():
        assert max(rare.low, plain[rule].low) <= min(rare.high, plain[rule].high), rule
        assert rare.high - rare.low < 0.15, rule


def with_p_free(model):
    """Each distinct formula of a model in p, with its rule."""
    free = model.replace(p=None) if "p" in model.parameters else None
    found = {answer(fe.formula, rule, free): rule for rule in rules(model.L)} if free else {}
    found = {rule: expr for expr, rule in found.items() if expr is not None and expr.has(p)}
    return [(found[rule], rule, free) for rule in own(found, free)]


def differences(rule, model, at, side):
    """The first three Taylor coefficients, from a polynomial through points on one side."""
    exact = not fe.formula(rule, model).has(sympy.Lambda)
    step, digits = (Fraction(1, 10**6), 30) if exact else (Fraction(1, 500), None)
    places = [at + side * step * k for k in range(1, 8)]
    values = fe.error(
        rule, model.replace(p=places if exact else [*map(float, places)]), digits=digits
    )
    with mpmath.workdps(40):
        powers = mpmath.matrix([[(side * k) ** n for n in range(7)] for k in range(1, 8)])
        fitted = mpmath.lu_solve(powers, mpmath.matrix(values.tolist()))
        return [float(fitted[n] * step.denominator**n) for n in range(3)], 1e-12 if exact else 1e-4


@fewest_models
def test_series_and_limits_in_p_agree_with_values_next_to_the_point(model):
    # Kinks are at one half. The formulas of wrappers are long, and sympy is slow over them.
    at, side, terms = Fraction(1, 2), -1, 2 if model.lineage[1:] or model.latent else 3
    for expr, rule, free in with_p_free(model):
        try:
            series = sympy.series(expr, p, at, terms, "+-"[side < 0]).removeO()
        except NotImplementedError:
            assert expr.has(Inexact) or isinstance(model, Triangle), rule
            continue
        expected, slack = differences(rule, free, at, side)
        found = [series.diff(p, n).subs(p, at) / math.factorial(n) for n in range(terms)]
        found.append(sympy.limit(expr, p, at, "+-"[side < 0]))
        wanted = [*expected[:terms], expected[0]]
        assert sympy.lambdify((), found)() == pytest.approx(wanted, rel=slack, abs=slack), rule


@few_models
def test_the_limit_in_L_is_what_the_error_approaches(model):
    endless = "L" in model.parameters and answer(lambda: model.replace(L=math.inf))
    for rule in distinct(rules(model.L)) if endless else ():
        if (limit := answer(fe.error, rule, endless)) is not None:
            assert limit + fe.accuracy(rule, endless) == near(1), rule
            if (found := answer(fe.error, rule, model.replace(L=[11, 301]))) is not None:
                nearer, farther = abs(found - limit)[::-1]
                if nearer > max(0.9 * farther, 0.005):
                    # It takes thousands of members before several are cut in a very light tail.
                    nearer = abs(fe.error(rule, model.replace(L=30_001)) - limit)
                assert nearer <= max(0.9 * farther, 0.005), rule


@few_models
def test_a_small_accuracy_has_its_own_digits(model):
    """One minus a float would be 0 here, or right to a few digits only."""
    if "p" not in model.parameters or not (poor := answer(lambda: model.replace(p=1e-7, L=9))):
        return
    for name in {"sigma", "scale"} & poor.parameters.keys():
        poor = poor.replace(**{name: 0.05})
    for rule in own(distinct(errors(model)), model):
        is_closed = (expr := stated(rule, poor)) and not expr.has(Quadrature, Inexact)
        if is_closed and (precise := answer(fe.error, rule, poor, digits=60)) is not None:
            with mpmath.workdps(60):
                rest = float(1 - precise)
            assert fe.accuracy(rule, poor) == pytest.approx(rest, rel=1e-9, abs=1e-50), rule


@fewest_models
def test_a_search_for_a_size_agrees_with_a_scan(model):
    free = "L" in model.parameters and model.replace(L=None)
    for rule in own(distinct(errors(model)), model) if free else ():
        sizes = np.array([L for L in free.sizes[:12] if rule.fewest <= L])
        scan = answer(fe.error, rule, free.replace(L=sizes))
        if scan is None or is_convolved(rule, model):
            continue
        best = fe.best_size(rule, free, up_to=sizes[-1])
        assert scan[sizes == best] == near(scan.min()), rule
        target = min(1, np.median(scan) * (1 + 1e-6))
        assert fe.required_size(rule, free, error=target) == sizes[np.argmax(scan <= target)], rule


def follow(verb, rule, model, steps=3):
    """Ask, and do as each refusal says until there is an answer."""
    try:
        return verb(rule, model)
    except ValueError as refusal:
        ways = str(refusal).partition("; ")[2]
    assert steps, ways
    if "fe.simulate estimates it" in ways:
        return simulate(rule, model)
    if "fe.Clipped(model)" in ways:
        return follow(verb, rule, fe.Clipped(model), steps - 1)
    (other,) = re.findall(r"use '(\w+)'", ways)
    return follow(verb, other, model, steps - 1)


def simulate(rule, model):
    return fe.simulate(rule, model, trials=10).error


@even_models
@pytest.mark.parametrize("verb", [recalled, simulate], ids=["error", "simulate"])
def test_the_advice_of_a_refusal_works(verb, model):
    for rule in rules(model.L):
        assert 0 <= follow(verb, rule, model) <= 1, rule


@even_models
def test_the_endings_of_a_threshold_vote_are_those_of_fused_draws(model):
    drawn, truth = model.floats().sample(np.random.default_rng(0), 20_000)[:2]
    if drawn.ndim == 2 and model.outputs == "supports":
        drawn = drawn < 0.5
    elif drawn.ndim == 3:
        drawn = drawn.argmax(axis=-1)
    for rule in examples(fe.ThresholdVote, model.L):
        if has_formula(rule, model):
            outcome = fe.threshold_vote(model, rule.alpha)
            votes = np.where(drawn < 0, np.nan, drawn).T
            said = fe.fuse(fe.ThresholdVote(rule.alpha, -1), votes)
            seen = np.mean([said == truth, (said != truth) & (said >= 0), said < 0], axis=1)
            assert sum(outcome) == near(1)
            assert np.abs(seen - outcome).max() < 0.018, rule


@even_models
def test_a_model_that_says_its_members_are_alike_draws_them_alike(model):
    drawn = model.floats().sample(np.random.default_rng(0), 20_000).outputs
    shares = (drawn > 0.5).reshape(model.L, -1).mean(axis=1)
    assert not model.alike or np.ptp(shares) < 0.03


@even_models
def test_a_model_survives_a_pickle(model):
    assert repr(pickle.loads(pickle.dumps(model))) == repr(model)


@pytest.mark.parametrize("rule", rules(4), ids=repr)
def test_a_rule_survives_a_pickle_and_fuses_as_it_is_simulated(rule):
    assert pickle.loads(pickle.dumps(rule)) == rule
    model = fe.Clipped(fe.Normal(0.6, 0.4, 4))
    first = model.sample(np.random.default_rng(1), 20_000).outputs.T
    said = answer(fe.fuse, rule, np.stack([first, 1 - first], axis=-1), seed=0)
    if said is not None and not rule.needs_priors:
        assert abs(np.mean(said != 0) - fe.simulate(rule, model, trials=10**5, seed=0).error) < 0.02


@pytest.mark.parametrize(
    "path",
    sorted(Path(__file__).parents[1].joinpath("docs/recipes").glob("*.py")),
    ids=lambda path: path.name,
)
def test_a_recipe_is_small_and_imports_nothing_private(path):
    source = path.read_text(encoding="utf-8")
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
    ours = [node for node in imports if node.module.startswith("fusionerr")]
    assert {node.module for node in ours} == {"fusionerr.extend"}
    assert {alias.name for node in ours for alias in node.names} <= {*fe.extend.__all__}
    assert source.count("\n") < 50
