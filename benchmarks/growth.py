"""How time and peak memory grow when a job is ten times as large."""

import itertools
import time
import tracemalloc
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import fusionerr as fe
from benchmarks.analysis import write_votes
from benchmarks.calculator import grid
from benchmarks.simulation import RULES
from fusionerr.analysis.reading.source import read


class Growth(NamedTuple):
    """`prepare(size)` makes the inputs, and gives the work to measure."""

    name: str
    size: int
    prepare: Callable[[int], Callable[[], Any]]


def on_grid(rule):
    def prepare(points):
        p, sigma = grid(round(points**0.5))
        return lambda: fe.error(rule, fe.Normal(p, sigma, 5))

    return prepare


def of_size(rule, model):
    return lambda L: lambda: fe.log_error(rule, model.replace(L=L))


def unequal(L):
    rng = np.random.default_rng(0)
    return lambda: fe.log_error("vote", fe.UnequalVoters(rng.uniform(0.4, 0.8, L)))


def anew(rule, model):
    """`model(size, p)` gets another p at each call, so that none is answered from a cache."""
    calls = itertools.count()
    return lambda size: lambda: fe.error(rule, model(size, 0.6 + 1e-6 * next(calls)))


def mixture(components, p):
    accuracies = np.linspace(0.3, p, components).tolist()
    return fe.Mixture([*map(fe.Voters, accuracies)], np.full(components, 1 / components), L=101)


def population(items, p):
    return fe.Population(fe.Normal(sigma=0.3, L=9), p=np.linspace(0.5, p, items))


def open_answers(L, p):
    return fe.OpenAnswers(p / 2, agreement=p / 3, L=L)


def many_classes(classes, p):
    weights = np.linspace(p, 0.1, classes)
    return fe.SoftMulticlass(weights / weights.sum(), fe.Normal(sigma=0.1, L=5))


def unequal_normal(L, p):
    return fe.UnequalNormal(p, np.linspace(0.2, 0.6, L))


def scored(L, p):
    return fe.Scored(fe.Voters(p, L), right=stats.norm(1), wrong=stats.norm())


def polls(L):
    """The paths are counted once for each L, so no call has the L of another."""
    sizes = itertools.count(L, -1)
    return lambda: fe.expected_size(fe.UntilSettled(), fe.Voters(0.6, next(sizes)))


def simulation(trials):
    return lambda: fe.simulate(RULES, fe.Normal(0.6, 0.3, 9), trials=trials, seed=0)


def report(rows):
    path = write_votes(rows, 25)
    return lambda: fe.analyze(path).to_dict(combiners=False)


def dawid_skene(rows):
    votes = read(write_votes(rows, 25)).table
    return lambda: fe.combiners.DawidSkeneCombiner().fit(votes)


def answers(rows):
    pilot, path = fe.analyze(write_votes(2000, 25)), write_votes(rows, 25)
    return lambda: pilot.predict(path, rule="vote")


def report_part(ask):
    """The file is read once, and each call starts from a new report."""

    def prepare(rows):
        ensemble = read(write_votes(rows, 25))
        return lambda: ask(fe.Report(ensemble, "split"))

    return prepare


CASES = [
    Growth("points: normal vote", 10**6, on_grid("vote")),
    Growth("points: normal min/max", 10**6, on_grid("minimum")),
    Growth("L: normal min/max", 10**4, of_size("minimum", fe.Normal(0.6, 0.3))),
    Growth("L: uniform average", 10**4, of_size("average", fe.Uniform(0.6, 0.3))),
    Growth("L: `UnequalVoters`", 10**5, unequal),
    Growth("L: `UnequalNormal` vote", 100, anew("vote", unequal_normal)),
    Growth("L: `OpenAnswers` vote", 200, anew("vote", open_answers)),
    Growth("L: `Scored`, `best_score`", 1000, anew("best_score", scored)),
    Growth("L: `UntilSettled` size", 1000, polls),
    Growth("components: `Mixture`", 1000, anew("vote", mixture)),
    Growth("items: `Population`", 10**5, anew("vote", population)),
    Growth("classes: `SoftMulticlass` maximum", 100, anew("maximum", many_classes)),
    Growth("trials: six rules", 10**6, simulation),
    Growth("rows: the report", 10**5, report),
    Growth("rows: `predict`", 10**5, answers),
    Growth("rows: `advice`", 5000, report_part(lambda report: report.advice)),
    Growth("rows: `select`", 10**4, report_part(fe.Report.select)),
    Growth("rows: `replay`", 10**4, report_part(lambda report: report.replay(fe.FirstToLead(3)))),
    Growth("rows: `model`", 10**4, report_part(lambda report: report.model)),
    Growth("rows: Dawid–Skene", 10**4, dawid_skene),
]


def measure(work):
    """The best of three times in seconds, and the peak of what the work allocates in MB."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak / 1e6
