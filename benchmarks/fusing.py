"""The plurality vote and Dawid–Skene on labels, beside the libraries that also have them.

Dawid–Skene runs only with FUSIONERR_DATA naming the folder of real files.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import fusionerr as fe
from benchmarks.harness import Job
from fusionerr.combiners import DawidSkeneCombiner

ITEMS, MEMBERS, CLASSES = 10**6, 25, 10


def jobs() -> list[Job]:
    labels = np.random.default_rng(0).integers(CLASSES, size=(ITEMS, MEMBERS))

    def as_many_votes(ours: np.ndarray, theirs: np.ndarray) -> bool:
        """The peers give a tie to the lowest label, so it is the winners' votes that must agree."""
        votes = [(labels == np.reshape(fused, (-1, 1))).sum(axis=1) for fused in (ours, theirs)]
        return np.array_equal(*votes)

    race = partial(
        Job,
        name="plurality vote, 10⁶ × 25 labels, 10 classes",
        ours=lambda: fe.fuse("vote", labels, seed=0),
        agree=as_many_votes,
        rounds=2,
    )
    real = os.environ.get("FUSIONERR_DATA")
    return [
        race(peer="`VotingClassifier.predict`", theirs=_voting_classifier(labels), must=10),
        race(peer="`scipy.stats.mode`", theirs=lambda: stats.mode(labels, axis=1).mode, must=1),
        race(
            peer="DESlib's `majority_voting_rule`",
            theirs=partial(_deslib, labels),
            must=1,
            rounds=1,
        ),
        *([_dawid_skene(Path(real, "web_labels.csv"))] if real else []),
    ]


def _dawid_skene(path: Path) -> Job:
    """Both go from a frame of votes to posteriors, with the peer's smoothing and steps."""
    from crowdkit.aggregation import DawidSkene

    votes = pd.read_csv(path).rename(columns={"item": "task"})
    steps = len(DawidSkene().fit(votes).loss_history_)

    def ours() -> pd.DataFrame:
        table = votes.pivot(index="task", columns="worker", values="label")
        outputs = table.to_numpy()
        combiner = DawidSkeneCombiner(alpha=1e-10, n_iter=steps).fit(outputs)
        return pd.DataFrame(combiner.predict_proba(outputs), table.index, combiner.classes_)

    def same_posteriors(ours: pd.DataFrame, theirs: pd.DataFrame) -> bool:
        """The peer raises a count to 1e-10 where we add that much, which moves a few items."""
        gaps = np.abs(ours - theirs).to_numpy()
        return bool(gaps.mean() < 1e-4 and gaps.max() < 0.02)

    return Job(
        name="Dawid–Skene on the web set",
        peer="crowd-kit",
        ours=ours,
        theirs=lambda: DawidSkene().fit_predict_proba(votes),
        agree=same_posteriors,
        must=5,
        goal=20,
        rounds=3,
        note=f"{steps} steps of EM each",
    )


def _voting_classifier(labels: np.ndarray) -> Callable[[], np.ndarray]:
    """Scikit-learn's own voting step, with the members' predictions ready-made."""
    from sklearn.dummy import DummyClassifier
    from sklearn.ensemble import VotingClassifier

    class Ready(VotingClassifier):
        def _predict(self, X: np.ndarray) -> np.ndarray:
            return X

    voter = Ready([("member", DummyClassifier())]).fit(labels[:CLASSES], np.arange(CLASSES))
    return partial(voter.predict, labels)


def _deslib(labels: np.ndarray) -> np.ndarray:
    from deslib.util.aggregation import majority_voting_rule

    return majority_voting_rule(labels)
