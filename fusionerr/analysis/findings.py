"""The parts of a report, each computed when first wanted."""

from functools import cached_property
from typing import Any

from fusionerr.analysis import consensus, fusers, theory, verdict
from fusionerr.analysis.diversity import diversity
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.folds import Folds
from fusionerr.analysis.growth import Growth
from fusionerr.analysis.interval import Interval, steady_mean
from fusionerr.analysis.paired import CROSS_VALIDATION, Tried
from fusionerr.analysis.savings import stopping_rules
from fusionerr.analysis.selection import Choice, Selector
from fusionerr.analysis.soft_model import soft_model
from fusionerr.analysis.subsets import Subsets
from fusionerr.analysis.suspects import harmful_members
from fusionerr.analysis.tally import Tally, count_votes
from fusionerr.analysis.vote_model import QUICK_SIZE, is_two_way, predicted, vote_model
from fusionerr.arguments.ties import Ties
from fusionerr.models.base import Model

COUNTING_RULES = ("single", "vote", "majority", "oracle")


class Findings:
    """A part that the ensemble cannot have raises `DoesNotApply`. It goes by its JSON key."""

    def __init__(self, ensemble: Ensemble, ties: Ties) -> None:
        self.ensemble, self.ties = ensemble, ties

    @cached_property
    def counts(self) -> Tally:
        """The tally, be there a truth or not. Without one, every cast vote is among the wrong."""
        return count_votes(self.ensemble)

    @property
    def tally(self) -> Tally:
        if not self.ensemble.is_judged:
            raise DoesNotApply("without a truth no error can be measured")
        return self.counts

    @cached_property
    def folds(self) -> Folds:
        return Folds(self.tally)

    @cached_property
    def growth(self) -> Growth:
        return Growth(self.tally, self.ties)

    @cached_property
    def subsets(self) -> Subsets:
        return Subsets(self.tally.ensemble, self.ties)

    @cached_property
    def fused(self) -> dict[Ties, fusers.Losses]:
        """The soft rules and the score rules, by treatment of ties."""
        soft = fusers.soft_losses(self.tally.ensemble)
        return {ties: soft[ties] | self.subsets.score_losses[ties] for ties in soft}

    def errors_under(self, ties: Ties) -> dict[str, float]:
        counted = {rule: self.tally.error_of(rule, ties) for rule in COUNTING_RULES[1:]}
        fused = {rule: steady_mean(losses) for rule, losses in self.fused[ties].items()}
        return {"single": self.tally.error, **counted, **fused}

    @cached_property
    def errors(self) -> dict[str, float]:
        return self.errors_under(self.ties)

    @cached_property
    def fixed(self) -> dict[str, Tried]:
        """The rules of `errors`, item by item."""
        counted = {rule: self.tally.losses(rule, self.ties) for rule in COUNTING_RULES[1:]}
        others = {rule: Tried(losses) for rule, losses in (counted | self.fused[self.ties]).items()}
        return {"single": verdict.average_member(self.tally), **others}

    @cached_property
    def trained(self) -> dict[str, Tried]:
        fusers.check_trainable(self.tally)
        losses = fusers.trained_losses(self.tally, self.folds, self.ties)
        return {name: Tried(each, CROSS_VALIDATION) for name, each in losses.items()}

    @property
    def combiners(self) -> dict[str, float]:
        return {name: tried.error for name, tried in self.trained.items()}

    @cached_property
    def selector(self) -> Selector:
        verdict.check_rankable(self.tally)
        return Selector(self.tally, self.folds, self.ties)

    @cached_property
    def choices(self) -> dict[str, Choice]:
        """The ways to choose members that leave some out."""
        choices = {"few_members": self.selector.few} if self.ensemble.complete else {}
        choices["without_weak"] = self.selector.without_weak
        members = len(self.ensemble.members)
        return {name: choice for name, choice in choices.items() if len(choice.members) < members}

    @cached_property
    def choice(self) -> Choice:
        """The best of those, or all members."""
        choices = self.choices
        everyone = Choice([*range(len(self.ensemble.members))], self.fixed["vote"])
        return min([everyone, *choices.values()], key=lambda choice: choice.tried.error)

    @cached_property
    def harmful(self) -> list[dict[str, Any]]:
        return harmful_members(self.selector, self.fixed["vote"].losses)

    @cached_property
    def stopping(self) -> list[dict[str, Any]]:
        return stopping_rules(self.counts, self.ties)

    @cached_property
    def agreement(self) -> dict[str, float]:
        return consensus.agreement(self.counts)

    @cached_property
    def ranking(self) -> list[dict[str, Any]]:
        return consensus.ranking(self.counts)

    @cached_property
    def independent(self) -> dict[str, float]:
        return theory.independent(self.tally, self.ties)

    @cached_property
    def dependent(self) -> dict[str, float]:
        return theory.dependent(self.tally, self.ties)

    @cached_property
    def vote_model(self) -> Model:
        return vote_model(self.growth)

    @cached_property
    def soft_model(self) -> Model:
        return soft_model(self.tally.ensemble, self.ties)

    @cached_property
    def model(self) -> dict[str, float]:
        growth = self.growth
        if growth.most > QUICK_SIZE and not is_two_way(self.tally):
            raise DoesNotApply(f"slow with over {QUICK_SIZE} votes on an item; see Report.model")
        return {
            rule: predicted(self.vote_model, growth, rule, [growth.most])[0]
            for rule in COUNTING_RULES
        }

    @cached_property
    def independent_unequal(self) -> dict[str, float]:
        return theory.unequal(self.tally, self.ties)

    @cached_property
    def matan_bounds(self) -> dict[str, float]:
        return theory.matan(self.tally, self.ties)

    @cached_property
    def moment_bounds(self) -> dict[str, float]:
        return theory.moment(self.tally, self.ties)

    @cached_property
    def diversity(self) -> dict[str, Any]:
        return diversity(self.tally)

    @cached_property
    def vote(self) -> Interval:
        return Interval.of_share(self.tally.error_of("vote", self.ties), self.ensemble.N)

    @cached_property
    def average_member(self) -> dict[str, Any]:
        self.tally.check_pairs()
        found = verdict.comparison(self.fixed["single"], self.fixed["vote"].losses)
        return found | {"error": self.tally.error}

    @cached_property
    def best(self) -> Tried:
        verdict.check_rankable(self.tally)
        return verdict.best_member(self.tally, self.folds)

    @cached_property
    def best_member(self) -> dict[str, Any]:
        found = verdict.comparison(self.best, self.fixed["vote"].losses)
        return found | {"per_item": not self.ensemble.complete}
