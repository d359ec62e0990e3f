"""`fusionerr explore`."""

import tempfile
import webbrowser
from pathlib import Path
from typing import Annotated, Any, cast

import typer

import fusionerr as fe
from fusionerr.cli.formula import ERROR, OfOption
from fusionerr.cli.models import Family, takes_model
from fusionerr.cli.output import say
from fusionerr.cli.plot import RangeOption, axes_of
from fusionerr.cli.rules import RuleOption, Tie, TiesOption, read_rules
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.verbs.evaluate import Stated


@takes_model
def explore(
    family: Family | None = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Save the page here, and do not open it."),
    ] = None,
    rule: RuleOption = None,
    spans: RangeOption = None,
    of: OfOption = ERROR,
    log: Annotated[bool, typer.Option("--log", help="Start on a log scale.")] = False,
    ties: TiesOption = Tie.split,
) -> None:
    """Open a page on which the error's surfaces turn, and the parameters slide.

    Each parameter that is left out, or given as LOW:HIGH or a list, has a slider. Without a MODEL,
    the page has normal and uniform noise.

    Example: fusionerr explore voters --rho free --L 1:51
    """
    from fusionerr.plot._explore import page_of
    from fusionerr.plot._series import Question

    if out and not out.parent.is_dir():
        raise BadValue(f"there is no folder {str(out.parent)!r} to hold the page")
    models: list[Model] = [fe.Normal(), fe.Uniform()]
    ranges: dict[str, Any] = {}
    if family:
        model, ranges = axes_of(family, spans)
        models = [model]
    question = Question(cast(Stated, of.value), ties.value)
    page = page_of(models, read_rules(rule) or None, question, log, ranges)
    # The browser reads the file after we have ended, so it stays.
    path = out or Path(tempfile.mkdtemp(prefix="fusionerr-")) / "explore.html"
    page.save(path)
    say(f"wrote {path}")
    if not (out or webbrowser.open(path.as_uri())):
        say("no browser was found; open that file in one")
