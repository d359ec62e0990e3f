"""A small ensemble, trained on the spot on scikit-learn's handwritten digits."""

from dataclasses import replace

import numpy as np

from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.reading.source import read
from fusionerr.extras import require

#: Each member sees this many of the 64 pixels.
PIXELS = 32


def digits_ensemble() -> Ensemble:
    """Nine classifiers of three kinds, trained on half of the images and asked about the rest."""
    require("sklearn", "the example")
    from sklearn.datasets import load_digits
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.tree import DecisionTreeClassifier

    images, digits = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    train, test = np.array_split(rng.permutation(len(digits)), 2)
    kinds = {
        "logistic": LogisticRegression(max_iter=500),
        "neighbours": KNeighborsClassifier(7, weights="distance"),
        "tree": DecisionTreeClassifier(min_samples_leaf=3, random_state=0),
    }
    supports = {}
    for name, member in kinds.items():
        for number in (1, 2, 3):
            seen = images[:, rng.choice(images.shape[1], PIXELS, replace=False)] / 16
            member.fit(seen[train], digits[train])
            supports[f"{name}_{number}"] = member.predict_proba(seen[test])

    ensemble = read(supports, digits[test])
    ensemble.notes.source = "scikit-learn's digits"
    return replace(ensemble, items=test)
