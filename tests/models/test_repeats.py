"""Rows that differ only in the swept feature are predicted once, to the same effect."""

import numpy as np
import pandas as pd
import polars as pl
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


BIG = 2**60
LOOKALIKES = {
    "None and NaN": lambda: pd.DataFrame({"c": pd.Series([None, np.nan, "a"], dtype=object)}),
    "1 and True": lambda: pd.DataFrame({"c": pd.Series([1, True, "a"], dtype=object)}),
    "an object array": lambda: np.array([[None], [np.nan], ["a"]], object),
    "large nullable integers": lambda: pd.DataFrame({"c": pd.array([BIG, BIG + 1, None])}),
    "large integers in polars": lambda: pl.DataFrame({"c": [BIG, BIG + 1, None]}),
    "null and NaN in polars": lambda: pl.DataFrame({"c": [None, np.nan, 1.0]}),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_rows_that_a_model_can_tell_apart_are_not_repeats(name):
    X, x = LOOKALIKES[name](), [0.0, 1.0, 2.0]
    if isinstance(X, np.ndarray):
        X, feature = np.column_stack([X, x]), "x1"
    else:
        X, feature = X.assign(x=x) if hasattr(X, "assign") else X.with_columns(x=pl.Series(x)), "x"

    def columns(X):
        return X.T.tolist() if isinstance(X, np.ndarray) else (X["c"].to_list(), X["x"].to_list())

    slopes = {repr(value): slope for slope, value in enumerate(columns(X)[0])}

    def model(X):
        return [slopes[repr(value)] * x for value, x in zip(*columns(X), strict=True)]

    ice = fe.pdp(model, X, feature)["ice"]
    np.testing.assert_array_equal(ice, np.outer(range(3), x))
    # Half the gain at the row's own slope, and half at each background row's.
    expected = [np.mean([(i + b) * (i - b) / 2 for b in range(3)]) for i in range(3)]
    np.testing.assert_allclose(fe.shapdp(model, X, feature)["shap"], expected, atol=1e-12)
