import pickle
import re
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

import fusionerr as fe
from fusionerr.analysis.curves import subsets

RNG = np.random.default_rng(0)
VOTES = [RNG.choice(["a", "b", "c", None], size).tolist() for size in [1, 2, 4, 4, *[6] * 9]]
SCORES = [RNG.integers(-1, 3, len(row)).tolist() for row in VOTES]
PROFILES = RNG.integers(0, 5, (20, 6, 3)) / 4


def loss(tied, ties):
    wrong = np.array([answer not in ("a", 0) for answer in tied] or [True])
    return {"split": np.mean, "error": np.any, "correct": np.all}[ties](wrong)


def best(pairs):
    return [vote for vote, score in pairs if score == max(score for _, score in pairs)]


def summed(pairs):
    sums = Counter()
    for vote, score in pairs:
        sums[vote] += score
    return best(sums.items())


def over_subsets(items, L, fuse, ties="split"):
    each = (combinations(item, min(L, len(item))) for item in items)
    return np.mean([np.mean([loss(fuse(some), ties) for some in item]) for item in each])


def by_score(L, fuse, ties="split"):
    items = [[*zip(*item, strict=True)] for item in zip(VOTES, SCORES, strict=True)]
    return over_subsets(items, L, lambda some: fuse([pair for pair in some if pair[0]]), ties)


def scored(ties="split"):
    return fe.analyze(VOTES, ["a"] * len(VOTES), scores=SCORES, ties=ties)


@pytest.mark.parametrize("ties", ["split", "error", "correct"])
@pytest.mark.parametrize(("rule", "fuse"), [("best_score", best), ("score_vote", summed)])
def test_a_score_rules_curve_is_the_mean_over_all_subsets(rule, fuse, ties):
    report = scored(ties)
    for L in (1, 2, 3, 5, 6):
        assert report.curve(L, rule) == pytest.approx([by_score(L, fuse, ties)] * 3, rel=1e-12)
    assert report.errors[rule] == pytest.approx(by_score(6, fuse, ties), rel=1e-12)


@pytest.mark.parametrize(("rule", "pool"), [("median", np.median), ("product", np.prod)])
def test_a_soft_rules_curve_is_the_mean_over_all_subsets(rule, pool):
    expected = over_subsets(PROFILES, 3, lambda some: best([*enumerate(pool(some, axis=0))]))
    assert fe.analyze(PROFILES, [0] * 20).curve(3, rule) == pytest.approx([expected] * 3, rel=1e-12)


def test_a_sampled_curve_holds_the_mean_and_is_blind_to_order(monkeypatch):
    exact = fe.analyze(PROFILES, [0] * 20).curve(3, "average").error
    monkeypatch.setattr(subsets, "WORK", 1000)
    soft = fe.analyze(PROFILES, [0] * 20).curve(3, "average")
    assert soft.low < exact < soft.high
    assert fe.analyze(PROFILES[::-1, ::-1], [0] * 20).curve(3, "average") == soft

    point = scored().curve(3, "score_vote")
    assert point.low < by_score(3, summed) < point.high
    votes = [[{"b": "c", "c": "b"}.get(vote, vote) for vote in row[::-1]] for row in VOTES[::-1]]
    turned = fe.analyze(votes, ["a"] * len(votes), scores=[row[::-1] for row in SCORES[::-1]])
    assert turned.curve(3, "score_vote") == point


def test_the_report_shows_score_rules_and_costs_only_where_it_has_them():
    votes, truth = [list("abb"), list("aab")], ["a", "a"]
    report = fe.analyze(votes, truth, scores=[[3, 2, 2], [1, 1, 0]], costs=[[1, 2, 3], [4, 5, 9]])
    record = report.to_dict(L=[2, 6], target=0.5)
    assert [(p["best_score"], p["cost"]) for p in record["curve"]] == [
        (pytest.approx(1 / 6), 8),
        (None, 24),
    ]
    assert record["target"]["cost"] == 4
    assert re.search(r"best score +0% .*score vote +50.0% ", repr(report), re.DOTALL)
    assert repr(pickle.loads(pickle.dumps(report))) == repr(report)
    plain = fe.analyze(votes, truth)
    assert not any(word in repr(plain) for word in ("best score", "cost"))
    with pytest.raises(ValueError, match="score rules need scores="):
        plain.curve(2, "best_score")
