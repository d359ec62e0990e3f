"""Finding the trials whose outcome is decided by rounding, so that they are never counted as real.

A density with a pole puts much of its mass within a rounding of one point. Outputs or scores that
differ as real numbers are then equal as floats. A trial is taken to be decided by rounding if its
loss changes when the right class's outputs, or the right votes' scores, move by a few roundings,
or if it pools two outputs that have overflowed. Where only signs or ranks matter, a run with such
trials is repeated on a scale that keeps those.
"""

import math
from typing import Any

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue
from fusionerr.models.base import Model, Sample
from fusionerr.models.scored import Scored
from fusionerr.models.soft import NoiseModel
from fusionerr.models.wrapper import Wrapper
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import LabelRule
from fusionerr.rules.outputs import Outputs, Profiles, Truth, TwoClasses
from fusionerr.rules.scores import BestScore, ScoredLabels, ScoreRule
from fusionerr.rules.soft import Pool
from fusionerr.rules.winners import slack
from fusionerr.simulation.estimate import Count

# Outputs nearer to one half than this tie by rounding, and sums of farther ones overflow.
_NEAREST, _FARTHEST = 1e-10, 1e280
# A pilot sample that reaches this far is a sign that longer runs will overflow.
_HEAVY_TAIL = 1e100
_PILOT = 2**13
# Outputs move by this many times the tolerance within which a rule finds a tie.
_STEPS = 16


def may_round(model: Model) -> bool:
    """Whether each trial must be checked: there are scores, or a pilot sample is extreme.

    A soft model is refused if floats cannot even fuse its usual outputs.
    """
    if model.outputs != "supports":
        return model.scored
    rng = np.random.default_rng(0)
    with np.errstate(over="ignore", invalid="ignore"):
        parts = model.floats().parts(rng, math.ceil(_PILOT / model.L))
        drawn = np.concatenate([part.sample(rng, n).outputs.ravel() for part, n in parts])
    drawn = np.sort(drawn[:: max(len(drawn) // _PILOT, 1)])
    distances = np.abs(drawn - 0.5)
    usual = np.median(distances)
    if not _NEAREST <= usual <= _FARTHEST:
        raise BadValue(
            f"outputs must usually lie between {_NEAREST:g} and {_FARTHEST:g} from one half to be "
            f"simulated, and those of {model} lie {usual:.0e} from it; formulas have no such limit"
        )
    if np.any((distances > 0) & (distances < _NEAREST) | (distances > _HEAVY_TAIL)):
        return True
    # Equal outputs may be a real atom, as under `Clipped`. A pole also has very close ones.
    gaps, spread = np.diff(drawn), np.ptp(np.quantile(drawn, [0.1, 0.9]))
    return bool(np.any((gaps > slack(4, 1)) & (gaps < _NEAREST * spread)))


def by_rounding(
    rule: Rule, outputs: Outputs, truth: Truth, ties: Ties, loss: np.ndarray
) -> np.ndarray:
    """A mask of the trials whose `loss` changes when the outputs move slightly against it."""
    step = np.where(loss > 0, _STEPS, -_STEPS) * slack(1.0, outputs.L)
    truth, overflows = np.reshape(truth, (-1, 1)), np.zeros(len(loss), bool)
    if isinstance(outputs, TwoClasses):
        overflows = np.minimum(-outputs.first.min(axis=0), outputs.first.max(axis=0)) > _FARTHEST
        outputs = TwoClasses(_moved(outputs.first, step))
    elif isinstance(outputs, Profiles):
        overflows = (abs(outputs.supports) > _FARTHEST).sum(axis=(0, 2)) > 1
        right = np.arange(outputs.classes) == truth
        outputs = Profiles(_moved(outputs.supports, step[:, None] * right))
    elif isinstance(outputs, ScoredLabels) and isinstance(rule, ScoreRule):
        # A score's rounding is relative, and grows with L only where scores are added up.
        moves = step[:, None] * (outputs.codes == truth) / (1 if rule.adds else outputs.L + 3)
        moves *= abs(outputs.scores) + 1e-300
        outputs = ScoredLabels(outputs.codes, outputs.classes, outputs.scores + moves)
    else:
        return overflows
    moved = rule.loss(outputs, truth[:, 0] if len(truth) > 1 else truth.item(), ties)
    return (moved != loss) | (overflows & isinstance(rule, Pool))


def _moved(supports: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Supports of exactly 0 or 1 stay, since clipping makes real ties there. None leaves [0, 1]."""
    moved = np.where((supports == 0) | (supports == 1), supports, supports + step)
    return np.where((supports > 0) & (supports < 1), np.clip(moved, 0, 1), moved)


def check_rounding(rule: Rule, model: Model, count: Count) -> None:
    """Refuse a run in which rounding could move the count by a quarter of its standard error."""
    if 16 * count.rounded**2 > min(count.errors, count.trials - count.errors):
        what = "scores" if model.scored else "outputs"
        advice = "take their logits or logarithms" if model.scored else "use its formula"
        raise BadValue(
            f"rounding decides {count.rounded:,} of {count.trials:,} trials of {rule} under "
            f"{model}, whose {what} floats cannot tell apart; {advice}"
        )


def sharper(rule: Rule, model: Model) -> Model | None:
    """Members on whom the rule decides the same, drawn on a scale that rounds less, if any."""
    if isinstance(model, NoiseModel) and isinstance(rule, LabelRule):
        return _Sides(model)
    if isinstance(model, Scored) and isinstance(rule, BestScore):
        right, wrong = model.distributions
        if right.shapes and wrong.shapes and right.ends == wrong.ends:
            return _Logits(model)
    return None


class _Sides(Wrapper):
    """A noise's members, who report only on which side of one half they are, where that is sure."""

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        noise: Any = self.model
        edge = (0.5 - noise.location) / noise.spread
        leads = noise.draw(rng, (self.L, trials)) - edge
        return Sample(0.5 + np.sign(leads) * (abs(leads) > 1e-12 * abs(edge)) / 4)


class _Logits(Wrapper):
    """Votes with the logits of their beta scores, each a difference of two log-gamma variables."""

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        from scipy.stats import loggamma

        scored: Any = self.model
        drawn = scored.model.sample(rng, trials)
        right, wrong = (np.array(each.shapes, float) for each in scored.distributions)
        shapes = np.where((drawn.outputs == drawn.truth)[..., None], right, wrong)
        return drawn._replace(scores=loggamma.rvs(shapes, random_state=rng) @ [1, -1])
