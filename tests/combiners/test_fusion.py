import pickle

import joblib
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import fusionerr as fe
from fusionerr import combiners
from fusionerr.combiners import FusionClassifier

IRIS = load_iris(as_frame=True)
FRAME, X, Y = IRIS.data, IRIS.data.to_numpy(), IRIS.target_names[IRIS.target]
MEMBERS = [
    ("bayes", GaussianNB()),
    ("stump", DecisionTreeClassifier(max_depth=2, random_state=0)),
    ("ldc", LinearDiscriminantAnalysis()),
]
WEIGHABLE = MEMBERS[:2]
FIXED = [
    *("vote", "minimum", "maximum", "average", "median", "product", np.mean),
    *(fe.WeightedVote([1, 2, 4]), fe.TrimmedMean(0.7), fe.GeneralizedMean(-1)),
    *(fe.WeightedAverage([1, 2, 3]), fe.WeightedProduct(priors=[0.2, 0.3, 0.5])),
]
TRAINED = [
    *("naive_bayes", fe.WeightedVote(), combiners.BKSCombiner(), SVC(kernel="linear")),
    *(combiners.WeightedAverageCombiner(), combiners.DecisionTemplatesCombiner()),
    *(combiners.RegressionCombiner(loss="logistic"), DecisionTreeClassifier(random_state=0)),
    "dawid_skene",
]


def name_of(rule):
    """A function prints with its address, and parallel workers must agree on the tests' names."""
    return getattr(rule, "__name__", str(rule))


