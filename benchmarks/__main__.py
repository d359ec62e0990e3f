"""`make bench`: run every job beside its peer, and write docs/performance.md.

With names of modules as arguments, it runs those alone and writes nothing.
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
from fusionerr._files import write_whole

MODULES = ("calculator", "integrals", "voting", "simulation", "fusing", "analysis", "reading")
PEERS = ("numpy", "scipy", "sympy", "pandas", "scikit-learn", "fast-poibin", "deslib")
PAGE = """# Performance

`make bench` writes this page. Each job runs beside its peer in one process, on one core unless it
asks for workers. The two results are first checked to agree. Then the two alternate for several
rounds, and each is credited with its best time. A ratio above 1 means that fusionerr is faster.

{machine}

## Against peers

| job | peer | ours | the peer's | ratio | must | goal | meets |
|---|---|---:|---:|---:|---:|---:|---|
{races}

{notes}

## Where the time goes

| job | most of it is |
|---|---|
| the vote on a grid | `ndtr` at small L, as for the peer; the polynomial at large L |
| min/max on a grid | the few dozen integrals that the surface is interpolated through |
| a first `error` | modules that sympy itself loads on its first addition, then our own |
| simulation | drawing the normal numbers |

## At ten times the size

Memory is the peak that `tracemalloc` sees during the call, with the result and without the inputs.
A result of 10⁷ floats is 80 MB. A model copies an array of up to 2²¹ numbers, and no larger one.

| what grows | from | time | growth | memory | growth |
|---|---:|---:|---:|---:|---:|
{growths}
"""


def main(names):
    rows, notes, missed = [], [], False
    for name in names or MODULES:
        for job in importlib.import_module(f"benchmarks.{name}").jobs():
            ours, theirs = race(job)
            ratio = theirs / ours
            met = [label for label in ("must", "goal") if ratio >= (getattr(job, label) or 1e99)]
            short = job.must is not None and "must" not in met
            missed |= short
            verdict = "**neither**" if short else met[-1] if met else "no"
            times = [seconds(ours), seconds(theirs), *map(factor, (ratio, job.must, job.goal))]
            rows.append(row(job.name, job.peer, *times, verdict))
            if job.note:
                notes.append(f"- {job.name}, against {job.peer}: {job.note}")
    if not names:
        page = PAGE.format(
            machine=machine(),
            races="\n".join(rows),
            notes="\n".join(notes),
            growths="\n".join(map(grown, growth.CASES)),
        )
        write_whole(Path(__file__).parents[1] / "docs" / "performance.md", page)
    return int(missed)


def grown(case):
    (fast, small), (slow, large) = (growth.measure(case.prepare(case.size * k)) for k in (1, 10))
    times = f"{seconds(fast)} to {seconds(slow)}", factor(slow / fast)
    memory = f"{small:,.2f} to {large:,.2f} MB", factor(large / small)
    return row(case.name, f"{case.size:,}", *times, *memory)


def row(*cells):
    line = f"| {' | '.join(cells)} |"
    print(line, flush=True)
    return line


def seconds(time):
    return f"{time:.3g} s" if time >= 1 else f"{time * 1000:.3g} ms"


def factor(ratio):
    return "" if ratio is None else f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"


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
