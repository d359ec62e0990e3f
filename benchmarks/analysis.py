"""`fusionerr analyze`, beside what it costs just to load the libraries or the file.

The files are synthetic. With FUSIONERR_DATA naming the folder of real files, the first job takes
`cifar10_networks.csv` from there.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betainc

import fusionerr as fe
from benchmarks.harness import Job
from fusionerr.analysis.reading.source import read

_FOLDER = tempfile.TemporaryDirectory()
_PEAK = """
import re, sys, fusionerr as fe
str(fe.analyze(sys.argv[1]))
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def jobs() -> list[Job]:
    real = os.environ.get("FUSIONERR_DATA")
    networks = Path(real, "cifar10_networks.csv") if real else write_votes(10_000, 30)
    small, large = write_votes(100_000, 25), write_votes(1_000_000, 25)
    return [
        Job(
            name=f"`fusionerr analyze`, {'the networks' if real else '10,000 × 30'}, from start-up",
            peer="importing pandas and scikit-learn, plus 2 s",
            ours=lambda: _python("-m", "fusionerr", "analyze", str(networks), "--format", "json"),
            theirs=lambda: _python("-c", "import pandas, sklearn, time; time.sleep(2)"),
            agree=lambda ours, _: _same_single(json.loads(ours), pd.read_csv(networks)),
            must=1,
            rounds=3,
        ),
        Job(
            name="the report on a 10⁶ × 25 file, combiners aside",
            peer="`pandas.read_csv`",
            ours=lambda: _record(large),
            theirs=lambda: pd.read_csv(large),
            agree=_same_single,
            must=1 / 5,
            rounds=3,
            note=_peak_memory(large),
        ),
        Job(
            name="the report on 10⁶ rows",
            peer="ten reports on 10⁵ rows",
            ours=lambda: _record(large),
            theirs=lambda: [_record(small) for _ in range(10)][-1],
            agree=lambda ours, theirs: (
                abs(ours["errors"]["vote"] - theirs["errors"]["vote"]) < 0.01
            ),
            must=0.9,
            rounds=1,
        ),
        replay(real),
    ]


def replay(real: str | None, level: float = 0.95) -> Job:
    """The loop takes as many orders of each item as give it the sampling error that ours has."""
    if real:
        lines = Path(real, "math500_gpt-oss-20b.jsonl").read_text(encoding="utf-8").splitlines()
        log = [json.loads(line) for line in lines]
    else:
        rng = np.random.default_rng(0)
        right = rng.random((500, 80)) < rng.beta(1, 0.1, (500, 1))
        answers = np.where(right, 0, rng.geometric(0.5, right.shape)).astype(str)
        log = [{"answers": row, "gold": "0"} for row in answers.tolist()]

    def poll(answers, gold):
        counts = Counter()
        for taken, answer in enumerate(answers, 1):  # noqa: B007
            counts[answer] += bool(answer)
            a, b, *_ = *(count for _, count in counts.most_common(2)), 0
            if betainc(b + 1, a + 1, 0.5) >= level:
                break
        leaders = [answer for answer, count in counts.items() if count == a > 0]
        return 1 - (gold in leaders) / max(len(leaders), 1), taken

    def loop(orders):
        rng = np.random.default_rng(0)
        polls = []
        for item in log:
            for order in rng.permuted(
                np.tile(np.array(item["answers"], object), (orders, 1)), axis=1
            ):
                polls.append(poll(order, item["gold"]))
        return np.reshape(polls, (len(log), orders, 2))

    with warnings.catch_warnings(action="ignore"):
        ensemble = read(log, normalize=False)

    def ours():
        return fe.Report(ensemble, "split").replay(fe.UntilConfident(level))

    variance = loop(100)[..., 0].var(axis=1, ddof=1).mean()
    orders = math.ceil(variance / len(log) / ours().sampling_error ** 2)
    return Job(
        name=f"`replay`, {'MATH-500' if real else '500 items'} × 80",
        peer="a loop with `Counter` and `betainc`",
        ours=ours,
        theirs=lambda: loop(orders).mean(axis=(0, 1)),
        agree=lambda ours, theirs: (
            abs(ours.error - theirs[0]) < 0.003 and math.isclose(ours.size, theirs[1], rel_tol=0.03)
        ),
        must=50,
        goal=200,
        rounds=3,
        note="The loop draws enough orders to have the same sampling error.",
    )


def write_votes(items: int, members: int) -> Path:
    """Ten classes, items that differ in difficulty, and a favourite wrong label for each."""
    rng = np.random.default_rng(0)
    truth, rival = rng.integers(10, size=(2, items, 1), dtype=np.int8)
    stray = rng.integers(10, size=(items, members), dtype=np.int8)
    draws = rng.random((2, items, members), dtype=np.float32)
    wrong = np.where(draws[0] < 0.5, rival, stray)
    votes = np.where(draws[1] < rng.beta(1.5, 0.4, (items, 1)), truth, wrong)

    text = np.full((items, 2 * members + 2), ord(","), np.uint8)
    text[:, ::2], text[:, -1] = np.hstack([votes, truth]) + ord("0"), ord("\n")
    header = "".join(f"model_{j}," for j in range(members)) + "truth\n"
    path = Path(_FOLDER.name, f"{items}x{members}.csv")
    path.write_bytes(header.encode() + text.tobytes())
    return path


def _record(path: Path) -> dict[str, Any]:
    return fe.analyze(path).to_dict(combiners=False)


def _same_single(record: dict[str, Any], frame: pd.DataFrame) -> bool:
    wrong = frame.drop(columns="truth").ne(frame["truth"], axis=0).to_numpy().mean()
    return bool(abs(record["errors"]["single"] - wrong) < 1e-12)


def _python(*arguments: str) -> str:
    command = [sys.executable, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def _peak_memory(path: Path) -> str:
    if sys.platform != "linux":
        return ""
    gigabytes = int(_python("-c", _PEAK, str(path))) * 1024 / 1e9
    if gigabytes >= 2:
        raise AssertionError(f"the report took {gigabytes:.2f} GB, and must take under 2")
    return f"peak memory {gigabytes:.2f} GB"
