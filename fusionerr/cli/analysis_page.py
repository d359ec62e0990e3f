"""The report as one HTML page that needs no other file, and runs no script."""

import base64
import html
import io
import warnings
from collections.abc import Iterator
from string import Template
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from fusionerr import __version__
from fusionerr.analysis.report import Report
from fusionerr.analysis.text.rendering import as_html
from fusionerr.analysis.text.sections import sections
from fusionerr.plot._report import (
    coverage_figure,
    curve_figure,
    items_figure,
    members_figure,
    stopping_figure,
)
from fusionerr.plot.files import house_style

_PAGE = Template("""\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>$source: fusionerr</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 54rem; margin: 2.5rem auto; padding: 0 1rem; }
h1, p { overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; margin-bottom: 0; }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .5rem; }
.input, small, footer { color: #666; }
.advice { font-size: 1.15rem; background: #f1f7fb; border-left: 4px solid #0072b2;
           padding: .8rem 1rem; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; font-size: .92rem; }
table { border-collapse: collapse; font-size: .92rem; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .6rem; text-align: right; white-space: nowrap; unicode-bidi: isolate; }
th { color: #666; font-weight: 500; border-bottom: 1px solid #888; }
.errors td:nth-child(5) { color: #00795a; }
td { border-bottom: 1px solid #e6e6e6; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
.lost td:not(:last-child) { white-space: normal; overflow-wrap: anywhere; min-width: 4rem; }
img { display: block; width: 100%; margin-top: 1rem; }
footer { margin-top: 2rem; font-size: .85rem; }
</style>
</head>
<body>
<h1>$source</h1>
$body
<footer>Made by fusionerr $version.</footer>
</body>
</html>
""")


def page(report: Report, lost: int, asked: dict[str, Any], command: str | None) -> str:
    """`asked` holds the other arguments of `Report.to_dict`, and `command` applies the advice."""
    summary = dict[str, Any](report.to_dict(lost=lost, **asked), command=command)
    parts = []
    # Names stay text in the pictures, so the browser finds the letters that our font lacks.
    with house_style(), rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for section in sections(summary, label_width=200):
            parts.append(as_html([section], level=2))
            parts += [_image(*each) for each in _figures(section.key, summary, report)]
    source = html.escape(summary["input"]["source"])
    return _PAGE.substitute(source=source, body="\n".join(parts), version=__version__)


def _figures(section: str, summary: dict[str, Any], report: Report) -> Iterator[tuple[Figure, str]]:
    """What follows a section, with its caption."""
    has_members = summary["input"]["named_members"] and summary["members"] > 1
    if (
        section in ("errors", "agreement")
        and has_members
        and (summary["errors"] or summary["ranking"])
    ):
        yield members_figure(summary), "The members by name, best first"
    if section == "coverage":
        yield coverage_figure(summary), "Error against the share of items answered"
    if section == "diversity":
        yield items_figure(summary), "The items by their share of right votes"
    if section == "curve" and summary["curve"]:
        dense = report.to_dict(L=_dense_sizes(summary), combiners=False)["curve"]
        yield curve_figure(summary | {"curve": dense}), "Error against the number of votes"
    if section == "stopping" and not summary["errors"]:
        yield stopping_figure(summary), "Disagreement with the full vote against the votes taken"


def _dense_sizes(summary: dict[str, Any]) -> set[int]:
    in_hand, largest = summary["L"], summary["curve"][-1]["L"]
    measured = np.geomspace(1, in_hand, 24)
    ahead = np.geomspace(in_hand, max(largest, in_hand), 8)
    return {round(size) for size in (*measured, *ahead)}


def _image(figure: Figure, caption: str) -> str:
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
    data = base64.b64encode(drawn.getvalue()).decode()
    return f'<img alt="{caption}" src="data:image/svg+xml;base64,{data}">'
