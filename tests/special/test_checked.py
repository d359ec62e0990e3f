"""What scipy says of a distribution is checked before `Noise` believes it."""

import math
import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from mpmath import mp
from scipy import integrate, special, stats

import fusionerr as fe
from benchmarks.accuracy.references.histogram import Histogram
from fusionerr.special.checked import CheckedDistribution
from fusionerr.special.scipy_adapter import quietly

COUNTS = [10, 0, 1, 0, 1, 0, 10]
EDGES = ["-.433", "-.4329", "-.41", "-.4099", "-.269", "-.2689", "-.205", "-.2049"]


def near(value, rel=1e-9):
    return pytest.approx(value, rel=rel, abs=0)


def defined(**functions):
    """A user's own distribution, from `pdf`, `cdf` and so on."""
    methods = {f"_{name}": _method(f) for name, f in functions.items()}
    return type("own", (stats.rv_continuous,), methods)(name="own")


def _method(function):
    return lambda _, x: function(x)


def bell(x):
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


# Mass that an integral could miss


@pytest.mark.parametrize(
    ("rule", "p"), [("median", "0.8"), ("minimum", "0.8"), ("average", "0.82")]
)
def test_narrow_bins_keep_their_mass(rule, p):
    noise = stats.rv_histogram((COUNTS, list(map(float, EDGES))), density=False)()
    exact = getattr(Histogram(COUNTS, list(map(Fraction, EDGES))), rule)
    expected = float(exact(Fraction(1, 2) - Fraction(p), 4))
    assert fe.error(rule, fe.Noise(noise, float(p), 4)) == near(expected)


@pytest.mark.parametrize("rule", ["minimum", "median", "average"])
def test_bins_a_millionth_wide_are_answered_on_their_edges(rule):
    counts, edges = [1, 0, 10**6, 0, 10], ["-.3", "-.299999", "-.1", "-.099999", ".1", ".100001"]
    noise = stats.rv_histogram((counts, list(map(float, edges))), density=False)
    exact = getattr(Histogram(counts, list(map(Fraction, edges))), rule)
    for p in ("0.6", "0.5999995"):
        expected = float(1 - exact(Fraction(1, 2) - Fraction(p), 4))
        assert fe.accuracy(rule, fe.Noise(noise, float(p), 4)) == near(expected)


def test_a_faint_last_bin_keeps_its_mass_beside_a_narrow_one():
    noise = stats.rv_histogram(([1e6, 1, 1e-9], [-0.3, -0.2999999, 0.1, 0.2]), density=False)
    assert fe.accuracy("single", fe.Noise(noise, 0.35, 1)) == near(0.5e-9 / (1e6 + 1))


@pytest.mark.parametrize("rule", ["minimum", "average"])
def test_a_thousand_bins_of_float32_are_answered(rule):
    half = np.random.default_rng(0).integers(0, 5, 500)
    edges = np.arange(-500, 501, dtype=np.float32) / 1024
    noise = stats.rv_histogram((np.append(half, half[::-1]).astype(np.float32), edges))
    assert fe.error(rule, fe.Noise(noise, 0.5, 3)) == near(0.5, 1e-7 if rule == "average" else 1e-9)


@pytest.mark.parametrize(
    "noise", [stats.norm(0, 1e-17), stats.norm(0, 1e200), stats.t(0.07), stats.dweibull(0.3)]
)
def test_a_symmetric_noise_at_one_half_errs_half_the_time_on_any_scale(noise):
    assert fe.error("minimum", fe.Noise(noise, 0.5, [3, 1001])) == near([0.5, 0.5])


def test_a_spike_that_only_the_cdf_shows_is_counted():
    noise = defined(
        pdf=lambda x: 0.9 * bell(x) + 0.1 * bell((x + 0.234) / 1e-7) / 1e-7,
        cdf=lambda x: 0.9 * special.ndtr(x) + 0.1 * special.ndtr((x + 0.234) / 1e-7),
    )
    # Two draws sum to less than -0.2: both from the bell, one of them, or neither.
    expected = 0.81 * special.ndtr(-0.2 / math.sqrt(2)) + 0.18 * special.ndtr(0.034) + 0.01
    assert fe.error("minimum", fe.Noise(noise, 0.6, 2)) == near(expected)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (fe.Noise(stats.t(0.02, scale=0.1), 0.5, 1001), "it rests on a scipy.stats distribution"),
        (fe.Noise(stats.norm(-0.2, 1e-17), 0.7, 3), "its cdf jumps from one float to the next"),
    ],
)
def test_mass_that_floats_cannot_place_is_refused(model, reason):
    with pytest.raises(ValueError, match=f"to the promised accuracy: {reason}"):
        fe.error("minimum", model)


