"""Plain Monte Carlo: draw from the model, and score every rule on the same draws."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model
from fusionerr.models.items import sample_parts
from fusionerr.models.mixture import Mixture
from fusionerr.models.open_answers import OPEN
from fusionerr.models.wrapper import Wrapper
from fusionerr.rules.base import Rule
from fusionerr.rules.coding import ABSTAIN, shortlist
from fusionerr.rules.labels import Vote
from fusionerr.rules.outputs import Labels, Outputs, Profiles, Truth, TwoClasses
from fusionerr.rules.scores import ScoredLabels
from fusionerr.rules.stopping import StoppingRule
from fusionerr.simulation.estimate import Count, added
from fusionerr.simulation.rounding import by_rounding


@dataclass(frozen=True)
class Plain:
    """A sampler for fixed rules, under a model with one float for each parameter."""

    rules: list[Rule]
    model: Model
    ties: Ties
    #: The quantity that is estimated.
    of: str
    #: Whether to look for the trials that rounding decides.
    may_round: bool

    @property
    def width(self) -> int:
        """How many numbers one trial takes up."""
        L, classes = self.model.L, self.model.classes
        if self.model.outputs == "labels":
            return L + 2 if classes == OPEN else max(L, classes)
        return L if classes == 2 else L * classes

    def run(self, rng: np.random.Generator, trials: int) -> list[Count]:
        """Each rule's errors in one block of trials."""
        model, by_posteriors = self.model, self.of in ("misclassification", "added_error")
        profiles = model.outputs == "supports" and not model.complementary
        split = by_posteriors or (profiles and Mixture in model.lineage)
        # One array holds the profiles of the parts that have the same number of classes.
        groups = defaultdict(list)
        for place, (part, n) in enumerate(model.parts(rng, trials) if split else [(model, trials)]):
            groups[place if by_posteriors else part.classes].append((part, n))
        return reduce(
            added, [[*self._counts(each, rng, by_posteriors)] for each in groups.values()]
        )

    def _counts(
        self, parts: list[tuple[Model, int]], rng: np.random.Generator, by_posteriors: bool
    ) -> Iterator[Count]:
        model, trials = parts[0][0], sum(n for _, n in parts)
        drawn, truth, scores = sample_parts(parts, rng)
        outputs, truth = _as_outputs(model, drawn, truth, trials)
        if scores is not None:
            outputs = ScoredLabels(outputs.codes, outputs.classes, scores.T)
        # The first coin settles a tie. It is drawn even if no rule has one, so that no rule's
        # result depends on the others in the list.
        coins = rng.random((1 + by_posteriors, trials))
        has_blanks = model.outputs == "labels" and drawn.dtype.kind == "i" and drawn.min() < 0
        all_blank = has_blanks and drawn.max(axis=0) == ABSTAIN
        for rule in self.rules:
            if isinstance(rule, StoppingRule):
                taken, sizes = rule.taken(outputs)
                loss, spared = Vote().loss(taken, truth, self.ties), outputs.L - sizes
            else:
                loss, spared = rule.loss(outputs, truth, self.ties), np.zeros(0, int)
            errors = (loss if loss.dtype == bool else coins[0] < loss) | all_blank
            if by_posteriors:
                errors = _missed(rule, model, outputs, errors, coins, self.of)
            rounded = self.may_round and by_rounding(rule, outputs, truth, self.ties, loss)
            sums = *map(np.count_nonzero, (errors, rounded)), spared.sum(), spared @ spared
            yield Count(trials, *map(int, sums))


def _missed(
    rule: Rule, model: Model, outputs: Outputs, errors: np.ndarray, coins: np.ndarray, of: str
) -> np.ndarray:
    """A mask of the trials that count towards the misclassification, or the added error.

    An error is to leave class 0. Here the item's own posteriors say what the class chosen costs,
    and a coin makes that cost a hit or a miss, so that the count has an exact interval.
    """
    while isinstance(model, Wrapper):
        model = model.model
    if model.classes == 2 and "p" in model.parameters:
        p = model.parameters["p"]
        best, chosen = np.maximum(p, 1 - p), np.where(errors, 1 - p, p)
    elif (posteriors := getattr(model, "posteriors", None)) is None or rule.may_refuse:
        raise BadValue(f"{rule} under {model} does not choose a class of known posterior")
    else:
        best, chosen = posteriors.max(), posteriors[rule.decide(outputs, coins[0])]
    return coins[1] < (best if of == "added_error" else 1) - chosen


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
    slots = shortlist(np.column_stack([np.broadcast_to(truth, drawn.shape[1]), drawn.T]))
    return Labels(slots[:, 1:], classes), slots[:, 0]
