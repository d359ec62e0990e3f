import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

from fusionerr.combiners import RegressionCombiner, softmax

N, L, C = 24, 2, 3
RNG = np.random.default_rng(0)
Y = np.arange(N) % C
PROFILES = softmax(RNG.normal(size=(N, L, C)) + [[1], [2]] * np.eye(C)[Y][:, None])
SIGNS = 2 * np.eye(C)[Y] - 1


def supports(weights, intercept):
    """Eqs. 5.44 to 5.46, class by class."""
    columns = {
        1: lambda j: PROFILES[:, :, j] @ weights,
        2: lambda j: PROFILES[:, :, j] @ weights[j],
        3: lambda j: (PROFILES * weights[j].T).sum(axis=(1, 2)),
    }
    return np.column_stack([columns[weights.ndim](j) for j in range(C)]) + intercept


def objective(loss, mu, weights, l1, l2):
    losses = {
        "square": (mu - (SIGNS + 1) / 2) ** 2,
        "hinge": np.maximum(1 - SIGNS * mu, 0),
        "logistic": np.logaddexp(0, -SIGNS * mu) / np.log(2),
    }
    return losses[loss].sum() + l1 * np.abs(weights).sum() + l2 * (weights**2).sum()


def least(loss, shape, l1, l2):
    """The least objective, by a general solver, with each kink turned into a constraint."""
    size = int(np.prod(shape))
    design = np.transpose([supports(unit.reshape(shape), 0).ravel() for unit in np.eye(size)])
    signs = SIGNS.ravel()
    slack = N * C * (loss == "hinge")

    def value(x):
        w, linear = x[:size] - x[size : 2 * size], l1 * x[: 2 * size].sum() + x[2 * size :].sum()
        fit = 0 if slack else objective(loss, (design @ w).reshape(N, C), w, 0, 0)
        return fit + linear + l2 * w @ w

    margins = np.hstack([signs[:, None] * design, -signs[:, None] * design, np.eye(N * C)])
    above = {"type": "ineq", "fun": lambda x: margins @ x - 1, "jac": lambda x: margins}
    start = np.ones(2 * size + slack)
    return minimize(
        value,
        start,
        method="SLSQP",
        bounds=[(0, None)] * len(start),
        constraints=[above] * bool(slack),
    ).fun


@pytest.mark.parametrize(
    ("weights", "shape"), [("member", (L,)), ("class", (C, L)), ("full", (C, C, L))]
)
@pytest.mark.parametrize("loss", ["square", "hinge", "logistic"])
@pytest.mark.parametrize(("penalty", "ratio"), [("ridge", 0), ("lasso", 1), ("elastic_net", 0.3)])
def test_the_weights_minimise_the_stated_objective(weights, shape, loss, penalty, ratio):
    combiner = RegressionCombiner(
        weights=weights, loss=loss, penalty=penalty, alpha=0.7, l1_ratio=0.3, fit_intercept=False
    ).fit(PROFILES, Y)
    assert combiner.weights_.shape == shape
    mu, l1, l2 = supports(combiner.weights_, 0), 0.7 * ratio, 0.7 * (1 - ratio)
    assert_allclose(combiner.decision_function(PROFILES), mu, atol=1e-12)
    reached = objective(loss, mu, combiner.weights_, l1, l2)
    assert reached == pytest.approx(least(loss, shape, l1, l2), rel=1e-4)


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
def test_the_hinge_loss_under_a_faint_lasso_finds_the_widest_margin(l1_ratio):
    # Supports of 0.6 and 0.8 reach -1 and 1 with a slope of 10 and an intercept of -7.
    profiles, y = [[[1 - x, x]] for x in (0.1, 0.6, 0.8, 0.9)], [0, 0, 1, 1]
    combiner = RegressionCombiner(
        weights="class", loss="hinge", penalty="elastic_net", alpha=1e-3, l1_ratio=l1_ratio
    ).fit(profiles, y, sample_weight=[1, 2, 3, 0])
    assert_allclose(combiner.weights_, [[10], [10]], rtol=1e-4)
    assert_allclose(combiner.intercept_, [-3, -7], rtol=1e-4)


@pytest.mark.parametrize("alpha", [0, 0.5])
def test_ridge_solves_the_normal_equations_with_a_free_intercept(alpha):
    X = np.column_stack([PROFILES.reshape(N, -1), np.ones(N)])
    solution = (
        np.linalg.pinv(X.T @ X + alpha * np.diag([1] * L * C + [0]), 1e-12) @ X.T @ np.eye(C)[Y]
    )
    combiner = RegressionCombiner(alpha=alpha).fit(PROFILES, Y)
    assert_allclose(combiner.support(PROFILES), X @ solution, atol=1e-9)
    assert_allclose(supports(combiner.weights_, combiner.intercept_), X @ solution, atol=1e-9)


def test_only_the_logistic_loss_gives_probabilities():
    assert not hasattr(RegressionCombiner(), "predict_proba")
    combiner = RegressionCombiner(loss="logistic").fit(PROFILES, Y)
    chances = expit(combiner.support(PROFILES))
    assert_allclose(combiner.predict_proba(PROFILES), chances / chances.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 2]}, "weights must be 'member', 'class' or 'full'"),
        ({"loss": "log"}, "loss must be 'square', 'hinge' or 'logistic', got 'log'"),
        ({"penalty": "l3"}, "penalty must be 'ridge', 'lasso' or 'elastic_net'"),
        ({"alpha": -1}, "alpha must be finite and not negative"),
        ({"l1_ratio": 2}, "l1_ratio must be from 0 to 1, got 2"),
        ({"loss": "hinge", "alpha": 0}, "alpha must be positive"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        RegressionCombiner(**options).fit(PROFILES, Y)


@pytest.mark.filterwarnings("error")
def test_the_hinge_loss_converges_under_a_faint_elastic_net():
    options = {"loss": "hinge", "penalty": "elastic_net", "alpha": 0.01, "l1_ratio": 0.9}
    combiner = RegressionCombiner(weights="class", fit_intercept=False, **options).fit(PROFILES, Y)
    reached = objective("hinge", combiner.support(PROFILES), combiner.weights_, 0.009, 0.001)
    assert reached == pytest.approx(least("hinge", (C, L), 0.009, 0.001), rel=1e-5)


def test_the_lasso_keeps_one_of_two_supports_that_sum_to_1():
    y = np.arange(200) % 2
    profiles = softmax(np.random.default_rng(0).normal(size=(200, 4, 2)) + np.eye(2)[y][:, None])
    weights = RegressionCombiner(loss="hinge", penalty="lasso").fit(profiles, y).weights_
    assert np.count_nonzero(weights, axis=1).tolist() == [[1] * 4] * 2


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_only_the_ratio_of_alpha_to_the_items_weights_matters(loss):
    fits = [
        RegressionCombiner(loss=loss, penalty="elastic_net", alpha=unit).fit(PROFILES, Y, unit)
        for unit in (1, 2.0**-30)
    ]
    assert_allclose(fits[1].weights_, fits[0].weights_, atol=1e-4)
