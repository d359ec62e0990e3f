"""The words on a plot. What its series share goes into the title, and the rest into their names."""

from collections import Counter
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.parametric import Parametric
from fusionerr.plot._series import Question, Series
from fusionerr.rules.base import Rule

Label = str | Sequence[str] | None

SYMBOLS = {"sigma": "σ", "rho": "ρ"}
_AXES = {
    "sigma": "noise sigma (σ)",
    "b": "noise half-width b",
    "scale": "noise scale",
    "rho": "correlation rho (ρ)",
    "L": "members L",
}
_TEX = str.maketrans(
    {sign: rf"\symbol{{{ord(sign)}}}" for sign in "\\^~"}
    | {sign: "\\" + sign for sign in "$%&#_{}"}
    | {sign: f"${sign}$" for sign in "<>|"}
    | {sign: f"$\\{name}$" for name, sign in SYMBOLS.items()}
)
# The last title that we gave each Axes. Any other is the user's.
_TITLES: WeakKeyDictionary[Axes, str] = WeakKeyDictionary()


def plain(text: str, longest: int = 60) -> str:
    """Text that matplotlib shows as it is, cut where it would fill the picture."""
    text = " ".join(text.split())
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    if rcParams["text.usetex"]:
        return text.translate(_TEX)
    return text.replace("$", r"\$") if rcParams["text.parse_math"] else text


def rule_name(rule: Rule) -> str:
    """The rule's name without leading underscores, for which a legend would leave it out."""
    return plain(str(rule).lstrip("_") or "rule", 40)


def axis_name(parameter: str, model: Model) -> str:
    if isinstance(model, Parametric) and parameter not in model.model.parameters:
        return plain(parameter)
    if parameter == "p":
        return "true posterior p" if model.outputs == "supports" else "members' accuracy p"
    return plain(_AXES.get(parameter, parameter))


def title(series: list[Series]) -> str:
    """The model and the parameters that all the series fix, as in "Normal: p = 0.6, L = 9"."""
    apart = {"rule", *Question._fields, *_differences(series)}
    shared = {key: text for key, text in _facts(series[0]).items() if key not in apart}
    return ": ".join(filter(None, [shared.pop("model", ""), ", ".join(shared.values())]))


def set_title(ax: Axes, text: str) -> None:
    """Give the Axes this title, unless the user has given it one."""
    if ax.get_title(rcParams["axes.titlelocation"]) in ("", _TITLES.get(ax)):
        _TITLES[ax] = ax.set_title(text, wrap=True).get_text()


def names(series: list[Series], label: Any = None) -> list[str]:
    """Each series' rule and what sets it apart, as in "vote, ρ = 0.1", or the user's `label`."""
    if np.ndim(label):
        return [str(text) for text in label]
    if label is not None and (len(series) == 1 or label == ""):
        return [str(label)] * len(series)
    apart = _differences(series) | ({"rule"} if label is None else set())
    start = [] if label is None else [str(label)]
    in_full, short = (
        [
            ", ".join(start + [text for key, text in facts.items() if key in apart])
            for facts in (_facts(one, defaults=True, digits=digits) for one in series)
        ]
        for digits in (10, 4)
    )
    found, seen = [], Counter[str]()
    for name in short if len({*short}) == len({*in_full}) else in_full:
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found


def check_label(label: Any, count: int) -> None:
    """Refuse a list of labels that does not name each of `count` series."""
    if np.ndim(label) and np.shape(label) != (count,):
        raise BadValue(f"label must be one text or a list of {count}, got {label!r}")


def _facts(series: Series, *, defaults: bool = False, digits: int = 10) -> dict[str, str]:
    model = series.grid.model
    facts = {"rule": rule_name(series.rule), "model": plain(model.title)}
    for name, value in model.parameters.items():
        if value is not None and (defaults or value != model.defaults.get(name)):
            facts[name] = plain(f"{SYMBOLS.get(name, name)} = {_number(float(value), digits)}")
    return facts | {"of": series.question.noun, "ties": f"ties = {series.question.ties}"}


def _number(value: float, digits: int) -> str:
    """Rounded to `digits`, unless it is a short decimal or would then read as 1."""
    in_full, rounded = f"{value:.10g}", f"{value:.{digits}g}"
    return in_full if in_full == f"{value:.14g}" or rounded == "1" else rounded


def _differences(series: list[Series]) -> set[str]:
    facts = [_facts(one) for one in series]
    differing = {key for own in facts for key in own if own[key] != facts[0].get(key)}
    missing = {key for own in facts for key in facts[0] if key not in own}
    return differing.union(missing, *(one.grid.listed for one in series))
