"""One seed, and the independent streams of random numbers that follow from it."""

from typing import Any

import numpy as np

from fusionerr.exceptions import BadType, BadValue


def as_seed(seed: Any) -> np.random.SeedSequence:
    """The root of all streams. If the seed is a generator, the root is drawn from it."""
    if isinstance(seed, np.random.SeedSequence):
        return seed
    if isinstance(seed, np.random.Generator | np.random.BitGenerator | np.random.RandomState):
        source = seed if isinstance(seed, np.random.RandomState) else np.random.default_rng(seed)
        return np.random.SeedSequence(int.from_bytes(source.bytes(16)))
    allowed = "a whole number that is not negative, a NumPy generator or None"
    try:
        if isinstance(seed, bool | str):
            raise TypeError
        return np.random.SeedSequence(seed)
    except (TypeError, ValueError) as refusal:
        kind = BadType if isinstance(refusal, TypeError) else BadValue
        raise kind(f"seed must be {allowed}, got {seed!r}") from None


def stream(root: np.random.SeedSequence, *path: int) -> np.random.Generator:
    """The generator at `path` below the root. It is the same wherever and whenever it is made."""
    branch = np.random.SeedSequence(root.entropy, spawn_key=(*root.spawn_key, *path))
    return np.random.Generator(np.random.SFC64(branch))
