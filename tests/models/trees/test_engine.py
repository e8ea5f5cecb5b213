"""The tree engine against prediction, on every kind of model that it reads or refuses."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMRegressor
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import feffects as fe
from feffects.models.libraries import adapt
from tests.models.engines import assert_agrees
from tests.models.zoo import READABLE, UNREADABLE

assert_engines_agree = partial(assert_agrees, "trees")


@pytest.mark.parametrize("name", READABLE)
def test_every_readable_model(name):
    model, X = READABLE[name]()
    assert_engines_agree(fe.pdp, model, X, individual=True)
    assert_engines_agree(fe.ale, model, X, bins=6)
    few = {"background": 8, "max_rows": 40, "permutations": "exact"}
    assert_engines_agree(fe.shapdp, model, X, **few)
    if adapt(model).link() is not None:
        assert_engines_agree(fe.shapdp, model, X, scale="link", **few)


@pytest.mark.parametrize("name", UNREADABLE)
def test_other_models_fall_back_or_are_refused(name):
    model, X = UNREADABLE[name]()
    result = fe.pdp(model, X)
    assert {node.attrs["engine"] for node in result.children.values()} == {"predict"}
    xr.testing.assert_identical(result, fe.pdp(model, X, engine="predict"))
    with pytest.raises(ValueError, match="engine='trees' cannot stand in"):
        fe.pdp(model, X, engine="trees")


def data(n=400, p=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X[:, 0] * X[:, 1] + np.sin(X[:, 1:]).sum(axis=1) + rng.normal(size=n) / 4


@pytest.mark.parametrize("function", [fe.pdp, fe.ale, fe.shapdp])
def test_a_model_that_departs_from_its_trees_is_caught_by_the_probes(function):
    X, y = data(3000)
    model = HistGradientBoostingRegressor(max_iter=10).fit(X, y)
    stock, edge = model._raw_predict, np.sort(X[:, 2])[-2]
    model._raw_predict = lambda X, **options: stock(X, **options) + (X[:, 2:3] > edge)
    result = function(
        model, X, max_rows=None, **({"background": 3} if function is fe.shapdp else {})
    )
    assert result.fe["x0"].attrs["engine"] == "predict"


@pytest.mark.parametrize("function", [fe.derpdp, fe.rhale])
def test_slopes(function):
    X, y = data()
    assert_engines_agree(function, LGBMRegressor(n_estimators=30, verbose=-1).fit(X, y), X)


@pytest.mark.parametrize("limits", [None, (-0.3, 0.3)])
def test_points_that_are_each_rows_own_take_no_memory_for_the_other_rows(limits):
    X, y = data(6000)
    model = LGBMRegressor(n_estimators=5, verbose=-1).fit(X, y)
    options = {"derivative": "central", "limits": limits, "merge": None}
    assert_engines_agree(fe.rhale, model, X, ["x0", "x1"], **options)
    tracemalloc.start()
    fe.rhale(model, X, "x0", engine="trees", **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6


def test_more_points_than_fit_in_a_word():
    X, y = data(1500)
    X = pd.DataFrame(X).add_prefix("x").assign(shop=pd.Categorical(np.arange(1500) % 150))
    y = y + np.sin(X["shop"].cat.codes)
    model = LGBMRegressor(n_estimators=20, min_data_per_group=2, verbose=-1).fit(X, y)
    assert_engines_agree(fe.pdp, model, X, grid=200, max_rows=60)
    assert_engines_agree(fe.ale, model, X, bins=130)


def test_deep_trees_many_columns_and_weights():
    X, y = data(1200, 12)
    model = ExtraTreesRegressor(3, random_state=0).fit(X, y)
    weights = np.arange(1200) % 3
    assert_engines_agree(fe.pdp, model, X, weights=weights)
    options = {"background": 5, "max_rows": 8, "permutations": "exact", "weights": weights}
    assert_engines_agree(fe.shapdp, model, X, **options)


@pytest.mark.parametrize(("rows", "background"), [(600, 4), (5, 300), (300, 300)])
def test_shapley_values_for_any_balance_of_rows_and_background(rows, background):
    X, y = data(600)
    model = LGBMRegressor(n_estimators=5, verbose=-1).fit(X, y)
    assert_engines_agree(fe.shapdp, model, X, ["x1", "x3"], max_rows=rows, background=background)


@pytest.mark.parametrize("depth", [3, 9])
@pytest.mark.parametrize("features", [None, ["x2"]])
def test_sampled_shapley_values_of_probabilities(depth, features):
    X, y = data(3000, 8)
    model = XGBClassifier(n_estimators=8, max_depth=depth, min_child_weight=0).fit(X, y > 0)
    assert_engines_agree(fe.shapdp, model, X, features, max_rows=30, background=10)
    assert fe.shapdp(model, X, "x2", max_rows=5).attrs["shapley"] == "sampled"


def test_a_path_through_more_features_than_fit_in_a_word():
    X = np.vstack([np.eye(80), np.zeros(80)])
    model = DecisionTreeRegressor().fit(X, 1.3 ** np.arange(81.0)[::-1] / 1e8)
    assert model.get_depth() > 64
    assert_engines_agree(fe.shapdp, model, X, ["x0", "x79"], background=4, max_rows=4)


def test_the_numbers_do_not_depend_on_the_threads():
    X, y = data(5000)
    model = XGBRegressor(n_estimators=12).fit(X, y)
    for function in (fe.pdp, fe.ale, fe.shapdp):
        one, three = (function(model, X, "x0", engine="trees", n_jobs=n) for n in (1, 3))
        xr.testing.assert_allclose(one, three, rtol=1e-10)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, 999),
    st.integers(1, 5),
    st.integers(2, 12),
    st.sampled_from([0, 0.3]),
    st.sampled_from([DecisionTreeRegressor, HistGradientBoostingRegressor, XGBRegressor]),
)
def test_drawn_models_on_data_that_sits_on_the_thresholds(seed, columns, depth, missing, kind):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 8, (120, columns)) * 2.0
    y = np.sin(X @ rng.normal(size=columns))
    X[rng.random(X.shape) < missing] = np.nan
    few = {"max_iter": 4} if kind is HistGradientBoostingRegressor else {}
    model = kind(max_depth=depth, **few).fit(X, y)
    X = X + rng.integers(0, 2, X.shape)  # The odd numbers are the thresholds.
    assert_engines_agree(fe.pdp, model, X, individual=True)
    assert_engines_agree(fe.ale, model, X, kind="continuous", bins=5)
    assert_engines_agree(fe.shapdp, model, X, background=6, max_rows=20)
