"""The options that commands pass on to a simulation."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import Annotated

import typer

from fusionerr.exceptions import BadValue
from fusionerr.extras import require

SeedOption = Annotated[
    int | None, typer.Option("--seed", metavar="N", help="The same seed gives the same draws.")
]
RareOption = Annotated[
    bool, typer.Option("--rare", help="Use importance sampling, which reaches rare errors.")
]

_SECONDS_TO_CONNECT = 10


@contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
    """The executor of the Dask scheduler at an address, or None without one."""
    if address is None:
        yield None
        return
    # Given nothing, Dask would start a cluster of its own.
    if not address.strip():
        raise BadValue("--scheduler must be an address such as tcp://HOST:8786, got nothing")
    distributed = require("distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as failure:
        raise OSError(f"no Dask scheduler answers at {address!r}: {failure}") from None
    with client:
        try:
            yield client.get_executor()
        except (CancelledError, distributed.KilledWorker) as failure:
            raise OSError(f"the cluster at {address!r} gave up the work: {failure}") from None
