"""The error against the votes that it costs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.markers import MarkerStyle

import fusionerr as fe
from fusionerr.arguments.parameters import count
from fusionerr.arguments.ties import Ties, check_ties
from fusionerr.exceptions import BadType, BadValue
from fusionerr.models.base import Model
from fusionerr.plot._canvas import against_votes, canvas
from fusionerr.plot._series import Question
from fusionerr.plot._text import heading, set_title
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import Vote
from fusionerr.simulation.seeds import as_seed
from fusionerr.special.stopping import MOST_VOTES

_LEVELS, _POINTS = (0.8, 0.9, 0.95, 0.99, 0.999), 7


def tradeoff(
    model_or_report: "Model | fe.Report",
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
    subject: Any = model_or_report
    if isinstance(subject, Model):
        if subject.floats().shape:
            raise BadValue(f"a tradeoff needs one number for each parameter, got {subject}")
        if (L := subject.L) > MOST_VOTES:
            raise BadValue(f"L must be at most {MOST_VOTES:,} for a tradeoff, got {L:,}")
        title, is_judged = heading(subject, L=f"L = {L}"), True
        lines = [_by_model(rules, subject, options) for rules in _families(L)]
    elif isinstance(subject, fe.Report):
        L, is_judged = subject._analysis.tally.most, subject._ensemble.is_judged
        title = f"{subject.items:,} items, with up to {L:,} votes each"
        lines = [_replayed(rules, subject, L, is_judged) for rules in _families(L)]
    else:
        raise BadType(
            f"a tradeoff takes a model such as fe.Voters(p=0.6, L=21), or a report of fe.analyze, "
            f"got {subject!r}"
        )

    ax = canvas(ax)
    for rules, (sizes, heights, note) in zip(_families(L), lines, strict=True):
        color, marker, dashes = rules[0].look
        values = ", ".join(str(value) for rule in rules for value in vars(rule).values())
        name = "vote" if rules == [Vote()] else type(rules[0]).__name__
        label = f"{name}: {values}{note}" if values else name + note
        # A marker of strokes must be larger than a filled one to be seen as well.
        size, edge = (5.5, 0.4) if MarkerStyle(marker).is_filled() else (10, 1.6)
        look: Any = {"color": color, "marker": marker, "ms": size, "mew": edge}
        ax.plot(sizes, heights, ls=dashes if len(sizes) > 1 else "none", label=label, **look)
    height = Question().label if is_judged else "disagreement with the vote of all"
    against_votes(ax, "mean votes taken", height)
    if log and ax.dataLim.y1 > 0:
        ax.set_yscale("log", nonpositive="mask")
    set_title(ax, title)
    ax.legend(fontsize="small")
    return ax


def _families(L: int) -> list[list[Rule]]:
    """The vote, then each family from a rule that stops at once to one that seldom does."""
    return [
        [Vote()],
        [fe.FirstToLead(lead) for lead in _spread(min(2 * L**0.5, L))],
        [fe.FirstTo(votes) for votes in _spread((L + 1) // 2)],
        [fe.UntilConfident(level) for level in _LEVELS],
        [fe.UntilSettled()],
    ]


def _spread(most: float, points: int = _POINTS) -> list[int]:
    return np.unique(np.geomspace(1, most, points).round().astype(int)).tolist()


def _sizes(L: int) -> list[int]:
    """The vote's sizes: odd ones, since an even vote only adds ties, and L."""
    return sorted({min(size | 1, L) for size in _spread(L, 2 * _POINTS)})


def _by_model(rules: list[Rule], model: Model, options: dict[str, Any]) -> tuple[Any, Any, str]:
    """A family's mean votes and errors, and a note for the legend."""
    if rules == [Vote()] and "L" in model.parameters:
        model = model.replace(L=_sizes(model.L))
    try:
        errors = [fe.error(rule, model, ties=options["ties"]) for rule in rules]
        return np.ravel([fe.expected_size(rule, model) for rule in rules]), np.ravel(errors), ""
    except BadValue:
        found = fe.simulate(rules, model, **options).values()
        sizes, errors = [each.size for each in found], [each.error for each in found]
        return np.ravel(sizes), np.ravel(errors), " (simulated)"


def _replayed(rules: list[Rule], report: Any, L: int, is_judged: bool) -> tuple[Any, Any, str]:
    """The same for a report. Without a truth, the disagreement takes the place of the error."""
    sizes = _sizes(L) if rules == [Vote()] else [L]
    replays = [report.replay(rule, L=size) for rule in rules for size in sizes]
    heights = [replay.error if is_judged else replay.disagreement for replay in replays]
    if is_judged and rules == [Vote()]:
        heights = [report.curve(size).error for size in sizes]
    return [replay.size for replay in replays], heights, ""
