"""Every container and dtype gives the same numbers, and the model gets what it knows."""

import copy
import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import feffects as fe
from tests.cases import METHODS, Spy, assert_close, assert_same, methods_for, mixed_table, model
from tests.strategies import COLUMNS, CONTAINERS, any_model, columns_of, mixed_tables, table_of

OPTIONS = {
    "derpdp": {"derivative": "secant"},
    "rhale": {"derivative": "secant"},
    "shapdp": {"background": 3},
}


def dtypes(table):
    if isinstance(table, np.ndarray):
        return [str(table.dtype)]
    if isinstance(table, pa.Table):
        return table.schema.types
    return list(table.dtypes)


def is_integer(dtype):
    return "int" in str(dtype).lower() and "dictionary" not in str(dtype)


def check_container(X, container, method):
    """Explain the first column, in the container and in the plain DataFrame."""
    name, options = X.columns[0], OPTIONS.get(method, {})
    table, spy = CONTAINERS[container](X), Spy(any_model)
    before = copy.deepcopy(table)
    wanted = getattr(fe, method)(any_model, X, name, **options)
    ds = getattr(fe, method)(spy, table, 0 if container == "numpy" else name, **options)

    # In an object column float32 values are Python floats, so the grid is not rounded.
    assert_same(ds, wanted, tolerance=1e-4 if name == "float32" else 1e-9)
    dim = wanted["mean"].dims[0]
    np.testing.assert_array_equal(ds[dim], wanted[dim])
    assert ds.attrs == wanted.attrs
    for column, original in zip(columns_of(table), columns_of(before), strict=True):
        pd.testing.assert_series_equal(column, original)
    own = X if container == "xarray" else table
    for seen in spy.tables:
        assert type(seen) is type(own)
        widened = wanted.attrs["kind"] == "continuous" and is_integer(dtypes(own)[0])
        assert dtypes(seen)[widened:] == dtypes(own)[widened:]


def kind_of(X):
    return fe.pdp(lambda T: np.zeros(len(T)), X, X.columns[0]).attrs["kind"]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("column", COLUMNS)
def test_each_dtype_in_each_container(column, container):
    check_container(table_of([column], 0).assign(other=np.arange(40) % 3), container, "pdp")


@settings(max_examples=15)
@given(mixed_tables, st.sampled_from(list(CONTAINERS)), st.data())
@pytest.mark.parametrize("method", METHODS)
def test_mixed_tables(method, X, container, data):
    suitable = [name for name in X if method in methods_for(kind_of(X[[name]]))]
    if not suitable:
        X, suitable = X.assign(extra=np.linspace(0, 1, len(X))), ["extra"]
    first = data.draw(st.sampled_from(suitable))
    check_container(X[[first, *X.columns.drop(first)]], container, method)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


ARRAYS = {
    "read-only": read_only,
    "fortran": np.asfortranarray,
    "strided": lambda A: A.repeat(2, axis=0)[::2],
    "integer": lambda A: A.astype(np.int32),
    "object": lambda A: A.astype(object),
    "big-endian": lambda A: A.astype(">f8"),
    "rows": lambda A: A.tolist(),
    "masked": np.ma.masked_invalid,
    "labelled": xr.DataArray,
}


@pytest.mark.parametrize("form", ARRAYS)
@pytest.mark.parametrize("method", METHODS)
def test_arrays(method, form):
    rows = np.random.default_rng(0).integers(0, 200, (60, 2)).astype(float)

    def product(A):
        return A[:, 0] ** 2 * A[:, 1]

    ds = getattr(fe, method)(product, ARRAYS[form](rows), "x0", **OPTIONS.get(method, {}))
    assert_same(ds, getattr(fe, method)(product, rows, 0, **OPTIONS.get(method, {})))


@pytest.mark.parametrize(
    "index",
    [np.arange(60)[::-1], np.zeros(60, int), pd.MultiIndex.from_product([range(6), range(10)])],
    ids=["shuffled", "duplicated", "multi-level"],
)
@pytest.mark.parametrize("method", METHODS)
def test_the_index_plays_no_part(method, index):
    X, weights = mixed_table(), np.arange(1, 61)
    options = OPTIONS.get(method, {}) | {"weights": weights}
    indexed = options | {"weights": pd.Series(weights, np.arange(60)[::-1])}
    ds = getattr(fe, method)(model, X.set_axis(index), "x", **indexed)
    xr.testing.assert_identical(ds, getattr(fe, method)(model, X, "x", **options))


@pytest.mark.parametrize(
    "names",
    [
        [0, 5, 2],
        [2, 1, 0],
        ["km/h", "mean", "H"],
        [".", "a b ", "größe"],
        [("a", 1), ("a", 2), 3.5],
    ],
    ids=str,
)
@pytest.mark.parametrize("method", METHODS)
def test_any_column_name_selects_its_column(method, names):
    rows = np.random.default_rng(0).uniform(size=(30, 3))
    X = pd.DataFrame(rows, columns=pd.Index(names, tupleize_cols=False))
    tree = getattr(fe, method)(lambda T: T.to_numpy() @ [1, 2, 3], X)
    importances = [tree.fe[name]["importance"] for name in names]
    assert_close(importances, rows.std(axis=0) * [1, 2, 3], 1e-7)
    single = getattr(fe, method)(lambda T: T.to_numpy() @ [1, 2, 3], X, names[0])
    assert_close(single["importance"], importances[0])


