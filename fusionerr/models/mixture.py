"""Items of several kinds, each of which follows a model of its own."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from sympy import Add, And, Expr, Min, sympify

from fusionerr.arguments.parameters import Parameter, as_floats, is_list, is_symbolic
from fusionerr.exceptions import BadType, BadValue
from fusionerr.models.base import Model, OutputKind, Sample, as_key, broadcast_shape, shown
from fusionerr.models.chances import distributions, draw, has_symbols, normalized
from fusionerr.models.evidence import Evidence
from fusionerr.models.hidden import Formula, Hidden
from fusionerr.models.items import FEW, at_trials, least_over, mean_over, sample_by

MOST_KINDS = 10_000
_MOST_SHOWN = 4


class Mixture(Model):
    """An item is of kind i with chance `weights[i]`, and then follows `models[i]`.

    The weights are equal if left out. `L` is every kind's. A parameter that kinds leave out is the
    mixture's own, and they share it. On easy and hard items together, more votes may hurt:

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
        kinds = _kinds(self.models)
        even = np.full(len(kinds), sympify(1) / len(kinds))
        weights = distributions("weights", even if self.weights is None else self.weights)
        if len(weights) != len(kinds):
            raise BadValue(
                f"weights must hold one number for each of the {len(kinds)} models, "
                f"got {len(weights)}"
            )
        L, fixed = _size(kinds, self.checks["L"]("L", self.L))
        kinds = [kind.replace(L=L) if "L" in kind.parameters else kind for kind in kinds]
        vars(self).update(models=tuple(kinds), weights=weights, L=L, _slots=_slots(kinds, fixed))
        self.check()

    def check(self) -> None:
        broadcast_shape({name: np.shape(value) for name, value in self.parameters.items()})

    @classmethod
    def examples(cls, L: int) -> list[Self]:
        from fusionerr.models.multiclass import Multiclass
        from fusionerr.models.noises.normal import Normal
        from fusionerr.models.noises.uniform import Uniform
        from fusionerr.models.voters import Voters

        return [
            cls([Normal(0.7, 0.2), Uniform(0.45, 0.4)], [0.7, 0.3], L),
            cls([Voters(0.9), Multiclass([0.3, 0.4, 0.3])], L=L),
            cls([Voters(p / 10) for p in range(1, 11)], L=L),
        ]

    @property
    def slots(self) -> list[dict[str, str]]:
        """For each kind, the mixture's name for those of its parameters that are the mixture's."""
        return vars(self)["_slots"]

    @property
    def outputs(self) -> OutputKind:
        return self.models[0].outputs

    @cached_property
    def classes(self) -> int:
        return max(kind.classes for kind in self.models)

    @property
    def alike(self) -> bool:
        return all(kind.alike for kind in self.models)

    @property
    def per_trial(self) -> bool:  # type: ignore[override]
        return all(kind.per_trial for kind in self.models)

    @property
    def bounded(self) -> bool:
        return all(kind.bounded for kind in self.models)

    @property
    def complementary(self) -> bool:
        return all(kind.complementary for kind in self.models)

    @property
    def scored(self) -> bool:
        return all(kind.scored for kind in self.models)

    @property
    def sizes(self) -> range:
        ranges = [kind.sizes for kind in self.models]
        return range(1, min(each.stop for each in ranges), max(each.step for each in ranges))

    @property
    def domain(self) -> Any:
        shares = (w >= 0 for w in self.weights if is_symbolic(w))
        return And(*shares, *(kind.symbolic().domain for kind in self._examples))

    @property
    def hidden(self) -> Hidden:
        return Kind(self)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        pairs = zip(self.models, self.slots, strict=True)
        return {
            ours: kind.parameters[name] for kind, slots in pairs for name, ours in slots.items()
        }

    def check_of(self, name: str) -> Any:
        pairs = zip(self.models, self.slots, strict=True)
        return next(m.check_of(own) for m, slots in pairs for own in slots if slots[own] == name)

    @property
    def defaults(self) -> dict[str, Any]:
        return {}

    @cached_property
    def kind(self) -> Hashable:
        data = (
            (kind.kind, *(slots.get(n) or (as_key(v),) for n, v in kind.parameters.items()))
            for kind, slots in zip(self.models, self.slots, strict=True)
        )
        return Mixture, as_key(self.weights), *data

    @cached_property
    def groups(self) -> list[tuple[Model, dict[str, np.ndarray], np.ndarray]]:
        """Kinds that differ in numbers alone: one of them, a column for each number, the weights.

        Kinds of no weight are left out.
        """
        members: dict[Hashable, list[int]] = defaultdict(list)
        for index, (kind, slots) in enumerate(zip(self.models, self.slots, strict=True)):
            own = {name: v for name, v in kind.parameters.items() if name not in slots}
            plain = all(type(value) in (int, float) for value in own.values())
            if self.weights[index] != 0:
                members[(kind.kind, *slots.items()) if plain and own else index].append(index)
        groups = []
        for indices in members.values():
            many = len(indices) > FEW and not has_symbols(self.weights)
            for rows in [indices] if many else [[index] for index in indices]:
                kinds = [self.models[row] for row in rows]
                names = [n for n in kinds[0].parameters if many and n not in self.slots[rows[0]]]
                columns = {n: np.array([float(k.parameters[n]) for k in kinds]) for n in names}
                groups.append((kinds[0], columns, self._shares[rows]))
        return groups

    @cached_property
    def _shares(self) -> np.ndarray:
        return normalized(self.weights)

    @property
    def _examples(self) -> list[Model]:
        return [kind for kind, _, _ in self.groups]

    @property
    def evidence(self) -> Any:
        known = all(kind.evidence and kind.classes == self.classes for kind in self.models)
        return self._evidence if known else None

    @property
    def least_squares(self) -> Any:
        """The weights do not depend on p, so components that differ only in p have the same."""
        first, *others = (kind.substitute(p=0) for kind in self.models)
        return first.least_squares if all(other == first for other in others) else None

    def _evidence(self) -> Evidence:
        """What is seen of the members over all items."""
        parts = [(w, kind.evidence()) for w, kind in zip(self._shares, self.models, strict=True)]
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
        kinds = []
        for kind, slots in zip(self.models, self.slots, strict=True):
            own = {name: values[ours] for name, ours in slots.items() if ours in values}
            kinds.append(getattr(kind, method)(**own) if own else kind)
        return self._of(kinds, self.weights, self.slots)

    def _of(self, kinds: list[Model], weights: np.ndarray, slots: list[dict[str, str]]) -> Self:
        other = object.__new__(type(self))
        vars(other).update(models=tuple(kinds), weights=weights, L=kinds[0].L, _slots=slots)
        return other

    def floats(self) -> Self:
        self.require_numbers()
        weights = as_floats("weights", self.weights)
        return self._of([kind.floats() for kind in self.models], weights, self.slots)

    def parts(self, rng: np.random.Generator, trials: int) -> list[tuple[Model, int]]:
        if self.outputs == "labels" or len({kind.classes for kind in self.models}) == 1:
            return [(self, trials)]
        counts = rng.multinomial(trials, self.weights / self.weights.sum()).tolist()
        pairs = zip(self.models, counts, strict=True)
        return [part for kind, n in pairs if n for part in kind.parts(rng, n)]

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
            families = " and ".join(dict.fromkeys(kind.family for kind in self.models))
            return f"Mixture(<{len(self.models):,} kinds of {families}>{given})"
        pairs = zip(self.models, self.slots, strict=True)
        kinds = [kind.substitute(**dict.fromkeys(slots)) for kind, slots in pairs]
        even = len({*self.weights.tolist()}) == 1
        return f"Mixture({kinds}{'' if even else f', {self.weights.tolist()}'}{given})"


