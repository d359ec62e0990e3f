"""Finding the rules and the models that exist, so that none has to be listed, and users' own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from fusionerr.exceptions import BadType, Refusal

Base = TypeVar("Base")


def named_subclasses(base: type[Base]) -> dict[str, type[Base]]:
    """The subclasses by their own `name`. In a clash ours wins, or else the last one defined."""
    named = [cls for cls in _descendants(base) if vars(cls).get("name")]
    ours = [cls for cls in named if is_ours(cls)]
    return {cls.name: cls for cls in (*named, *ours)}


def is_ours(defined: Any) -> bool:
    """Whether a class or a function comes with the package."""
    return defined.__module__.startswith("fusionerr.")


@contextmanager
def taking_symbols(what: str) -> Iterator[None]:
    """Refuse `what`, a function of a user's, if it treats a symbol as a Python number."""
    try:
        yield
    except (TypeError, KeyError) as fault:
        if isinstance(fault, Refusal):
            raise
        raise BadType(
            f"{what} must take symbols, and give a sympy expression ({fault}); write sympy's "
            "ceiling, exp, Max, Piecewise and the like, and not math, int, round, max, range or if"
        ) from fault


def _descendants(cls: Any) -> Iterator[Any]:
    for child in cls.__subclasses__():
        yield child
        yield from _descendants(child)
