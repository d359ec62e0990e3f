"""Votes that each carry a score, as from a reward model."""

import dataclasses
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np

from fusionerr.exceptions import BadType, Refusal, spelled
from fusionerr.models.base import Model, Sample
from fusionerr.models.variation import FromScipy
from fusionerr.models.wrapper import Wrapper, inner


class Scored(Wrapper):
    """A model of labels in which each vote has a score, drawn from `right` or from `wrong`.

    Both are continuous distributions of scipy.stats. Given which votes are right, the scores are
    independent. It has the parameters of `model`, and rules on labels see no change.

    >>> import fusionerr as fe
    >>> from scipy import stats
    >>> model = fe.Scored(fe.Voters(p=0.18, L=64), right=stats.norm(2), wrong=stats.norm())
    >>> round(fe.error("best_score", model), 4), round(fe.error("vote", model), 4)
    (0.0411, 1.0)
    """

    right: Any = dataclasses.field(kw_only=True)
    wrong: Any = dataclasses.field(kw_only=True)

    name = "scored"
    scored = keeps_labels = True
    evidence, source = inner("evidence"), inner("source")

    def check(self) -> None:
        if not (isinstance(self.model, Model) and self.model.outputs == "labels"):
            raise BadType(
                f"model must give labels, as {spelled('fe.Voters')} does, got {self.model!r}"
            )
        if self.model.scored:
            raise BadType(f"model must have no scores of its own, got {self.model}")
        _ = self.distributions

    @cached_property
    def distributions(self) -> tuple[FromScipy, FromScipy]:
        """The distributions of a right vote's score and of a wrong one's."""
        return _read("right", self.right), _read("wrong", self.wrong)

    @property
    def structure(self) -> Hashable:
        return Scored, self.model.structure, *(each.key for each in self.distributions)

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        drawn = self.model.sample(rng, trials)
        right, scores = drawn.outputs == drawn.truth, np.empty(drawn.outputs.shape)
        for distribution, votes in zip(self.distributions, (right, ~right), strict=True):
            scores[votes] = distribution.draw(rng, int(np.count_nonzero(votes)))
        return drawn._replace(scores=scores.clip(-1e300, 1e300))

    def __repr__(self) -> str:
        return "Scored({}, right={}, wrong={})".format(self.model, *self.distributions)


def _read(name: str, given: Any) -> FromScipy:
    try:
        return FromScipy(given)
    except Refusal as refusal:
        raise type(refusal)(str(refusal).replace("distribution", name, 1)) from None
