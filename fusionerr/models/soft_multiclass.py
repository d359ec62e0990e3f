"""Members that report every class's posterior plus noise."""

from collections.abc import Hashable
from operator import attrgetter
from typing import Any, Self

import numpy as np

from fusionerr.arguments.parameters import Parameter, as_floats
from fusionerr.exceptions import BadType, BadValue, spelled
from fusionerr.models.base import Model, Sample, as_key
from fusionerr.models.clipped import Clipped
from fusionerr.models.probabilities import distributions, has_symbols
from fusionerr.models.soft import NoiseModel

MOST_CLASSES = 1000
_MOST_SHOWN = 6


def _of_noise(name: str) -> Any:
    return property(attrgetter(f"noise.{name}"))


class SoftMulticlass(Model):
    """For every class, each member reports the posterior plus its own draw of the `noise`.

    Class 0 is right. `noise` is a soft model with p left out, and its parameters are this model's.
    Its `rho` correlates the members within a class. With more than two classes, the minimum and the
    maximum are different rules:

    >>> import fusionerr as fe
    >>> model = fe.SoftMulticlass([0.54, 0.09, 0.37], fe.Normal(sigma=0.4, L=5))
    >>> [round(fe.error(rule, model), 4) for rule in ("minimum", "maximum", "average")]
    [0.3579, 0.3682, 0.2628]
    """

    posteriors: Any
    noise: NoiseModel

    name = "soft_multiclass"
    outputs = "supports"
    alike = True
    complementary = False

    L, sizes, per_trial = _of_noise("L"), _of_noise("sizes"), _of_noise("per_trial")
    defaults, domain = _of_noise("defaults"), _of_noise("domain")

    def __new__(cls, posteriors: Any = None, noise: Any = None) -> Any:
        """A `Clipped` noise gives the same model as `Clipped` around the whole."""
        if isinstance(noise, Clipped):
            return Clipped(cls(posteriors, noise.model))  # type: ignore[arg-type]
        return super().__new__(cls)

    def check(self) -> None:
        vars(self)["posteriors"] = distributions("posteriors", self.posteriors)
        if not 2 <= self.classes <= MOST_CLASSES:
            raise BadValue(
                f"posteriors must cover from 2 to {MOST_CLASSES:,} classes, got {self.classes:,}"
            )
        if not isinstance(self.noise, NoiseModel):
            raise BadType(
                f"noise must be a noise such as {spelled('fe.Normal')}, got {self.noise!r}"
            )
        if self.noise.parameters["p"] is not None:
            raise BadValue(f"noise must leave out p, which the posteriors give, got {self.noise}")

    @property
    def classes(self) -> int:
        return len(self.posteriors)

    @property
    def bounded(self) -> bool:
        if has_symbols(self.posteriors):
            return False
        ends = self.posteriors.min(), self.posteriors.max()
        return all(self.noise.substitute(p=end).bounded for end in ends)

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {name: value for name, value in self.noise.parameters.items() if name != "p"}

    @property
    def lineage(self) -> tuple[type[Model], ...]:
        return type(self), *self.noise.lineage

    @property
    def title(self) -> str:
        if self.classes > _MOST_SHOWN or has_symbols(self.posteriors):
            return f"{self.noise.title} on {self.classes:,} classes"
        return f"{self.noise.title} on ({', '.join(f'{float(p):.3g}' for p in self.posteriors)})"

    @property
    def structure(self) -> Hashable:
        return type(self), as_key(self.posteriors), self.noise.structure

    def replace(self, **values: Parameter) -> Self:
        data = {name: values.pop(name, vars(self)[name]) for name in self._data_names}
        if unknown := values.keys() - self.parameters.keys():
            known = ", ".join(self.parameters)
            raise BadType(f"{self.family} has no {min(unknown)}; its parameters: {known}")
        return type(self)(data["posteriors"], data["noise"].replace(**values))

    def substitute(self, **values: Parameter) -> Self:
        return super().substitute(noise=self.noise.substitute(**values))

    def floats(self) -> Self:
        noise = super().floats().noise
        return super().substitute(noise=noise, posteriors=as_floats("posteriors", self.posteriors))

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        # Each class of each trial is a trial of the noise.
        varied = {n: np.repeat(v, self.classes) for n, v in self.parameters.items() if np.ndim(v)}
        noise = self.noise.substitute(p=np.tile(self.posteriors, trials), **varied)
        drawn = noise.sample(rng, trials * self.classes).outputs
        return Sample(drawn.reshape(self.L, trials, self.classes))
