"""Five-fold cross-validation, and the paired tests of a rule against the vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from fusionerr.analysis.comparison.candidates import Candidate
from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.interval import Interval, steady_mean
from fusionerr.analysis.tally import Tally
from fusionerr.arguments.ties import Ties
from fusionerr.special.core.splitmix import scramble

FOLDS = 5
#: The probability of calling any rule clearly better than the vote where none is better.
FALSE_ALARMS = 0.04
#: Each fold helps to train for the others, so a cross-validated error varies more than a mean of
#: independent items does. `benchmarks.advice` checks this factor on the variance.
CROSS_VALIDATION = 1.5
#: A set is dealt up to ten times for the best member, as far as so many votes in all allow.
DEALT_VOTES = 1_000_000
# A rule that is so many standard errors behind the vote does not count as a try.
_HOPELESS = -2.5
_DRAWS = 5000
_COPY_BITS = 24


@dataclass(frozen=True, eq=False)
class Losses:
    """A rule's expected error on `each` item, and the `inflation` of their mean's variance.

    The folds may choose other `members` than all items do. The intervals of such a rule also span
    those of its `final` choice, scored on the items that chose it.
    """

    each: np.ndarray
    inflation: float = 1
    final: "Losses | None" = None
    members: Sequence[int] = ()

    @cached_property
    def error(self) -> float:
        return steady_mean(self.each)

    @property
    def _worst_inflation(self) -> float:
        """An interval must hold for a rule that learns only noise, which doubles the variance."""
        return 1 if self.inflation == 1 else max(self.inflation, 2)

    @property
    def interval(self) -> Interval:
        """Clopper and Pearson's 95% interval, at the effective number of items."""
        own = Interval.of_share(self.error, len(self.each) / self._worst_inflation)
        final = self.final.interval if self.final else own
        return Interval(own.error, min(own.low, final.low), max(own.high, final.high))

    def against(self, vote: np.ndarray) -> dict[str, float]:
        """The error less the vote's, and the ends of that difference's paired 95% interval."""
        differences, N = np.sort(self.each - vote), len(vote)
        mean = float(differences.mean())
        # Half an item won and half an item lost (Agresti and Min) keep the interval open where the
        # two never differ.
        squares = differences.var() * N + 1
        margin = float(stdtrit(max(N - 1, 1), 0.975) * np.sqrt(self._worst_inflation * squares) / N)
        low, high = max(mean - margin, -1.0), min(mean + margin, 1.0)
        if self.final:
            _, least, most = self.final.against(vote).values()
            low, high = min(low, least), max(high, most)
        return {"difference": mean, "difference_low": low, "difference_high": high}


def cross_validate(candidate: Candidate, items: Ensemble, fold: np.ndarray, ties: Ties) -> Losses:
    """The candidate's expected error on each item, when it is fitted on the other folds."""
    losses = np.empty(items.N)
    for held_out in np.flatnonzero(np.bincount(fold)):
        test = np.flatnonzero(fold == held_out)
        losses[test] = candidate(fold != held_out)(items.part(test)).losses(ties)
    return Losses(losses, CROSS_VALIDATION)


def clearly_better(rivals: dict[str, Losses], vote: np.ndarray) -> set[str]:
    """The rules that beat the vote by more than the luckiest of so many would.

    Rules that win on the same items count as fewer tries, as in Dunnett's test. Those that clearly
    lose count as none, as in Hansen's test for superior predictive ability.
    """
    gains = np.array([vote - rival.each for rival in rivals.values()])
    products = gains @ gains.T + np.eye(len(gains))
    # Scaled by the gains' own squares, so that a handful of items can never be enough.
    scale = np.sqrt(np.diag(products))
    scores = gains.sum(axis=1) / scale / np.sqrt([rival.inflation for rival in rivals.values()])
    hopeful = scores > min(_HOPELESS, scores.max() - 1)
    values, vectors = np.linalg.eigh((products / np.outer(scale, scale))[np.ix_(hopeful, hopeful)])
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    luck = root @ np.random.default_rng(0).standard_normal((len(root), _DRAWS))
    bar = np.quantile(luck.max(axis=0), 1 - FALSE_ALARMS)
    return {name for name, score in zip(rivals, scores, strict=True) if score > bar}


def deal_folds(tally: Tally, shuffle: int = 0) -> np.ndarray:
    """Each item's fold, whatever the order of rows, members or labels. A `shuffle` deals anew.

    Items are dealt in the order of a hash in which members and labels go by their totals and not by
    their names. Items that differ yet share a hash get the same fold, since nothing could order
    them. Further exact copies of an item get random folds. Dealt in turn, they would make each fold
    resemble the others, and a combiner would seem to predict the tosses of a coin.
    """
    ensemble = tally.ensemble
    truths = np.bincount(ensemble.truth[ensemble.truth >= 0], minlength=tally.classes)
    members = scramble(scramble(tally.member_right) + scramble(~tally.member_votes))
    labels = scramble(scramble(tally.label_votes[:-1]) + scramble(~truths))
    unnamed = scramble(_hash_items(tally, members, labels) + scramble(tally.place))
    keys: np.ndarray = scramble(unnamed + np.uint64(shuffle))
    named = _hash_items(tally, scramble(~np.arange(len(members))), scramble(np.arange(len(labels))))

    # One sort puts equal keys together, and exact copies together among them. Copies must keep
    # their order from deal to deal, but a large set is dealt once, and may take the faster sort.
    words = (keys >> _COPY_BITS << _COPY_BITS) | (scramble(named) >> (64 - _COPY_BITS))
    order = np.argsort(words, stable=len(ensemble.votes) <= DEALT_VOTES)
    words = words[order]
    keys, copy = words >> _COPY_BITS, np.arange(ensemble.N) - _first_equal(words)
    dealt, later = _first_equal(keys), np.flatnonzero(copy)
    dealt[later] = scramble(scramble(~keys[later]) + copy[later].view(np.uint64)) >> 1
    fold = np.empty(ensemble.N, np.int8)
    fold[order] = dealt % FOLDS
    return fold


def _first_equal(words: np.ndarray) -> np.ndarray:
    """For each of the sorted words, the place of the first one that equals it."""
    return np.maximum.accumulate(np.append(True, words[1:] != words[:-1]) * np.arange(len(words)))


def _hash_items(tally: Tally, members: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A hash of each item's truth, votes and supports, given one for each member and label."""
    with_blank = np.append(labels, np.uint64(1))
    words = scramble(~with_blank)[tally.ensemble.truth.clip(0)] * tally.ensemble.has_truth
    for rows, block in tally.ensemble.blocks():
        said = with_blank.take(block.votes)
        if block.verdicts is not None:
            said = scramble(said + block.verdicts)
        if block.voters is None:
            words[rows] += np.einsum("ij,j->i", said.reshape(block.N, -1), members)
        else:
            words[rows] += np.add.reduceat(said * members[block.voters], block.starts[:-1])
        if block.profiles is not None:
            bits = np.ascontiguousarray(block.profiles, dtype=float).view(np.uint64)
            words[rows] += scramble(bits) @ labels @ members
    return words
