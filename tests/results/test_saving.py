import datetime as dt

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import feffects as fe
from tests.plotting.pictures import GAPPY, X, model, pixels, two_targets

DAYS = pd.date_range("2024-03-29", periods=12, freq="D")
COLUMNS = {
    "text": ["a", "é $x$", "Ωμέγα"],
    "empty text": ["", "a", " "],
    "text with gaps": ["a", None, "b"],
    "categorical": pd.Categorical(["lo", "hi", "mid"], ["lo", "mid", "hi"], ordered=True),
    "bool": [True, False, True],
    "bool with gaps": pd.array([True, None, False]),
    "ints": np.array([3, 1, 2], np.uint8),
    "huge ints": [2**60, 2**61, 2**62],
    "nullable ints": pd.array([3, None, 2]),
    "floats": np.linspace(0, 1, 12, dtype=np.float32),
    "dates": [day.date() for day in DAYS],
    "times with gaps": DAYS.insert(3, pd.NaT)[:12],
    "nanoseconds": DAYS.as_unit("ns") + pd.to_timedelta(np.arange(12), "ns"),
    "zoned": DAYS.tz_localize("Europe/Paris"),
    "dateutil": DAYS.tz_localize("dateutil/Europe/Paris"),
    "offset": DAYS.tz_localize(dt.timezone(dt.timedelta(hours=-3.5), "NST")),
    "zoned levels": pd.Categorical(DAYS[:3].tz_localize("Asia/Tokyo")),
    "durations": (DAYS - DAYS[0]).insert(3, pd.NaT)[:12] / 7,
    "duration levels": pd.Categorical(DAYS[:3] - DAYS[0]),
    "mixed": [1, "1", 2.5],
    "intervals": pd.cut([1, 5, 9], 3),
    "periods": pd.period_range("2024-01", periods=3, freq="M"),
    "one level": ["only"],
    "one number": [7],
}
NAMES = ["km/h", "mean", "H", ".", "..", "a b ", 0, 1.5, "größe", "$x$", "", "grid", "fe", ("a", 1)]
NAMES += ["e\u0301", "\u00e9", "_nc4_non_coord_a", "km_2f_h", "-"]


def table(values):
    column = pd.Series(values)
    column = column.iloc[np.arange(36) % len(column)].reset_index(drop=True)
    return pd.DataFrame({"v": column, "z": np.sin(np.arange(36))})


def any_model(T):
    return pd.util.hash_pandas_object(T["v"].astype(str), index=False).to_numpy() % 7 * T["z"]


def reloaded(result, folder):
    is_tree = isinstance(result, xr.DataTree)
    path = folder / ("tree.nc" if is_tree else "dataset.nc")
    result.to_netcdf(path)
    saved = xr.load_datatree(path) if is_tree else xr.load_dataset(path)
    xr.testing.assert_identical(saved, result)
    return saved


def picture(result):
    return pixels(result.fe.plot(ax=Figure(figsize=(4, 3), dpi=40)))


@pytest.mark.parametrize("label", COLUMNS)
def test_every_type_of_label(label, tmp_path):
    T = table(COLUMNS[label])
    # Between them, the two put the labels in every variable that can hold them.
    by = T["v"].iloc[np.arange(36) % min(2, T["v"].nunique())].ffill().array
    shap = fe.shapdp(any_model, T, "v", background=2, by=by)
    both = fe.compare({"shap": shap, "ale": fe.ale(any_model, T, "v", by=by)})
    both = both.drop_vars(["se", "H", "importance", "spread", "bin_n"])  # Each takes time to save.
    saved = reloaded(both, tmp_path)
    assert np.array_equal(picture(saved), picture(both))
    for part in "curve", "rows":  # The unit of times may change, so they are compared as text.
        assert saved.fe.to_frame(part).astype(str).equals(both.fe.to_frame(part).astype(str))


def test_odd_feature_names(tmp_path):
    T = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (9, len(NAMES))), columns=NAMES)
    effects = fe.pdp(lambda T: T.to_numpy() @ np.arange(len(NAMES)), T, individual=False)
    saved = reloaded(effects, tmp_path)
    assert saved.fe.features == effects.fe.features
    for name in NAMES:
        xr.testing.assert_identical(saved.fe[name], effects.fe[name])
    table = reloaded(saved.fe.summary(), tmp_path)
    assert len(saved.fe[table["feature"]].children) == len(NAMES)


@pytest.mark.parametrize(
    "compute",
    [
        lambda: fe.rhale(two_targets, GAPPY, ["x", "k"], by="city"),
        lambda: fe.derpdp(model, X, "x"),
        lambda: fe.shapdp(model, GAPPY, "city", background=2),
        lambda: fe.compare({1: fe.pdp(model, GAPPY, ["x"]), 2: fe.ale(model, GAPPY, ["x"])}),
        lambda: fe.regions(model, GAPPY, "x"),
        lambda: fe.pdp2d(model, X, "x", "city"),
        lambda: fe.ale2d(model, X, "x", "z"),
        lambda: fe.interactions(model, X, max_rows=30),
    ],
)
def test_every_kind_of_result(compute, tmp_path):
    result = compute()
    assert np.array_equal(picture(reloaded(result, tmp_path)), picture(result))


@pytest.mark.parametrize("label", ["zoned", "dateutil", "offset"])
def test_times_come_back_in_their_zone(label):
    values = fe.pdp(any_model, table(COLUMNS[label]), "v").fe.to_frame()["value"]
    assert [t.isoformat() for t in values.iloc[[0, -1]]] == [
        t.isoformat() for t in COLUMNS[label][[0, -1]]
    ]
