"""The base of the models that change what another model's members report."""

from collections.abc import Hashable
from operator import attrgetter
from typing import Any, Self

import numpy as np

from fusionerr.arguments.parameters import Parameter
from fusionerr.models.base import Latent, Model, as_key


def _inner(name: str) -> Any:
    return property(attrgetter(f"model.{name}"))


class Wrapper(Model):
    """A model with the parameters and the traits of `model`, but for those it overrides."""

    model: Model

    L, sizes = _inner("L"), _inner("sizes")
    parameters, defaults = _inner("parameters"), _inner("defaults")
    domain, as_in_book, per_trial = _inner("domain"), _inner("as_in_book"), _inner("per_trial")
    outputs, classes, alike = _inner("outputs"), _inner("classes"), _inner("alike")
    scored, check_of = _inner("scored"), _inner("check_of")
    complementary = _inner("complementary")
    has_priors, prior = _inner("has_priors"), _inner("prior")

    def around(self, model: Model) -> Self:
        """The same wrapper round another model."""
        return Model.substitute(self, model=model)

    @property
    def keeps_labels(self) -> bool:
        """Whether each member votes as it did, so that rules on labels see no change."""
        return False

    @property
    def voters(self) -> Model:
        return self.model.voters if self.keeps_labels else self

    @property
    def latent(self) -> Latent | None:
        inner = self.model.latent
        return inner and inner.inside(self.around)

    @property
    def lineage(self) -> tuple[type[Model], ...]:
        return type(self), *self.model.lineage

    @property
    def title(self) -> str:
        return f"{type(self).__name__} {self.model.title}"

    @property
    def structure(self) -> Hashable:
        own = (as_key(vars(self)[name]) for name in self._data_names[1:])
        return type(self), self.model.structure, *own

    def replace(self, **values: Parameter) -> Self:
        return self.around(self.model.replace(**values))

    def substitute(self, **values: Parameter) -> Self:
        return self.around(self.model.substitute(**values))

    def mirrored(self) -> Self:
        return self.around(self.model.mirrored())

    def of_class(self, truth: int) -> Self:
        return self.around(self.model.of_class(truth))

    def parts(self, rng: np.random.Generator, trials: int) -> list[tuple[Model, int]]:
        return [(self.around(part), n) for part, n in self.model.parts(rng, trials)]

    def floats(self) -> Self:
        return self.around(self.model.floats())
