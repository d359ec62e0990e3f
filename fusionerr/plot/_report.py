"""The pictures of a real ensemble's report, drawn from `Report.to_dict`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from fusionerr.analysis.interval import Interval
from fusionerr.analysis.text.phrases import Summary, rule_name, shown
from fusionerr.display.style import BLUE, GREEN, GREY, INK, VERMILION
from fusionerr.rules.catalog import as_rule

#: The most members that are drawn. Of more, those that differ most surely from the average.
_MOST_MEMBERS = 40


def curve_figure(summary: Summary) -> Figure:
    """Error against L: the means over sub-ensembles, then the forecast beside "no change"."""
    figure = Figure(figsize=(8.5, 3.6))
    ax = figure.subplots()
    measured = [point for point in summary["curve"] if point["method"] != "forecast"]
    scored = [rule for rule in summary["errors"] if as_rule(rule).needs_scores]
    for rule in ("majority", "vote", *scored, "oracle"):
        style = as_rule(rule).look._replace(linestyle="-")._asdict()
        ax.plot(*_columns(measured, "L", rule), label=rule, markersize=4, **style)
    if summary["model"]:
        ax.plot(*_columns(measured, "L", "model"), color=INK, linewidth=0.8, label="vote, model")

    ahead = summary["curve"][len(measured) - 1 :]
    if len(ahead) > 1:
        L, vote, low, high = _columns(ahead, "L", "vote", "low", "high")
        color = as_rule("vote").look.color
        ax.plot(L, vote, "--", color=color, label="vote, forecast")
        ax.fill_between(L, low, high, color=color, alpha=0.2, linewidth=0, label="its 95% range")
        ax.plot(L, np.full(len(L), summary["errors"]["vote"]), ":", color=INK, label="no change")
    _draw_rivals(ax, summary)
    if summary["target"]:
        ax.axhline(summary["target"]["error"], color=GREEN, linewidth=1, label="target")

    return _against_votes(figure, ax, "error")


def stopping_figure(summary: Summary) -> Figure:
    """Without a truth: how often each stopping rule differs from the vote, against its votes."""
    figure = Figure(figsize=(8.5, 3.2))
    ax = figure.subplots()
    for row, marker in zip(summary["stopping"], "osD^v<>", strict=False):
        color = VERMILION if row["rule"] == summary["advised"]["stopping"] else BLUE
        ax.plot(
            row["size"], row["disagreement"], marker, color=color, label=row["rule"], clip_on=False
        )
    ax.set_xlim(1, summary["L_max"])
    return _against_votes(figure, ax, "differs from the vote of all")


def _draw_rivals(ax: Axes, summary: Summary) -> None:
    """The stopping rules at their mean votes, and the rule that is advised."""
    if summary["stopping"]:
        points = _columns(summary["stopping"], "size", "error")
        ax.plot(*points, "x", color=VERMILION, markersize=6, label="stopping early")
    advised = next(row for row in summary["rules"] if row["rule"] == summary["advised"]["rule"])
    if advised["rule"] != "vote":
        label = rule_name(advised["rule"], summary)
        ax.axhline(advised["error"], color=BLUE, linestyle="-.", linewidth=1, label=label)


def _against_votes(figure: Figure, ax: Axes, height: str) -> Figure:
    ax.set(xscale="log", xlabel="votes on an item, L", ylabel=height, ylim=(0, None))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper")
    return figure


def coverage_figure(summary: Summary) -> Figure:
    """The error of the advised rule against the share of items answered, the surest first."""
    figure = Figure(figsize=(8.5, 3))
    ax = figure.subplots()
    share, error, low, high = _columns(summary["coverage"], "share", "error", "low", "high")
    label = rule_name(summary["advised"]["rule"], summary)
    ax.plot(share, error, "o-", color=BLUE, markersize=4, label=label, clip_on=False)
    ax.fill_between(share, low, high, color=BLUE, alpha=0.2, linewidth=0, label="its 95% interval")
    ax.set(xlabel="share of items answered, the surest first", ylabel="error among them")
    ax.set(xlim=(0, 1), ylim=(0, None))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper")
    return figure


def items_figure(summary: Summary) -> Figure:
    """The items by their share of right votes."""
    figure = Figure(figsize=(8.5, 2.6))
    ax = figure.subplots()
    share, items, expected = _columns(summary["histogram"], "share", "items", "independent")
    ax.bar(share, items, width=0.8 * share[1], color=BLUE, label="observed")
    ax.plot(share, expected, "o:", color=VERMILION, markersize=4, label="if independent")
    ax.set(xlabel="share of right votes", ylabel="items")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(loc="outside right upper")
    return figure


def members_figure(summary: Summary) -> Figure:
    """The members by name, best first: their accuracy, or without a truth their agreement."""
    key = "agreement" if summary["ranking"] else "accuracy"
    everyone = summary["ranking"] or summary["accuracies"]
    shares, votes = _columns(everyone, key, "votes")
    evidence = abs(shares - np.average(shares, weights=votes)) * np.sqrt(votes)
    rows = [everyone[at] for at in np.sort(np.argsort(-evidence)[:_MOST_MEMBERS])]

    figure = Figure(figsize=(8.5, 0.9 + 0.19 * max(len(rows), 6)))
    ax = figure.subplots()
    groups = _groups(summary)
    for place, row in enumerate(rows):
        label, color, marker = groups.get(row["member"], ("member", BLUE, "o"))
        share, low, high = Interval.of_share(row[key], row["votes"])
        ax.plot([low, high], [place] * 2, color=color, linewidth=1)
        ax.plot(share, place, marker, color=color, markersize=5, label=label)
    if summary["errors"]:
        ax.axvline(1 - summary["errors"]["vote"], color=INK, linewidth=1, label="the vote")
        if shares.min() < 1.2 / summary["classes"]:
            ax.axvline(1 / summary["classes"], color=GREY, linestyle="--", label="guessing")
    # A name is the user's text, and no mathematics.
    names = [shown(row["member"], 44) for row in rows]
    ax.set_yticks(range(len(rows)), names, parse_math=False, fontsize="small")
    title = "accuracy" if summary["errors"] else "agreement with the consensus"
    some = f"; {len(rows)} of {len(everyone):,} members" * (len(rows) < len(everyone))
    bar = "its 95% interval" if summary["errors"] else "a bar for its sampling error"
    ax.set(xlabel=f"{title}, with {bar}{some}", ylim=(len(rows) - 0.5, -0.5))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    handles = {line.get_label(): line for line in ax.get_legend_handles_labels()[0]}
    if len(handles) > 1:
        figure.legend(handles=[*handles.values()], loc="outside right upper")
    return figure


def _groups(summary: Summary) -> dict[str, tuple[str, str, str]]:
    """The legend, colour and marker of the members that a better choice keeps or drops."""
    groups: dict[str, tuple[str, str, str]] = {}
    better = {row["rule"] for row in summary["rules"] or () if row["better"]}
    better.add(summary["advised"]["rule"])
    if "without_weak" in better:
        groups |= dict.fromkeys(summary["selection"]["weak"], ("weak", VERMILION, "X"))
    if "few_members" in better:
        groups |= dict.fromkeys(summary["selection"]["few_members"], ("chosen", GREEN, "D"))
    return groups


def _columns(rows: list[Summary], *keys: str) -> list[np.ndarray]:
    return [np.array([row[key] for row in rows], dtype=float) for key in keys]
