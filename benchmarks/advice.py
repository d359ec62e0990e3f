"""What the advice gives away, how often it is wrongly sure, and how often its intervals hold.

    python -m benchmarks.advice regret [FOLDER] [--studies 50]
    python -m benchmarks.advice alarms [--studies 400]
    python -m benchmarks.advice coverage [--studies 400]

`regret` applies the advised rule to new items: those of a simulated study, and for each real file
in FOLDER the half of the items that the report did not see. `--only WORD` picks studies by name.
"""

import argparse
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import fusionerr as fe
from fusionerr.analysis.comparison.table import BOUNDS
from fusionerr.analysis.prediction.matching import candidate_for, named_rule
from fusionerr.analysis.summary import Summary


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


#: Items, and the accuracies of independent members on two classes.
KNOWN = [
    (40, [0.7] * 5),
    (100, [0.8, 0.7, 0.6]),
    (50, [0.7] * 9),
    (200, [0.7] * 9),
    (300, [0.5] * 5),
    (200, [0.85] * 3 + [0.5] * 6),
    (100, [0.9, 0.8, 0.7, 0.6, 0.6, 0.5, 0.4]),
    (1000, [0.6] * 7),
]


def rows(report):
    return Summary(report._analysis)["rules"]


def is_clearly_better(report):
    return any(row["better"] for row in rows(report))


def candidates(report):
    """The rules of the report's table that can be applied, ready to be fitted."""
    summary = Summary(report._analysis)
    names = [name for name in summary.table if name not in BOUNDS]
    return {name: candidate_for(named_rule(name), summary.comparison) for name in names}


def fitted_rules(report):
    """The advised rule's name, and every rule fitted on all the report's items."""
    summary, everything = Summary(report._analysis), np.ones(report.items, bool)
    return summary.rule, {name: fit(everything) for name, fit in candidates(report).items()}


def population(ps):
    """Every item that such members can give, and its probability."""
    cases = np.array([*product((0, 1), repeat=len(ps) + 1)])
    votes, truth = cases[:, 1:], cases[:, 0]
    weights = np.where(votes == truth[:, None], ps, 1 - np.array(ps)).prod(axis=1) / 2
    items = fe.analyze(votes, truth)._analysis.ensemble
    return lambda rule: weights @ rule(items).losses("split")


def generators(studies):
    return map(np.random.default_rng, range(studies))


def regret(options):
    print("| items | vote, % | advised, % | best rule, % |\n|---|---|---|---|")

    def show(name, studies):
        errors = defaultdict(list)
        for report, error_of in studies:
            advised, rules = fitted_rules(report)
            for rule, fitted in (rules | {"advised": rules[advised]}).items():
                errors[rule].append(100 * error_of(fitted))
        means = {
            rule: np.mean(each) for rule, each in errors.items() if len(each) == options.studies
        }
        cells = means["vote"], means.pop("advised"), min(means.values())
        print(f"| {name} |", " | ".join(f"{cell:.2f}" for cell in cells), "|", flush=True)

    def halves(whole):
        for rng in generators(options.studies):
            seen, new = map(whole.part, map(np.sort, np.array_split(rng.permutation(whole.N), 2)))
            yield (
                fe.Report(seen, "split"),
                lambda rule, new=new: rule(new).losses("split").mean(),
            )

    for N in (50, 200, 1000):
        if options.only in (name := f"{N:,} with 9 members of 0.7"):
            error_of = population([0.7] * 9)
            show(
                name, ((labels(rng, N, [0.7] * 9), error_of) for rng in generators(options.studies))
            )
    for path in sorted(options.folder.glob("*.csv")) if options.folder else ():
        if options.only in path.stem and not path.stem.endswith(("_truth", "expected")):
            truth = path.with_name(path.name.replace("_labels", "_truth"))
            whole = fe.analyze(path, None if truth == path else truth)._analysis.ensemble
            show(f"half of {path.stem}", halves(whole))


def alarms(options):
    print("| study | a rule is called clearly better |\n|---|---|")
    for name, study in (GUESSING | SKILLED).items():
        if options.only in name:
            share = np.mean([is_clearly_better(study(rng)) for rng in generators(options.studies)])
            print(f"| {name} | {share:.1%} |", flush=True)


def intervals_held(N, ps, studies):
    """For each row, whether its two intervals held the values of the rule as it was fitted."""
    error_of, held = population(ps), defaultdict(list)
    for rng in generators(studies):
        report = labels(rng, N, ps)
        advised, rules = fitted_rules(report)
        errors = {name: error_of(rule) for name, rule in rules.items()}
        for row in rows(report):
            if (error := errors.get(row["rule"])) is not None:
                difference = round(error - errors["vote"], 12)
                both = (
                    row["low"] <= error <= row["high"],
                    row["difference_low"] <= difference <= row["difference_high"],
                )
                for name in (row["rule"], "advised")[: 1 + (row["rule"] == advised)]:
                    held[name].append(both)
    return held


def coverage(options):
    print("| items | accuracies | worst error | worst difference | advised: error, difference |")
    print("|---|---|---|---|---|")
    for N, ps in KNOWN:
        if options.only in f"{N} {ps}":
            held = intervals_held(N, ps, options.studies)
            shares = {
                name: np.mean(each, axis=0)
                for name, each in held.items()
                if 4 * len(each) > options.studies
            }
            advised = "{:.1%}, {:.1%}".format(*shares.pop("advised"))
            worst = [min((each[at], name) for name, each in shares.items()) for at in (0, 1)]
            cells = " | ".join(f"{share:.1%} ({name})" for share, name in worst)
            print(f"| {N} | {ps} | {cells} | {advised} |", flush=True)


def main():
    jobs = {job.__name__: job for job in (regret, alarms, coverage)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    jobs[options.job](options)


if __name__ == "__main__":
    main()
