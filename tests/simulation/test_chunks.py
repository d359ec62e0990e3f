import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import pytest

import fusionerr as fe

MODEL = fe.Normal(p=0.6, sigma=0.3, L=8)
simulate = partial(fe.simulate, model=MODEL, trials=200_001, seed=3)


def mean_that_kills(caller, marker):
    """The mean, except that the first worker process to take it twice ends there."""

    def mean(supports, calls=[]):  # noqa: B006
        calls.append(None)
        if os.getpid() != caller and len(calls) == 2 and not os.path.exists(marker):
            open(marker, "w").close()
            os._exit(1)
        return supports.mean(axis=1)

    return mean


@pytest.mark.parametrize("rare", [False, True])
def test_one_seed_gives_one_result_whatever_the_workers(rare):
    alone = simulate(["vote"], rare=rare)
    assert simulate(["vote"], rare=rare, workers=3) == alone
    with ThreadPoolExecutor(2) as executor:
        assert simulate(["vote"], rare=rare, executor=executor) == alone


def test_a_run_outlives_a_pool_that_breaks():
    class Breaking(ProcessPoolExecutor):
        submitted = 0

        def submit(self, *call):
            self.submitted += 1
            return super().submit(*((os._exit, 1) if self.submitted == 4 else call))

    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("a fresh interpreter takes too long to start")
    with (
        Breaking(1, multiprocessing.get_context("fork")) as executor,
        pytest.warns(UserWarning, match="the run goes on in this process"),
    ):
        assert simulate("vote", executor=executor) == simulate("vote")


def test_a_dask_worker_that_dies_changes_no_count(tmp_path):
    distributed = pytest.importorskip("distributed")
    marker = tmp_path / "died"
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=str(tmp_path),
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        mean = mean_that_kills(os.getpid(), str(marker))
        estimates = simulate([mean, "vote"], executor=client.get_executor())
    assert marker.exists()
    assert list(estimates.values()) == list(simulate(["average", "vote"]).values())


def test_a_huge_run_keeps_few_chunks_in_flight_and_cancels_them_when_interrupted():
    class Interrupted(Future):
        def result(self, timeout=None):
            raise KeyboardInterrupt

    class Idle(Executor):
        def submit(self, *call):
            futures.append(Interrupted())
            return futures[-1]

    futures = []
    with pytest.raises(KeyboardInterrupt):
        simulate("vote", trials=10**11, executor=Idle())
    assert len(futures) == 32
    assert all(future.cancelled() for future in futures)


def test_an_interrupt_stops_the_threads_within_their_chunks():
    calls = []

    def mean(supports):
        calls.append(None)
        if len(calls) == 20:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        # On a busy machine the main thread needs a while to take the signal.
        time.sleep(0.005 * (len(calls) >= 20))
        return supports.mean(axis=1)

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        simulate(mean, trials=10**11, workers=2)
    # One chunk alone is 256 calls.
    assert len(calls) < 250
    assert threading.active_count() <= before


def test_a_fault_in_a_worker_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        simulate(lambda supports: 1 / 0, workers=2)
