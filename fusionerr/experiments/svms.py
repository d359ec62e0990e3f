"""The experiments with SVMs: scores as probabilities, and the generalised mean of several."""

import numpy as np
from matplotlib import pyplot
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC

import fusionerr as fe
from fusionerr.combiners import FusionClassifier, LogisticCalibrator
from fusionerr.display.progress import track
from fusionerr.display.style import GREY, INK, SERIES
from fusionerr.experiments.tables import Listing, Tables
from fusionerr.rules.catalog import as_rule

# Example 5.1. The book does not define its clouds. Ours are normal, about plus and minus a point.
EACH, CHOSEN, BINS, CENTRE = 3000, 120, 100, np.array([0.75, 0.75])
# Example 5.4. Neither chapter gives the squares' side or the angle, so these two are a guess.
SIDE, ANGLE = 0.5, -np.pi / 3
TRAINING, TESTING, L, SPREAD, PENALTY = 200, 1000, 10, 0.3, 50
_ALPHAS = np.unique(np.r_[np.arange(-50, 51, 5), np.arange(-4, 11) / 2, np.arange(-10, 11) / 10])
_MEANS: dict[float, str] = {-1: "harmonic mean", 0: "product", 1: "average"}


def figure_5_2() -> Tables:
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], EACH)
    X = rng.standard_normal((len(y), 2)) + np.outer(2 * y - 1, CENTRE)
    rows = rng.choice(len(y), CHOSEN, replace=False)
    svm = SVC(kernel="linear").fit(X[rows], y[rows])
    scores = svm.decision_function(X)
    held_out = cross_val_predict(svm, X[rows], y[rows], method="decision_function")
    estimates = {
        "logistic link (eq. 5.9)": expit(scores),
        "fitted link": LogisticCalibrator().fit(held_out, y[rows]).predict_proba(scores)[:, 1],
    }

    figure, (data, reliability) = pyplot.subplots(1, 2, figsize=(9, 3.9))
    figure.suptitle("An SVM's scores as probabilities")
    for label, (color, marker, _) in enumerate(SERIES[:2]):
        data.scatter(*X[y == label].T, s=3, color=color, marker=marker, alpha=0.25, linewidths=0)
        own = X[rows][y[rows] == label]
        data.scatter(*own.T, s=22, color=color, marker=marker, edgecolors="white", linewidths=0.6)
    (a, b), offset = svm.coef_[0], svm.intercept_[0]
    data.axline((0, -offset / b), slope=-a / b, color=INK)
    title = f"{len(y):,} points, the {CHOSEN} that trained it, and its boundary"
    data.set(title=title, xlabel="$x_1$", ylabel="$x_2$")
    reliability.axline((0, 0), slope=1, color=GREY, linewidth=1)
    for (name, probability), look in zip(estimates.items(), (SERIES[3], SERIES[2]), strict=True):
        share, said = calibration_curve(y, probability, n_bins=BINS, strategy="uniform")
        reliability.scatter(said, share, s=12, color=look.color, marker=look.marker, label=name)
    reliability.set(xlabel="estimated probability", ylabel="share of the class among the labels")
    reliability.set_title(f"{BINS} bins")
    reliability.legend()

    posterior = expit(X @ (2 * CENTRE))
    table = [
        [name, round(float(np.abs(p - posterior).mean()), 4), round(brier_score_loss(y, p), 4)]
        for name, p in (estimates | {"true posterior": posterior}).items()
    ]
    header = ["estimate", "mean distance from the true posterior", "Brier score"]
    note = "The book prints no numbers, and finds the logistic link nearly perfect on its own data."
    yield Listing("Example 5.1. An SVM's scores as probabilities", header, table, note)


def checkerboard(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Random points of the unit square, and the colour, 0 or 1, of the square that each is on."""
    points = rng.random((n, 2))
    cos, sin = np.cos(ANGLE), np.sin(ANGLE)
    across, up = (points @ [[cos, sin], [-sin, cos]]).T / SIDE
    return points, (np.ceil(across) + np.floor(up)).astype(int) % 2


def figure_5_7() -> None:
    rng = np.random.default_rng(0)
    figure, panels = pyplot.subplots(1, 2, figsize=(7.6, 4.2))
    figure.suptitle("The rotated checkerboard")
    sets = {"training": TRAINING, "testing": TESTING}
    for ax, (name, n) in zip(panels, sets.items(), strict=True):
        points, labels = checkerboard(n, rng)
        for label, (color, marker, _) in enumerate(SERIES[:2]):
            ax.scatter(*points[labels == label].T, s=9, color=color, marker=marker, linewidths=0)
        ax.set(title=f"{name} set, {n:,} points", xlabel="$x_1$", ylabel="$x_2$", aspect="equal")
        ax.set(xlim=(0, 1), ylim=(0, 1))
        ax.grid(False)


def _errors(seed: int) -> list[float]:
    """The test error of one bagged ensemble at each level of optimism."""
    rng = np.random.default_rng(seed)
    (X, y), (test, truth) = checkerboard(TRAINING, rng), checkerboard(TESTING, rng)
    samples = rng.integers(TRAINING, size=(L, TRAINING))
    members = [SVC(C=PENALTY, gamma=1 / (2 * SPREAD**2)).fit(X[rows], y[rows]) for rows in samples]
    profiles = FusionClassifier(members, prefit=True).fit(X, y).decision_profiles(test)
    return [(fe.fuse(fe.GeneralizedMean(a), profiles, seed=seed) != truth).mean() for a in _ALPHAS]


def figure_5_8(runs: int = 100) -> Tables:
    errors = np.array([_errors(seed) for seed in track(range(runs), "Figure 5.8")])
    curve = errors.mean(axis=0)
    at = dict(zip(_ALPHAS.tolist(), errors.T, strict=True))

    figure, panels = pyplot.subplots(1, 2, figsize=(9, 3.9))
    figure.suptitle(f"The generalised mean of {L} SVMs, over {runs} runs")
    for ax, (low, high) in zip(panels, [(-50, 50), (-2, 5)], strict=True):
        shown = (low <= _ALPHAS) & (high >= _ALPHAS)
        ax.plot(_ALPHAS[shown], curve[shown], color=GREY)
        for alpha, name in _MEANS.items():
            color, marker, _ = (as_rule(name) if alpha >= 0 else fe.GeneralizedMean).look
            ax.plot(alpha, at[alpha].mean(), marker, color=color, markersize=8, label=name)
        ax.set(xlabel="level of optimism α", ylabel="test error", title=f"α from {low} to {high}")
    figure.legend(handles=ax.lines[1:], loc="outside lower center", ncols=3, columnspacing=1.4)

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
