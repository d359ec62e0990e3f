"""Items that differ in the value of a parameter."""

import math
from collections.abc import Hashable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sympy import Add, Basic, Dummy, Expr, Lambda, Max, Min, S

from fusionerr.arguments.parameters import Parameter, is_list, is_symbolic, read
from fusionerr.exceptions import BadType, BadValue, Refusal, Unstated
from fusionerr.models.base import Formula, Latent, Model, Sample, as_key, check_model, shown
from fusionerr.models.evidence import Evidence
from fusionerr.models.items import Given, least_over, mean_over, sample_by
from fusionerr.models.variation import Variation, variation
from fusionerr.models.voters import Voters
from fusionerr.models.wrapper import Wrapper
from fusionerr.special.core.fractions import as_fractions
from fusionerr.symbolic.convolution import Convolution, Tabulated
from fusionerr.symbolic.core.assumptions import Assumptions
from fusionerr.symbolic.core.complement import is_arithmetic
from fusionerr.symbolic.core.dummies import v
from fusionerr.symbolic.quadrature import Quadrature, turning_points

MOST_ITEMS = 10**6
# The most distributions, and the most integrals with those of the rule and of rho.
_MOST_INTEGRALS, _MOST_NESTED = 2, 3


class Population(Wrapper):
    """A model in which the parameters that it leaves out vary over items.

    Each is given by name: a continuous distribution of scipy.stats, a variable of `sympy.stats`, or
    an array with each item's value. Distributions are independent, and arrays go together.

    >>> import fusionerr as fe
    >>> from scipy import stats
    >>> model = fe.Population(fe.Normal(sigma=0.2, L=5), p=stats.beta(2, 1))
    >>> round(fe.error("average", model), 6)
    0.258
    """

    varying: Mapping[str, Any]

    name = "population"
    as_in_book = Model.as_in_book

    def __init__(self, model: Model, **varying: Any) -> None:
        check_model(model)
        if not varying:
            raise BadType("a Population needs a parameter that varies, as in p=stats.beta(2, 1)")
        for name in varying:
            _check_left_out(model, name)
        found = {name: _read(name, given) for name, given in varying.items()}
        vars(self).update(model=model.substitute(**dict.fromkeys(varying)), varying=found)
        lengths = {name: len(v) for name, v in found.items() if isinstance(v, np.ndarray)}
        if len({*lengths.values()}) > 1:
            listed = ", ".join(f"{name} has {length}" for name, length in lengths.items())
            raise BadValue(f"the arrays must each hold a value for every item, but {listed}")
        self.check()

    def check(self) -> None:
        extremes = self._extremes
        for name, distribution in self.distributions.items():
            try:
                self.model.replace(**{name: extremes[name]})
            except Refusal as refusal:
                low, high = (
                    f"{float(end):g}" if end.is_number else end for end in distribution.ends
                )
                allowed = str(refusal).partition(", got")[0]
                raise BadValue(f"{allowed}, but {distribution} runs from {low} to {high}") from None
        for name, values in self.varying.items():
            if name not in self.distributions and not self.shape:
                self.model.replace(**{name: values})
        if len(extremes) > 1 or not self.distributions:
            self.model.replace(**extremes)

    @property
    def distributions(self) -> dict[str, Variation]:
        """The parameters that have a distribution."""
        return {name: v for name, v in self.varying.items() if isinstance(v, Variation)}

    @cached_property
    def table(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The parameters that have arrays, with each distinct item once, and the items' counts."""
        arrays = {name: v for name, v in self.varying.items() if name not in self.distributions}
        if not arrays:
            return {}, np.ones(1)
        if any(values.dtype == object for values in arrays.values()):
            return arrays, np.ones(len(next(iter(arrays.values()))))
        rows, counts = np.unique(np.column_stack([*arrays.values()]), axis=0, return_counts=True)
        return dict(zip(arrays, rows.T, strict=True)), counts.astype(float)

    @property
    def _extremes(self) -> dict[str, Any]:
        """The least and the greatest value of each that varies, along an axis of its own."""
        found = {}
        for axis, (name, given) in enumerate(self.varying.items()):
            ends = (
                _inside(*given.ends) if name in self.distributions else [given.min(), given.max()]
            )
            found[name] = ends and np.reshape(ends, (-1, *[1] * (axis + len(self.shape))))
        return found

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {name: v for name, v in self.model.parameters.items() if name not in self.varying}

    @property
    def arguments(self) -> dict[str, Any]:
        return {"model": self.model} | {n: getattr(v, "given", v) for n, v in self.varying.items()}

    @property
    def domain(self) -> Any:
        return self.model.symbolic().domain

    @property
    def structure(self) -> Hashable:
        keys = (
            given.key if name in self.distributions else as_key(given)
            for name, given in self.varying.items()
        )
        return Population, self.model.structure, *self.varying, *keys

    @property
    def title(self) -> str:
        distributions = (
            f"{n} ~ {self.distributions[n]}" if n in self.distributions else f"{n} by item"
            for n in self.varying
        )
        return f"{self.model.title} ({', '.join(distributions)})"

    @property
    def latent(self) -> Latent:
        return Item(self)

    @property
    def bounded(self) -> bool:
        return self.model.substitute(**self._extremes).bounded

    @property
    def sizes(self) -> range:
        least = {name: np.min(ends) for name, ends in self._extremes.items()}
        return self.model.substitute(**least).sizes

    @property
    def evidence(self) -> Any:
        # The means are not what is seen of the members, if they go with an item's prevalence.
        linked = "prevalence" in self.table[0] and len(self.table[0]) > 1
        return None if linked else self.model.evidence and self._evidence

    @property
    def least_squares(self) -> Any:
        """The weights do not depend on p, so where only p varies every item has the same."""
        return self.model.least_squares if self.varying.keys() == {"p"} else None

    def _evidence(self) -> Evidence:
        means = {
            n: v.mean() if n in self.distributions else as_fractions(v).mean()
            for n, v in self.varying.items()
        }
        return self.model.substitute(**{n: read(n, mean) for n, mean in means.items()}).evidence()

    def replace(self, **values: Parameter) -> Self:
        if varied := values.keys() & self.varying.keys():
            raise BadType(f"{min(varied)} varies over the items of {self}, and takes no value")
        other = super().replace(**values)
        other.model.replace(**other._extremes)
        return other

    def floats(self) -> Self:
        self.require_numbers()
        filled = self.model.substitute(**dict.fromkeys(self.varying, 0.5)).floats()
        return self.around(filled.substitute(**dict.fromkeys(self.varying)))

    def parts(self, rng: np.random.Generator, trials: int) -> list[tuple[Model, int]]:
        def around(part: Model) -> Model:
            own = {name: given for name, given in self.varying.items() if name in part.free}
            return Model.substitute(self, model=part, varying=own) if own else part

        return [(around(part), n) for part, n in self.model.parts(rng, trials)]

    def drawn(self, rng: np.random.Generator, trials: int) -> tuple[np.ndarray, dict[str, Any]]:
        """Each trial's place in the arrays, and its value of each parameter that varies."""
        arrays = {name: v for name, v in self.varying.items() if name not in self.distributions}
        items = rng.integers(max(map(len, arrays.values()), default=1), size=trials)
        values = {name: array[items].astype(float) for name, array in arrays.items()}
        return items, values | {
            name: distribution.draw(rng, trials)
            for name, distribution in self.distributions.items()
        }

    def sample(self, rng: np.random.Generator, trials: int) -> Sample:
        items, values = self.drawn(rng, trials)
        if self.per_trial:
            return self.model.substitute(**values).sample(rng, trials)
        return sample_by(
            rng,
            np.arange(trials) if self.distributions else items,
            lambda _, rows: self.model.substitute(**{n: v[rows[0]] for n, v in values.items()}),
        )

    def __repr__(self) -> str:
        free = {name: self.model.defaults.get(name) for name in self.varying}
        listed = ", ".join(f"{name}={shown(given)}" for name, given in self.varying.items())
        return f"Population({self.model.substitute(**free)}, {listed})"


class Item(Latent):
    """The values that the parameters of a population have on one item."""

    model: Population
    over_items = True

    @property
    def models(self) -> list[Model]:
        return [self.wrap(self.model.model.substitute(**self.model._extremes))]

    @property
    def obstacle(self) -> str:
        too_many = _integrals(self.model) > _MOST_INTEGRALS
        return f"more than {_MOST_INTEGRALS} distributions" if too_many else ""

    def mean(self, formula: Formula, of_one: Formula) -> Expr:
        if correlated := self._beta_voters():
            return formula(correlated)

        def given(values: Mapping[str, Expr]) -> Expr:
            return formula(self.wrap(self.model.model.substitute(**values)))

        for name, distribution in self.model.distributions.items():
            given = _integrated(given, name, distribution)  # type: ignore[assignment]
        columns, counts = self.model.table
        mean = mean_over(given, columns, counts) if columns else given({})
        if _nesting(mean) > _MOST_NESTED:
            raise Unstated(f"no formula for a mean of more than {_MOST_NESTED} nested integrals")
        return mean

    def least(self, formula: Formula) -> Expr:
        if correlated := self._beta_voters():
            return formula(correlated)
        if self.model.distributions:
            raise Unstated("no formula for the exponent where a parameter has a distribution")
        inner = self.model.model
        return least_over(
            lambda row: formula(self.wrap(inner.substitute(**row))), self.model.table[0]
        )

    def _beta_voters(self) -> Model | None:
        """Independent voters whose accuracy has a beta distribution are correlated voters."""
        inner, distribution = self.model.model, self.model.distributions.get("p")
        if not (
            type(inner.voters) is Voters
            and inner.parameters["rho"] == 0
            and distribution
            and distribution.shapes
        ):
            return None
        a, b = distribution.shapes
        correlated = inner.substitute(p=a / (a + b), rho=1 / (a + b + 1))
        return self.wrap(correlated) if distribution.ends == (0, 1) else None


def _integrals(model: Model) -> int:
    """How many distributions an item draws from, in this model and in those inside it."""
    latent = model.latent
    if not (latent and latent.over_items):
        return 0
    own = len(latent.model.distributions) if isinstance(latent, Item) else 0
    return own + max(map(_integrals, latent.models))


def _nesting(expr: Basic) -> int:
    """How many integrals stand inside one another."""
    return isinstance(expr, Quadrature) + max(map(_nesting, expr.args), default=0)


def _integrated(given: Given, name: str, distribution: Variation) -> Given:
    """The same quantity, as a mean over one parameter. Each range between cases is one integral."""
    x = Dummy(name, dummy_index=200 + sum(name.encode()))

    def mean(others: Mapping[str, Expr]) -> Expr:
        body, (low, high) = given({**others, name: x}), distribution.ends
        if not body.has(x):
            return body
        marks = [
            -S.Infinity,
            *sorted(_turns(body, x) | ({S.Half} if name == "p" else set())),
            S.Infinity,
        ]
        total = []
        for start, stop in pairwise(marks):
            first, last = (Max(low, Min(high, end)) for end in (start, stop))
            if first != last:
                within = Assumptions().given((x > start) & (x < stop) & (x > low) & (x < high))
                part = _tabulated(within.resolve(body), x, first, last)
                total.append(distribution.integral(Lambda(x, part), first, last))
        return Add(*total)

    return mean


def _tabulated(body: Expr, x: Dummy, low: Expr, high: Expr) -> Expr:
    """An integral would ask for thousands of convolutions, and never settle on their rounding."""
    slow = [node for node in body.atoms(Convolution) if node.has(x)]
    if slow and (body.has(Tabulated) or not (low.is_finite and high.is_number)):
        raise Unstated(
            "no formula for the mean of a convolution over two distributions, or symbols"
        )
    return body.xreplace(
        {node: Tabulated(Lambda(v, node.xreplace({x: v})), x, low, high) for node in slow}
    )


def _turns(body: Expr, x: Dummy) -> set[Expr]:
    """The numbers at which one case of a formula gives way to another."""
    leads = turning_points(body)
    lines = (lead.as_poly(x) for lead in leads if lead.free_symbols == {x} and is_arithmetic(lead))
    return {-line.TC() / line.LC() for line in lines if line and line.degree() == 1}


def _check_left_out(model: Model, name: str) -> None:
    if name == "L":
        raise BadValue("L cannot vary over items; give it to the model")
    if name not in model.parameters:
        known = ", ".join(model.parameters) or "none"
        raise BadType(f"{model.family} has no {name} that could vary; its parameters: {known}")
    if any(is_symbolic(v) and name in map(str, v.free_symbols) for v in model.parameters.values()):
        raise BadValue(f"{name} varies over items, so no parameter of {model} may hold its symbol")
    value = model.parameters[name]
    if value is not None and (np.ndim(value) or value != model.defaults.get(name)):
        raise BadValue(f"{name} varies over items, so leave it out of {model}")


def _read(name: str, given: Any) -> Variation | np.ndarray:
    if not is_list(given):
        if isinstance(given, int | float | str | None):
            raise BadType(f"{name} must be a distribution or an array here, got {given!r}")
        return variation(name, given)
    values = read(name, given)
    if np.ndim(values) != 1 or not 1 <= len(values) <= MOST_ITEMS:
        raise BadValue(
            f"{name} must hold a value for each of 1 to {MOST_ITEMS:,} items, "
            f"got an array of shape {np.shape(values)}"
        )
    return np.array(values, dtype=object if values.dtype == object else float)


def _inside(low: Expr, high: Expr) -> list[float] | None:
    """A distribution's ends, but for 0 and infinity, which a scale may only tend to."""
    if is_symbolic(low) or is_symbolic(high):
        return None
    return [max(float(low), -1e300) or math.ulp(0), min(float(high), 1e300)]
