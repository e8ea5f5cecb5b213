"""Bad arguments are refused with a message that says what to do, before any prediction."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from scipy import sparse
from sklearn.linear_model import LinearRegression

import feffects as fe
from tests.cases import METHODS, mixed_table, model

X = mixed_table()
ONES = np.ones(len(X))


def never(_):
    raise AssertionError("The model was called.")


def refused(message):
    return pytest.raises((TypeError, ValueError), match=message)


@pytest.mark.parametrize(
    ("table", "feature", "message"),
    [
        (X, "skwe", "'skwe' is not a column of X. Did you mean 'skew'"),
        (X, 0, "0 is not a column of X"),
        (pd.DataFrame(np.eye(2)), [True, False], "True is not a column of X"),
        ([{"x": 1}], "x", r"list of dicts. Pass pandas.DataFrame\(X\)"),
        (X, [], "features is empty"),
        (np.ones((3, 2)), 2, "2 is not a column of X"),
        (X[["x", "x", "k"]], "k", "duplicate column names: 'x'"),
        (X[:0], "x", "X has no rows"),
        ([], 0, "X has no rows"),
        (X[[]], None, "X has no columns"),
        (X.assign(x=np.nan), "x", "'x' has no observed value"),
        (X.assign(x=None), "x", "'x' has no observed value"),
        (X.assign(x=pd.NaT), "x", "'x' has no observed value"),
        (pl.DataFrame({"x": [None, None]}), "x", "'x' has no observed value"),
        (xr.Dataset(coords={"x": [1, 2]}), "x", "X has no data variables"),
        (ONES, 0, r"shape \(60,\).*reshape"),
        (X["x"], "x", r"Series.*to_frame\(\)"),
        ({"x": [1, 2]}, "x", r"dict.*pandas.DataFrame\(X\)"),
        (sparse.eye(3).tocsr(), 0, r"toarray\(\)"),
        (pl.LazyFrame({"x": [1]}), "x", r"collect\(\)"),
    ],
)
def test_tables_and_features(table, feature, message):
    for method in METHODS:
        with refused(message):
            getattr(fe, method)(never, table, feature)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"centering": "zero-mean"}, "centering='zero-mean'.*Did you mean 'zero_mean'"),
        ({"centering": True}, "centering=True is not one of"),
        ({"kind": "continous"}, "kind='continous'.*Did you mean 'continuous'"),
        ({"kind": {"X": "ordinal"}}, "kind: 'X' is not a column of X. Did you mean 'x'"),
        ({"scale": "logit"}, "scale='logit' is not one of"),
        ({"scale": "link"}, "scale='link' needs a model with a link"),
        ({"engine": "tree"}, "engine='tree'.*Did you mean 'trees'"),
        ({"engine": "trees"}, "engine='trees' cannot"),
        ({"weight": ONES}, "no option 'weight'. Did you mean 'weights'"),
        ({"weights": ONES[1:]}, "weights has 59 values, but X has 60 rows"),
        ({"weights": np.r_[-2, ONES[1:]]}, r"weights has a negative value \(-2"),
        ({"weights": [None, *ONES[1:]]}, "weights has a missing value"),
        ({"weights": np.ma.masked_less(X["x"].values + 5, 5)}, "weights has a missing value"),
        ({"weights": np.inf * ONES}, "weights has an infinite value"),
        ({"weights": 0 * ONES}, "weights are all zero"),
        ({"weights": X["c"]}, "weights must be numbers"),
        ({"weights": pd.date_range("2020", periods=60)}, "weights must be numbers"),
        ({"weights": "k"}, r"weights needs one value for each row, such as X\['k'\]"),
        ({"by": "sise"}, "by: 'sise' is not a column of X. Did you mean 'size'"),
        ({"by": [1, 2]}, "by has 2 values, but X has 60 rows"),
        ({"by": ["k", "c"]}, "by takes one column"),
        ({"limits": (1, 0)}, r"limits=\(1, 0\).*the lower first"),
        ({"limits": "ful"}, "Did you mean 'full'"),
        ({"limits": (50, 60)}, "No value of 'x' lies within its limits"),
        ({"limits": (0, 1), "grid": [0.5, 1.5]}, "grid holds 1.5, outside the limits of 'x'"),
        ({"grid": [0, np.nan]}, "finite values"),
        ({"grid": ["low"]}, r"grid=\['low'\] does not suit 'x'"),
        ({"grid": 1}, "grid=1 must be at least 2"),
        ({"grid": 10_001}, "grid=10001 is past the limit of 10,000"),
        ({"grid": np.linspace(0, 1, 10_001)}, "past the limit of 10,000"),
        ({"order": "similarity"}, "order='similarity' does not suit 'x'"),
        ({"max_rows": 0}, "max_rows=0 must be at least 1"),
        ({"max_rows": 0.5}, "max_rows=0.5 must be a whole number"),
        ({"seed": -1}, "seed=-1"),
        ({"n_jobs": 0}, "n_jobs=0"),
    ],
)
def test_shared_options(options, message):
    for method in METHODS:
        with refused(message):
            getattr(fe, method)(never, X, "x", **options)


@pytest.mark.parametrize(
    ("method", "name", "options", "message"),
    [
        ("rhale", "c", {}, r"'c', which is nominal.*\bale\b.*pdp"),
        ("derpdp", "k", {}, "'k', which is ordinal.*pdp.*kind="),
        ("derpdp", "c", {}, "'c', which is nominal"),
        ("derpdp", ["x", "c"], {}, "'c', which is nominal"),
        ("pdp", "c", {"kind": "continuous"}, "needs numbers or times"),
        ("pdp", "k", {"grid": [1, 3]}, "grid holds 3.*1, 2, 5, 6.*kind='continuous'"),
        ("pdp", "k", {"grid": 10}, "grid=10 does not suit 'k'"),
        ("pdp", "k", {"limits": (1, 2)}, "limits=.* does not suit 'k'"),
        ("pdp", "k", {"order": [6, 5, 2, 1]}, "kind='nominal'"),
        ("ale", "c", {"order": ["a", "b"]}, "must list each level of 'c' once"),
        ("ale", "c", {"order": list("abcdd")}, "must list each level of 'c' once"),
        ("ale", "c", {"order": list("abcde")}, "order holds 'e'"),
        ("ale", "c", {"order": "similar"}, "Did you mean 'similarity'"),
        ("ale", "x", {"bins": 0}, "bins=0 must be at least 1"),
        ("ale", "x", {"bins": 10_001}, "bins=10001 is past the limit of 10,000"),
        ("ale", "x", {"bins": "auto"}, "bins='auto' for 'x' must be a count, or increasing edges"),
        ("ale", "x", {"bins": [0, 2, 1]}, "increasing edges"),
        ("ale", "x", {"bins": [0, 1], "limits": (0, 2)}, "edges in bins set the limits"),
        ("ale", "x", {"binning": "quantiles"}, "Did you mean 'quantile'"),
        ("rhale", "x", {"merge": "DP"}, "Did you mean 'dp'"),
        ("rhale", "x", {"min_rows": 0}, "min_rows=0"),
        ("rhale", "x", {"derivative": "centre"}, "Did you mean 'central'"),
        ("rhale", "x", {"jacobian": np.ones((60, 2))}, r"jacobian has shape \(60, 2\)"),
        ("derpdp", "x", {"jacobian": np.ones(X.shape)}, "derpdp needs a function"),
        ("pdp", "x", {"individual": -1}, "individual=-1"),
        ("shapdp", "x", {"permutations": 0}, "permutations=0"),
        ("shapdp", "x", {"background": X[["x"]]}, "background.*lacks the columns 'skew'"),
        ("shapdp", "x", {"background": X[:0]}, "background has no rows"),
        ("shapdp", "x", {"shap_values": np.ones((59, 5))}, r"shap_values has shape \(59, 5\)"),
        ("shapdp", "x", {"shap_values": np.full(X.shape, np.nan)}, "shap_values gave NaN"),
    ],
)
def test_each_method_s_own_options(method, name, options, message):
    with refused(message):
        getattr(fe, method)(never, X, name, **options)


@pytest.mark.parametrize("method", METHODS)
def test_things_that_are_not_fitted_models(method):
    with refused("Are model and X swapped"):
        getattr(fe, method)(X, model, "x")
    with refused("not fitted"):
        getattr(fe, method)(LinearRegression(), X[["x"]], "x")
    with refused("the class LinearRegression"):
        getattr(fe, method)(LinearRegression, X[["x"]], "x")
    with refused("model is a NoneType"):
        getattr(fe, method)(None, X, "x")


def test_an_id_column_is_refused_by_name_and_otherwise_skipped():
    table = pd.DataFrame({"id": [f"n{k}" for k in range(1001)], "x": np.arange(1001) % 2})
    with refused("'id' has 1,001 levels, past the limit of 1,000"):
        fe.ale(never, table, "id")
    assert "1,001 levels" in str(fe.ale(lambda T: T["x"], table).attrs["skipped"])
    assert fe.ale(lambda T: T["x"], table[1:], "id").sizes["level"] == 1000


def test_an_empty_column_is_skipped():
    tree = fe.pdp(model, X.assign(skew=np.nan))
    assert "'skew' has no observed value" in str(tree.attrs["skipped"])


def test_too_many_kept_curves():
    rows = np.linspace(0, 1, 30_000)[:, None]
    with refused("past the limit of 2 GiB.*individual="):
        fe.pdp(never, rows, 0, grid=10_000, individual=True)


def test_too_many_columns_to_enumerate():
    with refused("16 columns, past the limit of 15"):
        fe.shapdp(never, np.eye(16), 0, permutations="exact")


def test_too_many_groups():
    with refused("by has 1,001 different values"):
        fe.pdp(never, np.arange(1001)[:, None], 0, by=0)


def test_plain_numbers_are_not_dates():
    days = pd.DataFrame({"day": pd.date_range("2020", periods=50)})
    with refused("plain numbers have no unit"):
        fe.pdp(never, days, "day", grid=np.array([2020, 2021]))


@pytest.mark.parametrize("value", [0.4, np.nan])
def test_a_background_value_that_is_no_boolean(value):
    with refused("'flag' holds values other than True and False"):
        fe.shapdp(never, X.assign(flag=True), "x", background=X.assign(flag=value))
