"""`Noise` over all that scipy.stats offers. A value is right or refused, and nothing else."""

import math
import random
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.stats._distr_params import distcont

import fusionerr as fe
from benchmarks.accuracy.patience import patiently
from benchmarks.accuracy.references.density import log_tail, order_error
from benchmarks.accuracy.references.histogram import Histogram

NAME = "scipy"
#: Families whose density is itself a numerical integral or difference, and how far it is right.
ROUGH = dict.fromkeys(("levy_stable", "studentized_range", "ksone", "kstwo"), 1e-6)
_PROMISE = 1e-9
# The reference is no better than this, next to a pole or where the density has lost digits.
_LIMITED = dict.fromkeys(("arcsine", "beta", "cosine", "kstwobign"), 1e-7)


class Question(NamedTuple):
    """The bound is relative to the error, unless it is `absolute`."""

    verb: str
    rule: str
    model: Any
    truth: float
    bound: float = _PROMISE
    absolute: bool = False
    may_refuse: bool = True

    def is_right(self, value: float) -> bool:
        if self.verb == "log_error":
            return abs(value - self.truth) <= self.bound * max(1, abs(self.truth) / 700)
        room = self.bound * (1 if self.absolute else self.truth)
        return abs(value - self.truth) <= max(room, 1e-300)


@dataclass
class Tally:
    """How many values were right and how many refused, and the calls that were neither."""

    counts: Counter[str] = field(default_factory=Counter)
    misses: list[str] = field(default_factory=list)

    def add(self, question: Question) -> None:
        verb, rule, model, truth, *_ = question
        try:
            with warnings.catch_warnings(action="error"), patiently():
                value = getattr(fe, verb)(rule, model)
            outcome = "right" if question.is_right(value) else f"is {value}"
        except Exception as problem:
            refused = isinstance(problem, ValueError) and question.may_refuse
            outcome = "refused" if refused else f"raises {problem!r}"
        if outcome in ("right", "refused"):
            self.counts[outcome] += 1
        else:
            self.misses.append(f"{verb}({rule!r}, {model!r}) {outcome}; the truth is {truth}")

    @property
    def points(self) -> int:
        return self.counts.total() + len(self.misses)

    def __str__(self) -> str:
        right, refused = self.counts["right"], self.counts["refused"]
        return f"{right:,} right, {refused:,} refused, {len(self.misses):,} missed"


def sweep(seed: int, tell: Callable[[str], None]) -> dict[str, Tally]:
    """`tell` hears of each miss as it is found."""
    groups = {
        "Every continuous family": (
            q for name, shapes in distcont for q in classic(name, shapes, seed)
        ),
        "The newer interface": newer(seed),
        "Histograms": (q for index in range(60) for q in histogram(f"{seed} {index}")),
    }
    return {name: tally(questions, tell) for name, questions in groups.items()}


def tally(questions: Iterable[Question], tell: Callable[[str], None] = lambda _: None) -> Tally:
    found = Tally()
    for question in questions:
        known = len(found.misses)
        found.add(question)
        for miss in found.misses[known:]:
            tell(miss)
    return found


def classic(name: str, shapes: Any, seed: int = 0) -> Iterator[Question]:
    """One family, with the shapes at which scipy tests it."""
    family = getattr(stats, name)
    twin = (stats.vonmises_line if name == "vonmises" else family)(*shapes)
    return _about(twin, partial(_moved_classic, family, shapes), f"{name} {seed}")


def newer(seed: int = 0) -> Iterator[Question]:
    """Each is held to a classic distribution where there is one, and else to its own density."""
    normal, gamma = stats.Normal(), stats.make_distribution(stats.gamma)
    pairs = [
        (normal, stats.norm()),
        (stats.Normal(mu=1, sigma=3), stats.norm(1, 3)),
        (stats.Uniform(a=-1, b=2), stats.uniform(-1, 3)),
        (stats.truncate(normal, -1, 2), stats.truncnorm(-1, 2)),
        (stats.truncate(normal, lb=3), stats.truncnorm(3, np.inf)),
        (stats.exp(normal), stats.lognorm(1)),
        (abs(normal), stats.halfnorm()),
        (normal**2, stats.chi2(1)),
        (stats.log(gamma(a=2)), stats.loggamma(2)),
        (1 / gamma(a=3), stats.invgamma(3)),
        (-gamma(a=1), stats.weibull_max(1)),
        (stats.order_statistic(stats.Uniform(a=0, b=1), r=2, n=5), stats.beta(2, 4)),
    ]
    for name, shapes in distcont[seed % 6 :: 6]:
        family = getattr(stats, name)
        if shapes and name not in {*ROUGH, "vonmises"}:
            named = dict(zip(family.shapes.replace(",", " ").split(), shapes, strict=True))
            pairs.append((stats.make_distribution(family)(**named), family(*shapes)))
    for index, (own, twin) in enumerate(pairs):
        yield from _about(twin, partial(_moved_newer, own), f"{index} {seed}")
    for parts in (
        [stats.Normal(mu=-2, sigma=1), stats.Normal(mu=2, sigma=1)],
        [stats.Normal(mu=0, sigma=1), stats.Normal(mu=1, sigma=0.1), stats.Uniform(a=-2, b=-1)],
    ):
        yield from _about(stats.Mixture(parts), partial(_moved_mixture, parts), f"mixed {seed}")


