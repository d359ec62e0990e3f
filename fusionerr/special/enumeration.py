"""The outcomes of a weighted vote or of naive Bayes, by enumerating every pattern of votes.

Members are independent given the class. Scores are integers, so ties are exact. The cost is
c**(L + 1) on c classes, which limits it to a few members.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionerr.exceptions import OutOfReach
from fusionerr.special.core.arithmetic import Arithmetic
from fusionerr.special.plurality_sums import PluralityMasses

#: The most that c ** (L + 1) may be: the patterns, times the classes.
MOST_CELLS = 2**26
_BLOCK = 2**16


def enumerated_masses(
    scores: NDArray[np.object_],
    offsets: NDArray[np.object_],
    slack: int,
    quorum: int,
    matrices: NDArray[np.object_],
    priors: NDArray[np.object_],
    arithmetic: Arithmetic,
) -> PluralityMasses:
    """How the true class fares when a vote adds `scores[member, class, said]` to `offsets`.

    Scores are whole numbers of any size, and those within `slack` of the highest tie with it.
    A `quorum` other than 0 is the least score that decides.
    """
    L, c, _ = matrices.shape
    check_size(L, c)
    numbers = arithmetic([*priors, *matrices.flat])
    priors, matrices = numbers[:c], numbers[c:].reshape(matrices.shape)
    # The last members are listed once, and each pattern of the first ones is joined to that list.
    inner = max([1, *(n for n in range(1, L + 1) if c ** (n + 1) <= _BLOCK)])
    heads = _listed(np.add, offsets, scores[:-inner])
    head_masses = _listed(np.multiply, priors, matrices[:-inner])
    tails = _listed(np.add, np.zeros(c, object), scores[-inner:])
    tail_masses = _listed(np.multiply, np.ones(c, numbers.dtype), matrices[-inner:])

    shift = max(int(max(abs(heads).max(), abs(tails).max())).bit_length() - 60, 0)
    rough_tails = (tails >> shift).astype(np.int64)
    masses = np.zeros(2 * c + 1, numbers.dtype)
    for head, head_mass in zip(heads.T, head_masses.T, strict=True):
        rough = rough_tails + (head >> shift).astype(np.int64)[:, None]
        leading = _leading(rough, (slack >> shift) + 3 * bool(shift))
        if shift:
            close = np.flatnonzero(leading.sum(axis=0) > 1)
            leading[:, close] = _leading(tails[:, close] + head[:, None], slack)
        endings = leading.sum(axis=0) - 1 + np.where(leading, 0, c)
        if quorum:
            endings[:, rough.max(axis=0) < quorum] = 2 * c
        for truth in np.flatnonzero(head_mass):
            block = np.zeros_like(masses)
            np.add.at(block, endings[truth], tail_masses[truth])
            masses += block * head_mass[truth : truth + 1]
    return PluralityMasses(masses[:c], masses[c:-1], masses[-1])


def check_size(L: int, classes: int) -> None:
    """Refuse more patterns than can be listed."""
    if classes ** min(L + 1, 64) > MOST_CELLS:
        most = max(n for n in range(27) if classes ** (n + 1) <= MOST_CELLS)
        raise OutOfReach(
            f"with {classes} classes the votes of at most {most} members can be enumerated, got {L}"
        )


def _listed(join: np.ufunc, start: NDArray[Any], members: NDArray[Any]) -> NDArray[Any]:
    """For each class and each pattern of these members' votes, their entries joined to `start`."""
    listed = start[:, None]
    for member in members:
        listed = join(listed[:, :, None], member[:, None, :]).reshape(len(start), -1)
    return listed


def _leading(scores: NDArray[Any], slack: int) -> NDArray[np.bool_]:
    return scores >= scores.max(axis=0) - slack
