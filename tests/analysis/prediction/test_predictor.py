import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

import fusionerr as fe
from benchmarks import prediction as studies
from fusionerr.combiners.stages import TRAINED

LEARNING = ["best_member", "few_members", "without_weak"]
LEARNING += ["weighted_vote", "naive_bayes", "dawid_skene", "bks"]
NAMES = np.array(["ant", "bee", "cat"])


def wide(seed, N):
    ps = (0.9, 0.8, 0.75, 0.6, 0.3)
    votes, truth, _ = studies.independent(np.random.default_rng(seed), N, ps, 3)
    return pd.DataFrame(NAMES[votes], columns=[*"pqrst"]), NAMES[truth]


def long(**votes):
    return pd.DataFrame({"item": "x", "worker": [*votes], "label": [*votes.values()]})


@pytest.fixture(scope="module")
def report():
    return fe.analyze(*wide(0, 400))


@pytest.fixture(scope="module")
def soft():
    return fe.analyze(*studies.profiles(np.random.default_rng(0), 200)[:2])


@pytest.mark.filterwarnings("ignore:no answers are given")
@pytest.mark.parametrize("name", studies.SIMULATED)
def test_the_confidence_is_calibrated_and_the_bound_holds_on_new_items(name):
    draw, N, max_error, draw_new = studies.SIMULATED[name]
    study = partial(studies.simulated, draw=draw, N=N, max_error=max_error, draw_new=draw_new)
    found = studies.figures([study(rng, items=1000) for rng in studies.generators(2)], max_error)
    # The pilots' accuracy has this standard error at most.
    noise = 0.5 / (2 * N) ** 0.5
    assert found["calibration error"] < 0.02 + 2 * noise
    assert found["significantly"] == 0
    assert found["answered"] > 0.2 or N < 100 or name in ("members that guess", "profiles")


def test_the_confidence_is_near_the_posterior_of_independent_members():
    ps = np.array([0.9, 0.8, 0.7, 0.6, 0.6])
    votes, truth, _ = studies.independent(np.random.default_rng(0), 3000, ps)
    found = fe.analyze(votes, truth).predict(votes[:500], rule="weighted_vote")
    odds = np.where(votes[:500] == found.answer[:, None], 1, -1) @ np.log(ps / (1 - ps))
    assert abs(found.confidence - 1 / (1 + np.exp(-odds))).mean() < 0.025


def test_the_advised_rule_is_the_default(report):
    assert report.predict(wide(1, 5)[0]).rule == report.to_dict()["advised"]["rule"] != "vote"


@pytest.mark.parametrize("name", ["weighted_vote", "naive_bayes"])
def test_a_combiner_answers_as_its_estimator_does(report, name):
    new = wide(1, 300)[0]
    expected = TRAINED[name]().fit(*wide(0, 400)).predict(new)
    assert report.predict(new[[*"tsrqp"]], rule=name).answer.tolist() == expected.tolist()


def test_dawid_skene_answers_the_items_without_a_truth_as_its_estimator_does():
    votes, truth = wide(0, 300)
    for known in (100, 0):
        some = [*truth[:known], *[None] * (300 - known)]
        found = fe.analyze(votes, some if known else False).predict(rule="Dawid-Skene")
        expected = TRAINED["dawid_skene"]().fit_predict(votes, some)[known:]
        assert (found.item.tolist(), found.answer.tolist()) == ([*range(known, 300)], [*expected])
        assert np.isnan(found.confidence).all() == (not known)


def test_the_best_member_is_followed_and_the_others_answer_where_it_is_blank(report):
    new = [["ant", "bee", "bee", "bee", "bee"], [None, "cat", "cat", "bee", None]]
    assert report.predict(new, rule="best member").answer.tolist() == ["ant", "cat"]


@pytest.mark.parametrize(
    "rule", [fe.ThresholdVote(0.7), fe.WeightedVote([9, 5.1, 3, 1.3, 1.5]), fe.ThresholdVote(1)]
)
def test_a_fixed_rule_answers_or_refuses_as_fuse_does(report, rule):
    new = wide(1, 200)[0]
    assert report.predict(new, rule=rule).answer.tolist() == fe.fuse(rule, new).tolist()