# A cdf that is wrong


def test_a_von_mises_is_cut_to_one_turn():
    assert fe.error("single", fe.Noise(stats.vonmises(2, scale=0.05), 0.8, 3)) == 0
    mass = integrate.quad(lambda x: math.exp(2 * math.cos(x)), -math.pi, -1.5)[0]
    found = fe.error("single", fe.Noise(stats.vonmises(2, scale=0.2), 0.8, 3))
    assert found == near(mass / (2 * math.pi * special.i0(2)))


@pytest.mark.parametrize("noise", [stats.wrapcauchy(0.5, -0.3, 0.1), stats.vonmises(1, 3, 2)])
def test_a_circular_noise_is_drawn_where_it_was_put(noise):
    drawn = CheckedDistribution(noise).draw(np.random.default_rng(0), (2000,))
    assert stats.kstest(drawn, noise.cdf).pvalue > 1e-4


def test_a_cdf_whose_quadrature_misses_the_peak_is_replaced():
    assert fe.accuracy("vote", fe.Noise(stats.norminvgauss(1, 0, scale=0.002), 0.7, 3)) == 1


def test_a_tail_that_is_a_difference_from_one_is_integrated():
    assert fe.accuracy("single", fe.Noise(stats.triang(0.4, scale=0.5), 2**-21, 1)) == near(
        2**-40 / 0.6
    )
    p = np.linspace(0, 0.45, 1000)
    found = fe.accuracy("single", fe.Noise(defined(pdf=bell, cdf=special.ndtr)(scale=0.02), p, 1))
    assert found == near(special.ndtr((p - 0.5) / 0.02))


@pytest.mark.parametrize(("alpha", "x"), [(1.5, 0.002), (1.003, 0.4)])
def test_a_stable_cdf_is_right_next_to_0_and_for_an_alpha_near_1(alpha, x):
    found = fe.error("single", fe.Noise(stats.levy_stable(alpha, 0), 0.5 + x, 1))
    wave = integrate.quad(lambda t: math.exp(-(t**alpha)) * math.sin(x * t) / t, 0, 40)[0]
    assert found == near(0.5 - wave / math.pi)


def test_a_stable_tail_follows_its_power_law():
    found = fe.error("single", fe.Noise(stats.levy_stable(1.5, 0, scale=1e-9), 0.9, 1))
    assert found == near(4e8**-1.5 / math.sqrt(8 * math.pi))


def test_a_one_sided_stable_noise_is_levys():
    model = fe.Noise(stats.levy_stable(0.5, 1, -0.25, 0.125), 0.75 - 2**-14, 1)
    assert fe.log_error("single", model) == near(math.log(2) + special.log_ndtr(-(2**5.5)))
    assert fe.error("single", model.replace(p=0.8)) == 0


@pytest.mark.parametrize(
    ("functions", "reason"),
    [
        ({"pdf": lambda x: 2 * bell(x), "cdf": lambda x: 2 * special.ndtr(x)}, "leaves"),
        ({"pdf": lambda x: 0.9 * bell(x), "cdf": lambda x: 0.9 * special.ndtr(x)}, "total mass"),
        ({"pdf": bell, "cdf": lambda x: special.ndtr(x / 2)}, "not the integral"),
        ({"pdf": lambda x: 2 * bell(x), "cdf": special.ndtr, "sf": special.ndtr}, "sum to 1"),
    ],
)
def test_a_distribution_that_contradicts_itself_is_refused(functions, reason):
    with pytest.raises(ValueError, match=f"cannot be trusted: .*{reason}"):
        fe.error("vote", fe.Noise(defined(**functions), 0.6, 3))


def test_a_variance_that_the_tail_rules_out_is_not_believed():
    with pytest.raises(fe.NoFormula, match="variance"):
        fe.error("average_clt", fe.Noise(stats.invweibull(0.4), 0.7, 5))


# Underflow


def test_a_logarithm_that_underflows_comes_from_the_log_density():
    model = fe.Noise(stats.dgamma(1, scale=0.0002), 0.7, 4)
    assert fe.log_error("single", model) == near(-1000 - math.log(2), 1e-13)
    assert fe.log_error("median", model) == near(fe.log_error("median", fe.Laplace(0.7, 0.0002, 4)))


