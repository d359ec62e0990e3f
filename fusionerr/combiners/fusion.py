"""A whole ensemble as one scikit-learn classifier."""

from collections.abc import Callable, Mapping
from copy import copy, deepcopy
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Bunch, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d, validate_data

from fusionerr.combiners import members, metadata, splits
from fusionerr.combiners.base import with_init
from fusionerr.combiners.inputs import Floats, item_weights
from fusionerr.combiners.stages import RuleStage, stage_for, trainable
from fusionerr.combiners.ties import draw_salt
from fusionerr.exceptions import BadValue


def _if_offered(method: Callable[..., Any]) -> Any:
    """The ensemble has the method only if its combiner does. A fixed rule has `predict_proba`."""

    def offered(ensemble: Any) -> bool:
        combiner = trainable(getattr(ensemble, "combiner_", ensemble.combiner))
        return hasattr(RuleStage if combiner is None else combiner, method.__name__)

    return available_if(offered)(method)


@with_init
class FusionClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Members joined by a rule, by a trained combiner, or by any classifier.

    `estimators` is a list of classifiers, or of (name, classifier) pairs. A combiner that needs
    training gets the members' outputs in one of three ways:

    - `cv`: from cross-validation, after which the members are fitted on everything. This is
      stacked generalisation, and the default is five stratified folds.
    - `overlap`: from a second set that shares this fraction of the members' own (eq. 5.61).
      Together with `cv`, each fold's test rows are joined by that fraction of its training rows.
    - `prefit=True`, or `cv="prefit"`: from members that are already fitted, and stay as they are.

    Members see the labels of `y` as they are, and their supports are aligned by `classes_`. If a
    member takes precomputed distances or kernels, and is neither frozen nor prefit, every split
    selects the columns of `X` as well as its rows. `n_jobs` members work at once.

    A tie is drawn from `random_state` and the row of `X`. `random_state` also seeds the split of
    `overlap`, but not the members. If it is left out, the combiner's is used. Fitting sets
    `estimators_`, `named_estimators_`, `combiner_` and `classes_`.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from fusionerr.combiners import FusionClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> ensemble = FusionClassifier([GaussianNB(), KNeighborsClassifier()], combiner="product")
    >>> ensemble.fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    estimators: Any
    combiner: Any = "vote"
    _: KW_ONLY
    cv: Any = None
    prefit: bool = False
    overlap: float | None = None
    n_jobs: int | None = None
    random_state: Any = None

    # The rows that the members were fitted on, if a pairwise member was fitted on only some.
    _fitted_on = None
    # Under routing, `score` takes the weights unless it declines.
    __metadata_request__score = {"sample_weight": True}  # noqa: RUF012

    @metadata.WeightsIfTaken
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Fit the members and the combiner. Both get `sample_weight`, and `cv` gets `groups`.

        Under metadata routing each gets what it asked for, of these and of `params`. An item of
        weight 2 counts as two items, except that `overlap` without `cv` never puts them in
        different sets. If a member or the combiner takes no weights, `sample_weight` is left out
        of this signature, so that `BaggingClassifier` resamples instead.
        """
        self.__dict__.pop("_stage", None)
        splits.check_plan(self.cv, self.prefit, self.overlap)
        given = members.checked(self.estimators, reserved=self.get_params(deep=False))
        X, labels = self._validated(X, y)
        if sample_weight is not None:
            params["sample_weight"] = item_weights(sample_weight, len(labels))
        if groups is not None:
            params["groups"] = groups
        self.classes_ = members.all_classes(labels, given, self._prefit)
        fallback = getattr(self.combiner, "random_state", None)
        salt = draw_salt(fallback if self.random_state is None else self.random_state)
        kept = [name in given for name, _ in members.named(self.estimators)]
        stage = stage_for(self.combiner, kept, self.classes_, salt)
        routed = metadata.distributed(params, self._receivers(), super().get_metadata_routing())
        self._train(stage, given, X, labels, routed)
        self.named_estimators_ = Bunch(**dict(zip(given, self.estimators_, strict=True)))
        self.combiner_, self._stage = stage.combiner, stage
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row. Where a rule refuses, it is None or the rule's `reject`."""
        return self._ask("predict", X)

    @_if_offered
    def predict_proba(self, X: Any) -> Floats:
        """The fused supports, scaled to sum to 1. Under a vote, the shares of the votes.

        Negative supports are first shifted up to 0. A trained combiner gives its own, if any.
        """
        return self._ask("predict_proba", X)

    @_if_offered
    def decision_function(self, X: Any) -> Floats:
        """The combiner's decision function."""
        return self._ask("decision_function", X)

    def decision_profiles(self, X: Any) -> Floats:
        """The members' supports, (N, L, c), with the columns in the order of `classes_`."""
        check_is_fitted(self)
        return self._outputs(X, labels=False)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy. A refusal counts as an error."""
        predicted, labels = indexable(self.predict(X), column_or_1d(y))
        weight = item_weights(sample_weight, len(labels))
        return float(np.average(predicted == labels, weights=weight))

    def _validated(self, X: Any, y: ArrayLike) -> tuple[Any, np.ndarray]:
        # A dict of columns cannot be validated here, so it is passed on to the members.
        by_column = isinstance(X, Mapping)
        validate_data(self, None if by_column else X, y, skip_check_array=True)
        if len(shape := np.asarray(y).shape) == 2 and shape[1] > 1:
            raise BadValue(
                f"y must hold one label for each row, got shape {shape}; for several, "
                "wrap the ensemble in MultiOutputClassifier"
            )
        labels = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        return X if by_column else indexable(X, labels)[0], labels

    def _train(self, stage: Any, given: dict[str, Any], X: Any, y: np.ndarray, routed: Any) -> None:
        """Fit the `given` members, and then the combiner on their outputs."""

        def each_member(job: Callable[..., Any], *more: Any) -> list[Any]:
            jobs = (delayed(job)(given[name], X, y, routed[name], *more) for name in given)
            return Parallel(self.n_jobs)(jobs)

        def fit_members(rows: Any = None) -> None:
            fitted = [*given.values()] if self._prefit else each_member(members.trained, rows)
            self.estimators_ = fitted
            self._fitted_on = rows if any(map(members.is_pairwise, fitted)) else None

        if isinstance(stage, RuleStage):
            fit_members()
            return
        if self._prefit or (self.cv is None and self.overlap is not None):
            own, rows = splits.overlapping(self.overlap, y, stage.salt)
            fit_members(own)
            outputs = self._outputs(members.take(X, rows), stage.takes_labels)
        else:
            folds = splits.folds(self.cv, self.overlap, X, y, routed["cv"], stage.salt)
            rows = np.concatenate([test for _, test in folds])
            read = members.votes if stage.takes_labels else members.supports
            outputs = np.stack(each_member(members.held_out, folds, read, self.classes_), axis=1)
            fit_members()
        its_metadata = members.of_rows(routed["combiner"], rows, len(y))
        stage.train(outputs, members.take(y, rows), its_metadata)

    def _ask(self, method: str, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return getattr(self._stage, method)(self._outputs(X, self._stage.takes_labels), X)

    def _outputs(self, X: Any, labels: bool) -> np.ndarray:
        if self._fitted_on is not None:
            # Check the width first, because the members will see only some of the columns.
            validate_data(self, X, skip_check_array=True, reset=False)
        read = delayed(members.votes if labels else members.supports)
        views = ((one, members.view(one, X, None, self._fitted_on)) for one in self.estimators_)
        jobs = (read(member, view, self.classes_) for member, view in views)
        return np.stack(Parallel(self.n_jobs, prefer="threads")(jobs), axis=1)

    @property
    def _prefit(self) -> bool:
        return bool(self.prefit) or (isinstance(self.cv, str) and self.cv == "prefit")

    def _receivers(self) -> dict[str, Any]:
        """The members, the combiner and the splitter that `fit` may pass metadata to, by name."""
        pairs = [] if self._prefit else members.named(self.estimators)
        found = {name: member for name, member in pairs if not members.is_dropped(member)}
        if (combiner := trainable(self.combiner)) is not None:
            found["combiner"] = combiner
        return found | {"cv": None if self._prefit else self.cv}

    def get_metadata_routing(self) -> Any:
        """The routes from `fit` to the members, the combiner and `cv`."""
        return metadata.router(super().get_metadata_routing(), self._receivers())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. With `deep`, also each member by its name, and `name__parameter`."""
        params = super().get_params(deep=deep)
        for name, member in members.named(self.estimators) if deep else ():
            params.setdefault(name, member)
            if hasattr(member, "get_params") and not isinstance(member, type):
                params |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A member's name replaces it, and "drop" leaves it out with its weight."""
        self.estimators = params.pop("estimators", self.estimators)
        pairs = members.named(self.estimators)
        if any(name in params for name, _ in pairs):
            self.estimators = [(name, params.pop(name, member)) for name, member in pairs]
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        if not self._prefit:
            return super().__sklearn_clone__()
        # A plain clone would unfit the members, and no search or cross-validation could use them.
        empty, fitted = copy(self), deepcopy(self.estimators)
        empty.estimators = []
        return BaseEstimator.__sklearn_clone__(empty).set_params(estimators=fitted)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_stage")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        given = [member for _, member in members.named(self.estimators)]
        inputs = [get_tags(one).input_tags for one in given if isinstance(one, BaseEstimator)]
        tags.input_tags.allow_nan = all(own.allow_nan for own in inputs)
        tags.input_tags.sparse = all(own.sparse for own in inputs)
        tags.input_tags.positive_only = any(own.positive_only for own in inputs)
        tags.input_tags.pairwise = not self._prefit and any(map(members.is_pairwise, given))
        return tags