@pytest.mark.parametrize("rule", ["average", "product", fe.TrimmedMean(0.4), "regression"])
def test_profiles_are_fused_by_their_supports(soft, rule):
    new = studies.profiles(np.random.default_rng(1), 50)[0]
    pilot = studies.profiles(np.random.default_rng(0), 200)[:2]
    expected = TRAINED[rule]().fit(*pilot).predict(new) if rule in TRAINED else fe.fuse(rule, new)
    assert soft.predict(new, rule=rule).answer.tolist() == expected.tolist()


def test_a_score_rule_needs_the_new_scores_and_the_vote_does_not():
    rows, truth, scores = studies.samples(np.random.default_rng(0), 100, 3, scored=True)
    report, new = fe.analyze(rows, truth, **scores), [{"answers": ["a", "a", "b"]}]
    assert report.predict(new, rule="best_score", scores=[[0, 1, 2]]).answer.tolist() == ["b"]
    assert report.predict(new, rule="vote").answer.tolist() == ["a"]
    with pytest.raises(fe.Refusal, match="best_score does not apply: it needs scores"):
        report.predict(new, rule="best_score")


@pytest.mark.parametrize("rule", [fe.FirstToLead(2), "FirstToLead(2)"])
def test_a_stopping_rule_answers_from_the_votes_that_it_takes_in_their_order(rule):
    report = fe.analyze(*studies.samples(np.random.default_rng(0), 100)[:2])
    found = report.predict([[*"aabbb"], [*"abbbaaaa"], [*"aa"]], rule=rule)
    assert found.answer.tolist() == [*"aba"]
    assert found.confidence[0] == found.confidence[2] > found.confidence[1]


@pytest.mark.parametrize("rule", ["vote", *LEARNING])
def test_new_members_and_new_labels_count_and_no_vote_gives_no_answer(report, rule):
    ask = partial(report.predict, rule=rule)
    for label in NAMES:
        other = "bee" if label == "ant" else "ant"
        assert ask(long(u=label, v=label, w=other)).answer.tolist() == [label]
    found = ask([["dog"] * 4 + ["ant"], [None] * 5, ["ant"] * 4 + ["dog"]])
    assert found.answer.tolist() == ["dog", None, "ant"]
    assert found.confidence[0] > 0.8
    assert found.confidence[1] == 0


@pytest.mark.parametrize("rule", ["best_member", "weighted_vote", "naive_bayes", "dawid_skene"])
def test_a_new_member_counts_for_less_than_a_good_one_and_more_than_a_poor_one(report, rule):
    assert report.predict(long(p="ant", new="bee"), rule=rule).answer.tolist() == ["ant"]
    assert report.predict(long(t="ant", new="bee"), rule=rule).answer.tolist() == ["bee"]


def test_an_item_with_an_empty_list_of_votes_keeps_its_place():
    rows = [
        {"id": name, "answers": answers, "gold": gold}
        for name, answers, gold in [
            ("a", [], None),
            ("b", ["x", "y", "x"], "x"),
            ("c", ["y"], None),
            ("d", [], None),
            ("e", ["z", "z"], None),
        ]
    ]
    report = fe.analyze(rows)
    assert report.predict().to_frame().iloc[:, :2].to_numpy().tolist() == [
        ["a", None],
        ["c", "y"],
        ["d", None],
        ["e", "z"],
    ]
    assert report.predict(rows).answer.tolist() == [None, "x", "y", None, "z"]


def test_an_answer_is_spelled_as_the_votes_on_its_item_are():
    report = fe.analyze([["B", "B", "C"], ["C", "C", "B"]], ["B", "C"])
    new = [["(b)", "(b)", "C"], ["b.", "B", "C"], ["1/2", "0.5", "B"]]
    first, second, third = report.predict(new, rule="vote").answer
    assert (first, second, third in new[2][:2]) == ("(b)", "B", True)


@pytest.mark.parametrize("labels", [[3, 7], [-0.5, 2.5], [True, False], ["3", "7"]])
def test_answers_and_ids_keep_their_types(labels):
    table = pd.DataFrame({"id": [10, 20], "a": labels, "b": labels})
    found = fe.analyze(table, labels, item="id").predict(table)
    assert [*map(repr, found.answer)] == [*map(repr, labels)]
    assert found.item.tolist() == [10, 20]


