"""The verbs share their process with others."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import sympy
from scipy import stats

import fusionerr as fe

CALLS = [
    *(
        lambda n=n: fe.error("vote", fe.Normal(0.6, 0.3, 2 * n + 1), digits=15 * n)
        for n in range(1, 9)
    ),
    lambda: fe.error("minimum", fe.Laplace(0.6, 0.3, 3), digits=12),
    lambda: fe.error("naive_bayes", fe.UnequalVoters([0.6, 0.7, 0.9])),
    lambda: fe.threshold_vote(fe.Voters(0.5, 1000), 0.5),
    lambda: fe.required_size("vote", fe.Voters(0.7), error=0.216),
    lambda: fe.formula("median", fe.Clipped(fe.Normal(0.61, 0.37))),
    lambda: fe.error("minimum", fe.Noise(stats.t(4, scale=0.2), 0.6, 3)),
]


def test_four_threads_give_what_one_gives_and_leave_no_trace():
    before, interval = (mpmath.mp.prec, list(warnings.filters)), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(lambda call: call(), CALLS * 2))
    finally:
        sys.setswitchinterval(interval)
    assert (mpmath.mp.prec, warnings.filters) == before
    assert together == [call() for call in CALLS] * 2


def test_a_formula_keeps_its_long_vector_when_the_caches_let_go():
    formula = fe.formula("single", fe.UnequalVoters(np.full(10**5, 0.75)))
    for p in np.linspace(0.6, 0.7, 7):
        fe.error("single", fe.UnequalVoters(np.full(10**6, p)))
    assert sympy.lambdify((), formula)() == 0.25
