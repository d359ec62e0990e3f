"""Members with normal noise, each with a deviation and a bias of its own."""

from collections.abc import Hashable
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Self

import numpy as np
from sympy import And

from fusionerr.arguments import parameters as allowed
from fusionerr.arguments.parameters import Parameter, is_symbolic, refuse_unless
from fusionerr.exceptions import BadValue, spelled
from fusionerr.models.base import Model, Sample, Source, as_key
from fusionerr.models.noises.normal import Normal
from fusionerr.special.core.arithmetic import objects

#: The most members of a matrix, of the weights of least squares, and of a count of votes.
MOST_MEMBERS = 1001
#: How far rounding may leave a matrix from one of correlations.
_ROUNDING = 1e-9


class UnequalNormal(Model):
    """Member i reports p + `biases[i]` + normal noise with standard deviation `sigmas[i]`.

    `rho` is the correlation between any two members' noise, or the matrix of them.

    >>> import fusionerr as fe
    >>> model = fe.UnequalNormal(0.69, [0.47, 0.39, 0.29])
    >>> round(fe.error("average", model), 4), round(fe.error(fe.WeightedAverage(), model), 4)
    (0.1996, 0.1811)
    """

    p: Parameter = None
    sigmas: Any = None
    _: KW_ONLY
    biases: Any = None
    rho: Parameter = 0

    name = "unequal_normal"
    outputs = "supports"
    classes = 2
    alike, per_trial = False, True

    def __post_init__(self) -> None:
        sigmas = _entries("sigmas", self.sigmas)
        # A fraction below the range of floats counts as 0.
        positive = [is_symbolic(s) or float(s) > 0 for s in sigmas]
        refuse_unless(positive, "sigmas", sigmas, "positive")
        biases = _entries("biases", [0] * len(sigmas) if self.biases is None else self.biases)
        allowed.refuse_unless_each("biases", biases, len(sigmas), "members")
        rho, matrix = allowed.read("rho", self.rho), None
        # A row or a column holds values of the one correlation, as in a plot's grid.
        if np.ndim(rho) == 2 and (min(rho.shape) > 1 or rho.size == len(sigmas) == 1):
            rho, matrix = _correlations(rho, len(sigmas))
        vars(self).update(sigmas=sigmas, biases=biases, rho=rho, matrix=matrix)
        super().__post_init__()
        if matrix is not None:
            vars(self)["rho"] = matrix

    def check(self) -> None:
        self._standard().check()

    @property
    def L(self) -> int:
        return len(self.sigmas)

    @property
    def correlations(self) -> Any:
        """The matrix, or None where one correlation holds for all pairs."""
        return vars(self)["matrix"]

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {"p": self.p} | ({"rho": self.rho} if self.correlations is None else {})

    @property
    def structure(self) -> Hashable:
        return super().structure, as_key(self.correlations)

    @property
    def domain(self) -> Any:
        one = self._standard().domain if self.correlations is None else True
        return And(super().domain, one, *(s > 0 for s in self.sigmas if is_symbolic(s)))

    def _standard(self) -> Normal:
        """The noise before each member scales it, or before the matrix mixes it."""
        return Normal().substitute(L=self.L, rho=self.parameters.get("rho", 0))

    def mirrored(self) -> Self:
        return self.substitute(p=1 - self.p, biases=-self.biases)

    def floats(self) -> Self:
        data = {name: allowed.as_floats(name, vars(self)[name]) for name in self._data_names}
        if self.correlations is not None:
            values, vectors = np.linalg.eigh(self.correlations.astype(float))
            data["mixing"] = vectors * np.sqrt(np.where(values > 1e-14, values, 0))
        return super().floats().substitute(**data)

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        noise = self._standard().draw(rng, (self.L, trials))
        if self.correlations is not None:
            noise = vars(self)["mixing"] @ noise
        return Sample(self._reported(noise))

    def _reported(self, noise: np.ndarray) -> np.ndarray:
        return self.p + self.biases[:, None] + self.sigmas[:, None] * noise

    def source(self, stretchable: bool) -> Source:
        if self.correlations is not None or self.rho < 0:
            # An output would then not rise with each of the numbers.
            raise BadValue(
                f"{spelled('rare=True')} takes UnequalNormal with one rho that is not negative; "
                "use more trials instead"
            )
        model = self.floats()
        noise = model._standard().substitute(p=0, sigma=1).source(stretchable)
        marks = list(zip(model.sigmas.tolist(), model.biases.tolist(), strict=True))
        return Source(partial(model._through, noise), marks, noise.shared)

    def _through(self, noise: Source, u: np.ndarray) -> np.ndarray:
        return self._reported(noise.supports(u))

    def least_squares(self) -> np.ndarray:
        """The weights that sum to 1 and have the least mean squared error, in floats."""
        system, scale = self.normal_equations()
        return (scale * np.linalg.pinv(system, 1e-14)[-1] * scale[-1])[:-1]

    def normal_equations(self) -> tuple[np.ndarray, np.ndarray]:
        """Lagrange's equations for `least_squares`, and the scale that equilibrates them."""
        if self.L > MOST_MEMBERS:
            raise BadValue(
                f"L must be at most {MOST_MEMBERS:,} for WeightedAverage(), got {self.L:,}; "
                "give the weights"
            )
        model = self.substitute(p=0).floats()
        matrix = np.full((self.L, self.L), model.rho, float)
        np.fill_diagonal(matrix, 1)
        sizes = np.hypot(model.sigmas, model.biases)
        sigmas, biases, total = model.sigmas / sizes, model.biases / sizes, sizes.min() / sizes
        squares = matrix * np.outer(sigmas, sigmas) + np.outer(biases, biases)
        return np.block([[squares, total[:, None]], [total, 0]]), np.append(1 / sizes, sizes.min())

    @property
    def arguments(self) -> dict[str, Any]:
        return super().arguments | ({} if np.any(self.biases != 0) else {"biases": None})