def test_ties_are_drawn_fairly_and_the_seed_draws_them_again():
    ask = partial(fe.analyze([["a", "a"]], False).predict, [["a", "b"]] * 1000)
    assert 450 < (ask(seed=0).answer == "a").sum() < 550
    assert ask(seed=1).answer.tolist() == ask(seed=1).answer.tolist() != ask(seed=2).answer.tolist()


def test_max_error_withholds_the_answers_below_its_threshold_and_keeps_their_confidence(report):
    new = wide(1, 500)[0]
    every, sure = report.predict(new, seed=0), report.predict(new, max_error=0.03, seed=0)
    given = every.confidence >= sure.threshold
    assert 0.3 < given.mean() < 1
    assert sure.answer.tolist() == np.where(given, every.answer, None).tolist()
    assert sure.confidence.tolist() == every.confidence.tolist()


@pytest.mark.parametrize(
    ("truth", "way"),
    [("aa", "would take about 3[01]0 such items"), ("ab", "wrong on 50.0%.* at least 299 ")],
)
def test_without_a_threshold_the_warning_says_how_many_items_it_takes(truth, way):
    report = fe.analyze([{"answers": ["a"] * 3, "gold": gold} for gold in truth * 10])
    with pytest.warns(UserWarning, match=f"error of 1% on 20 labelled items; .*{way}") as caught:
        assert report.predict([["a"] * 3], max_error=0.01).answer.tolist() == [None]
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda new: new.drop(columns="q"), "lack 'q'"),
        (lambda new: new.rename(columns={"q": "Z"}), "lack 'q' and add 'Z'"),
        (lambda new: new.assign(u=new["p"]), "add 'u'"),
        (lambda new: new.to_numpy()[:, :4], "lack 'p', "),
    ],
)
def test_different_columns_are_refused_by_name(report, change, message):
    with pytest.raises(fe.Refusal, match=message):
        report.predict(change(wide(1, 20)[0]))


@pytest.mark.parametrize("layout", [pd.DataFrame, lambda new: melted(new)])
def test_a_members_name_may_change_its_case(report, layout):
    new = wide(1, 30)[0]
    found = report.predict(layout(new.rename(columns=str.upper)), rule="best_member")
    assert found.answer.tolist() == new["p"].tolist()


def test_ids_remarks_and_truths_may_be_added_to_the_new_items(report):
    new, truth = wide(1, 20)
    more = new.assign(id=range(100, 120), text=[f"a photo of {n}" for n in range(20)], truth=truth)
    found = pickle.loads(pickle.dumps(report)).predict(more, seed=0)
    assert found.answer.tolist() == report.predict(new, seed=0).answer.tolist()
    assert found.item[0] == 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_error": 0}, "above 0 and below 1"),
        ({"max_error": 5}, "max_error"),
        ({"rule": "oracle"}, "needs the true labels"),
        ({"rule": "average"}, "needs decision profiles"),
        ({"rule": "dawid"}, "unknown rule.*dawid_skene"),
        ({"new": None}, "every item has a truth"),
    ],
)
def test_what_cannot_be_done_is_refused(report, options, message):
    with pytest.raises(fe.Refusal, match=message):
        report.predict(**{"new": wide(1, 5)[0]} | options)


@pytest.mark.parametrize("options", [{"max_error": 0.1}, {"rule": "naive_bayes"}])
def test_without_a_truth_nothing_is_bounded_or_trained(options):
    with pytest.raises(fe.Refusal, match="truth"):
        fe.analyze(wide(0, 50)[0], False).predict(**options)


def test_a_graders_verdicts_teach_the_confidence_as_the_truths_do():
    rows, truth, _ = studies.samples(np.random.default_rng(0), 1000, 5)
    verdicts = np.array([row["answers"] for row in rows]) == truth[:, None]
    graded, judged = fe.analyze(rows, correct=verdicts), fe.analyze(rows, truth)
    assert graded.predict(rows[:50]).confidence == pytest.approx(
        judged.predict(rows[:50]).confidence, abs=1e-3
    )


