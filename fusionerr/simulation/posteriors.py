"""Simulating how often a rule misses the class that an item really has, under a soft model.

The error is about leaving class 0. Here each item's own posteriors say what the class chosen costs,
and one more draw makes that cost a hit or a miss, so that the count has an exact interval.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.wrapper import Wrapper
from fusionerr.rules.base import Rule
from fusionerr.rules.outputs import Outputs
from fusionerr.simulation.plain import Plain


@dataclass(frozen=True)
class ByPosteriors(Plain):
    """A sampler of the misclassification, or of what is `added` to the Bayes error."""

    added: bool = False

    coins = 2

    def parts(self, rng: np.random.Generator, trials: int) -> list[tuple[Model, int]]:
        return self.model.parts(rng, trials)

    def counted(
        self, rule: Rule, model: Model, outputs: Outputs, errors: np.ndarray, coins: np.ndarray
    ) -> np.ndarray:
        while isinstance(model, Wrapper):
            model = model.model
        if model.classes == 2 and "p" in model.parameters:
            p: Any = model.parameters["p"]
            best, chosen = np.maximum(p, 1 - p), np.where(errors, 1 - p, p)
        elif (posteriors := getattr(model, "posteriors", None)) is None or rule.may_refuse:
            raise BadValue(f"{rule} under {model} does not choose a class of known posterior")
        else:
            best, chosen = posteriors.max(), posteriors[rule.decide(outputs, coins[0])]
        return coins[1] < (best if self.added else 1) - chosen
