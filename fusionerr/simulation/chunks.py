"""Cutting a run into chunks, and running them here, on threads or on an executor.

A chunk's draws follow from the seed and its number, and chunks are added in order. So the result
does not depend on where, when or how often a chunk is run.
"""

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
)
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from operator import add
from threading import Event
from typing import Any, Protocol

import numpy as np

from fusionerr.simulation.seeds import stream

# Blocks of this many numbers stay in the cache while every rule passes over them. With
# smaller ones, threads would spend their time waiting for the GIL.
_BLOCK = 2**18
# Long trials are still taken several at a time, within this many numbers: NumPy is slow on
# arrays whose rows are very short.
_LARGEST_BLOCK = 2**20
_SHORTEST_ROW = 64
# A chunk is long enough to be worth sending to a worker, and short enough to wait for.
_CHUNK_RANGE = (2**18, 2**24)
_CHUNKS_WANTED = 64
_LEAST_IN_FLIGHT = 32
# The seconds between checks for an interrupt.
_WAIT = 0.05


class Sampler(Protocol):
    """Draws and scores blocks of trials."""

    @property
    def width(self) -> int:
        """How many numbers one trial takes up."""

    def run(self, rng: np.random.Generator, trials: int) -> list[Any]:
        """A count for each rule. Counts add."""


@dataclass(frozen=True)
class Run:
    """A number of trials from one sampler and one seed."""

    sampler: Sampler
    trials: int
    seed: np.random.SeedSequence
    block: int
    chunk: int

    def __len__(self) -> int:
        return -(-self.trials // self.chunk)


def plan(sampler: Sampler, trials: int, seed: np.random.SeedSequence) -> Run:
    """Choose the sizes of blocks and chunks. They depend on the work, never on the workers."""
    width = sampler.width
    block = max(_BLOCK // width, min(_LARGEST_BLOCK // width, _SHORTEST_ROW), 1)
    least, most = _CHUNK_RANGE
    numbers = min(max(trials * width // _CHUNKS_WANTED, least), most)
    return Run(sampler, trials, seed, block, block * max(numbers // (block * width), 1))


def total(
    run: Run, workers: int, executor: Executor | None, advance: Callable[[int], None]
) -> list[Any]:
    """Each rule's count over the whole run. `advance` is called with each chunk's trials."""
    counts: list[Any] = []
    with closing(_results(run, workers, executor)) as results:
        for more in results:
            counts = _added(counts, more)
            advance(more[0].trials)
    return counts


def run_chunk(run: Run, index: int, stop: Event | None = None) -> list[Any]:
    """Each rule's count in one chunk."""
    # Once glibc has freed an array this large, it keeps each block's memory for the next. Until
    # then it returns that memory to the system, and faulting it in again doubles the time.
    np.empty(2 * _LARGEST_BLOCK)
    rng = stream(run.seed, index)
    size = min(run.chunk, run.trials - index * run.chunk)
    counts: list[Any] = []
    for start in range(0, size, run.block):
        if stop and stop.is_set():
            raise CancelledError
        counts = _added(counts, run.sampler.run(rng, min(run.block, size - start)))
    return counts


def _added(counts: list[Any], more: list[Any]) -> list[Any]:
    return list(map(add, counts, more)) if counts else more


def _results(run: Run, workers: int, executor: Executor | None) -> Any:
    done = 0
    if executor is not None:
        try:
            for counts in _in_order(run, executor, max(_LEAST_IN_FLIGHT, 4 * workers)):
                yield counts
                done += 1
        except BrokenExecutor as broken:
            warnings.warn(
                f"the executor broke ({broken}); the run goes on in this process", stacklevel=2
            )
    if workers == 1 or done:
        yield from (run_chunk(run, index) for index in range(done, len(run)))
        return
    # NumPy releases the GIL while it draws and compares, so threads use the cores. They
    # also take any function as a rule, and need no guard around a script's main code.
    stop = Event()
    with ThreadPoolExecutor(workers) as threads:
        try:
            yield from _in_order(run, threads, 4 * workers, stop)
        finally:
            stop.set()


def _in_order(run: Run, executor: Executor, window: int, *extra: Any) -> Iterator[list[Any]]:
    """The chunks' results in order, with at most `window` of them submitted and not yet read."""
    waiting = iter(range(len(run)))
    in_flight: deque[Future] = deque()
    try:
        while True:
            for index in islice(waiting, window - len(in_flight)):
                in_flight.append(executor.submit(run_chunk, run, index, *extra))
            if not in_flight:
                return
            # Ctrl-C does not always end an untimed wait, and would be noticed a chunk later.
            while not in_flight[0].done():
                with suppress(TimeoutError):
                    in_flight[0].result(_WAIT)
            yield in_flight[0].result()
            in_flight.popleft()
    finally:
        for future in in_flight:
            future.cancel()
