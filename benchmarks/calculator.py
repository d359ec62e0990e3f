"""The calculator's formulas against the obvious scipy calls."""

import base64
import compileall
import itertools
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from mpmath import mp, mpf
from scipy import integrate, special, stats

import fusionerr as fe
from benchmarks.harness import Job


def jobs() -> list[Job]:
    surfaces = [vote(5), vote(101), midrange(), order_statistic(), uniform_average()]
    return [*surfaces, scalar(), start_up(), page(), digits()]


def grid(side):
    """The book's ranges of p and of the scale, as two full arrays."""
    return np.meshgrid(np.linspace(0.5, 1, side), np.linspace(0.1, 1, side))


def close(tolerance, floor=0.0):
    return lambda ours, theirs: np.allclose(ours, theirs, rtol=tolerance, atol=floor)


#: `quad` is left at its default tolerance.
within_quad = close(1.5e-8, floor=1.5e-8)


def vote(L):
    p, sigma = grid(1000)
    return Job(
        f"normal vote, 1000 × 1000 grid, L = {L}",
        "`binom.sf(L // 2, L, norm.cdf(z))`",
        lambda: fe.error("vote", fe.Normal(p, sigma, L)),
        lambda: stats.binom.sf(L // 2, L, stats.norm.cdf((0.5 - p) / sigma)),
        close(1e-11, floor=1e-290),
        must=5,
        goal=8,
        rounds=9,
    )


def midrange(L=5):
    def integrand(x, z):
        gap = special.ndtr(2 * z - x) - special.ndtr(x)
        return L * math.exp(-x * x / 2) / math.sqrt(2 * math.pi) * gap ** (L - 1)

    return by_integral("min/max", "minimum", L, integrand, must=500, goal=2000)


def order_statistic(k=3, L=9):
    factor = k * math.comb(L, k) / math.sqrt(2 * math.pi)

    def integrand(x, z):
        low = special.ndtr(x)
        enough = special.bdtrc(L - 2 * k, L - k, (special.ndtr(2 * z - x) - low) / (1 - low))
        return factor * math.exp(-x * x / 2) * low ** (k - 1) * (1 - low) ** (L - k) * enough

    rule = fe.OrderStatistic(k)
    return by_integral(f"`{rule}`", rule, L, integrand, must=200, goal=1000)


def by_integral(name, rule, L, integrand, **targets):
    """A surface whose error is the integral of `integrand` up to z."""
    p, sigma = grid(100)

    def by_quad():
        found = [integrate.quad(integrand, -np.inf, z, (z,))[0] for z in ((0.5 - p) / sigma).flat]
        return np.reshape(found, p.shape)

    return Job(
        f"normal {name}, 100 × 100 grid, L = {L}",
        "`quad` per point",
        lambda: fe.error(rule, fe.Normal(p, sigma, L)),
        by_quad,
        within_quad,
        **targets,
    )


def uniform_average(L=9):
    p, b = grid(100)
    return Job(
        f"exact uniform average, 100 × 100 grid, L = {L}",
        "`irwinhall.cdf`",
        lambda: fe.error("average", fe.Uniform(p, b, L)),
        lambda: stats.irwinhall.cdf(L * (0.5 - p + b) / (2 * b), L),
        close(1e-9, floor=1e-100),
        must=400,
        goal=1000,
    )


def scalar(calls=1000):
    cases = list(zip(np.linspace(0.51, 0.99, calls).tolist(), itertools.cycle(range(3, 103, 2))))
    return Job(
        f'{calls:,} scalar `error("vote", Voters(p, L))`',
        "as many `binom.sf` calls",
        lambda: [fe.error("vote", fe.Voters(p, L)) for p, L in cases],
        lambda: [stats.binom.sf(L // 2, L, 1 - p) for p, L in cases],
        close(1e-11),
        must=3,
        goal=6,
    )


def start_up():
    # An installed package has its bytecode, as sympy and scipy do.
    compileall.compile_dir(Path(fe.__file__).parent, quiet=1)

    def run(code):
        return subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout

    return Job(
        "`import fusionerr` and a first `error`",
        "`import sympy, scipy.special`",
        lambda: run("import fusionerr as fe; print(fe.error('vote', fe.Voters(0.6, 3)))"),
        lambda: run("import sympy, scipy.special; print(scipy.special.betainc(2, 2, 0.4))"),
        lambda ours, theirs: math.isclose(float(ours), float(theirs), rel_tol=1e-14),
        must=1 / 1.25,
        goal=1 / 1.05,
    )


def page():
    def explore():
        """The page's first table is one member's, and its second value is at p = 0.51, σ = 0.1."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "page.html")
            command = [sys.executable, "-m", "fusionerr", "explore", "--out", path]
            subprocess.run(command, capture_output=True, check=True)
            logs = re.search(r'"logs": "(.*?)"', path.read_text("utf-8"))[1]
        return 10 ** np.frombuffer(base64.b64decode(logs), "<f8")[1]

    peer = [sys.executable, "-c", "import sympy, scipy.special; print(scipy.special.ndtr(-0.1))"]
    return Job(
        "`fusionerr explore`, from start-up",
        "`import sympy, scipy.special`",
        explore,
        lambda: float(subprocess.check_output(peer)),
        lambda ours, theirs: math.isclose(ours, theirs, rel_tol=1e-12),
        must=1 / 8,
        goal=1 / 5,
    )


def digits(L=9):
    def by_mpmath():
        with mp.workdps(55):
            z = (mpf("0.5") - mpf("0.6")) / mpf("0.3")
            return L * mp.quad(
                lambda x: mp.npdf(x) * (mp.ncdf(2 * z - x) - mp.ncdf(x)) ** (L - 1), [-mp.inf, z]
            )

    return Job(
        f"normal minimum to 50 digits, L = {L}",
        "`mpmath.quad` at 55 digits",
        lambda: fe.error("minimum", fe.Normal(0.6, 0.3, L), digits=50),
        by_mpmath,
        lambda ours, theirs: abs(ours - theirs) < 1e-50 * theirs,
        must=1,
        goal=10,
    )
