import pickle
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import feffects as fe
from tests.plotting.pictures import (
    X,
    boxes,
    drawn,
    effect,
    legend,
    model,
    pixels,
    plot,
    texts,
    words,
)


def titles(axes):
    return [ax.get_title("left") for ax in axes]


def test_a_grid_is_strongest_first_on_shared_limits():
    effects = effect("pdp", None)
    axes = plot(effects)
    assert titles(axes) == list(effects.fe.summary()["feature"].values)
    assert len({ax.get_ylim() for ax in axes}) == 1
    assert len({ax.get_ylim() for ax in plot(effects, sharey=False)}) == 4
    assert len({ax.get_ylim() for ax in plot(effect("derpdp", None))}) == 2


def test_grid_options():
    axes = plot(effect("pdp", None, by="k"), top=3, ncols=1, title="All", order="effect")
    assert axes[0].get_gridspec().get_geometry() == (3, 1)
    assert all(said in words(axes[0].figure) for said in ("strongest 3 of 4", "All", "k = 8"))
    axes = plot(effect("pdp", None), order="effect")
    assert texts(axes[titles(axes).index("city")].get_xticklabels()) == ["Oslo", "Rome", "Bern"]
    assert "depends on the order" in words(plot(effect("ale", None))[0].figure)


def test_a_node_plots_as_its_dataset():
    assert np.array_equal(pixels(plot(effect("ale", None)["x"])), pixels(plot(effect("ale", "x"))))


def test_importance_beside_spread():
    effects = effect("pdp", None)
    table, ax = effects.fe.summary(), effects.fe.plot_importance(ax=Figure())
    assert texts(ax.get_yticklabels()) == list(table["feature"].values)
    for name in "importance", "spread":
        assert_allclose(boxes(ax, name)[2], table[name])
    both = fe.compare({"pdp": effects, "ale": effect("ale", None)})
    ax = both.fe.plot_importance(ax=Figure(), top=2)
    assert_allclose(boxes(ax, "spread", 1)[2], both.fe.summary()["spread"].sel(label="ale")[:2])
    assert legend(ax) == ["pdp", "ale", "Importance", "Spread"]


@pytest.mark.parametrize("layout", [None, "tight", "constrained"])
def test_the_panel_of_slopes_stays_in_the_place_of_the_given_axes(layout):
    ax, below = Figure(figsize=(5, 8), layout=layout).subplots(2)
    for _ in range(2):
        assert effect("ale", "x").fe.plot(ax=ax) is ax
    pixels(ax)
    (slopes,) = ax.child_axes
    assert below.bbox.y1 < slopes.bbox.y0 < slopes.bbox.y1 < ax.bbox.y0
    assert slopes.get_xlim() == ax.get_xlim()
    pickle.dumps(ax.figure)


def test_subfigures_and_lists_of_axes():
    left, right = Figure(figsize=(12, 8), layout="constrained").subfigures(1, 2)
    effect("ale", None).fe.plot(ax=left)
    axes = effect("pdp", None).fe.plot(ax=right.subplots(2, 2), colors="red")
    pixels(axes)
    assert (len(left.axes), list(axes)) == (4, right.axes)
    assert {
        line.get_color() for ax in axes for line in ax.lines if line.get_label() == "_mean"
    } == {"red"}


def test_own_figures_are_not_shown_and_change_no_setting(monkeypatch):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", pytest.fail)
    before = dict(matplotlib.rcParams)
    effects = effect("ale", None, by="city")
    for result in effects, effects.fe["x"], effects.fe["city"], fe.pdp2d(model, X, "k", "city"):
        result.fe.plot()
    effects.fe.plot_importance()
    with pytest.raises(ValueError, match="needs 'ice'"):
        effects.fe.plot(heterogeneity="ice")
    assert len(plt.get_fignums()) == 5
    plt.close("all")
    assert dict(matplotlib.rcParams) == before


def test_marks_follow_a_dark_style():
    with matplotlib.rc_context({"text.color": "white"}):
        (marks,) = drawn(plot(effect("pdp", "city")), "std")
    assert_allclose(marks.get_color()[0, :3], 1)


def test_nothing_is_imported_before_it_is_needed():
    script = """
import pickle, sys, feffects
assert not {"matplotlib", "numba"} & set(sys.modules)
from matplotlib.figure import Figure
pickle.load(sys.stdin.buffer).fe.plot(ax=Figure())[0].figure.savefig(sys.stdout.buffer)
assert not {"matplotlib.pyplot", "numba"} & set(sys.modules)
"""
    result = pickle.dumps(effect("ale", None))
    subprocess.run([sys.executable, "-c", script], input=result, stdout=subprocess.PIPE, check=True)


@pytest.mark.parametrize(
    ("method", "feature", "options", "error", "message"),
    [
        ("pdp", "x", {"heterogeneity": "sd"}, ValueError, "Did you mean 'std'"),
        ("pdp", "x", {"heterogeneity": "shap"}, ValueError, "comes from shapdp"),
        ("ale", "x", {"heterogeneity": "ice"}, ValueError, "comes from pdp"),
        ("ale", "city", {"order": "effect"}, ValueError, "cannot re-sort the ALE"),
        ("ale", None, {"order": "effect"}, ValueError, "cannot re-sort the ALE"),
        ("pdp", "k", {"order": "effect"}, ValueError, "has an order of its own"),
        ("pdp", "city", {"order": "size"}, ValueError, "order='size' is not one of"),
        ("derpdp", None, {"order": "size"}, ValueError, "order='size' is not one of"),
        ("pdp", "x", {"color": "red"}, TypeError, "Did you mean 'colors'"),
        ("pdp", "x", {"colors": "rouge"}, ValueError, "must be a matplotlib colour"),
        ("pdp", "x", {"ax": "left"}, TypeError, "must be matplotlib Axes"),
        ("pdp", None, {"ax": Figure().subplots(2)}, ValueError, "needs 4"),
        ("pdp", None, {"top": 0}, ValueError, "top=0 must be at least 1"),
    ],
)
def test_mistakes(method, feature, options, error, message):
    with pytest.raises(error, match=message):
        effect(method, feature).fe.plot(**options)


def test_what_cannot_be_plotted_says_why():
    with pytest.raises(ValueError, match="not a whole feffects result"):
        xr.Dataset({"t": 1}).fe.plot()
    with pytest.raises(ValueError, match="Select with a list"):
        effect("ale", "city").sel(level="Oslo").fe.plot()
    with pytest.raises(ValueError, match="no features to plot"):
        effect("pdp", None).fe[[]].fe.plot()
