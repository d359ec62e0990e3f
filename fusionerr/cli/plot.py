"""`fusionerr plot`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import fusionerr as fe
from fusionerr.cli.formula import ERROR, OfOption
from fusionerr.cli.models import Family, takes_model
from fusionerr.cli.output import say
from fusionerr.cli.rules import RuleOption, Tie, TiesOption, read_rules
from fusionerr.cli.simulation import RareOption, SeedOption
from fusionerr.cli.values import entry, number, numbers
from fusionerr.display.progress import working
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.parametric import parametric


class Kind(StrEnum):
    curves = "curves"
    surface = "3d"
    heatmap = "heatmap"
    best_rule = "best_rule"


RangeOption = Annotated[
    list[str] | None,
    typer.Option("--range", metavar="NAME=LOW:HIGH", help="The range of a symbol in the model."),
]


@takes_model
def plot(
    family: Family,
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="Where to save it: .png, .svg or .pdf.")
    ],
    rule: RuleOption = None,
    spans: RangeOption = None,
    of: OfOption = ERROR,
    kind: Annotated[
        Kind | None,
        typer.Option(
            metavar="KIND",
            help="curves, 3d, heatmap or best_rule. By default curves for one axis, 3d for two.",
        ),
    ] = None,
    log: Annotated[bool, typer.Option("--log", help="Show the error on a log scale.")] = False,
    ties: TiesOption = Tie.split,
    trials: Annotated[
        str | None, typer.Option(metavar="N", help="Add simulated points, of N trials each.")
    ] = None,
    seed: SeedOption = None,
    rare: RareOption = False,
) -> None:
    """Draw the error. A parameter that is left out, or given as LOW:HIGH or a list, is an axis.

    Where there are more axes than the kind takes, a list draws a family: a curve for each value.

    Example: fusionerr plot uniform --L 5 --b 0.2:0.8 --out surface.png
    """
    from matplotlib import pyplot

    from fusionerr.plot.files import file_format, save, user_style

    file_format(out)
    if not out.parent.is_dir():
        raise BadValue(f"there is no folder {str(out.parent)!r} to hold the figure")
    model, ranges = axes_of(family, spans)
    lists = [name for name in ranges if not _is_span(family.typed.get(name, ":"))]
    kind = kind or _usual_kind(len(model.free), len(lists))
    model, ranges = _fitted(model, ranges, lists, kind)
    options: dict[str, Any] = {"of": of.value, "ties": ties.value, **ranges}
    if kind is not Kind.best_rule:
        count = None if trials is None else number("trials", trials)
        options |= {"log": log, "trials": count, "seed": seed, "rare": rare}
    elif log or trials is not None:
        raise BadValue("a map of the best rule shows no errors; leave --log and --trials out")
    if kind is Kind.heatmap:
        options["kind"] = "heatmap"
    draw = {Kind.curves: fe.plot.curves, Kind.best_rule: fe.plot.best_rule}.get(
        kind, fe.plot.surface
    )

    # No window is wanted, and the usual backend may need a display.
    pyplot.switch_backend("agg")
    with user_style(), working("Drawing"):
        figure = draw(model, read_rules(rule) or None, **options).figure
        pyplot.close(figure)
        save(figure, out)
    say(f"wrote {out}")


def axes_of(family: Family, spans: list[str] | None) -> tuple[Model, dict[str, list[Any]]]:
    """The model with its axes left out, and the values that were typed for those."""
    fixed: dict[str, Any] = {}
    ranges = {}
    for name, text in family.typed.items():
        if text.strip().lower() == "free":
            fixed[name] = None
            continue
        values = numbers(name, text.replace(":", ",") if _is_span(text) else text, entry)
        fixed[name] = values[0] if len(values) == 1 else None
        if len(values) > 1:
            ranges[name] = values
    model = parametric(family.model.replace(**fixed))
    for name, _, text in (span.partition("=") for span in spans or ()):
        if name not in model.free:
            raise BadValue(f"--range must name one of {', '.join(model.free)}, got {name!r}")
        ranges[name] = numbers(name, text.replace(":", ",") if _is_span(text) else text)
    return model, ranges


def _is_span(text: str) -> bool:
    """Whether it is LOW:HIGH, which needs no step in a plot."""
    return text.count(":") == 1


def _usual_kind(axes: int, lists: int) -> Kind:
    return Kind.surface if axes == 2 or axes - lists > 1 else Kind.curves


def _fitted(
    model: Model, ranges: dict[str, list[Any]], lists: list[str], kind: Kind
) -> tuple[Model, dict[str, list[Any]]]:
    """The shortest lists go into the model, in every combination, until the axes suit the kind."""
    if not model.parameters:
        raise BadValue(f"{model.name or model.family} has no parameter that could be an axis")
    extra = len(model.free) - (1 if kind is Kind.curves else 2)
    if not 0 <= extra <= (0 if kind is Kind.best_rule else len(lists)):
        raise BadValue(
            "curves need one parameter that is left out or a range, and the other kinds two; "
            f"got {', '.join(f'--{name}' for name in model.free) or 'none'}"
        )
    listed = sorted(lists, key=lambda name: len(ranges[name]))[:extra]
    crossed = np.ix_(*(np.array(ranges[name]) for name in listed))
    axes = {name: values for name, values in ranges.items() if name not in listed}
    return model.replace(**dict(zip(listed, crossed, strict=True))), axes
