"""`of=` in `simulate` and `verify`."""

import pytest
from scipy import stats

import fusionerr as fe

SOFT = [
    fe.Normal(0.4, 0.3, 4),
    fe.Clipped(fe.Mixture([fe.Normal(0.9, 0.5), fe.Uniform(0.35, 0.4)], L=3)),
    fe.Population(fe.Normal(sigma=0.4, L=3), p=stats.beta(2, 2)),
    fe.SoftMulticlass([0.3, 0.5, 0.2], fe.Normal(sigma=0.3, L=3)),
]


@pytest.mark.parametrize("of", ["accuracy", "misclassification", "added_error"])
@pytest.mark.parametrize("model", SOFT, ids=repr)
def test_each_quantity_agrees_with_its_formula(model, of):
    checks = fe.verify(["single", "vote"], model, of=of, trials=50_000, seed=0)
    for rule, check in checks.items():
        assert check.status == "agrees"
        assert check.exact == getattr(fe, of)(rule, model)
        assert check.estimate.high - check.estimate.low < 0.01


def test_the_mean_size_has_an_interval():
    # Two votes are taken where they agree, and otherwise three.
    size = fe.simulate(fe.FirstTo(2), fe.Voters(0.7, 3), of="expected_size", trials=10**5, seed=0)
    assert 2.4 < size.low < 2 + 2 * 0.7 * 0.3 < size.high < 2.44
    assert size.error == size.size


@pytest.mark.parametrize("of", ["accuracy", "added_error", "expected_size"])
def test_a_wrong_formula_disagrees(of, monkeypatch):
    right = getattr(fe, of)
    monkeypatch.setattr(f"fusionerr.verbs.evaluate.{of}", lambda *a, **k: 0.9 * right(*a, **k))
    assert fe.verify("vote", SOFT[0], of=of, trials=10**5, seed=0).status == "disagrees"


@pytest.mark.parametrize(
    ("rule", "model", "options", "cause"),
    [
        ("vote", SOFT[0], {"of": "size"}, "of must be one of"),
        ("vote", fe.Voters(0.7, 3), {"of": "added_error"}, "must have soft outputs"),
        ("vote", SOFT[0], {"of": "added_error", "rare": True}, "and not the added_error"),
        ("oracle", SOFT[-1], {"of": "added_error"}, "does not choose a class"),
    ],
)
def test_bad_input_is_refused_with_its_cause(rule, model, options, cause):
    with pytest.raises(fe.Refusal, match=cause):
        fe.simulate(rule, model, trials=10, **options)
