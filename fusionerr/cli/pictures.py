"""The commands that draw: `plot` and `explore`."""

import tempfile
import webbrowser
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

import fusionerr as fe
from fusionerr.cli.options import OF, RARE, SEED, flag, option
from fusionerr.cli.output import say
from fusionerr.cli.reading import check_output
from fusionerr.cli.request import Request, takes_model
from fusionerr.cli.values import number, numbers
from fusionerr.display.progress import working
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.parametric import parametric
from fusionerr.verbs.evaluate import Stated

Kind = Literal["curves", "3d", "heatmap", "best_rule"]

_RANGE = option("--range NAME=LOW:HIGH", "The range of a symbol in the model.")


@takes_model
def plot(
    request: Request,
    out: Path = option("--out FILE", "Where to save it: .png, .svg or .pdf.", ...),
    spans: list[str] | None = _RANGE,
    of: Stated = OF,
    kind: Kind | None = option("--kind", "By default curves for one axis, and 3d for two."),
    log: bool = flag("--log", "Show the error on a log scale."),
    trials: str | None = option("--trials N", "Add simulated points, of N trials each."),
    seed: int | None = SEED,
    rare: bool = RARE,
) -> None:
    """Draw the error. A parameter that is left out, or given as LOW:HIGH or a list, is an axis.

    Where there are more axes than the kind takes, a list draws a family: a curve for each value.

    Example: fusionerr plot uniform --L 5 --b 0.2:0.8 --out surface.png
    """
    from matplotlib import pyplot

    from fusionerr.plot import files

    files.file_format(out)
    check_output("--out", out, [])
    model, ranges = _axes(request, spans)
    if not model.parameters:
        raise BadValue(f"{model.name or model.family} has no parameter that could be an axis")
    axes, lists = len(model.free), [n for n in ranges if request.typed.get(n, ":").count(":") != 1]
    kind = kind or ("3d" if axes == 2 or axes - len(lists) > 1 else "curves")
    extra = axes - (1 if kind == "curves" else 2)
    if not 0 <= extra <= (0 if kind == "best_rule" else len(lists)):
        raise BadValue(
            "curves need one parameter that is left out or a range, and the other kinds two; "
            f"got {', '.join(f'--{name}' for name in model.free) or 'none'}"
        )
    # The shortest lists go into the model, in every combination, until the axes suit the kind.
    family = sorted(lists, key=lambda name: len(ranges[name]))[:extra]
    crossed = np.ix_(*(np.array(ranges.pop(name)) for name in family))
    model = model.replace(**dict(zip(family, crossed, strict=True)))

    options: dict[str, Any] = {"of": of, "ties": request.ties, **ranges}
    if kind != "best_rule":
        count = None if trials is None else number("trials", trials)
        options |= {"log": log, "trials": count, "seed": seed, "rare": rare}
    elif log or trials is not None:
        raise BadValue("a map of the best rule shows no errors; leave --log and --trials out")
    if kind == "heatmap":
        options["kind"] = kind
    draw = getattr(fe.plot, "surface" if kind in ("3d", "heatmap") else kind)
    # No window is wanted, and the usual backend may need a display.
    pyplot.switch_backend("agg")
    with files.user_style(), working("Drawing"):
        files.save(draw(model, request.rules or None, **options).figure, out)
    say(f"wrote {out}")


@partial(takes_model, required=False)
def explore(
    request: Request,
    out: Path | None = option("--out FILE", "Save the page here, and do not open it."),
    spans: list[str] | None = _RANGE,
    of: Stated = OF,
    log: bool = flag("--log", "Start on a log scale."),
) -> None:
    """Open a page on which the error's surfaces turn, and the parameters slide.

    Each parameter that is left out, or given as LOW:HIGH or a list, has a slider. Without a MODEL,
    the page has normal and uniform noise.

    Example: fusionerr explore voters --rho free --L 1:51
    """
    from fusionerr.plot._explore import page_of

    if out:
        check_output("--out", out, [])
    model, ranges = _axes(request, spans)
    models = [model] if request.name else [model, fe.Uniform()]
    page = page_of(models, request.rules or None, of, request.ties, log, ranges)
    # The browser reads the file after we have ended, so it stays.
    path = out or Path(tempfile.mkdtemp(prefix="fusionerr-")) / "explore.html"
    page.save(path)
    say(f"wrote {path}")
    if not (out or webbrowser.open(path.as_uri())):
        say("no browser was found; open that file in one")


def _axes(request: Request, spans: list[str] | None) -> tuple[Model, dict[str, list[Any]]]:
    """The model with its axes left out, and the values that were typed for those."""
    typed = request.values(_along_axis)
    ranges = {name: values for name, values in typed.items() if len(values) > 1}
    fixed = {name: None if name in ranges else values[0] for name, values in typed.items()}
    model = parametric(request.model.replace(**fixed))
    for name, _, text in (span.partition("=") for span in spans or ()):
        if name not in model.free:
            raise BadValue(f"--range must name one of {', '.join(model.free)}, got {name!r}")
        ranges[name] = _along_axis(name, text)
    return model, ranges


def _along_axis(name: str, text: str, read: Any = number) -> list[Any]:
    """In a plot, LOW:HIGH needs no step: it stands for the two ends."""
    return numbers(name, text.replace(":", ",") if text.count(":") == 1 else text, read)
