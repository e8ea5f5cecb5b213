"""Dask input against the same rows in memory, on real worker processes."""

import os
from functools import partial
from itertools import pairwise

import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from lightgbm import LGBMRegressor

import feffects as fe
from feffects.data import partitions
from feffects.data.inputs import open_source

METHODS = [fe.pdp, fe.derpdp, fe.ale, fe.rhale, fe.shapdp]
CUTS = [0, 7, 7, 300, 340, 600]  # Uneven, and one is empty.

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster, set_as_default=False) as own,
    ):
        yield own


@pytest.fixture
def cluster(client):
    with dask.config.set(scheduler=client):
        yield client


def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "x": rng.lognormal(size=600),
            "k": rng.integers(0, 4, 600),
            "shop": rng.choice(["b", "c", "d"], 600),
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9000, 600), "h"),
        }
    )
    X.loc[310, ["shop", "k"]] = "a", 9  # Levels that only one partition holds.
    X.loc[:6, "x"] = X.loc[::50, "shop"] = np.nan
    return X


def make_model():
    def model(X):
        x = X["x"].fillna(1)
        return (
            np.log(x) * (X["k"] + (X["shop"] == "a"))
            + x * (X["when"] - X["when"].dt.floor("3650D")).dt.total_seconds() / 1e8
        )

    return model


