"""The one table of formulas: which function states what quantity, of which rule, under which model.

`textbook.py` has the best-known entries.
"""

import inspect
import itertools
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, TypeVar

from sympy import Expr, S, Symbol, oo

from fusionerr.arguments.names import is_ours
from fusionerr.arguments.parameters import is_endless
from fusionerr.arguments.ties import OPPOSITE, Ties, tie_loss
from fusionerr.exceptions import Unstated
from fusionerr.models.base import Model
from fusionerr.models.hidden import Hidden
from fusionerr.models.parametric import depends_on_size
from fusionerr.rules.base import Rule
from fusionerr.rules.labels import LabelRule, Single
from fusionerr.symbolic.core.cancellation import without_cancellation
from fusionerr.symbolic.core.complement import complement
from fusionerr.symbolic.core.dummies import Functional

#: "wrong" and "rejected" are the two parts of the error of a vote that may refuse. "limit" and
#: "exponent" are those of the error as L grows, and "joint_limit" is the limit where other
#: parameters depend on L.
Quantity = Literal[
    "error",
    "accuracy",
    "misclassification",
    "added_error",
    "expected_size",
    "wrong",
    "rejected",
    "limit",
    "joint_limit",
    "exponent",
    "votes_to_settle",
]
Builder = TypeVar("Builder", bound=Callable[..., Expr])

#: Each is one minus the other.
SIDES: tuple[Quantity, ...] = ("error", "accuracy")

#: The limit on L of a formula whose cost and accuracy do not depend on it, and of the others.
VAST, LARGE = 10**9, 10**5
#: How much of a tie between two classes is an error.
TIE: dict[Ties, Expr] = {ties: S(tie_loss(2, ties)) for ties in OPPOSITE}

# Importing a module makes its entries. All but these bring many kernels, which a first call should
# not wait for. Each group loads when those before it have no entry, and must override none.
_FIRST = (("textbook", "counting"), ("clipped",))


@dataclass(frozen=True)
class Entry:
    """A function that states a quantity, and the terms on which it does. See `register`."""

    builder: Callable[..., Expr]
    most: int | Callable[..., int]
    marginal: bool
    when: Callable[..., bool] | None
    obstacle: Callable[..., str] | None
    derived: bool

    def __call__(self, of: Quantity, rule: Rule, model: Model, ties: Ties) -> Expr:
        known = {"of": of, "rule": rule, "ties": ties}
        wanted = inspect.signature(self.builder).parameters
        expr = S(self.builder(model, **{name: known[name] for name in known if name in wanted}))
        return expr if is_ours(self.builder) else without_cancellation(expr)


_entries: dict[tuple[Quantity, type, tuple[type, ...]], list[Entry]] = defaultdict(list)
#: The formulas that have been built from the entries. A new entry outdates them.
built: dict[Hashable, Any] = {}


def register(
    *rules: type[Rule],
    under: type[Model] | tuple[type[Model], ...],
    of: Quantity | tuple[Quantity, ...] = "error",
    most: int | Callable[..., int] = VAST,
    mirror: bool = False,
    marginal: bool = False,
    when: Callable[..., bool] | None = None,
    obstacle: Callable[..., str] | None = None,
    derived: bool = False,
) -> Callable[[Builder], Builder]:
    """Enter a function as the formula of these rules, `under` a class of models and its subclasses.

    The function gets a model whose parameters are sympy's, and `rule`, `ties` and `of` if it names
    them. It need not allow for a hidden quantity, such as that behind `rho`, unless it says that
    it does, with `marginal`. A tuple for `under` is a wrapper and what it wraps.

    `most` is the largest L, or a function of the rule and the model that gives it. The entry holds
    only `when` a function of those two says so, and refuses a model for which `obstacle` names
    something. The accuracy is the error's complement; with `mirror` it is the error under the
    model's mirror image, which keeps the digits of an integral. A `derived` entry gives way to any
    other for the same pair. Of two that are entered for one pair, the later holds.
    """
    lineage = under if isinstance(under, tuple) else (under,)

    def enter(builder: Builder) -> Builder:
        entry = Entry(builder, most, marginal, when, obstacle, derived)

        def accuracy(model: Model, rule: Rule, ties: Ties) -> Expr:
            # The mirror image of a skewed noise is of another class, which the entry may not take.
            if mirror and all(map(issubclass, (image := model.mirrored()).lineage, lineage)):
                return entry("error", rule, image, OPPOSITE[ties])
            return complement(entry("error", rule, model, ties))

        entries = dict.fromkeys(of if isinstance(of, tuple) else (of,), entry)
        if "error" in entries:
            entries.setdefault("accuracy", replace(entry, builder=accuracy))
        for rule, quantity in itertools.product(rules, entries):
            rivals = _entries[quantity, rule, lineage]
            rivals.insert(len(rivals) if is_ours(builder) else 0, entries[quantity])
            rivals.sort(key=lambda each: each.derived)
        _candidates.cache_clear()
        if not is_ours(builder):
            built.clear()
        return builder

    return enter


