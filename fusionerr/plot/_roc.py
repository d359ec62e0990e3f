"""Detections against false alarms, for each k out of L."""

import math

import numpy as np
from matplotlib.axes import Axes

from fusionerr.display.style import SERIES
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.plot._canvas import canvas
from fusionerr.plot._colors import ink
from fusionerr.plot._text import facts, heading, set_title
from fusionerr.rules.labels import KOutOfN
from fusionerr.verbs.detection import log_rates
from fusionerr.verbs.engine import checked
from fusionerr.verbs.evaluate import accuracy, error

_MOST_CURVES, _MOST_MEMBERS, _MOST_NUMBERED = 12, 10_001, 12
_LEAST_SHOWN = 1e-12


def roc(model: Model, *, ax: Axes | None = None, log: bool = False) -> Axes:
    """Draw the detections of `KOutOfN` against its false alarms at each k, beside one member's.

    A list in the model draws a curve for each of its values. `log` makes the scale of the false
    alarms logarithmic.

    >>> import fusionerr as fe
    >>> ax = fe.plot.roc(fe.Detectors(0.8, 0.7, L=[3, 9]))
    >>> [line.get_label() for line in ax.lines]
    ['L = 3', 'L = 9', 'one member']
    """
    checked(KOutOfN(1), model, "split")
    if not 1 <= math.prod(model.floats().shape) <= _MOST_CURVES or np.max(model.L) > _MOST_MEMBERS:
        raise BadValue(f"a ROC takes 1 to {_MOST_CURVES} models of up to {_MOST_MEMBERS:,} members")
    family = [model.at(index) for index in np.ndindex(model.shape)]
    listed = [name for name, value in model.parameters.items() if np.ndim(value)]

    ax = canvas(ax)
    for one in family:
        color, marker, _ = SERIES[len(ax.lines) % len(SERIES)]
        label = ", ".join(facts(one, True, 6)[name] for name in listed) or f"k out of {one.L}"
        ks = np.arange(1, one.L + 1)
        alarms, hits = np.exp(log_rates(one, ks, 0)), -np.expm1(log_rates(one, ks, 1))
        ax.plot(alarms, hits, color=color, marker=marker, ms=3.5, label=label)
        for k in ks if len(family) == 1 and one.L <= _MOST_NUMBERED else ():
            ax.annotate(k, (alarms[k - 1], hits[k - 1]), (4, -11), textcoords="offset points")
    members = [(error("single", m, given=0), accuracy("single", m, given=1)) for m in family]
    ax.plot(*np.unique(members, axis=0).T, "s", color=ink(ax), mfc="none", ms=8, label="one member")
    ax.set(xlabel="probability of a false alarm", ylabel="probability of detection")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if log:
        ax.set_xlim(np.clip(ax.dataLim.minposx / 2, _LEAST_SHOWN, 0.01), 1.5)
        ax.set_xscale("log", nonpositive="mask")
    set_title(ax, heading(model))
    ax.legend(loc="lower right")
    return ax
