"""Every row of the table is fitted on some items, and answers others without their truths."""

from dataclasses import replace

import numpy as np
import pytest

import fusionerr as fe
from benchmarks.advice import candidates, members
from fusionerr.analysis.ensemble import UNKNOWN
from fusionerr.combiners.base import best_classes
from fusionerr.combiners.stages import TRAINED


def first_labels(decisions):
    parts = np.split(np.where(decisions.first, decisions.label, -9), decisions.starts[1:])
    return [set(part.tolist()) - {-9} for part in parts]


@pytest.fixture(scope="module")
def report():
    """Profiles with scores, from three good members and four who guess."""
    rng = np.random.default_rng(0)
    votes, truth = members(rng, 300, [0.8] * 3 + [0.33] * 4, 3)
    profiles = 0.4 * rng.dirichlet([1] * 3, votes.shape) + 0.6 * np.eye(3)[votes]
    ensemble = fe.analyze(profiles, truth)._analysis.ensemble
    scored = replace(ensemble, scores=rng.random(votes.size))
    return fe.Report(scored, "split")


def test_no_rule_reads_the_truths_of_the_items_that_it_answers(report):
    train = np.arange(300) < 200
    items = report._analysis.ensemble.part(np.flatnonzero(~train))
    blind = replace(items, truth=np.full(100, UNKNOWN))
    rules = candidates(report)
    assert len(rules) == 20
    for name, candidate in rules.items():
        fitted = candidate(train)
        assert first_labels(fitted(items)) == first_labels(fitted(blind)), name


def test_no_rule_learns_from_the_truths_that_are_held_out(report):
    train, ensemble = np.arange(300) < 100, report._analysis.ensemble
    spoilt = replace(ensemble, truth=np.where(train, ensemble.truth, ensemble.table[:, -1]))
    own, others = candidates(report), candidates(fe.Report(spoilt, "split"))
    assert len(own.keys() & others.keys()) > 15
    for name in own.keys() & others.keys():
        one, other = (rules[name](train)(ensemble) for rules in (own, others))
        assert first_labels(one) == first_labels(other), name


@pytest.mark.parametrize("rule", ["single", "vote"])
def test_the_losses_from_the_tally_are_those_of_the_rules_answers(rule):
    rng = np.random.default_rng(0)
    rows = [rng.choice(["a", "b", "c", None], size).tolist() for size in rng.integers(1, 7, 50)]
    report = fe.analyze(rows, ["a"] * 50)
    found = candidates(report)[rule](None)(report._analysis.ensemble)
    assert found.losses("split") == pytest.approx(report._analysis.comparison.fixed[rule].each)


@pytest.mark.parametrize("shape", [(40, 3, 2), (90, 4, 3), (300, 12, 5)])
@pytest.mark.parametrize("name", ["weighted_vote", "naive_bayes", "bks"])
def test_a_combiner_of_labels_puts_first_what_its_estimator_does(name, shape):
    (N, L, c), rng = shape, np.random.default_rng(0)
    votes, truth = members(rng, N, [1, *rng.uniform(0.3, 0.9, L - 1)], c)
    votes = np.where(rng.random(votes.shape) < 0.3, np.nan, votes)
    report, train = fe.analyze(votes, truth), np.arange(N) < N // 2
    estimator = TRAINED[name](classes=range(c)).fit(votes[train], truth[train])
    found = candidates(report)[name](train)(report._analysis.ensemble)
    assert found.first.reshape(N, c).tolist() == best_classes(estimator, votes).tolist()


def test_no_combiner_is_trained_where_every_item_has_the_same_truth():
    report = fe.analyze(np.random.default_rng(0).random((100, 3)) < 0.7, [True] * 100)
    assert report.combiners == {}
    assert "same truth" in report.to_dict(L=[1])["left_out"]["combiners"]


def test_log_probabilities_are_not_summed_and_the_screen_says_so():
    votes, scores = [["a", "a", "a", "b"]] * 20, [[-0.3, -0.3, 1e-9, -0.5]] * 20
    report = fe.analyze(votes, ["a"] * 20, scores=scores)
    assert (report.errors["best_score"], "score_vote" in report.errors) == (0, False)
    assert "log-probabilities" in str(report)
    assert fe.analyze(votes, ["a"] * 20, scores=np.exp(scores)).errors["score_vote"] == 0
