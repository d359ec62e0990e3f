import pickle

import numpy as np
import pytest
from scipy import stats

import fusionerr as fe


def drawn(model, items):
    """A report on a model's own draws."""
    outputs = model.floats().sample(np.random.default_rng(0), items).outputs
    return fe.analyze(outputs.T.astype(int), [0] * items, missing=-1)


def standard_error(report):
    error = report.errors["vote"]
    return (error * (1 - error) / report.items) ** 0.5


@pytest.mark.parametrize(
    "source",
    [
        fe.Voters(0.7, 15, 0.2),
        fe.OpenAnswers(0.5, 0.3, 15, 0.3, 0.4),
        fe.Multiclass([0.4, 0.2, 0.2, 0.2], 15),
        fe.Mixture([fe.OpenAnswers(0.9, 0.2), fe.OpenAnswers(0.2, 0.8)], [0.7, 0.3], 15),
    ],
    ids=lambda model: model.family,
)
def test_the_model_follows_the_curve_and_then_the_source_of_the_votes(source):
    report, sizes = drawn(source, 2000), range(1, 16)
    gaps = fe.error("vote", report.model.replace(L=sizes)) - [report.curve(L).error for L in sizes]
    assert abs(gaps).max() < 1.5 * standard_error(report)
    beyond = [fe.error("vote", model.replace(L=60)) for model in (report.model, source)]
    assert beyond[0] == pytest.approx(beyond[1], abs=0.03)


def test_the_model_is_public_brief_and_survives_a_pickle():
    report = drawn(fe.OpenAnswers(0.5, 0.3, 6, 0.3, 0.1), 300)
    model = pickle.loads(pickle.dumps(report.model))
    assert model == report.model == pickle.loads(pickle.dumps(report)).model
    assert (type(model), model.L) == (fe.Mixture, 6)
    assert len(repr(model)) < 80
    assert fe.verify(["vote", "majority"], model, trials=20_000, seed=0).passed


def test_the_report_shows_the_model_with_each_item_at_its_own_size():
    report = fe.analyze([list("aab"), list("abc"), list("aaaba"), list("bbaca")] * 5, ["a"] * 20)
    record = report.to_dict(L=[4, 9], combiners=False)
    at = dict(zip((3, 4, 5), fe.error("vote", report.model.replace(L=[3, 4, 5])), strict=True))
    assert record["model"]["vote"] == pytest.approx((at[3] + at[5]) / 2)
    assert [point["model"] for point in record["curve"]] == [
        pytest.approx((at[3] + at[4]) / 2),
        None,
    ]
    assert "model's vote" in f"{report:details}"
    assert "needs two classes" not in f"{report:details}"


@pytest.mark.filterwarnings("ignore:no vote ever equals")
@pytest.mark.parametrize(
    ("votes", "error"),
    [([[1] * 5] * 40, 0), ([[0, 0, 2, None]] * 40, 1), ([[0], [1], [2], [1]] * 10, 0.5)],
    ids=["all right", "all wrong", "one member"],
)
def test_votes_without_variety_have_a_model(votes, error):
    assert fe.error("vote", fe.analyze(votes, [1] * 40).model) == pytest.approx(error, abs=0.01)


def test_the_printed_report_does_not_wait_for_a_long_plurality():
    record = fe.analyze([[0] * 200 + [1] * 50 + [2] * 50], [0]).to_dict(L=[1])
    assert record["model"] is record["curve"][0]["model"] is None
    assert "Report.model" in record["left_out"]["model"]


@pytest.fixture(scope="module")
def profiles():
    """Normal noise about a lead that is uniform over the items, and a class that never wins."""
    rng = np.random.default_rng(0)
    first = np.linspace(0.48, 0.58, 3000)[:, None] + 0.06 * rng.standard_normal((3000, 12))
    return np.stack([first, 1 - first, 0 * first], axis=2)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_soft_model_predicts_the_average_of_more_members(profiles, classes):
    report = fe.analyze(profiles[:, :, :classes], [0] * 3000, classes=range(classes))
    sizes, leads = np.array([9, 12, 30]), np.linspace(-0.1, 0.4, 1001)[:, None]
    expected = stats.norm.cdf(-leads * np.sqrt(sizes) / 0.3).mean(axis=0)
    model = pickle.loads(pickle.dumps(report.soft_model))
    assert (model.L, model.classes) == (12, classes)
    assert fe.error("average", model.replace(L=sizes)) == pytest.approx(expected, abs=0.015)


def test_the_soft_model_does_not_depend_on_the_order_of_rows_or_members(profiles):
    one, other = (
        fe.analyze(each, [0] * 200, classes=[0, 1]).soft_model
        for each in (profiles[:200, :, :2], profiles[199::-1, ::-1, :2])
    )
    assert fe.error("average", one) == pytest.approx(fe.error("average", other), rel=1e-9)


def test_members_that_all_say_the_same_gain_nothing():
    profiles = np.repeat([[[0.9, 0.1]], [[1, 0]], [[0.3, 0.7]], [[0.5, 0.5]]], 5, axis=1)
    model = fe.analyze(profiles, [0] * 4, classes=[0, 1]).soft_model
    assert fe.error("average", model.replace(L=[1, 99])) == pytest.approx([3 / 8] * 2)


@pytest.mark.parametrize(
    ("outputs", "reason"), [([[0, 1], [1, 1]], "profiles"), (np.eye(2)[:, None], "two members")]
)
def test_a_soft_model_that_cannot_be_made_says_why(outputs, reason):
    with pytest.raises(ValueError, match=f"no soft model: .*{reason}"):
        _ = fe.analyze(outputs, [0, 1]).soft_model
