"""Agreement with other libraries, where they compute the same thing."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import partial_dependence

import feffects as fe
from tests.cases import assert_close, some_weights

X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 4)), columns=list("abcd"))


@pytest.fixture(scope="module")
def forest():
    return RandomForestRegressor(3, random_state=0).fit(X, X.eval("a * b * c + a + d"))


def test_pdp_and_ice_equal_scikit_learn(forest):
    weights = some_weights(len(X))
    ds = fe.pdp(forest, X, "a", individual=True, weights=weights)
    values = {"a": ds["grid"].values}
    peer = partial_dependence(
        forest, X, ["a"], method="brute", kind="both", custom_values=values, sample_weight=weights
    )
    assert_close(ds["mean"], peer["average"][0])
    assert_close(ds["ice"], peer["individual"][0])


def test_ale_equals_pyale_up_to_a_constant(forest):
    pyale = pytest.importorskip("PyALE")
    peer = pyale.ale(X, forest, ["a"], grid_size=8, include_CI=False, plot=False)
    edges = peer.index.to_numpy()
    ds = fe.ale(forest, X, "a", bins=edges, grid=edges, centering=None)
    assert_close(ds["mean"], peer["eff"] - peer["eff"].iloc[0])
    assert_close(ds["bin_n"], peer["size"].iloc[1:])


def test_shapley_values_equal_lightshap(forest):
    lightshap = pytest.importorskip("lightshap")
    rows, background = X[:10], X[60:]
    peer = lightshap.explain_any(forest.predict, rows, background, how="exact", verbose=False)
    effects = fe.shapdp(forest, rows, background=background)
    assert_close(np.transpose([effects.fe[name]["shap"] for name in X]), peer.shap_values)
