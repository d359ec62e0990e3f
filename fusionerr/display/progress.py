"""Progress bars on stderr."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


def track(steps: Collection[T], description: str) -> Iterator[T]:
    """Go through the steps under a bar."""
    with working(description, len(steps)) as advance:
        for step in steps:
            yield step
            advance()


@contextmanager
def working(
    description: str, total: int | None = None, *, shown: bool | None = None
) -> Iterator[Callable[..., None]]:
    """A bar for the length of a block, and the call that moves it on. Without a total it pulses.

    It shows only in a terminal, and leaves nothing behind, unless `shown` says that it is wanted.
    """
    # Under a bar, rich stands in for stderr, and before version 15 denies being a terminal.
    terminal = getattr(sys.stderr, "rich_proxied_file", sys.stderr).isatty()
    if not (terminal if shown is None else shown):
        yield lambda steps=1: None
        return
    bars = _shared_display(transient=True) if terminal else _display(transient=False)
    with ExitStack() as stack:
        if not bars.tasks:
            stack.enter_context(bars)
        task = bars.add_task(description, total=total)
        if terminal:
            stack.callback(bars.remove_task, task)
        yield lambda steps=1: bars.advance(task, steps)


def _display(transient: bool) -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    return Progress(*columns, console=console, transient=transient, redirect_stdout=False)


#: One display for all bars, since a terminal can hold only one.
_shared_display = cache(_display)
