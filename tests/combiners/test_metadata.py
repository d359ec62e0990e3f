import inspect
import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_iris
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import has_fit_parameter

from fusionerr.combiners import FusionClassifier, WeightedVoteCombiner

X, Y = load_iris(return_X_y=True)
WEIGHT, GROUPS = 1.0 + 4 * (Y == 1) + np.arange(150) % 3, np.arange(150) % 5
NEAR = KNeighborsClassifier()


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def bayes(asked):
    return GaussianNB().set_fit_request(sample_weight=asked)


class Listener(ClassifierMixin, BaseEstimator):
    """Checks that `note` holds the first feature of each row, and remembers `setting`."""

    def fit(self, X, y, note=None, setting=None):
        assert note is None or list(note) == X[:, 0].tolist()
        self.classes_, self.heard_ = np.unique(y), (note is not None, setting)
        return self

    def predict(self, X):
        return np.full(len(X), 0)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("asked", [False, True, "other"])
def test_routed_weights_reach_those_that_ask_as_in_voting_and_stacking(asked):
    members = [("a", bayes(True)), ("b", make_pipeline(bayes(asked))), ("c", NEAR), ("d", "drop")]
    given = {"sample_weight": WEIGHT} | ({"other": WEIGHT[::-1]} if asked == "other" else {})
    theirs = VotingClassifier(members, voting="soft").fit(X, Y, **given)
    ours = FusionClassifier(members, "average").fit(X, Y, **given)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    if asked != "other":
        theirs = StackingClassifier(members, GaussianNB(), cv=2).fit(X, Y, **given)
        ours = FusionClassifier(members, GaussianNB(), cv=2).fit(X, Y, **given)
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("refusal", [UnsetMetadataPassedError, TypeError])
def test_routed_weights_that_nobody_asked_for_are_refused_as_in_voting(refusal):
    # From scikit-learn 1.10 a member asks for weights unless its request is unset.
    member = NEAR if refusal is TypeError else GaussianNB().set_fit_request(sample_weight=None)
    for kind in (VotingClassifier, FusionClassifier):
        with pytest.raises(refusal):
            kind([("only", member)]).fit(X, Y, sample_weight=WEIGHT)


@pytest.mark.usefixtures("routing")
def test_a_combiner_gets_routed_weights_unless_it_declines():
    def priors(combiner):
        ensemble = FusionClassifier([bayes(True)], combiner, cv=2)
        return ensemble.fit(X, Y, sample_weight=WEIGHT).combiner_.priors_

    assert_allclose(priors("weighted_vote"), np.bincount(Y, WEIGHT) / WEIGHT.sum())
    assert_allclose(priors(WeightedVoteCombiner().set_fit_request(sample_weight=False)), 1 / 3)


@pytest.mark.usefixtures("routing")
def test_weights_pass_through_a_pipeline_and_a_nested_ensemble_without_a_request_of_their_own():
    expected = GaussianNB().fit(X, Y, WEIGHT).predict_proba(X)
    inner = FusionClassifier([bayes(True)], "average")
    told = FusionClassifier([GaussianNB()], "average").set_fit_request(sample_weight=True)
    for ensemble in (FusionClassifier([inner], "average"), told):
        pipeline = clone(make_pipeline(ensemble)).fit(X, Y, sample_weight=WEIGHT)
        assert_allclose(pipeline.predict_proba(X), expected)
        assert pipeline.score(X, Y) == np.mean(expected.argmax(axis=1) == Y)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("scored", [False, True])
def test_cross_validation_routes_weights_to_the_fit_and_the_score(scored):
    ensemble = FusionClassifier([bayes(True)], "average")
    ours, theirs = (
        cross_validate(
            each.set_score_request(sample_weight=scored), X, Y, params={"sample_weight": WEIGHT}
        )["test_score"]
        for each in (ensemble, bayes(True))
    )
    assert_allclose(ours, theirs)


@pytest.mark.usefixtures("routing")
def test_the_score_takes_routed_weights_without_a_request():
    pipeline = make_pipeline(FusionClassifier([GaussianNB()])).fit(X, Y)
    expected = np.average(pipeline.predict(X) == Y, weights=WEIGHT)
    assert pipeline.score(X, Y, sample_weight=WEIGHT) == pytest.approx(expected)


