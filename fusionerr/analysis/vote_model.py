"""The votes as a model of the calculator's: the fit behind the forecast, in public kinds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import betainc

import fusionerr as fe
from fusionerr.analysis.calibration import calibrated
from fusionerr.analysis.difficulty import fit_difficulty
from fusionerr.analysis.forecast import PATTERNS
from fusionerr.analysis.growth import Growth
from fusionerr.analysis.tally import Tally
from fusionerr.analysis.theory import item_sizes

#: A plurality's formula slows as L². The printed report waits for it up to the first of these
#: sizes, and the calibration up to the second.
QUICK_SIZE, _MOST_MATCHED = 256, 1024
#: A beta distribution that a kind cannot hold becomes a kind for each of these bins.
_BLANK_BINS = np.array([0, 0.1, 0.4, 0.75, 1])
_ACCURACY_BINS = np.sin(np.linspace(0, np.pi / 2, 17)) ** 2
#: The weight that is set aside for the calibration to draw on: for the mixture, where the fit
#: trusts its single kind, and for items whose wrong votes all differ.
_SPARE = 0.02
#: `Multiclass` takes its sizes one by one, and has no blanks.
_MOST_EVEN_RIVALS, _MOST_EVEN_SIZES, _MOST_EVEN_BLANKS = 200, 16, 0.02


def vote_model(growth: Growth) -> fe.Mixture:
    """A mixture at the usual number of votes, whose vote follows the observed curve."""
    tally, ties = growth.tally, growth.ties
    reach = growth.most if is_two_way(tally) else min(growth.most, _MOST_MATCHED)
    spaced = np.geomspace(1, reach, 8 if growth.is_exact else 4).round().astype(int)
    sizes = np.unique(np.minimum([2, 3, *spaced], reach))
    drawn, shares = drawn_sizes(tally, sizes)

    kinds, weights, errors = [], [], []
    for family, columns, masses in _families(tally):
        kinds += [family(**dict(zip(columns, row, strict=True))) for row in _rows(columns)]
        weights.append(masses)
        if family is fe.Multiclass:
            batch = [kind.replace(L=drawn) for kind in kinds[-len(masses) :]]
        else:
            batch = [family(L=drawn, **{name: v[:, None] for name, v in columns.items()})]
        errors += [fe.error("vote", each, ties=ties) for each in batch]
    misses = np.vstack(errors) @ shares - [growth.measured(L, "vote").error for L in sizes]
    error = tally.error_of("vote", ties)
    return calibrated(kinds, np.hstack(weights), misses, error, tally.ensemble.N, growth.usual)


def predicted(model: fe.Model, growth: Growth, rule: str, sizes: Any) -> list[float]:
    """The model's error at each L. As in the curve, an item with fewer votes has only those."""
    drawn, shares = drawn_sizes(growth.tally, sizes)
    errors = fe.error(rule, model.replace(L=drawn), ties=growth.ties)
    return np.minimum(errors @ shares, 1).tolist()


def is_two_way(tally: Tally) -> bool:
    """Whether the vote is the majority."""
    return tally.rivals <= 1 and not tally.patterns.blank.any()


def drawn_sizes(tally: Tally, sizes: Any) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of votes that items have when cut to these sizes, and their shares for each."""
    in_hand, shares = item_sizes(tally)
    cut = np.minimum.outer(in_hand, sizes)
    drawn, found = np.unique(cut), np.zeros((len(np.unique(cut)), len(sizes)))
    np.add.at(found, (np.searchsorted(drawn, cut), np.arange(len(sizes))), shares[:, None])
    return drawn, found


def _families(tally: Tally) -> Iterator[tuple[Any, dict[str, np.ndarray], np.ndarray]]:
    """Each class of model, with a column for each of its kinds' arguments, and their weights."""
    patterns, rivals = tally.patterns, max(tally.rivals, 1)
    fit = fit_difficulty(patterns.thinned(PATTERNS), rivals, np.random.default_rng(0))
    trust = min(fit.trust, 1 - _SPARE)
    weights = (1 - trust) * fit.mixtures[0]
    weights[-1] += trust
    strength = fit.accuracy.sum(axis=1)
    p, rho = fit.accuracy[:, 0] / strength, np.round(1 / (1 + strength), 4)
    if is_two_way(tally):
        yield fe.Voters, {"p": p, "rho": rho}, weights
        return

    # Ewens's formula cannot share the wrong votes out evenly among a few rivals.
    blanks = patterns.mean(patterns.blank / patterns.votes)
    few = rivals <= _MOST_EVEN_RIVALS and len(item_sizes(tally)[0]) <= _MOST_EVEN_SIZES
    even = (fit.concentration >= 2 * rivals) & few & (blanks <= _MOST_EVEN_BLANKS)
    even &= weights[even].sum() > 0.2
    if even.any():
        masses, right = _binned(fit.accuracy[even], weights[None, even], _ACCURACY_BINS)
        right = (1 - blanks) * right[masses > 0, None]
        shares = np.hstack([right, np.repeat((1 - right) / rivals, rivals, axis=1)])
        yield fe.Multiclass, {"shares": shares}, masses[masses > 0]

    # The same chance that two wrong votes agree. Among few rivals it overstates the largest group.
    agreement = (1 + fit.concentration / rivals) / (1 + fit.concentration)
    levels = np.maximum(agreement.round(3), 0.001), np.full(len(p), float(rivals == 1))
    rows = np.vstack([np.column_stack([p, level, rho])[~even] for level in levels])
    rows, place = np.unique(rows, axis=0, return_inverse=True)
    grouped = place.reshape(2, 1, -1) == np.arange(len(rows))[:, None]
    grouped = ((1 - _SPARE) * grouped[0] + _SPARE * grouped[1]) * weights[~even]
    masses, blank = _binned(fit.blank_rate[~even], grouped, _BLANK_BINS)
    if not blanks:
        masses, blank = masses[:, :1], np.zeros((len(rows), 1))
    columns = dict(zip(("p", "agreement", "rho"), rows[np.nonzero(masses)[0]].T, strict=True))
    yield fe.OpenAnswers, columns | {"blank": blank[masses > 0]}, masses[masses > 0]


def _binned(
    shapes: np.ndarray, weights: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of weights over some beta distributions, each bin's mass and its mean."""
    a, b = shapes.T[:, :, None]
    masses = weights @ np.diff(betainc(a, b, edges))
    moments = weights @ (a / (a + b) * np.diff(betainc(a + 1, b, edges)))
    masses[masses < 1e-9] = 0
    return masses, np.clip(moments / np.maximum(masses, 1e-9), edges[:-1], edges[1:])


def _rows(columns: dict[str, np.ndarray]) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.tolist() for column in columns.values()), strict=True)
