"""The error against the votes that it costs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.markers import MarkerStyle
from matplotlib.ticker import LogLocator, NullLocator

from fusionerr.arguments.parameters import count
from fusionerr.arguments.ties import Ties, check_ties
from fusionerr.exceptions import BadType, BadValue
from fusionerr.models.base import Model
from fusionerr.plot._canvas import ERROR, canvas
from fusionerr.plot._text import plain, set_title
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import Vote
from fusionerr.rules.stopping import FirstTo, FirstToLead, UntilConfident, UntilSettled
from fusionerr.simulation.seeds import as_seed
from fusionerr.special.stopping import MOST_VOTES
from fusionerr.verbs.evaluate import error, expected_size
from fusionerr.verbs.simulate import simulate

if TYPE_CHECKING:
    from fusionerr.analysis import Report

_LEVELS = (0.8, 0.9, 0.95, 0.99, 0.999)
_POINTS = 7

#: A family of rules, the mean votes and the error at each point, and a note for the legend.
Line = tuple[Sequence[Rule], list[tuple[float, float]], str]


def tradeoff(
    model_or_report: "Model | Report",
    *,
    ax: Axes | None = None,
    log: bool = False,
    ties: Ties = "split",
    trials: int = 20_000,
    seed: Any = None,
) -> Axes:
    """Draw the error against the mean votes, for the vote and each family of stopping rules.

    The vote takes from 1 to L votes, and the others at most L. The legend lists each family's
    parameters, from the left. Under a model, a family without a formula is simulated, with `trials`
    and `seed`. A report's rules are replayed on its votes, with its own `ties`; without a truth,
    the height is the disagreement with the vote of all. `log` makes its scale logarithmic.

    >>> import fusionerr as fe
    >>> ax = fe.plot.tradeoff(fe.Voters(p=0.7, L=21))
    >>> [line.get_label() for line in ax.lines[:3]]
    ['vote', 'FirstToLead: 1, 2, 3, 4, 6, 9', 'FirstTo: 1, 2, 3, 5, 7, 11']
    """
    check_ties(ties)
    options = {"ties": ties, "trials": count("trials", trials), "seed": as_seed(seed)}
    if isinstance(model_or_report, Model):
        title, height, lines = _of_model(model_or_report, options)
    else:
        title, height, lines = _of_report(model_or_report)

    ax = canvas(ax)
    for rules, points, note in lines:
        color, marker, dashes = rules[0].look
        style: Any = {"color": color, "marker": marker, "ls": dashes if points[1:] else "none"}
        # A marker of strokes must be larger than a filled one to be seen as well.
        style |= (
            {"ms": 5.5, "mew": 0.4} if MarkerStyle(marker).is_filled() else {"ms": 10, "mew": 1.6}
        )
        ax.plot(*zip(*points, strict=True), label=_name(rules) + note, **style)
    ax.set(xscale="log", xlabel="mean votes taken", ylabel=height)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter("{x:,g}")
    if log and ax.dataLim.y1 > 0:
        ax.set_yscale("log", nonpositive="mask")
    set_title(ax, title)
    ax.legend(fontsize="small")
    return ax


def _families(L: int) -> list[Sequence[Rule]]:
    """Each from a rule that stops at once to one that seldom does."""
    return [
        [FirstToLead(lead) for lead in _spread(min(2 * L**0.5, L))],
        [FirstTo(votes) for votes in _spread((L + 1) // 2)],
        [UntilConfident(level) for level in _LEVELS],
        [UntilSettled()],
    ]


def _name(rules: Sequence[Rule]) -> str:
    values = ", ".join(str(value) for rule in rules for value in vars(rule).values())
    name = "vote" if rules[0] == Vote() else type(rules[0]).__name__
    return f"{name}: {values}" if values else name


def _spread(most: float, points: int = _POINTS) -> list[int]:
    return np.unique(np.geomspace(1, most, points).round().astype(int)).tolist()


def _sizes(L: int) -> list[int]:
    """Odd ones, since an even vote only adds ties, and L."""
    return sorted({min(size | 1, L) for size in _spread(L, 2 * _POINTS)})


def _of_model(model: Model, options: dict[str, Any]) -> tuple[str, str, list[Line]]:
    if model.floats().shape:
        raise BadValue(f"a tradeoff needs one number for each parameter, got {model}")
    if model.L > MOST_VOTES:
        raise BadValue(f"L must be at most {MOST_VOTES:,} for a tradeoff, got {model.L:,}")

    def line(rules: Sequence[Rule], model: Model) -> Line:
        try:
            errors = [error(rule, model, ties=options["ties"]) for rule in rules]
            sizes, note = [expected_size(rule, model) for rule in rules], ""
        except ValueError:
            estimates = simulate(rules, model, **options).values()
            sizes, note = [each.size for each in estimates], " (simulated)"
            errors = [each.error for each in estimates]
        return rules, [*zip(np.ravel(sizes), np.ravel(errors), strict=True)], note

    growing = model.replace(L=_sizes(model.L)) if "L" in model.parameters else model
    lines = [line([Vote()], growing), *(line(rules, model) for rules in _families(model.L))]
    facts = {n: v for n, v in model.parameters.items() if v != model.defaults.get(n)}
    listed = ", ".join(f"{n} = {float(v):g}" for n, v in (facts | {"L": model.L}).items())
    return plain(f"{model.title}: {listed}"), ERROR, lines


def _of_report(report: "Report") -> tuple[str, str, list[Line]]:
    from fusionerr.analysis import Report

    if not isinstance(report, Report):
        raise BadType(
            f"a tradeoff takes a model such as fe.Voters(p=0.6, L=21), or a report of fe.analyze, "
            f"got {report!r}"
        )
    L, is_judged = report._most, report._analysis.ensemble.is_judged

    def point(rule: Rule, L: int) -> tuple[float, float]:
        replay = report.replay(rule, L=L)
        if not is_judged:
            return replay.size, replay.disagreement
        return replay.size, report.curve(L).error if rule == Vote() else replay.error

    lines: list[Line] = [([Vote()], [point(Vote(), n) for n in _sizes(L)], "")]
    lines += [(rules, [point(rule, L) for rule in rules], "") for rules in _families(L)]
    title = f"{report.items:,} items, with up to {L:,} votes each"
    return title, ERROR if is_judged else "disagreement with the vote of all", lines
