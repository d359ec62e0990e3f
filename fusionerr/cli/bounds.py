"""`fusionerr bounds`."""

import itertools
from typing import Annotated, Any

import typer

import fusionerr as fe
from fusionerr.cli.output import Format, FormatOption, as_given, show
from fusionerr.cli.values import combinations, data, numbers
from fusionerr.exceptions import BadValue

_MOST_EQUAL_MEMBERS = 10**6


def _option(name: str, about: str) -> Any:
    return typer.Option(f"--{name}", metavar="VALUE", help=about)


def bounds(
    accuracies: Annotated[str | None, _option("accuracies", "Each member's accuracy.")] = None,
    p: Annotated[str | None, _option("p", "The members' accuracy, in place of a list.")] = None,
    L: Annotated[str | None, _option("L", "Number of members, with --p.")] = None,
    k: Annotated[str | None, _option("k", "How many must be right; by default a majority.")] = None,
    rho: Annotated[
        str | None, _option("rho", "The mean pairwise correlation, which narrows the bounds.")
    ] = None,
    form: FormatOption = Format.table,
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
    show([_record(members, **point) for point in combinations(lists)], form)


def _record(accuracies: Any, k: Any = None, **given: Any) -> dict[str, Any]:
    if "rho" in given:
        lower, upper = fe.moment_bounds(**given, k=k)
    else:
        members = _equal_members(**given) if accuracies is None else accuracies
        lower, upper = fe.matan_bounds(members, k=k)
        given["L"] = len(members)
    k = given["L"] // 2 + 1 if k is None else k
    return {**as_given(given), "k": k, "lower": float(lower), "upper": float(upper)}


def _equal_members(p: Any, L: Any) -> list[Any]:
    voters = fe.Voters(p=p, L=L)
    if voters.L > _MOST_EQUAL_MEMBERS:
        raise BadValue(f"L must be at most {_MOST_EQUAL_MEMBERS:,} here, got {L}")
    return list(itertools.repeat(p, voters.L))
