"""Each Forest, walked naively, against its model's own predictions."""

import pickle
from contextlib import suppress

import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from feffects.models.libraries import adapt
from feffects.models.replica import Unreadable
from tests.models import zoo
from tests.models.zoo import READABLE, UNREADABLE

pytestmark = pytest.mark.filterwarnings("error", "ignore:Found unknown", "ignore:(?s).*deprecated")


def names(X):
    return list(X.columns) if hasattr(X, "columns") else [f"x{j}" for j in range(X.shape[1])]


def walk(forest, table):
    encoded = forest.encode(table)
    assert encoded.dtype == np.float64
    assert encoded.shape == (len(table), len(forest.source))
    raw = np.tile(forest.base, (len(encoded), 1))
    for root, output in zip(forest.roots, forest.output, strict=True):
        pending = [(root, np.arange(len(encoded)))]
        for node, rows in pending:
            if forest.left[node] < 0:
                raw[rows, output : output + forest.value.shape[1]] += forest.value[node]
                continue
            x = encoded[rows, forest.column[node]]
            if forest.subset[node] < 0:
                left = x <= forest.threshold[node]
            else:
                left = forest.subsets[forest.subset[node] + np.nan_to_num(x).astype(int)]
            left = np.where(np.isnan(x), forest.missing_left[node], left)
            pending += (forest.left[node], rows[left]), (forest.right[node], rows[~left])
    return forest.inverse_link(raw) if forest.inverse_link else raw


def assert_agrees(model, X, table=None):
    table, adapter = X if table is None else table, adapt(model)
    for link, predictor in enumerate([adapter.response(), adapter.link()]):
        if predictor is None:
            continue
        expected = np.asarray(predictor.call(table)).reshape(len(table), -1)
        if predictor.classes is not None and len(predictor.classes) == 2:
            expected = expected[:, -1:]
        tolerance = 1e-5 if expected.dtype == np.float32 else 1e-10
        actual = walk(adapter.forest(names(X), bool(link)), table)
        assert actual.shape == expected.shape
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def awkward(name, model, X):
    """X's rows with values on and beside thresholds, missing values and unseen categories."""
    rng, forest = np.random.default_rng(0), adapt(model).forest(names(X), False)
    table = pd.concat([pd.DataFrame(X)] * 4, ignore_index=True)
    for j, label in enumerate(table):
        column, chosen = table[label], rng.random(len(table)) < 0.4
        if column.dtype.kind in "fi":
            splits = (forest.left >= 0) & (forest.subset < 0) & (forest.source[forest.column] == j)
            cuts = forest.threshold[splits & (np.abs(forest.threshold) < 1e9)]
            near = [
                np.nextafter(cuts.astype(precision), precision(side))
                for precision in (np.float32, np.float64)
                for side in (-np.inf, np.inf)
            ]
            special = [0, 1e-36, -1e-36, -np.float32(1e-35), -0.5, -1, 2.5, 7, 40, 1e6]
            if not name.startswith(("gb", "pipeline bins", "pipeline selector")):
                special.append(np.nan)
            values = np.where(
                rng.random(len(table)) < 0.7,
                rng.choice(np.concatenate([cuts, *near, [0]]), len(table)),
                rng.choice(special, len(table)),
            )
            table[label] = np.where(chosen, values, column)
        elif label == "c" and not name.startswith("xgb"):  # XGBoost refuses new categories
            column = column.cat.add_categories("new") if column.dtype == "category" else column
            table[label] = column.mask(chosen, "new")
        elif label == "c":
            table[label] = column.mask(chosen, "unused")
    return table if hasattr(X, "columns") else table.to_numpy()


@pytest.mark.parametrize("name", READABLE)
def test_forest_predicts_as_the_model_does(name):
    model, X = READABLE[name]()
    assert_agrees(model, X)
    assert_agrees(model, X, awkward(name, model, X))


@pytest.mark.parametrize("name", READABLE)
def test_forest_is_well_formed_and_pickles(name):
    model, X = READABLE[name]()
    adapter = adapt(model)
    forest = adapter.forest(names(X), False)
    for field in ("roots", "output", "left", "right", "column", "subset", "source"):
        assert getattr(forest, field).dtype == np.int32
    nodes, inner = np.arange(len(forest.left)), forest.left >= 0
    children = np.r_[forest.left[inner], forest.right[inner]]
    parents = np.tile(nodes[inner], 2)
    assert (children > parents).all()
    assert sorted([*children, *forest.roots]) == list(nodes)
    assert (np.digitize(children, forest.roots) == np.digitize(parents, forest.roots)).all()
    assert np.isfinite(forest.value).all()
    assert adapter.reading_cost() > 0

    _, predictor, copy = pickle.loads(cloudpickle.dumps((adapter, adapter.response(), forest)))
    np.testing.assert_array_equal(walk(copy, X[:9]), walk(forest, X[:9]))
    np.testing.assert_allclose(predictor.call(X[:9]), adapter.response().call(X[:9]))


