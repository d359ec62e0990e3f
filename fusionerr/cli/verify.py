"""`fusionerr verify`."""

import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager, nullcontext
from typing import Any

import typer

import fusionerr as fe
from fusionerr.cli.calculator import quantity
from fusionerr.cli.commands import DISAGREES
from fusionerr.cli.options import FORMAT, OF, RARE, SEED, option
from fusionerr.cli.output import Format, Record, say, show
from fusionerr.cli.request import Request, described, takes_model
from fusionerr.cli.values import number
from fusionerr.display.progress import track
from fusionerr.exceptions import BadValue
from fusionerr.extras import require
from fusionerr.formulas.resolve import rules_of
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.rules.stopping import StoppingRule
from fusionerr.verbs.evaluate import Stated

_FALSE_ALARM = 0.001
_SECONDS_TO_CONNECT = 10


@takes_model
def verify(
    request: Request,
    of: Stated = OF,
    trials: str = option("--trials N", "How many ensembles to draw.", "1e6"),
    seed: int | None = SEED,
    confidence: float = option("--confidence LEVEL", "Coverage of the intervals.", 0.95),
    rare: bool = RARE,
    workers: int = option("--workers N", "How many cores to use.", 1),
    scheduler: str | None = option("--scheduler ADDRESS", "Run on this Dask scheduler's cluster."),
    form: Format = FORMAT,
) -> None:
    """Check formulas against a simulation, and exit with 1 if one disagrees.

    Example: fusionerr verify uniform --p 0.6 --b 0.5 --L 9 --seed 0
    """
    models, reasons = dict.fromkeys(request.models()), dict[Rule, str]()
    options: dict[str, Any] = {"of": of, "ties": request.ties, "trials": number("trials", trials)}
    options |= {"seed": seed, "confidence": confidence, "rare": rare, "workers": workers}

    def records_of(model: Model) -> Iterator[Record]:
        rules, exact, sizes = request.rules or rules_of(model), {}, {}
        for rule in rules:
            try:
                size = fe.expected_size(rule, model) if isinstance(rule, StoppingRule) else None
                exact[rule], sizes[rule] = quantity(of, rule, model, request.ties), size
            except fe.Refusal as refusal:
                # The simulation makes its own checks, so bad input is still refused.
                reasons.setdefault(rule, str(refusal).partition("; ")[0])
        level, others = _FALSE_ALARM / len(models), [rule for rule in rules if rule not in exact]
        checks = fe.verify([*exact], model, false_alarm=level, **options) if exact else {}
        estimates = fe.simulate(others, model, **options) if others else {}
        for rule in rules:
            found = checks[rule.key].estimate if rule in exact else estimates[rule.key]
            status = checks[rule.key].status if rule in exact else "no formula"
            record = {"rule": str(rule), **described(model), "exact": exact.get(rule)}
            record |= {"simulated": found.error, "low": found.low, "high": found.high}
            if isinstance(rule, StoppingRule):
                record |= {"size": sizes.get(rule), "simulated_size": found.size}
            record |= {"trials": found.trials, "status": status}
            yield record | {"approximation": rule.approximate}

    with nullcontext() if scheduler is None else _cluster(scheduler) as executor:
        options |= {"executor": executor, "progress": sys.stderr.isatty()}
        records = [record for model in track(models, "Verifying") for record in records_of(model)]

    show(list(map(_for_people, records)) if form == "table" else records, form)
    for reason in reasons.values():
        say(f"note: {reason}, so it is only simulated")
    if any(record["status"] == "inconclusive" and record["exact"] for record in records):
        way = "more --trials" if rare else "--rare or more --trials"
        say(f"note: inconclusive means too few errors were expected to tell; try {way}")
    # An approximation fails the run only where it is all that was checked.
    checked = [record for record in records if record["exact"] is not None]
    counted = [record for record in checked if not record["approximation"]] or checked
    if any(record["status"] == "disagrees" for record in counted):
        raise typer.Exit(DISAGREES)


def _for_people(record: Record) -> Record:
    shown = {key: value for key, value in record.items() if key not in ("trials", "approximation")}
    return shown | {"status": record["status"] + " (approximation)" * record["approximation"]}


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    """The executor of the Dask scheduler at an address."""
    # Given nothing, Dask would start a cluster of its own.
    if not address.strip():
        raise BadValue("--scheduler must be an address such as tcp://HOST:8786, got nothing")
    distributed = require("distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as failure:
        raise OSError(f"no Dask scheduler answers at {address!r}: {failure}") from None
    with client:
        try:
            yield client.get_executor()
        except (CancelledError, distributed.KilledWorker) as failure:
            raise OSError(f"the cluster at {address!r} gave up the work: {failure}") from None
