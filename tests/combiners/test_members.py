"""Members and inputs of every kind that scikit-learn's own ensembles take."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

import fusionerr as fe
from fusionerr import combiners
from fusionerr.combiners import FusionClassifier

X, Y = load_iris(return_X_y=True)
# No two distances are equal, so the neighbours do not depend on how they are found.
X = X + np.random.default_rng(0).normal(0, 0.01, X.shape)
DISTANCES = pairwise_distances(X)
PAIRS = SVC(kernel="linear", decision_function_shape="ovo")


class Wrapper(ClassifierMixin, BaseEstimator):
    """A user's own, which scikit-learn knows nothing about."""

    def fit(self, X, y):
        self.model, self.classes_, self.itself = clone(PAIRS).fit(X, y), np.unique(y), self
        return self

    def predict(self, X):
        return self.model.predict(X)

    def decision_function(self, X):
        return self.model.decision_function(X)


WRAPPED = {
    "search": GridSearchCV(PAIRS, {"C": [1, 2]}, cv=2),
    "in the grid": GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}, cv=2),
    "search of a pipeline": GridSearchCV(make_pipeline(PAIRS), {"svc__C": [1]}, cv=2),
    "pipeline": make_pipeline(StandardScaler(), make_pipeline(PAIRS)),
    "elimination": RFE(PAIRS),
    "stacking": StackingClassifier([("bayes", GaussianNB())], PAIRS, cv=2),
    "fusion": FusionClassifier([GaussianNB()], PAIRS, cv=2),
    "own": Wrapper(),
}


@pytest.mark.parametrize("y", [Y, Y + (np.arange(150) >= 125)], ids=["3 pairs", "6 pairs"])
@pytest.mark.parametrize("member", WRAPPED.values(), ids=WRAPPED)
def test_scores_of_pairs_are_never_taken_for_scores_of_classes(member, y):
    fitted = clone(member).fit(X, y)
    ensemble = FusionClassifier([member, FrozenEstimator(fitted)], "average").fit(X, y)
    assert_array_equal(ensemble.predict_proba(X), np.eye(y.max() + 1)[fitted.predict(X)])


