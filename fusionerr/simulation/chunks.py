"""Cutting a run into chunks, and running them here, on threads or on an executor.

A chunk's draws follow from the seed and its number, and chunks are added in order. So the result
does not depend on where, when or how often a chunk is run.
"""

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import islice
from threading import Event
from typing import Any

import numpy as np

from fusionerr.simulation.estimate import added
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


class Run:
    """A number of trials from one seed, and from a `Plain` or an `ImportanceSampler`."""

    def __init__(self, sampler: Any, trials: int, seed: np.random.SeedSequence) -> None:
        self.sampler, self.trials, self.seed = sampler, trials, seed
        # The sizes of blocks and chunks depend on the work, never on the workers.
        width, (least, most) = sampler.width, _CHUNK_RANGE
        self.block = max(_BLOCK // width, min(_LARGEST_BLOCK // width, _SHORTEST_ROW), 1)
        numbers = min(max(trials * width // _CHUNKS_WANTED, least), most)
        self.chunk = self.block * max(numbers // (self.block * width), 1)
        self.chunks = range(-(-trials // self.chunk))

    def counts(self, workers: int, executor: Executor | None, advance: Callable) -> list[Any]:
        """Each rule's count over the whole run. `advance` is called with each chunk's trials."""
        counts: list[Any] = []
        with closing(self._results(workers, executor)) as results:
            for more in results:
                counts = added(counts, more)
                advance(more[0].trials)
        return counts

    def in_chunk(self, index: int, stop: Event | None = None) -> list[Any]:
        """Each rule's count in one chunk."""
        # Once glibc has freed an array this large, it keeps each block's memory for the next. Until
        # then it returns that memory to the system, and faulting it in again doubles the time.
        np.empty(2 * _LARGEST_BLOCK)
        rng, size = stream(self.seed, index), min(self.chunk, self.trials - index * self.chunk)
        counts: list[Any] = []
        for start in range(0, size, self.block):
            if stop and stop.is_set():
                break
            counts = added(counts, self.sampler.run(rng, min(self.block, size - start)))
        return counts

    def _results(self, workers: int, executor: Executor | None) -> Any:
        done = 0
        if executor is not None:
            try:
                for counts in self._in_order(executor, max(_LEAST_IN_FLIGHT, 4 * workers)):
                    yield counts
                    done += 1
            except BrokenExecutor as broken:
                message = f"the executor broke ({broken}); the run goes on in this process"
                warnings.warn(message, stacklevel=2)
        if workers == 1 or done:
            yield from map(self.in_chunk, self.chunks[done:])
            return
        # NumPy releases the GIL while it draws and compares, so threads use the cores. They
        # also take any function as a rule, and need no guard around a script's main code.
        with ThreadPoolExecutor(workers) as threads, ExitStack() as at_the_end:
            at_the_end.callback((stop := Event()).set)
            yield from self._in_order(threads, 4 * workers, stop)

    def _in_order(self, executor: Executor, window: int, *extra: Any) -> Iterator[list[Any]]:
        """The chunks' results in order, with at most `window` submitted and not yet read."""
        submitted = (executor.submit(self.in_chunk, index, *extra) for index in self.chunks)
        in_flight: deque[Future] = deque()
        try:
            in_flight.extend(islice(submitted, window))
            while in_flight:
                # Ctrl-C does not always end an untimed wait, and would be noticed a chunk later.
                while not in_flight[0].done():
                    with suppress(TimeoutError):
                        in_flight[0].result(_WAIT)
                yield in_flight.popleft().result()
                in_flight.extend(islice(submitted, 1))
        finally:
            for future in in_flight:
                future.cancel()
