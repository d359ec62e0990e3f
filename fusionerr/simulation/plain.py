"""Plain Monte Carlo: draw from the model, and score every rule on the same draws."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, ClassVar

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.mixture import Mixture
from fusionerr.models.open_answers import OPEN
from fusionerr.rules.base import Rule
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.labels import Vote
from fusionerr.rules.outputs import Labels, Outputs, Profiles, Truth, TwoClasses
from fusionerr.rules.scores import ScoredLabels
from fusionerr.rules.stopping import StoppingRule
from fusionerr.rules.voting import shortlist
from fusionerr.simulation.estimate import Count
from fusionerr.simulation.rounding import by_rounding


@dataclass(frozen=True)
class Plain:
    """A sampler for fixed rules, under a model with one float for each parameter."""

    rules: tuple[Rule, ...]
    model: Model
    ties: Ties
    #: Whether to look for the trials that rounding decides.
    may_round: bool = False

    #: How many uniform numbers a trial takes. The first settles a tie.
    coins: ClassVar[int] = 1

    @property
    def width(self) -> int:
        """How many numbers one trial takes up."""
        L, classes = self.model.L, self.model.classes
        if self.model.outputs == "labels":
            return L + 2 if classes == OPEN else max(L, classes)
        return L if classes == 2 else L * classes

    def run(self, rng: np.random.Generator, trials: int) -> list[Count]:
        """Each rule's errors in one block of trials."""
        parts = [self._counts(part, rng, n) for part, n in self.parts(rng, trials)]
        return [reduce(add, counts) for counts in zip(*parts, strict=True)]

    def parts(self, rng: np.random.Generator, trials: int) -> list[tuple[Model, int]]:
        """The models that share out the trials. A mixture's profiles may differ in their width."""
        model = self.model
        if model.outputs == "supports" and not model.complementary and Mixture in model.lineage:
            return model.parts(rng, trials)
        return [(model, trials)]

    def counted(
        self, rule: Rule, model: Model, outputs: Outputs, errors: np.ndarray, coins: np.ndarray
    ) -> np.ndarray:
        """A mask of the trials that count, given those on which the rule erred."""
        return errors

    def _counts(self, model: Model, rng: np.random.Generator, trials: int) -> list[Count]:
        drawn, truth, scores = model.sample(rng, trials)
        outputs, truth = _as_outputs(model, drawn, truth, trials)
        if scores is not None:
            outputs = ScoredLabels(outputs.codes, outputs.classes, scores.T)
        # The coins are drawn even if no rule has a tie, so that no rule's result depends on the
        # others in the list.
        coins = rng.random((self.coins, trials))
        has_blanks = model.outputs == "labels" and drawn.dtype.kind == "i" and drawn.min() < 0
        all_blank = has_blanks and drawn.max(axis=0) == ABSTAIN
        return [self._count(rule, model, outputs, truth, coins, all_blank) for rule in self.rules]

    def _count(
        self,
        rule: Rule,
        model: Model,
        outputs: Outputs,
        truth: Truth,
        coins: np.ndarray,
        all_blank: Any,
    ) -> Count:
        spared = np.zeros(0, int)
        if isinstance(rule, StoppingRule):
            taken, sizes = rule.taken(outputs)
            loss, spared = Vote().loss(taken, truth, self.ties), outputs.L - sizes
        else:
            loss = rule.loss(outputs, truth, self.ties)
        errors = (loss if loss.dtype == bool else coins[0] < loss) | all_blank
        errors = self.counted(rule, model, outputs, errors, coins)
        rounded = self.may_round and by_rounding(rule, outputs, truth, self.ties, loss)
        sums = np.count_nonzero(errors), np.count_nonzero(rounded), spared.sum(), spared @ spared
        return Count(len(errors), *map(int, sums))


def _as_outputs(
    model: Model, drawn: np.ndarray, truth: Truth, trials: int
) -> tuple[Outputs, Truth]:
    """A sample as the rules take it, if it is what the model says that it gives."""
    shape, soft = (model.L, trials), model.outputs == "supports"
    if not soft and drawn.shape == shape and drawn.dtype.kind in "biu":
        if model.classes == OPEN:
            return _open_labels(drawn, truth)
        return Labels(drawn.T, model.classes), truth
    if soft and drawn.shape == (*shape, model.classes):
        return Profiles(drawn), truth
    if soft and drawn.shape == shape and model.classes == 2 and not np.any(truth):
        return TwoClasses(drawn), truth
    raise BadValue(
        f"{model.family} says that its {model.L} members give {model.outputs} on {model.classes} "
        f"classes, but for {trials} trials it drew {drawn.dtype} of shape {drawn.shape}"
    )


def _open_labels(drawn: np.ndarray, truth: Truth) -> tuple[Labels, Truth]:
    """Answers from an open set. A trial needs a class for each vote, the truth and one unused."""
    classes = len(drawn) + 2
    if max(drawn.max(), np.max(truth)) < classes:
        return Labels(drawn.T, classes), truth
    slots = shortlist(np.column_stack([np.broadcast_to(truth, drawn.shape[1]), drawn.T]))[0]
    return Labels(slots[:, 1:], classes), slots[:, 0]
