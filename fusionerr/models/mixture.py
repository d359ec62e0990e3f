"""A mixture of models: each item follows one of several components."""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sympy import Add, And, Expr, Min, S

from fusionerr.arguments import parameters as allowed
from fusionerr.arguments.parameters import Check, Parameter, is_list, is_symbolic
from fusionerr.exceptions import BadType, BadValue
from fusionerr.models.base import Formula, Latent, Model, as_key, shown
from fusionerr.models.evidence import Evidence
from fusionerr.models.items import FEW, Items, at_trials, sample_items
from fusionerr.models.probabilities import distributions, has_symbols, normalized
from fusionerr.models.wrapper import Wrapper

MOST_COMPONENTS, _DEEPEST = 10_000, 64
_MOST_SHOWN = 4


def _of_all(trait: str) -> Any:
    """A property that holds of a mixture if it holds of every component."""
    return property(lambda self: all(getattr(model, trait) for model in self.models))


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
    #: For each component, the mixture's names for the parameters that it takes from it.
    _slots: ClassVar[list[dict[str, str]]]

    name = "mixture"
    outputs = property(lambda self: self.models[0].outputs)
    latent = property(lambda self: Component(self))
    alike, bounded, scored = _of_all("alike"), _of_all("bounded"), _of_all("scored")
    per_trial, has_priors = _of_all("per_trial"), _of_all("has_priors")
    complementary = _of_all("complementary")
    sample = sample_items

    def __post_init__(self) -> None:
        models = _components(self.models)
        even = np.full(len(models), S.One / len(models))
        weights = distributions("weights", even if self.weights is None else self.weights)
        allowed.refuse_unless_each("weights", weights, len(models), "models")
        L, fixed = _size(models, self.checks["L"]("L", self.L))
        models = [model.replace(L=L) if "L" in model.parameters else model for model in models]
        vars(self).update(models=tuple(models), weights=weights, L=L, _slots=_slots(models, fixed))
        self.check()

    def __getstate__(self) -> dict[str, Any]:
        """Its attributes, without the cached ones."""
        return {name: vars(self)[name] for name in ("models", "weights", "L", "_slots")}

    def check(self) -> None:
        """Arrays of different components must broadcast too, or there is no shape."""
        _ = self.shape

    @cached_property
    def classes(self) -> int:
        return max(model.classes for model in self.models)

    @property
    def sizes(self) -> range:
        ranges = [model.sizes for model in self.models]
        return range(1, min(each.stop for each in ranges), max(each.step for each in ranges))

    @property
    def domain(self) -> Any:
        shares = (w >= 0 for w in self.weights if is_symbolic(w))
        return And(*shares, *(group.model.symbolic().domain for group in self.groups))

    @property
    def _slotted(self) -> list[tuple[Model, dict[str, str]]]:
        return list(zip(self.models, self._slots, strict=True))

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {slots[own]: m.parameters[own] for m, slots in self._slotted for own in slots}

    def check_of(self, name: str) -> Check:
        return next(m.check_of(n) for m, slots in self._slotted for n in slots if slots[n] == name)

    @cached_property
    def structure(self) -> Hashable:
        data = (
            (model.structure, *(slots.get(n) or (as_key(v),) for n, v in model.parameters.items()))
            for model, slots in self._slotted
        )
        return Mixture, as_key(self.weights), *data

    @cached_property
    def groups(self) -> list[Items]:
        """The components of any weight. Many that differ in numbers alone are one table."""
        alike, numbers, shares = defaultdict(list), {}, normalized(self.weights)
        for row in np.flatnonzero(self.weights != 0).tolist():
            model, slots = self.models[row], self._slots[row]
            numbers[row] = {n: v for n, v in model.parameters.items() if n not in (*slots, "L")}
            plain = {*map(type, numbers[row].values())} <= {int, float}
            alike[(model.structure, *slots.items()) if plain else row].append(row)
        groups = []
        for rows in alike.values():
            if len(rows) <= FEW or has_symbols(shares):
                groups += [Items(self.models[row], weights=shares[[row]]) for row in rows]
            else:
                table = {n: np.array([1.0 * numbers[r][n] for r in rows]) for n in numbers[rows[0]]}
                groups.append(Items(self.models[rows[0]], columns=table, weights=shares[rows]))
        return groups

    @property
    def evidence(self) -> Any:
        known = all(model.evidence and model.classes == self.classes for model in self.models)
        # Beside detectors, members that always see class 0 have no confusion matrix.
        mixed = self.alike and len({model.has_priors for model in self.models}) > 1
        return self._evidence if known and not mixed else None

    def _evidence(self) -> Evidence:
        return Evidence.mixed([model.evidence() for model in self.models], normalized(self.weights))

    @property
    def least_squares(self) -> Any:
        """The weights do not depend on p, so components that differ only in p have the same."""
        first, *others = (model.substitute(p=0) for model in self.models)
        return first.least_squares if all(other == first for other in others) else None

    def replace(self, **values: Parameter) -> Self:
        self.require_parameters(values)
        other = self._changed("replace", values)
        # A parameter that follows an array is an array too, and so needs a name.
        vars(other)["_slots"] = _slots(other.models, True, self._slots)
        other.check()
        return other

    def substitute(self, **values: Parameter) -> Self:
        return self._changed("substitute", values)

    def _changed(self, method: str, values: Mapping[str, Parameter]) -> Self:
        """The mixture, after a call of each component's method with the values that it takes."""
        models = []
        for model, slots in self._slotted:
            own = {name: values[ours] for name, ours in slots.items() if ours in values}
            models.append(getattr(model, method)(**own) if own else model)
        return self._of(models, self.weights)

    def _of(self, models: list[Model], weights: np.ndarray) -> Self:
        other = object.__new__(type(self))
        vars(other).update(models=tuple(models), weights=weights, L=models[0].L, _slots=self._slots)
        return other

    def floats(self) -> Self:
        self.require_numbers()
        weights = allowed.as_floats("weights", self.weights)
        return self._of([model.floats() for model in self.models], weights)

    def parts(self, rng: np.random.Generator, trials: int) -> list[tuple[Model, int]]:
        counts, parts = rng.multinomial(trials, self.weights / self.weights.sum()), []
        for model, n, end in zip(self.models, counts.tolist(), counts.cumsum(), strict=True):
            if n:
                parts += at_trials(model, slice(end - n, end)).parts(rng, n)
        return parts

    def __repr__(self) -> str:
        given = "".join(f", {n}={shown(v)}" for n, v in self.parameters.items() if v is not None)
        if len(self.models) > _MOST_SHOWN:
            families = " and ".join(dict.fromkeys(model.family for model in self.models))
            return f"Mixture(<{len(self.models):,} components of {families}>{given})"
        models = [model.substitute(**dict.fromkeys(slots)) for model, slots in self._slotted]
        even = len({*self.weights.tolist()}) == 1
        return f"Mixture({models}{'' if even else f', {self.weights.tolist()}'}{given})"


