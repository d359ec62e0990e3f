import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def write(contents, name="votes.csv"):
        path = tmp_path / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return write


@pytest.fixture
def decoded():
    """An ensemble as (truth, votes) for each item, with None for a blank."""

    def decode(ensemble):
        labels = [*ensemble.labels, None]
        bounds = zip(ensemble.truth, ensemble.starts, ensemble.starts[1:], strict=False)
        return [(labels[t], [labels[v] for v in ensemble.votes[a:b]]) for t, a, b in bounds]

    return decode


@pytest.fixture
def lines(save):
    """Write records as JSON Lines, and give the file's path."""
    return lambda records, name="log.jsonl": save("\n".join(map(json.dumps, records)), name)
