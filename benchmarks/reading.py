"""Reading and coding a large table, beside pandas' parsing of it alone."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Job
from fusionerr.analysis.reading.source import read


def _job(kind: str, classes: list[str], rows: int, *, ids: bool) -> Job:
    rng = np.random.default_rng(0)
    truth = rng.integers(len(classes), size=(rows, 1))
    guesses = rng.integers(len(classes), size=(rows, 25))
    codes = np.hstack([np.where(rng.random(guesses.shape) < 0.7, truth, guesses), truth])
    members = [f"m{j}" for j in range(25)]
    # The jobs' closures keep the folder alive.
    folder = tempfile.TemporaryDirectory()
    frame = pd.DataFrame(np.array(classes, dtype=object)[codes], columns=[*members, "truth"])
    frame.index = pd.Index([f"item-{row}" for row in range(rows)], name="id")
    frame.to_csv(Path(folder.name, "votes.csv"), index=ids)
    return Job(
        f"reading a {rows:,} × 25 file of {kind}",
        "pandas.read_csv",
        ours=lambda: read(Path(folder.name, "votes.csv")),
        theirs=lambda: pd.read_csv(Path(folder.name, "votes.csv")),
        agree=lambda ours, theirs: (
            ours.right.sum() == theirs[members].eq(theirs["truth"], axis=0).sum().sum()
        ),
        goal=0.5,
        rounds=3,
    )


def jobs() -> list[Job]:
    return [
        _job("digits", list("0123456789"), 10**6, ids=False),
        _job("words, with ids", ["cat", "dog", "horse", "ship"], 300_000, ids=True),
    ]
