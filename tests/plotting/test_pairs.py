import numpy as np
import pytest
from numpy.testing import assert_allclose

import feffects as fe
from tests.plotting.pictures import (
    X,
    boxes,
    legend,
    lines,
    model,
    pixels,
    plot,
    texts,
    two_targets,
    words,
)


@pytest.mark.parametrize("pair", [("x", "z"), ("k", "city")])
@pytest.mark.parametrize(
    ("method", "variable"), [("pdp2d", "mean"), ("pdp2d", "interaction"), ("ale2d", "mean")]
)
def test_a_heat_map_fades_cells_without_rows(pair, method, variable):
    ds = getattr(fe, method)(model, X, *pair)
    ax = plot(ds, variable=variable)
    (mesh,) = ax.collections
    assert_allclose(mesh.get_array(), ds[variable].T)
    assert np.array_equal(mesh.get_alpha() == 1, ds["n"].T > 0)
    assert (ax.get_xlabel(), ax.get_ylabel()) == pair
    assert (mesh.norm.vmin == -mesh.norm.vmax) == ((method, variable) != ("pdp2d", "mean"))
    assert ("depends on the order" in words(ax)) == (method == "ale2d" and "city" in pair)
    pixels(ax)


@pytest.mark.parametrize("pair", [("x", "city"), ("city", "x")])
def test_continuous_by_discrete_is_a_line_for_each_level(pair):
    ds = fe.pdp2d(model, X, *pair)
    ax, by_level = plot(ds), ds.transpose("ab"[pair.index("city")], ...)
    assert_allclose([y for _, y in lines(ax, "mean")], by_level["mean"])
    solid = [np.isfinite(y[1::2]) for _, y in lines(ax, "supported")]
    assert np.array_equal(solid, by_level["n"] > 0)
    assert legend(ax) == ["city = Bern", "city = Oslo", "city = Rome"]
    assert ax.get_xlabel() == "x"


def test_outputs_and_labels_get_a_panel_each():
    ds = fe.pdp2d(two_targets, X, "k", "city")
    axes = plot(ds)
    assert [ax.get_title("left") for ax in axes] == ["cost", "time"]
    assert_allclose(axes[1].collections[0].get_array(), ds["mean"].sel(output="time").T)
    assert len(plot(fe.compare({"a": ds, "b": ds}))) == 4
    assert "Difference in" in plot(ds - ds)[0].child_axes[0].get_ylabel()


def test_only_pdp2d_has_an_interaction():
    with pytest.raises(ValueError, match="pdp2d only"):
        plot(fe.ale2d(model, X, "k", "city"), variable="interaction")


@pytest.mark.parametrize("variable", ["strength", "H2"])
def test_pairs_are_ranked(variable):
    ds = fe.interactions(model, X, max_rows=40)
    best = ds.fe.to_frame().nlargest(3, variable)
    ax = plot(ds, variable=variable, top=3)
    assert_allclose(boxes(ax, variable)[2], best[variable])
    names = [label.split()[::2] for label in texts(ax.get_yticklabels())]
    assert names == best[["feature", "other"]].to_numpy().tolist()
    assert "strongest 3 of 6 pairs" in words(ax)
    assert len(plot(ds.sel(feature="z")).get_yticks()) == 3


def test_pairs_for_several_outputs():
    ds = fe.interactions(two_targets, X, max_rows=40)
    assert legend(plot(ds)) == ["cost", "time"]
    assert len(ds.fe.to_frame()) == 12
