"""The generalised mean on the rotated checkerboard: Example 5.4, Figures 5.7 and 5.8."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.svm import SVC

import fusionerr as fe
from fusionerr.combiners import FusionClassifier
from fusionerr.display.style import GREY, SERIES
from fusionerr.experiments.panels import one_legend, row_of
from fusionerr.experiments.results import Listing, Picture, Results, Track, untracked
from fusionerr.rules.catalog import as_rule

# Neither chapter gives the squares' side or the angle, so these two are a guess.
SIDE, ANGLE = 0.5, -np.pi / 3
TRAINING, TESTING, L, SPREAD, PENALTY = 200, 1000, 10, 0.3, 50

_ALPHAS = np.union1d(
    np.arange(-50, 51, 5), np.union1d(np.arange(-4, 11) / 2, np.arange(-10, 11) / 10)
)
_MEANS: dict[float, str] = {-1: "harmonic mean", 0: "product", 1: "average"}


def checkerboard(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Random points of the unit square, and the colour, 0 or 1, of the square that each is on."""
    points = rng.random((n, 2))
    cos, sin = np.cos(ANGLE), np.sin(ANGLE)
    across, up = (points @ [[cos, sin], [-sin, cos]]).T / SIDE
    return points, (np.ceil(across) + np.floor(up)).astype(int) % 2


def figure_5_7() -> Results:
    rng = np.random.default_rng(0)
    figure = Figure(figsize=(7.6, 4.2))
    figure.suptitle("The rotated checkerboard")
    sets = {"training": TRAINING, "testing": TESTING}
    for ax, (name, n) in zip(figure.subplots(1, 2), sets.items(), strict=True):
        points, labels = checkerboard(n, rng)
        for label, (color, marker, _) in enumerate(SERIES[:2]):
            ax.scatter(*points[labels == label].T, s=9, color=color, marker=marker, linewidths=0)
        ax.set(title=f"{name} set, {n:,} points", xlabel="$x_1$", ylabel="$x_2$", aspect="equal")
        ax.set(xlim=(0, 1), ylim=(0, 1))
        ax.grid(False)
    yield Picture("figure_5_7", figure)


def _errors(seed: int) -> list[float]:
    """The test error of one bagged ensemble at each level of optimism."""
    rng = np.random.default_rng(seed)
    (X, y), (test, truth) = checkerboard(TRAINING, rng), checkerboard(TESTING, rng)
    samples = rng.integers(TRAINING, size=(L, TRAINING))
    members = [SVC(C=PENALTY, gamma=1 / (2 * SPREAD**2)).fit(X[rows], y[rows]) for rows in samples]
    profiles = FusionClassifier(members, prefit=True).fit(X, y).decision_profiles(test)
    return [(fe.fuse(fe.GeneralizedMean(a), profiles, seed=seed) != truth).mean() for a in _ALPHAS]


def figure_5_8(track: Track = untracked, runs: int = 100) -> Results:
    errors = np.array([_errors(seed) for seed in track(range(runs), "Figure 5.8")])
    curve = errors.mean(axis=0)
    at = dict(zip(_ALPHAS.tolist(), errors.T, strict=True))

    figure, axes = row_of(2, f"The generalised mean of {L} SVMs, over {runs} runs")
    for ax, (low, high) in zip(axes, [(-50, 50), (-2, 5)], strict=True):
        shown = (low <= _ALPHAS) & (high >= _ALPHAS)
        ax.plot(_ALPHAS[shown], curve[shown], color=GREY)
        for alpha, name in _MEANS.items():
            color, marker, _ = (as_rule(name) if alpha >= 0 else fe.GeneralizedMean).look
            ax.plot(alpha, at[alpha].mean(), marker, color=color, markersize=8, label=name)
        ax.set(xlabel="level of optimism α", ylabel="test error", title=f"α from {low} to {high}")
        ax.legend()
    one_legend(figure)
    yield Picture("figure_5_8", figure)

    named: dict[float, str] = {-50: "near the minimum", **_MEANS, 50: "near the maximum"}
    named.setdefault(float(_ALPHAS[curve.argmin()]), "the least error")
    rows = []
    for alpha, name in sorted(named.items()):
        gaps = at[alpha] - at[1]
        numbers = at[alpha].mean(), gaps.mean(), gaps.std(ddof=1) / np.sqrt(runs)
        book = "the best" if name == "average" else None
        rows.append([name, alpha, *(round(float(x), 5) for x in numbers), book])
    yield Listing(
        f"Figure 5.8. Error of the generalised mean on the rotated checkerboard, {runs} runs",
        ["combiner", "alpha", "error", "above the average", "its standard error", "the book"],
        rows,
        "The book's text gives no numbers, nor the board's size and angle: squares of side 0.5 "
        "turned by -60 degrees are our guess.",
    )
