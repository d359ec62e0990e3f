"""The sweep's results as Markdown: a line for each family, and in detail one for each rule."""

import math
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from string import Template

from benchmarks.accuracy.scipy_distributions import Tally
from benchmarks.accuracy.score import Row
from benchmarks.accuracy.sweep import FAMILIES, Rows

_TEXT = Path(__file__).with_name("page.txt")
_COLUMNS = ("points", "worst", "larger L", "50 digits", "scipy misses")


def page(found: dict[str, Rows], tallies: dict[str, Tally]) -> str:
    formulas = {family: rows for family, rows in found.items() if family in FAMILIES}
    curves, replays = list(found["curve"].values()), found["replay"]["Report.replay", "error"]
    misses = [miss for row in (*every_row(found), *tallies.values()) for miss in row.misses]
    kept = [kept for row in every_row(formulas) for kept in row.scipy_kept]
    listed = "".join(f"\n- `{miss}`" for miss in misses)
    return Template(_TEXT.read_text(encoding="utf-8")).substitute(
        points=f"{sum(row.points for row in every_row(formulas)):,}",
        verdict=f"These calls miss their promise:\n{listed}" if misses else "None misses.",
        scipy_points=f"{len(kept):,}",
        scipy_misses=f"{kept.count(False):,}",
        refusals=sum(row.refusals for row in every_row(formulas)),
        table=summary(formulas),
        counts=counts(tallies),
        curve_points=f"{sum(row.points for row in curves):,}",
        curve_worst=_worst(curves, "floats"),
        replay_points=replays.points,
        replay_worst=_worst([replays], "floats"),
        versions=", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "mpmath")),
    )


def every_row(found: dict[str, Rows]) -> list[Row]:
    return [row for rows in found.values() for row in rows.values()]


def counts(tallies: dict[str, Tally]) -> str:
    return "\n".join(f"- {name}: {tally}" for name, tally in tallies.items())


def summary(found: dict[str, Rows]) -> str:
    """Convolutions have an absolute promise, so those of all families share a line of their own."""
    groups = {
        f"`{family}`": [row for row in rows.values() if not row.promise.absolute]
        for family, rows in found.items()
    }
    groups["convolutions (absolute)"] = [row for row in every_row(found) if row.promise.absolute]
    return _table(("family", *_COLUMNS), ((name, *_cells(rows)) for name, rows in groups.items()))


def details(found: dict[str, Rows]) -> str:
    lines = (
        (*key, str(row.promise), *_cells([row]), _worst([row], "scipy"), _calls(row))
        for rows in found.values()
        for key, row in rows.items()
    )
    return _table(("model", "rule", "promise", *_COLUMNS, "its worst", "its functions"), lines)


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(line)} |" for line in (header, *lines))
    return "\n".join([first, "|---" * len(header) + "|", *rest])


def _cells(rows: list[Row]) -> tuple[str, ...]:
    kept = [kept for row in rows for kept in row.scipy_kept]
    return (
        str(sum(row.points for row in rows)),
        *(_worst(rows, column) for column in ("floats", "large", "digits")),
        f"{kept.count(False)} of {len(kept)}" if kept else "",
    )


def _calls(row: Row) -> str:
    return ", ".join(f"`{name}`" for name in sorted(row.scipy_calls))


def _worst(rows: list[Row], column: str) -> str:
    distance = max((row.worst[column] for row in rows if column in row.worst), default=None)
    if distance is None:
        return ""
    if math.isinf(distance):
        return "∞"
    return f"{distance:.0e}".replace("e-0", "e-").replace("e+00", "").replace("e+0", "e+")
