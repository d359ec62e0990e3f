"""A page on which surfaces turn and parameters slide. Its markup, style and script are in `page/`.

Every value on the page is computed here, on a grid, and the script only looks them up.
"""

import base64
import html
import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import resources
from string import Template
from typing import Any
from xml.etree import ElementTree

import numpy as np
import sympy
from matplotlib import rc_context
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator

from fusionerr.arguments.ties import Ties
from fusionerr.display.files import write_whole
from fusionerr.display.progress import track
from fusionerr.display.style import SERIES
from fusionerr.exceptions import BadValue, Refusal
from fusionerr.extras import require
from fusionerr.models.base import Model
from fusionerr.models.given import on_class
from fusionerr.models.parametric import parametric
from fusionerr.plot._canvas import LOG_TEN
from fusionerr.plot._series import Grid, Question, Series, chosen, evaluate, is_size, lay_out
from fusionerr.plot._text import SYMBOLS, axis_name, names, title
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import Rules
from fusionerr.verbs.evaluate import Stated, formula

# With 4.7 MB of Plotly, so many values keep the page under 12 MB.
_MOST_VALUES = 550_000
_MOST_RULES, _LONGEST_LATEX = 20, 1500
# The values between two ends, of which the most that fit are taken. A surface starts at the second.
_POINTS = (201, 51, 26, 21, 11, 6, 3)
# The same where a formula is slow, for each number of axes.
_SLOW_POINTS = {1: 51, 2: 21, 3: 11, 4: 6}
# ziamath misreads a binomial coefficient that has a fraction in it.
_BINOMIAL = re.compile(r"\\binom" + 2 * r"(\{(?:[^{}]|\{[^{}]*\})*\})")


@dataclass(frozen=True)
class Page:
    """One HTML file, which needs no server and makes no request. It shows itself in a notebook."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file."""
        write_whole(path, self.html)

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts" title="fusionerr" style="width:100%;height:820px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def explore(
    model: Model,
    rules: Rules | None = None,
    *,
    of: Stated = "error",
    given: int | None = None,
    log: bool = False,
    ties: Ties = "split",
    **ranges: Any,
) -> Page:
    """A page with each rule's error over the one to four parameters that the model leaves out.

    Two of them span a surface, and each has a slider and a curve. The result has `save(path)`, and
    shows itself in a notebook. `of`, `given`, `log` and the ranges are as in `curves`.
    It needs the `explore` extra.

    >>> import fusionerr as fe
    >>> fe.plot.explore(fe.Voters(), "vote", L=(1, 51)).html[:15]
    '<!doctype html>'
    """
    return page_of([on_class(model, given)], rules, of, ties, log, ranges)


def page_of(
    models: list[Model], rules: Rules | None, of: Stated, ties: Ties, log: bool, ranges: Any
) -> Page:
    """One page for several models, among which the reader chooses."""
    plotly = require("plotly.offline", "an interactive page")
    require("ziamath", "an interactive page")
    question, most = Question(of, ties), _MOST_VALUES // len(models)
    data = {
        "label": question.label,
        "noun": question.noun,
        "greatestFirst": of == "accuracy",
        "log": bool(log),
        "models": [_described(*chosen(model, rules), question, ranges, most) for model in models],
    }
    markup, style, script = (
        (resources.files("fusionerr.plot") / "page" / f"explore.{ending}").read_text("utf-8")
        for ending in ("html", "css", "js")
    )
    # No name of the user's can then close the element that holds the data.
    escaped = json.dumps(data).replace("<", r"\u003c")
    parts = {"style": style, "script": script, "data": escaped, "plotly": plotly.get_plotlyjs()}
    return Page(Template(markup).substitute(parts))


def _described(
    model: Model, rules: list[Rule], question: Question, ranges: Mapping[str, Any], most: int
) -> dict[str, Any]:
    """A model as the script reads it. Values are decimal logarithms, the first axis fastest."""
    grid = _grid(model, rules, ranges, most)
    series = [evaluate([grid], [rule], question)[0] for rule in track(rules, "Calculating")]
    # The words are for a browser, so nothing in them is escaped for matplotlib.
    with rc_context({"text.usetex": False, "text.parse_math": False}):
        heading, named = title(series), names(series)
        labels = {name: axis_name(name, grid.model) for name in grid.axes}
    return {
        "title": heading,
        "axes": [
            {"name": SYMBOLS.get(name, name), "label": labels[name], "values": values.tolist()}
            for name, values in grid.axes.items()
        ],
        "rules": [
            {
                "name": name,
                "color": to_hex(color),
                "dashed": one.rule.look.linestyle != "-",
                "logs": base64.b64encode((one.logs / LOG_TEN).astype("<f8").tobytes()).decode(),
                "formula": _formula(model, one),
            }
            for one, name, color in zip(series, named, _colors(rules), strict=True)
        ],
    }