@pytest.mark.usefixtures("routing")
def test_routed_groups_reach_the_splitter_and_a_members_search():
    search = GridSearchCV(GaussianNB(), {}, cv=GroupKFold(2))
    ensemble = FusionClassifier([search], "regression", cv=GroupKFold(3))
    found = make_pipeline(ensemble).fit(X, Y, groups=GROUPS).decision_function(X)
    splits = list(GroupKFold(3).split(X, Y, GROUPS))
    expected = FusionClassifier([GaussianNB()], "regression", cv=splits).fit(X, Y)
    assert_allclose(found, expected.decision_function(X))
    assert FusionClassifier([search]).fit(X, Y, groups=GROUPS).score(X, Y) > 0.9


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("plan", [{"cv": KFold(2)}, {"overlap": 0.5}], ids=str)
def test_other_metadata_is_cut_with_the_rows_if_it_has_a_value_for_each(plan):
    member = Listener().set_fit_request(note=True, setting=True)
    ensemble = FusionClassifier([member], "bks", **plan)
    ensemble.fit(X, Y, note=X[:, 0].tolist(), setting=[1, 2])
    assert ensemble.estimators_[0].heard_ == (True, [1, 2])


def test_other_metadata_needs_routing():
    with pytest.raises(ValueError, match=r"note only where .*enable_metadata_routing=True"):
        FusionClassifier([Listener()]).fit(X, Y, note=X[:, 0])


@pytest.mark.usefixtures("routing")
def test_a_member_that_cannot_route_is_no_obstacle_while_nothing_is_routed():
    assert FusionClassifier([AdaBoostClassifier(n_estimators=3)]).fit(X, Y).score(X, Y) > 0.9


UNWEIGHABLE = {
    "plain": NEAR,
    "pipeline": make_pipeline(NEAR),
    "search": GridSearchCV(NEAR, {}, cv=2),
    "search of a pipeline": GridSearchCV(make_pipeline(GaussianNB()), {}, cv=2),
    "one against the rest": OneVsRestClassifier(GaussianNB()),
    "voting": VotingClassifier([("near", NEAR)], voting="soft"),
    "fusion": FusionClassifier([NEAR], "average"),
}


class VotingWithoutWeights(VotingClassifier):
    """Bagging must resample for this, in every version."""

    def fit(self, X, y):
        return super().fit(X, y)


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("member", UNWEIGHABLE.values(), ids=UNWEIGHABLE)
def test_bagging_resamples_where_a_member_takes_no_weights(member, routed):
    def bagged(ensemble):
        return BaggingClassifier(ensemble, 2, random_state=0).fit(X, Y).predict_proba(X)

    members = [("bayes", GaussianNB()), ("other", member)]
    with sklearn.config_context(enable_metadata_routing=routed):
        ours = bagged(FusionClassifier(members, "average"))
        theirs = (VotingClassifier if routed else VotingWithoutWeights)(members, voting="soft")
        assert_allclose(ours, bagged(theirs))


def test_the_signature_shows_weights_only_where_all_that_is_fitted_takes_them():
    def shown(*arguments, **options):
        return has_fit_parameter(FusionClassifier(*arguments, **options), "sample_weight")

    search = GridSearchCV(LogisticRegression(), {})
    assert shown([GaussianNB(), make_pipeline(search), FrozenEstimator(NEAR), "drop"], "bks")
    assert shown([NEAR], "bks", prefit=True)
    assert not shown([GaussianNB()], NEAR)
    names = list(inspect.signature(FusionClassifier.fit).parameters)
    assert names == ["self", "X", "y", "sample_weight", "groups", "params"]
    fit = pickle.loads(pickle.dumps(FusionClassifier([NEAR]).fit))
    assert fit(X, Y).score(X, Y) > 0.9


def test_boosting_weighs_an_ensemble_as_it_does_its_one_member():
    ours, theirs = (
        AdaBoostClassifier(each, n_estimators=3, random_state=0).fit(X, Y).estimator_errors_
        for each in (FusionClassifier([GaussianNB()]), GaussianNB())
    )
    assert_array_equal(ours, theirs)
