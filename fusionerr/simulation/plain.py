"""Plain Monte Carlo: draw from the model, and score every rule on the same draws."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.open_answers import OPEN
from fusionerr.rules.base import Rule
from fusionerr.rules.coding import ABSTAIN
from fusionerr.rules.labels import Vote
from fusionerr.rules.outputs import Labels, Outputs, Profiles, Truth, TwoClasses
from fusionerr.rules.scores import ScoredLabels
from fusionerr.rules.stopping import StoppingRule
from fusionerr.rules.voting import shortlist
from fusionerr.simulation.estimate import Count

# Outputs nearer to one half than this tie by rounding, and sums of farther ones overflow.
_NEAREST, _FARTHEST = 1e-10, 1e280


@dataclass(frozen=True)
class Plain:
    """A sampler for fixed rules, under a model with one float for each parameter."""

    rules: tuple[Rule, ...]
    model: Model
    ties: Ties

    @property
    def width(self) -> int:
        """How many numbers one trial takes up."""
        L, classes = self.model.L, self.model.classes
        if self.model.outputs == "labels":
            return L + 2 if classes == OPEN else max(L, classes)
        return L if classes == 2 else L * classes

    def run(self, rng: np.random.Generator, trials: int) -> list[Count]:
        """Each rule's errors in one block of trials."""
        parts = [self._counts(part, rng, n) for part, n in self.model.parts(rng, trials)]
        return [reduce(add, counts) for counts in zip(*parts, strict=True)]

    def _counts(self, model: Model, rng: np.random.Generator, trials: int) -> list[Count]:
        drawn, truth = sample = model.sample(rng, trials)
        outputs, truth = _as_outputs(model, drawn, truth, trials)
        if sample.scores is not None:
            outputs = ScoredLabels(outputs.codes, outputs.classes, sample.scores.T)
        # The coins are drawn even if no rule has a tie, so that no rule's result depends on the
        # others in the list.
        coins = rng.random(trials)
        polls = [_polled(rule, outputs) for rule in self.rules]
        losses = (rule.loss(taken, truth, self.ties) for rule, taken, _ in polls)
        errors = (loss if loss.dtype == bool else coins < loss for loss in losses)
        if model.outputs == "labels" and drawn.dtype.kind == "i" and drawn.min() == ABSTAIN:
            all_blank = drawn.max(axis=0) == ABSTAIN
            errors = (each | all_blank for each in errors)
        return [
            Count(trials, int(np.count_nonzero(each)), *spared)
            for each, (_, _, spared) in zip(errors, polls, strict=True)
        ]


def _polled(rule: Rule, outputs: Outputs) -> tuple[Rule, Outputs, tuple[int, ...]]:
    """The rule that decides, the outputs that it gets, and what `Count` keeps of those spared."""
    if not isinstance(rule, StoppingRule):
        return rule, outputs, ()
    taken, sizes = rule.poll(outputs)
    spared = outputs.L - sizes
    return Vote(), taken, (int(spared.sum()), int(spared @ spared))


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


def check_resolution(model: Model) -> None:
    """Refuse a soft model whose usual outputs floats cannot fuse as real numbers would be."""
    if model.outputs != "supports":
        return
    rng = np.random.default_rng(0)
    part, trials = model.floats().parts(rng, 1 + 63 // model.L)[0]
    with np.errstate(over="ignore"):
        outputs = part.sample(rng, trials).outputs
    usual = np.median(np.abs(outputs - 0.5))
    if not _NEAREST <= usual <= _FARTHEST:
        raise BadValue(
            f"outputs must usually lie between {_NEAREST:g} and {_FARTHEST:g} from one half to be "
            f"simulated, and those of {model} lie {usual:.0e} from it; formulas have no such limit"
        )
