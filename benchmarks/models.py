"""How closely `report.model` and `report.soft_model` follow the observed curves.

    python -m benchmarks.models [FOLDER]

FOLDER holds the real files; without it, only the synthetic sets and the bagged members are run.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale
from sklearn.tree import DecisionTreeClassifier

import fusionerr as fe
from benchmarks.forecast import SYNTHETIC

MEMBERS = {
    "trees": DecisionTreeClassifier(),
    "trees of depth 4": DecisionTreeClassifier(max_depth=4),
    "neighbours": KNeighborsClassifier(3),
    "logistic": LogisticRegression(max_iter=300),
    "naive Bayes": GaussianNB(),
}


def reports(folder: Path | None) -> Iterator[tuple[str, fe.Report]]:
    for path in sorted([*folder.glob("*.csv"), *folder.glob("*.jsonl")]) if folder else ():
        if not path.stem.endswith("_truth") and path.stem != "expected":
            truth = path.with_name(path.name.replace("_labels", "_truth"))
            yield path.stem, fe.analyze(path, None if truth == path else truth)
    for make in SYNTHETIC:
        yield make.__name__, make(np.random.default_rng(0)).report()


def votes(folder: Path | None) -> None:
    print("| set | up to L | largest gap, points | in standard errors |\n|---|---|---|---|")
    for name, report in reports(folder):
        sizes, error = range(1, report.model.L + 1), report.errors["vote"]
        observed = [report.curve(L).error for L in sizes]
        gap = np.abs(fe.error("vote", report.model.replace(L=sizes)) - observed).max()
        standard = np.sqrt(error * (1 - error) / report.items)
        print(f"| {name} | {sizes[-1]} | {100 * gap:.2f} | {gap / standard:.2f} |", flush=True)


def bagged() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Fifty members, each with half of the features, trained on half of the items."""
    for load in (datasets.load_digits, datasets.load_breast_cancer):
        X, y = load(return_X_y=True)
        train, test, known, truth = train_test_split(
            minmax_scale(X), y, test_size=0.5, random_state=0
        )
        for name, member in MEMBERS.items():
            bag = BaggingClassifier(member, 50, max_features=0.5, random_state=0).fit(train, known)
            pairs = zip(bag.estimators_, bag.estimators_features_, strict=True)
            profiles = np.stack([each.predict_proba(test[:, seen]) for each, seen in pairs], axis=1)
            yield f"{load.__name__.removeprefix('load_')}, {name}", profiles, truth


def supports() -> None:
    """The model's average less the observed mean over 300 random sub-ensembles, in points."""
    print("\n| set | error of all | L = 1 | L = 3 | largest from L = 9 |\n|---|---|---|---|---|")
    rng, sizes = np.random.default_rng(0), np.arange(1, 51)
    for name, profiles, truth in bagged():
        observed = np.zeros(len(sizes))
        for _ in range(300):
            sums = profiles[:, rng.permutation(len(sizes))].cumsum(axis=1)
            first = sums >= sums.max(axis=2, keepdims=True) - 1e-9
            observed += 1 - (first[np.arange(len(truth)), :, truth] / first.sum(axis=2)).mean(
                axis=0
            )
        model = fe.analyze(profiles, truth, classes=np.unique(truth)).soft_model
        gaps = 100 * (fe.error("average", model.replace(L=sizes)) - observed / 300)
        cells = [observed[-1] / 3, gaps[0], gaps[2], max(gaps[8:], key=abs)]
        print(f"| {name} |", " | ".join(f"{cell:.2f}" for cell in cells), "|", flush=True)


if __name__ == "__main__":
    votes(Path(sys.argv[1]) if sys.argv[1:] else None)
    supports()