@pytest.mark.parametrize("rule", ["vote", "minimum", "median"])
def test_where_the_density_underflows_too_the_error_is_0_and_its_logarithm_is_refused(rule):
    noise = defined(pdf=bell, cdf=special.ndtr, ppf=special.ndtri)(scale=0.001)
    model = fe.Noise(noise, 0.7, 4)
    assert (fe.error(rule, model), fe.accuracy(rule, model)) == (0, 1)
    with pytest.raises(ValueError, match=r"log_error of .* cannot be computed"):
        fe.log_error(rule, model)


@pytest.mark.parametrize(
    "noise",
    [
        stats.pearson3(0.1, scale=0.01),
        stats.rv_histogram(([0, 1], [-0.5, -0.1, 0.3])),
        defined(pdf=lambda x: 2.5 * (abs(x) < 0.2), cdf=lambda x: np.clip(2.5 * x + 0.5, 0, 1)),
    ],
)
def test_an_end_that_is_not_declared_is_no_underflow(noise):
    assert fe.log_error("vote", fe.Noise(noise, 0.8, 3)) == -np.inf


def test_a_density_that_cancels_to_0_has_no_end_there():
    noise = defined(pdf=lambda x: special.expit(x) * (1 - special.expit(x)), cdf=special.expit)
    with pytest.raises(ValueError, match="cannot be computed"):
        fe.accuracy("single", fe.Noise(noise(-0.4, 0.004), 0.7, 1))


# Edges typed in decimals


@pytest.mark.parametrize("rule", ["single", "minimum", "median", "average"])
def test_an_edge_typed_in_decimals_is_the_edge(rule):
    assert fe.error(rule, fe.Noise(stats.gamma(0.05, loc=-0.2), 0.7, 4)) == 0
    assert fe.accuracy(rule, fe.Noise(stats.beta(2, 0.05, -0.1, 0.3), 0.3, 4)) == 0


def test_so_is_a_pole_in_the_middle_but_not_the_float_next_to_it():
    assert fe.error("single", fe.Noise(stats.dgamma(0.05, loc=-0.2), 0.7, 1)) == 0.5
    assert fe.error("single", fe.Noise(stats.gamma(0.05, loc=-0.2), np.nextafter(0.7, 0), 1)) > 0.1


# A quantile that is wrong


def test_rare_errors_do_not_rest_on_a_quantile_that_fails_in_the_tail():
    with mp.workdps(50):
        expected = float(mp.quad(lambda x: 2 * mp.npdf(x) * mp.ncdf(2 * x), [-9, -6, -5.3, -5]))
    model = fe.Noise(stats.skewnorm(2, scale=0.08), 0.9, 1)
    found = fe.simulate("single", model, rare=True, trials=10_000, seed=0)
    assert found.error == near(expected, 0.05)


def test_plain_draws_do_not_either():
    noise = defined(pdf=bell, cdf=special.ndtr, ppf=lambda u: 1.2 * special.ndtri(u))
    drawn = CheckedDistribution(noise).draw(np.random.default_rng(0), (1000,))
    expected = special.ndtri(np.random.default_rng(0).random(1000))
    assert drawn == pytest.approx(expected, abs=1e-8)


# Identity


def test_distributions_that_print_alike_are_told_apart(monkeypatch):
    models = []
    for parameterization in ("S1", "S0"):
        monkeypatch.setattr(stats.levy_stable, "parameterization", parameterization, raising=False)
        models.append(fe.Noise(stats.levy_stable(1.5, 0.9, scale=0.1), 0.7, 1))
    models += [fe.Noise(stats.norm(0, scale), 0.7, 1) for scale in (np.float32(0.1), 0.1)]
    for model in models:
        assert fe.error("single", model) == near(model.distribution.cdf(0.5 - 0.7), 1e-12)


def test_a_later_change_to_a_distribution_does_not_reach_its_formulas():
    frozen = stats.norm(scale=0.123)
    fe.error("single", fe.Noise(frozen, 0.7, 1))
    frozen.kwds["scale"] = 5
    found = fe.error("single", fe.Noise(stats.norm(scale=0.123), 0.7, 1))
    assert found == near(special.ndtr(-0.2 / 0.123))


# The newer interface


