from functools import cache

import pytest

from fusionerr.analysis.reading.matching import mathematics
from fusionerr.analysis.reading.matching.worker import Worker


@pytest.fixture(scope="session")
def _fingerprint():
    worker = Worker(600)
    yield cache(worker.fingerprint)
    worker.close()


@pytest.fixture
def shared_parser(_fingerprint, monkeypatch):
    """One process for all comparisons, since each new one takes a second to start."""

    class Shared:
        fingerprint = staticmethod(_fingerprint)

        def close(self):
            pass

    monkeypatch.setattr(mathematics, "Worker", lambda seconds: Shared())
