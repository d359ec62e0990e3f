"""The calculator's commands: `formula`, `error`, `size`, `solve` and `bounds`."""

import math
import shutil
import sys
from collections.abc import Iterator
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from functools import partial
from itertools import product
from typing import Any

import mpmath
import sympy
import typer

import fusionerr as fe
from fusionerr.arguments.ties import Ties
from fusionerr.cli.conditions import condition
from fusionerr.cli.options import FORMAT, OF, flag, option
from fusionerr.cli.output import Format, Formatted, Record, as_given, say, show
from fusionerr.cli.request import Request, described, takes_model
from fusionerr.cli.values import combinations, data, numbers
from fusionerr.exceptions import BadValue
from fusionerr.formulas.resolve import default_rules
from fusionerr.formulas.table import Quantity
from fusionerr.models.base import Model
from fusionerr.models.parametric import parametric
from fusionerr.rules.base import Rule
from fusionerr.rules.stopping import StoppingRule
from fusionerr.symbolic.core.printing import drawing
from fusionerr.verbs.engine import evaluate
from fusionerr.verbs.evaluate import Stated

_SMALLEST_FLOAT = 1e-300
_MOST_EQUAL_MEMBERS = 10**6
#: The columns that stand beside the error: the rules that have each, and its quantity.
_BESIDE: dict[str, tuple[type, Quantity]] = {
    "wrong": (fe.ThresholdVote, "wrong"),
    "rejected": (fe.ThresholdVote, "rejected"),
    "size": (StoppingRule, "expected_size"),
}


@takes_model
def formula(
    request: Request,
    of: Stated = OF,
    assume: list[str] | None = option(
        "--assume CONDITION", "Keep only the cases where this holds: book, or 'p > 1/2 and odd(L)'."
    ),
    latex: bool = flag("--latex", "Print LaTeX."),
    plain: bool = flag("--plain", "Use only sums, integrals and stock functions."),
    form: Format = FORMAT,
) -> None:
    """Print the formula of the error. Parameters that are left out stay symbols.

    Example: fusionerr formula uniform --rule minimum --assume book
    """
    assumed = condition(assume, request.model.parameters)
    drawn = form == "table" and not latex and sys.stdout.isatty()

    def ask(rule: Rule, model: Model) -> Iterator[Record]:
        found = fe.formula(rule, model, of=of, ties=request.ties, assume=assumed, plain=plain)
        yield {"formula": _drawn(found) if drawn else sympy.latex(found) if latex else str(found)}

    records = request.records(request.models(free=request.model.parameters), ask)
    if form != "table":
        show(records, form)
        return
    listed = [name for name, values in request.values().items() if len(values) > 1]
    for record in records:
        place = "".join(f", {name} = {record.get(name, name)}" for name in listed)
        text = f"\n{record['formula']}\n" if drawn else f" {record['formula']}"
        typer.echo(f"{record['rule']}{place}:{text}" if len(records) > 1 else record["formula"])


def _drawn(expression: sympy.Expr) -> str:
    """Mathematics in two dimensions, or one line of text where the terminal is too narrow."""
    picture = drawing(expression, "utf" in (sys.stdout.encoding or "").lower())
    fits = max(map(len, picture.splitlines())) <= shutil.get_terminal_size().columns
    return picture if fits else str(expression)


@takes_model
def error(
    request: Request,
    of: Stated = OF,
    digits: int | None = option("--digits N", "Give this many digits, all of them right."),
    form: Format = FORMAT,
) -> None:
    """Print the exact probability of error of each rule, and the mean votes of one that stops.

    Example: fusionerr error normal --p 0.6 --sigma 0.3 --L 3,5,9
    """

    def ask(rule: Rule, model: Model) -> Iterator[Record]:
        value = quantity(of, rule, model, request.ties, digits)
        columns: Record = {of: _cell(value, digits)}
        if of == "error" and form != "table":
            # Next to 0 and 1, a float has lost what its logarithm holds.
            is_lossy = digits is None and not _SMALLEST_FLOAT < value < 0.5
            log = fe.log_error(rule, model, ties=request.ties) if is_lossy else mpmath.log(value)
            columns["log_error"] = float(log)
        yield columns | dict(_beside_the_error(rule, model, digits) if of == "error" else ())

    show(request.records(request.models(), ask), form)


def quantity(of: Quantity, rule: Rule, model: Model, ties: Ties, digits: int | None = None) -> Any:
    """Its value. One that underflows in floats has the digits that its logarithm gives."""
    # The two parts of a threshold vote's error have no verb of their own.
    value = getattr(fe, of, partial(evaluate, of))(rule, model, ties=ties, digits=digits)
    if digits is not None or not 0 <= value <= _SMALLEST_FLOAT:
        return value
    if (logarithm := evaluate(of, rule, model, ties, log=True)) == -math.inf:
        return value
    if (digits := 11 - math.ceil(math.log10(-logarithm))) < 1:
        return Formatted(value, f"exp({logarithm:.6g})")
    return Context(prec=digits, Emin=MIN_EMIN, Emax=MAX_EMAX).exp(Decimal(logarithm))


def _beside_the_error(rule: Rule, model: Model, digits: int | None) -> Iterator[tuple[str, Any]]:
    """The two parts of the error of a vote that may refuse, or a stopping rule's mean votes."""
    for key, (cls, of) in _BESIDE.items():
        try:
            if isinstance(rule, cls):
                yield key, _cell(quantity(of, rule, model, "split", digits), digits)
        except fe.Refusal as refusal:
            say(f"note: the column {key} of {rule} is left out: {refusal}")
            yield key, None