@pytest.mark.parametrize("rule", ["vote", "minimum", "median", "average", "average_clt"])
def test_the_newer_distributions_give_what_the_classic_ones_do(rule):
    gamma = stats.make_distribution(stats.gamma)
    for own, twin in [
        (stats.Normal(sigma=0.3), stats.norm(0, 0.3)),
        (0.2 * stats.truncate(stats.Normal(), -2, 1), stats.truncnorm(-2, 1, scale=0.2)),
        (0.1 * gamma(a=2) - 0.3, stats.gamma(2, -0.3, 0.1)),
    ]:
        found, expected = (fe.error(rule, fe.Noise(each, 0.6, 4)) for each in (own, twin))
        assert found == near(expected, 1e-7 if rule == "average" else 1e-9)


def test_two_humped_noise_favours_the_extremes_and_not_the_vote():
    humps = stats.Mixture([stats.Normal(mu=-0.2, sigma=0.05), stats.Normal(mu=0.2, sigma=0.05)])
    model = fe.Noise(humps, 0.6, 9)
    # With k members on the upper hump, the average is normal.
    k = np.arange(10)
    average = stats.binom.pmf(k, 9, 0.5) @ special.ndtr((-0.1 - 0.2 * (2 * k - 9) / 9) * 3 / 0.05)
    vote = stats.binom.sf(4, 9, (special.ndtr(2) + special.ndtr(-6)) / 2)
    assert fe.error("average", model) == near(average, 1e-6)
    assert fe.error("vote", model) == near(vote)
    assert fe.error("minimum", model) < average < vote
    assert fe.verify("minimum", model, trials=100_000, seed=0).status == "agrees"


def test_a_narrow_and_faint_component_is_seen():
    parts = [stats.Normal(sigma=0.01), stats.Normal(mu=-0.35, sigma=1e-5)]
    model = fe.Noise(stats.Mixture(parts, weights=[1 - 1e-13, 1e-13]), 0.6, 2)
    assert fe.error("minimum", model) == near(2e-13)


def test_a_newer_normal_keeps_its_parameters_through_a_pickle():
    model = fe.Noise(2 * stats.Normal(mu=0.05, sigma=0.1), 0.7, 1)
    copy = pickle.loads(pickle.dumps(model))
    assert copy == model
    assert copy.distribution.cdf(-0.2) == near(special.ndtr(-1.5))


def test_the_newer_distributions_are_checked_like_the_others():
    with pytest.raises(ValueError, match="one value"):
        fe.Noise(stats.Normal(sigma=[1, 2]))
    with pytest.raises(ValueError, match="does not allow"):
        fe.Noise(stats.Normal(sigma=-1))
    with pytest.raises(TypeError, match="frozen continuous"):
        fe.Noise(stats.Normal)


# Threads


def test_four_threads_give_what_one_does_and_leave_the_filters():
    def noisy(x):
        warnings.warn("far out", RuntimeWarning, stacklevel=1)
        return special.ndtr(x)

    noise = defined(pdf=bell, cdf=noisy, ppf=special.ndtri)
    models = [fe.Noise(noise(scale=scale), 0.7, 4) for scale in (0.05, 0.1, 0.2, 0.3)] * 2
    before, interval = list(warnings.filters), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda model: fe.error("median", model), models))
    finally:
        sys.setswitchinterval(interval)
    assert warnings.filters == before
    assert found == [fe.error("median", model) for model in models]
    assert found[:4] == near(fe.error("median", fe.Normal(0.7, [0.05, 0.1, 0.2, 0.3], 4)))


def test_a_quiet_call_leaves_other_threads_their_warnings():
    def call():
        warnings.warn("unheard", RuntimeWarning, stacklevel=1)
        with ThreadPoolExecutor(1) as pool, pytest.raises(RuntimeWarning):
            pool.submit(warnings.warn, "heard", RuntimeWarning).result()

    quietly(call)


def test_a_stable_noise_with_alpha_1_takes_a_single_point():
    # Gil-Pelaez's integral of its characteristic function, in mpmath.
    model = fe.Noise(stats.levy_stable(1, 0.5, loc=2), 0.5, 1)
    assert fe.error("single", model) == near(0.07501120374758252)


def test_a_distribution_that_scipy_only_approximates_is_refused():
    with pytest.raises(fe.Refusal, match="only approximates kstwo"):
        fe.Noise(stats.kstwo(200), 0.45, 3)
