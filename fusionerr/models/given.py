"""The items of one true class, which is what `given=` asks about."""

from numbers import Integral
from typing import Any

import numpy as np
from sympy import Eq, Expr, Min, Piecewise, S, oo

from fusionerr.exceptions import BadValue, Unstated, spelled
from fusionerr.models.base import Formula, Latent, Model, Sample, check_model
from fusionerr.models.items import Items, gathered
from fusionerr.models.wrapper import Wrapper, inner

# Where a class is sought among drawn items, at least one in this many must belong to it.
_RAREST = 1000


class Given(Wrapper):
    """The members of `model` on items of the class `truth`. A trained rule still sees them all."""

    truth: int

    evidence, family, parts = inner("evidence"), inner("family"), Model.parts
    title = property(lambda self: f"{self.model.title} on class {self.truth}")
    voters = property(lambda self: self.around(self.model.voters))

    @property
    def varied(self) -> Latent | None:
        """What else tells one item from another, such as a mixture's component."""
        latent = self.model.latent
        return None if isinstance(latent, TrueClass) else latent

    @property
    def latent(self) -> Latent:
        if self.varied:
            return ItemOfClass(self)
        return Items(self.model.of_class(self.truth), weights=np.ones(1))

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        if not self.varied:
            return self.model.of_class(self.truth).sample(rng, trials)
        kept: list[Sample] = []
        while (found := sum(part.outputs.shape[1] for part in kept)) < trials:
            if len(kept) * trials > _RAREST * (found + 30):
                raise BadValue(f"too few items are of the class to simulate {self}")
            drawn = self.model.sample(rng, trials)
            of_class = np.broadcast_to(drawn.truth, trials) == self.truth
            kept.append(gathered([drawn], np.flatnonzero(of_class)))
        return gathered(kept, np.arange(trials))

    def __repr__(self) -> str:
        return f"{self.model!r} on class {self.truth}"


class TrueClass(Latent):
    """The class that an item belongs to."""

    over_items = True

    @property
    def models(self) -> list[Model]:
        return [self.wrap(self.model.of_class(c)) for c in range(self.model.classes)]

    def mean(self, formula: Formula, of_one: Formula) -> Expr:
        return sum(self.model.prior(c) * formula(part) for c, part in enumerate(self.models))

    def least(self, formula: Formula) -> Expr:
        parts = enumerate(map(formula, self.models))
        possible = (Piecewise((oo, Eq(self.model.prior(c), 0)), (e, True)) for c, e in parts)
        return Min(*possible, evaluate=False)


class ItemOfClass(Latent):
    """Which item of the given class is drawn. By Bayes' rule, each counts by its prior for it."""

    model: Any
    over_items = True
    obstacle = property(lambda self: self.model.varied.obstacle)

    @property
    def models(self) -> list[Model]:
        return [*map(self.model.around, self.model.varied.models)]

    def mean(self, formula: Formula, of_one: Formula) -> Expr:
        if (share := _with_class(self.model, lambda _: S.One)) == 0:
            raise BadValue(f"no item of {self.model.model} is of class {self.model.truth}")
        return _with_class(self.model, formula) / share

    def least(self, formula: Formula) -> Expr:
        raise Unstated("no formula for the exponent of one class where items differ")


def _with_class(model: Given, formula: Formula) -> Expr:
    """The mean over all items of the formula, which counts as 0 on items of another class."""

    def of_part(part: Model) -> Expr:
        return _with_class(model.around(part), formula)

    if varied := model.varied:
        return varied.mean(of_part, of_part)
    return model.model.prior(model.truth) * formula(model)


def on_class(model: Model, given: Any) -> Model:
    """The model that a verb works with: on items of the class `given`, or with None on all."""
    if given is None:
        return model
    check_model(model)
    if not model.has_priors:
        raise BadValue(
            f"{spelled('given=')} needs a model whose items are of several classes, such as "
            f"{spelled('fe.Detectors')}; under {model.family} one class is always the true one"
        )
    if not (isinstance(given, Integral) and 0 <= int(given) < model.classes):
        raise BadValue(f"given must be a class from 0 to {model.classes - 1}, got {given!r}")
    return Given(model, int(given))
