import os
from collections import Counter
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

import fusionerr as fe

FOLDER = os.environ.get("FUSIONERR_DATA")
VOTES = [list("aabbc"), [*"abb", None, None], list("aaaa"), [None] * 2, list("bcab"), list("b")]
COSTS = [[1, 2, 30, 4, 5], [7, 1, 2, 20, 3], [1, 2, 3, 9], [4, 6], [9, 1, 2, 3], [8]]
STOPS = {
    fe.FirstToLead(2): lambda a, b, left: a - b >= 2,
    fe.FirstTo(1): lambda a, b, left: a >= 1,
    fe.UntilSettled(): lambda a, b, left: a - b > left,
    "vote": lambda a, b, left: False,
}


def leaders(votes):
    counts = Counter(filter(None, votes))
    return {answer for answer in counts if counts[answer] == max(counts.values())}


def poll(order, stops, L):
    last = min(L, len(order))
    for size in range(1, last + 1):
        votes, costs = zip(*order[:size], strict=True)
        *_, b, a = 0, 0, *sorted(Counter(filter(None, votes)).values())
        if stops(a, b, last - size):
            break
    first, overall = leaders(votes), leaders(vote for vote, _ in order)
    strays = len(first - overall) / len(first) if first else bool(overall)
    return 1 - ("a" in first) / max(len(first), 1), size, sum(costs), strays


@pytest.mark.parametrize(("rule", "L"), list(zip(STOPS, (5, 2, 4, 3), strict=True)), ids=str)
def test_a_replay_is_the_mean_over_all_orders(rule, L):
    orders = (permutations(zip(*item, strict=True)) for item in zip(VOTES, COSTS, strict=True))
    means = [np.mean([poll(order, STOPS[rule], L) for order in each], axis=0) for each in orders]
    error, size, cost, disagreement = np.mean(means, axis=0)
    replay = fe.analyze(VOTES, ["a"] * 6, costs=COSTS).replay(rule, L=L)
    assert 0 < replay.sampling_error <= 0.0005
    assert abs(replay.error - error) < 4 * replay.sampling_error
    assert (replay.size, replay.cost) == pytest.approx((size, cost), rel=0.005)
    assert abs(replay.disagreement - disagreement) < 0.003


def test_a_replay_is_blind_to_the_order_of_rows_samples_and_labels():
    rng = np.random.default_rng(0)
    votes, costs = rng.choice(4, (40, 9), p=[0.6, 0.2, 0.1, 0.1]), rng.random((40, 9))
    cells = rng.permutation(40)[:, None], rng.random((40, 9)).argsort(axis=1)
    one = fe.analyze(votes, [0] * 40, costs=costs)
    other = fe.analyze(3 - votes[cells], [3] * 40, costs=costs[cells])
    assert one.replay(fe.FirstToLead(3)) == other.replay(fe.FirstToLead(3))


@pytest.mark.parametrize(("ties", "error"), [("split", 0.25), ("error", 0.5), ("correct", 0)])
def test_a_settled_vote_is_the_vote(ties, error):
    report = fe.analyze([list("aabb"), list("aaab")], ["a", "a"], ties=ties)
    replay = report.replay(fe.UntilSettled())
    assert (replay.error, replay.cost, *replay[3:]) == (error, None, 0, 0)


def test_other_rules_and_more_votes_than_there_are_are_refused():
    report = fe.analyze(VOTES, ["a"] * 6)
    with pytest.raises(ValueError, match="must be a stopping rule"):
        report.replay("oracle")
    with pytest.raises(ValueError, match="at most the 5 votes in hand"):
        report.replay(fe.FirstTo(2), L=6)


@pytest.mark.skipif(not FOLDER, reason="FUSIONERR_DATA names no folder of real files")
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("name", "sizes", "errors"),
    [
        ("math500_gpt-oss-20b", [43.3, 6.1, 4.9, 2.3, 5.4], [4.90, 4.86, 4.69, 4.95, 4.75]),
        ("gpqa_nemotron-nano-9b", [53.8, 18.4, 9.7, 3.5, 6.9], [37.4, 37.3, 37.0, 38.0, 37.4]),
        ("aime2025_datarus-r1-14b", [63.7, 37.3, 28.2, 14.4, 20.3], [40, 40.2, 41.3, 44.9, 44.1]),
    ],
)
def test_real_logs_give_what_a_plain_loop_over_100_000_orders_did(name, sizes, errors):
    report = fe.analyze(Path(FOLDER, f"{name}.jsonl"), normalize=False)
    leads = map(fe.FirstToLead, (4, 2))
    replays = [
        *map(report.replay, [fe.UntilSettled(), fe.UntilConfident(0.95), *leads, fe.FirstTo(5)])
    ]
    assert [replay.size for replay in replays] == pytest.approx(sizes, abs=0.2)
    assert [100 * replay.error for replay in replays] == pytest.approx(errors, abs=0.3)