class Kind(Hidden):
    """Which of a mixture's models an item follows."""

    model: Mixture
    over_items = True

    @property
    def models(self) -> list[Model]:
        # Any kind in a group may be the one that has an obstacle, such as a negative rho.
        return [
            self.wrap(kind.substitute(**_ends(columns, kind)))
            for kind, columns, _ in self.model.groups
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
        for kind, columns, weights in self.model.groups:

            def given(values: Mapping[str, Expr], kind: Model = kind) -> Expr:
                return formula(self.wrap(kind.symbolic().substitute(**values)))

            yield given, columns, weights


def _ends(columns: Mapping[str, np.ndarray], kind: Model) -> dict[str, np.ndarray]:
    """The columns, along an axis of their own."""
    return {name: values.reshape(-1, *[1] * len(kind.shape)) for name, values in columns.items()}


def _kinds(models: Any) -> list[Model]:
    if isinstance(models, Model) or not is_list(models):
        raise BadType(f"models must be a list of models, got {models!r}")
    kinds = list(models)
    if not 1 <= len(kinds) <= MOST_KINDS:
        raise BadValue(f"models must hold from 1 to {MOST_KINDS:,} models, got {len(kinds):,}")
    for kind in kinds:
        if not isinstance(kind, Model):
            raise BadType(f"each of models must be a model such as fe.Voters(0.6), got {kind!r}")
        if kind.outputs != kinds[0].outputs:
            raise BadValue(
                f"all models must give labels, or all supports, but {kinds[0].family} gives "
                f"{kinds[0].outputs} and {kind.family} gives {kind.outputs}"
            )
    return kinds


def _size(kinds: list[Model], L: Parameter) -> tuple[Parameter, bool]:
    """The L that all kinds have, and whether the data of any fix it."""
    sizes = {as_key(size): size for size in (L, *(kind.L for kind in kinds)) if size is not None}
    if len(sizes) > 1:
        first, second, *_ = map(shown, sizes.values())
        raise BadValue(f"all models must have the mixture's L, but there are {first} and {second}")
    return next(iter(sizes.values()), None), any("L" not in kind.parameters for kind in kinds)


def _slots(kinds: list[Model], fixed: bool) -> list[dict[str, str]]:
    """L and what kinds leave out go by their own names. So does an array, if that name is free."""
    owners: dict[str, Hashable] = {name: None for kind in kinds for name in kind.free}
    slots: list[dict[str, str]] = [{} for _ in kinds]
    for index, kind in enumerate(kinds):
        for name, value in kind.parameters.items():
            if value is None or isinstance(value, np.ndarray) or (name == "L" and not fixed):
                shared = owners.setdefault(name, as_key(value)) == as_key(value)
                slots[index][name] = name if shared else f"{name}_{index}"
    return slots
