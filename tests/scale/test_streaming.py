"""Memory, threads, forks, interrupts and the progress bar."""

import multiprocessing
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression

import feffects as fe
from feffects import parallel, progress
from feffects.data.array_table import ArrayTable

CALLS = {
    "pdp": fe.pdp,
    "derpdp": fe.derpdp,
    "ale": fe.ale,
    "rhale": fe.rhale,
    "shapdp": lambda *args, **options: fe.shapdp(*args, max_rows=None, background=2, **options),
    "pdp2d": lambda *args, **options: fe.pdp2d(*args, 0, 1, grid=8, **options),
    "ale2d": lambda *args, **options: fe.ale2d(*args, 0, 1, **options),
}


def model(X):
    return X[:, 0] * X[:, 1] + X[:, 2] ** 2


def table(n, p=3):
    return np.random.default_rng(0).uniform(size=(n, p))


def peak(call):
    tracemalloc.start()
    call()
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return most


@pytest.mark.parametrize("name", ["pdp", "derpdp", "shapdp", "pdp2d"])
@pytest.mark.parametrize("read", [False, True])
def test_blocks_shrink_for_a_model_of_many_outputs(name, read):
    X, loadings = table(6000 if name == "shapdp" else 4000), np.arange(1200.0).reshape(3, 400)
    wide = LinearRegression().fit(X, X @ loadings) if read else lambda X: X @ loadings
    options = {"background": 3} if name == "shapdp" else {"grid": 6}
    features, results = (0, 1) if name == "pdp2d" else (0,), []
    function = partial(getattr(fe, name), wide, X, *features, max_rows=None, **options)
    assert peak(lambda: results.append(function())) < 250e6
    last = function(output=399)["mean"]
    np.testing.assert_allclose(results[0]["mean"].sel(output=399), last, rtol=1e-6)


@pytest.mark.parametrize("name", CALLS)
def test_memory_grows_by_a_few_numbers_a_row_whatever_the_features_and_points(name):
    small, large = table(20_000, 16), table(120_000, 16)
    options = {"n_jobs": 1} | ({"features": range(3)} if name == "shapdp" else {})
    if name == "shapdp":
        small, large = small[:, :4], large[:, :4]
    CALLS[name](model, small[:100], **options)
    used = [peak(lambda X=X: CALLS[name](model, X, **options)) for X in (small, large)]
    assert (used[1] - used[0]) / 100_000 < 8 * 9


@pytest.mark.parametrize("name", CALLS)
def test_threads_and_batch_sizes_change_nothing(name, monkeypatch):
    X, weights = table(900), np.arange(900) % 3
    expected = CALLS[name](model, X, weights=weights)
    monkeypatch.setattr(ArrayTable, "batch_rows", 100)
    found = CALLS[name](model, X, weights=weights, n_jobs=3)
    xr.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(("n_jobs", "count"), [(None, 1), (2, 2)])
def test_how_many_threads_call_the_model(n_jobs, count):
    threads = set()

    def spy(X):
        threads.add(threading.current_thread())
        time.sleep(0.002)
        return model(X)

    fe.pdp(spy, table(60_000), 0, n_jobs=n_jobs)
    assert len(threads) == count
    assert (threading.current_thread() in threads) == (n_jobs is None)


def score(seed):
    return float(fe.ale(model, table(60_000), seed=seed, max_rows=9000, n_jobs=2).fe["x0"]["H"])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_calls_from_several_threads_and_after_a_fork():
    expected = [score(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(score, range(4))) == expected
    results = multiprocessing.get_context("fork").SimpleQueue()
    child = multiprocessing.get_context("fork").Process(target=lambda: results.put(score(1)))
    child.start()
    child.join(60)
    assert child.exitcode == 0 and results.get() == expected[1]


@pytest.fixture
def interruptible():
    """A process that a shell starts in the background ignores Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("engine", ["predict", "trees"])
def test_an_interrupt_ends_the_call_and_its_threads(engine, monkeypatch):
    X = table(200_000)
    fitted = HistGradientBoostingRegressor(max_iter=5).fit(X[:500], model(X[:500]))
    started, main = [], threading.main_thread().ident
    stock = parallel.Event.is_set

    def counting(event):
        if threading.current_thread().name.startswith("feffects"):
            started.append(None)
            if len(started) == 10:
                signal.pthread_kill(main, signal.SIGINT)
            if 10 <= len(started) < 13:
                event.wait(30)  # Until the caller has noticed, however busy the machine is.
        return stock(event)

    monkeypatch.setattr(parallel, "Event", type("Event", (parallel.Event,), {"is_set": counting}))
    with pytest.raises(KeyboardInterrupt):
        fe.pdp(fitted, X, engine=engine, n_jobs=2)
    assert len(started) < 20
    assert not [each for each in threading.enumerate() if each.name.startswith("feffects")]


def test_the_bar_shows_only_on_long_calls(capsys, monkeypatch):
    X = table(5000)
    monkeypatch.setattr(progress, "_PATIENCE", 1e6)
    fe.pdp(model, X)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    fe.pdp(model, X, progress=False)
    assert capsys.readouterr().err == ""
    fe.pdp(model, X)
    shown = capsys.readouterr().err
    assert "pdp: 100%" in shown and "left" in shown


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("lazily", [False, True])
def test_an_interrupt_gets_past_a_handler_that_restarts_system_calls(lazily):
    X, calls = table(300_000), []

    def slow(rows):
        calls.append(None)
        if len(calls) == 3:
            time.sleep(0.1)  # Until the caller is waiting.
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.3 * (3 <= len(calls) < 12))
        return model(rows)

    signal.siginterrupt(signal.SIGINT, False)  # As importing polars does.
    with pytest.raises(KeyboardInterrupt):
        fe.pdp(slow, da.from_array(X, (150_000, 3)) if lazily else X, n_jobs=2 - lazily)
    time.sleep(0.7)
    assert len(calls) < 12
