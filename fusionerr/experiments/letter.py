"""Ridge regression as the combiner on the letter data: Example 5.5 and Table 5.5."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from fusionerr.analysis.reading.loading.files import load
from fusionerr.analysis.reading.matching.numbers import number
from fusionerr.analysis.reading.notes import Notes, quoted
from fusionerr.analysis.reading.plan import Plan
from fusionerr.combiners import FusionClassifier, RegressionCombiner
from fusionerr.display.progress import track
from fusionerr.exceptions import BadValue
from fusionerr.experiments.fish import discriminant, tree
from fusionerr.experiments.tables import Beside, Listing, Tables

NAME = "letter-recognition.data"
ROWS, FEWEST_ROWS, FEATURES, HIGHEST = 20_000, 700, 16, 15
# The shares of training, validation and testing, in per cent.
_SPLITS = ((4, 16, 80), (12, 48, 40), (16, 64, 20), (8, 72, 20))
_PENALTIES = (0.01, 0.02, 0.5, 0.8)
_TREE = "0.3925 0.2993 0.2801 0.2834"
_BOOK = {
    "ridge, lambda = 0.01": "0.1728 0.1034 0.1012 0.0985",
    "ridge, lambda = 0.02": "0.1714 0.1031 0.1007 0.0985",
    "ridge, lambda = 0.50": "0.1559 0.1029 0.1012 0.0975",
    "ridge, lambda = 0.80": "0.1536 0.1029 0.1014 0.0985",
    "one LDC": "0.3056 0.2913 0.2944 0.3108",
    # The book does not say which of the members' outputs its tree was given.
    "tree on labels": _TREE,
    "tree on supports": _TREE,
}


def table_5_5(X: np.ndarray, y: np.ndarray, L: int = 51) -> Tables:
    if len(y) != ROWS:
        warnings.warn(f"the letter data has {len(y):,} rows, and the book's {ROWS:,}", stacklevel=2)
    rng = np.random.default_rng(0)
    columns = [_errors(X, y, split, L, rng) for split in track(_SPLITS, "Table 5.5")]
    rows = [
        [name, *map(Beside, ours, book.split())]
        for (name, book), *ours in zip(_BOOK.items(), *columns, strict=True)
    ]
    yield Listing(
        f"Table 5.5. Test error on the letter data, with {L} bagged linear discriminants",
        ["combiner", *("/".join(map(str, split)) for split in _SPLITS)],
        rows,
        "Columns are the training, validation and testing shares in %. The book's numbers are in "
        "brackets; its random splits were not ours. It has one tree, and does not say on which "
        "outputs.",
    )


def _errors(X: np.ndarray, y: np.ndarray, split: Any, L: int, rng: Any) -> list[float]:
    """One column of the table."""

    def fitted(rows: np.ndarray) -> Any:
        return discriminant(len(np.unique(y[rows]))).fit(X[rows], y[rows])

    def combined(combiner: Any, inputs: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return combiner.fit(inputs(seen), y[validate]).predict(inputs(unseen))

    train, validate, test = np.split(rng.permutation(len(y)), np.cumsum(split[:2]) * len(y) // 100)
    members = [*map(fitted, rng.choice(train, (L, len(train))))]
    ensemble = FusionClassifier(members, prefit=True).fit(X, y)
    seen, unseen = (ensemble.decision_profiles(X[rows]) for rows in (validate, test))
    # The book used MATLAB's `ridge`, which scales each input to unit variance before the penalty.
    spread = StandardScaler().fit(seen.reshape(len(seen), -1)).scale_.reshape(seen.shape[1:])
    ridge = RegressionCombiner(classes=ensemble.classes_, random_state=0)
    said = [
        *(combined(ridge.set_params(alpha=a), lambda each: each / spread) for a in _PENALTIES),
        fitted(np.concatenate([train, validate])).predict(X[test]),
        combined(tree(), lambda profiles: profiles.argmax(axis=2)),
        combined(tree(), lambda profiles: profiles.reshape(len(profiles), -1)),
    ]
    return [float((labels != y[test]).mean()) for labels in said]


def read_letters(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The features (N, 16) and the letters (N,) of the UCI Letter Recognition data.

    A row holds a letter, in any column, and 16 whole numbers.
    """
    try:
        X, y = _features_and_letters(load(path, Plan().is_name, Notes(), NAME))
    except BadValue as fault:
        raise BadValue(f"{quoted(path.name)} is not the letter data: {fault}") from None
    if len(y) < FEWEST_ROWS:
        raise BadValue(
            f"the letter data must have at least {FEWEST_ROWS} rows, to train on 4% of them, "
            f"got {len(y)}; the whole file has {ROWS:,}"
        )
    return X, y


def _features_and_letters(table: Any) -> tuple[np.ndarray, np.ndarray]:
    def read(name: str, reader: Callable[[str], Any]) -> list[Any]:
        """A column's values, with None for a cell that the reader cannot take."""
        return table.column(name).map(str).map(reader).tolist()

    def checked(name: str, reader: Callable[[str], Any], wanted: str) -> np.ndarray:
        if None in (values := read(name, reader)):
            cell = str(table.column(name).at(row := values.index(None)))
            raise BadValue(f"{table.place(row)} has {quoted(cell)} where {wanted} belongs")
        return np.array(values)

    name = min(table.names, key=lambda name: read(name, _letter).count(None))
    letters = checked(name, _letter, "a letter from A to Z")
    features = [other for other in table.names if other != name]
    # A damaged first row passes for a header, and would be lost without a word.
    numbers = [int(other) for other in features if other.isdecimal()]
    if _letter(name) and numbers != sorted(numbers):
        raise BadValue(f"a row above {table.place(0)} has a cell that is not a whole number")
    if len(features) > FEATURES:
        # Row numbers and remarks are the usual additions.
        features = [own for own in features if 2 * read(own, _feature).count(None) < len(table)]
    if len(features) != FEATURES:
        raise BadValue(f"a row must hold {FEATURES} numbers beside its letter, got {len(features)}")
    wanted = f"a whole number from 0 to {HIGHEST}"
    return np.column_stack([checked(own, _feature, wanted) for own in features]), letters


def _letter(text: str) -> str | None:
    return text.upper() if len(text) == 1 and text.isascii() and text.isalpha() else None


def _feature(text: str) -> float | None:
    value = number(text, decimal_comma=True)
    return float(value) if value is not None and value in range(HIGHEST + 1) else None
