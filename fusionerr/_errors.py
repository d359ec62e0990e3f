"""The package's exceptions."""


class NoFormula(ValueError):
    """The rule has no formula under the model; `simulate` can still estimate its error.

    >>> import fusionerr as fe
    >>> try:
    ...     fe.error(fe.TrimmedMean(0.4), fe.Normal(p=0.6, sigma=0.3, L=9))
    ... except fe.NoFormula as refusal:
    ...     print(refusal)
    no formula for TrimmedMean(0.4) under Normal; fe.simulate estimates it
    """


class OutOfReach(ValueError):
    """An exact method is past its limit. The verbs add whether a simulation would do."""


class Unstated(NoFormula, OutOfReach):
    """The table has no formula for a pair. The verbs add whether a simulation would do."""


class Unreachable(ValueError):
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
