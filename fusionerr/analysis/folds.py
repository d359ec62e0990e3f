"""Folds for cross-validation that do not depend on the order of rows, members or labels."""

import numpy as np

from fusionerr.analysis.tally import Tally, blocks
from fusionerr.special.core.splitmix import scramble

FOLDS = 5
_NAME_BITS = 24


class Folds:
    """Deals the items out in an order that follows from their votes.

    An item's key is a hash in which members and labels go by their totals and not by their names.
    Items that differ yet share a key start from the same fold, since nothing could put one before
    the other. Exact copies go their own ways at random. Dealt in turn, they would make every fold a
    likeness of the others, and a combiner would score 40% on the tosses of a coin.
    """

    def __init__(self, tally: Tally) -> None:
        ensemble = tally.ensemble
        truths = np.bincount(ensemble.truth[ensemble.truth >= 0], minlength=tally.classes)
        members = scramble(scramble(tally.member_right) + scramble(~tally.member_votes))
        labels = scramble(scramble(tally.label_votes) + scramble(~truths))
        keys = scramble(_hash_items(tally, members, labels) + scramble(tally.place))
        named = _hash_items(
            tally, scramble(~np.arange(len(members))), scramble(np.arange(len(labels)))
        )

        # One sort puts equal keys together, and exact copies together among them.
        words = (scramble(keys) >> _NAME_BITS << _NAME_BITS) | (
            scramble(named) >> (64 - _NAME_BITS)
        )
        self._order = np.argsort(words)
        words = words[self._order]
        firsts, self._sizes = _runs(words >> _NAME_BITS)
        self._keys = words[firsts] >> _NAME_BITS
        self._copy = np.arange(ensemble.N) - np.repeat(*_runs(words))

    def deal(self, folds: int, shuffle: int = 0) -> np.ndarray:
        """Each item's fold. Another `shuffle` deals differently."""
        turn = np.argsort(scramble(self._keys + np.uint64(shuffle))) if shuffle else slice(None)
        before = np.empty_like(self._sizes)
        before[turn] = np.cumsum(self._sizes[turn]) - self._sizes[turn]
        fold = np.empty(len(self._order), np.int64)
        dealt, later = np.repeat(before, self._sizes), np.flatnonzero(self._copy)
        seeds = np.repeat(scramble(~self._keys + np.uint64(shuffle)), self._sizes)[later]
        dealt[later] = scramble(seeds + self._copy[later].view(np.uint64)) >> 1
        fold[self._order] = dealt % folds
        return fold


def _runs(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal words starts, and its length."""
    firsts = np.flatnonzero(np.append(True, words[1:] != words[:-1]))
    return firsts, np.diff(firsts, append=len(words))


def _hash_items(tally: Tally, members: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A word for each item's truth, votes and supports, given one for each member and label."""
    with_blank = np.append(labels, np.uint64(1))
    words = scramble(~labels).take(tally.ensemble.truth, mode="clip") * tally.ensemble.has_truth
    for rows, block in blocks(tally.ensemble):
        said = with_blank.take(block.votes, mode="wrap")
        if block.verdicts is not None:
            said = scramble(said + block.verdicts)
        if block.voters is None:
            words[rows] += said.reshape(block.N, -1) @ members
        else:
            words[rows] += np.add.reduceat(said * members[block.voters], block.starts[:-1])
        if block.profiles is not None:
            bits = np.ascontiguousarray(block.profiles, dtype=float).view(np.uint64)
            words[rows] += scramble(bits) @ labels @ members
    return words
