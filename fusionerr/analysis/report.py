"""The `Report` that `analyze` returns."""

import warnings
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from fusionerr.analysis.comparison.table import Selection
from fusionerr.analysis.curves.sizes import LARGEST
from fusionerr.analysis.curves.stopping import Replay, Replayer
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.fits.mixtures import soft_model
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.prediction.matching import named_rule
from fusionerr.analysis.prediction.predictor import Predictions, predict
from fusionerr.analysis.reading.source import read_new
from fusionerr.analysis.summary import Analysis, Summary
from fusionerr.analysis.tally import COUNTING_RULES
from fusionerr.analysis.text.rendering import as_html, as_text
from fusionerr.analysis.text.sections import sections
from fusionerr.arguments import parameters as checks
from fusionerr.arguments.ties import Ties
from fusionerr.exceptions import BadValue, spelled
from fusionerr.models.base import Model
from fusionerr.rules.catalog import RuleLike, as_rule
from fusionerr.rules.labels import Vote
from fusionerr.rules.stopping import StoppingRule
from fusionerr.simulation.seeds import as_seed


class Report:
    """What `analyze` found. Print it, or ask for its parts; each is computed when first wanted.

    >>> import fusionerr as fe
    >>> report = fe.analyze([["a", "a", "a", "b", "b", "c"]], ["a"])
    >>> [round(report.curve(L).error, 2) for L in range(1, 7)]
    [0.5, 0.5, 0.4, 0.3, 0.25, 0.0]
    """

    def __init__(self, ensemble: Ensemble, ties: Ties) -> None:
        self._ensemble, self._ties = ensemble, ties

    def __reduce__(self) -> tuple[Any, ...]:
        return Report, (self._ensemble, self._ties)

    @cached_property
    def _analysis(self) -> Analysis:
        return Analysis(self._ensemble, self._ties)

    @cached_property
    def advice(self) -> str:
        """What to do, in at most three sentences. It advises the rule with the lowest error.

        >>> import fusionerr as fe
        >>> truth, weak = ["a", "b"] * 20, ["a", "b", "a", "a"] * 10
        >>> fe.analyze({"ann": truth, "bob": weak, "cy": weak}, truth).advice
        'Use the best member alone (ann): on held-out items the error falls from 25.0% to 0% ...'
        """
        return Summary(self._analysis)["advice"]

    @property
    def items(self) -> int:
        """The number of items that are reported on: those with votes, and a truth if any has."""
        return self._ensemble.N

    @property
    def members(self) -> int:
        """The number of distinct columns, workers or positions."""
        return len(self._ensemble.members)

    @property
    def errors(self) -> dict[str, float]:
        """Each fixed rule's observed error. "single" pools all votes. Empty without a truth."""
        return Summary(self._analysis)["errors"] or {}

    @property
    def independent(self) -> dict[str, float]:
        """The errors predicted for independent members of the pooled accuracy."""
        return Summary(self._analysis)["independent"] or {}

    @property
    def dependent(self) -> dict[str, float]:
        """The same with the pooled correlation too. Empty where that is undefined or negative."""
        return Summary(self._analysis)["dependent"] or {}

    @property
    def model(self) -> Model:
        """A model of the votes on new items like these, at the usual L. Any verb takes it.

        >>> import numpy as np
        >>> import fusionerr as fe
        >>> votes = fe.OpenAnswers(0.5, 0.3, 5, rho=0.2).sample(np.random.default_rng(0), 1000)
        >>> report = fe.analyze(votes.outputs.T, [0] * 1000)
        >>> abs(fe.error("vote", report.model) - report.errors["vote"]) < 0.01
        True
        >>> report.model.L, report.model.replace(L=200).L
        (5, 200)
        """
        return self._judged.vote_model()

    @cached_property
    def soft_model(self) -> Model:
        """The same for decision profiles, fitted to the average. Labels raise `ValueError`.

        >>> import numpy as np
        >>> import fusionerr as fe
        >>> first = np.random.default_rng(0).uniform(0.2, 1, (1000, 9))
        >>> report = fe.analyze(np.stack([first, 1 - first], axis=2), [0] * 1000, classes=[0, 1])
        >>> abs(fe.error("average", report.soft_model) - report.errors["average"]) < 0.015
        True
        """
        return soft_model(self._judged.curves)

    @property
    def combiners(self) -> dict[str, float]:
        """The trained combiners' cross-validated errors. Empty where none can be trained."""
        try:
            return {name: row.error for name, row in self._judged.comparison.trained(True).items()}
        except DoesNotApply:
            return {}

    @property
    def diversity(self) -> dict[str, Any]:
        """Correlation, Q, disagreement and double fault. Empty with one item or one member."""
        return Summary(self._analysis)["diversity"] or {}

    @cached_property
    def verdict(self) -> str:
        """The vote against the average member and the best one, in a sentence."""
        return Summary(self._judged)["verdict"]["text"]

    def curve(self, L: int, rule: str = "vote") -> Interval:
        """The mean error of all sub-ensembles of L votes, as `error`, `low` and `high`.

        `rule` is any of those in `errors`. An item with fewer votes uses them all. The three
        numbers are equal unless the mean had to be sampled.
        """
        curves = self._judged.curves
        rules = (*COUNTING_RULES, *curves.fusing_rules)
        if not (isinstance(rule, str) and rule in rules):
            known = ", ".join(map(repr, rules))
            raise BadValue(
                f"rule must be one of {known}, got {rule!r}; soft rules need decision profiles, "
                "score rules need scores= (and a sum needs positive ones), and a stopping rule "
                "goes to replay"
            )
        return curves.measured(self._in_hand(L, "forecast(L) goes beyond them"), rule)

    def select(self, size: int | None = None) -> Selection:
        """The `members` to keep, with the `error`, `low` and `high` of their vote on other items.

        Without a `size` they are as few as will do, or all if leaving some out gains nothing.
        `analyze` takes them as `keep`.

        >>> import numpy as np
        >>> import fusionerr as fe
        >>> right = np.random.default_rng(0).random((2000, 5)) < [0.9, 0.5, 0.9, 0.5, 0.9]
        >>> chosen = fe.analyze(right, [True] * 2000).select()
        >>> sorted(chosen.members), round(chosen.error, 2)
        (['0', '2', '4'], 0.03)
        """
        if size is not None and (size := checks.count("size", size)) > self.members:
            raise BadValue(f"size must be at most the {self.members:,} members, got {size:,}")
        try:
            return self._judged.comparison.select(size)
        except DoesNotApply as reason:
            raise DoesNotApply(f"there are no members to choose: {reason}") from None

    def replay(self, rule: RuleLike, *, L: int | None = None) -> Replay:
        """A stopping rule, or "vote", on random orders of each item's votes, up to L of them.

        It gives the mean `error`, `size` and `cost`, the `disagreement` with the vote of all, and
        the `sampling_error` of the first, which is at most 0.0005. It is the same in every run.

        >>> import fusionerr as fe
        >>> report = fe.analyze([["a", "a", "a", "b"]], ["a"], costs=[[10, 10, 10, 50]])
        >>> replay = report.replay(fe.FirstToLead(2))
        >>> replay.error, round(replay.size, 1), round(replay.cost, -1)
        (0.0, 3.0, 50.0)
        """
        if not isinstance(rule := as_rule(rule), StoppingRule | Vote):
            raise BadValue(
                f"rule must be a stopping rule such as fe.FirstToLead(3), or 'vote', got {rule}; "
                "curve(L, rule) takes the fixed rules"
            )
        tally = self._analysis.tally
        L = tally.most if L is None else self._in_hand(L, "leave it out to take them all")
        return Replayer(tally, rule if isinstance(rule, StoppingRule) else None, L).replay

    def forecast(self, L: int) -> Interval:
        """The vote's error on these items with L votes each, as `error`, `low` and `high`.

        The 95% range spans what the votes in hand cannot rule out. Up to those it is `curve`.
        """
        return self._judged.curves.forecast(checks.count("L", L, LARGEST))

    def required_size(self, *, error: float) -> int:
        """The fewest members, measured or forecast, whose vote has at most this error.

        Raises `Unreachable`, with the `floor`, where no number is forecast to.
        """
        return self._judged.curves.required_size(_target("error", error))

    def predict(
        self,
        new: Any = None,
        *,
        max_error: float | None = None,
        rule: RuleLike | None = None,
        seed: Any = None,
        scores: Any = None,
    ) -> Predictions:
        """Each new `item`'s `answer`, with the calibrated `confidence` that it is right.

        `new` is read as the report's items were, with its `scores` if those were an array. Left
        out, it is the report's items that have no truth. `rule` is a rule or a name in the report's
        table, by default the advised one, and `seed` draws the ties. With `max_error`, answers are
        None below the confidence at which at most that share is wrong, with about 95% confidence.

        >>> import numpy as np
        >>> import fusionerr as fe
        >>> truth = np.arange(2000) % 2
        >>> wrong = np.random.default_rng(0).random((2000, 5)) < 0.2
        >>> report = fe.analyze(truth[:, None] ^ wrong, truth)
        >>> found = report.predict([[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]], max_error=0.02)
        >>> found.answer.tolist(), found.confidence.round(1).tolist()
        ([1, None], [1.0, 0.8])
        """
        pilot, rng = self._ensemble, np.random.default_rng(as_seed(seed))
        if max_error is not None:
            if not 0 < (max_error := _target("max_error", max_error)) < 1:
                raise BadValue(f"max_error must be above 0 and below 1, got {max_error:g}")
            if not pilot.is_judged:
                raise BadValue("an error can be bounded only where some items have a truth")
        if new is None:
            items = pilot.without_truth if pilot.is_judged else pilot
        else:
            assert pilot.plan is not None
            items = read_new(new, pilot.plan, scores=scores)
            for warning in items.notes.warnings:
                warnings.warn(warning, stacklevel=2)
        if items is None:
            raise BadValue(
                "every item has a truth, so none is left to answer; "
                f"give new items, as in {spelled('report.predict(new)')}"
            )
        rule = named_rule(Summary(self._analysis).rule if rule is None else rule)
        return predict(self._analysis.comparison, items, rule, max_error, rng)

    def to_dict(
        self,
        *,
        L: Iterable[int] | None = None,
        target: float | None = None,
        lost: int = 10,
        combiners: bool | None = None,
    ) -> dict[str, Any]:
        """The whole report as plain data, as `--format json` prints it.

        `L` lists the curve's sizes, `target` is an error to find the members for, and `lost` is
        the number of lost items to list. By default `combiners` are trained, and members chosen,
        unless that is slow.
        """
        return self._summary(L, target, lost, combiners).whole()

    def _summary(self, L: Any, target: Any, lost: int, combiners: bool | None) -> Summary:
        if L is not None:
            L = sorted({checks.count("L", n, LARGEST) for n in (L if np.iterable(L) else [L])})
        if target is not None:
            target = _target("target", target)
            if not self._ensemble.is_judged:
                raise BadValue("a target needs a truth, without which no error can be measured")
        return Summary(self._analysis, L, target, checks.count("lost", lost), combiners)

    def __repr__(self) -> str:
        return as_text(sections(Summary(self._analysis).whole(False), brief=True, detailed=False))

    def __format__(self, style: str) -> str:
        """`f"{report:details}"` is what `--details` prints."""
        if style != "details":
            return format(repr(self), style)
        return as_text(sections(self.to_dict(lost=3), brief=True))

    def _repr_html_(self) -> str:
        return as_html(sections(self.to_dict(lost=5), label_width=60), level=4)

    def _in_hand(self, L: int, way: str) -> int:
        L, most = checks.count("L", L), self._analysis.tally.most
        if most < L:
            raise BadValue(f"L must be at most the {most} votes in hand, got {L}; {way}")
        return L

    @property
    def _judged(self) -> Analysis:
        """The analysis, for whatever measures an error."""
        if not self._ensemble.is_judged:
            raise DoesNotApply("without a truth no error can be measured")
        return self._analysis


def _target(name: str, error: float) -> float:
    return float(checks.probability(name, checks.number(name, error)))
