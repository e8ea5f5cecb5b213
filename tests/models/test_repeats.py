"""Rows that differ only in the swept feature are predicted once, to the same effect."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import feffects as fe


def table():
    rng = np.random.default_rng(0)
    columns = {"x": rng.normal(size=3000), "k": rng.integers(0, 4, 3000)}
    return pd.DataFrame(columns).assign(c=rng.choice(["a", "b", None], 3000))


def model(X):
    return X["x"] ** 2 * X["k"] + X["x"] * X["c"].isna() + (X["c"] == "a")


@pytest.mark.parametrize(("function", "features"), [(fe.pdp, ["x"]), (fe.pdp2d, ["x", "c"])])
def test_few_distinct_rows_take_few_predictions(function, features):
    X, seen = table(), []
    found = function(lambda X: seen.append(len(X)) or model(X), X, *features, weights=X["k"] + 1)
    assert sum(seen) == (30 * 12 if function is fe.pdp else 60 * 4 + 30 * 12 + 2 * 3000)
    unique = X.assign(row=np.arange(3000.0))
    xr.testing.assert_allclose(found, function(model, unique, *features, weights=X["k"] + 1))


def test_cell_bounds_are_no_feature():
    data = {"t": ("time", np.linspace(0, 1, 40)), "time_bnds": (("time", "nv"), np.ones((40, 2)))}
    grid = xr.Dataset(data, {"time": ("time", np.arange(40), {"bounds": "time_bnds"})})
    effects = fe.pdp(lambda X: X.sum(axis=1), grid)
    assert effects.fe.features == ["t"] and effects.fe["t"].attrs["n_rows"] == 40
