"""A mixture of models: each item follows one of several components."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from sympy import Add, And, Expr, Min, sympify

from fusionerr.arguments.parameters import Parameter, as_floats, is_list, is_symbolic
from fusionerr.exceptions import BadType, BadValue
from fusionerr.models.base import (
    Formula,
    Latent,
    Model,
    OutputKind,
    Sample,
    as_key,
    broadcast_shape,
    shown,
)
from fusionerr.models.evidence import Evidence
from fusionerr.models.items import FEW, at_trials, least_over, mean_over, sample_by
from fusionerr.models.probabilities import distributions, draw, has_symbols, normalized
from fusionerr.models.wrapper import Wrapper

MOST_COMPONENTS, _DEEPEST = 10_000, 64
_MOST_SHOWN = 4


class Mixture(Model):
    """An item follows the component `models[i]` with probability `weights[i]`.

    The weights are equal if left out. All components have the same `L`, and share any parameter
    that they leave out. On easy and hard items together, more votes may hurt:

    >>> import fusionerr as fe
    >>> model = fe.Mixture([fe.Voters(0.9), fe.Voters(0.4)], [0.7, 0.3], L=[1, 5, 101])
    >>> fe.error("vote", model).round(4)
    array([0.25  , 0.2108, 0.2937])
    """

    models: Sequence[Model]
    weights: Any = None
    L: Parameter = None

    name = "mixture"

    def __post_init__(self) -> None:
        models = _components(self.models)
        even = np.full(len(models), sympify(1) / len(models))
        weights = distributions("weights", even if self.weights is None else self.weights)
        if len(weights) != len(models):
            raise BadValue(
                f"weights must hold one number for each of the {len(models)} models, "
                f"got {len(weights)}"
            )
        L, fixed = _size(models, self.checks["L"]("L", self.L))
        models = [model.replace(L=L) if "L" in model.parameters else model for model in models]
        vars(self).update(models=tuple(models), weights=weights, L=L, _slots=_slots(models, fixed))
        self.check()

    def check(self) -> None:
        broadcast_shape({name: np.shape(value) for name, value in self.parameters.items()})

    @property
    def slots(self) -> list[dict[str, str]]:
        """For each component, the mixture's names for the parameters that it takes from it."""
        return vars(self)["_slots"]

    @property
    def outputs(self) -> OutputKind:
        return self.models[0].outputs

    @cached_property
    def classes(self) -> int:
        return max(model.classes for model in self.models)

    @property
    def alike(self) -> bool:
        return all(model.alike for model in self.models)

    @property
    def per_trial(self) -> bool:  # type: ignore[override]
        return all(model.per_trial for model in self.models)

    @property
    def bounded(self) -> bool:
        return all(model.bounded for model in self.models)

    @property
    def complementary(self) -> bool:
        return all(model.complementary for model in self.models)

    @property
    def has_priors(self) -> bool:  # type: ignore[override]
        return all(model.has_priors for model in self.models)

    @property
    def scored(self) -> bool:
        return all(model.scored for model in self.models)

    @property
    def sizes(self) -> range:
        ranges = [model.sizes for model in self.models]
        return range(1, min(each.stop for each in ranges), max(each.step for each in ranges))

    @property
    def domain(self) -> Any:
        shares = (w >= 0 for w in self.weights if is_symbolic(w))
        return And(*shares, *(model.symbolic().domain for model in self._examples))

    @property
    def latent(self) -> Latent:
        return Component(self)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        pairs = zip(self.models, self.slots, strict=True)
        return {
            ours: model.parameters[name] for model, slots in pairs for name, ours in slots.items()
        }

    def check_of(self, name: str) -> Any:
        pairs = zip(self.models, self.slots, strict=True)
        return next(m.check_of(own) for m, slots in pairs for own in slots if slots[own] == name)

    @property
    def defaults(self) -> dict[str, Any]:
        return {}

    @cached_property
    def structure(self) -> Hashable:
        data = (
            (model.structure, *(slots.get(n) or (as_key(v),) for n, v in model.parameters.items()))
            for model, slots in zip(self.models, self.slots, strict=True)
        )
        return Mixture, as_key(self.weights), *data

    @cached_property
    def groups(self) -> list[tuple[Model, dict[str, np.ndarray], np.ndarray]]:
        """Components that differ in numbers alone: one of them, the numbers, and the weights.

        Components of no weight are left out.
        """
        members: dict[Hashable, list[int]] = defaultdict(list)
        for index, (model, slots) in enumerate(zip(self.models, self.slots, strict=True)):
            own = {name: v for name, v in model.parameters.items() if name not in slots}
            plain = all(type(value) in (int, float) for value in own.values())
            if self.weights[index] != 0:
                members[(model.structure, *slots.items()) if plain and own else index].append(index)
        groups = []
        for indices in members.values():
            many = len(indices) > FEW and not has_symbols(self.weights)
            for rows in [indices] if many else [[index] for index in indices]:
                models = [self.models[row] for row in rows]
                names = [n for n in models[0].parameters if many and n not in self.slots[rows[0]]]
                columns = {n: np.array([float(k.parameters[n]) for k in models]) for n in names}
                groups.append((models[0], columns, self._shares[rows]))
        return groups

    @cached_property
    def _shares(self) -> np.ndarray:
        return normalized(self.weights)

    @property
    def _examples(self) -> list[Model]:
        return [model for model, _, _ in self.groups]

    @property
    def evidence(self) -> Any:
        known = all(model.evidence and model.classes == self.classes for model in self.models)
        # Beside detectors, members that always see class 0 have no confusion matrix.
        mixed = self.alike and len({model.has_priors for model in self.models}) > 1
        return self._evidence if known and not mixed else None

    @property
    def least_squares(self) -> Any:
        """The weights do not depend on p, so components that differ only in p have the same."""
        first, *others = (model.substitute(p=0) for model in self.models)
        return first.least_squares if all(other == first for other in others) else None

    def _evidence(self) -> Evidence:
        """What is seen of the members over all items."""
        parts = [(w, model.evidence()) for w, model in zip(self._shares, self.models, strict=True)]
        priors, accuracies = (np.sum([w * part[at] for w, part in parts], 0) for at in (0, 1))
        if all(part.matrices is None for _, part in parts):
            return Evidence(priors, accuracies)
        joint = sum(
            w
            * part.priors[:, None]
            * (part.even_matrices() if part.matrices is None else part.matrices)
            for w, part in parts
        )
        return Evidence(priors, accuracies, joint / np.where(priors == 0, 1, priors)[:, None])

    def replace(self, **values: Parameter) -> Self:
        if unknown := values.keys() - self.parameters.keys():
            known = ", ".join(self.parameters) or "none"
            raise BadType(f"this Mixture has no {min(unknown)}; its parameters: {known}")
        other = self._with("replace", values)
        other.check()
        return other

    def substitute(self, **values: Parameter) -> Self:
        return self._with("substitute", values)

    def _with(self, method: str, values: Mapping[str, Parameter]) -> Self:
        models = []
        for model, slots in zip(self.models, self.slots, strict=True):
            own = {name: values[ours] for name, ours in slots.items() if ours in values}
            models.append(getattr(model, method)(**own) if own else model)
        return self._of(models, self.weights, self.slots)

    def _of(self, models: list[Model], weights: np.ndarray, slots: list[dict[str, str]]) -> Self:
        other = object.__new__(type(self))
        vars(other).update(models=tuple(models), weights=weights, L=models[0].L, _slots=slots)
        return other

    def floats(self) -> Self:
        self.require_numbers()
        weights = as_floats("weights", self.weights)
        return self._of([model.floats() for model in self.models], weights, self.slots)

    def parts(self, rng: np.random.Generator, trials: int) -> list[tuple[Model, int]]:
        if self.outputs == "labels" or len({model.classes for model in self.models}) == 1:
            return [(self, trials)]
        counts = rng.multinomial(trials, self.weights / self.weights.sum()).tolist()
        pairs = zip(self.models, counts, strict=True)
        return [part for model, n in pairs if n for part in model.parts(rng, n)]

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        choice = draw(rng, self.weights, trials)
        return sample_by(rng, choice, lambda index, rows: at_trials(self.models[index], rows))

    def __reduce__(self) -> tuple[Any, ...]:
        stored = {name: vars(self)[name] for name in ("models", "weights", "L", "_slots")}
        return object.__new__, (type(self),), stored

    def __repr__(self) -> str:
        given = "".join(
            f", {name}={shown(v)}" for name, v in self.parameters.items() if v is not None
        )
        if len(self.models) > _MOST_SHOWN:
            families = " and ".join(dict.fromkeys(model.family for model in self.models))
            return f"Mixture(<{len(self.models):,} components of {families}>{given})"
        pairs = zip(self.models, self.slots, strict=True)
        models = [model.substitute(**dict.fromkeys(slots)) for model, slots in pairs]
        even = len({*self.weights.tolist()}) == 1
        return f"Mixture({models}{'' if even else f', {self.weights.tolist()}'}{given})"


