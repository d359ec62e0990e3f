"""Votes: of unequal members, on many classes, and taken one at a time."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from fast_poibin import PoiBin
from scipy.stats import poisson_binom

import fusionerr as fe
from benchmarks.calculator import close
from benchmarks.harness import Job

L = 10_001

Route = Callable[[np.ndarray], float]


def jobs() -> list[Job]:
    return [
        _job("scipy.stats.poisson_binom", _scipy, must=5, goal=None),
        _job("fast-poibin", _fast_poibin, must=1, goal=3),
        first_to_lead(),
        plurality(),
    ]


def first_to_lead(lead: int = 5, L: int = 101) -> Job:
    accuracies = np.linspace(0.5, 0.99, 1000)

    def by_recursion(p: float) -> float:
        """The chance of each lead from -5 to 5, vote by vote. An odd L leaves no tie."""
        masses, lost = np.zeros(2 * lead + 1), 0.0
        masses[lead] = 1
        for _ in range(L):
            going, masses = masses[1:-1], np.zeros(2 * lead + 1)
            masses[2:] += p * going
            masses[:-2] += (1 - p) * going
            lost += masses[0]
        return lost + masses[1:lead].sum()

    return Job(
        f"`FirstToLead({lead})`, L = {L}, 1,000 values of p",
        "a NumPy recursion per point",
        lambda: fe.error(fe.FirstToLead(lead), fe.Voters(accuracies, L)),
        lambda: [by_recursion(p) for p in accuracies],
        close(1e-11),
        must=50,
        goal=200,
    )


def plurality(trials: int = 10**5) -> Job:
    sizes, calls = np.arange(1, 201), itertools.count()
    shares = np.array([0.35, 0.3, 0.2, 0.1, 0.05])

    def exactly() -> np.ndarray:
        """No call sees the same shares twice, so none is answered from a cache."""
        moved = shares + 1e-9 * next(calls) * np.array([1, -1, 0, 0, 0])
        return fe.error("vote", fe.Multiclass(moved, sizes))

    def simulated() -> np.ndarray:
        rng, errors = np.random.default_rng(0), []
        for size in sizes:
            counts = rng.multinomial(size, shares, trials)
            leading = counts == counts.max(axis=1, keepdims=True)
            errors.append(1 - np.mean(leading[:, 0] / leading.sum(axis=1)))
        return np.array(errors)

    return Job(
        f"`Multiclass` vote, {len(shares)} classes, L = 1 to 200",
        "NumPy, 10⁵ trials for each L",
        exactly,
        simulated,
        lambda ours, theirs: np.all(abs(ours - theirs) < 5 * np.sqrt(ours * (1 - ours) / trials)),
        must=10,
        goal=50,
        rounds=3,
    )


def _job(peer: str, theirs: Route, must: float, goal: float | None) -> Job:
    # Near 1/2 the error is about 0.02, where every route is right and they can be compared.
    accuracies = np.random.default_rng(list(peer.encode())).uniform(0.31, 0.71, L)

    def on_new_members(route: Route) -> Callable[[], float]:
        """No call sees the same accuracies twice, so none is answered from a cache."""
        calls = itertools.count()
        return lambda: route(accuracies + 1e-9 * next(calls))

    return Job(
        name=f"`UnequalVoters`, L = {L:,}",
        peer=peer,
        ours=on_new_members(_ours),
        theirs=on_new_members(theirs),
        agree=lambda a, b: math.isclose(a, b, rel_tol=1e-9),
        must=must,
        goal=goal,
        rounds=25,
        note=_in_the_tail(theirs),
    )


def _in_the_tail(theirs: Route) -> str:
    """Each one's relative error far out, against a convolution in which all terms are positive."""
    accuracies = np.random.default_rng(0).uniform(0.4, 0.8, L)
    masses = np.ones(1, np.longdouble)
    for p in accuracies.astype(np.longdouble):
        masses = (np.append(masses * (1 - p), 0) + np.append(0, masses * p))[: L // 2 + 1]
    truth = float(masses.sum())
    ours, peers = (abs(route(accuracies) / truth - 1) for route in (_ours, theirs))
    return f"relative error where the truth is {truth:.0e}: ours {ours:.0e}, the peer's {peers:.0e}"


def _ours(accuracies: np.ndarray) -> float:
    return fe.error("vote", fe.UnequalVoters(accuracies))


def _scipy(accuracies: np.ndarray) -> float:
    return float(poisson_binom.cdf(L // 2, accuracies))


def _fast_poibin(accuracies: np.ndarray) -> float:
    return float(PoiBin(accuracies).cdf[L // 2])
