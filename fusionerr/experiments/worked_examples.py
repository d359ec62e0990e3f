"""The combiners' worked examples of chapters 4 and 5, each number beside the book's."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

import fusionerr as fe
from fusionerr import combiners
from fusionerr.experiments.tables import Beside, Listing, Tables
from fusionerr.rules.catalog import RuleLike
from fusionerr.rules.winners import winners

# The members and classes of Table 4.8, and every way in which they can vote.
L, C = 3, 3
_PATTERNS = np.array(list(product(range(C), repeat=L)))


def _supports(title: str, kind: str, rows: dict[str, tuple[Any, str]], note: str = "") -> Listing:
    """A table with a column for each class, from each row's supports and the book's."""
    cells = [
        [name, *map(Beside, np.ravel(ours).tolist(), book.split())]
        for name, (ours, book) in rows.items()
    ]
    return Listing(title, [kind, *(f"class {j}" for j in range(1, len(cells[0])))], cells, note)


def examples_4_5_and_4_6() -> Tables:
    matrices = np.array([[[6, 2, 0], [1, 8, 0], [1, 0, 2]], [[4, 3, 1], [3, 5, 1], [0, 0, 3]]])
    votes = np.column_stack([np.tile([1, 2, 3], 3).repeat(cm.ravel()) for cm in matrices])
    truth = np.repeat([1, 2, 3], matrices[0].sum(axis=1))
    plain, smoothed = (
        combiners.NaiveBayesCombiner(smoothing=smoothing).fit(votes, truth).support([[2, 1]])
        for smoothing in (0, 1)
    )
    rows = {
        "plain, times N = 20": (len(truth) * plain, "1.00 2.67 0.00"),
        "corrected for zeros": (smoothed, "0.050 0.125 0.001"),
    }
    yield _supports("Examples 4.5 and 4.6. Naive Bayes supports for the votes 2, 1", "counts", rows)


def table_4_8() -> Tables:
    """Under which assumptions each combiner of labels reaches the Bayes error."""
    rng = np.random.default_rng(0)
    confusions = np.eye(C) / 3 + rng.dirichlet(np.ones(C), (L, C)) * 2 / 3
    anything = rng.dirichlet(np.ones(len(_PATTERNS)), C).T / C
    # One ensemble for each column of the table, which meets its assumptions and no stronger.
    scopes = {
        "equal p": _symmetric([0.6] * L),
        "own p": _symmetric([0.5, 0.6, 0.8]),
        "own matrix": _independent(confusions),
        "dependent": (_independent(confusions) + anything) / 2,
    }
    # Every pattern with every class, weighted by its probability, is an infinite training set.
    votes, truth = _PATTERNS.repeat(C, axis=0), np.tile(np.arange(C), len(_PATTERNS))

    def excess(combiner: Any, joint: np.ndarray) -> float:
        """How far the error lies above the Bayes error, with ties counted by their expectation."""
        support = combiner.fit(votes, truth, joint.ravel()).support if combiner else plain_vote
        chosen = winners(support(_PATTERNS), terms=L)
        regret = joint.max(axis=1, keepdims=True) - joint
        return round(float(((regret * chosen).sum(axis=1) / chosen.sum(axis=1)).sum()), 4)

    plain_vote = partial(fe.support, "vote")
    rows = [
        [name, *(excess(combiner, joint) for joint in scopes.values()), parameters]
        for name, combiner, parameters in [
            ("majority vote", None, "none"),
            ("weighted vote", combiners.WeightedVoteCombiner(), "L + c"),
            ("naive Bayes", combiners.NaiveBayesCombiner(smoothing=0), "L c^2 + c"),
            ("BKS", combiners.BKSCombiner(), "c^L"),
        ]
    ]
    title = f"Table 4.8. Error above the Bayes error, for {L} members and {C} classes"
    note = (
        "Each combiner is trained on the exact distribution. The book marks the first one, two, "
        "three and four columns of these rows as optimal."
    )
    yield Listing(title, ["combiner", *scopes, "parameters"], rows, note)


def _independent(matrices: np.ndarray) -> np.ndarray:
    """P(pattern, class), of shape (c ** L, c), for equal priors and matrices[i][true][said]."""
    return matrices[np.arange(L), :, _PATTERNS].prod(axis=1) / C


def _symmetric(accuracies: list[float]) -> np.ndarray:
    p = np.reshape(accuracies, (L, 1, 1))
    return _independent(np.where(np.eye(C, dtype=bool), p, (1 - p) / (C - 1)))


def table_5_1() -> Tables:
    distances, labels = np.sqrt([1, 1, 2, 4, 8, 8, 13]), [2, 1, 1, 3, 1, 1, 2]
    counts = np.bincount(labels)[1:]
    by_distance = combiners.distance_weighted_estimate(distances, labels)
    rows = {
        "maximum likelihood": (combiners.m_estimate(counts, 0), "0.571 0.286 0.143"),
        "Laplace": (combiners.laplace_estimate(counts), "0.500 0.300 0.200"),
        "m = 12": (combiners.m_estimate(counts, 12), "0.421 0.316 0.263"),
        "Ting and Witten": (combiners.ting_witten_estimate(counts), "0.444 0.370 0.185"),
        "by distance": (by_distance, "0.576 0.290 0.134"),
    }
    note = "The book's last two rows do not follow from its equations 5.14 and 5.15."
    yield _supports("Table 5.1. Probabilities from seven neighbours", "estimate", rows, note)


def example_5_3() -> Tables:
    profile = [[0.1, 0.5, 0.4], [0.0, 0.0, 1.0], [0.4, 0.3, 0.4], [0.2, 0.7, 0.1], [0.1, 0.8, 0.2]]
    printed: dict[RuleLike, str] = {
        "average": "0.16 0.46 0.42",
        "minimum": "0.00 0.00 0.10",
        "maximum": "0.40 0.80 1.00",
        "median": "0.10 0.50 0.40",
        fe.TrimmedMean(0.4): "0.13 0.50 0.33",
        "product": "0.00 0.00 0.0032",
    }
    rows = {str(rule): (fe.support(rule, [profile]), book) for rule, book in printed.items()}
    yield _supports("Example 5.3. Fixed rules on one decision profile", "rule", rows)


def example_5_6() -> Tables:
    templates = [[[0.6, 0.4], [0.8, 0.2], [0.5, 0.5]], [[0.3, 0.7], [0.4, 0.6], [0.1, 0.9]]]
    profile = [[0.3, 0.7], [0.6, 0.4], [0.5, 0.5]]
    rows = {}
    for metric, book in ("euclidean", "0.9567 0.9333"), ("symmetric_difference", "0.5000 0.5333"):
        combiner = combiners.DecisionTemplatesCombiner(metric=metric).fit(templates, [1, 2])
        rows[metric] = combiner.support([profile]), book
    yield _supports("Example 5.6. Decision templates", "metric", rows)
