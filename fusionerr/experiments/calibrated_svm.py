"""An SVM's scores as probabilities: Example 5.1 and Figure 5.2."""

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC

from fusionerr.combiners import LogisticCalibrator, softmax
from fusionerr.display.style import GREEN, GREY, INK, ORANGE, SERIES
from fusionerr.experiments.panels import row_of
from fusionerr.experiments.results import Listing, Picture, Results

EACH, TRAINING, BINS = 3000, 120, 100

# The book does not define its two clouds. Ours are normal, of unit variance, about ± this point.
_CENTRE = np.array([0.75, 0.75])


def figure_5_2() -> Results:
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], EACH)
    X = rng.standard_normal((len(y), 2)) + np.outer(2 * y - 1, _CENTRE)
    rows = rng.choice(len(y), TRAINING, replace=False)
    svm = SVC(kernel="linear").fit(X[rows], y[rows])
    scores = svm.decision_function(X)
    held_out = cross_val_predict(svm, X[rows], y[rows], method="decision_function")
    estimates = {
        "logistic link (eq. 5.9)": _link(scores),
        "fitted link": LogisticCalibrator().fit(held_out, y[rows]).predict_proba(scores)[:, 1],
    }

    figure, (data, reliability) = row_of(2, "An SVM's scores as probabilities")
    for label, (color, marker, _) in enumerate(SERIES[:2]):
        data.scatter(*X[y == label].T, s=3, color=color, marker=marker, alpha=0.25, linewidths=0)
        own = X[rows][y[rows] == label]
        data.scatter(*own.T, s=22, color=color, marker=marker, edgecolors="white", linewidths=0.6)
    (a, b), offset = svm.coef_[0], svm.intercept_[0]
    data.axline((0, -offset / b), slope=-a / b, color=INK)
    title = f"{len(y):,} points, the {TRAINING} that trained it, and its boundary"
    data.set(title=title, xlabel="$x_1$", ylabel="$x_2$")
    reliability.axline((0, 0), slope=1, color=GREY, linewidth=1)
    for (name, probability), style in zip(
        estimates.items(), [(ORANGE, "D"), (GREEN, "^")], strict=True
    ):
        share, said = calibration_curve(y, probability, n_bins=BINS, strategy="uniform")
        reliability.scatter(said, share, s=12, color=style[0], marker=style[1], label=name)
    reliability.set(xlabel="estimated probability", ylabel="share of the class among the labels")
    reliability.set_title(f"{BINS} bins")
    reliability.legend()
    yield Picture("figure_5_2", figure)

    posterior = _link(X @ (2 * _CENTRE))
    table = [
        [name, round(float(np.abs(p - posterior).mean()), 4), round(brier_score_loss(y, p), 4)]
        for name, p in (estimates | {"true posterior": posterior}).items()
    ]
    yield Listing(
        "Example 5.1. An SVM's scores as probabilities",
        ["estimate", "mean distance from the true posterior", "Brier score"],
        table,
        "The book prints no numbers, and finds the logistic link nearly perfect on its own data.",
    )


def _link(scores: np.ndarray) -> np.ndarray:
    return softmax(np.column_stack([scores, np.zeros_like(scores)]))[:, 0]
