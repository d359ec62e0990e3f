"""`make bench`: run every job beside its peer, and write docs/performance.md.

With names of modules as arguments, it runs those alone and writes nothing. The targets are only
printed, and the exit status is 1 if a must is missed.
"""

import os

# Before NumPy loads: every job gets one core, unless it asks for workers.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"

import importlib
import importlib.metadata
import platform
import re
import sys
from pathlib import Path

from benchmarks import growth
from benchmarks.harness import race
from fusionerr.display.files import write_whole

MODULES = (
    "calculator",
    "integrals",
    "voting",
    "simulation",
    "fusing",
    "analysis",
    "reading",
    "prediction",
)
PEERS = ("numpy", "scipy", "sympy", "mpmath", "pandas", "scikit-learn", "crowd-kit")
PAGE = """# Performance

`make bench` writes this page. Each job runs beside its peer, on one core unless it asks for
workers. The two results are first checked to agree. Then the two alternate, and each is credited
with its best time, which leaves out the compiling of a formula on first use. No call is answered
from a cache. A ratio above 1 means that fusionerr is faster.

{machine}

| job | peer | ours | the peer's | ratio |
|---|---|---:|---:|---:|
{races}

## At ten times the size

Memory is the peak that `tracemalloc` sees during the call.

| what grows | from | time there | time grows | memory grows |
|---|---:|---:|---:|---:|
{growths}
"""


def main(names):
    jobs = (
        job
        for name in names or MODULES
        if name != "growth"
        for job in importlib.import_module(f"benchmarks.{name}").jobs()
    )
    races = [raced(job) for job in jobs]
    growths = [*map(grown, growth.CASES)] if not names or "growth" in names else []
    if not names:
        rows = "\n".join(line for line, _ in races)
        page = PAGE.format(machine=machine(), races=rows, growths="\n".join(growths))
        write_whole(Path(__file__).parents[1] / "docs" / "performance.md", page)
    return int(not all(held for _, held in races))


def raced(job):
    """The job's row, and whether its must holds."""
    ours, theirs = race(job)
    ratio = theirs / ours
    line = row(job.name, job.peer, seconds(ours), seconds(theirs), factor(ratio))
    for label, target in (("must", job.must), ("goal", job.goal)):
        if target is not None:
            print(f"    {label} {factor(target)}: {'met' if ratio >= target else 'MISSED'}")
    if job.note:
        print(f"    {job.note}")
    return line, ratio >= (job.must or 0)


def grown(case):
    (fast, small), (slow, large) = (growth.measure(case.prepare(case.size * k)) for k in (1, 10))
    line = row(
        case.name, f"{case.size:,}", seconds(fast), factor(slow / fast), factor(large / small)
    )
    print(f"    {small:,.2f} to {large:,.2f} MB")
    return line


def row(*cells):
    line = f"| {' | '.join(cells)} |"
    print(line, flush=True)
    return line


def seconds(time):
    return f"{time:.3g} s" if time >= 1 else f"{time * 1000:.3g} ms"


def factor(ratio):
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"


def machine():
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PEERS)
    return (
        f"Measured on {named[1] if named else platform.processor()}, {os.cpu_count()} cores, "
        f"{platform.system()}, with Python {platform.python_version()}, {versions}."
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
