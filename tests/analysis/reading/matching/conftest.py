import pytest

from fusionerr.analysis.reading.matching import mathematics
from fusionerr.analysis.reading.matching.worker import Worker


@pytest.fixture(scope="session")
def _process():
    worker = Worker(600)
    yield worker
    worker.close()


@pytest.fixture
def shared_parser(_process, monkeypatch):
    """One process for all comparisons, since each new one takes a second to start."""

    class Shared:
        fingerprint = _process.fingerprint

        def close(self):
            pass

    monkeypatch.setattr(mathematics, "Worker", lambda seconds: Shared())
