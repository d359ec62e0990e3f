"""The start of the `fusionerr` command, and of `python -m fusionerr`."""

import atexit
import gc


def main() -> None:
    """Run the command line in a process of its own."""
    # A fifth of a short run would go on searching the imported libraries for garbage.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from fusionerr import cli

    cli.main()


if __name__ == "__main__":
    main()
