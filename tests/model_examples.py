"""The models that the battery tries, for the classes that need more than the usual values."""

from functools import cache

import numpy as np
from scipy import stats

import fusionerr as fe


@cache
def examples(L):
    """Models with about L members, of every such class."""
    careful = [[0.9, 0.1, 0.0], [0.1, 0.8, 0.1], [0.0, 0.3, 0.7]]
    hasty = [[0.6, 0.2, 0.2], [0.4, 0.5, 0.1], [0.5, 0.1, 0.4]]
    on_two = [[[0.9 - 0.3 * i / L, 0.1 + 0.3 * i / L], [0.3, 0.7]] for i in range(L)]
    masses = {"1101": 0.4, "0110": 0.3, "1011": 0.15, "0001": 0.05, "0000": 0.1}
    shares = [0.4, 0.3, 0.2, 0.1], [0.2, 0.5, 0.3], [0.7, 0, 0.3]
    sigmas, biases = np.resize([0.2, 0.4], L), np.resize([0.05, -0.05], L)
    chain = 0.7 ** abs(np.subtract.outer(range(L), range(L)))
    return [
        fe.Confusions([careful, *[hasty] * (L - 1)], [0.5, 0.3, 0.2]),
        fe.Confusions(on_two, [0.3, 0.7]),
        fe.Detectors(0.7, 0.9, L, 0.2),
        fe.Detectors(0.8, 0.8, L, rho=0.2),
        fe.Detectors(0.2, 0.5, L, 0.6),
        fe.Joint({(row * L)[: max(L, 4)]: mass for row, mass in masses.items()}),
        fe.Mixture([fe.Normal(0.7, 0.2), fe.Uniform(0.45, 0.4)], [0.7, 0.3], L),
        fe.Mixture([fe.Voters(0.9), fe.Multiclass([0.3, 0.4, 0.3])], L=L),
        fe.Mixture([fe.Voters(p / 10) for p in range(1, 11)], L=L),
        *(fe.Multiclass(each, L) for each in shares),
        fe.Noise(stats.t(3, scale=0.3), 0.6, L),
        fe.Noise(stats.beta(2, 3, -0.3, 0.6), 0.6, L),
        *(fe.Normal(0.6, 0.3, L, rho) for rho in (0, 0.3, 1, -1 / (L + 2))),
        fe.OpenAnswers(0.6, 0.4, L),
        fe.OpenAnswers(0.5, 0.3, L, 0.2, 0.3),
        *(fe.PatternOfFailure(p, L | 1) for p in (0.3, 0.55)),
        *(fe.PatternOfSuccess(p, L | 1) for p in (0.3, 0.55)),
        fe.Population(fe.Normal(sigma=0.3, L=L), p=stats.beta(3, 1)),
        fe.Population(fe.Voters(L=L), p=stats.triang(0.7)),
        fe.Population(fe.Voters(L=L), p=np.arange(1, 10) / 10, rho=np.arange(9) / 10),
        fe.Scored(fe.Voters(0.4, L), right=stats.norm(1), wrong=stats.norm()),
        fe.SoftMulticlass([0.5, 0.25, 0.25], fe.Uniform(b=0.4, L=L)),
        *(fe.UnequalNormal(0.6, sigmas, biases=biases, rho=rho) for rho in (chain, 0)),
        fe.UnequalVoters(np.linspace(0.9, 0.4, L).round(2)),
        fe.Uniform(0.6, 0.4, L),
        fe.Uniform(0.4, 0.7, L),
        *(fe.Voters(p, L, rho) for p, rho in [(0.7, 0), (0.4, 0), (0.7, 0.2), (0.7, 1)]),
    ]


def examples_of(cls, L):
    """Those of one class: its own `examples`, or those listed, or one with the usual values."""
    if "examples" in vars(cls):
        return cls.examples(L)
    usual = {"p": 0.6, "sigma": 0.3, "b": 0.7, "scale": 0.3, "L": L}
    listed = [model for model in examples(L) if type(model) is cls]
    return listed or [
        cls(**{name: usual[name] for name in usual.keys() & cls.__dataclass_fields__})
    ]
