import csv
import itertools
import math
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy
from scipy import integrate, special, stats

import fusionerr as fe
from fusionerr.symbols import L, p

with Path(__file__).with_name("stopping.csv").open(encoding="utf-8") as lines:
    REFERENCE = [(row["call"], float(row["value"])) for row in csv.DictReader(lines)]

STOPS = {
    fe.FirstToLead(2): lambda a, b, remaining: a - b >= 2,
    fe.FirstTo(3): lambda a, b, remaining: a >= 3,
    # This level is met exactly at two votes to none.
    fe.UntilConfident(0.875): lambda a, b, _: special.betaincc(a + 1, b + 1, 0.5) > 0.875 - 1e-12,
    fe.UntilSettled(): lambda a, b, remaining: a - b > remaining,
}


def near(value, rel=1e-11):
    return pytest.approx(value, rel=rel, abs=0)


def enumerated(stop, chance, classes, size):
    """The error under each treatment of ties, and the size, from every sequence of votes."""
    found = dict.fromkeys(("split", "error", "correct", "size"), Fraction(0))
    for votes in itertools.product(range(classes), repeat=size):
        for taken in range(1, size + 1):
            tally = [votes[:taken].count(label) for label in range(classes)]
            *_, b, a = sorted(tally)
            if stop(a, b, size - taken):
                break
        won, mass = Fraction(tally[0] == a, tally.count(a)), chance(votes)
        for name, value in zip(found, (1 - won, won < 1, won == 0, taken), strict=True):
            found[name] += mass * value
    return found


def independent(*rows):
    return lambda votes: math.prod(
        Fraction(str(row[v])) for row, v in zip(rows, votes, strict=True)
    )


def urn(votes):
    """Beta(3, 1) accuracies: p = 3/4 and rho = 1/5."""
    right, wrong = votes.count(0), votes.count(1)
    ways = math.factorial(right + 2) * math.factorial(wrong)
    return Fraction(3 * ways, math.factorial(len(votes) + 3))


@pytest.mark.parametrize(("call", "value"), REFERENCE)
def test_reference_values(call, value):
    names = {name: getattr(fe, name) for name in fe.__all__ if name in call}
    assert eval(call, names | {"inf": math.inf}) == near(value)


@pytest.mark.parametrize("rule", STOPS, ids=str)
@pytest.mark.parametrize(
    ("model", "chance"),
    [
        (fe.Voters(0.7, 6), independent(*[(0.7, 0.3)] * 6)),
        (fe.Voters(0.75, 6, 0.2), urn),
        (fe.Uniform(0.7, 0.5, 6), independent(*[(0.7, 0.3)] * 6)),
        (
            fe.UnequalVoters([0.9, 0.2, 1, 0.6]),
            independent((0.9, 0.1), (0.2, 0.8), (1, 0), (0.6, 0.4)),
        ),
        (fe.Multiclass([0.4, 0.3, 0, 0.2, 0.1], 4), independent(*[(0.4, 0.3, 0, 0.2, 0.1)] * 4)),
    ],
    ids=lambda each: each.family if isinstance(each, fe.Model) else "",
)
def test_the_formulas_add_up_every_sequence_of_votes(rule, model, chance):
    *errors, (_, size) = enumerated(STOPS[rule], chance, model.classes, model.L).items()
    assert fe.expected_size(rule, model) == near(float(size))
    assert fe.formula(rule, model, of="expected_size").doit() == size
    for ties, error in errors:
        assert fe.error(rule, model, ties=ties) == near(float(error))
        assert fe.formula(rule, model, ties=ties, of="accuracy").doit() == 1 - error
    digits = fe.error(rule, model, digits=30)
    assert abs(sympy.Float(digits, 40) / errors[0][1] - 1) < 1e-29


def test_unequal_normal_members_vote_in_their_order():
    sigmas, biases = np.array([0.1, 0.5, 0.3, 0.2]), np.array([0, 0.1, -0.2, 0])
    right = stats.norm.sf(0.5, 0.6 + biases, sigmas)
    rule, model = fe.FirstToLead(2), fe.UnequalNormal([0.6], sigmas, biases=biases)
    found = enumerated(STOPS[rule], independent(*zip(right, 1 - right, strict=True)), 2, 4)
    assert fe.error(rule, model) == near([float(found["split"])])
    assert fe.expected_size(rule, model) == near([float(found["size"])])


def test_tails_keep_their_digits_at_the_largest_size():
    rule, odds = fe.FirstToLead(200), math.log(999)
    assert fe.log_error(rule, fe.Voters(0.999, 10_001)) == near(-200 * odds)
    assert fe.log_error(rule, fe.UnequalVoters([0.999] * 1000)) == near(-200 * odds)
    assert fe.accuracy(fe.FirstToLead(5), fe.Voters(1e-30, 101)) == near(1e-150)
    assert fe.log_error(fe.FirstToLead(3), fe.Normal(0.6, 0.001, 9)) == near(
        3 * stats.norm.logcdf(-100)
    )


