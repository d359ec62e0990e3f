"""The sweep's results as Markdown."""

import math
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from string import Template

from benchmarks.accuracy.foreign import Tally
from benchmarks.accuracy.score import Row
from benchmarks.accuracy.sweep import Rows

_TEXT = Path(__file__).with_name("page.txt")
_HEADER = (
    "model",
    "rule",
    "points",
    "promise",
    "worst",
    "larger L",
    "50 digits",
    "with scipy",
    "its worst",
    "its misses",
)


def page(rows: Rows, tallies: dict[str, Tally]) -> str:
    misses = [miss for row in (*rows.values(), *tallies.values()) for miss in row.misses]
    kept = [kept for row in rows.values() for kept in row.scipy_kept]
    listed = "".join(f"\n- `{miss}`" for miss in misses)
    return Template(_TEXT.read_text(encoding="utf-8")).substitute(
        points=f"{sum(row.points for row in rows.values()):,}",
        verdict=f"These calls miss their promise:\n{listed}" if misses else "None misses.",
        scipy_points=f"{len(kept):,}",
        scipy_misses=f"{kept.count(False):,}",
        refusals=sum(row.refusals for row in rows.values()),
        table=table(rows),
        counts=counts(tallies),
        versions=", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "mpmath")),
    )


def counts(tallies: dict[str, Tally]) -> str:
    return "\n".join(f"- {name}: {tally}" for name, tally in tallies.items())


def table(rows: Rows) -> str:
    """Each model is named once, beside the first of its rules."""
    models = list(dict.fromkeys(model for model, _ in rows))
    ordered = sorted(rows, key=lambda key: models.index(key[0]))
    lines = [_HEADER, ("---",) * len(_HEADER)]
    for model, keys in groupby(ordered, lambda key: key[0]):
        for place, key in enumerate(keys):
            lines.append(("" if place else f"**{model}**", key[1], *_cells(rows[key])))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cells(row: Row) -> tuple[str, ...]:
    kept = row.scipy_kept
    return (
        str(row.points),
        str(row.promise),
        *(_figure(row.worst.get(column)) for column in ("floats", "large", "digits")),
        ", ".join(f"`{name}`" for name in sorted(row.scipy_calls)),
        _figure(row.worst.get("scipy")),
        f"{kept.count(False)} of {len(kept)}" if kept else "",
    )


def _figure(distance: float | None) -> str:
    if distance is None:
        return ""
    if math.isinf(distance):
        return "∞"
    return f"{distance:.0e}".replace("e-0", "e-").replace("e+00", "").replace("e+0", "e+")