def partitioned(frame):
    parts = [dask.delayed(frame.iloc[a:b]) for a, b in pairwise(CUTS)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(parts, meta=frame.iloc[:0])


def assert_same(found, expected):
    assert list(found.children) == list(expected.children)
    for name, node in expected.children.items():
        own = found[name].to_dataset()
        xr.testing.assert_allclose(own, node.to_dataset(), rtol=1e-9, atol=1e-9)
        assert own.attrs == node.attrs


@pytest.mark.parametrize("function", METHODS)
def test_a_data_frame_with_lazy_weights_and_groups(cluster, function):
    X, model = table(), make_model()
    weights = np.where(np.arange(600) < 7, 0, np.arange(600) % 3 + (np.arange(600) == 310))
    options = {"by": "shop", "centering": "zero_mean", "max_rows": None}
    if function is fe.shapdp:
        options["background"] = 5
    found = function(model, partitioned(X), weights=da.from_array(weights, 250), **options)
    assert_same(found, function(model, X, weights=weights, **options))


class Busy:
    """A model that cannot be pickled once it has been used, as none safely can while in use."""

    used = False

    def predict(self, X):
        self.used = len(X) > 1  # One row is predicted before any work is sent.
        return X[:, 0] * X[:, 1]

    def __getstate__(self):
        assert not self.used
        return {}


@pytest.mark.parametrize("function", [fe.pdp, fe.ale, fe.shapdp])
def test_work_that_has_started_can_still_be_passed_to_another_worker(function):
    def relaying(graph, keys, **_):
        for _ in range(2):
            graph = cloudpickle.loads(cloudpickle.dumps(graph))
            results = dask.get(graph, keys)
        return results

    X = np.random.default_rng(0).normal(size=(60, 2))
    options = {"max_rows": None}
    with dask.config.set(scheduler=relaying):
        found = function(Busy(), da.from_array(X, (20, 2)), **options)
    assert_same(found, function(Busy(), X, **options))


@pytest.mark.parametrize("function", METHODS)
def test_samples_are_those_drawn_in_memory(function):
    X, model, options = table(), make_model(), {"max_rows": 50, "order": "similarity"}
    labels = pd.Series(np.where(np.arange(600) % 2, "odd", "even"))
    found = function(model, partitioned(X), by=dd.from_pandas(labels, 4), **options)
    assert_same(found, function(model, X, by=labels, **options))


def test_unknown_categories_and_the_tree_engine(cluster):
    X = table().drop(columns="when")
    unknown = partitioned(X).astype({"shop": "category"})
    assert not unknown["shop"].cat.known
    whole = unknown.compute()
    model = LGBMRegressor(n_estimators=9, min_data_per_group=1, verbose=-1)
    model.fit(whole, whole["shop"].cat.codes * X["k"] + X["x"].fillna(0))
    assert_same(fe.pdp(model, unknown, engine="trees"), fe.pdp(model, whole, engine="trees"))


def test_an_array_and_a_chunked_dataset(cluster):
    values = np.random.default_rng(0).normal(size=(400, 3))

    def product(X):
        return X[:, 0] * X[:, 1] + X[:, 2]

    assert_same(fe.ale(product, da.from_array(values, (150, 2))), fe.ale(product, values))

    dims, coords = ("time", "lat"), {"lat": np.linspace(-80, 80, 20)}
    fields = {
        "t": (dims, values[:, 0].reshape(20, 20), {"units": "K"}),
        "h": ("lat", values[:20, 1]),
    }
    grid = xr.Dataset(fields, coords)
    options = {"weights": np.cos(np.deg2rad(grid["lat"])), "by": grid["h"] > 0}
    found = fe.pdp(lambda X: X["t"] * X["h"], grid.chunk(time=6, lat=7), **options)
    assert_same(found, fe.pdp(lambda X: X["t"] * X["h"], grid, **options))
    assert found.fe["t"]["grid"].attrs["units"] == "K"


def test_two_way_effects_regions_and_interactions():
    X, model = table(), make_model()
    for call in (
        lambda X: fe.pdp2d(model, X, "x", "shop"),
        lambda X: fe.ale2d(model, X, "x", "k"),
        lambda X: fe.regions(model, X, "x", max_rows=200),
        lambda X: fe.interactions(model, X, max_rows=30),
    ):
        xr.testing.assert_allclose(call(partitioned(X)), call(X), rtol=1e-9, atol=1e-9)


def test_past_the_exact_rows_only_quantiles_are_sampled(monkeypatch):
    monkeypatch.setattr(partitions, "EXACT_ROWS", 2000)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(size=20_000), "k": rng.integers(0, 3, 20_000)})
    X.loc[12_345, "k"] = 7
    found, exact = (fe.ale(lambda X: X["x"] * X["k"], own) for own in (dd.from_pandas(X, 5), X))
    xr.testing.assert_allclose(found.fe["k"], exact.fe["k"], rtol=1e-9)
    x = found.fe["x"]
    assert (x.attrs["quantiles"], found.fe["k"].attrs["quantiles"]) == ("sampled", "exact")
    assert x.attrs["limits"] == exact.fe["x"].attrs["limits"]
    assert x["bin_n"].sum() == 20_000
    assert 0 < abs(x["bin_right"] - exact.fe["x"]["bin_right"]).max() < 0.04


def test_the_model_goes_to_each_worker_once(cluster, tmp_path):
    log = tmp_path / "arrivals"

    class Model:
        def __getstate__(self):
            return {"log": str(log)}

        def __setstate__(self, state):
            with open(state["log"], "a") as file:
                print(os.getpid(), file=file)

        def predict(self, X):
            return X[:, 0]

    fe.pdp(Model(), da.from_array(np.random.default_rng(0).normal(size=(400, 2)), (20, 2)))
    workers = [pid for pid in log.read_text().split() if int(pid) != os.getpid()]
    assert 1 <= len(workers) == len(set(workers))


def test_a_models_error_reaches_the_caller(cluster):
    def model(X):
        if (X["k"] == 9).any():
            raise KeyError("no such shop")
        return X["k"]

    with pytest.raises(KeyError, match="no such shop") as caught:
        fe.pdp(model, partitioned(table()), "k")
    assert "'k' set to 9" in "".join(caught.value.__notes__)


