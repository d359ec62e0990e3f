"""Equal, independent voters with many classes to choose from."""

from typing import Any, ClassVar

import numpy as np
from sympy import Expr, sympify

from fusionerr.arguments.parameters import Parameter
from fusionerr.exceptions import BadValue
from fusionerr.models.base import IID, Sample
from fusionerr.models.evidence import Evidence
from fusionerr.models.probabilities import distributions, draw, in_title, normalized


class Multiclass(IID):
    """Each of L independent votes falls on class j with probability `shares[j]`. Class 0 is right.

    It describes repeated samples of a language model on one question. The plurality vote can win
    although most votes are wrong:

    >>> import fusionerr as fe
    >>> model = fe.Multiclass([0.4, 0.2, 0.2, 0.2], L=51)
    >>> round(fe.error("vote", model), 3), round(fe.error("majority", model), 3)
    (0.072, 0.926)
    """

    shares: Any
    L: Parameter = None

    name = "multiclass"
    outputs = "labels"
    lists: ClassVar = {"shares": distributions}

    def check(self) -> None:
        if len(self.shares) < 2:
            raise BadValue(f"shares must cover 2 classes or more, got {self.shares.tolist()}")

    @property
    def classes(self) -> int:
        return len(self.shares)

    @property
    def wrong(self) -> Expr:
        return 1 - sympify(normalized(self.shares)[0])

    @property
    def title(self) -> str:
        return super().title + in_title(self.shares)

    def evidence(self) -> Evidence:
        return Evidence.even(self.classes, normalized(self.shares)[:1].repeat(self.L))

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        return Sample(draw(rng, self.shares, (self.L, trials)))