def test_the_report_has_the_error_of_the_surest_answers():
    rows = [{"answers": [*"aaa"], "gold": "a"}] * 60 + [{"answers": [*"aab"], "gold": "a"}] * 30
    report = fe.analyze(rows + [{"answers": [*"aab"], "gold": "b"}] * 10)
    found = [(row["share"], row["error"]) for row in report.to_dict()["coverage"]]
    assert found == [(0.6, 0), (1, 0.1)]
    assert "Surest items answered  60%   100%\n  error                 0%  10.0%" in str(report)
    assert "report.predict(new)" in report.advice


def test_bks_takes_the_plain_vote_on_a_pattern_with_a_new_label():
    new = pd.DataFrame([["ant", "dog", "bee", "bee", "cat"]], columns=[*"pqrst"])
    assert fe.analyze(*wide(0, 300)).predict(new, rule="bks").answer.tolist() == ["bee"]


def experts_crowd(seed, N):
    """One member is right on 97% of the items, and four others on 60%."""
    votes, truth, _ = studies.independent(np.random.default_rng(seed), N, (0.97, *[0.6] * 4), 2)
    return pd.DataFrame(NAMES[votes], columns=[*"pqrst"]), NAMES[truth]


def melted(frame):
    return frame.reset_index(names="item").melt("item", var_name="worker", value_name="label")


@pytest.mark.filterwarnings("ignore:no answers are given")
@pytest.mark.parametrize("rule", ["vote", "best_member", "without_weak", "dawid_skene"])
@pytest.mark.parametrize(
    "change",
    [
        lambda new: melted(new.rename(columns={"p": "P2"})),
        lambda new: melted(new.rename(columns=lambda name: name + "2")),
        lambda new: melted(new.drop(columns="p")),
        lambda new: new.assign(p=None),
        lambda new: new.mask(np.random.default_rng(0).random(new.shape) < 0.4),
    ],
)
def test_the_confidence_allows_for_strangers_and_blanks_that_the_pilot_lacks(change, rule):
    report, (new, truth) = fe.analyze(*experts_crowd(0, 1500)), experts_crowd(1, 3000)
    found = report.predict(change(new), max_error=0.05, rule=rule, seed=0)
    every = report.predict(change(new), rule=rule, seed=0)
    truth, answered = truth[every.item.astype(int)], pd.notna(found.answer)
    assert every.confidence.mean() == pytest.approx(np.mean(every.answer == truth), abs=0.045)
    assert np.sum((found.answer != truth)[answered]) <= 0.06 * answered.sum()


def test_members_files_under_other_names_are_refused(tmp_path):
    def saved(suffix, frame, **more):
        for name in frame:
            columns = {"id": frame.index, "prediction": frame[name], **more}
            pd.DataFrame(columns).to_csv(tmp_path / f"{name}_{suffix}.csv", index=False)
        return sorted(tmp_path.glob(f"*_{suffix}.csv"))

    votes, truth = wide(0, 100)
    report = fe.analyze(saved("val", votes, truth=truth))
    with pytest.raises(fe.Refusal, match=r"lack 'p_val', .* and add 'p_test', "):
        report.predict(saved("test", votes))


def test_columns_that_are_numbers_go_by_their_names_and_an_array_by_its_order():
    votes = {2: [*"ab"] * 50, 0: [*"aabb"] * 25, 1: [*"abba"] * 25}
    ask = partial(fe.analyze(pd.DataFrame(votes), [*"ab"] * 50).predict, rule="best_member")
    assert ask(pd.DataFrame({0: ["b"], 1: ["b"], 2: ["a"]})).answer.tolist() == ["a"]
    assert ask([["a", "b", "b"]]).answer.tolist() == ["a"]


def test_members_that_pandas_wrote_as_floats_are_the_same_members(tmp_path):
    votes, truth = experts_crowd(0, 300)
    report = fe.analyze(melted(votes.set_axis(range(101, 106), axis=1)), dict(enumerate(truth)))
    (path := tmp_path / "new.csv").write_text(
        "item,worker,label\nx,101.0,ant\nx,102.0,bee\nx,103.0,bee"
    )
    assert report.predict(path, rule="best_member").answer.tolist() == ["ant"]


