"""The pictures of a real ensemble's report, drawn from `Report.to_dict`. They hold no labels."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from fusionerr._style import BLUE, GREEN, GREY, INK, VERMILION
from fusionerr.rules.catalog import as_rule

Record = dict[str, Any]


def curve_figure(record: Record) -> Figure:
    """Error against L: the means over sub-ensembles, then the forecast beside "no change"."""
    figure = Figure(figsize=(8.5, 3.6))
    ax = figure.subplots()
    measured = [point for point in record["curve"] if point["method"] != "forecast"]
    scored = [rule for rule in record["errors"] if as_rule(rule).needs_scores]
    for rule in ("majority", "vote", *scored, "oracle"):
        style = as_rule(rule).look._replace(linestyle="-")._asdict()
        ax.plot(*_columns(measured, "L", rule), label=rule, markersize=4, **style)
    if record["model"]:
        ax.plot(*_columns(measured, "L", "model"), color=INK, linewidth=0.8, label="vote, model")

    ahead = record["curve"][len(measured) - 1 :]
    if len(ahead) > 1:
        L, vote, low, high = _columns(ahead, "L", "vote", "low", "high")
        color = as_rule("vote").look.color
        ax.plot(L, vote, "--", color=color, label="vote, forecast")
        ax.fill_between(L, low, high, color=color, alpha=0.2, linewidth=0, label="its rough range")
        ax.plot(L, np.full(len(L), record["errors"]["vote"]), ":", color=INK, label="no change")
    if record["target"]:
        ax.axhline(record["target"]["error"], color=GREEN, linewidth=1, label="target")

    ax.set(xscale="log", xlabel="votes on an item, L", ylabel="error", ylim=(0, None))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper")
    return figure


def diversity_figure(record: Record) -> Figure:
    """The items by their share of right votes, and the members by their accuracy."""
    figure = Figure(figsize=(8.5, 3.1))
    items, members = figure.subplots(1, 2, width_ratios=(3, 2))
    _draw_items(items, record["histogram"])
    _draw_members(members, record)
    return figure


def _draw_items(ax: Axes, histogram: list[Record]) -> None:
    share, items, expected = _columns(histogram, "share", "items", "independent")
    ax.bar(share, items, width=0.8 * share[1], color=BLUE, label="observed")
    ax.plot(share, expected, "o:", color=VERMILION, markersize=4, label="if independent")
    ax.set(xlabel="share of right votes", ylabel="items")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.legend()


def _draw_members(ax: Axes, record: Record) -> None:
    (accuracy,) = _columns(record["accuracies"], "accuracy")
    ranks = np.arange(1, len(accuracy) + 1)
    ax.plot(ranks, accuracy, "o" if len(ranks) <= 300 else "-", color=BLUE, markersize=3)
    ax.axhline(1 - record["errors"]["vote"], color=as_rule("vote").look.color, label="the vote")
    if accuracy[-1] < 1.2 / record["classes"]:
        ax.axhline(1 / record["classes"], color=GREY, linestyle="--", label="chance")
    who = "members" if record["input"]["named_members"] else "samples"
    ax.set(xlabel=f"{who}, best first", ylabel="accuracy")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend()


def _columns(rows: list[Record], *keys: str) -> list[np.ndarray]:
    return [np.array([row[key] for row in rows], dtype=float) for key in keys]
