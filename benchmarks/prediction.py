"""How well `predict` knows when it is right, whether `max_error` holds, and how fast it is.

    python -m benchmarks.prediction [FOLDER] [--studies 50] [--only WORD]

Each study learns on some items and answers others: simulated ones, and for the real files in FOLDER
a random half. `jobs` gives `make bench` the speed.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from scipy.stats import binom

import fusionerr as fe
from benchmarks.advice import generators
from benchmarks.analysis import write_votes
from benchmarks.harness import Job
from fusionerr.analysis.prediction.matching import named_rule
from fusionerr.analysis.prediction.predictor import predict
from fusionerr.analysis.reading.source import read
from fusionerr.analysis.summary import Analysis, Summary

#: For each file: its truths, `max_error`, and targets for the Brier score and the share answered.
REAL = {
    "cifar10_networks.csv": (None, 0.01, 0.024, 0.88),
    "llmbar.csv": (None, 0.1, 0.108, 0.45),
    "rte_labels.csv": ("rte_truth.csv", 0.05, 0.059, 0.74),
    "web_labels.csv": ("web_truth.csv", 0.05, 0.056, 0.83),
    "bluebirds_labels.csv": ("bluebirds_truth.csv", 0.1, 0.095, None),
    "product_labels.csv": ("product_truth.csv", 0.04, 0.053, 0.82),
    "gpqa_nemotron-nano-9b.jsonl": (None, 0.3, 0.2, 0.37),
}
NEW_ITEMS = 4000


def _votes(rng, right, classes):
    truth = rng.integers(classes, size=len(right))
    wrong = (truth[:, None] + rng.integers(1, classes, right.shape)) % classes
    return np.where(right, truth[:, None], wrong), truth


def independent(rng, N, ps=(0.9, 0.8, 0.7, 0.6, 0.6), classes=2):
    return *_votes(rng, rng.random((N, len(ps))) < ps, classes), {}


def correlated(rng, N):
    """Items differ in difficulty, and six of the eleven members are nearly copies of one."""
    right = rng.random((N, 11)) < expit(rng.normal(1.3, 1.5, (N, 1)))
    votes, truth = _votes(rng, right, 3)
    votes[:, :6] = np.where(rng.random((N, 6)) < 0.9, votes[:, :1], votes[:, :6])
    return votes, truth, {}


def crowd(rng, N, workers=300, each=5):
    """A few workers cast most votes, and a quarter of all workers guess."""
    skill = np.where(np.arange(workers) % 4, np.linspace(0.95, 0.65, workers), 1 / 3)
    who = (rng.exponential(size=(N, workers)) * np.arange(5, workers + 5)).argsort(axis=1)[:, :each]
    votes, truth = _votes(rng, rng.random(who.shape) < skill[who], 3)
    columns = {"item": np.arange(N).repeat(each), "worker": who.ravel(), "label": votes.ravel()}
    return pd.DataFrame(columns), pd.Series(truth, pd.RangeIndex(N, name="item")), {}


def samples(rng, N, L=16, scored=False, stop=None):
    """Open answers, of which the first wrong one is the commonest."""
    right = rng.random((N, L)) < rng.beta(1.2, 0.6, (N, 1))
    truth = 100 * rng.integers(10**4, size=N)
    votes = truth[:, None] + ~right * rng.geometric(0.4, (N, L))
    sizes = stop.sizes(votes - truth[:, None]) if stop else [L] * N
    rows = [{"answers": row[:size]} for row, size in zip(votes.tolist(), sizes, strict=True)]
    return rows, truth, {"scores": rng.normal(1.5 * right)} if scored else {}


def profiles(rng, N):
    truth = rng.integers(4, size=N)
    logits = 2 * np.eye(4)[truth, None] + rng.normal(size=(N, 1, 4)) + rng.normal(size=(N, 5, 4))
    return softmax(3 * logits, axis=2), truth, {}


#: How the pilot is drawn, its items, `max_error`, and how new items are drawn if that differs.
SIMULATED = {
    "independent members": (independent, 500, 0.05, None),
    "correlated members": (correlated, 500, 0.1, None),
    "a sparse crowd": (crowd, 500, 0.05, None),
    "a crowd, 3 votes in place of 9": (
        partial(crowd, each=9),
        500,
        0.1,
        partial(crowd, each=3),
    ),
    "open answers": (samples, 300, 0.1, None),
    "open answers, 3 votes in place of 16": (samples, 300, 0.15, partial(samples, L=3)),
    "open answers, stopped early": (samples, 300, 0.15, partial(samples, stop=fe.FirstToLead(3))),
    "scores": (partial(samples, L=8, scored=True), 300, 0.05, None),
    "profiles": (profiles, 500, 0.1, None),
    "a tiny pilot": (independent, 30, 0.15, None),
    "a pilot with next to no wrong answer": (partial(independent, ps=[0.95] * 5), 80, 0.05, None),
    "members that guess": (partial(independent, ps=[0.5] * 5), 300, 0.45, None),
}


def simulated(rng, draw, N, max_error, draw_new, items=NEW_ITEMS):
    """Each new item's confidence, whether its answer is right, and whether that is given."""
    votes, truth, arrays = draw(rng, N)
    report = fe.analyze(votes, truth, **arrays)
    votes, truth, arrays = (draw_new or draw)(rng, items)
    found = partial(report.predict, votes, seed=0, **arrays)
    every, sure = found(), found(max_error=max_error)
    return every.confidence, every.answer == np.asarray(truth), np.not_equal(sure.answer, None)


