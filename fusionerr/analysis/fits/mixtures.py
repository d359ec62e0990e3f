"""An ensemble as a `Mixture` of the calculator's models, whose curve follows the observed one.

For votes, the components are those of the fit behind the forecast. For decision profiles, items are
grouped by the truth's mean lead over its strongest rival, in units of that lead's deviation among
the members, and a group becomes its mean supports with normal noise.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import betainc, softmax

import fusionerr as fe
from fusionerr.analysis.curves.sizes import Curves
from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.fits.difficulty import Difficulty
from fusionerr.analysis.tally import Tally

#: A plurality's formula slows as L². The printed report waits for it up to the first of these
#: sizes, and the calibration up to the second.
QUICK_SIZE, _MOST_MATCHED = 256, 1024
#: A beta distribution that a model cannot hold becomes a component for each of these bins.
_BLANK_BINS = np.array([0, 0.1, 0.4, 0.75, 1])
_ACCURACY_BINS = np.sin(np.linspace(0, np.pi / 2, 17)) ** 2
#: The weight that is set aside for the calibration to draw on: for the mixture, where the fit
#: trusts its single component, and for items whose wrong votes all differ.
_SPARE = 0.02
#: `Multiclass` takes its sizes one by one, and has no blanks.
_MOST_EVEN_RIVALS, _MOST_EVEN_SIZES, _MOST_EVEN_BLANKS = 200, 16, 0.02
#: Weaker rivals seldom win an average, and normal noise would make them win too often.
RIVALS = 2
#: The edges between groups. They crowd towards 0, where the errors of large ensembles are decided.
_LEADS = np.array([-1.5, -0.7, -0.35, -0.15, 0, 0.15, 0.35, 0.6, 0.9, 1.3, 2, 3.5])
#: An average of fewer members is far from normal, so the curve is matched from here on.
_FEWEST_MEMBERS = 5
#: The standard errors by which the curve is left off, for each unit of tilt in the log weights.
SLACK = 0.05
#: The lightest components are dropped, up to this many standard errors of weight.
DROPPED = 0.03
#: A mixture of fewer components would print each of them in full.
FEWEST = 5


def vote_model(curves: Curves) -> fe.Mixture:
    """A mixture at the usual number of votes, whose vote follows the observed curve."""
    tally, ties = curves.tally, curves.tally.ties
    reach = tally.most if tally.is_two_way else min(tally.most, _MOST_MATCHED)
    spaced = np.geomspace(1, reach, 8 if curves.is_exact else 4).round().astype(int)
    sizes = np.unique(np.minimum([2, 3, *spaced], reach))
    drawn, shares = _drawn_sizes(tally, sizes)

    components, weights, errors = [], [], []
    for family, columns, masses in _families(tally, curves.difficulty()):
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        components += [family(**dict(zip(columns, row, strict=True))) for row in rows]
        weights.append(masses)
        if family is fe.Multiclass:
            batch = [component.replace(L=drawn) for component in components[-len(masses) :]]
        else:
            batch = [family(L=drawn, **{name: v[:, None] for name, v in columns.items()})]
        errors += [fe.error("vote", each, ties=ties) for each in batch]
    misses = np.vstack(errors) @ shares - [curves.measured(L).error for L in sizes]
    return _calibrated(components, np.hstack(weights), misses, tally.error("vote"), tally)


def predicted(model: fe.Model, tally: Tally, rules: Any, sizes: Any) -> list[list[float]]:
    """Each rule's error at each L. As in the curve, an item with fewer votes has only those."""
    drawn, shares = _drawn_sizes(tally, sizes)
    model = model.replace(L=drawn)
    return [np.minimum(fe.error(x, model, ties=tally.ties) @ shares, 1).tolist() for x in rules]