@pytest.mark.parametrize(
    "name", [name for name in READABLE if "pipeline" in name or "shuffled" in name]
)
def test_an_encoded_column_depends_only_on_its_source(name):
    model, X = READABLE[name]()
    forest = adapt(model).forest(names(X), False)
    before = forest.encode(X)
    for j, label in enumerate(names(X)):
        table = pd.DataFrame(X, columns=names(X), copy=True)
        table[label] = table[label].array[::-1]
        after = forest.encode(table if hasattr(X, "columns") else table.to_numpy())
        np.testing.assert_array_equal(after[:, forest.source != j], before[:, forest.source != j])


@pytest.mark.parametrize("name", UNREADABLE)
def test_what_is_unknown_is_refused_and_still_called(name):
    model, X = UNREADABLE[name]()
    adapter = adapt(model)
    with pytest.raises(Unreadable):
        adapter.forest(names(X), False)
    own = getattr(model, "predict_proba", model.predict)
    np.testing.assert_array_equal(adapter.response().call(X), own(X))


def as_enum(X):
    return pl.from_pandas(X).cast({"c": pl.Enum(list(X["c"].cat.categories)[::-1])})


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.Table.from_pandas, pd.DataFrame.convert_dtypes]
)
@pytest.mark.parametrize("name", ["forest", "hist codes", "xgb", "lgb codes", "cat"])
def test_containers_of_numbers(name, convert):
    model, X = READABLE[name]()
    assert_agrees(model, X, convert(X))
    call = adapt(model).response().call
    np.testing.assert_allclose(call(convert(X)), call(X))


@pytest.mark.parametrize("convert", [pl.from_pandas, as_enum, pa.Table.from_pandas])
@pytest.mark.parametrize("build", [zoo.Hist, zoo.XGB, zoo.LGB])
def test_containers_of_categories(build, convert):
    X = zoo.table("mixed").drop(columns="o")
    model = build().fit(X, zoo.target())
    assert_agrees(model, X, convert(X))
    call = adapt(model).response().call
    np.testing.assert_allclose(call(convert(X)), call(X))


@pytest.mark.parametrize("build", [zoo.Hist, zoo.XGB])
def test_fitted_on_polars(build):
    X = as_enum(zoo.table("mixed").drop(columns="o"))
    model = build().fit(X, zoo.target())
    assert_agrees(model, X)
    np.testing.assert_array_equal(adapt(model).response().call(X), model.predict(X))


@pytest.mark.parametrize("build", [zoo.Hist, zoo.XGB, zoo.LGB])
def test_many_categories(build):
    codes = np.random.default_rng(0).integers(0, 100, 2000)
    X = pd.DataFrame({"c": pd.Categorical([f"n{code}" for code in codes])})
    assert_agrees(build().fit(X, np.sin(codes)), X)


@pytest.mark.parametrize("build", [zoo.Forest, zoo.Hist, zoo.XGB, zoo.LGB, zoo.Cat])
def test_integers_beyond_float32(build):
    X = 2**25 + np.arange(200)[:, None]
    assert_agrees(build().fit(X, np.sin(np.arange(200) / 5)), X)


@pytest.mark.parametrize("name", ["forest array", "xgb array", "lgb array", "pipeline bins"])
def test_other_columns_are_refused(name):
    with pytest.raises(Unreadable, match="columns"):
        adapt(READABLE[name]()[0]).forest(["x0", "x1"], False)


def test_a_category_that_xgboost_would_refuse_is_not_encoded():
    model, X = READABLE["xgb categories"]()
    forest = adapt(model).forest(names(X), False)
    with pytest.raises(Unreadable, match="category"):
        forest.encode(X.assign(c=X["c"].cat.rename_categories({"red": "new"})))


def test_non_ascii_categories_are_read_rightly_or_refused():
    X = zoo.table("mixed")
    X["c"] = X["c"].cat.rename_categories({"red": "é", "green": "a", "blue": "b", "grey": "青"})
    with suppress(Unreadable):
        assert_agrees(zoo.XGB().fit(X, zoo.target()), X)


def test_a_lightgbm_model_dumped_in_pieces():
    X = zoo.table("mixed")
    model = zoo.LGBC(n_estimators=330, learning_rate=0.01).fit(X, zoo.target("classes"))
    assert len(model.booster_.model_to_string()) > 2**19
    assert_agrees(model, X[:20])