def halved(rng, whole, max_error):
    pilot, new = map(whole.part, map(np.sort, np.array_split(rng.permutation(whole.N), 2)))
    summary = Summary(Analysis(pilot, "split"))
    found = partial(predict, summary.comparison, new, named_rule(summary.rule))
    every, sure = (found(bound, np.random.default_rng(0)) for bound in (None, max_error))
    right = every.answer.astype(str) == np.array(whole.labels)[new.truth]
    return every.confidence, right, np.not_equal(sure.answer, None)


def figures(studies, max_error):
    """Means over the studies. The calibration error is over ten equal bins of all their answers."""
    confidence, right, given = map(np.concatenate, zip(*studies, strict=True))
    bins = np.array_split((confidence - right)[np.argsort(confidence, kind="stable")], 10)
    answered, wrong = np.transpose([(g.sum(), (g & ~r).sum()) for _, r, g in studies])
    return {
        "Brier": np.mean((confidence - right) ** 2),
        "mean confidence less accuracy": np.mean(confidence - right),
        "calibration error": np.mean([abs(each.mean()) for each in bins]),
        "answered": given.mean(),
        "over the bound": np.mean(wrong > max_error * answered),
        "significantly": np.mean(binom.sf(wrong - 1, answered, max_error) < 0.05),
    }


def jobs():
    path = write_votes(1_000_000, 25)
    report = fe.analyze(write_votes(2000, 25))
    return [
        Job(
            name=f"`predict` on a 10⁶ × 25 file, by {rule}",
            peer="reading it",
            ours=partial(report.predict, path, rule=rule),
            theirs=lambda: read(path),
            agree=lambda ours, items: _is_calibrated(ours, np.array(items.labels)[items.truth]),
            must=1 / 3,
            rounds=3,
        )
        for rule in ("vote", "dawid_skene")
    ]


def _is_calibrated(found, truth):
    return abs(np.mean(found.confidence - (found.answer == truth))) < 0.02


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--studies", type=int, default=50)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "no answers are given")
    print(
        "| set | `max_error` | Brier (target) | mean confidence less accuracy | calibration error "
        "| answered (target) | over the bound | significantly |\n" + "|---" * 8 + "|"
    )

    def show(name, study, max_error, *targets):
        found = figures([*map(study, generators(options.studies))], max_error)
        cells = {key: f"{x:.4f}" if key == "Brier" else f"{x:.1%}" for key, x in found.items()}
        for key, target, form in zip(("Brier", "answered"), targets, (".3f", ".0%"), strict=False):
            cells[key] += f" ({target:{form}})" if target else ""
        print(f"| {name} | {max_error:.0%} |", " | ".join(cells.values()), "|", flush=True)

    for name, (truth, max_error, *targets) in REAL.items() if options.folder else ():
        if options.only in name:
            whole = read(options.folder / name, truth and options.folder / truth)
            show(name, partial(halved, whole=whole, max_error=max_error), max_error, *targets)
    for name, (draw, N, max_error, draw_new) in () if options.folder else SIMULATED.items():
        if options.only in name:
            study = partial(simulated, draw=draw, N=N, max_error=max_error, draw_new=draw_new)
            show(f"{name}, {N} items", study, max_error)


if __name__ == "__main__":
    main()