@pytest.mark.parametrize(
    "member",
    [
        OneVsRestClassifier(PAIRS),
        GridSearchCV(PAIRS, {"decision_function_shape": ["ovr"]}, cv=2),
        StackingClassifier([("pairs", PAIRS)], SVC(), cv=2),
    ],
    ids=["one against the rest", "changed by the grid", "below the last stage"],
)
def test_scores_of_classes_are_kept_though_a_part_is_set_to_score_pairs(member):
    powers = np.exp(clone(member).fit(X, Y).decision_function(X))
    found = FusionClassifier([member], "average").fit(X, Y).predict_proba(X)
    assert_allclose(found, powers / powers.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("plan", [{"cv": 3}, {"overlap": 0.5}, {"cv": 3, "overlap": 0.5}], ids=str)
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_distances_give_what_the_features_behind_them_give(plan, form):
    def fitted(metric, rows):
        near = KNeighborsClassifier(9, metric=metric)
        members = [near, GridSearchCV(make_pipeline(near), {}, cv=2)][: 1 + (form is np.asarray)]
        return FusionClassifier(members, "regression", random_state=0, **plan).fit(rows, Y[::2])

    if len(plan) == 2:
        # Which rows are added follows from their content, so only all or none can agree.
        plan = plan | {"overlap": 1}
    ours = pickle.loads(pickle.dumps(fitted("precomputed", form(DISTANCES[::2, ::2]))))
    expected = fitted("euclidean", X[::2]).decision_function(X[1::2])
    assert_allclose(ours.decision_function(form(DISTANCES[1::2, ::2])), expected, atol=1e-9)


@pytest.mark.parametrize("combiner", ["average", "decision_templates"])
def test_cross_validation_cuts_the_columns_of_a_kernel_too(combiner):
    def said(kernel, rows):
        ensemble = FusionClassifier([SVC(kernel=kernel), "drop"], combiner, cv=2)
        return cross_val_predict(ensemble, rows, Y, cv=3)

    assert_array_equal(said("precomputed", X @ X.T), said("linear", X))


def test_only_the_pairwise_members_lose_columns_as_in_stacking():
    members = [("near", KNeighborsClassifier(metric="precomputed")), ("bayes", GaussianNB())]
    ours, theirs = (
        kind(members, LogisticRegression(), cv=3).fit(DISTANCES, Y).predict_proba(DISTANCES)
        for kind in (FusionClassifier, StackingClassifier)
    )
    assert_allclose(ours, theirs, atol=1e-6)


def test_a_fitted_pairwise_member_keeps_the_columns_that_it_was_fitted_on():
    near = KNeighborsClassifier(metric="precomputed").fit(DISTANCES[::2, ::2], Y[::2])
    for ensemble in (
        FusionClassifier([near], "bks", prefit=True),
        FusionClassifier([FrozenEstimator(near)], "bks", cv=2),
        FusionClassifier([make_pipeline(FrozenEstimator(near))], "bks", overlap=0),
    ):
        said = cross_val_predict(ensemble, DISTANCES[1::2, ::2], Y[1::2], cv=3)
        assert_array_equal(said, near.predict(DISTANCES[1::2, ::2]))


def test_a_matrix_of_the_wrong_width_is_refused_and_not_cut_to_fit():
    ensemble = FusionClassifier([KNeighborsClassifier(metric="precomputed")], "bks", overlap=0)
    with pytest.raises(ValueError, match=r"square matrix .* got shape \(75, 150\)"):
        ensemble.fit(DISTANCES[::2], Y[::2])
    with pytest.raises(ValueError, match="expecting 75 features"):
        ensemble.fit(DISTANCES[::2, ::2], Y[::2]).predict(DISTANCES)
    ensemble.set_params(overlap=None).fit(DISTANCES, Y)
    assert ensemble.score(DISTANCES, Y) > 0.9


WORDS = [" ".join(f"w{j}x{round(value)}" for j, value in enumerate(row)) for row in X]
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 3], "text": WORDS}, index=np.arange(150)[::-1])
INPUTS = {
    "coo": (scipy.sparse.coo_matrix(X), "passthrough"),
    "csc": (scipy.sparse.csc_array(X), "passthrough"),
    "lists": (X.tolist(), "passthrough"),
    "texts": (tuple(WORDS), CountVectorizer()),
    "series": (FRAME.text, CountVectorizer()),
    "dicts": ([dict(zip("abcd", row, strict=True)) for row in X], DictVectorizer()),
    "frame": (FRAME, make_column_transformer((CountVectorizer(), "text"), ("passthrough", ["b"]))),
    "images": (X.reshape(150, 2, 2), FunctionTransformer(lambda X: X.reshape(len(X), 4))),
}


@pytest.mark.parametrize(("rows", "first"), INPUTS.values(), ids=INPUTS)
def test_any_input_is_stacked_as_scikit_learn_stacks_it(rows, first):
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    members = [("a", make_pipeline(first, MultinomialNB())), ("gone", "drop")]
    members += [("b", make_pipeline(first, tree))]
    y = pd.Series(list("abc"), dtype="category").iloc[Y]
    ours, theirs = (
        kind(members, LogisticRegression(), cv=2).fit(rows, y)
        for kind in (FusionClassifier, StackingClassifier)
    )
    assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), atol=1e-6)
    assert_array_equal(*(getattr(each, "feature_names_in_", []) for each in (ours, theirs)))
    # The two members disagree on some rows, so this draws ties from the input.
    assert FusionClassifier(members).fit(rows, y).score(rows, y) > 0.8


class Column(BaseEstimator):
    def __init__(self, key):
        self.key = key

    def fit(self, X, y):
        return self

    def transform(self, X):
        return X[self.key]


def test_a_fixed_rule_takes_a_dict_of_columns_as_voting_does():
    columns = {"sepal": X[:, :2], "petal": X[:, 2:]}
    members = [(key, make_pipeline(Column(key), GaussianNB())) for key in columns]
    votes = VotingClassifier(members).fit(columns, Y).transform(columns)
    said = FusionClassifier(members, random_state=0).fit(columns, Y).predict(columns)
    tied = votes[:, 0] != votes[:, 1]
    assert (said[:, None] == votes).any(axis=1).all()
    assert 0.2 < (said == votes[:, 0])[tied].mean() < 0.8


