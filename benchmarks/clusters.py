"""Threads and Dask workers. Each worker imports this file, so it loads none of the peers."""

import os
import re
import tempfile
import time
from functools import partial
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import feffects as fe
from benchmarks.harness import duration, print_figures, seconds


def cluster(workers, **options):
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    return LocalCluster(n_workers=workers, **local, **options)


def table(n_rows, n_columns, seed=0):
    values = np.random.default_rng(seed).uniform(-1, 1, (n_rows, n_columns))
    return pd.DataFrame(values).add_prefix("x")


def product(X):
    return X["x0"] * X["x1"] + X["x2"]


def two_cores():
    from lightgbm import LGBMRegressor

    X = table(200_000, 5)
    model = LGBMRegressor(n_estimators=30, n_jobs=1, verbose=-1).fit(X[:9999], product(X[:9999]))
    call = partial(fe.pdp, model, features="x0", engine="predict")
    one, two = (seconds(partial(call, X, n_jobs=n)) for n in (1, 2))
    yield "`n_jobs=2` against one thread", f"{one / two:.2f}x faster ({duration(two)})"
    times = []
    for workers in (1, 2):
        with cluster(workers) as own, Client(own):
            times.append(seconds(partial(call, dd.from_pandas(X, 8).persist())))
    yield (
        "two Dask workers against one",
        f"{times[0] / times[1]:.2f}x faster ({duration(times[1])})",
    )


def parquet():
    with tempfile.TemporaryDirectory() as folder:
        for part in range(40):
            table(500_000, 10, part).to_parquet(f"{folder}/{part:02}.parquet")
        yield _on_parquet(folder, fe.pdp, ["x0"], "")
        # Dask tells glibc to give memory back at once, so that every batch needs new pages.
        with dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TOP_PAD_": 2**26}):
            yield _on_parquet(folder, fe.pdp, ["x0"], ", with `MALLOC_TOP_PAD_`")
            yield _on_parquet(folder, fe.ale, None, ", with `MALLOC_TOP_PAD_`")


def _on_parquet(folder, function, features, note):
    with cluster(2, memory_limit="1GB") as own, Client(own) as client:
        workers, start = client.run(os.getpid), time.perf_counter()
        result = function(product, dd.read_parquet(folder), features)
        taken = duration(time.perf_counter() - start)
        assert result.fe["x0"].attrs["n_rows"] == 2e7
        assert client.run(os.getpid) == workers, "a worker was restarted"
        status = client.run(lambda: Path("/proc/self/status").read_text()).values()
    peak = max(int(re.search(r"VmHWM:\s+(\d+)", text)[1]) for text in status) / 1000
    name = f"`{function.__name__}` of {len(result.children)} of 10 features"
    name += f", 20,000,000 rows of Parquet, two workers of 1 GB{note}"
    return name, f"{taken}, at most {peak:.0f} MB in a worker"


if __name__ == "__main__":
    print_figures([two_cores, parquet])
