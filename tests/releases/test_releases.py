"""What a release answered is still answered, and what users stored with it still opens."""

import json
from pathlib import Path

import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from tests.releases.record import evaluate, plain, unpickled

ROWS = [
    json.loads(line)
    for record in sorted(Path(__file__).parent.glob("*.jsonl"))
    for line in record.read_text(encoding="utf-8").splitlines()
]
ANSWERS = [pytest.param(row, id=row["call"]) for row in ROWS if "pickle" not in row]
PICKLES = [pytest.param(row, id=row["made"]) for row in ROWS if "pickle" in row]

# Where a release was wrong. This floor was the error at the largest L, and not its limit.
CORRECTED = {
    "size(ThresholdVote(0.3), Voters(0.7, rho=0.1), 0.05)": {"floor": stats.beta.cdf(0.5, 6.3, 2.7)}
}


def assert_kept(found, recorded, place="the answer"):
    """A mapping may gain keys. All else stays, to the accuracy that is promised of it."""
    if isinstance(recorded, dict):
        assert recorded.keys() <= found.keys(), place
        for key, inner in recorded.items():
            assert_kept(found[key], inner, f"{place}.{key}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), place
        for index, inner in enumerate(recorded):
            assert_kept(found[index], inner, f"{place}[{index}]")
    elif isinstance(recorded, float):
        assert found == pytest.approx(recorded, rel=1e-9, abs=0, nan_ok=True), place
    else:
        assert found == recorded, place


@pytest.mark.parametrize("row", ANSWERS)
def test_a_released_call_keeps_its_answer(row):
    assert_kept(plain(evaluate(row["call"])), CORRECTED.get(row["call"], row["answer"]))


@pytest.mark.parametrize("row", PICKLES)
def test_a_released_pickle_loads_and_answers_as_it_did(row):
    if "LogisticRegression" in row["made"] and hasattr(LogisticRegression(), "multi_class"):
        pytest.skip("the member was pickled by a later scikit-learn, which this one cannot run")
    thing = unpickled(row)
    assert_kept(plain(evaluate(row["call"], it=thing)), row["answer"])
    if "combiners" not in row["made"]:
        assert thing == evaluate(row["made"])
        assert hash(thing) == hash(evaluate(row["made"]))