@pytest.mark.parametrize("blank", ["NA", ".", "\\N", "-1"])
def test_a_placeholder_that_the_pilot_lacks_is_refused_until_it_is_named(blank):
    new = [[blank, blank, blank, "cat", "cat"]]
    with pytest.raises(fe.Refusal, match="may stand for no vote"):
        fe.analyze(*wide(0, 100)).predict(new)
    assert fe.analyze(*wide(0, 100), missing=blank).predict(new).answer.tolist() == ["cat"]


@pytest.mark.parametrize(("suffix", "rows"), [("csv", 40), ("csv", 60_000), ("xlsx", 40)])
def test_an_empty_row_keeps_its_number_as_in_pandas(report, tmp_path, suffix, rows):
    new, path = wide(1, rows)[0], tmp_path / f"new.{suffix}"
    new.iloc[[0, 7, 8]] = None
    (new.to_csv if suffix == "csv" else new.to_excel)(path, index=False)
    found = report.predict(path, rule="best_member")
    assert found.item.tolist() == new.dropna().index.tolist()
    assert found.answer.tolist() == new["p"].dropna().tolist()
    if suffix == "csv":
        text = path.read_text()
        for gap in "\n\n", "\n  \n":
            path.write_text(text.replace("\n", gap))
            assert report.predict(path).item.tolist() == found.item.tolist()


def assert_calibrated(found, truth, rows=slice(None), within=0.04):
    right = found.answer == truth
    assert found.confidence[rows].mean() == pytest.approx(right[rows].mean(), abs=within)


@pytest.mark.parametrize(
    ("every", "longest", "within"), [(2, 31, 0.04), (6, 9, 0.07), (20, 9, 0.12)]
)
def test_an_item_with_one_vote_is_not_sure_among_items_with_many(every, longest, within):
    votes, truth, _ = studies.independent(np.random.default_rng(0), 6000, [0.6] * 31, 3)
    report = fe.analyze([{"answers": row[:9]} for row in votes[:2000].tolist()], truth[:2000])
    sizes = np.where(np.arange(4000) % every, longest, 1)
    found = report.predict([row[:n] for row, n in zip(votes[2000:].tolist(), sizes, strict=True)])
    assert found.confidence[sizes == 1].mean() == pytest.approx(0.6, abs=within)


def test_the_confidence_allows_for_blanks_that_move_to_another_member():
    (votes, known), (new, truth) = experts_crowd(0, 1500), experts_crowd(1, 3000)
    votes.loc[:1000, "t"] = new.loc[:2000, "p"] = None
    assert_calibrated(fe.analyze(votes, known).predict(new, seed=0), truth)


@pytest.mark.parametrize("rule", ["product", "best_member"])
def test_the_confidence_allows_for_missing_profiles(rule):
    rng, skill = np.random.default_rng(0), np.array([2.5, 1, 1, 0.5])[:, None]
    truth = rng.integers(3, size=4000)
    odds = np.exp(skill * (rng.normal(size=(4000, 4, 3)) + skill * np.eye(3)[truth][:, None]))
    profiles = odds / odds.sum(axis=2, keepdims=True)
    profiles[1500:, 0] = np.nan
    found = fe.analyze(profiles[:1500], truth[:1500]).predict(profiles[1500:], rule=rule)
    assert_calibrated(found, truth[1500:])


def test_no_bound_is_promised_where_doubtful_items_are_commoner_than_among_the_labelled():
    sure, split = {"answers": [*"aaa"], "gold": "a"}, {"answers": [*"aab"], "gold": "a"}
    report = fe.analyze([sure] * 960 + [split, split | {"gold": "b"}] * 20)
    assert None not in report.predict([sure] * 96 + [split] * 4, max_error=0.05).answer
    with pytest.warns(UserWarning, match="more doubtful"):
        found = report.predict([sure] * 50 + [split] * 50, max_error=0.05)
    assert found.answer.tolist() == [None] * 100


