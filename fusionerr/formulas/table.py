"""The one table of formulas: which function states what quantity, of which rule, under which model.

`textbook.py` has the best-known entries.
"""

import inspect
import itertools
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from sympy import Expr, S

from fusionerr.arguments.names import is_ours, taking_symbols
from fusionerr.arguments.ties import OPPOSITE, Ties, tie_loss
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.symbolic.core.cancellation import without_cancellation
from fusionerr.symbolic.core.complement import complement

#: What users can ask for with `of`.
Stated = Literal["error", "accuracy", "misclassification", "added_error", "expected_size"]
#: "wrong" and "rejected" are the two parts of the error of a vote that may refuse. "limit" and
#: "exponent" are those of the error as L grows, and "joint_limit" is the limit where other
#: parameters depend on L.
Quantity = Literal[Stated, "wrong", "rejected", "limit", "joint_limit", "exponent"]
Builder = TypeVar("Builder", bound=Callable[..., Expr])

#: Each is one minus the other.
SIDES: tuple[Quantity, ...] = ("error", "accuracy")
ENDINGS: tuple[Quantity, ...] = ("wrong", "rejected")
ASYMPTOTIC: tuple[Quantity, ...] = ("limit", "exponent")

#: The limit on L of a formula whose cost and accuracy do not depend on it, and of the others.
VAST, LARGE = 10**9, 10**5
#: How much of a tie between two classes is an error.
TIE: dict[Ties, Expr] = {ties: S(tie_loss(2, ties)) for ties in OPPOSITE}

# Importing a module makes its entries. All but these bring many kernels, which a first call should
# not wait for. Each group loads when those before it have no entry, and must override none.
_FIRST = (("textbook", "counting"), ("clipped",))


@dataclass(frozen=True)
class Entry:
    """A function that states a quantity, and the terms on which it does."""

    builder: Callable[..., Expr]
    #: The largest L, or a function of the quantity, the rule and the model that gives it.
    most: int | Callable[..., int] = VAST
    #: Whether it allows for the model's latent variable, such as the one behind `rho`.
    marginal: bool = False
    #: Whether it holds for a rule and a model. If not, the search goes on.
    when: Callable[..., bool] | None = None
    #: What it cannot take in a model, if anything. That model is refused.
    obstacle: Callable[..., str] | None = None
    #: Whether it gives way to any other entry for the same pair.
    derived: bool = False

    @cached_property
    def _wanted(self) -> set[str]:
        return set(inspect.signature(self.builder).parameters)

    def __call__(self, of: Quantity, rule: Rule, model: Model, ties: Ties) -> Expr:
        known = {"of": of, "rule": rule, "ties": ties}
        arguments = {name: known[name] for name in known if name in self._wanted}
        if is_ours(self.builder):
            return S(self.builder(model, **arguments))
        with taking_symbols(f"the formula for {rule} under {model.family}"):
            return without_cancellation(S(self.builder(model, **arguments)))


_entries: dict[tuple[Quantity, type, tuple[type, ...]], list[Entry]] = defaultdict(list)
#: The formulas that have been built from the entries. A new entry outdates them.
built: dict[Hashable, Any] = {}


def register(
    *rules: type[Rule],
    under: Any,
    of: Quantity | tuple[Quantity, ...] = "error",
    mirror: bool = False,
    **terms: Any,
) -> Callable[[Builder], Builder]:
    """Enter a function as the formula of these rules, on the `terms` that `Entry` lists.

    `under` is a class of models, a union of classes, or a tuple of a wrapper and what it wraps.
    The function gets a model whose parameters are sympy's, and `rule`, `ties` and `of` if it names
    them. The accuracy is the error's complement; with `mirror` it is the error under the model's
    mirror image, which keeps the digits of an integral. A user's latest entry for a pair holds.
    """
    lineage = under if isinstance(under, tuple) else (under,)
    families = [*itertools.product(*(get_args(part) or (part,) for part in lineage))]

    def enter(builder: Builder) -> Builder:
        entry = Entry(builder, **terms)

        def accuracy(model: Model, rule: Rule, ties: Ties) -> Expr:
            # The mirror image of a skewed noise is of another class, which the entry may not take.
            if mirror and all(map(issubclass, (image := model.mirrored()).lineage, lineage)):
                return entry("error", rule, image, OPPOSITE[ties])
            return complement(entry("error", rule, model, ties))

        entries = dict.fromkeys(of if isinstance(of, tuple) else (of,), entry)
        if "error" in entries:
            entries.setdefault("accuracy", replace(entry, builder=accuracy))
        for quantity, rule, family in itertools.product(entries, rules, families):
            rivals = _entries[quantity, rule, family]
            rivals.insert(len(rivals) if is_ours(builder) else 0, entries[quantity])
            rivals.sort(key=lambda each: each.derived)
        _candidates.cache_clear()
        if not is_ours(builder):
            built.clear()
        return builder

    return enter


def find(of: Quantity, rule: Rule, model: Model) -> Entry | None:
    """The entry that is nearest to the classes of the rule and the model, and holds for them."""
    for tier in range(3):
        _load(tier)
        for entry in _candidates(of, type(rule), model.lineage):
            if entry.when is None or entry.when(rule, model):
                return entry
    return None


@lru_cache
def _load(tier: int) -> None:
    rest = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    for module in (*_FIRST, rest)[tier]:
        import_module(f"fusionerr.formulas.{module}")


@lru_cache(4096)
def _candidates(of: Quantity, rule: type[Rule], lineage: tuple[type, ...]) -> list[Entry]:
    """The entries for the nearest class of model first, and among those for the nearest rule."""
    # A rule with a name of its own is another rule, whatever it inherits.
    named = [cls for cls in rule.mro() if vars(cls).get("name")]
    rules = [cls for cls in rule.mro() if cls not in named[1:]]
    keys = itertools.product(_ancestry(lineage), rules)
    return [entry for under, cls in keys for entry in _entries.get((of, cls, under), ())]


def _ancestry(lineage: tuple[type, ...]) -> list[tuple[type, ...]]:
    inner = [*_ancestry(lineage[1:]), ()] if lineage[1:] else [()]
    return [(cls, *rest) for cls in lineage[0].mro() for rest in inner]
