"""The models whose error is an integral for every value of sigma, beside `quad` at each."""

import math

import numpy as np
from scipy import integrate, special, stats

import fusionerr as fe
from benchmarks.calculator import within_quad
from benchmarks.harness import Job


def jobs() -> list[Job]:
    return [many_classes(), population(4.5, 2.5, must=10), population(5, 2)]


def many_classes(L=5):
    posteriors = np.array([0.25, 0.18, 0.14, 0.12, 0.1, 0.08, 0.06, 0.04, 0.02, 0.01])
    sigmas = np.linspace(0.05, 1, 1000)

    def wins(x, leads):
        """Class 0's greatest noise is x, and that of every rival is below x plus the lead."""
        own = L * math.exp(-x * x / 2) / math.sqrt(2 * math.pi) * special.ndtr(x) ** (L - 1)
        return own * special.ndtr(x + leads).prod() ** L

    def by_quad(sigma):
        leads = (posteriors[0] - posteriors[1:]) / sigma
        return 1 - integrate.quad(wins, -np.inf, np.inf, (leads,))[0]

    return Job(
        "`SoftMulticlass` maximum, 10 classes, 1,000 values of σ",
        "`quad` per point",
        lambda: fe.error("maximum", fe.SoftMulticlass(posteriors, fe.Normal(sigma=sigmas, L=L))),
        lambda: [by_quad(sigma) for sigma in sigmas],
        within_quad,
        must=10,
        goal=100,
    )


def population(a, b, must=None, L=9):
    """Whole shapes make the density a polynomial: `quad`'s best case, and short of 10×."""
    sigmas, posterior, area = np.linspace(0.05, 1, 300), stats.beta(a, b), special.beta(a, b)

    def errs(p, sigma):
        """The density is written out: `posterior.pdf` would take most of the time."""
        wrong = special.ndtr((0.5 - p) / sigma)
        return special.bdtrc(L // 2, L, wrong) * p ** (a - 1) * (1 - p) ** (b - 1) / area

    return Job(
        f"`Population` of normal votes, beta({a}, {b}), 300 values of σ",
        "`quad` per point",
        lambda: fe.error("vote", fe.Population(fe.Normal(sigma=sigmas, L=L), p=posterior)),
        lambda: [integrate.quad(errs, 0, 1, (sigma,))[0] for sigma in sigmas],
        within_quad,
        must=must,
        goal=50,
    )
