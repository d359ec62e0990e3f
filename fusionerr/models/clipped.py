"""Soft outputs cut to [0, 1]."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fusionerr.exceptions import BadType, spelled
from fusionerr.models.base import Model, Sample, Source
from fusionerr.models.wrapper import Wrapper, inner


class Clipped(Wrapper):
    """A soft model whose outputs are cut to [0, 1]. It has the parameters of that model.

    Outputs of exactly 0 and 1 then have real probability, and so have ties.

    >>> import fusionerr as fe
    >>> model = fe.Clipped(fe.Uniform(p=0.6, b=1.0, L=8))
    >>> [round(fe.error("minimum", model, ties=ties), 4) for ties in ("correct", "error")]
    [0.0557, 0.8342]
    """

    bounded = True
    # Unless one support is 1 minus the other, two that are cut to 1 would tie.
    keeps_labels = inner("complementary")

    def check(self) -> None:
        if isinstance(self.model, Clipped):
            vars(self)["model"] = self.model.model
        if not (isinstance(self.model, Model) and self.model.outputs == "supports"):
            raise BadType(
                f"model must have soft outputs, as {spelled('fe.Normal')} has, got {self.model!r}"
            )

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        drawn = self.model.sample(rng, trials)
        np.clip(drawn.outputs, 0, 1, out=drawn.outputs)
        return drawn

    def source(self, stretchable: bool) -> Source | None:
        uncut = self.model.source(stretchable=False)
        return uncut and uncut._replace(supports=partial(_cut, uncut.supports))


def _cut(supports: Callable[[np.ndarray], np.ndarray], u: np.ndarray) -> np.ndarray:
    return np.clip(supports(u), 0, 1)