def test_arrays_give_the_gamblers_ruin_at_the_ends_too():
    model = fe.Voters(np.array([0, 0.25, 0.5, 1])[:, None], [1001, math.inf])
    errors, sizes = ([[x, x] for x in xs] for xs in ([1, 27 / 28, 0.5, 0], [3, 39 / 7, 9, 3]))
    assert fe.error(fe.FirstToLead(3), model) == near(np.array(errors))
    assert fe.expected_size(fe.FirstToLead(3), model) == near(np.array(sizes))


def test_a_lead_whose_powers_underflow_has_the_gamblers_ruin():
    expected = 1 / (1 + Fraction(5001, 4999) ** 2000)
    assert fe.error(fe.FirstToLead(2000), fe.Voters(0.5001, math.inf)) == near(float(expected))


def test_the_gamblers_ruin_prints_and_cancels_as_itself():
    ruin = fe.formula(fe.FirstToLead(3), fe.Voters(L=math.inf))
    assert str(ruin) == "1/((p/(1 - p))**3 + 1)"
    assert sympy.simplify(ruin - 1 / (1 + (p / (1 - p)) ** 3)) == 0
    assert ruin.diff(p).subs(p, sympy.S.Half) == -3
    size = fe.formula(fe.FirstToLead(2), fe.Voters(L=math.inf), of="expected_size", plain=True)
    assert sympy.simplify(size - 2 / (p**2 + (1 - p) ** 2)) == 0


@pytest.mark.parametrize(
    "model",
    [
        fe.Voters(1e-14, rho=0.3),
        fe.Normal(0.1, 0.05, rho=0.1),
        fe.Population(fe.Voters(), p=np.linspace(0, 1e-5, 30)),
    ],
    ids=lambda model: model.family,
)
def test_a_small_accuracy_and_the_size_have_the_limits_that_a_large_size_shows(model):
    for verb in (fe.accuracy, fe.expected_size):
        large, limit = verb(fe.FirstToLead(3), model.replace(L=[301, math.inf]))
        assert limit == near(large)


def test_the_other_limits():
    endless = fe.Voters(0.6, math.inf)
    assert fe.error(fe.FirstTo(2), endless) == near(0.352)
    assert fe.expected_size(fe.FirstTo(2), endless) == near(2.48)
    assert fe.error(fe.UntilSettled(), endless) == 0
    assert fe.expected_size(fe.UntilSettled(), endless) == math.inf
    assert fe.exponent(fe.FirstToLead(2), fe.Voters([0.6, 1])).tolist() == [0, math.inf]
    # The mean of 1 / (p^2 + q^2) over a uniform p is pi / 2.
    uniform = fe.Population(fe.Voters(L=math.inf), p=stats.uniform())
    assert fe.expected_size(fe.FirstToLead(2), uniform) == near(math.pi)


@pytest.mark.parametrize("rho", [0.3, 1 - 1e-8])
def test_the_size_under_shared_noise_counts_the_few_items_that_divide_the_members(rho):
    def excess(z):
        q, u = special.ndtr(z), (-1 / 3 - z * math.sqrt(1 - rho)) / math.sqrt(rho)
        return (2 / (q**2 + (1 - q) ** 2) - 2) * stats.norm.pdf(u) * math.sqrt(1 / rho - 1)

    sizes = fe.expected_size(fe.FirstToLead(2), fe.Normal(0.6, 0.3, 201, [rho, 1]))
    assert sizes == near([2 + integrate.quad(excess, -9, 9, epsrel=1e-12)[0], 2])


def test_the_expression_serves_sympy():
    expr = fe.formula(fe.FirstToLead(2), fe.Voters())
    assert pickle.loads(pickle.dumps(expr)) == expr
    assert sympy.lambdify((p, L), expr)(0.6, np.array([1, 3])) == near([0.4, 0.352])
    assert expr.subs(L, 3).diff(p).expand() == 6 * p**2 - 6 * p
    assert expr.subs(L, 9).series(p, 0, 3).removeO() == 1 - p**2
    assert r"N_{r,w} {p}^{r}" in sympy.latex(expr)
    with pytest.raises(NotImplementedError):
        sympy.limit(expr.subs(p, sympy.Rational(3, 5)), L, sympy.oo)
    a, b, c = sympy.symbols("a b c")
    size = fe.formula(fe.FirstTo(2), fe.UnequalVoters([a, b, c]), of="expected_size")
    assert size == (2 + a * (1 - b) + b * (1 - a)).expand()


def test_any_other_rule_takes_every_vote():
    assert fe.expected_size("median", fe.Normal(0.6, 0.3, [3, 8], 0.2)).tolist() == [3, 8]


