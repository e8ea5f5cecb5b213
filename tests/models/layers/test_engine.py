"""The layer engine against prediction, on every kind of model that it reads or refuses."""

import tracemalloc
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import feffects as fe
from feffects.models.libraries import adapt
from tests.models.engines import assert_agrees
from tests.models.layers.zoo import READABLE, UNREADABLE, mlp

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
agrees = partial(assert_agrees, "layers")


def data(n=400, p=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X[:, 0] * X[:, -1] + np.sin(X).sum(axis=1)


@pytest.mark.parametrize("name", READABLE)
def test_every_readable_model(name):
    model, X = READABLE[name]()
    pair = ("x2", "x0") if isinstance(X, np.ndarray) else ("k", "a")
    agrees(fe.pdp, model, X, individual=True)
    agrees(fe.ale, model, X, bins=6)
    agrees(fe.shapdp, model, X, background=8, max_rows=40)
    agrees(fe.pdp2d, model, X, *pair, max_rows=20)
    if adapt(model).link() is not None:
        agrees(fe.pdp, model, X, scale="link")


@pytest.mark.parametrize("name", UNREADABLE)
def test_other_models_fall_back_or_are_refused(name):
    model, X = UNREADABLE[name]()
    xr.testing.assert_identical(fe.pdp(model, X), fe.pdp(model, X, engine="predict"))
    with pytest.raises(ValueError, match="engine='layers' cannot stand in"):
        fe.pdp(model, X, engine="layers")


@pytest.mark.parametrize("name", ["two hidden layers", "tanh", "one-hot network", "multinomial"])
def test_every_other_function(name):
    model, X = READABLE[name]()
    pair = ("x0", "x1") if isinstance(X, np.ndarray) else ("a", "b")
    agrees(fe.derpdp, model, X, within=1000)
    agrees(fe.rhale, model, X, within=1000, merge=None)
    agrees(fe.ale2d, model, X, *pair)
    agrees(fe.pdp2d, model, X, *pair, grid=9)
    agrees(fe.regions, model, X, pair[0])
    read, called = (fe.interactions(model, X, max_rows=40, engine=e) for e in ("layers", "predict"))
    xr.testing.assert_allclose(read, called, atol=1e-9)


def test_a_linear_model_has_its_closed_form():
    X, y = data(5000)
    model = LinearRegression().fit(X, y)
    effect = fe.pdp(model, X, "x1")
    assert effect.attrs["engine"] == "layers"
    expected = y.mean() + model.coef_[1] * (effect["grid"] - X[:, 1].mean())
    np.testing.assert_allclose(effect["mean"], expected, atol=1e-12)
    assert effect["H"] < 1e-28


@pytest.mark.parametrize("features", [None, ["x2"]])
@pytest.mark.parametrize("rows", [1, 270])
def test_sampled_shapley_values_where_rows_share_values(features, rows):
    X, y = data(300, 9)
    X[:, 3:] = X[:, 3:].round()
    agrees(fe.shapdp, mlp(8, 6).fit(X, y), X, features, max_rows=rows, background=30)


def test_many_blocks_with_weights_groups_and_repeated_rows():
    X, y = data(9000)
    model, options = mlp(20, 10).fit(X[:300], y[:300]), {"weights": np.arange(9000) % 3}
    for rows in (X, X.round()):
        agrees(fe.pdp, model, rows, by=X[:, 0] > 0, **options)
        agrees(fe.ale, model, rows, **options)


@pytest.mark.parametrize("far", [1e9, 1e300, np.inf])
@pytest.mark.parametrize("function", [fe.pdp, fe.ale, fe.shapdp])
def test_a_far_outlier_does_not_drown_the_rest_of_its_row(function, far):
    X, y = data(4000, 3)
    model = LogisticRegression().fit(X, y > 0)
    X[5, 0] = far
    options = {"background": X[:9], "max_rows": 20} if function is fe.shapdp else {}
    if far == np.inf and function is fe.shapdp:
        with pytest.raises(ValueError, match="infinity"):
            function(model, X, "x0", **options)
        return
    expected = function(model, X, "x0", engine="predict", **options)
    xr.testing.assert_allclose(function(model, X, "x0", **options), expected, rtol=0, atol=1e-12)


def test_float32_bears_smaller_outliers():
    X, y = (own.astype(np.float32) for own in data(4000, 3))
    model = mlp(8, 6, activation="tanh").fit(X, y)
    X[5, 0] = 3e4
    found, expected = (fe.pdp(model, X, 0, individual=True, engine=e) for e in ("auto", "predict"))
    np.testing.assert_allclose(found["ice"], expected["ice"], atol=1e-5)


@pytest.mark.parametrize("function", [fe.pdp, fe.ale, fe.shapdp])
def test_steps_that_work_in_place_change_neither_the_rows_nor_the_result(function):
    X, y = data(3000)
    X = 3 * X + 1
    model = make_pipeline(StandardScaler(), mlp(8, 6)).fit(X, y)
    before, expected = X.copy(), function(model, X, max_rows=900, engine="predict")
    model[0].set_params(copy=False)
    xr.testing.assert_allclose(function(model, X, max_rows=900), expected, atol=1e-7)
    np.testing.assert_array_equal(X, before)


def test_the_models_own_refusals_reach_the_user():
    X, y = data(4000)
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = Ridge().fit(frame, y)
    with pytest.raises(ValueError, match="same order as they were in fit"):
        fe.pdp(model, frame[list("dcba")])
    with pytest.raises(ValueError, match="contains NaN"):
        fe.pdp(model, frame.mask(frame > 3.2), "a")


@pytest.mark.parametrize(("loss", "classes"), [("log_loss", 3), ("modified_huber", 2)])
def test_an_unknown_link_is_refused_even_where_every_probe_saturates(loss, classes):
    X, _ = data(500, 2)
    model = SGDClassifier(loss, random_state=0).fit(X, np.arange(500) % classes)
    model.coef_[:], model.intercept_[:] = 0, -1e4
    model.coef_[0, 0], model.intercept_[0] = 1, 1e4
    with pytest.raises(ValueError, match="no link that feffects knows"):
        fe.pdp(model, X, engine="layers")


@pytest.mark.parametrize("function", [fe.pdp, fe.derpdp, fe.ale, fe.rhale, fe.shapdp])
@pytest.mark.parametrize("sizes", [(20, 20), (7, 13, 5)])
def test_a_feature_that_the_model_ignores_has_no_effect_at_all(function, sizes):
    X, y = data(1001, 8)
    model = make_pipeline(make_column_transformer(("passthrough", [0, 1, 2, 3])), mlp(*sizes))
    model.fit(X, y)[-1].coefs_[0][3] = 0
    options = {"background": 7} if function is fe.shapdp else {}
    effects = function(model, X, engine="layers", **options)
    for name in ("x3", "x4"):
        assert effects.fe[name]["importance"] == effects.fe[name]["H"] == 0


def test_sparse_columns_and_crossed_points_are_never_held_dense():
    X = np.column_stack([np.arange(6000) % 3000, data(6000, 2)[0]])
    steps = make_column_transformer((OneHotEncoder(), [0]), remainder="passthrough")
    model = make_pipeline(steps, Ridge()).fit(X, X[:, 1] - X[:, 2])
    fe.pdp(model, X[:9], "x1", engine="layers")
    tracemalloc.start()
    fe.rhale(model, X, ["x1", "x2"], engine="layers")
    fe.pdp2d(model, X, "x1", "x2", grid=150, max_rows=20, engine="layers")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6


def test_a_very_wide_encoding_is_only_called():
    X = np.column_stack([np.arange(5000), np.arange(5000) % 3])
    model = make_pipeline(OneHotEncoder(), Ridge()).fit(X, X[:, 1])
    assert fe.pdp(model, X, "x1").attrs["engine"] == "predict"


def test_the_numbers_depend_on_neither_threads_nor_partitions():
    X, y = data(6000, 7)
    model = mlp(40, 30).fit(X[:300], y[:300])
    for function in (fe.pdp, fe.ale, partial(fe.shapdp, background=5)):
        one = function(model, X, engine="layers", n_jobs=1)
        xr.testing.assert_identical(one, function(model, X, engine="layers", n_jobs=3))
        lazy = function(model, da.from_array(X, (2500, 7)), "x1", engine="layers")
        xr.testing.assert_allclose(one.fe["x1"], lazy, atol=1e-10)


@given(
    st.integers(0, 999),
    st.lists(st.integers(1, 9), min_size=1, max_size=3),
    st.sampled_from(["relu", "tanh"]),
    st.integers(2, 20),
)
def test_drawn_networks_whose_units_turn_exactly_on_the_points(seed, sizes, activation, points):
    rng = np.random.default_rng(seed)
    X = rng.integers(-4, 5, (60, 3)).astype(float)
    model = mlp(*sizes, activation=activation).set_params(max_iter=1).fit(X, X[:, 0])
    for values in (*model.coefs_, *model.intercepts_):
        values[:] = rng.integers(-2, 3, values.shape)
    model.intercepts_[-1][:] = 0.5
    grid = {"kind": "continuous", "grid": np.arange(points) - 7}
    agrees(fe.pdp, model, X, individual=True)
    agrees(fe.pdp, model, X, individual=True, **grid)
    agrees(fe.pdp2d, model, X, "x2", "x0", **grid)
