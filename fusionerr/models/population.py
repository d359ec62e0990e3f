"""Items that differ in the value of a parameter."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from sympy import Add, Basic, Dummy, Expr, Lambda, Max, Min, S, oo

from fusionerr.arguments.parameters import is_list, is_symbolic, read
from fusionerr.exceptions import BadType, BadValue, Refusal, Unstated
from fusionerr.models.base import Formula, Latent, Model, as_key, check_model, shown
from fusionerr.models.evidence import Evidence
from fusionerr.models.items import Items, at_trials, corners, sample_items
from fusionerr.models.variation import Variation, variation
from fusionerr.models.voters import Voters
from fusionerr.models.wrapper import Wrapper
from fusionerr.special.core.fractions import as_fractions
from fusionerr.symbolic.convolution import Convolution, Tabulated
from fusionerr.symbolic.core.assumptions import Assumptions
from fusionerr.symbolic.core.complement import is_arithmetic
from fusionerr.symbolic.core.integrands import v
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
    supplied = property(lambda self: self.varying.keys())
    domain = property(lambda self: self.model.symbolic().domain)
    bounded = property(lambda self: self.model.substitute(**self._corners).bounded)
    sample = sample_items

    def __init__(self, model: Model, **varying: Any) -> None:
        check_model(model)
        if not varying:
            raise BadType("a Population needs a parameter that varies, as in p=stats.beta(2, 1)")
        for name in varying:
            _check_left_out(model, name)
        found = {name: _read(model, name, given) for name, given in varying.items()}
        vars(self).update(model=model.substitute(**dict.fromkeys(varying)), varying=found)
        if len({*map(len, self.columns.values())}) > 1:
            listed = ", ".join(f"{name} has {len(values)}" for name, values in self.columns.items())
            raise BadValue(f"the arrays must each hold a value for every item, but {listed}")
        self.check()

    def check(self) -> None:
        self.model.replace(**self._corners)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """The parameters that have a value for each item. The others have a distribution."""
        return {name: v for name, v in self.varying.items() if isinstance(v, np.ndarray)}

    @property
    def _corners(self) -> dict[str, Any]:
        return corners(self.model, self.varying)

    @property
    def arguments(self) -> dict[str, Any]:
        return {"model": self.model} | {n: getattr(v, "given", v) for n, v in self.varying.items()}

    @property
    def structure(self) -> Hashable:
        keys = (as_key(getattr(given, "key", given)) for given in self.varying.values())
        return Population, self.model.structure, *self.varying, *keys

    @property
    def title(self) -> str:
        each = (
            f"{n} by item" if n in self.columns else f"{n} ~ {v}" for n, v in self.varying.items()
        )
        return f"{self.model.title} ({', '.join(each)})"

    @property
    def latent(self) -> Latent:
        """The item's row of the arrays, or else the last parameter. The rest is a population."""
        *_, last = self.varying
        rest = {name: v for name, v in self.varying.items() if name not in (self.columns or [last])}
        inner = Model.substitute(self, varying=rest) if rest else self.model
        if self.columns:
            return Items(inner, columns=self.columns)
        return Continuous(inner, name=last, distribution=self.varying[last])

    @property
    def sizes(self) -> range:
        return self.model.substitute(**{n: np.min(ends) for n, ends in self._corners.items()}).sizes

    @property
    def evidence(self) -> Any:
        # The means are not what is seen of the members, if they go with an item's prevalence.
        linked = "prevalence" in self.columns and len(self.columns) > 1
        return None if linked else self.model.evidence and self._evidence

    def _evidence(self) -> Evidence:
        exact = {**self.varying} | {name: as_fractions(v) for name, v in self.columns.items()}
        return self.model.substitute(**{n: read(n, v.mean()) for n, v in exact.items()}).evidence()

    @property
    def least_squares(self) -> Any:
        """The weights do not depend on p, so where only p varies every item has the same."""
        return self.model.least_squares if self.varying.keys() == {"p"} else None

    def parts(self, rng: np.random.Generator, trials: int) -> list[tuple[Model, int]]:
        arrays, counts = self.columns, np.ones(trials, int)
        items = rng.integers(max(map(len, arrays.values()), default=1), size=trials)
        if not self.per_trial and len(arrays) == len(self.varying):
            items, counts = np.unique(items, return_counts=True)
        values = {
            name: given[items].astype(float) if name in arrays else given.draw(rng, trials)
            for name, given in self.varying.items()
        }
        model = self.model.substitute(**values)
        if self.per_trial:
            return model.parts(rng, trials)
        each = enumerate(counts.tolist())
        return [part for row, n in each for part in at_trials(model, row).parts(rng, n)]

    def __repr__(self) -> str:
        free = {name: self.model.defaults.get(name) for name in self.varying}
        listed = ", ".join(f"{name}={shown(given)}" for name, given in self.varying.items())
        return f"Population({self.model.substitute(**free)}, {listed})"