class Component(Latent):
    """Which of a mixture's models an item follows."""

    model: Mixture
    over_items = True

    @property
    def models(self) -> list[Model]:
        # Any component in a group may be the one that has an obstacle, such as a negative rho.
        return [
            self.wrap(model.substitute(**_ends(columns, model)))
            for model, columns, _ in self.model.groups
        ]

    def mean(self, formula: Formula, of_one: Formula) -> Expr:
        return Add(
            *(
                sympify(weights.sum())
                * (mean_over(given, columns, weights) if columns else given({}))
                for given, columns, weights in self._groups(formula)
            )
        )

    def least(self, formula: Formula) -> Expr:
        parts = (
            least_over(g, columns) if columns else g({}) for g, columns, _ in self._groups(formula)
        )
        return Min(*parts, evaluate=False)

    def _groups(self, formula: Formula) -> Iterator[tuple[Any, dict[str, np.ndarray], np.ndarray]]:
        for model, columns, weights in self.model.groups:

            def given(values: Mapping[str, Expr], model: Model = model) -> Expr:
                return formula(self.wrap(model.symbolic().substitute(**values)))

            yield given, columns, weights


def _ends(columns: Mapping[str, np.ndarray], model: Model) -> dict[str, np.ndarray]:
    """The columns, along an axis of their own."""
    return {name: values.reshape(-1, *[1] * len(model.shape)) for name, values in columns.items()}


