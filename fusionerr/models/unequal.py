"""Independent voters of unequal accuracy."""

from functools import partial
from typing import Any, ClassVar

import numpy as np

from fusionerr.models.base import Model, Sample, Source
from fusionerr.models.evidence import Evidence
from fusionerr.models.probabilities import probabilities
from fusionerr.models.voters import soft_votes
from fusionerr.special.core.fractions import as_fraction


class UnequalVoters(Model):
    """Independent members on two classes; member i is right with probability `accuracies[i]`.

    >>> import fusionerr as fe
    >>> model = fe.UnequalVoters([0.9, 0.9, 0.6, 0.6, 0.6])
    >>> round(fe.accuracy("vote", model), 3), round(fe.accuracy(fe.WeightedVote(), model), 3)
    (0.877, 0.927)
    """

    accuracies: Any

    name = "unequal"
    outputs = "labels"
    classes = 2
    alike = False
    lists: ClassVar = {"accuracies": probabilities}

    @property
    def L(self) -> int:
        return len(self.accuracies)

    def evidence(self) -> Evidence:
        return Evidence.even(2, self.accuracies)

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        return Sample(rng.random((self.L, trials)) >= self.accuracies[:, None])

    def source(self, stretchable: bool) -> Source:
        # Next to 1, a float and its shortest decimal leave different probabilities of being wrong.
        wrong = [float(1 - as_fraction(p)) for p in self.accuracies]
        return Source(partial(soft_votes, wrong=np.array(wrong)[:, None]), wrong)
