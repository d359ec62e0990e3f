"""The forecast's error and its range's coverage, over random pilots of real and synthetic sets.

    python -m benchmarks.forecast [FOLDER] [--pilots 200] [--votes 5 10] [--only NAME ...]

A pilot keeps a few votes on each item and forecasts the vote's error with all of them. Where
members are distinct there are two kinds: the same members on every item, and any votes. FOLDER
holds the real files; without it, only the synthetic sets are run. A synthetic set is drawn afresh
for each pilot.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import fusionerr as fe
from fusionerr.analysis.reading.source import read

Generator = np.random.Generator


class Votes(NamedTuple):
    """Labels (N, L), with -1 for a blank. `voters` names each vote's member in a sparse set."""

    labels: np.ndarray
    truth: np.ndarray
    named: bool = False
    voters: np.ndarray | None = None

    def report(self) -> fe.Report:
        N, L = self.labels.shape
        if self.voters is not None:
            columns = {"member": self.voters.ravel(), "label": self.labels.ravel()}
            rows = {"item": np.repeat(range(N), L), "truth": np.repeat(self.truth, L), **columns}
            return fe.analyze(pd.DataFrame(rows), missing=-1)
        if self.named:
            return fe.analyze(self.labels, self.truth, missing=-1)
        pairs = zip(self.labels.tolist(), self.truth.tolist(), strict=True)
        return fe.analyze([{"answers": row, "gold": gold} for row, gold in pairs], missing=-1)

    def pilot(self, votes: int, rng: Generator) -> "Votes":
        """The same members on every item, where members are distinct; else any votes."""
        N, L = self.labels.shape
        if self.named and self.voters is None:
            return self._replace(labels=self.labels[:, rng.choice(L, votes, replace=False)])
        kept = np.arange(N)[:, None], rng.random((N, L)).argsort(axis=1)[:, :votes]
        voters = None if self.voters is None else self.voters[kept]
        return self._replace(labels=self.labels[kept], voters=voters)


def real_sets(folder: Path) -> Iterator[tuple[str, Votes]]:
    """Each file in the folder that has the same number of votes on every item."""
    for path in sorted([*folder.glob("*.csv"), *folder.glob("*.jsonl")]):
        if path.stem.endswith("_truth") or path.stem == "expected":
            continue
        long = path.stem.endswith("_labels")
        found = read(path, path.with_name(path.name.replace("_labels", "_truth")) if long else None)
        if len(set(found.sizes)) == 1:
            voters = None if found.complete else found.casters.reshape(found.N, -1)
            labels = found.votes.reshape(found.N, -1)
            yield path.stem, Votes(labels, found.truth, found.named, voters)
            if found.named and found.complete:
                yield f"any votes of {path.stem}", Votes(labels, found.truth)


def draw(right: np.ndarray, rivals: np.ndarray, L: int, rng: Generator) -> Votes:
    """Class 0 is the truth, with probability `right`, (N, 1) or (N, L). `rivals` has the rest."""
    N = len(rivals)
    wrong = 1 + (rng.random((N, L, 1)) > rivals.cumsum(axis=1)[:, None, :-1]).sum(axis=2)
    return Votes(np.where(rng.random((N, L)) < right, 0, wrong), np.zeros(N, int))


def independent_two(rng: Generator) -> Votes:
    return draw(np.array(0.7), np.ones((1000, 1)), 25, rng)


def independent_five(rng: Generator) -> Votes:
    return draw(np.array(0.4), np.full((500, 4), 0.25), 41, rng)


def beta_two(rng: Generator) -> Votes:
    return draw(rng.beta(3, 1.5, (500, 1)), np.ones((500, 1)), 81, rng)


def open_answers(rng: Generator) -> Votes:
    rivals = rng.dirichlet(2.7 / np.arange(1, 61) ** 1.2, 200)
    return draw(rng.beta(0.6, 0.6, (200, 1)), rivals, 80, rng)


def many_blanks(rng: Generator) -> Votes:
    """A third of the votes are blank, most of them on the hard items."""
    right = rng.beta(0.7, 0.5, (200, 1))
    votes = draw(right, rng.dirichlet([0.1] * 30, 200), 80, rng)
    votes.labels[rng.random((200, 80)) < rng.beta(0.3 + 2 * (1 - right), 2)] = -1
    return votes


def two_levels(rng: Generator) -> Votes:
    right = rng.choice([0.95, 0.35], (2000, 1), p=[0.7, 0.3])
    return draw(right, rng.dirichlet([0.7] * 3, 2000), 60, rng)


def near_a_tie(rng: Generator) -> Votes:
    return draw(rng.choice([0.9, 0.4], (2000, 1), p=[0.7, 0.3]), np.ones((2000, 1)), 61, rng)


def unequal_members(rng: Generator) -> Votes:
    right = expit(rng.normal(1, 1.3, (1000, 1)) + rng.normal(0, 0.6, 40))
    return draw(right, rng.dirichlet([1] * 3, 1000), 40, rng)._replace(named=True)


SYNTHETIC = (
    independent_two,
    independent_five,
    beta_two,
    open_answers,
    many_blanks,
    two_levels,
    near_a_tie,
    unequal_members,
)


def trial(make: Callable[[Generator], Votes], votes: int, pilots: int) -> list[Any] | None:
    """L, the mean absolute errors of "no change" and the forecast, the coverage, the half width."""
    rng = np.random.default_rng(votes)
    rows, whole, actual = [], None, 0.0
    for _ in range(pilots):
        drawn = make(rng)
        if drawn is not whole:
            whole, actual = drawn, drawn.report().errors["vote"]
        L = drawn.labels.shape[1]
        if votes >= L:
            return None
        report = drawn.pilot(votes, rng).report()
        error, low, high = report.forecast(L)
        misses = abs(report.errors["vote"] - actual), abs(error - actual)
        rows.append([*misses, low <= actual <= high, (high - low) / 2])
    no_change, forecast, covered, width = 100 * np.mean(rows, axis=0)
    spread = 100 * np.std(rows, axis=0)[1] / np.sqrt(pilots)
    missed = f"{forecast:.2f} ± {spread:.2f}"
    return [L, f"{no_change:.2f}", missed, f"{covered:.1f}%", f"{width:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--pilots", type=int, default=200)
    parser.add_argument("--votes", type=int, nargs="+", default=[5, 10])
    parser.add_argument("--only", nargs="+", default=[])
    options = parser.parse_args()

    real = real_sets(options.folder) if options.folder else ()
    makers: dict[str, Callable[[Generator], Votes]]
    makers = {name: partial(lambda votes, _: votes, votes) for name, votes in real}
    makers |= {make.__name__: make for make in SYNTHETIC}
    print("| set | from | to | no change | forecast | covered | half width |")
    print("|---|---|---|---|---|---|---|")
    for votes in options.votes:
        for name, make in makers.items():
            wanted = not options.only or name.startswith(tuple(options.only))
            if wanted and (cells := trial(make, votes, options.pilots)):
                print("|", " | ".join(map(str, [name, votes, *cells])), "|", flush=True)


if __name__ == "__main__":
    main()
