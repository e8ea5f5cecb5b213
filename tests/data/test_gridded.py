"""An xarray Dataset as X."""

import numpy as np
import pytest
import xarray as xr

import feffects as fe
from tests.cases import METHODS, assert_same

RNG = np.random.default_rng(0)
GRID = xr.Dataset(
    {
        "t2m": (("time", "lat", "lon"), RNG.normal(size=(3, 4, 4)), {"units": "K"}),
        "rain": (("lon", "time", "lat"), RNG.uniform(size=(4, 3, 4))),
        "height": (("lat", "lon"), RNG.uniform(size=(4, 4))),
    },
    {"lat": [-60, -10, 30, 80], "season": ("time", ["wet", "dry", "wet"])},
)
GRID["t2m"].attrs["long_name"] = "Air temperature"
POINTS = GRID.to_dataframe(["time", "lat", "lon"]).reset_index()
FRAME = POINTS[list(GRID)]
AREA = np.cos(np.deg2rad(GRID["lat"]))


def model(T):
    assert list(T.columns) == list(GRID)
    return T["t2m"] ** 2 * T["rain"] + T["height"] * T["t2m"]


@pytest.mark.parametrize("method", METHODS)
def test_points_are_rows_and_weights_and_groups_broadcast(method):
    ds = getattr(fe, method)(model, GRID, "t2m", weights=AREA, by=GRID["season"])
    options = {"weights": np.cos(np.deg2rad(POINTS["lat"])), "by": POINTS["season"]}
    assert_same(ds, getattr(fe, method)(model, FRAME, "t2m", **options))
    assert ds["grid"].attrs == {"units": "K", "long_name": "Air temperature"}


def test_weights_are_aligned_by_their_coordinates():
    flipped = fe.ale(model, GRID, "t2m", weights=AREA[::-1])
    assert_same(flipped, fe.ale(model, GRID, "t2m", weights=AREA))


def test_a_coordinate_can_name_the_groups():
    ds = fe.pdp(model, GRID, "t2m", by="lat")
    assert_same(ds, fe.pdp(model, FRAME, "t2m", by=POINTS["lat"]))


def test_a_mask_as_weights_leaves_out_points_that_the_model_cannot_predict():
    land = GRID["height"] > 0.4
    ds = fe.ale(model, GRID.where(land), "t2m", weights=land)
    assert_same(ds, fe.ale(model, FRAME[FRAME["height"] > 0.4], "t2m"))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (xr.DataArray([1, 2], dims="member"), "dimensions that X lacks: 'member'"),
        (AREA[:2], "does not cover the points of X"),
        (AREA.values, "4 values, but X has 48 rows"),
        ("hieght", "Did you mean 'height'"),
    ],
)
def test_weights_that_do_not_fit_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        fe.pdp(model, GRID, "t2m", weights=weights)