def constant(*labels):
    return [DummyClassifier(strategy="constant", constant=label) for label in labels]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options",
    [
        {"combiner": "vote"},
        {"combiner": combiners.DecisionTemplatesCombiner(), "cv": 2},
        {"combiner": combiners.RegressionCombiner(), "overlap": 0.5},
    ],
    ids=str,
)
def test_it_passes_scikit_learns_checks(options):
    members = [DecisionTreeClassifier(random_state=0), RidgeClassifier(solver="lsqr", tol=1e-12)]
    results = check_estimator(FusionClassifier(members, **options), on_fail=None)
    assert len(results) > 50
    assert [result for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize("combiner", [*FIXED, "single", *TRAINED], ids=name_of)
def test_any_combiner_learns_a_frame_with_text_labels_and_pickles(combiner):
    ensemble = FusionClassifier(MEMBERS, combiner, cv=2).fit(FRAME.iloc[::2], Y[::2])
    said = pickle.loads(pickle.dumps(ensemble)).predict(FRAME)
    assert (said == Y)[1::2].mean() > 0.9
    methods = [m for m in ("predict_proba", "decision_function") if hasattr(ensemble, m)]
    assert methods
    for method in methods:
        assert_array_equal(ensemble.classes_[getattr(ensemble, method)(FRAME).argmax(axis=1)], said)


@pytest.mark.parametrize("rule", FIXED[1:7] + FIXED[8:], ids=name_of)
def test_a_fixed_rule_is_the_array_rule(rule):
    ensemble = FusionClassifier(MEMBERS, rule).fit(X, Y)
    profiles = np.stack([member.predict_proba(X) for member in ensemble.estimators_], axis=1)
    support = fe.support(rule, profiles)
    assert_array_equal(ensemble.decision_profiles(X), profiles)
    assert_allclose(
        ensemble.predict_proba(X), support / support.sum(axis=1, keepdims=True), atol=1e-15
    )


def test_vote_and_average_are_scikit_learns_voting_classifier():
    hard, soft = (VotingClassifier(MEMBERS, voting=kind).fit(X, Y) for kind in ("hard", "soft"))
    assert_array_equal(FusionClassifier(MEMBERS).fit(X, Y).predict(X), hard.predict(X))
    assert_allclose(
        FusionClassifier(MEMBERS, "average").fit(X, Y).predict_proba(X), soft.predict_proba(X)
    )


@pytest.mark.parametrize("cv", [None, KFold(4, shuffle=True, random_state=0)])
def test_cv_is_scikit_learns_stacking_with_weights_too(cv):
    weight, last = np.arange(150) % 4 + 0.5, LogisticRegression(tol=1e-10)
    theirs = StackingClassifier(WEIGHABLE, last, cv=cv).fit(X, Y, sample_weight=weight)
    ours = FusionClassifier(WEIGHABLE, last, cv=cv).fit(X, Y, sample_weight=weight)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


class Recorder(ClassifierMixin, BaseEstimator):
    """Remembers its training data. Its support for class 0 is the first feature, in 1/1000."""

    def fit(self, X, y):
        self.X_, self.y_, self.classes_ = X, y, np.unique(y)
        return self

    def predict_proba(self, X):
        return np.column_stack([X[:, 0], 1000 - X[:, 0]]) / 1000

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


@pytest.mark.parametrize(("overlap", "size"), [(0, 150), (0.5, 200), (0.8, 250), (1, 300)])
def test_overlap_is_the_share_of_the_members_rows_that_the_combiner_sees(overlap, size):
    rows, y = np.arange(300.0)[:, None], np.arange(300) < 30
    ensemble = FusionClassifier([Recorder()], Recorder(), overlap=overlap, random_state=0).fit(
        rows, y
    )
    member, combiner = ensemble.estimators_[0], ensemble.combiner_
    first, second = set(member.X_[:, 0]), set((combiner.X_[:, 0] * 1000).round())
    assert len(first) == len(second) == size
    assert len(first & second) == overlap * size
    assert first | second == set(range(300))
    assert member.y_.sum() == combiner.y_.sum() == size / 10


@pytest.mark.parametrize("overlap", [0, 0.25, 1])
def test_with_folds_overlap_adds_that_share_of_each_folds_training_rows(overlap):
    rows, y = np.arange(1000.0)[:, None], np.arange(1000) % 2
    fold = np.arange(800), np.arange(800, 1000)
    ensemble = FusionClassifier(
        [Recorder()], Recorder(), cv=[fold], overlap=overlap, random_state=0
    ).fit(rows, y)
    seen = (ensemble.combiner_.X_[:, 0] * 1000).round()
    assert seen[seen >= 800].tolist() == fold[1].tolist()
    assert (seen < 800).sum() / 800 == pytest.approx(overlap, abs=overlap * (1 - overlap) / 3)


def test_groups_keep_a_member_from_recognising_its_own_training_items():
    groups = np.arange(200) // 4
    y = np.random.default_rng(0).integers(2, size=50)[groups]
    rows, members = np.random.default_rng(1).random((50, 1))[groups], [KNeighborsClassifier(1)]
    mixed = FusionClassifier(members, fe.WeightedVote(), cv=KFold(4, shuffle=True, random_state=0))
    apart = FusionClassifier(members, fe.WeightedVote(), cv=GroupKFold(4))
    assert mixed.fit(rows, y).combiner_.weights_[0] > 3
    assert apart.fit(rows, y, groups=groups).combiner_.weights_[0] < 1
    with pytest.raises(ValueError, match="groups needs a cv"):
        FusionClassifier(members, fe.WeightedVote()).fit(rows, y, groups=groups)


def test_an_ensemble_without_a_seed_takes_its_combiners():
    combiner = combiners.BKSCombiner(random_state=3)
    first, second = (FusionClassifier(WEIGHABLE, combiner, overlap=0).fit(X, Y) for _ in range(2))
    assert_array_equal(first.estimators_[0].theta_, second.estimators_[0].theta_)


def test_stacking_shows_the_combiner_that_a_member_has_only_memorised():
    y = np.random.default_rng(0).integers(2, size=150)
    members, rows = [KNeighborsClassifier(1)], np.arange(150)[:, None]
    weights = [
        FusionClassifier(members, fe.WeightedVote(), **plan).fit(rows, y).combiner_.weights_[0]
        for plan in ({"cv": ShuffleSplit(8, random_state=0)}, {"overlap": 1})
    ]
    assert abs(weights[0]) < 0.6
    assert weights[1] == pytest.approx(np.log(300))


def test_prefit_members_that_saw_different_classes_are_aligned():
    members = [GaussianNB().fit(X[left != Y], Y[left != Y]) for left in IRIS.target_names]
    ensemble = FusionClassifier(members, "average", prefit=True).fit(X[:100], Y[:100])
    assert ensemble.classes_.tolist() == IRIS.target_names.tolist()
    assert ensemble.estimators_[0] is members[0]
    for i, member in enumerate(members):
        expected = np.insert(member.predict_proba(X), i, 0, axis=1)
        assert_array_equal(ensemble.decision_profiles(X)[:, i], expected)


@pytest.mark.parametrize("combiner", TRAINED, ids=str)
def test_a_class_may_be_missing_from_a_fold_or_from_the_combiners_rows(combiner):
    by_class = FusionClassifier(WEIGHABLE, combiner, cv=KFold(3)).fit(X, Y)
    assert by_class.predict(X).shape == (150,)
    members = [GaussianNB().fit(X, Y)]
    ensemble = FusionClassifier(members, combiner, prefit=True).fit(X[50:], Y[50:])
    assert ensemble.score(X[50:], Y[50:]) > 0.9
    method = "decision_function" if hasattr(ensemble, "decision_function") else "predict_proba"
    assert_array_equal(
        ensemble.classes_[getattr(ensemble, method)(X).argmax(1)], ensemble.predict(X)
    )


def test_a_frozen_member_brings_its_classes_to_those_that_are_trained():
    members = [FrozenEstimator(GaussianNB().fit(X, Y)), GaussianNB()]
    profiles = FusionClassifier(members).fit(X[:100], Y[:100]).decision_profiles(X[-1:])
    assert profiles.argmax(axis=2).tolist() == [[2, 1]]


def test_the_combiner_may_be_a_search_over_one_of_ours():
    search = GridSearchCV(combiners.RegressionCombiner(), {"alpha": [1, 2]}, cv=2)
    ensemble = FusionClassifier(MEMBERS, search, cv=2).fit(X, Y)
    assert ensemble.combiner_.best_estimator_.weights_.shape == (3, 3, 3)
    assert ensemble.score(X, Y) > 0.9


def test_prefit_members_survive_cross_validation():
    members = [GaussianNB().fit(X[::2], Y[::2])]
    ensemble = FusionClassifier(members, combiners.BKSCombiner(), prefit=True)
    assert cross_val_score(ensemble, X[1::2], Y[1::2], cv=3, error_score="raise").mean() > 0.9
    assert clone(ensemble).estimators[0] is not members[0]


def test_members_without_probabilities_give_the_softmax_of_their_scores_or_their_label():
    ensemble = FusionClassifier([RidgeClassifier(), SVC(decision_function_shape="ovo")])
    ridge, pairwise = ensemble.fit(X, Y).estimators_
    powers = np.exp(ridge.decision_function(X))
    assert_allclose(ensemble.decision_profiles(X)[:, 0], powers / powers.sum(axis=1, keepdims=True))
    assert_array_equal(
        ensemble.decision_profiles(X)[:, 1], pairwise.predict(X)[:, None] == ridge.classes_
    )
    scores = ensemble.fit(X[50:], Y[50:]).estimators_[0].decision_function(X)
    assert_allclose(ensemble.decision_profiles(X)[:, 0, 1], 1 / (1 + np.exp(-scores)))


@pytest.mark.parametrize("combiner", ["vote", "majority", "product", "single", "naive_bayes"])
def test_a_tie_is_drawn_from_the_row_of_x(combiner):
    rows, y = np.arange(2000.0)[:, None], np.arange(2000) % 2
    ensemble = FusionClassifier(constant(0, 1), combiner, random_state=0).fit(rows, y)
    said = ensemble.predict(rows)
    assert 0.46 < said.mean() < 0.54
    assert_array_equal(ensemble.predict(rows[::-1])[::-1], said)
    assert_array_equal(ensemble.predict_proba(rows).argmax(axis=1), said)
    assert_array_equal(clone(ensemble).fit(rows, y).predict(scipy.sparse.csr_array(rows)), said)


def test_the_draw_of_a_single_member_says_nothing_about_the_draw_of_its_tie():
    rows, y = np.arange(2000.0)[:, None], np.arange(2000) % 2
    ensemble = FusionClassifier([DummyClassifier(), *constant(1)], "single", random_state=0)
    assert ensemble.fit(rows, y).predict(rows).mean() == pytest.approx(3 / 4, abs=0.04)


def test_negative_supports_are_shifted_up_to_0():
    ensemble = FusionClassifier([DummyClassifier()], lambda s, axis: s.mean(axis) - 0.25)
    ensemble.fit(X[:10], [0] + [1] * 3 + [2] * 6)
    assert_allclose(ensemble.predict_proba(X[:1]), [[0, 2 / 7, 5 / 7]], atol=1e-15)


def test_overlap_gives_each_set_the_nearest_whole_share_of_a_rare_class():
    rows, y = np.arange(300.0)[:, None], np.arange(300) < 4
    ensemble = FusionClassifier([Recorder()], Recorder(), overlap=0.5).fit(rows, y)
    assert ensemble.estimators_[0].y_.sum() == ensemble.combiner_.y_.sum() == round(4 * 2 / 3)


def test_a_refusal_gets_the_reject_label_and_counts_as_an_error():
    members = constant("setosa", "setosa", "virginica")
    for rule, label, score in [
        (fe.ThresholdVote(0.6), "setosa", 1 / 3),
        (fe.ThresholdVote(1), None, 0),
        (fe.ThresholdVote(1, reject="do not know"), "do not know", 0),
    ]:
        ensemble = FusionClassifier(members, rule).fit(X, Y)
        assert ensemble.predict(X[:1]).tolist() == [label]
        assert ensemble.score(X, Y) == pytest.approx(score)


def test_a_search_reaches_the_combiner_and_the_members_inside_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), FusionClassifier(MEMBERS, cv=2, random_state=0))
    grid = [
        {"fusionclassifier__stump__max_depth": [1], "fusionclassifier__ldc": ["drop", SVC()]},
        {
            "fusionclassifier__combiner": [combiners.RegressionCombiner()],
            "fusionclassifier__combiner__alpha": [1, 1e9],
        },
    ]
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(FRAME, Y)
    assert len(set(search.cv_results_["mean_test_score"])) > 1
    assert MEMBERS[1][1].max_depth == 2
    ensemble = clone(pipeline).set_params(**search.cv_results_["params"][0]).fit(X, Y)[-1]
    assert list(ensemble.named_estimators_) == ["bayes", "stump"]
    assert ensemble.named_estimators_.stump.get_depth() == 1


