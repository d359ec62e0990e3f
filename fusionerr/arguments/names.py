"""Finding the rules and the models that exist, so that none has to be listed."""

from collections.abc import Iterator
from typing import Any, TypeVar

Base = TypeVar("Base")


def named_subclasses(base: type[Base]) -> dict[str, type[Base]]:
    """The subclasses by their own `name`. In a clash ours wins, or else the last one defined."""
    named = [cls for cls in _descendants(base) if vars(cls).get("name")]
    ours = [cls for cls in named if is_ours(cls)]
    return {cls.name: cls for cls in (*named, *ours)}


def is_ours(defined: Any) -> bool:
    """Whether a class or a function comes with the package."""
    return defined.__module__.startswith("fusionerr.")


def _descendants(cls: Any) -> Iterator[Any]:
    for child in cls.__subclasses__():
        yield child
        yield from _descendants(child)