@pytest.mark.parametrize(
    ("rule", "model", "message"),
    [
        (fe.FirstToLead(3), fe.Voters(0.6, 10_002), "at most 10,001.*fe.simulate"),
        (fe.FirstToLead(3), fe.Multiclass([0.5, 0.3, 0.2], 400), "at most 320.*fe.simulate"),
        (fe.FirstTo(3), fe.Multiclass([0.0005] * 2000, 3), "more than 1,000 classes"),
        (fe.FirstTo(3), fe.OpenAnswers(0.5, 0.3, 9), "no formula.*fe.simulate"),
        (fe.FirstTo(3), fe.Normal(0.6, 0.3, 3, -0.1), "a negative rho"),
        (fe.UntilConfident(0.9), fe.Voters(0.6, math.inf), "no formula for the limit"),
        (fe.FirstToLead(3), fe.Voters(0.6, math.inf, 1e-6), "a rho between"),
    ],
)
@pytest.mark.parametrize("verb", [fe.error, fe.expected_size])
def test_what_is_out_of_reach_is_refused(verb, rule, model, message):
    with pytest.raises(ValueError, match=message):
        verb(rule, model)


def test_the_searches_know_that_stopping_sets_a_floor():
    assert fe.required_size(fe.FirstToLead(2), fe.Voters(0.6), error=0.36) == 3
    with pytest.raises(fe.Unreachable) as refusal:
        fe.required_size(fe.FirstToLead(2), fe.Voters(0.6), error=0.3)
    assert refusal.value.floor == near(4 / 13)
    assert fe.solve_for(fe.FirstToLead(2), fe.Voters(L=math.inf), error=0.1) == near(0.75)
    assert fe.best_size(fe.FirstTo(4), fe.Voters(0.6)) == 7
    assert fe.best_size(fe.FirstToLead(2), fe.Voters(0.6)) == math.inf
    sizes = fe.best_size(fe.UntilConfident(0.95), fe.Voters([0.499, 0.5, 0.51]))
    assert sizes.tolist() == [1, 1, math.inf]


@pytest.mark.parametrize("rule", [fe.FirstToLead(4), fe.UntilConfident(0.95), fe.FirstTo(10)])
def test_a_target_that_is_met_past_the_limit_on_L_is_not_called_unreachable(rule):
    model = fe.Multiclass([0.55] + [0.05] * 9)
    assert fe.simulate(rule, model.replace(L=40), trials=20_000, seed=0).high < 0.01
    with pytest.raises(fe.Refusal, match="takes more than 12 members"):
        fe.required_size(rule, model, error=0.01)


def test_the_floor_holds_past_the_limit_on_L():
    rule, model = fe.FirstToLead(3), fe.Multiclass([0.5, 0.3, 0.1, 0.05, 0.03, 0.02])
    with pytest.raises(fe.Unreachable, match="at least") as refusal:
        fe.required_size(rule, model, error=0.001)
    assert (
        0.1
        < refusal.value.floor
        < fe.simulate(rule, model.replace(L=80), trials=50_000, seed=0).low
    )


@pytest.mark.parametrize(
    ("rule", "model"),
    [
        (fe.FirstToLead(8), fe.Multiclass([0.25, 0.26] + [0.07] * 7)),
        (fe.UntilConfident(0.999), fe.Mixture([fe.Voters(0.51), fe.Voters(0.499)])),
    ],
)
def test_an_error_that_turns_past_the_limit_on_L_is_not_said_to_keep_falling(rule, model):
    with pytest.raises(fe.Refusal, match="may be least past"):
        fe.best_size(rule, model)


def test_without_a_limit_the_searches_claim_no_floor_that_more_votes_could_break():
    rule = fe.UntilConfident(0.95)
    assert fe.best_size(rule, fe.Voters(0.9), up_to=200) == 199
    with pytest.raises(ValueError, match="takes more than 10,001"):
        fe.required_size(rule, fe.Voters(0.50001), error=0.49)


@pytest.mark.parametrize("rho", [0, 0.2])
@pytest.mark.parametrize(
    "rule", [fe.UntilConfident(0.9), fe.FirstTo(4), fe.UntilSettled()], ids=str
)
def test_sizes_that_share_a_walk_agree_with_the_exact_fraction_at_each(rule, rho):
    sizes = [1, 2, 5, 6, 7, 30, 41]
    for verb, of in ((fe.error, "error"), (fe.expected_size, "expected_size")):
        expected = [float(fe.formula(rule, fe.Voters(0.7, L, rho), of=of).doit()) for L in sizes]
        assert verb(rule, fe.Voters(0.7, sizes, rho)) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("lead", [2000, 10_001])
def test_a_long_lead_takes_the_votes_of_walds_identity(lead):
    # A wrong lead this long has a probability below 1e-350, so the walk only drifts.
    model = fe.Voters([0.5, 0.6, 0.2], math.inf)
    expected = [lead**2, lead / 0.2, lead / 0.6]
    assert fe.expected_size(fe.FirstToLead(lead), model) == pytest.approx(expected, rel=1e-12)
    precise = fe.expected_size(fe.FirstToLead(lead), model.replace(p=0.6), digits=30)
    assert abs(precise - 5 * lead) < 1e-24


def test_the_size_under_a_long_lead_is_not_written_out_and_says_why():
    with pytest.raises(fe.Refusal, match=r"mean number of votes .* lead of 2,000"):
        fe.formula(fe.FirstToLead(2000), fe.Voters(L=math.inf), of="expected_size", plain=True)
