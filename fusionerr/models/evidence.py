"""What the optimal combiners know of a label model. Formulas and simulation both start here."""

from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fusionerr.models.base import Model
from fusionerr.special.core.fractions import as_fractions


class Evidence(NamedTuple):
    """The classes' priors (c,), the members' accuracies (L,), and any confusion matrices, exactly.

    The optimal weighted vote (Theorem 4.2) is naive Bayes for members that spread their errors
    evenly over the wrong classes. So without matrices the two rules are one.
    """

    priors: np.ndarray
    accuracies: np.ndarray
    matrices: Any = None

    @classmethod
    def even(cls, classes: int, accuracies: Any) -> "Evidence":
        """From the accuracies alone, where the classes are equally likely."""
        return cls(np.full(classes, Fraction(1, classes)), as_fractions(np.asarray(accuracies)))

    @classmethod
    def mixed(cls, parts: list["Evidence"], shares: np.ndarray) -> "Evidence":
        """What is seen of the members over all items, where these shares follow each part."""
        priors, accuracies = (shares @ np.array([part[at] for part in parts]) for at in (0, 1))
        if all(part.matrices is None for part in parts):
            return cls(priors, accuracies)
        matrices = (
            part.even_matrices() if part.matrices is None else part.matrices for part in parts
        )
        weights = (share * part.priors[:, None] for share, part in zip(shares, parts, strict=True))
        joint = sum(map(np.multiply, weights, matrices))
        return cls(priors, accuracies, joint / np.where(priors == 0, 1, priors)[:, None])

    def even_matrices(self) -> np.ndarray:
        """The confusion matrices that Theorem 4.2 assumes, as [member, true, said]."""
        right = self.accuracies[:, None, None]
        classes = len(self.priors)
        return np.where(np.eye(classes, dtype=bool), right, (1 - right) / (classes - 1))


# Few are kept, since a million accuracies as fractions take over 100 MB.
@lru_cache(maxsize=2)
def evidence(model: Model) -> Evidence:
    """The evidence of a model whose parameters are single values."""
    return model.evidence()