def test_bare_members_are_named_after_their_class():
    ensemble = FusionClassifier([SVC(), GaussianNB(), SVC()]).set_params(**{"svc-2__C": 5})
    assert list(ensemble.fit(X, Y).named_estimators_) == ["svc-1", "gaussiannb", "svc-2"]
    assert [ensemble.estimators_[i].C for i in (0, 2)] == [1, 5]


def test_members_may_be_pipelines_on_text_and_get_the_weights():
    texts, y = ["good film", "bad film", "good", "bad"] * 3, ["up", "down"] * 6
    members = [make_pipeline(CountVectorizer(), MultinomialNB())]
    ensemble = FusionClassifier(members, "naive_bayes", cv=2).fit(texts, y, [1, 2] * 6)
    assert ensemble.predict(["so good", "so bad"]).tolist() == ["up", "down"]
    assert ensemble.estimators_[0][-1].class_count_.tolist() == [12, 6]


def test_jobs_change_nothing():
    ensemble = FusionClassifier(MEMBERS, combiners.RegressionCombiner(), random_state=0)
    with joblib.parallel_config("threading"):
        together = clone(ensemble).set_params(n_jobs=2).fit(X, Y).decision_function(X)
    assert_array_equal(together, ensemble.fit(X, Y).decision_function(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimators": []}, "one or more classifiers"),
        ({"estimators": GaussianNB()}, "must be a list"),
        ({"estimators": [GaussianNB]}, "must be classifiers"),
        ({"estimators": [LinearRegression()]}, "must be classifiers"),
        ({"estimators": [MEMBERS[0]] * 2}, "distinct names"),
        ({"estimators": [("cv", GaussianNB())]}, "distinct names"),
        ({"combiner": "avarage"}, "did you mean 'average'"),
        ({"combiner": "weighted average"}, "did you mean 'weighted_average'"),
        ({"combiner": "BKSCombiner"}, "did you mean 'bks'"),
        ({"combiner": "stacking"}, "trained combiners are weighted_vote"),
        ({"combiner": "oracle"}, "needs the true labels"),
        ({"combiner": LinearRegression()}, "a rule or a classifier"),
        ({"combiner": combiners.BKSCombiner}, "a rule or a classifier"),
        ({"combiner": combiners.BKSCombiner(classes=[1, 2])}, "classes must be left out"),
        ({"combiner": fe.WeightedVote([1, 2])}, "each of the 3 members"),
        ({"combiner": fe.WeightedProduct(priors=[0.5, 0.5])}, "each of the 3 classes"),
        ({"overlap": 50}, "overlap must be from 0 to 1, got 50"),
        ({"cv": 3, "prefit": True}, "cv must be left out with prefit=True"),
        ({"overlap": 0, "prefit": True}, "overlap must be left out with prefit=True"),
        ({"cv": "prefit"}, "needs fitted members"),
        ({"cv": "prefit", "overlap": 0}, "overlap must be left out"),
        ({"cv": "loo"}, "cv must be a number of folds"),
        ({"prefit": True}, "needs fitted members, but 'bayes' is not"),
    ],
)
def test_bad_options_are_named_and_leave_nothing_fitted(options, message):
    ensemble = FusionClassifier(**{"estimators": MEMBERS, **options})
    with pytest.raises((ValueError, TypeError), match=message):
        ensemble.fit(X, Y)
    with pytest.raises(NotFittedError):
        ensemble.predict(X)


