"""Normal noise that members share in part."""

from collections.abc import Callable
from typing import Any

from sympy import Add, Eq, Expr, Lambda, S, oo, sqrt

from fusionerr._parameters import exact
from fusionerr._ties import Ties
from fusionerr.formulas.pieces import TIE, cases
from fusionerr.formulas.table import states
from fusionerr.models.noises.normal import Normal
from fusionerr.models.soft import HALF, SoftModel
from fusionerr.symbolic.core.binder import u
from fusionerr.symbolic.distributions import NormalCDF
from fusionerr.symbolic.quadrature import DoubleQuadrature, Quadrature

#: The rules whose own formulas allow for rho, negative included.
LINEAR = ("single", "average", "average_clt", "weighted_average")


@states("average", "average_clt", under=Normal)
def average(model: Normal, ties: Ties) -> Expr:
    L = model.L
    return _pooled(model, sqrt(L), 1 + (L - 1) * model.rho, ties)


@states("weighted_average", under=Normal)
def weighted_average(model: Normal, rule: Any, ties: Ties) -> Expr:
    weights = [exact(weight) for weight in rule.weights]
    total, squares = Add(*weights), Add(*(weight**2 for weight in weights))
    return _pooled(model, total / sqrt(squares), 1 + (total**2 / squares - 1) * model.rho, ties)


def _pooled(model: Normal, gain: Expr, inflation: Expr, ties: Ties) -> Expr:
    """A linear rule has the variance of one member, times `inflation`, over `gain` squared."""
    return cases(
        (lambda: NormalCDF(gain * model.position(HALF) / sqrt(inflation)), inflation > 0),
        # At rho = -1/(L - 1) the noises cancel.
        (lambda: S.Zero, model.p > HALF),
        (lambda: TIE[ties], Eq(model.p, HALF)),
        (lambda: S.One, True),
    )


def given_shared_part(
    model: SoftModel, independent: Callable[[SoftModel], Expr], unanimous: Expr
) -> Expr:
    """The mean, over the noise u that members share, of a formula for independent members.

    At rho = 1 all members report the same, and the answer is `unanimous`.
    """
    p, sigma, rho = (model.parameters[name] for name in ("p", "sigma", "rho"))

    def mixture() -> Expr:
        own = model.substitute(p=p + sigma * sqrt(rho) * u, sigma=sigma * sqrt(1 - rho), rho=S.Zero)
        integrand = NormalCDF.density(u) * independent(own)
        integral = DoubleQuadrature if integrand.has(Quadrature) else Quadrature
        return integral(Lambda(u, integrand), -oo, oo)

    return cases(
        (lambda: independent(model.substitute(rho=S.Zero)), Eq(rho, 0)),
        (lambda: unanimous, Eq(rho, 1)),
        (mixture, rho > 0),
    )
