import math
import pickle
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import fusionerr as fe
from fusionerr.verbs import evaluate

RULES = [fe.FirstToLead(3), fe.FirstTo(4), fe.UntilConfident(0.95), fe.UntilSettled()]
STOPS = [
    lambda a, b, remaining: a - b >= 3,
    lambda a, b, remaining: a >= 4,
    lambda a, b, remaining: (
        20 * sum(math.comb(a + b + 1, k) for k in range(b + 1)) <= 2 ** (a + b + 1)
    ),
    lambda a, b, remaining: a - b > remaining,
]
every_rule = pytest.mark.parametrize(
    ("rule", "stop"), [*zip(RULES, STOPS, strict=True)], ids=[*map(str, RULES)]
)


def taken(stop, row):
    for n in range(1, len(row) + 1):
        *_, b, a = 0, 0, *sorted(Counter(v for v in row[:n] if v is not None).values())
        if stop(a, b, len(row) - n):
            break
    return row[:n]


def rows(classes):
    codes = np.random.default_rng(classes).geometric(0.4, (60, 25)) % (classes + 1) - 1
    return codes, [[None if code < 0 else code for code in row] for row in codes.tolist()]


@every_rule
@pytest.mark.parametrize("classes", [2, 9])
def test_a_row_is_read_from_the_left_until_the_rule_stops(rule, stop, classes):
    codes, answers = rows(classes)
    polls = [taken(stop, row) for row in answers]
    assert rule.sizes(codes).tolist() == [*map(len, polls)]
    for said, poll in zip(fe.fuse(rule, answers, seed=0).tolist(), polls, strict=True):
        tally = Counter(vote for vote in poll if vote is not None)
        assert tally[said] == max(tally.values())


@every_rule
def test_batches_waste_no_vote_and_could_each_be_the_last(rule, stop):
    for row in rows(3)[1]:
        answers = []
        while n := rule.needs(answers, L=len(row)):
            leader = max(range(3), key=answers.count)
            assert len(taken(stop, answers + [leader] * (25 - len(answers)))) == len(answers) + n
            answers = row[: len(answers) + n]
        assert answers == taken(stop, row)


def test_answers_are_anything_hashable_and_a_blank_uses_up_a_vote():
    assert fe.FirstTo(3).needs([("a", 1), None, math.nan, ("a", 1), 7]) == 1
    assert fe.FirstTo(3).needs([None] * 4, L=5) == 1
    assert fe.FirstTo(3).needs([None] * 6, L=5) == 0
    assert fe.fuse(fe.FirstTo(1), [[None, "b", "a", "a"], [None] * 4]).tolist() == ["b", None]


def test_a_level_that_is_met_exactly_is_met():
    levels = [0.75, 0.875, 0.8750000000000001, 1 - Fraction(1, 2**100)]
    assert [fe.UntilConfident(level).needs([]) for level in levels] == [1, 2, 3, 99]
    a, b = 5000 + fe.UntilConfident(0.99).needs(["a", "b"] * 5000), 5000
    assert stats.beta.sf(0.5, a, b + 1) < 0.99 <= stats.beta.sf(0.5, a + 1, b + 1)


def test_a_member_with_no_one_favourite_is_a_blank():
    profiles = [[[0.5, 0.5, 0], [0.1, 0.2, 0.7], [1, 0, 0], [1, 0, 0]]]
    assert fe.fuse(fe.FirstTo(1), profiles).tolist() == [2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fe.FirstToLead(0), "lead must be a whole number"),
        (lambda: fe.FirstTo(2.5), "votes must be a whole number"),
        (lambda: fe.FirstToLead(10**7), "at most 1,000,000"),
        (lambda: fe.UntilConfident(0.5), "above 0.5 and below 1"),
        (lambda: fe.UntilConfident(1), "above 0.5 and below 1"),
        (lambda: fe.UntilSettled().needs(["a"]), "needs L"),
        (lambda: fe.FirstTo(2).needs("aab"), "must be a list"),
        (lambda: fe.FirstTo(2).needs([["a"]]), "unhashable"),
        (lambda: fe.FirstTo(2).needs([], L=0), "L must be a whole number"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_an_estimate_has_a_size():
    estimate = fe.simulate(fe.FirstTo(2), fe.Voters([0.5, 1], 9), trials=20_000, seed=0)
    assert pickle.loads(pickle.dumps(estimate)).size == pytest.approx([2.5, 2], abs=0.02)
    assert fe.simulate("vote", fe.Voters(0.6, 9), trials=10).size == 9


def test_blanks_lengthen_a_simulated_poll_and_no_votes_is_an_error():
    model = fe.OpenAnswers(1, 0.5, 3, blank=0.5)
    estimate = fe.simulate(fe.FirstTo(1), model, trials=20_000, seed=0, ties="correct")
    assert (estimate.error, estimate.size) == pytest.approx((1 / 8, 7 / 4), rel=0.05)


def test_verify_sees_a_size_that_is_one_percent_off(monkeypatch):
    arguments, options = (fe.FirstTo(2), fe.Voters(0.5, 9)), {"trials": 50_000, "seed": 0}
    assert fe.verify(*arguments, **options).status == "agrees"
    monkeypatch.setattr(evaluate, "expected_size", lambda *_: 2.525)
    assert fe.verify(*arguments, **options).status == "disagrees"