@dataclass(frozen=True, kw_only=True)
class Continuous(Latent):
    """The value that the parameter `name` has on an item, which follows a `distribution`."""

    name: str
    distribution: Variation

    over_items = True

    @property
    def models(self) -> list[Model]:
        return [self.given(**corners(self.model, {self.name: self.distribution}))]

    @property
    def obstacle(self) -> str:
        too_many = _integrals(self) > _MOST_INTEGRALS
        return f"more than {_MOST_INTEGRALS} distributions" if too_many else ""

    def mean(self, formula: Formula, of_one: Formula) -> Expr:
        """Each range between the cases of the formula is one integral."""
        if correlated := self._beta_voters():
            return formula(correlated)
        x = Dummy(self.name, dummy_index=200 + sum(self.name.encode()))
        body, (low, high) = formula(self.given(**{self.name: x})), self.distribution.ends
        if not body.has(x):
            return body
        marks = sorted(_turns(body, x) | ({S.Half} if self.name == "p" else set()))
        total = []
        for start, stop in pairwise([-oo, *marks, oo]):
            first, last = (Max(low, Min(high, end)) for end in (start, stop))
            if first != last:
                within = Assumptions().given((x > start) & (x < stop) & (x > low) & (x < high))
                part = _tabulated(within.resolve(body), x, first, last)
                total.append(self.distribution.integral(Lambda(x, part), first, last))
        if _nesting(mean := Add(*total)) > _MOST_NESTED:
            raise Unstated(f"no formula for a mean of more than {_MOST_NESTED} nested integrals")
        return mean

    def least(self, formula: Formula) -> Expr:
        if correlated := self._beta_voters():
            return formula(correlated)
        raise Unstated("no formula for the exponent where a parameter has a distribution")

    def _beta_voters(self) -> Model | None:
        """Independent voters whose accuracy has a beta distribution are correlated voters."""
        inner, shapes = self.model, self.distribution.shapes
        if not (self.name == "p" and shapes and self.distribution.ends == (0, 1)):
            return None
        a, b = shapes
        independent = type(inner.voters) is Voters and inner.parameters["rho"] == 0
        return self.given(p=a / (a + b), rho=1 / (a + b + 1)) if independent else None


def _integrals(latent: Latent | None) -> int:
    """How many distributions an item draws from, in this variable and in those inside it."""
    if not (latent and latent.over_items):
        return 0
    return isinstance(latent, Continuous) + max(_integrals(m.latent) for m in latent.models)


def _nesting(expr: Basic) -> int:
    """How many integrals stand inside one another."""
    return isinstance(expr, Quadrature) + max(map(_nesting, expr.args), default=0)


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
    model.require_parameters([name])
    if any(is_symbolic(v) and name in map(str, v.free_symbols) for v in model.parameters.values()):
        raise BadValue(f"{name} varies over items, so no parameter of {model} may hold its symbol")
    value = model.parameters[name]
    if value is not None and (np.ndim(value) or value != model.defaults.get(name)):
        raise BadValue(f"{name} varies over items, so leave it out of {model}")


def _read(model: Model, name: str, given: Any) -> Variation | np.ndarray:
    """An array or a distribution, all of whose values the parameter can take."""
    check = model.check_of(name)
    if is_list(given):
        values = check(name, given)
        if np.ndim(values) != 1 or not 1 <= len(values) <= MOST_ITEMS:
            raise BadValue(
                f"{name} must hold a value for each of 1 to {MOST_ITEMS:,} items, "
                f"got an array of shape {np.shape(values)}"
            )
        return np.array(values, dtype=object if values.dtype == object else float)
    distribution = variation(name, given)
    try:
        for end in distribution.extremes or ():
            check(name, end)
    except Refusal as refusal:
        allowed, (low, high) = str(refusal).partition(", got")[0], map(float, distribution.ends)
        raise BadValue(f"{allowed}, but {distribution} runs from {low:g} to {high:g}") from None
    return distribution
