"""Numbers, names and rules as a report writes them."""

from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from fusionerr.analysis.reading.notes import counted

#: The report as plain data, or a part of it.
Summary = dict[str, Any]

_SPELLINGS = {"naive_bayes": "naive Bayes", "bks": "BKS", "dawid_skene": "Dawid-Skene"}


def rule_name(rule: str, summary: Summary) -> str:
    """A rule's key in words."""
    if rule == "few_members":
        return f"vote of {counted(len(summary['selection'][rule]), 'chosen member')}"
    if rule == "without_weak":
        return f"vote without {counted(len(summary['selection']['weak']), 'weak member')}"
    if rule == "best_member" and summary["verdict"][rule]["per_item"]:
        return "each item's best voter"
    return _SPELLINGS.get(rule, rule.replace("_", " "))


def names(members: Sequence[str], most: int = 5, width: int = 48) -> str:
    """Some members by name, and the number of the rest."""
    named = [shown(member, width) for member in members[: most + (len(members) == most + 1)]]
    return listed(named + [f"{len(members) - most:,} more"] * (len(members) > len(named)))


def percent(share: float) -> str:
    """Three digits of a percentage; a share too small for that as a power of ten."""
    if 0 < share < 1e-4:
        return f"{share:.1e}"
    return f"{points(share)}%"


def points(share: float) -> str:
    """A share in hundredths, without the sign of percent."""
    if share in (0, 1):
        return f"{100 * share:.0f}"
    return f"{100 * share:.{2 if abs(share) < 0.09995 else 1}f}"


def amount(cost: float) -> str:
    """Tokens or money: whole from 100 up, and otherwise three digits."""
    return f"{cost:,.0f}" if 100 <= cost < 1e12 else f"{cost:.3g}"


def span(low: float, high: float) -> str:
    return f"{points(low)}-{points(high)}%" if low < high else f"{points(low)}%"


def with_range(row: Summary, key: str = "error") -> str:
    return f"{percent(row[key])} ({span(row['low'], row['high'])})"


def difference(row: Summary) -> str:
    """A row's error less the vote's, in points, with its interval."""
    ends = (row[key] for key in ("difference", "difference_low", "difference_high"))
    return "{} ({} to {})".format(*("+" * (end > 0) + points(end) for end in ends))


def votes(size: float) -> str:
    """A number of votes, which may be a mean."""
    return f"{size:,.{1 if size % 1 and size < 100 else 0}f}"


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def shown(text: object, width: int) -> str:
    """A user's text cut to a width, with escape codes and line breaks spelled out."""
    plain = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text)[: 4 * width])
    return plain if cell_len(plain) <= width else set_cell_size(plain, width - 3) + "..."
