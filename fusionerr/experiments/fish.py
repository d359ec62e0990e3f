"""Combiners of random lines on the fish data: Table 4.9, and Figures 4.5, 4.6, 5.16 and 5-A.1."""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fusionerr as fe
from fusionerr import combiners
from fusionerr.display.progress import track
from fusionerr.display.style import BLUE, INK, SKY, VERMILION
from fusionerr.experiments.tables import Beside, Listing, Tables

SIDE, L, FEW, NOISE = 50, 50, 17, 0.2
_TICKS = np.arange(1, SIDE + 1) / SIDE
_X, _Y = (axis.ravel() for axis in np.meshgrid(_TICKS, _TICKS))
#: The points of the grid, and their labels: 1 for the fish, else 0.
POINTS = np.column_stack([_X, _Y])
FISH = 1 * ((_X**3 - 2 * _X * _Y + 1.6 * _Y**2 < 0.4) ^ (2 * _Y * np.sin(_X) + _Y - _X**3 < 0.7))

# One run, and the mean and the standard deviation of 200.
_TABLE_4_9 = {
    "largest prior": ("64.48", "64.48", "0.00"),
    "average member": ("59.76", "59.91", "0.81"),
    "majority vote": ("70.60", "68.53", "2.69"),
    "weighted vote": ("68.84", "69.63", "1.91"),
    "naive Bayes": ("82.92", "75.21", "2.85"),
    "BKS": ("95.72", "94.42", "1.00"),
}


def with_noise(share: float, rng: np.random.Generator) -> np.ndarray:
    """The labels, with exactly this share of them flipped."""
    return FISH ^ (rng.permutation(len(FISH)) < round(share * len(FISH)))


class Lines(NamedTuple):
    """Linear classifiers, each of which says "fish" where normal · point > offset."""

    normals: np.ndarray
    offsets: np.ndarray

    @classmethod
    def draw(cls, L: int, labels: np.ndarray, rng: np.random.Generator) -> Self:
        """Lines through random points of the unit square, turned to be no worse than guessing."""
        through, normals = rng.random((L, 2)), rng.standard_normal((L, 2))
        lines = cls(normals, (through * normals).sum(axis=1))
        turn = np.where((lines.votes() == labels[:, None]).mean(axis=0) < 0.5, -1, 1)
        return cls(normals * turn[:, None], lines.offsets * turn)

    def scores(self) -> np.ndarray:
        return POINTS @ self.normals.T - self.offsets

    def votes(self) -> np.ndarray:
        return (self.scores() > 0).astype(int)


def discriminant(c: int = 2) -> LinearDiscriminantAnalysis:
    """The book's linear classifier, MATLAB's `classify`, which takes the priors to be equal."""
    return LinearDiscriminantAnalysis(priors=np.full(c, 1 / c))


def tree() -> DecisionTreeClassifier:
    """The book's tree, MATLAB's `classregtree`, which splits no node of fewer than ten items."""
    return DecisionTreeClassifier(min_samples_split=10, random_state=0)


def _by_labels(seed: int) -> tuple[Lines, dict[str, np.ndarray]]:
    """Random lines, and what each row of Table 4.9 says of every point."""
    rng = np.random.default_rng(seed)
    lines = Lines.draw(L, FISH, rng)
    votes = lines.votes()
    trained = {
        # The book's algorithm, in its Figure 4.2, leaves the priors out.
        "weighted vote": combiners.WeightedVoteCombiner(priors=[0.5, 0.5], random_state=seed),
        "naive Bayes": combiners.NaiveBayesCombiner(random_state=seed),
        "BKS": combiners.BKSCombiner(random_state=seed),
    }
    return lines, {
        "largest prior": np.full_like(FISH, np.bincount(FISH).argmax()),
        "average member": votes.T,
        "majority vote": fe.fuse("vote", votes, seed=rng),
        **{name: combiner.fit(votes, FISH).predict(votes) for name, combiner in trained.items()},
    }


def table_4_9(runs: int = 200) -> Tables:
    outcomes = (_by_labels(seed)[1] for seed in track(range(runs), "Table 4.9"))
    scores = 100 * np.array([[np.mean(said == FISH) for said in run.values()] for run in outcomes])
    rows = [
        [name, *map(Beside, (float(own[0]), float(own.mean()), float(own.std(ddof=1))), book)]
        for (name, book), own in zip(_TABLE_4_9.items(), scores.T, strict=True)
    ]
    title = f"Table 4.9. Accuracy in % of {L} random lines on the fish data"
    header = ["combiner", "one run", f"mean of {runs} runs", "standard deviation"]
    note = "The book's numbers are in brackets. Its single run had other lines than ours."
    yield Listing(title, header, rows, note)


def figure_4_5() -> None:
    figure, panels = pyplot.subplots(1, 3, figsize=(9, 3.6))
    figure.suptitle(f"BKS on {L} random lines. Dots: training labels. Blue: where it says fish")
    for ax, noise in zip(panels, (0, 0.2, 0.35), strict=True):
        labels = with_noise(noise, np.random.default_rng(1))
        lines = Lines.draw(L, labels, np.random.default_rng(0))
        votes = lines.votes()
        said = combiners.BKSCombiner(random_state=0).fit(votes, labels).predict(votes)
        _draw(ax, f"noise {noise:.0%}, accuracy {np.mean(said == FISH):.2%}", labels, lines, said)


