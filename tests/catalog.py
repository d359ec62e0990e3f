"""Every rule and every model that exists, by its own examples.

`python -m tests.catalog` writes down which pairs have a formula.
"""

from contextlib import suppress
from pathlib import Path

import numpy as np

import docs.recipes.model
import docs.recipes.noise
import docs.recipes.rule  # noqa: F401
import fusionerr as fe
import tests.strangers  # noqa: F401
from fusionerr.arguments.names import named_subclasses
from fusionerr.cli.models import named_models
from fusionerr.models.wrapper import Wrapper
from fusionerr.rules.catalog import as_rule
from tests.model_examples import examples_of

PAIRS = Path(__file__).with_name("pairs.txt")


def models(L):
    """Each class's examples, and those inside each wrapper that takes them."""
    classes = named_models() | named_subclasses(fe.Model)
    bare = [model for cls in classes.values() for model in examples_of(cls, L)]
    wrapped = []
    public = (cls for cls in Wrapper.__subclasses__() if not cls.__name__.startswith("_"))
    for wrapper in sorted(public, key=lambda cls: cls.__name__):
        for model in bare:
            with suppress(TypeError):
                wrapped.append(wrapper(model))
    return bare + wrapped


def examples(cls, L):
    """Rules of a class for L members: with the arguments listed here, or else its own examples."""
    unequal, equal = range(L, 0, -1), [2] * L
    arguments = {
        fe.AtLeast: [min(2, L), L],
        fe.KOutOfN: [1, max(L - 1, 1)],
        fe.ThresholdVote: [0.3, 0.5, 0.75],
        fe.WeightedVote: [None, unequal, equal, [*equal[1:], -1]],
        fe.OrderStatistic: [min(2, L)],
        fe.TrimmedMean: [0, 0.5],
        fe.GeneralizedMean: [-np.inf, 0, 1, 2],
        fe.WeightedAverage: [None, unequal, equal],
        fe.WeightedProduct: [None, unequal],
        fe.FirstToLead: [2],
        fe.FirstTo: [2] if L % 2 else [],
        # Among a few members it is `FirstToLead` over again.
        fe.UntilConfident: [0.8] if L > 4 else [],
    }
    if cls is fe.UntilSettled and not L % 2:
        return []
    return list(map(cls, arguments[cls])) if cls in arguments else cls.examples(L)


def rules(L):
    classes = sorted(named_subclasses(fe.Rule).items())
    return [*(rule for _, cls in classes for rule in examples(cls, L)), as_rule(np.median)]


def answer(verb, *arguments, **options):
    """The verb's result, or None where it refuses."""
    with suppress(fe.Refusal):
        return verb(*arguments, **options)
    return None


def pairs(model):
    """A line of `PAIRS`: the model, the rules that have an error, and those that have a limit."""
    distinct = [rule for rule in rules(model.L) if answer(fe.error, rule, model) is not None]
    endless = "L" in model.parameters and answer(lambda: model.replace(L=np.inf))
    limits = [rule for rule in distinct if endless and answer(fe.error, rule, endless) is not None]
    return " | ".join([repr(model), *("; ".join(map(str, found)) for found in (distinct, limits))])


if __name__ == "__main__":
    PAIRS.write_text("".join(f"{pairs(model)}\n" for model in models(4)), encoding="utf-8")
