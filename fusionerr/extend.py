"""What it takes to add a noise, a rule or a model. The manual has a recipe for each.

>>> import fusionerr as fe
>>> issubclass(fe.TrimmedMean, fe.extend.Pool)
True
"""

from collections.abc import Callable

from fusionerr.arguments.parameters import Parameter
from fusionerr.formulas import table
from fusionerr.formulas.counting import law
from fusionerr.models.base import Model, Sample
from fusionerr.models.soft import NoiseModel
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import CountingRule, LabelRule
from fusionerr.rules.soft import Pool
from fusionerr.rules.winners import Scores
from fusionerr.symbolic.binomial import BinomialTail
from fusionerr.symbolic.distributions import Distribution

__all__ = [
    "BinomialTail",
    "CountingRule",
    "Distribution",
    "LabelRule",
    "NoiseModel",
    "Parameter",
    "Pool",
    "Sample",
    "Scores",
    "law",
    "register",
]


def register(
    *rules: type[Rule], under: type[Model], most: int = table.VAST
) -> Callable[[table.Builder], table.Builder]:
    """Enter a function as the error of these rules `under` a class of models, for L up to `most`.

    The function gets a model whose parameters are sympy's, and `rule` and `ties` if it names them.
    It need not allow for `rho`: the members that it sees are independent.

    >>> import fusionerr as fe
    >>> class First(fe.extend.Pool):
    ...     def pool(self, supports):
    ...         return fe.extend.Scores(supports[0])
    >>> @fe.extend.register(First, under=fe.extend.NoiseModel)
    ... def first(model):
    ...     return model.wrong
    >>> fe.formula(First(), fe.Normal())
    NormalCDF((1/2 - p)/sigma)
    """
    return table.register(*rules, under=under, most=most)
