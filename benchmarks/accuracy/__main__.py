"""python -m benchmarks.accuracy [FAMILY ...] [--seed N]"""

import argparse
import sys
from pathlib import Path

from benchmarks.accuracy import scipy_distributions
from benchmarks.accuracy.page import counts, details, every_row, page
from benchmarks.accuracy.sweep import FAMILIES, REPORTS, Rows, sweep

PAGE = Path(__file__).parents[2] / "docs" / "accuracy.md"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.accuracy",
        description="Compare formulas and reports with independent routes, and exit 1 on a miss. "
        "A run of all families with the default seed rewrites docs/accuracy.md.",
    )
    names = [*FAMILIES, *REPORTS, scipy_distributions.NAME]
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(names))
    parser.add_argument("--seed", type=int, default=0, help="another sample of points")
    options = parser.parse_args(arguments)
    for family in options.families:
        if family not in names:
            parser.error(f"FAMILY must be one of {', '.join(names)}, got {family!r}")

    found: dict[str, Rows] = {}
    tallies: dict[str, scipy_distributions.Tally] = {}
    for family in options.families or names:
        _tell(f"{family} ...")
        if family == scipy_distributions.NAME:
            tallies = scipy_distributions.sweep(options.seed, _tell_miss)
        else:
            found[family] = sweep(family, options.seed, _tell_miss)
    print(details(found) if found else "", counts(tallies), sep="\n")
    if not options.families and options.seed == 0:
        PAGE.write_text(page(found, tallies), encoding="utf-8")
    results = [*every_row(found), *tallies.values()]
    misses = sum(len(result.misses) for result in results)
    _tell(f"{sum(result.points for result in results):,} points, {misses} misses")
    return 1 if misses else 0


def _tell_miss(miss: str) -> None:
    _tell(f"  miss: {miss}")


def _tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main())