def test_weights_are_never_dropped_in_silence():
    with pytest.raises(TypeError, match="LinearDiscriminantAnalysis does not take it"):
        FusionClassifier(MEMBERS).fit(X, Y, sample_weight=np.ones(150))


@pytest.mark.parametrize("rule", [fe.WeightedVote, fe.WeightedAverage, fe.WeightedProduct])
@pytest.mark.parametrize("weights", [[1, 5, 3], [1, 3]])
def test_a_dropped_member_takes_its_weight_along(rule, weights):
    dropped = FusionClassifier(MEMBERS, rule(weights)).set_params(stump="drop").fit(X, Y)
    without = FusionClassifier(MEMBERS[::2], rule([1, 3])).fit(X, Y)
    assert_allclose(dropped.predict_proba(X), without.predict_proba(X))
    assert (dropped.combiner, dropped.combiner_) == (rule(weights), rule([1, 3]))


def test_an_empty_text_may_be_a_class():
    y = np.where(Y == "setosa", "", Y)
    for combiner in ("vote", "naive_bayes"):
        assert FusionClassifier(MEMBERS, combiner).fit(X, y).predict(X[:1]).tolist() == [""]


def test_a_member_that_refuses_abstains_in_training_too():
    X, y = np.zeros((10, 1)), np.arange(10) % 2
    divided = [DummyClassifier(strategy="constant", constant=label) for label in (0, 1)]
    refusing = FusionClassifier(divided, fe.ThresholdVote(1))
    fitted = FusionClassifier([refusing], "naive_bayes").fit(X, y)
    assert fitted.combiner_.matrices_.tolist() == [[[0.5, 0.5], [0.5, 0.5]]]
    assert FusionClassifier(divided, refusing).fit(X, y).predict(X[:1]).tolist() == [None]


def test_predictions_in_place_of_members_are_refused():
    with pytest.raises(fe.Refusal, match="must be classifiers"):
        FusionClassifier([np.zeros(4), np.ones(4)]).fit(np.eye(4), [0, 1, 0, 1])
