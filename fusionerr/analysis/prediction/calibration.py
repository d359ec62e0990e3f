"""From held-out answers to a confidence, and to a threshold that bounds the error.

The confidence is a logistic regression with a ridge and Platt's smoothed targets. The threshold is
found by Learn then Test (Angelopoulos and others, 2021) with binomial tails. Both assume that new
items are drawn as the labelled ones were. The bound is approximate, because the same cross-fitted
answers fit the confidence and test the thresholds.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import betaincc, expit

#: The probability that a certified threshold lets too many wrong answers through.
RISK = 0.05
# The percentages of the answers at which a sequence of tests starts.
_STARTS = (10, 25, 50, 75)
# A lead counts against an answer only if its slope is so many standard errors below zero.
_CLEARLY = 4
_STEPS = 50


class Calibration(NamedTuple):
    """The probability that an answer is right, from its leads."""

    intercept: float
    slopes: np.ndarray
    highest: np.ndarray

    @classmethod
    def fit(cls, leads: np.ndarray, worth: np.ndarray, weight: np.ndarray) -> Self:
        """Each answer has a row of `leads`, a `worth` of 1 if it is right, and a `weight`."""
        right, wrong = weight @ worth, weight @ (1 - worth)
        target = worth * (right + 1) / (right + 2) + (1 - worth) / (wrong + 2)
        # One more item is a toss-up, so that a pilot without disputes does not vouch for a tie.
        leads = np.vstack([leads, np.zeros(leads.shape[1])])
        target, weight = np.append(target, 0.5), np.append(weight, 1)
        mean = np.average(leads, axis=0, weights=weight)
        scale = np.average((leads - mean) ** 2, axis=0, weights=weight) ** 0.5 + 1e-9
        x, used = (leads - mean) / scale, np.ones(len(scale), bool)
        while True:
            intercept, slopes, z = _logistic(x * used, target, weight)
            # On folds of noise a larger lead seems worse, since each fold offsets the others.
            if not (is_doubtful := (z < 0) & (z > -_CLEARLY)).any():
                return cls(intercept - slopes / scale @ mean, slopes / scale, leads.max(axis=0))
            used[np.where(is_doubtful, z, -np.inf).argmax()] = False

    def __call__(self, leads: np.ndarray) -> np.ndarray:
        # A lead beyond all that were seen is no surer. Rounding keeps equal answers equal.
        odds = self.intercept + np.minimum(leads, self.highest) @ self.slopes
        return expit(odds).round(9)


def _logistic(x: np.ndarray, target: np.ndarray, weight: np.ndarray) -> tuple[Any, ...]:
    """The intercept, the slopes and their z-scores, by Newton's method with a ridge of 1."""
    x = np.column_stack([np.ones(len(x)), x])
    ridge, beta = np.diag(np.arange(x.shape[1]) > 0), np.zeros(x.shape[1])
    for _ in range(_STEPS):
        p = expit(x @ beta)
        covariance = np.linalg.inv((x.T * (weight * p * (1 - p))) @ x + ridge)
        step = covariance @ (x.T @ (weight * (target - p)) - ridge @ beta)
        beta += step / max(1, size := np.abs(step).max())
        if size < 1e-9:
            break
    return beta[0], beta[1:], (beta / np.diag(covariance) ** 0.5)[1:]


class Thresholds(NamedTuple):
    """A threshold of `confidence` at each percent of the answers on so many held-out `items`.

    The strictest comes first. Each has the number `answered`, and of those the number `wrong`.
    """

    confidence: np.ndarray
    answered: np.ndarray
    wrong: np.ndarray
    items: int

    @classmethod
    def of(cls, confidence: np.ndarray, worth: np.ndarray, weight: np.ndarray, items: int) -> Self:
        levels, place = np.unique(-confidence, return_inverse=True)
        answered, wrong = (np.bincount(place, w).cumsum() for w in (weight, weight * (1 - worth)))
        at = np.searchsorted(answered, np.linspace(0.01, 1, 100) * answered[-1] - 1e-6)
        return cls(-levels[at], answered[at].round(6), wrong[at].round(6), items)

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