def _entries(name: str, values: Any) -> np.ndarray:
    """A read-only array of floats, or of objects if any entry is a Fraction or from sympy."""
    entries = allowed.vector(name, values)
    array = np.array(entries, float) if {*map(type, entries)} <= {int, float} else objects(entries)
    array.flags.writeable = False
    return array


def _correlations(given: np.ndarray, L: int) -> tuple[Parameter, np.ndarray | None]:
    """The one correlation that a matrix holds for all pairs, or else 0 and the matrix."""
    if given.shape != (L, L):
        raise BadValue(f"rho must be one number or a {L} x {L} matrix, got shape {given.shape}")
    if L > MOST_MEMBERS:
        raise BadValue(f"rho can be a matrix for up to {MOST_MEMBERS:,} members, got {L:,}")
    floats = given.astype(float)
    refuse_unless(abs(floats) <= 1 + _ROUNDING, "rho", floats, "between -1 and 1")
    refuse_unless(
        ~np.eye(L, dtype=bool) | (floats >= 1 - _ROUNDING), "rho", floats, "1 on its diagonal"
    )
    refuse_unless(abs(floats - floats.T) <= _ROUNDING, "rho", floats, "symmetric")
    if (least := np.linalg.eigvalsh(floats)[0]) < -_ROUNDING:
        raise BadValue(
            f"rho must be positive semidefinite, got a matrix with the eigenvalue {least:.3g}"
        )
    upper = np.triu(np.clip(given if given.dtype == object else floats, -1, 1), 1)
    if len(pairs := {*upper[np.triu_indices(L, 1)].tolist()}) <= 1:
        return (pairs or {0}).pop(), None
    matrix = upper + upper.T + np.eye(L, dtype=int)
    matrix.flags.writeable = False
    return 0, matrix


def dependence(model: UnequalNormal) -> str:
    """The obstacle to a formula for independent members, if there is one."""
    return "rho other than 0" if model.rho is None or np.any(model.rho != 0) else ""
