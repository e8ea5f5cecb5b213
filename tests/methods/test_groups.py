"""`by=`: one curve for each group, on shared limits, bins and levels."""

import numpy as np
import pandas as pd
import pytest

import feffects as fe
from tests.cases import (
    CENTERINGS,
    METHODS,
    Spy,
    assert_close,
    assert_same,
    computed,
    methods_for,
    mixed_table,
    model,
    some_weights,
)

X = mixed_table(120)
LABELS = np.array(["north", "east", "west"])[np.arange(len(X)) % 3]
WEIGHTS = 0.5 + some_weights(len(X))
CURVE = ["mean", "heterogeneity", "H", "se", "weight", "importance", "spread"]


def shared_options(method):
    return {"rhale": {"merge": None}, "shapdp": {"background": X[:6]}}.get(method, {})


@pytest.mark.parametrize("centering", CENTERINGS)
@pytest.mark.parametrize("method", METHODS)
def test_a_continuous_curve_is_that_of_the_group_s_own_rows(method, centering):
    options = {"limits": (-1, 2)} if method in ("pdp", "derpdp") else {"bins": [-1, 0, 0.5, 2]}
    options |= shared_options(method) | {"centering": centering}
    # Evenly spread in every group, so that none has default points of its own.
    table = X.assign(x=np.linspace(-1, 2, len(X)))
    ds = computed(method, table, "x", by=LABELS, weights=WEIGHTS, **options)
    assert ds["group"].values.tolist() == ["east", "north", "west"]
    for label in ("east", "west"):
        own = label == LABELS
        alone = computed(method, table[own], "x", weights=WEIGHTS[own], **options)
        assert_same(ds.sel(group=label), alone, CURVE)


@pytest.mark.parametrize("method", methods_for("ordinal"))
def test_groups_share_the_weights_of_the_levels(method):
    options = shared_options(method)
    own = LABELS == "west"
    ds = computed(method, X, "k", by=LABELS, centering="zero_mean", **options).sel(group="west")
    alone = computed(method, X[own], "k", centering=None, **options)
    shares = X["k"].value_counts(normalize=True).sort_index().to_numpy()
    assert_close(ds["mean"], alone["mean"] - alone["mean"].values @ shares)
    assert_close(ds["H"], ds["heterogeneity"].values @ shares)
    assert_same(ds, alone, ["weight", "importance"])


@pytest.mark.parametrize("method", ["ale", "rhale", "shapdp"])
def test_groups_share_the_bins_of_all_the_rows(method):
    ds, everyone = computed(method, X, "x", by="size"), computed(method, X, "x")
    assert_close(ds["bin_right"], everyone["bin_right"])
    assert_close(ds["bin_n"].sum("group"), everyone["bin_n"])
    assert ds["group"].values.tolist() == ["small", "medium", "large"]


@pytest.mark.parametrize("method", ["pdp", "ale"])
def test_groups_cost_no_more_predictions(method):
    grouped, plain = Spy(model), Spy(model)
    getattr(fe, method)(grouped, X, "x", by=LABELS)
    getattr(fe, method)(plain, X, "x")
    assert grouped.n_rows == plain.n_rows


def gapped(method, **options):
    """The group "ends" has no row in the middle one of three bins."""
    x = np.linspace(0, 3, 120)
    labels = np.where((np.arange(120) % 2 == 0) & ((x < 1) | (x > 2)), "ends", "rest")
    rows = np.column_stack([x, np.arange(120) % 4])
    options |= {"by": labels, "bins": [0, 1, 2, 3]} | ({"merge": None} if method == "rhale" else {})
    ds = getattr(fe, method)(lambda A: A[:, 0] * (1 + A[:, 1]), rows, 0, **options)
    return ds.sel(group="ends"), ds.sel(group="rest")


@pytest.mark.parametrize("method", ["ale", "rhale", "shapdp"])
def test_a_group_has_no_curve_where_it_has_no_rows(method):
    ends, rest = gapped(method, centering="zero_integral")
    gap = (ends["grid"] > 1) & (ends["grid"] <= 2)
    for name in ("mean", "heterogeneity", "se"):
        assert (ends[name].isnull() == gap).all()
        assert rest[name].notnull().all()
    assert_close(ends["mean"].mean(), 0)
    assert_close(ends["H"], ends["heterogeneity"].mean())


@pytest.mark.parametrize("method", ["ale", "rhale"])
def test_accumulation_carries_on_past_a_gap(method):
    ends, _ = gapped(method, centering=None, grid=[1, 2.5, 3])
    assert_close(ends["mean"], [2, 3, 4], 1e-6)
    assert_close(ends["bin_mean"], [2, np.nan, 2], 1e-6)


@pytest.mark.parametrize("method", ["ale", "shapdp"])
def test_a_level_that_a_group_lacks_is_nan(method):
    labels = np.where((X["k"] != 5) & (X.index % 2 == 0), "some", "rest")
    ds = computed(method, X, "k", by=labels).sel(group="some")
    assert ds["mean"].isnull().values.tolist() == [False, False, True, False]
    assert np.isfinite(ds["H"])


@pytest.mark.parametrize(
    "labels",
    [
        ["a", None, "b"] * 40,
        np.array([1, np.nan, 2] * 40),
        pd.array([False, pd.NA, True] * 40),
        pd.Categorical(["a", None, "b"] * 40, ["unused", "a", "b"]),
        pd.to_datetime(["2020-01-01", None, "2021-01-01"] * 40),
    ],
    ids=["text", "floats", "booleans", "categories", "dates"],
)
def test_rows_without_a_label_form_the_last_group(labels):
    ds = fe.pdp(model, X, "k", by=labels)
    assert ds.sizes["group"] == 3
    assert ds["group"].values[-1] == "(missing)"
    for group, first in enumerate([0, 2, 1]):
        assert_close(ds["mean"][group], fe.pdp(model, X[first::3], "k")["mean"])


def test_a_group_without_weight_is_absent():
    ds = fe.pdp(model, X, "k", by=LABELS, weights=LABELS != "east")
    assert ds["group"].values.tolist() == ["north", "west"]


@pytest.mark.parametrize("method", METHODS)
def test_a_group_with_no_observed_value_leaves_the_others_alone(method):
    table, options = X.assign(x=X["x"].mask(LABELS == "east")), shared_options(method)
    options |= {"centering": "zero_mean", "grid": [0.2, 1]}
    options |= {"limits": (-1, 2)} if method in ("pdp", "derpdp") else {"bins": [-1, 0.5, 2]}
    ds = computed(method, table, "x", by=LABELS, **options)
    assert ds["mean"].sel(group="east").isnull().all()
    assert_same(ds.sel(group="west"), computed(method, X[LABELS == "west"], "x", **options), CURVE)


def test_kept_curves_are_centred_within_their_group():
    ds = fe.pdp(model, X, "x", by=LABELS, centering="zero_mean", individual=True)
    assert ds["row_group"].values.tolist() == LABELS.tolist()
    assert_close(ds["ice"][LABELS == "west"].mean("row"), ds["mean"].sel(group="west"))
