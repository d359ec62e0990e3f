"""How a command ends: 0, 1 where a verification disagrees, 2 for a refusal, and 70 for a bug."""

import io
import os
import sys
import traceback
import warnings
from typing import Any

from typer.core import TyperGroup

from fusionerr.cli.output import say
from fusionerr.exceptions import Refusal, spellings

DISAGREES = 1
BAD_INPUT = 2
_OUR_FAULT = 70
_INTERRUPTED = 130
_LONGEST = 1000
#: How the names that the library's messages point to are typed on the command line.
_SPELLINGS = {
    "fe.simulate": "fusionerr verify",
    "fe.error": "fusionerr error",
    "fe.formula": "fusionerr formula",
    "fe.solve_for": "fusionerr solve",
    "fe.moment_bounds": "fusionerr bounds",
    "fe.Clipped(model)": "--clipped",
    "fe.fuse": "fusionerr fuse",
    "fe.analyze": "fusionerr analyze",
    "fe.ThresholdVote": "threshold_vote",
    "fe.ThresholdVote(1)": "threshold_vote:1",
    "fe.Scored(model, right=..., wrong=...)": 'a JSON model named "scored"',
    "fe.Normal": "normal",
    "fe.Voters": "voters",
    "fe.Detectors": "detectors",
    "given=": "--given",
    "fe.Multiclass": "multiclass",
    "report.predict(new)": "fusionerr fuse NEW --pilot FILE",
    "plain=True": "--plain",
    "rare=True": "--rare",
    "normalize=False": "--exact",
    "normalize=True": "--normalize",
    'normalize="math"': "--math",
}


class Commands(TyperGroup):
    """A group of commands that turns every refusal, typer's own included, into one line."""

    def main(self, *args: Any, **options: Any) -> Any:
        options["standalone_mode"] = False
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A label that the terminal's encoding lacks is escaped, as it is on stderr.
            sys.stdout.reconfigure(errors="backslashreplace")
        as_before = spellings.set(_SPELLINGS)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
                status = super().main(*args, **options)
        except KeyboardInterrupt:
            status = _INTERRUPTED
        except Exception as failure:
            cause = _cause(failure)
            if cause is None:
                # Python would exit with 1, which here means "disagrees".
                traceback.print_exc()
                sys.exit(_OUR_FAULT)
            if len(cause) > _LONGEST:
                # What was typed may be quoted in full, between the cause and the way out.
                cause = f"{cause[: _LONGEST // 2]} ... {cause[-_LONGEST // 2 :]}"
            say(f"error: {cause}")
            status = BAD_INPUT
        finally:
            spellings.reset(as_before)
        sys.exit(status or 0)

    def invoke(self, ctx: Any) -> Any:
        try:
            status = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # `| head` has seen enough. Typer would exit with 1.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        return status


def _cause(failure: Exception) -> str | None:
    """The line for a failure that the user can mend, or None for a fault of ours."""
    # Typer's usage errors have no base class that all of its versions make public.
    if hasattr(failure, "format_message"):
        return failure.format_message()
    if isinstance(failure, OSError) and failure.filename:
        return f"{failure.filename}: {failure.strerror}"
    if isinstance(failure, MemoryError):
        return "there is not enough memory for this input"
    return str(failure) if isinstance(failure, Refusal | OSError) else None
