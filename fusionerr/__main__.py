"""The start of the `fusionerr` command, and of `python -m fusionerr`."""

import atexit
import gc
import io
import sys
from contextlib import suppress


def main() -> None:
    """Run the command line in a process of its own."""
    # A fifth of a short run would go on searching the imported libraries for garbage.
    gc.set_threshold(50_000)
    atexit.register(_finish)
    if isinstance(raw := getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # Without a buffer, as under `python -u`, a write that is cut short raises nothing.
        buffer = io.BufferedWriter(raw)
        sys.stdout = io.TextIOWrapper(buffer, sys.stdout.encoding, line_buffering=True)
    from fusionerr.cli import app

    # On Windows typer would put the names of files in place of a ? or a * in any argument.
    app(prog_name="fusionerr", windows_expand_args=False)


def _finish() -> None:
    gc.freeze()
    # Output that could not be written has been dealt with, and Python would try it again.
    with suppress(OSError):
        sys.stdout.close()


if __name__ == "__main__":
    main()
