"""From an answer's lead on its rivals to a confidence, and to a threshold that bounds the error.

The confidence is a logistic regression with a ridge and Platt's smoothed targets, corrected bin by
bin. The threshold is found by Learn then Test (Angelopoulos and others, 2021) with binomial tails.
Both assume that new items are drawn as the labelled ones were. The bound is approximate, because
the same cross-fitted answers fit the confidence and test the thresholds.
"""

from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import betaincc, expit, logit

from fusionerr.analysis.answers import Answers
from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.fits.consensus import PRIOR_VOTES, Likelihoods, confusions, has_confusions
from fusionerr.rules.coding import ABSTAIN

# Wrong answers gather on a few rivals, however many labels there are.
_MOST_RIVALS = 9
_LEAST_WEIGHT = 0.01
#: The probability that a certified threshold lets too many wrong answers through.
RISK = 0.05
# The percentages of the answers at which a sequence of tests starts.
_STARTS = (10, 25, 50, 75)
# A lead may count against an answer only if the leads together explain this much deviance.
_CLEARLY = 20
_STEPS = 50
# In each of these bins the regression counts for so many items against those that were seen.
_EDGES, _TRUST = (*np.arange(1, 10) / 10, 0.95, 0.98, 0.995), 60


class Evidence:
    """What the items that `train` marks tell about the members, and about the scale of scores."""

    def __init__(self, pilot: Ensemble, train: np.ndarray) -> None:
        self.known = known = pilot.part(train)
        is_cast, right = known.votes != ABSTAIN, known.member_totals()[0]
        votes = np.bincount(known.casters, is_cast, len(right))
        pooled = (right.sum() + 1) / (votes.sum() + 2)
        accuracy = np.append((right + PRIOR_VOTES * pooled) / (votes + PRIOR_VOTES), pooled)
        rivals = np.clip(len(pilot.labels) - 1, 1, _MOST_RIVALS)
        weights = np.log(rivals * accuracy / (1 - accuracy)).clip(_LEAST_WEIGHT)
        #: Each member's weight in the vote, and last that of an unknown member.
        self.weights = weights if pilot.named and pilot.is_judged else np.ones(1)
        self.scores = None if known.scores is None else np.sort(known.scores[is_cast])
        #: The labels that a trained rule can learn to give.
        self.classes = np.unique(known.truth) if pilot.has_truth else np.arange(len(pilot.labels))
        self.bayes = None
        if pilot.has_truth and has_confusions(pilot):
            priors, counts = confusions(known)
            # A member's confusions are drawn towards everyone's.
            everyone = counts.sum(axis=0) + 1 / len(priors)
            counts += everyone / everyone.sum(axis=1, keepdims=True)
            self.bayes = Likelihoods(priors + 1, counts, votes + 1)

    def weighed(self, answers: Answers) -> np.ndarray:
        """The total weight of each answer's voters."""
        return answers.totals(answers.ensemble.by_member(self.weights)).round(9)

    def is_unforeseen(self, answers: Answers) -> np.ndarray:
        """Whether each answer was never a truth, and has more weight than it ever had."""
        most = np.zeros(len(answers.ensemble.labels))
        most[self.classes] = np.inf
        if len(self.classes) < len(self.known.labels):
            seen = Answers(self.known)
            np.maximum.at(most, seen.label, self.weighed(seen))
        return self.weighed(answers) > most[answers.label]

    def leads(self, answers: Answers, label: np.ndarray, chosen: Any, fewest: float) -> np.ndarray:
        """The leads of a `label` on each item, with a column for each way of scoring.

        If a rule has `chosen` some members, their vote is one more way. A lead is a share of at
        least the `fewest` votes that are usual, or one vote would be as sure as forty that agree.
        """
        items, (place, is_voted) = answers.ensemble, answers.find(label)

        def among_answers(values: np.ndarray) -> np.ndarray:
            own, values[place[is_voted]] = values[place] * is_voted, 0
            return own - answers.most(values)

        def among_classes(logs: np.ndarray) -> np.ndarray:
            """A class that is unknown takes the lead that it has in the weighted vote."""
            cells = label.clip(max=len(logs) - 1), np.arange(items.N)
            own, logs[cells] = logs[cells], -np.inf
            return _shrunk(np.where(label < len(logs), own - logs.max(axis=0), weighted))

        weighted = among_answers(self.weighed(answers))
        counted = among_answers(answers.count * (answers.label != ABSTAIN))
        sizes = np.maximum(items.sizes, fewest)
        columns = [counted / sizes, _shrunk(weighted)]
        if chosen:
            votes, least = answers.totals(np.isin(items.casters, chosen)), min(len(chosen), fewest)
            columns.append(among_answers(votes.copy()) / answers.sums(votes).clip(least))
        if self.bayes:
            columns.append(among_classes(self.bayes.scores(items)))
        if self.known.profiles is not None and items.profiles is not None:
            columns.append(among_classes(np.log(items.profiles.mean(axis=1, dtype=float).T + 1e-9)))
        if self.scores is not None and items.scores is not None:
            ranks = self.scores.searchsorted(items.scores, "right") / (len(self.scores) + 1)
            best = np.zeros(len(answers.count))
            np.maximum.at(best, answers.of_vote, ranks * (items.votes != ABSTAIN))
            columns += [among_answers(best), among_answers(answers.totals(ranks)) / sizes]
        return np.transpose(columns)


