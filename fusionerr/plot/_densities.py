"""Why a rule wins: the density of the fused support, with the error as the area below one half.

Members report p plus noise, so the fused support is below t exactly where it would be below 1/2
with p + 1/2 - t in place of p. The rule's formula of the error is therefore its cdf, and the
density is the slope of that, taken by differences on a grid that is refined where it bends.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sympy import S, Symbol

from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.mixture import Mixture
from fusionerr.models.soft import NoiseModel
from fusionerr.models.unequal_normal import UnequalNormal
from fusionerr.plot._canvas import canvas, legend_beside
from fusionerr.plot._colors import check_looks, ink, paint, pale
from fusionerr.plot._series import Grid, Series, chosen
from fusionerr.plot._text import names, set_title, title
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import Rules
from fusionerr.rules.labels import Majority, Oracle, Single, Vote
from fusionerr.rules.soft import Maximum, Minimum, Pool
from fusionerr.verbs.engine import resolution_of, where_known

# Where the rule's name does not say what it decides by.
_STATISTICS = {Minimum(): "midrange", Maximum(): "midrange", Oracle(): "greatest support"}
# A step is halved while the density's change across it, times its width, is above this share of
# the area on its side of one half.
_TOLERANCE = 1e-4
_MOST_HALVINGS = 45


def densities(
    model: Model,
    rules: Rules | None = None,
    *,
    ax: Axes | None = None,
    color: Any = None,
    cmap: Any = None,
) -> Axes:
    """Draw the density of the support that each rule decides by, beside that of one member.

    The shaded area below one half is the rule's error. On two classes the minimum and the maximum
    decide by the midrange. `color` and `cmap` are as in `curves`, with the one member first.

    >>> import fusionerr as fe
    >>> ax = fe.plot.densities(fe.Uniform(p=0.6, b=0.4, L=5), "minimum")
    >>> print(ax.get_legend().get_texts()[1].get_text())
    minimum (midrange)
    error 0.119
    """
    wanted = [r for r in chosen(model, rules)[1] if rules is not None or isinstance(r, Pool)]
    wanted = [*dict.fromkeys([Single(), *wanted])]
    _check(model, wanted)
    check_looks(None, color, cmap, len(wanted))
    errors = [where_known("error", rule, model) for rule in wanted]
    cdfs = [_cdf(rule, model) for rule in wanted]
    series = [Series(rule, Grid(model, {})) for rule in wanted]

    ax = canvas(ax, (7.4, 4.2))
    lines = [ax.plot(t, np.maximum(np.gradient(cdf, t), 0))[0] for t, cdf in cdfs]
    paint(ax, dict(zip(lines, series, strict=True)), color, cmap)
    texts = []
    for line, rule, name, error in zip(lines, wanted, names(series), errors, strict=True):
        t, density = line.get_data()
        line.set(label=name, marker="")
        # A smaller area lies over a larger one.
        look = {"color": pale(ax, line.get_color(), 0.3), "zorder": 2 - np.nan_to_num(error) / 3}
        ax.fill_between(t[t <= 0.5], density[t <= 0.5], alpha=0.9, lw=0, **look)
        statistic = f" ({_STATISTICS[rule]})" if rule in _STATISTICS else ""
        is_lost = not error > 0 and where_known("error", rule, model, log=True) != -np.inf
        shown = f"under {resolution_of(rule, model) or 1e-323:.0e}" if is_lost else f"{error:.3g}"
        texts.append(f"{name}{statistic}\nerror {shown}")
    # Dashed and on top, since a rule may gain nothing over one member.
    lines[0].set(linestyle="--", zorder=2.5)
    ax.axvline(0.5, color=ink(ax), lw=0.8, ls=":")
    # The lines run far into the tails. The view holds one half, and most of one member's outputs.
    t, cdf = cdfs[0]
    low, middle, high = np.interp([0.15, 0.5, 0.85], cdf, t)
    low, high = min(2 * low - middle, 0.5), max(2 * high - middle, 0.5)
    ax.set_xlim(low - 0.02 * (high - low), high + 0.02 * (high - low))
    is_likelier = all(part.parameters["p"] >= 0.5 for _, part in _components(model))
    subject = "likelier class" if is_likelier else "class of p"
    ax.set(xlabel=f"support for the {subject}", ylabel="density", ylim=(0, None))
    legend_beside(ax, lines, texts, labelspacing=1)
    set_title(ax, title(series))
    return ax


def _components(model: Any) -> list[tuple[Any, Model]]:
    """A mixture's models with their weights, or any other model alone."""
    is_mixture = type(model) is Mixture
    return [*zip(model.weights, model.models, strict=True)] if is_mixture else [(1, model)]


def _check(model: Model, rules: list[Rule]) -> None:
    """Refuse a model whose outputs do not simply shift with p, and a rule that does not follow."""
    for _, part in _components(model):
        if not isinstance(part, NoiseModel | UnequalNormal):
            raise BadValue(f"densities need members that report p plus noise, got {part.family}")
        if part.floats().shape:
            raise BadValue(f"densities need one number for each parameter, got {model}")
        if isinstance(part, NoiseModel):
            p, t = Symbol("p"), Symbol("t")
            free = part.symbolic().substitute(p=p)
            if S(free.F(free.position(p + t).expand())).has(p):
                raise BadValue(f"densities need a noise that does not depend on p, got {part}")
    for rule in rules:
        simplest = rule.simplest().simplest_for(model.L, model.classes)
        is_affine = isinstance(simplest, Pool) and simplest.affine
        if not (is_affine or simplest in (Single(), Vote(), Majority(), Oracle())):
            raise BadValue(f"{rule} does not decide by one support that shifts with p")


def _cdf(rule: Rule, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Rising supports, with one half among them, and the probability of a fused one below each."""
    floor = resolution_of(rule, model)

    def below(t: np.ndarray) -> np.ndarray:
        total = np.zeros(len(t))
        for weight, part in _components(model):
            shifted = part.substitute(p=float(part.parameters["p"]) + (0.5 - t))
            # A convolution gives nan for a probability that is too small for it.
            total += float(weight) * np.nan_to_num(where_known("error", rule, shifted))
        return total

    steps = 2.0 ** np.arange(-4, 30)
    t = 0.5 + np.concatenate([-steps[::-1], [0], steps])
    cdf = below(t)
    for _ in range(_MOST_HALVINGS):
        half, widths = np.searchsorted(t, 0.5), np.diff(t)
        jumps = np.abs(np.diff(np.diff(cdf) / widths, prepend=0, append=0))
        changes = widths * np.maximum(jumps[:-1], jumps[1:])
        # Each side has its own tolerance, and they meet in steps of one width.
        changes[half - 1] = widths[half - 1] * jumps[half - 1]
        allowed = np.where(t[:-1] < 0.5, max(_TOLERANCE * cdf[half], 10 * floor), _TOLERANCE)
        is_coarse = changes > np.maximum(allowed, 1e-290)
        is_coarse[half] |= widths[half] > widths[half - 1]
        if not (coarse := np.flatnonzero(is_coarse)).size:
            return t, cdf
        middles = t[coarse] + widths[coarse] / 2
        t, cdf = np.insert(t, coarse + 1, middles), np.insert(cdf, coarse + 1, below(middles))
    raise BadValue(f"the support of {rule} under {model} is too narrow to have a density")
