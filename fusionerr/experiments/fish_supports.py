"""Combiners of supports on the noisy fish data: Figures 5.16 and 5-A.1."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from fusionerr.combiners import (
    DecisionTemplatesCombiner,
    FusionClassifier,
    RegressionCombiner,
    WeightedAverageCombiner,
)
from fusionerr.experiments.fish import Lines, draw_belief, draw_fish, fish, with_noise
from fusionerr.experiments.results import Listing, Picture, Results, Track, untracked

L, NOISE = 17, 0.2


def discriminant(c: int = 2) -> LinearDiscriminantAnalysis:
    """The book's linear classifier, MATLAB's `classify`, which takes the priors to be equal."""
    return LinearDiscriminantAnalysis(priors=np.full(c, 1 / c))


def tree() -> DecisionTreeClassifier:
    """The book's tree, MATLAB's `classregtree`, which splits no node of fewer than ten items."""
    return DecisionTreeClassifier(min_samples_split=10, random_state=0)


def _combiners() -> dict[str, tuple[Any, str | None]]:
    """Each combiner, with what the book's text says of its accuracy."""
    return {
        "minimum": ("minimum", "the worst"),
        "product": ("product", None),
        "average": ("average", "low"),
        "weighted average": (WeightedAverageCombiner(), "low"),
        "decision templates": (DecisionTemplatesCombiner(), "low"),
        "ridge regression": (RegressionCombiner(alpha=0.5), "above 80"),
        "LDC": (discriminant(), "above 80"),
        "SVM": (LinearSVC(loss="hinge", tol=1e-3, max_iter=10**6, random_state=0), "above 80"),
        "decision tree": (tree(), "above 79"),
    }


class _Run(NamedTuple):
    labels: np.ndarray
    lines: Lines
    ensembles: dict[str, FusionClassifier]


def _run(seed: int) -> _Run:
    points, clean = fish()
    rng = np.random.default_rng(seed)
    labels = with_noise(clean, NOISE, rng)
    # A line that misses the grid has no second class to fit a discriminant to, so draw spares.
    sides = Lines.draw(2 * L, points, labels, rng).votes(points).T
    members = [discriminant().fit(points, side) for side in sides if np.ptp(side)][:L]
    normals = np.concatenate([member.coef_ for member in members])
    offsets = -np.concatenate([member.intercept_ for member in members])
    ensembles = {
        name: FusionClassifier(members, combiner, prefit=True, random_state=seed).fit(
            points, labels
        )
        for name, (combiner, _) in _combiners().items()
    }
    return _Run(labels, Lines(normals, offsets), ensembles)


def _probability_of_fish(ensemble: FusionClassifier, points: np.ndarray) -> np.ndarray:
    if hasattr(ensemble, "predict_proba"):
        return ensemble.predict_proba(points)[:, 1]
    lead = ensemble.decision_function(points)
    # Our combiners' lead is a difference of two supports, and an SVM's is a distance.
    return (1 + lead) / 2 if hasattr(ensemble.combiner_, "support") else expit(lead)


def figure_5_16(track: Track = untracked, runs: int = 20) -> Results:
    points, clean = fish()
    results = [_run(seed) for seed in track(range(runs), "Figure 5.16")]
    labels, lines, ensembles = results[0]
    figure = Figure(figsize=(10, 6.1))
    figure.suptitle(
        f"{L} random linear members, {NOISE:.0%} label noise. "
        "Left, in blue: where each says fish. Right: its support for fish"
    )
    panels, rows = figure.subplots(3, 6).reshape(9, 2), []
    for (left, right), (name, (_, book)) in zip(panels, _combiners().items(), strict=True):
        scores = 100 * np.array([run.ensembles[name].score(points, clean) for run in results])
        rows.append([name, *(round(float(x), 2) for x in (scores[0], scores.mean())), book])
        draw_fish(left, name, labels, lines=lines, said=ensembles[name].predict(points), dot=1.2)
        image = draw_belief(
            right, f"{scores[0]:.2f}%", _probability_of_fish(ensembles[name], points)
        )
    figure.colorbar(image, ax=panels.ravel().tolist(), shrink=0.6, aspect=30, pad=0.015)
    yield Picture("figure_5_16", figure)
    yield Listing(
        f"Figure 5.16. Accuracy in % of nine combiners on the fish data with {NOISE:.0%} noise",
        ["combiner", "the figure", f"mean of {runs} runs", "the book"],
        rows,
        "Accuracy is against the labels without noise. The book's text names eight of its nine "
        "combiners; the product is our choice.",
    )


def figure_5_a1() -> Results:
    points, clean = fish()
    rng = np.random.default_rng(0)
    labels = with_noise(clean, NOISE, rng)
    lines = Lines.draw(50, points, labels, rng)
    supports = expit(lines.scores(points))
    said = discriminant().fit(supports, labels).predict(supports)
    figure = Figure(figsize=(4.4, 4.6))
    title = f"LDC on 50 random lines, {NOISE:.0%} noise\naccuracy {(said == clean).mean():.2%}"
    draw_fish(figure.subplots(), title, labels, lines=lines, said=said)
    yield Picture("figure_5_a1", figure)
