import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import feffects as fe
from tests.plotting.pictures import (
    N,
    X,
    boxes,
    drawn,
    effect,
    legend,
    lines,
    model,
    plot,
    two_targets,
    words,
)


def test_groups_have_their_own_curves_colours_and_rows():
    ds = effect("pdp", "x", by="city")
    ax = plot(ds, heterogeneity="ice")
    assert_allclose([y for _, y in lines(ax, "mean")], ds["mean"])
    assert legend(ax) == ["city = Bern", "city = Oslo", "city = Rome"]
    assert len({line.get_color() for line in drawn(ax, "mean")}) == 3
    counts = [len(curves.get_segments()) for curves in drawn(ax, "ice")]
    assert counts == [(ds["row_group"] == city).sum() for city in ds["group"]]
    ax = plot(ds.sel(group="Oslo"), heterogeneity="ice")
    assert len(drawn(ax, "ice")[0].get_segments()) == counts[1]
    assert ax.get_title("left") == "city = Oslo"


def test_on_levels_overlays_are_points_side_by_side():
    ds = effect("pdp", "k", by="city")
    x, y = np.swapaxes(lines(plot(ds), "mean"), 0, 1)
    assert_allclose(y, ds["mean"])
    assert_allclose(x.mean(axis=0), [1, 2, 4, 8])
    assert (np.diff(x, axis=0) > 0).all()


def test_outputs_by_groups_take_colours_and_dashes():
    ax = plot(fe.pdp(two_targets, X, "x", by="city"))
    assert legend(ax)[3:] == ["cost", "time"]
    assert len({(line.get_color(), line.get_linestyle()) for line in drawn(ax, "mean")}) == 6
    assert not drawn(ax, "std")


def test_many_groups_get_a_short_legend():
    ax = plot(fe.pdp(model, X, "x", by=X.index % 40))
    assert len(drawn(ax, "mean")) == 40
    assert legend(ax)[-1] == "11 of 40 listed"


def test_the_axis_names_class_scale_method_and_centring():
    numbers = X[["x", "z"]]
    fitted = LogisticRegression().fit(numbers, np.where(X["z"] > 0, "yes", "no"))

    def label(ds):
        return words(plot(ds, heterogeneity=None).yaxis.label)

    assert label(fe.pdp(fitted, numbers, "x")) == "Average probability of yes PDP, uncentred"
    link = fe.ale(fitted, numbers, "x", scale="link", output="no")
    assert label(link) == "Effect on log-odds of no ALE, zero mean over rows"
    ds = effect("derpdp", "x").copy(deep=True)
    ds["grid"].attrs["units"] = "km"
    assert label(ds) == "Slope of prediction per km DerPDP, uncentred"
    assert plot(ds).get_xlabel() == "x [km]"


def test_compared_methods_are_each_drawn_and_named_as_themselves():
    results = {"a": effect("pdp", "x"), "b": effect("ale", "x"), "c": effect("rhale", "x")}
    ax = plot(fe.compare(results))
    assert legend(ax) == [
        "a (PDP, uncentred)",
        "b (ALE, zero mean over rows)",
        "c (RHALE, zero mean over rows)",
    ]
    for curve, ds in zip(lines(ax, "mean"), results.values(), strict=True):
        assert_allclose(curve, lines(plot(ds), "mean")[0])
    assert (len(drawn(ax, "std")), len(drawn(ax.child_axes[0], "std"))) == (1, 2)


@pytest.mark.parametrize("feature", ["x", "k", "city"])
@pytest.mark.parametrize("heterogeneity", ["std", "se", "ice", "shap"])
def test_every_option_works_on_mixed_methods(feature, heterogeneity):
    both = fe.compare({m: effect(m, feature, by="city") for m in ("pdp", "ale", "shapdp")})
    assert len(drawn(plot(both, heterogeneity=heterogeneity), "mean")) == 9


@pytest.mark.parametrize("feature", ["x", "city"])
@pytest.mark.parametrize("other", ["ale", "shapdp"])
def test_a_difference_draws_its_mean_alone(feature, other):
    both = fe.compare({"a": effect("ale", feature, bins=5), "b": effect(other, feature)})
    difference = both.sel(label="b") - both.sel(label="a")
    ax = plot(difference)
    values = lines(ax, "mean")[0][1] if feature == "x" else boxes(ax, "bars")[3]
    assert_allclose(values, difference["mean"])
    assert not (drawn(ax, "std") or drawn(ax, "weight") or drawn(ax, "rows") or ax.child_axes)
    assert ax.get_ylabel().startswith("Difference in prediction")
    with pytest.raises(ValueError, match="no meaning in a difference"):
        plot(difference, heterogeneity="std")


@pytest.mark.parametrize("method", ["pdp", "ale"])
def test_regions_are_the_leaves_over_all_rows(method):
    ds = fe.regions(model, X, "x", method=method)
    shown = ds.isel(region=(ds["is_leaf"] | (ds["region"] == 0)).values)
    assert 2 < shown.sizes["region"] < ds.sizes["region"]
    ax = plot(ds)
    curves = [np.interp(ds["grid"], x, y) for x, y in lines(ax, "mean")]
    assert_allclose(curves, shown["mean"], atol=1e-9)
    names = [
        f"{rule} ({n / N:.0%})"
        for rule, n in zip(shown["rule"].values, shown["n"].values, strict=True)
    ]
    assert legend(ax) == ["all rows", *names[1:]]
    assert plot(shown.isel(region=1)).get_title("left") == names[1]
    assert len(drawn(plot(ds.sel(region=[0, 1, 2])), "mean")) == 3
    assert ds.fe.mask(X, 1).sum() == ds["n"][1]


def test_regions_without_a_split():
    assert len(drawn(plot(fe.regions(lambda T: T["x"] ** 2, X, "x")), "std")) == 1
