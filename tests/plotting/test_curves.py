import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from numpy.testing import assert_allclose

import feffects as fe
from tests.plotting.pictures import (
    GAPPY,
    X,
    band,
    drawn,
    effect,
    lines,
    model,
    plot,
    words,
)

METHODS = ["pdp", "derpdp", "ale", "rhale", "shapdp"]


@pytest.mark.parametrize("method", METHODS)
def test_the_curve_passes_through_the_mean_and_none_draws_nothing_else(method):
    ds = effect(method, "x")
    ax = plot(ds, heterogeneity=None)
    ((x, y),) = lines(ax, "mean")
    assert_allclose(np.interp(ds["grid"], x, y), ds["mean"], atol=1e-9)
    assert not ax.child_axes
    assert not any(drawn(ax, name) for name in ("std", "se", "ice", "rows"))


@pytest.mark.parametrize("method", ["pdp", "derpdp", "shapdp"])
def test_the_band_is_the_root_of_the_heterogeneity(method):
    ds = effect(method, "x")
    half = np.sqrt(ds["heterogeneity"])
    limits = band(plot(ds, heterogeneity="std"), ds["grid"].values)
    assert_allclose(limits, [ds["mean"] - half, ds["mean"] + half])


@pytest.mark.parametrize("method", ["ale", "rhale"])
def test_accumulated_effects_come_from_bins_with_the_band_around_their_slopes(method):
    ds = effect(method, "x")
    ax = plot(ds)
    ((x, y),) = lines(ax, "mean")
    assert_allclose(np.interp(ds["bin_left"], x, y), ds["bin_start"], atol=1e-9)
    assert not drawn(ax, "std")
    (beneath,) = ax.child_axes
    ((x, y),) = lines(beneath, "slope")
    assert_allclose([x[::2], x[1::2], y[::2]], [ds["bin_left"], ds["bin_right"], ds["bin_mean"]])
    half = np.sqrt(ds["bin_variance"])
    corners = drawn(beneath, "std")[0].get_paths()[0].vertices[:, 1]
    assert set(corners) == {*(ds["bin_mean"] - half).values, *(ds["bin_mean"] + half).values}
    assert beneath.get_xlabel() == "x"


@pytest.mark.parametrize("method", METHODS)
def test_the_interval_is_two_dashed_lines_and_no_fill(method):
    ds = effect(method, "x")
    ax = plot(ds, heterogeneity="se")
    for (x, y), sign in zip(lines(ax, "se"), [-1, 1], strict=True):
        expected = ds["mean"] + sign * 1.959964 * ds["se"]
        assert_allclose(np.interp(ds["grid"], x, y), expected, atol=1e-9)
    assert not drawn(ax, "std")
    assert "95% interval" in words(ax)


@pytest.mark.parametrize("method", ["pdp", "derpdp"])
def test_ice_curves(method):
    ds = effect(method, "x")
    (curves,) = drawn(plot(ds, heterogeneity="ice"), "ice")
    assert_allclose(np.array(curves.get_segments())[..., 1], ds["ice"])


def test_shapley_values_are_the_default_for_shapdp():
    ds = effect("shapdp", "x")
    assert_allclose(lines(plot(ds), "rows")[0], [ds["x"], ds["shap"]])
    assert drawn(plot(effect("shapdp", "x", individual=False)), "std")


def test_an_unsorted_grid_is_drawn_ascending():
    ds = effect("pdp", "x", grid=(3.0, 1.0, 2.0))
    assert_allclose(lines(plot(ds), "mean")[0], [[1, 2, 3], ds["mean"][[1, 2, 0]]])


@pytest.mark.parametrize("method", ["ale", "shapdp"])
def test_a_selection_is_drawn_only_where_it_lies(method):
    ds = effect(method, "x").sel(grid=slice(1, 2))
    for ax in (top := plot(ds)), *top.child_axes:
        for x, _ in lines(ax, "mean") + lines(ax, "slope") + lines(ax, "rows"):
            assert x.min() >= 1 and x.max() <= 2


def test_the_histogram_follows_the_density_of_rows():
    ds = effect("pdp", "x")
    heights = drawn(plot(ds), "weight")[0].get_paths()[0].vertices[1:-2:2, 1]
    density = ds["weight"].values * np.r_[2, np.ones(28), 2]  # The end cells are half as wide.
    assert_allclose(heights / heights.max(), density / density.max())


def test_a_group_has_a_gap_where_it_has_no_rows():
    outer = (X["x"] - 2).abs() > 1
    ds = fe.ale(model, X, "x", by=outer, bins=[0, 1, 2, 3, 4])
    (x, inner), (_, outer) = lines(plot(ds), "mean")
    assert np.array_equal(np.isfinite(inner), (x >= 1) & (x <= 3))
    x = lines(plot(ds), "mean")[1][0]
    assert np.array_equal(np.isfinite(outer), (x <= 1) | (x >= 3))


@pytest.mark.parametrize("method", ["pdp", "shapdp"])
@pytest.mark.parametrize("feature", ["x", "city"])
def test_the_missing_value_is_a_point_past_the_end(method, feature):
    ds = getattr(fe, method)(model, GAPPY, feature, max_rows=60)
    ax = plot(ds)
    (((x,), (y,)),) = lines(ax, "missing")
    assert y == ds["missing"]
    assert max(*ax.get_xticks(), 4 if feature == "x" else 3) < x < ax.get_xlim()[1]
    assert "missing" in words(ax)
    if method == "shapdp":
        assert len(lines(ax, "rows")[1][0]) == GAPPY[feature][ds["row"].values].isna().sum()


def test_notes_count_the_rows_that_are_not_shown():
    ds = fe.ale(model, GAPPY, "x", limits=(1, 3))
    said = words(plot(ds))
    assert f"{ds.attrs['n_outside']} rows outside the limits" in said
    assert "20 rows with a missing value" in said


def test_times_and_durations():
    days = pd.to_timedelta(X["x"], "D")
    times = pd.DataFrame({"at": pd.Timestamp("2024", tz="Asia/Tokyo") + days, "took": days / 8})
    effects = fe.ale(lambda T: T["at"].dt.day + T["took"].dt.total_seconds(), times)
    ax = plot(at := effects.fe["at"])
    x, y = lines(ax, "mean")[0]
    assert_allclose(np.interp(date2num(at["grid"].values), x, y), at["mean"], atol=1e-6)
    assert ax.child_axes[0].get_xlabel() == "at [Asia/Tokyo]"
    assert "per day" in ax.child_axes[0].get_ylabel()
    assert date2num(pd.Timestamp("2024-01-02", tz="Asia/Tokyo")) in ax.get_xticks()
    ax = plot(took := effects.fe["took"])
    x, y = lines(ax, "mean")[0]
    assert_allclose([x[-1], y[-1]], [X["x"].max() * 3, took["mean"][-1]], rtol=1e-6)
    assert ax.child_axes[0].get_xlabel() == "took [hours]"