class Component(Latent):
    """Which of a mixture's models an item follows."""

    model: Mixture
    over_items = True

    @property
    def models(self) -> list[Model]:
        return [self.wrap(model) for group in self.model.groups for model in group.models]

    @property
    def _groups(self) -> list[Items]:
        groups = self.model.groups
        return [dataclasses.replace(g, model=g.model.symbolic(), wrap=self.wrap) for g in groups]

    def mean(self, formula: Formula, of_one: Formula) -> Expr:
        return Add(*(S(g.weights.sum()) * g.mean(formula, of_one) for g in self._groups))

    def least(self, formula: Formula) -> Expr:
        return Min(*(group.least(formula) for group in self._groups), evaluate=False)


def _components(models: Any) -> list[Model]:
    if not is_list(models):
        raise BadType(f"models must be a list of models, got {models!r}")
    if not 1 <= (total := _count(models := list(models), _DEEPEST)) <= MOST_COMPONENTS:
        raise BadValue(
            f"models must hold from 1 to {MOST_COMPONENTS:,} models in all, got {total:,}"
        )
    for model in models:
        if not isinstance(model, Model):
            raise BadType(f"each of models must be a model such as fe.Voters(0.6), got {model!r}")
        if model.outputs != models[0].outputs:
            raise BadValue(
                f"all models must give labels, or all supports, but {models[0].family} gives "
                f"{models[0].outputs} and {model.family} gives {model.outputs}"
            )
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


def _slots(models: Sequence[Model], fixed: bool, known: Any = ()) -> list[dict[str, str]]:
    """L and what is left out go by their own names. So does an array, if that name is free.

    Any names that are `known` already stay, and are shared with nothing new.
    """
    slots = [dict(own) for own in known] or [{} for _ in models]
    owners: dict[str, Hashable] = {name: None for model in models for name in model.free}
    owners |= dict.fromkeys((ours for own in slots for ours in own.values()), object())
    for index, (model, own) in enumerate(zip(models, slots, strict=True)):
        for name, value in model.parameters.items():
            is_open = value is None or isinstance(value, np.ndarray)
            if name not in own and (is_open or (name == "L" and not fixed)):
                own[name] = name
                while owners.setdefault(own[name], key := as_key(value)) != key:
                    own[name] += f"_{index}"
    return slots
