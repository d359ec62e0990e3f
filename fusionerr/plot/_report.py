"""A real ensemble's report as one HTML page with pictures. It needs no other file, and no script.

The pictures are drawn from `Report.to_dict`, and the markup is in `page/`.
"""

import base64
import html
import warnings
from collections.abc import Callable, Iterator
from importlib import resources
from string import Template
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fusionerr import __version__
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.report import Report
from fusionerr.analysis.text.phrases import Summary, rule_name, shown
from fusionerr.analysis.text.rendering import as_html
from fusionerr.analysis.text.sections import sections
from fusionerr.display.style import BLUE, GREEN, GREY, INK, VERMILION
from fusionerr.plot._canvas import against_votes
from fusionerr.plot.files import house_style, rendered
from fusionerr.rules.catalog import as_rule

#: The most members that are drawn. Of more, those that differ most surely from the average.
_MOST_MEMBERS = 40


def page(report: Report, lost: int, asked: dict[str, Any], command: str | None) -> str:
    """`asked` holds the other arguments of `Report.to_dict`, and `command` applies the advice."""
    summary = dict[str, Any](report.to_dict(lost=lost, **asked), command=command)
    parts = []
    # Names stay text in the pictures, so the browser finds the letters that our font lacks.
    with house_style(), rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for section in sections(summary, label_width=200):
            parts += [as_html([section], level=2), *_images(section.key, summary, report)]
    markup = Template((resources.files("fusionerr.plot") / "page/report.html").read_text("utf-8"))
    source = html.escape(summary["input"]["source"])
    return markup.substitute(source=source, body="\n".join(parts), version=__version__)


def _images(section: str, summary: dict[str, Any], report: Report) -> Iterator[str]:
    """What follows a section."""
    has_members = summary["input"]["named_members"] and summary["members"] > 1
    is_ranked = summary["errors"] or summary["ranking"]
    if section in ("errors", "agreement") and has_members and is_ranked:
        yield _image(_members, summary, 1, "The members by name, best first")
    if section == "coverage":
        yield _image(_coverage, summary, 3, "Error against the share of items answered")
    if section == "diversity":
        yield _image(_items, summary, 2.6, "The items by their share of right votes")
    if section == "curve" and summary["curve"]:
        L, largest = summary["L"], summary["curve"][-1]["L"]
        sizes = map(round, [*np.geomspace(1, L, 24), *np.geomspace(L, max(largest, L), 8)])
        dense = summary | {"curve": report.to_dict(L={*sizes}, combiners=False)["curve"]}
        yield _image(_curve, dense, 3.6, "Error against the number of votes")
    if section == "stopping" and not summary["errors"]:
        yield _image(_stopping, summary, 3.2, "Disagreement with the full vote against votes taken")


def _image(draw: Callable[..., None], summary: Summary, height: float, caption: str) -> str:
    figure = Figure(figsize=(8.5, height))
    draw(ax := figure.subplots(), summary)
    keys = {key.get_label(): key for key in ax.get_legend_handles_labels()[0]}
    if len(keys) > 1 or draw is not _members:
        figure.legend(handles=[*keys.values()], loc="outside right upper")
    data = base64.b64encode(rendered(figure, "svg")).decode()
    return f'<img alt="{caption}" src="data:image/svg+xml;base64,{data}">'


def _curve(ax: Axes, summary: Summary) -> None:
    """Error against L: the means over sub-ensembles, then the forecast beside "no change"."""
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
    if summary["stopping"]:
        points = _columns(summary["stopping"], "size", "error")
        ax.plot(*points, "x", color=VERMILION, markersize=6, label="stopping early")
    advised = next(row for row in summary["rules"] if row["rule"] == summary["advised"]["rule"])
    if advised["rule"] != "vote":
        label = rule_name(advised["rule"], summary)
        ax.axhline(advised["error"], color=BLUE, linestyle="-.", linewidth=1, label=label)
    if summary["target"]:
        ax.axhline(summary["target"]["error"], color=GREEN, linewidth=1, label="target")
    against_votes(ax, "votes on an item, L", "error")
    _shares_from_zero(ax)


def _stopping(ax: Axes, summary: Summary) -> None:
    """Without a truth: how often each stopping rule differs from the vote, against its votes."""
    for row, marker in zip(summary["stopping"], "osD^v<>", strict=False):
        color = VERMILION if row["rule"] == summary["advised"]["stopping"] else BLUE
        point = row["size"], row["disagreement"]
        ax.plot(*point, marker, color=color, label=row["rule"], clip_on=False)
    ax.set_xlim(1, summary["L_max"])
    against_votes(ax, "votes on an item, L", "differs from the vote of all")
    _shares_from_zero(ax)


def _shares_from_zero(ax: Axes) -> None:
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))


def _coverage(ax: Axes, summary: Summary) -> None:
    """The error of the advised rule against the share of items answered, the surest first."""
    share, error, low, high = _columns(summary["coverage"], "share", "error", "low", "high")
    label = rule_name(summary["advised"]["rule"], summary)
    ax.plot(share, error, "o-", color=BLUE, markersize=4, label=label, clip_on=False)
    ax.fill_between(share, low, high, color=BLUE, alpha=0.2, linewidth=0, label="its 95% interval")
    ax.set(xlabel="share of items answered, the surest first", ylabel="error among them")
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    _shares_from_zero(ax)


def _items(ax: Axes, summary: Summary) -> None:
    """The items by their share of right votes."""
    share, items, expected = _columns(summary["histogram"], "share", "items", "independent")
    ax.bar(share, items, width=0.8 * share[1], color=BLUE, label="observed")
    ax.plot(share, expected, "o:", color=VERMILION, markersize=4, label="if independent")
    ax.set(xlabel="share of right votes", ylabel="items")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _members(ax: Any, summary: Summary) -> None:
    """The members by name, best first: their accuracy, or without a truth their agreement."""
    key = "agreement" if summary["ranking"] else "accuracy"
    everyone = summary["ranking"] or summary["accuracies"]
    shares, votes = _columns(everyone, key, "votes")
    evidence = abs(shares - np.average(shares, weights=votes)) * np.sqrt(votes)
    rows = [everyone[at] for at in np.sort(np.argsort(-evidence)[:_MOST_MEMBERS])]

    ax.figure.set_figheight(0.9 + 0.19 * max(len(rows), 6))
    # The legend, colour and marker of the members that a better choice keeps or drops.
    groups: dict[str, tuple[str, str, str]] = {}
    better = {row["rule"] for row in summary["rules"] or () if row["better"]}
    better.add(summary["advised"]["rule"])
    if "without_weak" in better:
        groups |= dict.fromkeys(summary["selection"]["weak"], ("weak", VERMILION, "X"))
    if "few_members" in better:
        groups |= dict.fromkeys(summary["selection"]["few_members"], ("chosen", GREEN, "D"))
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


def _columns(rows: list[Summary], *keys: str) -> list[np.ndarray]:
    return [np.array([row[key] for row in rows], dtype=float) for key in keys]
