"""The exceptions with which a call is refused. Any other exception is a bug."""

from collections.abc import Mapping
from contextvars import ContextVar
from types import MappingProxyType


class Refusal(Exception):
    """The base of all refusals. Each is also a ValueError, a TypeError or a NotImplementedError.

    >>> import fusionerr as fe
    >>> try:
    ...     fe.Normal(sigma=-0.3)
    ... except fe.Refusal as refusal:
    ...     print(refusal)
    sigma must be positive, got -0.3
    """


class BadValue(Refusal, ValueError):
    """An argument or a file holds a value that the call cannot take."""


class BadType(Refusal, TypeError):
    """An argument is of a type that the call cannot take."""


class Unsupported(Refusal, NotImplementedError):
    """Sympy asked a formula for something that it cannot give for certain, such as a series."""


class MissingExtra(Refusal, ModuleNotFoundError):
    """An optional package is needed, and is not installed."""


class NoFormula(BadValue):
    """The rule has no formula under the model; `simulate` can still estimate its error.

    >>> import fusionerr as fe
    >>> try:
    ...     fe.error(fe.TrimmedMean(0.4), fe.Normal(p=0.6, sigma=0.3, L=9))
    ... except fe.NoFormula as refusal:
    ...     print(refusal)
    no formula for TrimmedMean(0.4) under Normal; fe.simulate estimates it
    """


class OutOfReach(BadValue):
    """An exact method is past its limit. The verbs add whether a simulation would do."""


class Unstated(NoFormula, OutOfReach):
    """The table has no formula for a pair. The verbs add whether a simulation would do."""


class Unreachable(BadValue):
    """No number of members meets the target. `floor` is the error that none goes below.

    >>> import fusionerr as fe
    >>> try:
    ...     fe.required_size("vote", fe.Voters(p=0.5), error=0.1)
    ... except fe.Unreachable as refusal:
    ...     print(refusal.floor)
    0.5
    """

    def __init__(self, message: str, floor: float) -> None:
        super().__init__(message, floor)
        self.floor = floor

    def __str__(self) -> str:
        return str(self.args[0])


#: How the caller spells the Python names that messages point to. The command line sets it.
spellings: ContextVar[Mapping[str, str]] = ContextVar("spellings", default=MappingProxyType({}))


def spelled(name: str) -> str:
    """A Python name in a message, such as "fe.simulate", as the caller would type it."""
    return spellings.get().get(name, name)