def _grid(model: Model, rules: list[Rule], ranges: Mapping[str, Any], most: int) -> Grid:
    """The finest grid on which the rules have at most `most` values together."""
    free = parametric(model).free
    if len(free) not in _SLOW_POINTS:
        left_out = ", ".join(free) or "none"
        raise BadValue(f"a page needs one to four parameters left out, got {left_out}")
    if len(rules) > _MOST_RULES:
        raise BadValue(f"a page takes at most {_MOST_RULES} rules, got {len(rules):,}")
    for count in _POINTS[len(free) > 1 :]:
        points = count, min(count, _SLOW_POINTS[len(free)])
        (grid,) = lay_out(model, rules, ranges, axes=len(free), points=points, most=1)
        spans = (n for n in free if not is_size(grid.model, n) and np.size(ranges.get(n, ())) <= 2)
        axes = grid.axes | {name: _round_values(grid.axes[name]) for name in spans}
        if (size := len(rules) * math.prod(map(len, axes.values()))) <= most:
            return grid._replace(axes=axes)
    raise BadValue(f"a page holds at most {most:,} values, got {size:,}; give shorter lists")


def _round_values(values: np.ndarray) -> np.ndarray:
    """About as many values between the same ends, at which a reader would want a slider to stop."""
    low, high = values[0], values[-1]
    ticks = MaxNLocator(len(values) - 1, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    return np.unique(np.clip([low, high, *(float(f"{tick:.12g}") for tick in ticks)], low, high))


def _colors(rules: list[Rule]) -> list[str]:
    """Each rule's own colour, or where an earlier rule has that, one which none has."""
    own = [rule.look.color for rule in rules]
    spare = (look.color for look in SERIES if look.color not in own)
    return [next(spare, color) if color in own[:at] else color for at, color in enumerate(own)]


def _formula(model: Model, series: Series) -> dict[str, str]:
    """The rule's formula as a picture and as text, without cases that the page never reaches."""
    axes, options = series.grid.axes, series.question._asdict()
    assumed = {}
    try:
        symbols = {str(s): s for s in formula(series.rule, model, **options).free_symbols}
        if "p" in axes.keys() & symbols and axes["p"][0] >= 0.5:
            assumed["p ≥ ½"] = symbols["p"] >= sympy.S.Half
        if "L" in axes.keys() & symbols and (axes["L"] % 2 == 1).all():
            assumed["odd L"] = sympy.Q.odd(symbols["L"])
        expr = formula(series.rule, model, assume=sympy.And(*assumed.values()), **options)
    except Refusal as refusal:
        return {"text": str(refusal)[:_LONGEST_LATEX]}
    if len(latex := sympy.latex(expr)) > _LONGEST_LATEX:
        return {"text": "This formula is too long to show; fe.formula gives it."}
    return {"text": str(expr), "svg": _typeset(latex), "assumed": " and ".join(assumed)}


@lru_cache
def _typeset(latex: str) -> str:
    """An SVG that holds the outlines of its letters, and so needs no font."""
    import ziamath

    latex = _BINOMIAL.sub(r"\\left( \1 \\atop \2 \\right)", latex).replace(r"\bmod", r"\;\bmod\;")
    try:
        mathml = ElementTree.fromstring(ziamath.tex.tex2mml(latex))
        return str(ziamath.Math(_unwrapped(mathml), size=17).svg())
    except Exception:
        # A user's name for a symbol need not be valid LaTeX. The page then shows the text.
        return ""


def _unwrapped(mathml: Any) -> Any:
    """Without rows that hold a single element, since each level of rows doubles ziamath's work."""
    mathml[:] = map(_unwrapped, mathml)
    return mathml[0] if mathml.tag.endswith("mrow") and len(mathml) == 1 else mathml