def figure_4_6() -> None:
    lines, said = _by_labels(0)
    figure, (first, *others) = pyplot.subplots(1, 4, figsize=(9, 3.1))
    key = "Dots: the fish. Blue: where each says fish"
    figure.suptitle(f"Three combiners of the same members. {key}")
    _draw(first, f"{L} random lines", FISH, lines, None)
    for ax, name in zip(others, ("majority vote", "naive Bayes", "BKS"), strict=True):
        title = f"{name} {np.mean(said[name] == FISH):.2%}\n(book {_TABLE_4_9[name][0]}%)"
        _draw(ax, title, FISH, None, said[name])


#: Each combiner of Figure 5.16, with what the book's text says of its accuracy.
_OF_SUPPORTS: dict[str, tuple[Any, str | None]] = {
    "minimum": ("minimum", "the worst"),
    "product": ("product", None),
    "average": ("average", "low"),
    "weighted average": (combiners.WeightedAverageCombiner(), "low"),
    "decision templates": (combiners.DecisionTemplatesCombiner(), "low"),
    "ridge regression": (combiners.RegressionCombiner(alpha=0.5), "above 80"),
    "LDC": (discriminant(), "above 80"),
    "SVM": (LinearSVC(loss="hinge", tol=1e-3, max_iter=10**6, random_state=0), "above 80"),
    "decision tree": (tree(), "above 79"),
}


def _by_supports(seed: int) -> tuple[np.ndarray, Lines, dict[str, Any]]:
    """Noisy labels, the members' lines, and an ensemble of them under each combiner."""
    rng = np.random.default_rng(seed)
    labels = with_noise(NOISE, rng)
    # A line that misses the grid has no second class to fit a discriminant to, so draw spares.
    sides = Lines.draw(2 * FEW, labels, rng).votes().T
    members = [discriminant().fit(POINTS, side) for side in sides if np.ptp(side)][:FEW]
    normals = np.concatenate([member.coef_ for member in members])
    lines = Lines(normals, -np.concatenate([member.intercept_ for member in members]))
    fusing = partial(combiners.FusionClassifier, members, prefit=True, random_state=seed)
    return labels, lines, {n: fusing(c).fit(POINTS, labels) for n, (c, _) in _OF_SUPPORTS.items()}


def figure_5_16(runs: int = 20) -> Tables:
    results = [_by_supports(seed) for seed in track(range(runs), "Figure 5.16")]
    labels, lines, ensembles = results[0]
    figure = pyplot.figure(figsize=(10, 6.1))
    key = "Left, in blue: where each says fish. Right: its support for fish"
    figure.suptitle(f"{FEW} random linear members, {NOISE:.0%} label noise. {key}")
    panels, rows = figure.subplots(3, 6).reshape(9, 2), []
    for (left, right), (name, (_, book)) in zip(panels, _OF_SUPPORTS.items(), strict=True):
        scores = 100 * np.array([fitted[name].score(POINTS, FISH) for *_, fitted in results])
        rows.append([name, *(round(float(x), 2) for x in (scores[0], scores.mean())), book])
        _draw(left, name, labels, lines, ensembles[name].predict(POINTS), dot=1.2)
        support = _support_for_fish(ensembles[name]).reshape(SIDE, SIDE)
        image = right.pcolormesh(_TICKS, _TICKS, support, cmap="Greys", vmin=0, vmax=1)
        if support.min() < 0.5 < support.max():
            right.contour(_TICKS, _TICKS, support, [0.5], colors=BLUE, linewidths=1.2)
        _frame(right, f"{scores[0]:.2f}%")
    figure.colorbar(image, ax=panels.ravel().tolist(), shrink=0.6, aspect=30, pad=0.015)
    yield Listing(
        f"Figure 5.16. Accuracy in % of nine combiners on the fish data with {NOISE:.0%} noise",
        ["combiner", "the figure", f"mean of {runs} runs", "the book"],
        rows,
        "Accuracy is against the labels without noise. The book's text names eight of its nine "
        "combiners; the product is our choice.",
    )


def _support_for_fish(ensemble: Any) -> np.ndarray:
    if hasattr(ensemble, "predict_proba"):
        return ensemble.predict_proba(POINTS)[:, 1]
    lead = ensemble.decision_function(POINTS)
    # Our combiners' lead is a difference of two supports, and an SVM's is a distance.
    return (1 + lead) / 2 if hasattr(ensemble.combiner_, "support") else expit(lead)


def figure_5_a1() -> None:
    rng = np.random.default_rng(0)
    labels = with_noise(NOISE, rng)
    lines = Lines.draw(L, labels, rng)
    supports = expit(lines.scores())
    said = discriminant().fit(supports, labels).predict(supports)
    title = f"LDC on {L} random lines, {NOISE:.0%} noise\naccuracy {np.mean(said == FISH):.2%}"
    _draw(pyplot.figure(figsize=(4.4, 4.6)).gca(), title, labels, lines, said)


def _draw(ax: Axes, title: str, labels: Any, lines: Any, said: Any, dot: float = 2.5) -> None:
    """The labelled grid, over any region that is `said` to be fish and under any members' lines."""
    if said is not None:
        colors = ListedColormap(["white", SKY])
        ax.pcolormesh(_TICKS, _TICKS, said.reshape(SIDE, SIDE), cmap=colors, vmin=0, vmax=1)
    ax.scatter(_X[labels == 1], _Y[labels == 1], s=dot, color=INK, linewidths=0)
    for (a, b), offset in zip(*lines, strict=True) if lines else ():
        ax.plot([0, 1.02], [offset / b, (offset - 1.02 * a) / b], color=VERMILION, linewidth=0.5)
    _frame(ax, title)


def _frame(ax: Axes, title: str) -> None:
    ax.set(title=title, xlim=(0.01, 1.01), ylim=(0.01, 1.01), xticks=[], yticks=[], aspect="equal")
    ax.spines[:].set_visible(True)
