"""Passing on an ensemble's `sample_weight`, `groups` and other metadata, with or without routing.

The receivers are each member that is fitted, under its name, then "combiner" and "cv".
"""

import inspect
from collections.abc import Callable
from functools import partial, update_wrapper
from types import MethodType
from typing import Any

from sklearn import get_config
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    UNUSED,
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from fusionerr.combiners.members import Metadata, step
from fusionerr.exceptions import BadType, BadValue

# These pass `sample_weight` on although their signature lacks it. Other wrappers need routing.
_PASS_ON = (GridSearchCV, RandomizedSearchCV, StackingClassifier, VotingClassifier)


def router(own: MetadataRequest, receivers: dict[str, Any]) -> MetadataRouter:
    """The routes to the receivers, together with the ensemble's own requests."""
    # A request that is left unset makes every caller refuse the metadata, so `fit` gives its own
    # up. `score` must accept `sample_weight`, since a pipeline always passes it.
    for method, default in ((own.fit, UNUSED), (own.score, True)):
        for name in [name for name, asked in method.requests.items() if asked is None]:
            method.add_request(param=name, alias=default)
    return _routes(receivers).add_self_request(own)


def distributed(given: Metadata, receivers: dict[str, Any], own: Any) -> dict[str, Metadata]:
    """What each receiver gets. Under routing that is what it asked for."""
    if not (given and get_config()["enable_metadata_routing"]):
        return _unrouted(given, receivers)
    requests = {name: get_routing_for_object(receiver) for name, receiver in receivers.items()}
    for name, request in requests.items():
        # As in stacking, the combiner gets the weights unless it declines. So do the members, if
        # the ensemble's `own` requests ask for them.
        offered = name == "combiner" or own.fit.requests["sample_weight"]
        plain = isinstance(request, MetadataRequest)
        if offered and plain and request.fit.requests.get("sample_weight", False) is None:
            request.fit.add_request(param="sample_weight", alias=True)
    found = process_routing(_routes(requests), "fit", **given)
    return {name: next(iter(found[name].values()), {}) for name in receivers}


def _unrouted(given: Metadata, receivers: dict[str, Any]) -> dict[str, Metadata]:
    """Without routing, `cv` gets the groups, and all others must take the weights."""
    if others := given.keys() - {"sample_weight", "groups"}:
        raise BadValue(
            f"fit takes {min(others)} only where it is routed: "
            "call sklearn.set_config(enable_metadata_routing=True)"
        )
    if "groups" in given and receivers["cv"] is None:
        raise BadValue("groups needs a cv that keeps them together, such as GroupKFold()")
    weight = given.get("sample_weight")
    return {
        name: {} if weight is None else {_weight_parameter(receiver): weight}
        for name, receiver in receivers.items()
        if name != "cv"
    } | {"cv": {"groups": given.get("groups")}}


def _routes(receivers: dict[str, Any]) -> MetadataRouter:
    routes = MetadataRouter(owner="FusionClassifier")
    for name, receiver in receivers.items():
        mapping = MethodMapping().add(caller="fit", callee="split" if name == "cv" else "fit")
        routes.add(method_mapping=mapping, **{name: receiver})
    return routes


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    parameters = inspect.signature(estimator.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise BadType(
            f"sample_weight was given, but {type(estimator).__name__} does not take it; "
            "under sklearn.set_config(enable_metadata_routing=True) it goes to those that ask"
        )
    return "sample_weight"


def _surely_takes_weights(estimator: Any) -> bool:
    last = step(estimator, -1)
    parts = last.get_params().values() if isinstance(last, _PASS_ON) else [last]
    return all(
        isinstance(part, FrozenEstimator) or has_fit_parameter(part, "sample_weight")
        for part in parts
        if hasattr(part, "fit")
    )


class WeightsIfTaken:
    """An ensemble's `fit`, whose signature has `sample_weight` only if its receivers take it.

    Bagging, boosting and calibration read the signature to choose between weights and resampling.
    """

    def __init__(self, fit: Callable[..., Any]) -> None:
        self.fit = fit

    def __get__(self, ensemble: Any, owner: type | None = None) -> Callable[..., Any]:
        if ensemble is None:
            return self.fit
        fit = MethodType(self.fit, ensemble)
        if all(map(_surely_takes_weights, ensemble._receivers().values())):
            return fit
        signature = inspect.signature(fit)
        shown = [p for p in signature.parameters.values() if p.name != "sample_weight"]
        unweighted: Any = update_wrapper(partial(fit), fit)
        unweighted.__signature__ = signature.replace(parameters=shown)
        return unweighted
