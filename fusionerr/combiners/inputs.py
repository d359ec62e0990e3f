"""Checks of the combiners' arguments, and the coding of labels as places among the classes."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.arguments import parameters
from fusionerr.arguments.parameters import as_floats, number, refuse_unless, refuse_unless_each
from fusionerr.exceptions import BadValue
from fusionerr.models.probabilities import distributions
from fusionerr.rules.coding import ABSTAIN, as_array, code_labels, code_type, is_missing
from fusionerr.rules.outputs import as_reals

Floats = NDArray[np.float64]


def numbers(name: str, values: Any) -> Floats:
    """An array of floats without nan."""
    parameters.refuse_masked(name, values)
    try:
        array = np.asarray(values)
    except ValueError:
        raise BadValue(f"{name} must have the same length in every row") from None
    array = as_reals(name, array)
    if np.isnan(array).any():
        raise BadValue(f"{name} must hold real numbers, got nan")
    return array


def non_negative(name: str, values: Any) -> Floats:
    """An array of finite floats, none below 0."""
    array = numbers(name, values)
    refuse_unless((array >= 0) & (array < np.inf), name, array, "finite and not negative")
    return array


def amount(name: str, value: Any, most: float = np.inf) -> float:
    """A finite number from 0 to `most`."""
    given = float(number(name, value))
    allowed = "finite and not negative" if most == np.inf else f"from 0 to {most:g}"
    refuse_unless(0 <= given <= most and given < np.inf, name, value, allowed)
    return given


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """The value, if it is one of the choices."""
    if not (isinstance(value, str) and value in choices):
        *first, last = map(repr, choices)
        raise BadValue(f"{name} must be {', '.join(first)} or {last}, got {value!r}")
    return value


def prior_shares(priors: Any, c: int) -> Floats:
    """A probability for each of c classes."""
    shares = as_floats("priors", distributions("priors", priors))
    refuse_unless_each("priors", shares, c, "classes")
    return shares / shares.sum()


def item_weights(sample_weight: Any, n: int) -> Floats:
    """How many times each of n items counts."""
    if sample_weight is None:
        return np.ones(n)
    weights = non_negative("sample_weight", sample_weight)
    if weights.shape not in ((), (n,)):
        raise BadValue(
            f"sample_weight must hold one number for each of the {n} items, "
            f"got shape {weights.shape}"
        )
    if not weights.any():
        raise BadValue("sample_weight must include a positive weight, got only zeros")
    return weights * np.ones(n)


def check_discrete(name: str, labels: np.ndarray) -> None:
    """Refuse floats that are not whole, which are measurements rather than labels."""
    if labels.dtype.kind == "f" and (fractions := labels[labels != np.round(labels)]).size:
        raise BadValue(f"{name} must hold class labels, got the continuous value {fractions[0]}")


def class_codes(name: str, labels: Any, classes: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """The classes (left out: the sorted labels) and each label's place among them."""
    codes, seen = code_labels(as_array(labels, name), keep_blank=True)
    if (codes == ABSTAIN).any():
        raise BadValue(f"{name} must have no missing label, got {(codes == ABSTAIN).sum()}")
    if classes is None:
        return seen, codes.astype(np.intp)
    order, distinct = code_labels(as_array(classes, "classes"), keep_blank=True)
    if order.shape != distinct.shape or (order == ABSTAIN).any():
        raise BadValue(f"classes must be a list of distinct labels, got {classes!r}")
    found = places(seen, distinct[order])
    if (unknown := seen[found == ABSTAIN]).size:
        raise BadValue(f"{name} must hold only labels in classes, got {unknown.tolist()[0]!r}")
    return distinct[order], found[codes].astype(np.intp)


def places(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Where each label stands among the classes, or -1, in the narrowest type that holds it."""
    place = {label: index for index, label in enumerate(classes.tolist())}
    found = [place.get(label, ABSTAIN) for label in labels.tolist()]
    return np.array(found, code_type(len(classes)))


def vote_codes(labels: Any, classes: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Each vote's place among the classes, and the labels that have none and so abstain."""
    has_blank_class = any(map(is_missing, classes.tolist()))
    codes, seen = code_labels(labels, keep_blank=has_blank_class)
    found = places(seen, classes)
    if np.array_equal(found, np.arange(len(seen))):
        return codes.astype(found.dtype, copy=False), []
    return np.append(found, np.int8(ABSTAIN))[codes], seen[found == ABSTAIN].tolist()