def _drawn_sizes(tally: Tally, sizes: Any) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of votes that items have when cut to these sizes, and their shares for each."""
    cut = np.minimum.outer(tally.sizes, sizes)
    drawn, shares = np.unique(cut), np.zeros((len(np.unique(cut)), len(sizes)))
    np.add.at(shares, (drawn.searchsorted(cut), np.arange(len(sizes))), tally.shares[:, None])
    return drawn, shares


def _families(tally: Tally, fit: Difficulty) -> Iterator[tuple[Any, dict[str, Any], np.ndarray]]:
    """Each class of model, with a column for each of its arguments, and the weights."""
    patterns, rivals = tally.patterns, fit.rivals
    trust = min(fit.trust, 1 - _SPARE)
    weights = (1 - trust) * fit.mixtures[0]
    weights[-1] += trust
    accuracy, concentration, blank_rate = fit.components
    strength = accuracy.sum(axis=1)
    p, rho = accuracy[:, 0] / strength, np.round(1 / (1 + strength), 4)
    if tally.is_two_way:
        yield fe.Voters, {"p": p, "rho": rho}, weights
        return

    # Ewens's formula cannot share the wrong votes out evenly among a few rivals.
    blanks = patterns.mean(patterns.blank / patterns.votes)
    few = rivals <= _MOST_EVEN_RIVALS and len(tally.sizes) <= _MOST_EVEN_SIZES
    even = (concentration >= 2 * rivals) & few & (blanks <= _MOST_EVEN_BLANKS)
    even &= weights[even].sum() > 0.2
    if even.any():
        masses, right = _binned(accuracy[even], weights[None, even], _ACCURACY_BINS)
        right = (1 - blanks) * right[masses > 0, None]
        shares = np.hstack([right, np.repeat((1 - right) / rivals, rivals, axis=1)])
        yield fe.Multiclass, {"shares": shares}, masses[masses > 0]

    # This keeps how often two wrong votes agree. Among few rivals it overstates the largest group.
    agreement = (1 + concentration / rivals) / (1 + concentration)
    levels = np.maximum(agreement.round(3), 0.001), np.full(len(p), float(rivals == 1))
    rows = np.vstack([np.column_stack([p, level, rho])[~even] for level in levels])
    rows, place = np.unique(rows, axis=0, return_inverse=True)
    grouped = place.reshape(2, 1, -1) == np.arange(len(rows))[:, None]
    grouped = ((1 - _SPARE) * grouped[0] + _SPARE * grouped[1]) * weights[~even]
    masses, blank = _binned(blank_rate[~even], grouped, _BLANK_BINS)
    if not blanks:
        masses, blank = masses[:, :1], np.zeros((len(rows), 1))
    columns = dict(zip(("p", "agreement", "rho"), rows[np.nonzero(masses)[0]].T, strict=True))
    yield fe.OpenAnswers, columns | {"blank": blank[masses > 0]}, masses[masses > 0]


def _binned(shapes: np.ndarray, weights: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each row of weights over some beta distributions, each bin's mass and its mean."""
    a, b = shapes.T[:, :, None]
    masses = weights @ np.diff(betainc(a, b, edges))
    moments = weights @ (a / (a + b) * np.diff(betainc(a + 1, b, edges)))
    masses[masses < 1e-9] = 0
    return masses, np.clip(moments / np.maximum(masses, 1e-9), edges[:-1], edges[1:])


def soft_model(curves: Curves) -> fe.Mixture:
    """A mixture at the members in hand, whose average follows the observed curve."""
    ensemble, ties = curves.ensemble, curves.tally.ties
    profiles, truth = ensemble.profiles, ensemble.truth
    if profiles is None or not ensemble.has_truth:
        raise DoesNotApply("there is no soft model: it needs decision profiles and true labels")
    N, L, classes = profiles.shape
    if min(L, classes) < 2:
        raise DoesNotApply("there is no soft model: it needs two members and two classes")

    means = profiles.mean(axis=1, dtype=float)
    is_truth = np.arange(classes) == truth[:, None]
    ranks = np.argsort(np.where(is_truth, -np.inf, -means), kind="stable")
    means = np.take_along_axis(means, ranks[:, : 1 + RIVALS], axis=1)
    own, rival = (profiles[np.arange(N), :, ranks[:, place]] for place in (0, 1))
    leads = own.astype(float) - rival
    spread = np.maximum(leads.std(axis=1, ddof=1), 1e-6)
    scores = (means[:, 0] - means[:, 1]) / spread
    # Rounding would let the order of the members choose between components.
    place = np.searchsorted(_LEADS, scores.round(9))
    groups = [place == each for each in np.unique(place)]
    components = [_component(means[rows].mean(axis=0), spread[rows].mean()) for rows in groups]

    sizes = np.unique(np.geomspace(min(_FEWEST_MEMBERS, L), L, 4).round().astype(int))
    observed = [curves.measured(size, "average").error for size in sizes.tolist()]
    errors = [fe.error("average", each.replace(L=sizes), ties=ties) for each in components]
    weights, misses = np.mean(groups, axis=1), np.subtract(errors, observed)
    return _calibrated(components, weights, misses, observed[-1], curves.tally)


def _component(supports: np.ndarray, spread: float) -> fe.Model:
    """Members with these mean supports, the truth's first, whose lead has this deviation."""
    # No decision changes when the supports are scaled or shifted to a sum of 1.
    scale = max(supports.sum(), 1)
    posteriors = supports / scale + max(1 - supports.sum(), 0) / len(supports)
    if len(supports) == 2:
        return fe.Normal(min(float(posteriors[0]), 1), spread / scale / 2)
    return fe.SoftMulticlass(posteriors, fe.Normal(sigma=spread / scale / np.sqrt(2)))


def _calibrated(
    components: list[fe.Model], weights: np.ndarray, misses: np.ndarray, error: float, tally: Tally
) -> fe.Mixture:
    """The mixture whose weights are nearest to these, in relative entropy, and miss least.

    `misses` has a row for each component: its error less the observed one, at several sizes. The
    standard error is that of the tally's items with this `error`.
    """
    standard = np.sqrt(max(error * (1 - error), 0.1 / tally.ensemble.N) / tally.ensemble.N)
    logs, ridge = np.log(weights), SLACK * standard

    def dual(tilt: np.ndarray) -> tuple[float, np.ndarray]:
        total = np.logaddexp.reduce(tilted := logs + misses @ tilt)
        return total + ridge * tilt @ tilt / 2, np.exp(tilted - total) @ misses + ridge * tilt

    tilt = minimize(dual, np.zeros(misses.shape[1]), jac=True, tol=1e-6 * standard).x
    weights = softmax(logs + misses @ tilt)
    order = np.argsort(weights, kind="stable")
    dropped = np.searchsorted(np.cumsum(weights[order[:-FEWEST]]), DROPPED * standard)
    kept = np.sort(order[dropped:])
    shares = weights[kept] / weights[kept].sum()
    return fe.Mixture([components[i] for i in kept], shares, tally.usual)