def _components(models: Any) -> list[Model]:
    if isinstance(models, Model) or not is_list(models):
        raise BadType(f"models must be a list of models, got {models!r}")
    models = list(models)
    if not 1 <= len(models) <= MOST_COMPONENTS:
        raise BadValue(
            f"models must hold from 1 to {MOST_COMPONENTS:,} models, got {len(models):,}"
        )
    for model in models:
        if not isinstance(model, Model):
            raise BadType(f"each of models must be a model such as fe.Voters(0.6), got {model!r}")
        if model.outputs != models[0].outputs:
            raise BadValue(
                f"all models must give labels, or all supports, but {models[0].family} gives "
                f"{models[0].outputs} and {model.family} gives {model.outputs}"
            )
    if _count(models, _DEEPEST) > MOST_COMPONENTS:
        raise BadValue(f"models may hold {MOST_COMPONENTS:,} models, with those in their mixtures")
    return models


def _count(models: Sequence[Model], depth: int) -> int:
    """How many components there are, with those of the mixtures among them, to this depth."""
    if not depth:
        raise BadValue(f"mixtures may be nested up to {_DEEPEST} deep")
    total = 0
    for model in models:
        while isinstance(model, Wrapper):
            model = model.model
        total += _count(model.models, depth - 1) if isinstance(model, Mixture) else 1
    return total


def _size(models: list[Model], L: Parameter) -> tuple[Parameter, bool]:
    """The L that all components have, and whether the data of any fix it."""
    sizes = {as_key(size): size for size in (L, *(model.L for model in models)) if size is not None}
    if len(sizes) > 1:
        first, second, *_ = map(shown, sizes.values())
        raise BadValue(f"all models must have the mixture's L, but there are {first} and {second}")
    return next(iter(sizes.values()), None), any("L" not in model.parameters for model in models)


def _slots(models: list[Model], fixed: bool) -> list[dict[str, str]]:
    """L and what is left out go by their own names. So does an array, if that name is free."""
    owners: dict[str, Hashable] = {name: None for model in models for name in model.free}
    slots: list[dict[str, str]] = [{} for _ in models]
    for index, model in enumerate(models):
        for name, value in model.parameters.items():
            if value is None or isinstance(value, np.ndarray) or (name == "L" and not fixed):
                shared = owners.setdefault(name, as_key(value)) == as_key(value)
                slots[index][name] = name if shared else f"{name}_{index}"
    return slots
