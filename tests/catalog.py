"""Every rule and every model that exists, by its own examples."""

from contextlib import suppress

import numpy as np

import docs.recipes.model
import docs.recipes.noise
import docs.recipes.rule  # noqa: F401
import fusionerr as fe
import tests.strangers  # noqa: F401
from fusionerr.arguments.names import named_subclasses
from fusionerr.models.catalog import named_models
from fusionerr.models.wrapper import Wrapper
from fusionerr.rules.catalog import as_rule


def models(L):
    """Each class's examples, and those inside each wrapper that takes them."""
    classes = named_models() | named_subclasses(fe.Model)
    bare = [model for cls in classes.values() for model in cls.examples(L)]
    wrapped = []
    for wrapper in sorted(Wrapper.__subclasses__(), key=lambda cls: cls.__name__):
        for model in bare:
            with suppress(TypeError):
                wrapped.append(wrapper(model))
    return bare + wrapped


def rules(L):
    classes = sorted(named_subclasses(fe.Rule).items())
    return [*(rule for _, cls in classes for rule in cls.examples(L)), as_rule(np.median)]


def answer(verb, *arguments, **options):
    """The verb's result, or None where it refuses."""
    with suppress(fe.Refusal):
        return verb(*arguments, **options)
    return None