def formula_of(of: Quantity, rule: Rule, model: Model, ties: Ties = "split") -> Expr:
    """The quantity under a symbolic model."""
    if model.L is oo and of in SIDES:
        return _limit_of(of, rule, model.substitute(L=Symbol("L")), ties)
    if (weights := rule.member_weights) is not None and "L" in model.parameters:
        model = model.substitute(L=S(len(weights)))
    rule, model, found = _resolve(of, rule, model)
    if isinstance(found, Entry):
        return found(of, rule, model, ties)
    if of == "exponent":
        return found.least(lambda given: formula_of(of, rule, given, ties))
    return found.mean(
        lambda given: formula_of(of, rule, given, ties),
        lambda given: formula_of(of, Single(), given, ties),
    )


def _limit_of(of: Quantity, rule: Rule, model: Model, ties: Ties) -> Expr:
    limit = formula_of("limit", rule, model, ties)
    if of == "error":
        return limit
    found = _resolve("limit", rule, model)[2]
    if isinstance(found, Entry) or not limit.has(Functional):
        return complement(limit)
    # One minus an integral would cancel, so the accuracy is a mean of its own.
    return found.mean(
        lambda given: _limit_of(of, rule, given, ties),
        lambda given: _limit_of(of, Single(), given, ties),
    )


def largest_size(of: Quantity, rule: Rule, model: Model) -> int:
    """The largest L of the formula. Without a formula it raises `Unstated`, with any obstacle."""
    if type(model.L) is not int and is_endless(model.L) is True and of in SIDES:
        of, model = "limit", model.substitute(L=None)
    rule, model, found = _resolve(of, rule, model)
    if not isinstance(found, Entry):
        if found.obstacle:
            raise Unstated(found.obstacle)
        return min(largest_size(of, rule, given) for given in found.models)
    if found.obstacle and (obstacle := found.obstacle(model)):
        raise Unstated(obstacle)
    return found.most if isinstance(found.most, int) else found.most(rule, model)


def steady_size(of: Quantity, rule: Rule, model: Model) -> int:
    """`largest_size` where no value of a parameter can lower it or be an obstacle, or else 0."""
    found = _resolve(of, rule, model)[2]
    if isinstance(found, Entry) and not found.obstacle and isinstance(found.most, int):
        return found.most
    return 0


def _resolve(of: Quantity, rule: Rule, model: Model) -> tuple[Rule, Model, Entry | Hidden]:
    """The pair at its simplest, with its entry, or with the quantity that must first be given."""
    rule = rule.simplest()
    if isinstance(rule, LabelRule):
        model = model.voters
    # A trained rule takes its weights from the whole model, so each part must give the same ones.
    by_parts = not rule.trained or (not isinstance(rule, LabelRule) and model.least_squares)
    hidden = model.hidden if by_parts and not (rule.trained and model.alike) else None
    by_items = hidden and hidden.over_items
    if of in ("limit", "exponent") and not by_items and depends_on_size(model):
        entry = _find("joint_limit", rule, model) if of == "limit" else None
        if entry is None or (hidden and not entry.marginal):
            raise Unstated("a parameter that depends on L")
        return rule, model, entry
    entry = None if by_items else _find(of, rule, model)
    if hidden and not (entry and entry.marginal):
        return rule, model, hidden
    if entry is None:
        raise Unstated("")
    return rule, model, entry


def _find(of: Quantity, rule: Rule, model: Model) -> Entry | None:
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
