"""The bases of the models that are built on one other model."""

from collections.abc import Hashable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fusionerr.arguments.parameters import Parameter
from fusionerr.models.base import Latent, Model, as_key


def inner(name: str) -> Any:
    """A property that passes on the inner model's attribute of this name."""
    return property(attrgetter(f"model.{name}"))


class Nested(Model):
    """A model with the parameters of an inner `model`, but for those that it supplies itself."""

    #: The field that holds the inner model, and the names of the parameters that are supplied.
    inner_field: ClassVar[str] = "model"
    supplied: ClassVar[Any] = ()

    L, sizes, per_trial = inner("L"), inner("sizes"), inner("per_trial")
    defaults, domain, check_of = inner("defaults"), inner("domain"), inner("check_of")

    if TYPE_CHECKING:

        @property
        def model(self) -> Any: ...

    def around(self, model: Model) -> Self:
        """The same, with another inner model."""
        return Model.substitute(self, **{self.inner_field: model})

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {name: v for name, v in self.model.parameters.items() if name not in self.supplied}

    @property
    def lineage(self) -> tuple[type[Model], ...]:
        return type(self), *self.model.lineage

    @property
    def structure(self) -> Hashable:
        own = (as_key(vars(self)[name]) for name in self._data_names if name != self.inner_field)
        return type(self), self.model.structure, *own

    def replace(self, **values: Parameter) -> Self:
        if own := {name: values.pop(name) for name in self._data_names if name in values}:
            return type(self)(**self.arguments | own).replace(**values)
        fields = {name for cls in self.lineage for name in cls.__dataclass_fields__}
        self.require_parameters(values.keys() - fields.difference(self.supplied))
        other = self.around(self.model.replace(**values))
        other.check()
        return other

    def substitute(self, **values: Parameter) -> Self:
        return self.around(self.model.substitute(**values))

    def floats(self) -> Self:
        filled = self.model.substitute(**dict.fromkeys(self.supplied, 0))
        return super().floats().around(filled.floats().substitute(**dict.fromkeys(self.supplied)))


class Wrapper(Nested):
    """A model that changes what the members of `model` report, and has its other traits."""

    model: Model

    #: Whether each member votes as it did, so that rules on labels see no change.
    keeps_labels: ClassVar[bool] = False

    outputs, classes, alike = inner("outputs"), inner("classes"), inner("alike")
    scored, complementary = inner("scored"), inner("complementary")
    has_priors, prior = inner("has_priors"), inner("prior")

    @property
    def voters(self) -> Model:
        return self.model.voters if self.keeps_labels else self

    @property
    def latent(self) -> Latent | None:
        latent = self.model.latent
        return latent and latent.inside(self.around)

    @property
    def title(self) -> str:
        return f"{type(self).__name__} {self.model.title}"

    def mirrored(self) -> Self:
        return self.around(self.model.mirrored())

    def of_class(self, truth: int) -> Self:
        return self.around(self.model.of_class(truth))

    def parts(self, rng: np.random.Generator, trials: int) -> list[tuple[Model, int]]:
        return [(self.around(part), n) for part, n in self.model.parts(rng, trials)]