def histogram(seed: str) -> Iterator[Question]:
    """Bins from 1e-7 to 0.1 wide, of which some are empty. It must be answered."""
    draws = random.Random(seed)
    counts = [draws.choice((0, 0, 1, 3, 10, 1000)) for _ in range(draws.choice((3, 7, 12, 60)))]
    counts[draws.randrange(len(counts))] += 1
    edges = [Fraction(-draws.randrange(100, 450), 1000)]
    for count in counts:
        narrowness = draws.choice((2, 3, 4, 5, 7) if count else (2, 2, 3))
        edges.append(edges[-1] + Fraction(draws.randint(1, 9), 10**narrowness))
    noise = stats.rv_histogram((counts, np.array(edges, dtype=float)), density=False)
    exact = Histogram(counts, [Fraction(float(edge)) for edge in edges])
    sizes = {"single": 1, "minimum": draws.randint(2, 6), "median": draws.choice((2, 4, 6))}
    if len(counts) < 10:
        sizes["average"] = draws.randint(2, 5)
    for rule, L in sizes.items():
        p = round(0.5 - draws.uniform(edges[0], min(edges[-1], 0.5)), 11)
        truth = getattr(exact, rule)(Fraction(0.5 - p), L)
        limits = (1e-6, True) if rule == "average" else (_PROMISE, False)
        for verb, value in (("error", truth), ("accuracy", 1 - truth)):
            # A convolution says that it refuses a value below its resolution.
            faint = rule == "average" and value < 2e-6
            yield Question(verb, rule, fe.Noise(noise, p, L), float(value), *limits, faint)


def _about(twin: Any, moved: Any, seed: str) -> Iterator[Question]:
    """Both tails, from the bulk to past where floats underflow, and two integrals.

    `moved(loc, scale)` gives the distribution to ask about, of which `twin` is the standard form.
    """
    draws, name = random.Random(seed), twin.dist.name if hasattr(twin, "dist") else ""
    rough, bound = name in ROUGH, (ROUGH | _LIMITED).get(name, _PROMISE)
    inverse = twin.ppf if hasattr(twin, "ppf") else twin.icdf
    first, median, third = _quietly(inverse, np.array([0.25, 0.5, 0.75]))
    ends, unit = [float(end) for end in twin.support()], (third - first) / 2
    for side, end in zip((-1, 1), ends, strict=True):
        if math.isfinite(end):
            points = [end + (median - end) * share for share in (0.7, 0.05, 1e-3, 1e-5)]
        else:
            points = [median + side * unit * far for far in (0.5, 5, 14, 50, 1500)]
        for x in points[:2] if rough else points:
            # A power of two, so that the point is the same in both forms.
            scale = 2.0 ** -math.ceil(math.log2(2.2 * max(abs(x), unit)))
            p = (
                0.5
                - (x + (x - median if math.isinf(end) else x - end) * draws.random() / 9) * scale
            )
            x, width = (0.5 - p) / scale, unit + abs(x - median)
            log = _quietly(log_tail, twin.logpdf, x, end, width, bound / 100)
            if math.isnan(log) or not 0 <= p <= 1:
                continue
            model = fe.Noise(moved(0.0, scale), p, 1)
            small, large = ("error", "accuracy")[::-side]
            yield Question(small, "single", model, math.exp(log), bound)
            yield Question(large, "single", model, -math.expm1(log), bound)
            if side < 0:
                yield Question("log_error", "single", model, log, bound)
    if rough:
        return
    scale = float(f"{0.1 / unit:.2g}")
    loc, p = round(-median * scale, 3), round(draws.uniform(0.45, 0.6), 3)
    z = (0.5 - p - loc) / scale
    cuts = sorted(
        {*ends, first, median, third, *(x for x in (-2, -1, 0, 1) if ends[0] < x < ends[1])}
    )
    for rule, L in (("minimum", draws.randint(2, 9)), ("median", draws.choice((4, 6)))):
        truth = _quietly(order_error, rule, twin, z, L, cuts)
        model = fe.Noise(moved(loc, scale), p, L)
        yield Question("error", rule, model, truth, bound, absolute=True)
        yield Question("accuracy", rule, model, 1 - truth, bound, absolute=True)


def _moved_classic(family: Any, shapes: Any, loc: float, scale: float) -> Any:
    return family(*shapes, loc=loc, scale=scale)


def _moved_newer(own: Any, loc: float, scale: float) -> Any:
    return scale * own + loc


def _moved_mixture(parts: list[Any], loc: float, scale: float) -> Any:
    return stats.Mixture([scale * part + loc for part in parts])


def _quietly(function: Any, *arguments: Any) -> Any:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return function(*arguments)