def test_an_ensemble_that_predicts_only_once_it_is_fitted_may_be_a_member():
    stacking = StackingClassifier([("bayes", GaussianNB())], cv=2)
    found = FusionClassifier([stacking], "average").fit(X, Y).predict_proba(X)
    assert_allclose(found, stacking.fit(X, Y).predict_proba(X))


def test_a_member_without_classes_has_its_probabilities_in_sorted_order():
    class Bare(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            return self

        def predict_proba(self, X):
            return np.tile([0.2, 0.3, 0.5], (len(X), 1))

    found = FusionClassifier([Bare()], "average").fit(X, Y).predict_proba(X[:1])
    assert_allclose(found, [[0.2, 0.3, 0.5]])


def test_a_pipeline_that_ends_frozen_brings_its_classes():
    member = make_pipeline("passthrough", FrozenEstimator(GaussianNB().fit(X, Y)))
    assert FusionClassifier([member]).fit(X[:100], Y[:100]).predict(X[-1:]).tolist() == [2]


SPLITS = list(KFold(3, shuffle=True, random_state=0).split(X))


@pytest.mark.parametrize(
    "cv",
    [
        np.int64(3),
        PredefinedSplit(np.arange(150) % 3),
        [(train.tolist(), test.tolist()) for train, test in SPLITS],
        "prefit",
    ],
    ids=["number", "splitter", "lists", "prefit"],
)
def test_each_form_of_cv_means_what_it_does_in_stacking(cv):
    members = [("bayes", GaussianNB().fit(X[::5], Y[::5]))]
    ours = clone(FusionClassifier(members, LogisticRegression(), cv=cv)).fit(X, Y)
    theirs = StackingClassifier(members, LogisticRegression(), cv=cv).fit(X, Y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


def test_a_spent_generator_of_splits_is_named():
    ensemble = FusionClassifier([GaussianNB()], "bks", cv=iter(SPLITS)).fit(X, Y)
    with pytest.raises(ValueError, match="cv gave no splits"):
        ensemble.fit(X, Y)


def test_several_labels_for_a_row_are_pointed_to_a_wrapper():
    with pytest.raises(ValueError, match="MultiOutputClassifier"):
        FusionClassifier([KNeighborsClassifier()]).fit(X, np.eye(3)[Y])


@pytest.mark.parametrize("second", [GaussianNB(), DecisionTreeClassifier(), "drop"], ids=str)
def test_the_inputs_that_it_declares_are_those_of_voting(second):
    members = [("tree", DecisionTreeClassifier()), ("second", second)]
    ours, theirs = (get_tags(kind(members)) for kind in (FusionClassifier, VotingClassifier))
    assert ours.input_tags.allow_nan == theirs.input_tags.allow_nan
    assert ours.input_tags.sparse == all(
        get_tags(member).input_tags.sparse for _, member in members if member != "drop"
    )
    assert not ours.input_tags.pairwise


def test_the_methods_follow_the_combiner_that_a_search_chose():
    search = GridSearchCV(make_pipeline(SVC()), {"svc": [GaussianNB()]}, cv=2)
    ensemble = FusionClassifier([GaussianNB()], search, cv=2).fit(X, Y)
    assert not hasattr(ensemble, "decision_function")
    assert ensemble.predict_proba(X).shape == (150, 3)


def test_every_fuser_in_a_report_is_a_combiner_by_that_name():
    members = [GaussianNB().fit(X, Y), KNeighborsClassifier().fit(X, Y)]
    profiles = np.stack([member.predict_proba(X) for member in members], axis=1)
    names = {*fe.analyze(profiles, Y).errors, *fe.analyze(profiles, Y).combiners} - {"oracle"}
    kinds = {
        name: type(FusionClassifier(members, name, prefit=True).fit(X, Y).combiner_)
        for name in names
    }
    trained = [name for name in combiners.__all__ if name.endswith("Combiner")]
    for kind in trained:
        (name,) = [name for name in names if kinds[name] is getattr(combiners, kind)]
        assert name.replace("_", "") == kind.removesuffix("Combiner").lower()