@pytest.mark.parametrize(
    "values",
    [
        pd.arrays.SparseArray(np.r_[np.zeros(20), np.arange(40) / 7], fill_value=0),
        np.array([decimal.Decimal(k) / 4 for k in range(60)]),
        np.arange(60, dtype=np.float16) / 4,
        pd.array(range(60), "UInt8"),
        pd.array([*range(59), None], "int64[pyarrow]"),
        pd.array([decimal.Decimal(k) / 4 for k in range(60)], pd.ArrowDtype(pa.decimal128(6, 2))),
    ],
    ids=["sparse", "decimal", "float16", "UInt8", "arrow integers", "arrow decimal"],
)
@pytest.mark.parametrize("method", METHODS)
def test_rarer_kinds_of_number(method, values):
    X = pd.DataFrame({"x": values, "z": np.arange(60.0)})

    def double(T):
        return 2 * np.nan_to_num(T["x"].to_numpy(float, na_value=np.nan))

    ds = getattr(fe, method)(double, X, "x")
    assert_close(ds["importance"], 2 * np.nanstd(X["x"].to_numpy(float, na_value=np.nan)), 2e-3)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("method", METHODS)
def test_calendar_dates(method, container):
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(3 * k) for k in range(40)]
    X = container({"day": days, "z": np.arange(40.0)})

    def two_a_day(T):
        values = T["day"].to_pylist() if isinstance(T, pa.Table) else T["day"].to_list()
        assert {type(value) for value in values} == {datetime.date}
        return [2 * (value - days[0]).days for value in values]

    ds = getattr(fe, method)(two_a_day, X, "day", **{"background": 2} if method == "shapdp" else {})
    assert_close(ds["importance"], 2 * 3 * np.arange(40).std())


def test_a_polars_enum_keeps_its_order():
    X = pl.DataFrame({"age": pl.Series([">35", "<25", ">35"], dtype=pl.Enum(["<25", "30", ">35"]))})
    ds = fe.pdp(lambda T: T["age"].to_physical(), X, "age")
    assert (ds["level"].values.tolist(), ds["mean"].values.tolist()) == (["<25", ">35"], [0, 2])


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
def test_integers_are_widened_and_never_truncated(container):
    ds = fe.pdp(lambda T: np.asarray(T["n"]), container({"n": np.arange(100)}), "n")
    assert_close(ds["mean"], np.linspace(0, 99, 30))


@pytest.mark.parametrize("container", ["nullable", "arrow-backed", "object", "polars", "pyarrow"])
def test_weights_and_groups_may_be_columns_of_the_same_container(container):
    X = table_of(["float", "text with holes", "unsigned"], 0)
    table = CONTAINERS[container](X)
    ds = fe.ale(any_model, table, "float", weights=table["unsigned"], by=table["text with holes"])
    assert_same(ds, fe.ale(any_model, X, "float", weights=X["unsigned"], by="text with holes"))


@pytest.mark.parametrize("container", ["nullable", "arrow-backed", "object", "polars", "pyarrow"])
def test_a_background_table_in_each_container(container):
    X = table_of(["many integers", "category", "nullable levels", "zoned"], 0)
    table = CONTAINERS[container](X)
    ds = fe.shapdp(any_model, table, "category", background=table[5:9])
    assert_same(ds, fe.shapdp(any_model, X, "category", background=X[5:9]))


@pytest.mark.parametrize(
    "container",
    [
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        lambda d: pa.table(d).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
@pytest.mark.parametrize("method", methods_for("nominal"))
def test_a_column_of_lists_is_nominal(method, container):
    X = container({"x": [1, 2, 3, 3], "tags": [["a"], [], ["a", "b"], ["a"]]})

    def count(T):
        x, tags = columns_of(T)
        return x + tags.map(len)

    for name, rises in [("x", [0, 1, 2]), ("tags", [0, -1, -2])]:
        assert_close(getattr(fe, method)(count, X, name, centering="zero_start")["mean"], rises)


def test_masked_values_are_missing():
    rows = np.ma.masked_equal([[1, 0], [2, 0], [-999, 0], [2, 1]], -999)
    by = np.ma.masked_equal(["a", "?", "a", "a"], "?")
    ds = fe.pdp(lambda A: np.nan_to_num(A[:, 0]), rows, 0, by=by)
    assert (ds["level"].values.tolist(), ds.attrs["n_missing"]) == ([1, 2], 1)
    assert ds["group"].values.tolist() == ["a", "(missing)"]


@pytest.mark.parametrize("value", [300, 2.5, -1])
def test_a_background_value_is_never_cut_to_fit_an_integer_column(value):
    X = pd.DataFrame({"n": np.uint8([1, 2])})
    ds = fe.shapdp(lambda T: T["n"], X, "n", background=pd.DataFrame({"n": [value]}))
    assert_close(ds["mean"], [1 - value, 2 - value])
