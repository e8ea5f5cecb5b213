import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import feffects as fe
from tests.plotting.pictures import GAPPY, X, effect, model, two_targets


def test_picking_features():
    effects = effect("rhale", None)
    xr.testing.assert_identical(effects.fe["x"], effect("rhale", "x"))
    assert list(effects.fe[["z", "x"]].fe) == ["z", "x"]
    assert list(effects.fe.skipped) == ["city"]
    with pytest.raises(KeyError, match="'city' was skipped"):
        effects.fe["city"]
    with pytest.raises(KeyError, match="Did you mean 'x'"):
        effects.fe[["X"]]
    with pytest.raises(TypeError, match=r"leave out \.fe"):
        effects.fe["x"].fe["mean"]


def test_a_pure_interaction_outranks_a_weak_effect():
    T = pd.DataFrame({"weak": [0, 1] * 4, "a": [-1, -1, 1, 1] * 2, "b": [-2] * 4 + [2] * 4})
    table = fe.pdp(lambda T: T["weak"] + T["a"] * T["b"] + T["b"], T).fe.summary()
    assert list(table["feature"].values) == ["b", "a", "weak"]
    assert list(table["kind"].values) == ["ordinal"] * 3
    assert_allclose(
        table[["importance", "spread", "H"]].to_dataarray(), [[2, 0, 0.5], [2, 2, 0], [4, 4, 0]]
    )


def test_a_summary_keeps_groups_and_outputs():
    effects = fe.ale(two_targets, X, by="city")
    table = effects.fe.summary()
    assert table["spread"].dims == ("feature", "group", "output")
    assert_allclose(table["spread"].sel(feature="k"), effects.fe["k"]["spread"])
    assert effects.sel(output="time").fe.summary()["output"] == "time"
    assert effects["k"].fe.summary().sizes["feature"] == 1
    assert effects.fe[[]].fe.summary().sizes["feature"] == 0


def test_a_frame_has_a_row_for_each_point():
    effects = fe.pdp(two_targets, X, ["k", "city"], by="city")
    frame = effects.fe.to_frame()
    keys = ["feature", "method", "group", "output", "value"]
    assert list(frame) == [*keys, "mean", "heterogeneity", "se", "weight"]
    assert len(frame) == 3 * 2 * (4 + 3)
    row = frame.query("group == 'Oslo' and output == 'time' and value == 4")
    assert row["mean"].item() == effects.fe["k"]["mean"].sel(group="Oslo", output="time", level=4)
    assert len(effects["k"].fe.to_frame()) == 24
    assert len(effects.fe["k"].sel(level=4, group="Oslo").fe.to_frame()) == 2


def test_frames_of_bins_and_rows():
    ale, shap = effect("ale", "x"), effect("shapdp", "city", by="k")
    assert_allclose(ale.fe.to_frame("bins")["bin_mean"], ale["bin_mean"])
    rows = shap.fe.to_frame("rows").set_index("row").sort_index()
    assert list(rows["value"]) == list(X["city"])
    assert_allclose([rows["group"], rows["shap"]], [X["k"], shap["shap"]])
    assert len(effect("pdp", "k").fe.to_frame("rows")) == 400
    with pytest.raises(ValueError, match="comes from pdp"):
        ale.fe.to_frame("rows")


def test_frames_of_regions_and_surfaces():
    regions = fe.regions(model, X, "k")
    assert list(regions.fe.to_frame()["rule"][::4]) == list(regions["rule"].values)
    surface = fe.pdp2d(model, X, "k", "city")
    cells = surface.fe.to_frame().set_index(["a", "b"])
    assert cells.loc[(4, "Oslo"), "interaction"] == surface["interaction"].sel(a=4, b="Oslo")


@pytest.mark.parametrize("feature", ["x", "k"])
def test_a_comparison_loses_nothing(feature):
    results = {
        "pdp": fe.pdp(model, GAPPY, feature, individual=5, by="city"),
        "ale": fe.ale(model, GAPPY, feature, bins=4, by="city"),
        "rhale": fe.rhale(model, GAPPY, feature, by="city"),
        "shapdp": fe.shapdp(model, GAPPY, feature, individual=9, background=3, by="city"),
    }
    both = fe.compare(results)
    for label, ds in results.items():
        own = both.sel(label=label).isel(bin=slice(ds.sizes.get("bin", 0)))
        own = own.sel(row=ds["row"]) if "row" in ds.dims else own
        for name, variable in ds.variables.items():
            assert variable.equals(own.variables[name]), name
        for name in "centering", "engine", "kind", "derivative":
            assert ds.attrs[name] == (own.attrs.get(name) or own[name])
    assert both["ice"].sel(label="ale").isnull().all()


def test_trees_compare_and_subtract():
    champion, challenger = effect("pdp", None), fe.pdp(lambda T: model(T) + T["k"], X)
    both = fe.compare({"old": champion, "new": challenger})
    assert both.fe.features == champion.fe.features
    for difference in challenger - champion, both.sel(label="new") - both.sel(label="old"):
        assert_allclose(difference.fe["k"]["mean"], [1, 2, 4, 8])
        assert "heterogeneity" not in difference.fe.to_frame()
        with pytest.raises(ValueError, match="only 'mean' has meaning"):
            difference.fe.summary()


def test_one_output_or_kind_may_be_set_against_another():
    ds = fe.pdp(two_targets, X, "k")
    nominal = effect("pdp", "k", kind="nominal")
    both = fe.compare({0: ds.sel(output="cost"), 1: ds.sel(output="time"), 2: nominal})
    assert list(both["output"].values) == ["cost", "time", ""]
    assert both.fe.summary()["kind"].item() == "ordinal, nominal"
    assert np.array_equal(both["position"][1:], [[1, 2, 4, 8], [1, 2, 3, 4]])


@pytest.mark.parametrize(
    ("other", "error", "message"),
    [
        (
            lambda: effect("pdp", "z"),
            ValueError,
            "different features: 'a' has 'x', but 'b' has 'z'",
        ),
        (lambda: effect("pdp", "x", grid=7), ValueError, "grids for 'x'.* 30 points .* 7 points"),
        (lambda: effect("pdp", "x", by="city"), ValueError, "different groups"),
        (lambda: fe.pdp(two_targets, X, "x"), ValueError, "different outputs"),
        (lambda: fe.compare({"c": effect("pdp", "x")}), ValueError, "already a comparison"),
        (lambda: effect("pdp", "x") - effect("pdp", "x"), ValueError, "is a difference"),
        (lambda: effect("pdp", None), TypeError, "'b' is a DataTree"),
        (lambda: xr.Dataset(), ValueError, "not a whole feffects result"),
    ],
)
def test_compare_refuses_with_the_cause(other, error, message):
    with pytest.raises(error, match=message):
        fe.compare({"a": effect("pdp", "x"), "b": other()})


def test_compare_refuses_other_features_and_unlabelled_results():
    with pytest.raises(ValueError, match=r"'b' lacks 'city'.*tree.fe\[\['x', 'k', 'z'\]\]"):
        fe.compare({"a": effect("pdp", None), "b": effect("rhale", None)})
    with pytest.raises(TypeError, match="needs a label"):
        fe.compare([effect("pdp", "x")])
    with pytest.raises(ValueError, match="is empty"):
        fe.compare({})
