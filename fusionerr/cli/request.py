"""What every command about a model is given: the model, its parameters' values, and the rules."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from fusionerr.arguments.ties import Ties
from fusionerr.cli.models import PANEL, model_options, read_model
from fusionerr.cli.options import TIES, Command, option, sharing
from fusionerr.cli.output import Record, as_given, say
from fusionerr.cli.rules import read_rules
from fusionerr.cli.values import combinations, entry, numbers
from fusionerr.display.progress import track
from fusionerr.exceptions import BadValue, Refusal
from fusionerr.formulas.resolve import default_rules
from fusionerr.models.base import Model
from fusionerr.models.clipped import Clipped
from fusionerr.models.given import Given, on_class
from fusionerr.rules.base import Rule

_GIVEN = "Only the items of this true class: for detectors, 1 is a miss and 0 a false alarm."
_RULE = (
    "A name (vote, average, median, minimum, ...), or one with parameters (k_out_of_n:3, "
    "weighted_vote:3,1,1, order_statistic:3, first_to_lead:4). Repeat it for several."
)
_OPTIONS = {
    "given": (int, option("--given CLASS", _GIVEN, rich_help_panel=PANEL)),
    "clipped": (bool, option("--clipped", "Cut soft outputs to [0, 1].", rich_help_panel=PANEL)),
    "rule": (list[str], option("--rule RULE", _RULE)),
    "ties": (Ties, TIES),
}


class Request(NamedTuple):
    """A model with its parameters free, the text that was `typed` for each, and the named rules."""

    #: MODEL as it was typed. Where it may be left out and was, the model is normal noise.
    name: str | None
    model: Model
    typed: dict[str, str]
    rules: list[Rule]
    ties: Ties

    def values(self, read: Callable[..., list[Any]] = numbers) -> dict[str, list[Any]]:
        """Each given parameter's list. "free" is None, as a parameter left out is."""
        return {
            name: [None] if text.strip().lower() == "free" else read(name, text, entry)
            for name, text in self.typed.items()
        }

    def models(self, free: Iterable[str] = ()) -> list[Model]:
        """A checked model for every combination of the lists. Only `free` may be left out."""
        lists = {name: [*map(_exact_near_one, values)] for name, values in self.values().items()}
        models = [self.model.replace(**point) for point in combinations(lists)]
        if arrays := [name for name, value in models[0].parameters.items() if np.ndim(value)]:
            raise BadValue(f"{arrays[0]} must be one number in JSON; --{arrays[0]} takes a list")
        if missing := [f"--{name}" for name in models[0].free if name not in free]:
            raise BadValue(f"a number is needed for {' and '.join(missing)}")
        return models

    def records(
        self,
        models: list[Model],
        ask: Callable[[Rule, Model], Iterator[Record]],
        usual: Callable[[Model], list[Rule]] = default_rules,
    ) -> list[Record]:
        """What `ask` says of every model under every named rule, or else under its usual ones.

        A named rule's refusal ends the command. A usual rule that refuses is left out, with a note.
        """
        pairs = [(model, rule) for model in models for rule in self.rules or usual(model)]
        found: list[Record] = []
        refusals: dict[Rule, Refusal] = {}
        for model, rule in track(pairs, "Computing"):
            try:
                found += [{"rule": str(rule)} | described(model) | row for row in ask(rule, model)]
            except Refusal as refusal:
                if self.rules:
                    raise
                refusals.setdefault(rule, refusal)
        if refusals and not found:
            raise next(iter(refusals.values()))
        for rule, reason in refusals.items():
            say(f"note: {rule} is left out: {reason}")
        return found


def _exact_near_one(value: Any) -> Any:
    """The float of 0.9999999999 has lost most digits of 1 - p, which a fraction keeps."""
    return Fraction(repr(value)) if isinstance(value, float) and 0.9999 < value < 1 else value


def described(model: Model) -> Record:
    """The model's parameters, as the columns of a record."""
    truth = model.truth if isinstance(model, Given) else None
    return as_given(**model.parameters | {"L": model.L, "given": truth})


def takes_model(command: Command, required: bool = True) -> Command:
    """Put MODEL and the options of a `Request` in place of a command's parameter `request`."""
    texts = {name: (str, each) for name, each in model_options(... if required else None).items()}
    return sharing(command, "request", texts | _OPTIONS, _request)


def _request(ties: Ties, name: str | None, rule: Any, **options: Any) -> Request:
    typed = {key: value for key, value in options.items() if value is not None}
    if name is None and typed:
        raise BadValue(f"--{min(typed)} needs a MODEL, such as normal")
    clipped, truth = typed.pop("clipped", False), typed.pop("given", None)
    model = read_model("normal" if name is None else name, typed)
    if clipped and model.outputs != "supports":
        raise BadValue(f"--clipped needs a model with soft outputs, such as normal, got {name}")
    typed = {key: typed[key] for key in model.parameters if key in typed}
    model = on_class(Clipped(model) if clipped else model, truth)
    return Request(name, model, typed, read_rules(rule or ()), ties)
