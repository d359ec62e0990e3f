"""Members that report every class's posterior plus noise."""

from typing import Any, ClassVar

import numpy as np

from fusionerr.exceptions import BadType, BadValue, spelled
from fusionerr.models.base import Sample
from fusionerr.models.clipped import Clipped
from fusionerr.models.probabilities import distributions, has_symbols, in_title
from fusionerr.models.soft import NoiseModel
from fusionerr.models.wrapper import Nested

MOST_CLASSES = 1000


class SoftMulticlass(Nested):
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
    lists: ClassVar = {"posteriors": distributions}
    inner_field, supplied = "noise", ("p",)
    model = property(lambda self: self.noise)

    def __new__(cls, posteriors: Any = None, noise: Any = None) -> Any:
        """A `Clipped` noise gives the same model as `Clipped` around the whole."""
        if isinstance(noise, Clipped):
            return Clipped(cls(posteriors, noise.model))  # type: ignore[arg-type]
        return super().__new__(cls)

    def check(self) -> None:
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
    def title(self) -> str:
        return f"{self.noise.title} on {in_title(self.posteriors) or f'{self.classes:,} classes'}"

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        # Each class of each trial is a trial of the noise.
        varied = {name: values.repeat(self.classes) for name, values in self.arrays.items()}
        noise = self.noise.substitute(p=np.tile(self.posteriors, trials), **varied)
        drawn = noise.sample(rng, trials * self.classes).outputs
        return Sample(drawn.reshape(self.L, trials, self.classes))
