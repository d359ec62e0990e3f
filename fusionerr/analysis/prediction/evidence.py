"""How far an answer leads its strongest rival, in each of a few ways of scoring the votes."""

import numpy as np

from fusionerr.analysis.answers import Answers
from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.fits.consensus import PRIOR_VOTES, Likelihoods, has_confusions
from fusionerr.rules.coding import ABSTAIN

# Wrong answers gather on a few rivals, however many labels there are.
_MOST_RIVALS = 9
_LEAST_WEIGHT = 0.01


class Evidence:
    """What the items that `train` marks tell about the members, and about the scale of scores."""

    def __init__(self, pilot: Ensemble, train: np.ndarray) -> None:
        self.pilot, classes = pilot, len(pilot.labels)
        cast = np.flatnonzero((pilot.votes != ABSTAIN) & train[pilot.owners])
        members, casters = len(pilot.members), pilot.casters[cast]
        right, votes = (np.bincount(casters, x, members) for x in (pilot.right[cast], None))
        pooled = (right.sum() + 1) / (votes.sum() + 2)
        accuracy = np.append((right + PRIOR_VOTES * pooled) / (votes + PRIOR_VOTES), pooled)
        weights = np.log(np.clip(classes - 1, 1, _MOST_RIVALS) * accuracy / (1 - accuracy))
        #: Each member's weight in the vote, and last that of an unknown member.
        self.weights = (
            weights.clip(_LEAST_WEIGHT) if pilot.named and pilot.is_judged else np.ones(1)
        )
        self.scores = None if pilot.scores is None else np.sort(pilot.scores[cast])
        self.bayes = None
        if pilot.has_truth and has_confusions(pilot):
            counts = np.zeros((members, classes, classes))
            np.add.at(counts, (casters, pilot.truth[pilot.owners[cast]], pilot.votes[cast]), 1)
            # A member's confusions are drawn towards everyone's.
            counts += _shares(counts.sum(axis=0) + 1 / classes)
            priors = _shares(np.bincount(pilot.truth[train], minlength=classes) + 1)
            self.bayes = Likelihoods(priors, _shares(counts), votes + 1)

    def weighed(self, answers: Answers) -> np.ndarray:
        """The total weight of each answer's voters."""
        return answers.totals(answers.ensemble.by_member(self.weights)).round(9)

    def leads(self, answers: Answers, label: np.ndarray, chosen: list[int] | None) -> np.ndarray:
        """The leads of a `label` on each item, with a column for each way of scoring.

        If a rule has `chosen` some members, their vote is one more way.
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
        columns = [counted / items.sizes, _shrunk(weighted)]
        if chosen:
            votes = answers.totals(np.isin(items.casters, chosen))
            columns.append(among_answers(votes.copy()) / answers.sums(votes).clip(1))
        if self.bayes:
            columns.append(among_classes(self.bayes.scores(items)))
        if self.pilot.profiles is not None and items.profiles is not None:
            columns.append(among_classes(np.log(items.profiles.mean(axis=1, dtype=float).T + 1e-9)))
        if self.scores is not None and items.scores is not None:
            ranks = self.scores.searchsorted(items.scores, "right") / (len(self.scores) + 1)
            best = np.zeros(len(answers.count))
            np.maximum.at(best, answers.of_vote, ranks * (items.votes != ABSTAIN))
            columns += [among_answers(best), among_answers(answers.totals(ranks)) / items.sizes]
        return np.transpose(columns)


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


def _shrunk(lead: np.ndarray) -> np.ndarray:
    """Members' errors are seldom independent, so a large sum of their evidence says little more."""
    return np.copysign(np.log1p(np.abs(lead)), lead)
