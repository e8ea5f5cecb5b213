"""Every method, kind and option against the naive implementation."""

import numpy as np
import pandas as pd
import pytest

import feffects as fe
from tests import reference
from tests.cases import (
    CENTERINGS,
    METHODS,
    SUPPORTED,
    assert_matches,
    computed,
    expected,
    jacobian,
    methods_for,
    mixed_table,
    model,
    some_weights,
)

X = mixed_table()
WEIGHTS = some_weights()
BINNED = ["ale", "rhale", "shapdp"]
PHI = np.random.default_rng(2).normal(size=X.shape) + np.sin(3 * X[["x"]].to_numpy())


def check(method, name, table=X, **options):
    """Shapley values are given, since computing them is slow and has tests of its own."""
    given, own = {}, {}
    if method == "shapdp":
        given, own = {"shap_values": PHI}, {"shap_values": PHI[:, X.columns.get_loc(name)]}
    ds = computed(method, table, name, **options, **given)
    assert_matches(ds, expected(method, table, name, **options, **own))
    return ds


@pytest.mark.parametrize(("method", "name"), SUPPORTED)
def test_defaults(method, name):
    assert_matches(computed(method, X, name), expected(method, X, name))


@pytest.mark.parametrize("centering", CENTERINGS)
@pytest.mark.parametrize(("method", "name"), [case for case in SUPPORTED if case[1] != "size"])
def test_centrings_with_weights(method, name, centering):
    check(method, name, centering=centering, weights=WEIGHTS)


@pytest.mark.parametrize(("method", "name"), [c for c in SUPPORTED if c[1] in ("x", "k", "c")])
def test_missing_values_and_weightless_rows(method, name):
    table = X.copy()
    table[name] = table[name].mask(np.arange(len(X)) % 7 == 0)
    weights = WEIGHTS * (np.arange(len(X)) % 5 > 0) * (X["k"] != 5)
    ds = check(method, name, table, weights=weights, centering="zero_mean")
    assert ds.attrs["n_missing"] == (table[name].isna() & (weights > 0)).sum()


@pytest.mark.parametrize(
    "options",
    [
        {"limits": (-0.2, 1.1)},
        {"limits": (-3, 4)},
        {"grid": 7},
        {"grid": [1.5, -0.5, 0.1]},
        {"grid": [-2, 0.3, 3]},
        {"grid": [0.3], "limits": (0, 1)},
    ],
    ids=str,
)
@pytest.mark.parametrize("method", METHODS)
def test_limits_and_grids(method, options):
    ds = check(method, "x", centering="zero_mean", **options)
    assert ds.attrs["n_outside"] == (~X["x"].between(*ds.attrs["limits"])).sum()


@pytest.mark.parametrize("limits", [None, "full"])
@pytest.mark.parametrize("method", METHODS)
def test_a_far_tail(method, limits):
    table = X.assign(skew=X["skew"].mask(X.index == 3, 500))
    ds = check(method, "skew", table, limits=limits)
    assert ds.attrs["n_outside"] == (limits is None)
    assert len(ds["grid"]) > 30


@pytest.mark.parametrize(
    "options",
    [
        {"bins": 1},
        {"bins": 7},
        {"bins": 200},
        {"bins": 6, "binning": "uniform"},
        {"bins": 80, "binning": "uniform"},
        {"bins": [-0.5, 0, 0.01, 1, 1.5]},
        {"bins": [-4, -3, 0, 1, 3, 5, 6]},
    ],
    ids=str,
)
@pytest.mark.parametrize("method", BINNED)
def test_bins(method, options):
    check(method, "x", weights=WEIGHTS, **options | ({"merge": None} if method == "rhale" else {}))


@pytest.mark.parametrize("method", BINNED)
def test_rows_on_an_edge_go_to_the_left(method):
    table = X.assign(x=(X["x"] * 2).round() / 2)
    check(method, "x", table, kind="continuous", bins=[-1, 0, 0.5, 2])


@pytest.mark.parametrize("method", BINNED)
def test_heavy_ties_take_quantiles_of_the_distinct_values(method):
    check(method, "x", X.assign(x=X["x"].where(X["x"] > 1.3, 0)), bins=10)


@pytest.mark.parametrize("min_rows", [1, 4, 13, 31, 100])
@pytest.mark.parametrize("merge", ["dp", "greedy"])
@pytest.mark.parametrize(("method", "name"), [("rhale", "x"), ("rhale", "k"), ("shapdp", "x")])
def test_merging(method, name, merge, min_rows):
    check(method, name, merge=merge, min_rows=min_rows, bins=15, weights=WEIGHTS)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("c", {"order": ["d", "a", "c", "b"]}),
        ("c", {"order": "similarity"}),
        ("c", {"grid": ["d", "a"]}),
        ("c", {"kind": "ordinal", "order": ["b", "d", "a", "c"]}),
        ("size", {"order": ["large", "small", "medium"]}),
        ("size", {"kind": "nominal"}),
        ("k", {"kind": "nominal", "order": [5, 1, 6, 2]}),
        ("k", {"kind": "nominal", "order": "similarity"}),
        ("k", {"grid": [6, 2]}),
    ],
    ids=str,
)
@pytest.mark.parametrize("method", methods_for("nominal"))
def test_orders_and_declared_kinds(method, name, options):
    ds = check(method, name, centering="zero_start", **options)
    levels = reference.Feature(X, name, **options).levels
    assert ds["level"].values.tolist() == options.get("grid", levels)


@pytest.mark.parametrize("method", ["pdp", "ale", "shapdp"])
def test_whole_numbers_declared_continuous(method):
    check(method, "k", kind="continuous")


@pytest.mark.parametrize("derivative", ["auto", "central"])
@pytest.mark.parametrize("name", ["x", "skew"])
@pytest.mark.parametrize("method", ["derpdp", "rhale"])
def test_numerical_derivatives(method, name, derivative):
    ds = getattr(fe, method)(model, X, name, derivative=derivative)
    assert ds.attrs["derivative"] == "central"
    assert_matches(ds, expected(method, X, name), 1e-6)


@pytest.mark.parametrize("grid", [None, [-0.9, 0.123, 1.9]])
@pytest.mark.parametrize("method", ["derpdp", "rhale"])
def test_secants(method, grid):
    ds = getattr(fe, method)(model, X, "x", derivative="secant", grid=grid)
    assert ds.attrs["derivative"] == "secant"
    assert_matches(ds, expected(method, X, "x", slope=None, grid=grid))


def test_a_jacobian_given_as_an_array():
    weights = WEIGHTS * (X.index % 4 > 0)
    ds = fe.rhale(model, X, "skew", jacobian=jacobian(X), weights=weights)
    assert_matches(ds, expected("rhale", X, "skew", weights=weights))


@pytest.mark.parametrize("background", [None, mixed_table(9, seed=5)], ids=["X", "table"])
def test_shapley_values_with_weights(background):
    options = {"weights": WEIGHTS, "background": background}
    assert_matches(computed("shapdp", X, "k", **options), expected("shapdp", X, "k", **options))


@pytest.mark.parametrize("method", ["pdp", "ale"])
def test_rows_in_many_blocks_and_threads(method):
    table = mixed_table(9000)[["x", "k"]].round(2).to_numpy().repeat(20, axis=1)
    frame = pd.DataFrame(table[:, [0, -1]], columns=["x", "k"])
    ds = getattr(fe, method)(lambda A: A[:, 0] ** 2 * A[:, -1], table, 39, n_jobs=2)
    assert_matches(ds, getattr(reference, method)(lambda T: T.eval("x**2 * k").values, frame, "k"))
