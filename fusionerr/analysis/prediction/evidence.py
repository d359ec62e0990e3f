"""How far an answer leads its strongest rival, in each of a few ways of scoring the votes."""

import numpy as np

from fusionerr.analysis.answers import Answers
from fusionerr.analysis.comparison.candidates import Fitted
from fusionerr.analysis.ensemble import Ensemble
from fusionerr.analysis.fits.consensus import PRIOR_VOTES, Likelihoods, has_confusions
from fusionerr.rules.coding import ABSTAIN

# Wrong answers gather on a few rivals, however many labels there are.
_MOST_RIVALS = 9
_LEAST_WEIGHT = 0.01


class Evidence:
    """What the items that `train` marks tell about the members, and about the scale of scores."""

    def __init__(self, known: Ensemble, train: np.ndarray) -> None:
        cast = np.flatnonzero((known.votes != ABSTAIN) & train[known.owners])
        members, casters = len(known.members), known.casters[cast]
        right, votes = (np.bincount(casters, x, members) for x in (known.right[cast], None))
        pooled = (right.sum() + 1) / (votes.sum() + 2)
        accuracy = np.append((right + PRIOR_VOTES * pooled) / (votes + PRIOR_VOTES), pooled)
        rivals = np.clip(len(known.labels) - 1, 1, _MOST_RIVALS)
        weights = np.log(rivals * accuracy / (1 - accuracy)).clip(_LEAST_WEIGHT)
        #: Each member's weight in the vote, and last that of an unknown member.
        self.weights = weights if known.named and known.is_judged else np.ones(1)
        is_bayesian = known.has_truth and has_confusions(known)
        self.bayes = _naive_bayes(known, train, cast) if is_bayesian else None
        self.classes, self.has_profiles = len(known.labels), known.profiles is not None
        self.scores = None if known.scores is None else np.sort(known.scores[cast])


class Scored:
    """Some items' `answers`, under the evidence from other items."""

    def __init__(self, items: Ensemble, evidence: Evidence) -> None:
        self.items, self.evidence, self.answers = items, evidence, Answers(items)
        self._weights = self.answers.totals(items.by_member(evidence.weights)).round(9)

    def weighted_vote(self) -> np.ndarray:
        """A mask of the answers whose voters weigh most."""
        most = self.answers.most(self._weights)
        return (self._weights == most[self.answers.item]) & (self._weights > 0)

    def leads(self, fitted: Fitted, item: np.ndarray, label: np.ndarray) -> np.ndarray:
        """A row for each pair of an `item` and a `label`, with a column for each way of scoring."""
        items, answers, evidence = self.items, self.answers, self.evidence
        (place, is_voted), sizes = answers.find(item, label), items.sizes[item]

        def among_answers(values: np.ndarray) -> np.ndarray:
            first = answers.most(values)
            is_first = values == first[answers.item]
            second = answers.most(values * ~is_first)
            is_alone = np.bincount(answers.item, is_first) == 1
            rival = np.where(is_voted & is_first[place] & is_alone[item], second[item], first[item])
            return values[place] * is_voted - rival

        def among_classes(logs: np.ndarray) -> np.ndarray:
            """A class that is unknown takes the lead that it has in the weighted vote."""
            logs, own = (
                logs.take(item, axis=1),
                (label.clip(max=len(logs) - 1), np.arange(len(item))),
            )
            leads, logs[own] = logs[own], -np.inf
            return _shrunk(np.where(label < len(logs), leads - logs.max(axis=0), weighted))

        weighted = among_answers(self._weights)
        columns = [
            among_answers(answers.count * (answers.label != ABSTAIN)) / sizes,
            _shrunk(weighted),
        ]
        if members := getattr(fitted, "members", None):
            chosen = answers.totals(np.isin(items.casters, members))
            columns.append(among_answers(chosen) / np.bincount(answers.item, chosen)[item].clip(1))
        if evidence.bayes:
            columns.append(among_classes(evidence.bayes.scores(items)))
        if evidence.has_profiles and items.profiles is not None:
            columns.append(among_classes(np.log(items.profiles.mean(axis=1, dtype=float).T + 1e-9)))
        if evidence.scores is not None and items.scores is not None:
            ranks = evidence.scores.searchsorted(items.scores, "right") / (len(evidence.scores) + 1)
            best = np.zeros(len(answers.count))
            np.maximum.at(best, answers.of_vote, ranks * (items.votes != ABSTAIN))
            columns += [among_answers(best), among_answers(answers.totals(ranks)) / sizes]
        return np.column_stack(columns)


def _naive_bayes(known: Ensemble, train: np.ndarray, cast: np.ndarray) -> Likelihoods:
    """From the votes at the places `cast`. A member's confusions are drawn towards everyone's."""
    classes = len(known.labels)
    shape = len(known.members), classes, classes
    cells = known.casters[cast], known.truth[known.owners[cast]], known.votes[cast]
    counts = np.bincount(np.ravel_multi_index(cells, shape), None, np.prod(shape)).reshape(shape)
    pooled = counts.sum(axis=0) + 1 / classes
    smoothed = counts + pooled / pooled.sum(axis=1, keepdims=True)
    priors = (np.bincount(known.truth[train], minlength=classes) + 1) / (train.sum() + classes)
    matrices = smoothed / smoothed.sum(axis=2, keepdims=True)
    return Likelihoods(priors, matrices, counts.sum(axis=(1, 2)) + 1)


def _shrunk(lead: np.ndarray) -> np.ndarray:
    """Members' errors are seldom independent, so a large sum of their evidence says little more."""
    return np.sign(lead) * np.log1p(np.abs(lead))
