import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import fusionerr as fe


def ensemble(N=120, L=6, c=3, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(c, size=N)
    right = rng.random((N, L)) < rng.beta(2, 1, (N, 1)) * np.linspace(0.7, 1, L)
    return np.where(right, truth[:, None], rng.integers(c, size=(N, L))), truth


def numbers(part):
    """Every number in a record, in order, but for the items' ids."""
    if isinstance(part, dict):
        return [n for key, value in part.items() if key != "item" for n in numbers(value)]
    if isinstance(part, list):
        return [n for value in part for n in numbers(value)]
    return [part] if isinstance(part, int | float) else []


def same_numbers(one, other):
    first, second = (numbers(report.to_dict(L=[2, 3, 20])) for report in (one, other))
    return first == pytest.approx(second, rel=1e-12, abs=0)


@pytest.mark.parametrize("truth", [[0, 0, 0, 1], [1, 1, 1, 0]])
def test_a_tie_does_not_go_to_the_lowest_label(truth):
    assert fe.analyze([[0, 1]] * 4, truth).errors["vote"] == 0.5


@pytest.mark.parametrize(
    ("ties", "vote", "majority"),
    [("split", 13 / 24, 7 / 8), ("error", 3 / 4, 1), ("correct", 1 / 4, 3 / 4)],
)
def test_ties_and_blanks_count_as_defined(ties, vote, majority):
    rows = [list("aabb"), [*"abc", None], ["a", None, None, None], [None] * 4]
    report = fe.analyze(rows, ["a"] * 4, ties=ties)
    expected = {"single": 3 / 4, "vote": vote, "majority": majority, "oracle": 1 / 4}
    assert report.errors == pytest.approx(expected)
    assert report.to_dict(L=[1])["tie_ranges"]["vote"] == {"low": 1 / 4, "high": 3 / 4}


def test_single_pools_the_votes_while_the_vote_weighs_items_alike():
    errors = fe.analyze([[1] * 9, [0]], [1, 1]).errors
    assert (errors["single"], errors["vote"]) == (0.1, 0.5)


@pytest.mark.parametrize("shape", [(120, 6, 3), (12, 3, 2), (300, 4, 2)])
def test_nothing_depends_on_the_order_of_rows_members_or_labels(shape):
    N, L, c = shape
    votes, truth = ensemble(*shape)
    rng = np.random.default_rng(1)
    rows, members, names = rng.permutation(N), rng.permutation(L), np.roll(np.arange(c), 1)
    shuffled = fe.analyze(names[votes[rows][:, members]], names[truth[rows]])
    assert same_numbers(fe.analyze(votes, truth), shuffled)


def test_nor_does_it_for_sparse_members():
    votes, truth = ensemble()
    frame = pd.DataFrame(votes).melt(ignore_index=False, var_name="worker", value_name="label")
    frame = frame.assign(item=frame.index, truth=truth[frame.index]).sample(500, random_state=0)
    renamed = (frame + 1).mod({"worker": 6, "label": 3, "truth": 3, "item": 120})
    renamed = renamed.astype(int).reset_index(drop=True)
    assert same_numbers(fe.analyze(frame.reset_index(drop=True)), fe.analyze(renamed))


def test_nor_for_profiles():
    rng = np.random.default_rng(2)
    truth = rng.integers(3, size=60)
    profiles = 0.8 * rng.dirichlet([1] * 3, (60, 4)) + 0.2 * np.eye(3)[truth][:, None]
    turned = fe.analyze(profiles[::-1, ::-1, ::-1], 2 - truth[::-1])
    assert same_numbers(fe.analyze(profiles, truth), turned)


def test_the_size_of_the_blocks_changes_nothing(monkeypatch):
    votes, truth = ensemble()
    rows = [row[: 1 + i % 6] for i, row in enumerate(votes.tolist())]
    whole = [fe.analyze(each, truth).to_dict(L=[9]) for each in (votes, rows)]
    monkeypatch.setattr("fusionerr.analysis.ensemble.BLOCK", 50)
    for each, expected in zip((votes, rows), whole, strict=True):
        found = fe.analyze(each, truth).to_dict(L=[9])
        assert numbers(found) == pytest.approx(numbers(expected), rel=1e-12, abs=0)


def test_profiles_add_the_soft_rules():
    doubtful, sure = [0.6, 0.4], [0.1, 0.9]
    errors = fe.analyze([[doubtful, doubtful, sure], [sure, sure, sure]], [1, 1]).errors
    assert [errors[rule] for rule in ("vote", "median")] == [0.5, 0.5]
    assert [errors[rule] for rule in ("minimum", "maximum", "average", "product")] == [0] * 4


def test_trained_combiners_learn_to_reverse_members_that_lie():
    truth = np.arange(60) % 2
    report = fe.analyze(np.c_[truth, 1 - truth, 1 - truth], truth)
    assert report.errors["vote"] == 1
    assert report.combiners == {"weighted_vote": 0, "naive_bayes": 0, "dawid_skene": 0, "bks": 0}
    assert [row["below_chance"] for row in report.to_dict()["accuracies"]] == [False, True, True]


def test_trained_combiners_are_scored_on_items_that_they_have_not_seen():
    guesses = np.random.default_rng(3).integers(2, size=(200, 61))
    assert min(fe.analyze(guesses[:, 1:], guesses[:, 0]).combiners.values()) > 0.38


def test_lost_items_come_surest_first_with_their_counts():
    rows = [list("bb"), list("aab"), list("b" * 11 + "a"), list("bbcca"), list("ab")]
    lost = fe.analyze(rows, ["a"] * 5).to_dict(L=[1])["lost"]
    assert [(item["item"], item["winners"]) for item in lost] == [
        (2, ["b"]),
        (0, ["b"]),
        (3, ["b", "c"]),
    ]
    assert [lost[0][key] for key in ("truth", "winner_votes", "truth_votes", "votes")] == [
        "a",
        11,
        1,
        12,
    ]


@pytest.mark.filterwarnings("ignore:.*no vote")
@pytest.mark.parametrize(
    ("votes", "truth", "missing_part"),
    [
        ([[0, 1, 1]], [1], "diversity"),
        ([[1]], [1], "average_member"),
        ([[1, 1, 1]] * 9, [1] * 9, "forecast"),
        ([[0], [1]] * 9, [1] * 18, "best_member"),
        ([[0, 0, 0], [1, 1, 1]] * 9, [0, 1] * 9, "dependent"),
        ([[0, 0, 2]] * 9, [1] * 9, "moment_bounds"),
        ([[1, None], [None, None]], [1, 0], "combiners"),
        ([[1, 0]] + [[None, None]] * 11, [1, 0] * 6, "combiners"),
        ([[0, 1, 1], [1], [0, 0]], [1, 1, 0], "moment_bounds"),
    ],
)
def test_a_part_that_does_not_apply_is_left_out_with_its_reason(votes, truth, missing_part):
    report = fe.analyze(votes, truth)
    record = report.to_dict(target=0.01)
    json.dumps(record, allow_nan=False)
    assert record["left_out"][missing_part] in " ".join(f"{report:details}".split())


def test_labels_stay_text_in_a_notebook_and_a_terminal():
    report = fe.analyze([["<b>x</b>"] * 2, ["\x1b[2Jy"] * 2, ["a", "a"]], ["a"] * 3)
    assert "<td>&lt;b&gt;x&lt;/b&gt;</td>" in report._repr_html_()
    assert "\\x1b[2Jy" in f"{report:details}"
    assert "\x1b" not in f"{report:details}"


def test_changing_a_result_does_not_change_the_report():
    report = fe.analyze([[0, 1, 1]], [1])
    report.errors["vote"] = 7
    assert report.errors["vote"] == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": 5}, "target must be between 0 and 1"),
        ({"lost": 0}, "lost must be"),
        ({"L": [0]}, "L must be"),
    ],
)
def test_the_record_refuses(options, words):
    with pytest.raises(ValueError, match=words):
        fe.analyze([[0, 1, 1]], [1]).to_dict(**options)


def test_an_unknown_treatment_of_ties_is_refused():
    with pytest.raises(ValueError, match="ties must be"):
        fe.analyze([[0, 1]], [1], ties="random")


def test_arrays_need_no_extra_and_the_combiners_of_profiles_say_what_to_install():
    program = """
import sys, numpy as np, fusionerr as fe
sys.modules.update(pandas=None, sklearn=None, matplotlib=None)
votes, truth = np.array([[0, 1, 1], [1, 1, 1], [0, 0, 1]] * 8), [0, 1] * 12
assert len(fe.analyze(votes, truth).to_dict(L=[9])["combiners"]) == 4
report = fe.analyze(0.1 + 0.8 * np.eye(2)[votes], truth)
assert "pip install" in report.to_dict(L=[9])["left_out"]["combiners"]
try:
    report.combiners
except ModuleNotFoundError as missing:
    sys.exit("pip install" not in str(missing))
sys.exit(1)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_errors_and_forecasts_train_nothing():
    program = """
import sys, fusionerr as fe
report = fe.analyze([[0, 1, 1], [1, 1, 1]] * 9, [0, 1] * 9)
report.errors, report.forecast(9), report.verdict
sys.exit("sklearn" in sys.modules or "matplotlib" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