@pytest.mark.parametrize("new", [[[*"abb"]], [{"answers": [*"abb"]}]])
def test_positions_are_not_taken_for_workers_with_those_numbers(new):
    votes, truth = experts_crowd(0, 300)
    votes = melted(votes.set_axis(range(5), axis=1).replace({"ant": "a", "bee": "b"}))
    report = fe.analyze(votes, {item: name[0] for item, name in enumerate(truth)})
    assert report.predict(new, rule="weighted_vote").answer.tolist() == ["b"]


def test_one_members_file_is_that_member(tmp_path):
    votes, truth = experts_crowd(0, 1000)
    for name in votes:
        pd.DataFrame({"prediction": votes[name], "truth": truth}).to_csv(tmp_path / f"{name}.csv")
    report = fe.analyze(sorted(tmp_path.iterdir()))
    for name in "pt":
        assert_calibrated(report.predict(tmp_path / f"{name}.csv"), truth)


def test_the_truth_in_a_wide_table_is_no_vote_after_a_long_one():
    votes, truth = experts_crowd(0, 200)
    report = fe.analyze(melted(votes), dict(enumerate(truth)))
    found = report.predict(votes.assign(item=range(200), label=truth), rule="best_member")
    assert found.answer.tolist() == votes["p"].tolist()


@pytest.mark.parametrize("rule", ["score_vote", "best_score"])
def test_scores_on_another_scale_are_refused(rule):
    rows, truth, _ = studies.samples(np.random.default_rng(0), 100, 3)
    scores = np.random.default_rng(0).random((100, 3))
    report = fe.analyze(rows, truth, scores=scores)
    for other in np.log(scores), 100 * scores:
        with pytest.raises(fe.Refusal, match="on the scale of the labelled"):
            report.predict(rows, rule=rule, scores=other)


@pytest.mark.parametrize("items", [1, 3, 4])
def test_new_profiles_are_read_in_the_form_of_the_labelled_ones(items):
    profiles = np.random.default_rng(0).dirichlet([1, 1], (50, 3))
    expected = profiles.mean(axis=1).argmax(axis=1)
    forms = (
        np.ndarray.tolist,
        lambda each: [*each.swapaxes(0, 1)],
        lambda each: {j: pd.DataFrame(each[:, j], columns=["p0", "p1"]) for j in range(3)},
    )
    for form in forms:
        found = fe.analyze(form(profiles), expected).predict(form(profiles[:items]), rule="average")
        assert found.answer.tolist() == expected[:items].tolist()


def test_fractions_are_probabilities_of_class_one_whatever_the_labelled_items_held():
    profiles = np.random.default_rng(0).dirichlet([1, 1], (50, 3))
    truth, new = profiles.mean(axis=1).argmax(axis=1), [[0.9, 0.8, 0.3], [0.1, 0.2, 0.6]]
    reversed_classes = fe.analyze(profiles[..., ::-1], truth, classes=[1, 0])
    for report in fe.analyze(profiles.argmax(axis=2), truth), reversed_classes:
        assert report.predict(new, rule="vote").answer.tolist() == [1, 0]


def test_a_tools_new_log_is_known_without_its_truths():
    new = [{"problem": "3+4?", "type": "Algebra", "generation": r"So it is \boxed{7}."}]
    report = fe.analyze([new[0] | {"expected_answer": "7"}])
    assert report.predict(new).answer.tolist() == ["7"]


@pytest.mark.parametrize("rule", ["weighted_vote", "naive_bayes"])
def test_a_class_that_no_labelled_item_has_wins_with_more_votes_than_it_ever_had(rule):
    report = fe.analyze([[*"aac"], [*"bbb"], [*"cca"], [*"bcb"]] * 20, [*"abab"] * 20)
    assert report.predict([[*"ccc"], [*"cca"]], rule=rule).answer.tolist() == [*"ca"]


def test_weights_go_with_the_files_in_their_order(tmp_path):
    votes, truth = wide(0, 50)
    files = [tmp_path / f"{name}.csv" for name in "tsrqp"]
    for path in files:
        pd.DataFrame({"prediction": votes[path.stem], "truth": truth}).to_csv(path)
    found = fe.analyze(files).predict(files[::-1], rule=fe.WeightedVote([9, 1, 1, 1, 1]))
    assert found.answer.tolist() == votes["t"].tolist()