def test_a_lost_worker_changes_nothing(cluster, tmp_path):
    X, model, flag, home = table(), make_model(), tmp_path / "died", os.getpid()

    def fragile(X):
        if os.getpid() != home and len(X) > 1000 and not flag.exists():
            flag.touch()
            os._exit(1)
        return model(X)

    assert_same(fe.pdp(fragile, partitioned(X)), fe.pdp(model, X))
    assert flag.exists()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: fe.pdp(make_model(), X, weights=da.ones(5)), "weights has 5 values"),
        (lambda X: fe.pdp(make_model(), X, weights=-da.ones(600)), "negative"),
        (lambda X: fe.pdp(make_model(), X[X["k"] > 99]), "no rows"),
        (lambda X: fe.shapdp(make_model(), X, background=None), "would gather"),
        (lambda X: fe.regions(make_model(), X, "x"), "needs max_rows"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(partitioned(table()))


@pytest.mark.parametrize("function", METHODS)
@pytest.mark.parametrize("lazily", [False, True])
def test_a_group_that_the_sample_misses_still_has_a_curve(function, lazily):
    X = np.random.default_rng(0).uniform(size=(20_000, 2))
    labels = np.where(np.arange(20_000) % 2000 == 7, "rare", "usual")
    rows = da.from_array(X, (7000, 2)) if lazily else X
    result = function(lambda X: 2 * X[:, 0], rows, "x0", by=labels, max_rows=30)
    assert result.attrs["n_rows"] == 40
    assert result["mean"].sel(group="rare").notnull().any()


def test_the_scale_of_lazy_weights_does_not_matter():
    X, weights = table(), np.arange(600) % 3 + 1.0
    found = fe.pdp(make_model(), partitioned(X), weights=da.from_array(1e-200 * weights, 99))
    assert_same(found, fe.pdp(make_model(), X, weights=weights))


@pytest.mark.parametrize(
    "shuffled",
    [
        lambda X: X.set_index("g"),
        lambda X: X.shuffle("g"),
        lambda X: X.merge(dd.from_pandas(pd.DataFrame({"g": range(50), "z": 1.0}), 7), on="g"),
    ],
)
def test_rows_keep_their_weights_groups_and_samples_through_a_shuffle(shuffled):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6000, 2)), columns=["x", "u"])
    lazy = shuffled(dd.from_pandas(X.assign(g=rng.integers(0, 50, 6000), w=1.0 * (X["u"] > 0)), 8))
    call, expected = partial(fe.pdp, lambda X: X["u"], lazy, "x"), X["u"][X["u"] > 0].mean()
    np.testing.assert_allclose(call(weights=lazy["w"])["mean"], expected)
    np.testing.assert_allclose(call(by=lazy["u"] > 0)["mean"].sel(group=True), expected)
    xr.testing.assert_identical(call(max_rows=50), call(max_rows=50))


def test_an_array_from_a_shuffle_that_does_not_repeat_is_refused():
    lazy = dd.from_pandas(table().dropna(), 4).shuffle("k", shuffle_method="disk")
    with pytest.raises(ValueError, match="Persist the DataFrame"):
        fe.pdp(make_model(), lazy, "x", weights=lazy["x"].to_dask_array(lengths=True))


@pytest.mark.parametrize(
    "chunked",
    [
        lambda grid: grid.chunk(time=3),
        lambda grid: grid.chunk(time=-1, lat=2, lon=3),
        lambda grid: grid.chunk(time=3).expand_dims("member"),
        lambda grid: grid.assign(t=grid["t"].chunk(time=1, lat=4)),
    ],
)
def test_a_masked_grid_stays_in_pieces_however_it_is_chunked(chunked):
    rng = np.random.default_rng(0)
    fields = {"height": (("lat", "lon"), rng.normal(size=(6, 7)))}
    grid = xr.Dataset(fields | {"t": (("time", "lat", "lon"), rng.normal(size=(12, 6, 7)))})
    land = grid["height"] < grid["height"][0, 0]
    lazy = chunked(grid.where(land))
    assert max(open_source(lazy).map(len)) <= 3 * 6 * 7
    found, expected = (
        fe.pdp(lambda X: X["t"] * X["height"], own, weights=land) for own in (lazy, lazy.compute())
    )
    assert_same(found, expected)
