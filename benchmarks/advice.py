"""How often the report advises a change where none is better, and where one is.

    python -m benchmarks.advice [--studies 400] [--only WORD]

A change is another rule, or other members. Where members guess, a stopping rule counts too.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd

import fusionerr as fe
from fusionerr.analysis.record import Asked, Recorder


def members(rng, N, ps, c=2):
    truth = rng.integers(c, size=N)
    wrong = (truth[:, None] + rng.integers(1, c, (N, len(ps)))) % c
    return np.where(rng.random((N, len(ps))) < ps, truth[:, None], wrong), truth


def labels(rng, N, ps, c=2):
    return fe.analyze(*members(rng, N, ps, c))


def crowd(rng, N, p):
    """Five of forty workers on each item."""
    votes, truth = members(rng, N, [p] * 5)
    workers = rng.random((N, 40)).argsort(axis=1)[:, :5]
    columns = {"item": np.repeat(range(N), 5), "truth": truth.repeat(5), "worker": workers.ravel()}
    return fe.analyze(pd.DataFrame(columns | {"label": votes.ravel()}))


def profiles(rng, N):
    return fe.analyze(rng.dirichlet([1] * 3, (N, 5)), rng.integers(3, size=N))


def scored(rng, N):
    votes, truth = members(rng, N, [0.25] * 16, 4)
    rows = [{"answers": row, "gold": gold} for row, gold in zip(votes.tolist(), truth, strict=True)]
    return fe.analyze(rows, scores=rng.random(votes.shape))


GUESSING = {
    "3 members guess, 100 items": partial(labels, N=100, ps=[0.5] * 3),
    "5 members guess, 300 items": partial(labels, N=300, ps=[0.5] * 5),
    "9 members guess, 2,000 items": partial(labels, N=2000, ps=[0.5] * 9),
    "25 members guess among 4 classes, 200 items": partial(labels, N=200, ps=[0.25] * 25, c=4),
    "5 of 40 workers guess, 400 items": partial(crowd, N=400, p=0.5),
    "5 members give random supports, 300 items": partial(profiles, N=300),
    "16 samples guess, with random scores, 200 items": partial(scored, N=200),
}
SKILLED = {
    "9 members of 0.7, 300 items": partial(labels, N=300, ps=[0.7] * 9),
    "4 members of 0.55, 1,000 items": partial(labels, N=1000, ps=[0.55] * 4),
    "3 members of 0.85 and 6 who guess, 200 items": partial(
        labels, N=200, ps=[0.85] * 3 + [0.5] * 6
    ),
}


def advises_a_change(report, guessing):
    advised = Recorder(report._findings, Asked()).decision()["advised"]
    return advised["rule"] != "vote" or (guessing and advised["stopping"] is not None)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    print("| study | a change is advised |\n|---|---|")
    for name, study in (GUESSING | SKILLED).items():
        if options.only in name:
            reports = (study(np.random.default_rng(seed)) for seed in range(options.studies))
            share = np.mean([advises_a_change(report, name in GUESSING) for report in reports])
            print(f"| {name} | {share:.1%} |", flush=True)


if __name__ == "__main__":
    main()