def _cell(value: Any, digits: int | None) -> Any:
    """With digits it is text, because whoever reads JSON would round a number to a float."""
    if digits is None:
        return value
    return mpmath.nstr(value, digits, strip_zeros=False) if value else "0"


@takes_model
def size(
    request: Request,
    error: str | None = option("--error VALUE", "The largest error that will do."),
    miss: str | None = option("--miss VALUE", "For detectors, the largest rate of misses."),
    false_alarm: str | None = option("--false-alarm VALUE", "With --miss, that of false alarms."),
    form: Format = FORMAT,
) -> None:
    """Print the fewest members that meet a target error, or the plan for k out of L detectors.

    Example: fusionerr size voters --p 0.6 --error 0.01
    """
    if "L" in request.typed:
        raise BadValue("size finds the number of members; leave --L out")
    models = request.models(free=["L"])
    if error is None and not request.rules and miss is not None and false_alarm is not None:
        bounds = numbers("miss", miss), numbers("false-alarm", false_alarm)
        show([_plan(*each) for each in product(models, *bounds)], form)
        return
    if error is None or miss is not None or false_alarm is not None:
        raise BadValue("give --error, or else --miss and --false-alarm without a --rule")
    targets, unreachable = numbers("error", error), []

    def ask(rule: Rule, model: Model) -> Iterator[Record]:
        for target in targets:
            row = as_given(target=target)
            try:
                yield row | {"L": fe.required_size(rule, model, error=target, ties=request.ties)}
            except fe.Unreachable as refusal:
                unreachable.append(refusal)
                yield row | {"L": None, "floor": refusal.floor}

    records = request.records(models, ask, _fusing)
    if unreachable and all("floor" in record for record in records):
        raise min(unreachable, key=lambda refusal: refusal.floor)
    show(records, form)
    if unreachable and form == "table":
        say("note: where L is blank no size meets the target, and no error is below the floor")


def _plan(model: Any, miss: Any, false_alarm: Any) -> Record:
    plan = fe.detection_plan(model, miss=miss, false_alarm=false_alarm)._asdict()
    return described(model) | as_given(target_miss=miss, target_false_alarm=false_alarm) | plan


def _fusing(model: Model) -> list[Rule]:
    """More members do nothing for a single one, and the oracle is no rule that can be run."""
    return [rule for rule in default_rules(model) if rule.name not in ("single", "oracle")]


@takes_model
def solve(
    request: Request,
    error: str = option("--error VALUE", "The error to be met.", ...),
    between: str | None = option("--between LOW,HIGH", "The range in which to look."),
    form: Format = FORMAT,
) -> None:
    """Print the value of the one parameter left out, or symbol, at which a rule has this error.

    Example: fusionerr solve normal --p 0.6 --L 9 --error 0.05
    """
    models = request.models(free=request.model.parameters)
    if len(free := parametric(models[0]).free) != 1:
        left_out = ", ".join("--" * (name in models[0].free) + name for name in free) or "none"
        raise BadValue(f"leave exactly one parameter out; left out: {left_out}")
    targets = numbers("error", error)
    ends: Any = None if between is None else numbers("between", between)

    def ask(rule: Rule, model: Model) -> Iterator[Record]:
        for target in targets:
            value = fe.solve_for(rule, model, error=target, between=ends, ties=request.ties)
            yield as_given(target=target) | {free[0]: value}

    show(request.records(models, ask), form)


def bounds(
    accuracies: str | None = option("--accuracies VALUE", "Each member's accuracy."),
    p: str | None = option("--p VALUE", "The members' accuracy, in place of a list."),
    L: str | None = option("--L VALUE", "Number of members, with --p."),
    k: str | None = option("--k VALUE", "How many must be right; by default a majority."),
    rho: str | None = option("--rho VALUE", "The mean pairwise correlation, for narrower bounds."),
    form: Format = FORMAT,
) -> None:
    """Print the lowest and highest accuracy that any dependence can give a vote.

    Example: fusionerr bounds --accuracies 0.56,0.58,0.6,0.6,0.62
    """
    typed = {"p": p, "L": L, "rho": rho, "k": k}
    lists = {name: numbers(name, text) for name, text in typed.items() if text is not None}
    if accuracies is not None and {*lists} - {"k"}:
        raise BadValue("--accuracies goes with --k alone; the moment bounds take --p, --L, --rho")
    if accuracies is None and not {"p", "L"} <= {*lists}:
        raise BadValue("bounds needs --accuracies, or --p and --L")
    members = None if accuracies is None else data("accuracies", accuracies)
    show([_bounds(members, **point) for point in combinations(lists)], form)


def _bounds(accuracies: Any, k: Any = None, **given: Any) -> Record:
    if "rho" in given:
        lower, upper = fe.moment_bounds(**given, k=k)
    else:
        if given and (L := fe.Voters(**given).L) > _MOST_EQUAL_MEMBERS:
            raise BadValue(f"L must be at most {_MOST_EQUAL_MEMBERS:,} here, got {L}")
        members = [given["p"]] * L if given else accuracies
        lower, upper = fe.matan_bounds(members, k=k)
        given["L"] = len(members)
    k = given["L"] // 2 + 1 if k is None else k
    return as_given(**given) | {"k": k, "lower": float(lower), "upper": float(upper)}
