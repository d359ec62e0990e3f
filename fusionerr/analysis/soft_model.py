"""Decision profiles as a model of the calculator's.

Items are sorted into kinds by the truth's mean lead over its strongest rival, in units of the
deviation of that lead among the members. A kind has its items' mean supports, with normal noise.
"""

import numpy as np

import fusionerr as fe
from fusionerr.analysis.calibration import calibrated
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.arguments.ties import Ties, loss
from fusionerr.rules.outputs import blocks, of_truth
from fusionerr.rules.winners import count_true, winners

#: Weaker rivals seldom win an average, and normal noise would make them win too often.
RIVALS = 2
#: The edges between kinds. They crowd towards 0, where the errors of large ensembles are decided.
_LEADS = np.array([-1.5, -0.7, -0.35, -0.15, 0, 0.15, 0.35, 0.6, 0.9, 1.3, 2, 3.5])
#: An average of fewer members is far from normal, so the curve is matched from here on.
_FEWEST = 5
#: The supports that are added up for the observed curve, and the most orders of the members.
_WORK, _MOST_ORDERS = 2 * 10**7, 100


def soft_model(ensemble: Ensemble, ties: Ties) -> fe.Mixture:
    """A mixture at the members in hand, whose average follows the observed curve."""
    profiles, truth = ensemble.profiles, ensemble.truth
    if profiles is None:
        raise DoesNotApply(
            "there is no soft model: it needs decision profiles, and these are labels"
        )
    N, L, classes = profiles.shape
    if min(L, classes) < 2:
        raise DoesNotApply("there is no soft model: it needs two members and two classes")

    means = profiles.mean(axis=1, dtype=float)
    ranks = np.argsort(
        np.where(np.arange(classes) == truth[:, None], -np.inf, -means), kind="stable"
    )
    means = np.take_along_axis(means, ranks[:, : 1 + RIVALS], axis=1)
    own, rival = (profiles[np.arange(N), :, ranks[:, place]] for place in (0, 1))
    leads = own.astype(float) - rival
    spread = np.maximum(leads.std(axis=1, ddof=1), 1e-6)
    scores = (means[:, 0] - means[:, 1]) / spread
    # Rounding would let the order of the members choose between kinds.
    place = np.searchsorted(_LEADS, scores.round(9))
    groups = [place == each for each in np.unique(place)]
    kinds = [_kind(means[rows].mean(axis=0), spread[rows].mean()) for rows in groups]

    sizes = np.unique(np.geomspace(min(_FEWEST, L), L, 4).round().astype(int))
    observed = _average_curve(
        profiles, truth, leads, np.argsort(scores, kind="stable"), sizes, ties
    )
    errors = np.array([fe.error("average", kind.replace(L=sizes), ties=ties) for kind in kinds])
    return calibrated(kinds, np.mean(groups, axis=1), errors - observed, observed[-1], N, L)


def _kind(supports: np.ndarray, spread: float) -> fe.Model:
    """Members with these mean supports, the truth's first, whose lead has this deviation."""
    # No decision changes when the supports are scaled or shifted to a sum of 1.
    scale = max(supports.sum(), 1)
    posteriors = supports / scale + max(1 - supports.sum(), 0) / len(supports)
    if len(supports) == 2:
        return fe.Normal(min(float(posteriors[0]), 1), spread / scale / 2)
    return fe.SoftMulticlass(posteriors, fe.Normal(sigma=spread / scale / np.sqrt(2)))


def _average_curve(
    profiles: np.ndarray,
    truth: np.ndarray,
    leads: np.ndarray,
    order: np.ndarray,
    sizes: np.ndarray,
    ties: Ties,
) -> np.ndarray:
    """The average's error with so many members, drawn at random for each item.

    Items are taken in `order` and members by their `leads`, so the input's order does not matter.
    """
    rng, orders = np.random.default_rng(0), int(np.clip(_WORK // profiles.size, 1, _MOST_ORDERS))
    total = np.zeros(len(sizes))
    for block in blocks(len(order), profiles[0].size):
        rows = order[block]
        members = np.argsort(leads[rows], axis=1, kind="stable")
        for _ in range(orders):
            drawn = profiles[rows[:, None], rng.permuted(members, axis=1)]
            sums = np.moveaxis(drawn.cumsum(axis=1, dtype=float)[:, sizes - 1], 1, 0)
            first = winners(sums, terms=sizes[-1])
            total += loss(of_truth(first, truth[rows]), count_true(first, -1), ties).sum(axis=1)
    return total / (orders * len(order))
