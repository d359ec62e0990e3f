"""Apply a fixed rule to real outputs."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fusionerr.exceptions import BadValue
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.rules.coding import ABSTAIN, as_array, check_wide, code_labels, decoded, shortlist
from fusionerr.rules.labels import LabelRule
from fusionerr.rules.outputs import Labels, Outputs, Profiles, as_profiles, blocks, check_labels
from fusionerr.rules.scores import ScoredLabels, ScoreRule, as_scores
from fusionerr.simulation.seeds import as_seed

_LOG_RANGE = np.log([np.finfo(float).tiny, np.finfo(float).max])


def support(rule: RuleLike, profiles: ArrayLike, *, log: bool = False) -> np.ndarray:
    """The ensemble's support for each class, (N, c), from decision profiles (N, L, c).

    A vote's support is its count, or its total weight. Votes also take labels (N, L), and then
    the columns are the distinct labels in sorted order.

    With `log`, the natural logarithms: a product of any length is safe there. Without it, an
    item whose greatest support a float cannot hold is scaled to sum to 1, with a warning.

    >>> import fusionerr as fe
    >>> fe.support("minimum", [[[0.1, 0.9], [0.6, 0.4], [0.7, 0.3]]])
    array([[0.1, 0.3]])
    >>> fe.support("vote", [["cat", "dog", "dog", None]])
    array([[1., 2.]])
    """
    rule, outputs, classes = _read(rule, profiles, "profiles")
    if log and min(rule.member_weights or (0,)) < 0:
        raise BadValue(f"log=True needs supports that are not negative, which {rule} can give")
    rows = blocks(len(outputs), outputs[:1].size or 1)
    parts = [rule.scores(_outputs(outputs[at], len(classes))) for at in rows]
    scores = parts[0]._replace(values=np.concatenate([part.values for part in parts], dtype=float))
    if log:
        return scores.logs()
    return np.exp(_within_range(scores.values)) if scores.log else scores.values


def fuse(
    rule: RuleLike, outputs: ArrayLike, *, seed: Any = None, scores: ArrayLike | None = None
) -> np.ndarray:
    """The ensemble's label for each item, from labels (N, L) or decision profiles (N, L, c).

    Labels may be of any type, and are one label where Python finds them equal. None, nan and ""
    abstain. A long table, a column of ids or truths, and a table of probabilities are refused.
    From profiles the label is the class's index. Ties are drawn fairly, and the same `seed` draws
    them the same way. An item that gets no label, because the rule refuses or every member
    abstains, gets None, or the `reject` of a `ThresholdVote`.

    `scores` (N, L) go with labels, for "best_score" and "score_vote". No other rule reads them.

    >>> import fusionerr as fe
    >>> fe.fuse("vote", [["cat", "dog", "dog"], ["cat", None, None]]).tolist()
    ['dog', 'cat']
    >>> fe.fuse("product", [[[0.1, 0.9], [0.6, 0.4], [0.7, 0.3]]])
    array([1])
    >>> fe.fuse("best_score", [["cat", "dog", "dog"]], scores=[[0.9, 0.6, 0.5]]).tolist()
    ['cat']
    """
    _check_same_order(outputs, scores)
    rule, outputs, classes = _read(rule, outputs, "outputs", scores is not None)
    if rule.needs_priors and outputs.ndim == 2 and classes.tolist() in ([0], [1]):
        # The rule may choose the class that no member voted for.
        outputs = np.where(outputs == ABSTAIN, ABSTAIN, int(classes[0]))
        classes = np.array([0, 1], classes.dtype)
    scored = None if scores is None else as_scores(scores, outputs)
    n, L = outputs.shape[:2]
    uniforms = np.random.default_rng(as_seed(seed)).random((n,))
    # Where there are many labels, each item's tally holds only those that it has votes for.
    sparse = outputs.ndim == 2 and len(classes) > 4 * L and rule.sparse
    c, chosen = L if sparse else len(classes), np.full(n, ABSTAIN)
    for at in blocks(n, max(outputs[:1].size, c)) if c else ():
        block = shortlist(outputs[at]) if sparse else outputs[at]
        given = _outputs(block, c) if scored is None else ScoredLabels(block, c, scored[at])
        found = rule.decide(given, uniforms[at])
        if sparse:
            voter = (block == found[:, None]).argmax(axis=1)
            found = np.where(found == ABSTAIN, ABSTAIN, outputs[at][np.arange(len(found)), voter])
        chosen[at] = found
    return decoded(classes, chosen, rule.reject)


def _read(
    given: RuleLike, outputs: ArrayLike, name: str, scored: bool = False
) -> tuple[Rule, np.ndarray, np.ndarray]:
    """The rule, the decision profiles or the codes of the labels, and the classes."""
    rule, array = as_rule(given), as_array(outputs, name)
    check_wide(outputs, name)
    if rule.needs_scores and not scored:
        raise BadValue(f"rule {rule} needs a score for each vote; give fe.fuse scores=")
    if scored and array.ndim != 2:
        raise BadValue(f"scores go with labels of shape (items, members), got {array.shape}")
    if array.ndim == 3:
        array, classes = as_profiles(array, name), np.arange(array.shape[2])
    elif isinstance(rule, LabelRule | ScoreRule):
        check_labels(array, name)
        array, classes = code_labels(array)
    else:
        raise BadValue(
            f"rule {rule} needs decision profiles of shape (items, members, classes), got "
            f"{name} of shape {array.shape}; put a single profile in a list, or 'vote' on labels"
        )
    rule.check_fixed(array.shape[1])
    if not scored:
        _refuse_probabilities(classes, name)
    return rule, array, classes


def _check_same_order(outputs: Any, scores: Any) -> None:
    """Votes and scores are paired by position, which the names of two frames may contradict."""
    for own, theirs in zip(getattr(outputs, "axes", ()), getattr(scores, "axes", ()), strict=False):
        if not own.equals(theirs) and set(own) == set(theirs):
            raise BadValue(
                "scores have the rows or columns of outputs in another order; "
                "give scores.reindex_like(outputs), or an array to pair them by position"
            )


def _outputs(block: np.ndarray, classes: int) -> Outputs:
    return Profiles.by_item(block) if block.ndim == 3 else Labels(block, classes)


def _refuse_probabilities(classes: np.ndarray, name: str) -> None:
    """Numbers from 0 to 1 with a fraction among them would nearly all be different labels."""
    labels = classes.tolist()
    # A softmax in single precision can pass 1 by a rounding.
    in_range = all(isinstance(label, int | float) and 0 <= label <= 1 + 1e-6 for label in labels)
    if in_range and any(0 < label < 1 for label in labels):
        raise BadValue(
            f"{name} look like probabilities, since all are numbers from 0 to 1; give each "
            "member's probability p of class 1 as the profiles np.stack([1 - p, p], axis=-1), "
            "or write the numbers as text if they are labels"
        )


def _within_range(logs: np.ndarray) -> np.ndarray:
    """Scale to a sum of 1 the items whose supports would all vanish, or one of them overflow."""
    best = logs.max(axis=1)
    outside = np.isfinite(best) & ((best < _LOG_RANGE[0]) | (best > _LOG_RANGE[1]))
    if outside.any():
        warnings.warn(
            f"the supports of {outside.sum()} of {len(logs)} items lie outside the range of "
            "floats and were scaled to sum to 1; log=True gives them unscaled",
            stacklevel=3,
        )
        logs[outside] -= best[outside, None]
        logs[outside] -= np.logaddexp.reduce(logs[outside], axis=1, keepdims=True)
    return logs
