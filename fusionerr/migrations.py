"""How the pickles of earlier releases find the classes that have moved since.

A pickle names each class by its module. `MOVED` is the one table of such old paths, and
`tests/releases` loads every recorded pickle through it. Nothing else may import an old path.
"""

import sys
from abc import ABC
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


def _now_in(module: str, *names: str) -> dict[str, str]:
    return {name: f"fusionerr.{module}:{name}" for name in names}


#: For each old module, where the classes that were pickled from it are now.
MOVED: dict[str, dict[str, str]] = {
    "fusionerr.rules.catalog": {"Named": "fusionerr.migrations:Named"},
    "fusionerr.special.foreign.door": {"Foreign": "fusionerr.special.checked:CheckedDistribution"},
    "fusionerr.symbolic.frozen": {"Law": "fusionerr.migrations:frozen_of"},
    "fusionerr.models.confusions": _now_in("models.unequal", "Confusions"),
    "fusionerr.models.joint": _now_in("models.dependent", "Joint", "_Table"),
    "fusionerr.models.patterns": _now_in(
        "models.dependent", "PatternOfFailure", "PatternOfSuccess"
    ),
    "fusionerr.combiners.average": _now_in("combiners.profiles", "WeightedAverageCombiner"),
    "fusionerr.combiners.bks": _now_in("combiners.labels", "BKSCombiner"),
    "fusionerr.combiners.naive_bayes": _now_in("combiners.labels", "NaiveBayesCombiner"),
    "fusionerr.combiners.weighted_vote": _now_in("combiners.labels", "WeightedVoteCombiner"),
    "fusionerr.combiners.templates": _now_in(
        "combiners.profiles", "DecisionTemplatesCombiner", "_euclidean", "_symmetric_difference"
    ),
    "fusionerr._errors": _now_in("exceptions", "NoFormula", "Unreachable"),
}


class Named(ABC):  # noqa: B024
    """What pickles of 127b66b hold in place of a rule without parameters.

    It turns into that rule, which Python allows between classes on the same base.
    """

    def __setstate__(self, state: dict[str, str]) -> None:
        self.__class__ = type(resolve_name("fusionerr.rules.catalog:as_rule")(state["word"]))


def frozen_of(payload: Any) -> Any:
    """A `Frozen`. The earliest pickles hold a scipy distribution and a sign for its payload."""
    if isinstance(payload, tuple):
        payload = resolve_name("fusionerr.special.checked:CheckedDistribution")(*payload)
    return resolve_name("fusionerr.symbolic.frozen:Frozen")(payload)


def moved_from(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of a module from which classes have moved."""

    def find(name: str) -> Any:
        if name not in MOVED.get(module, ()):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return resolve_name(MOVED[module][name])

    return find


class _OldModules:
    """An import hook, asked last, that makes a stand-in for an old module or its package."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_old = any(f"{old}.".startswith(f"{name}.") for old in MOVED)
        return ModuleSpec(name, self, is_package=True) if is_old else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's own kind of module will do."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = moved_from(module.__name__)


sys.meta_path.append(_OldModules())