def _shrunk(lead: np.ndarray) -> np.ndarray:
    """Members' errors are seldom independent, so a large sum of their evidence says little more."""
    return np.copysign(np.log(1 + np.abs(lead)), lead)


class Calibration:
    """The probability that an answer is right, from its leads.

    It learns from answers that each have a row of `leads`, a `worth` and a `weight`.
    """

    def __init__(self, leads: np.ndarray, worth: np.ndarray, weight: np.ndarray) -> None:
        right, wrong = weight @ worth, weight @ (1 - worth)
        target = worth * (right + 1) / (right + 2) + (1 - worth) / (wrong + 2)
        # One more item is a toss-up, so that a pilot without disputes does not vouch for a tie.
        leads = np.vstack([leads, np.zeros(leads.shape[1])])
        target, weight = np.append(target, 0.5), np.append(weight, 1)
        mean = np.average(leads, axis=0, weights=weight)
        scale = np.average((leads - mean) ** 2, axis=0, weights=weight) ** 0.5 + 1e-9
        x = (leads - mean) / scale
        intercept, slopes, gain = _logistic(x, target, weight)
        # Since each fold offsets the others, on mere noise a larger lead seems to be worse.
        while gain < _CLEARLY and slopes.min() < 0:
            x[:, slopes.argmin()] = 0
            intercept, slopes, _ = _logistic(x, target, weight)
        self.slopes, self.highest = slopes / scale, leads.max(axis=0)
        self.intercept = intercept - self.slopes @ mean

        # The regression is then corrected by a rising curve, towards each bin's mean target.
        p = expit(self.intercept + leads @ self.slopes)
        sums = np.array([np.bincount(np.digitize(p, _EDGES), weight * x) for x in (1, p, target)])
        items, expected, seen = sums[:, sums[0] > 0]
        mean = expected / items
        rising = isotonic_regression(mean + (seen - expected) / (items + _TRUST), weights=items).x
        # A part of the regression is kept, so that the order of the answers stays as it was.
        self.knots = [0, *mean, 1], [0, *(0.95 * rising + 0.05 * mean), 1]

    def __call__(self, leads: np.ndarray) -> np.ndarray:
        # A lead beyond all that were seen is no surer. Rounding keeps equal answers equal.
        odds = self.intercept + np.minimum(leads, self.highest) @ self.slopes
        return np.interp(expit(odds), *self.knots).round(9)


def _logistic(x: np.ndarray, target: np.ndarray, weight: np.ndarray) -> tuple[Any, ...]:
    """The intercept, the slopes and the deviance that they explain, by Newton's method."""
    x = np.column_stack([np.ones(len(x)), x])
    ridge, beta = np.diag(np.arange(x.shape[1]) > 0), np.zeros(x.shape[1])
    for _ in range(_STEPS):
        p = expit(x @ beta)
        curvature = (x.T * (weight * p * (1 - p))) @ x + ridge
        step = np.linalg.solve(curvature, x.T @ (weight * (target - p)) - ridge @ beta)
        beta += step / max(1, size := np.abs(step).max())
        if size < 1e-9:
            break
    odds = np.array([x @ beta, np.full(len(x), logit(np.average(target, weights=weight)))])
    fitted, constant = (target * odds - np.logaddexp(0, odds)) @ weight
    return beta[0], beta[1:], 2 * (fitted - constant)


class Thresholds:
    """A threshold of `confidence` at each percent of the answers on so many held-out `items`.

    The strictest comes first. Each has the number `answered`, and of those the number `wrong`.
    """

    def __init__(self, confidence: Any, worth: np.ndarray, weight: np.ndarray, items: int) -> None:
        levels, place = np.unique(-confidence, return_inverse=True)
        answered, wrong = (np.bincount(place, w).cumsum() for w in (weight, weight * (1 - worth)))
        at = np.searchsorted(answered, np.linspace(0.01, 1, 100) * answered[-1] - 1e-6)
        self.confidence, self.items = -levels[at], items
        self.answered, self.wrong = answered[at].round(6), wrong[at].round(6)

    def certified(self, max_error: float, copies: float = 1) -> float | None:
        """The lowest threshold that passes, if any does, with so many `copies` of each item.

        Each sequence starts with an equal part of the risk. A threshold that passes hands its part
        on to the next, and one that fails loses it.
        """
        answered, wrong = self.answered * copies, self.wrong * copies
        tails = betaincc(wrong + 1, np.maximum(answered - wrong, 1e-9), max_error)
        first = np.searchsorted(answered, 2 * fewest_items(max_error))
        starts = np.maximum(np.subtract(_STARTS, 1), first).clip(max=len(tails) - 1)
        risks = np.bincount(starts, minlength=len(tails)) * RISK / len(starts)
        level, passed = 0.0, None
        for threshold, tail, risk in zip(self.confidence.tolist(), tails, risks, strict=True):
            level = level + risk if tail < level + risk else 0
            passed = threshold if level else passed
        return passed

    def copies_needed(self, max_error: float) -> float | None:
        """How many times as many such items would certify a threshold, if up to 10,000 would."""
        enough = (n for n in np.geomspace(1, 1e4, 200) if self.certified(max_error, n) is not None)
        return next(enough, None)


def fewest_items(max_error: float) -> float:
    """The answers that certify this error if none of them is wrong."""
    return np.log(RISK) / np.log1p(-max_error)
