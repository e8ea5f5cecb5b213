"""Several features, several outputs, samples of rows, and what a call leaves behind."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import feffects as fe
from tests.cases import (
    KINDS,
    METHODS,
    SUPPORTED,
    Spy,
    assert_close,
    assert_same,
    computed,
    methods_for,
    mixed_table,
    model,
)

X = mixed_table()


@pytest.mark.parametrize("method", METHODS)
def test_a_tree_holds_what_single_calls_return_and_names_what_it_skipped(method):
    tree = getattr(fe, method)(model, X)
    for name, kind in KINDS.items():
        if method in methods_for(kind):
            single = getattr(fe, method)(model, X, name)
            xr.testing.assert_allclose(tree.fe[name], single)
            assert tree.fe[name].attrs == single.attrs
            assert single.attrs["kind"] == kind
        else:
            assert f"{name!r}, which is {kind}" in str(tree.attrs["skipped"])


def test_an_option_given_once_applies_to_the_features_it_suits():
    tree = fe.ale(model, X, grid=5, limits=(0, 1), order="similarity", bins=[0, 0.5, 1])
    assert_close(tree.fe["x"]["grid"], np.linspace(0, 1, 5))
    assert tree.fe["k"]["level"].values.tolist() == [1, 2, 5, 6]
    assert_same(tree.fe["c"], fe.ale(model, X, "c", order="similarity"))


def test_a_mapping_sets_an_option_for_some_features_only():
    tree = fe.ale(model, X, bins={"x": 3}, kind={"k": "nominal"}, grid={"skew": [1.0]})
    assert_same(tree.fe["x"], fe.ale(model, X, "x", bins=3))
    assert_same(tree.fe["skew"], fe.ale(model, X, "skew", grid=[1.0]))
    assert [tree.fe[name].attrs["kind"] for name in ("k", "size")] == ["nominal", "ordinal"]


@pytest.mark.parametrize(("method", "name"), [c for c in SUPPORTED if c[1] in ("x", "k")])
def test_each_output_is_what_it_would_be_alone(method, name):
    parts = {"first": model, "second": lambda T: T["x"].to_numpy() ** 3 * T["k"].to_numpy()}
    options = {"centering": "zero_mean"} | ({"merge": None} if method == "rhale" else {})

    def both(T):
        return pd.DataFrame({label: part(T) for label, part in parts.items()})

    ds = getattr(fe, method)(both, X, name, **options)
    assert ds["output"].values.tolist() == list(parts)
    for label, part in parts.items():
        alone = getattr(fe, method)(part, X, name, **options)
        assert_same(ds.sel(output=label), alone, tolerance=1e-6)
    assert_same(getattr(fe, method)(both, X, name, output="second", **options), alone)


def test_outputs_share_the_bins_that_their_summed_cost_chooses():
    rows = np.linspace(0, 3, 300)[:, None]
    ds = fe.rhale(lambda A: np.abs(A - [1, 2]), rows, 0, bins=np.linspace(0, 3, 13))
    assert_close(ds["bin_right"], [1, 2, 3])


@pytest.mark.parametrize("method", METHODS)
def test_a_call_is_repeatable_and_leaves_the_global_random_state_alone(method):
    before = np.random.get_state()[1].copy(), np.random.get_state()[2]  # noqa: NPY002
    first, again, other = (computed(method, X, "x", max_rows=20, seed=s) for s in (3, 3, 4))
    xr.testing.assert_identical(first, again)
    assert not np.allclose(first["mean"], other["mean"])
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


@pytest.mark.parametrize("method", METHODS)
def test_a_sample_keeps_the_limits_and_distribution_of_all_the_rows(method):
    rows = np.random.default_rng(0).lognormal(size=(3000, 2))
    everyone = getattr(fe, method)(lambda A: 3 * A[:, 0], rows, 0, max_rows=None)
    ds = getattr(fe, method)(lambda A: 3 * A[:, 0], rows, 0, max_rows=100)
    assert (ds.attrs["n_rows"], ds.attrs["limits"]) == (100, everyone.attrs["limits"])
    assert_same(ds, everyone, ["grid", "weight"])
    # The Shapley curve is held within the range of the sample's own values.
    assert_same(ds, everyone, ["importance"], 0.3 if method == "shapdp" else 1e-7)


def test_a_sampled_pdp_is_the_mean_of_its_rows_curves():
    ds = fe.pdp(model, X, "x", max_rows=15, individual=True)
    assert ds.sizes["row"] == 15
    assert_close(ds["mean"], ds["ice"].mean("row"))
    assert_close(ds["ice"][:, 0], model(X.iloc[ds["row"]].assign(x=X["x"].min())))


@pytest.mark.parametrize("method", methods_for("ordinal"))
def test_levels_that_the_sample_misses_do_not_vanish(method):
    rows = np.column_stack([np.r_[np.zeros(997), 1, 2, 3], np.arange(1000.0)])
    options = {"merge": None} if method == "rhale" else {}
    ds = getattr(fe, method)(lambda A: A[:, 0] ** 2, rows, 0, max_rows=10, **options)
    assert_close(ds["mean"] - ds["mean"][0], [0, 1, 4, 9])
    assert_close(ds["weight"], [0.997, 0.001, 0.001, 0.001])


@pytest.mark.parametrize(("individual", "count"), [(7, 7), (True, 60), (500, 60), (False, 0)])
@pytest.mark.parametrize("method", ["pdp", "derpdp", "shapdp"])
def test_individual_chooses_how_many_rows_are_kept(method, individual, count):
    ds = computed(method, X, "x", individual=individual)
    assert ds.sizes.get("row", 0) == count
    assert_same(ds, computed(method, X, "x"), ["mean", "heterogeneity", "se"])


@pytest.mark.parametrize("name", KINDS)
def test_pdp_predicts_each_row_once_a_point(name):
    spy = Spy(model)
    ds = fe.pdp(spy, X, name)
    assert spy.n_rows <= len(X) * ds["mean"].size
    spy = Spy(model)
    ds = fe.pdp(spy, X.assign(**{name: X[name].mask(X.index < 3)}), name)
    assert spy.n_rows <= len(X) * (ds["mean"].size + 1)


@pytest.mark.parametrize(("name", "per_row"), [("x", 2), ("skew", 2), ("k", 3), ("c", 3)])
def test_ale_predicts_two_rows_for_each_or_three_on_levels(name, per_row):
    spy = Spy(model)
    fe.ale(spy, X, name)
    assert len(X) < spy.n_rows <= per_row * len(X)


@pytest.mark.parametrize(
    ("method", "features", "options"),
    [
        ("pdp", "x", {"grid": 59}),
        ("pdp", ["k", "size", "c"], {}),
        ("ale", "x", {}),
        ("ale", ["k", "size", "c"], {}),
        ("rhale", "k", {}),
        ("rhale", "x", {"derivative": "secant"}),
        ("derpdp", "x", {"derivative": "secant"}),
        ("shapdp", None, {"background": 10}),
    ],
)
def test_no_row_is_predicted_twice(method, features, options):
    spy = Spy(model)
    getattr(fe, method)(spy, X, features, **options)
    assert spy.n_rows > len(X)
    assert not spy.seen.duplicated().any()


def test_batches_stay_bounded_as_the_table_grows():
    def largest_batch(n_rows):
        sizes = []
        rows = np.random.default_rng(0).normal(size=(n_rows, 2))
        fe.pdp(lambda A: sizes.append(len(A)) or A[:, 0], rows, 0)
        return max(sizes)

    assert largest_batch(100_000) <= 1.5 * largest_batch(10_000)
