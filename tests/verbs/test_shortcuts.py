"""Many points, and a formula that has served before, take shorter ways to the same answers."""

import gc
import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import fusionerr as fe


def near(value, rel=1e-11):
    return pytest.approx(value, rel=rel, abs=0)


def listed_plurality(shares, L, ties, quorum):
    """The error and the accuracy on three classes, from every tally."""
    counts = np.array([(a, b, L - a - b) for a in range(L + 1) for b in range(L + 1 - a)])
    leading = counts == counts.max(axis=1, keepdims=True)
    tied = {"split": 1 / leading.sum(axis=1), "error": leading.sum(axis=1) == 1, "correct": 1}
    won = leading[:, 0] * tied[ties] * (counts[:, 0] >= quorum)
    masses = np.exp(special.xlogy(counts, shares).sum(1) - special.gammaln(counts + 1).sum(1))
    return masses @ (1 - won) / masses.sum(), masses @ won / masses.sum()


@pytest.mark.parametrize("shares", [[0.5, 0.3, 0.2], [0.02, 0.49, 0.49], [0.998, 0.001, 0.001]])
@pytest.mark.parametrize(
    ("rule", "ties", "share"),
    [
        ("vote", "split", 0),
        ("vote", "error", 0),
        ("vote", "correct", 0),
        (fe.ThresholdVote(0.375), "error", 0.375),
    ],
)
def test_a_plurality_at_many_sizes_agrees_with_a_list_of_tallies(shares, rule, ties, share):
    model = fe.Multiclass(shares, L=range(24, 0, -1))
    errors, accuracies = np.transpose(
        [listed_plurality(shares, L, ties, share * L) for L in model.L]
    )
    logs = np.where(errors < 0.5, np.log(errors), np.log1p(-np.minimum(accuracies, 0.9)))
    assert fe.error(rule, model, ties=ties) == near(errors)
    assert fe.accuracy(rule, model, ties=ties) == near(accuracies)
    assert fe.log_error(rule, model, ties=ties) == near(logs)


def test_sizes_at_which_the_error_underflows_keep_their_logarithms():
    tiny, L = 1e-40, np.arange(11, 41, 2)
    # Nearly all errors have a bare majority of wrong votes: all for one rival, or all but one.
    bare = np.log(2 * special.comb(L, L // 2)) + (L + 1) / 2 * math.log(tiny)
    ties = [math.comb(n, n // 2) * (n // 2 + 1) for n in L.tolist()]
    expected = np.logaddexp(bare, np.log(ties) + (L + 1) / 2 * math.log(tiny))
    assert fe.log_error("vote", fe.Multiclass([1, tiny, tiny], L)) == near(expected)


def test_a_population_over_many_scales_agrees_with_quad():
    def errs(p, sigma):
        return special.bdtrc(4, 9, special.ndtr((0.5 - p) / sigma)) * 30 * p**4 * (1 - p)

    sigmas = np.geomspace(0.02, 5, 400)
    model = fe.Population(fe.Normal(sigma=sigmas, L=9), p=stats.beta(5, 2))
    expected = [
        integrate.quad(errs, 0, 1, (sigma,), epsabs=0, epsrel=1e-12, points=[0.5])[0]
        for sigma in sigmas[::19]
    ]
    assert fe.error("vote", model)[::19] == near(expected)
    assert fe.log_error("vote", model)[::19] == near(np.log(expected))


@pytest.mark.parametrize(
    ("rule", "fine", "refused", "reason"),
    [
        ("minimum", fe.Normal(0.6, 0.3, 5), fe.Normal(0.6, 0.3, 10**6), "at most 100,000"),
        (fe.WeightedVote([2, 1, 1]), fe.Voters(0.6, 3), fe.Voters(0.6, 2), "each of the 2"),
        ("product", fe.Uniform(0.6, 0.3, 2), fe.Uniform(0.6, 0.7, 2), "between 0 and 1"),
        ("vote", fe.Normal(0.6, 0.3, 3, 0.2), fe.Normal(0.6, 0.3, 3, -0.2), "negative rho"),
    ],
)
def test_a_formula_that_served_other_numbers_still_refuses(rule, fine, refused, reason):
    fe.error(rule, fine)
    with pytest.raises(ValueError, match=reason):
        fe.error(rule, refused)


@pytest.mark.parametrize("collecting", [False, True])
def test_loading_a_name_leaves_the_garbage_collector_as_it_was(collecting):
    (gc.enable if collecting else gc.disable)()
    try:
        fe.__getattr__("Voters")
        assert gc.isenabled() == collecting
    finally:
        gc.enable()


def test_loading_a_name_leaves_frozen_objects_frozen():
    gc.freeze()
    try:
        fe.__getattr__("Voters")
        assert gc.get_freeze_count() > 10_000
    finally:
        gc.unfreeze()
