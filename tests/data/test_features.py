"""Kinds, levels and limits, and awkward distributions."""

import numpy as np
import pandas as pd
import pytest

import feffects as fe
from tests.cases import METHODS, Spy, assert_close, assert_same, methods_for, mixed_table, rise
from tests.cases import computed as computed_on_mixed

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=2000)


def beside_noise(x):
    return pd.DataFrame({"x": x, "z": NOISE[: len(x)]})


def layout(values, **options):
    return fe.pdp(lambda T: T["z"], beside_noise(values), "x", **options)


def explain(method, function, x, **options):
    """The effect of a function of x alone."""
    return getattr(fe, method)(lambda T: function(T["x"]), beside_noise(x), "x", **options)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (np.arange(32), "ordinal"),
        (np.arange(33), "continuous"),
        (np.r_[np.arange(32.0), np.nan], "ordinal"),
        (np.tile(np.arange(10) / 4, 2), "ordinal"),
        (np.tile(np.arange(10) / 4, 2)[1:], "continuous"),
        (np.tile(np.arange(11) / 4, 9), "continuous"),
        (pd.Categorical([3, 1, 2]), "nominal"),
        (pd.to_datetime(["2020-01-01", "2020-01-02"] * 9), "continuous"),
        (pd.period_range("2020-01", periods=4, freq="M"), "ordinal"),
        (["a", 1, 2.5], "nominal"),
        ([pd.Timestamp("2020", tz=zone) for zone in ("UTC", "Asia/Tokyo")], "nominal"),
    ],
)
def test_inferred_kind(values, kind):
    assert layout(values).attrs["kind"] == kind


@pytest.mark.parametrize(
    ("values", "levels", "positions"),
    [
        ([True, False, True], [False, True], [0, 1]),
        ([10, -3, 4], [-3, 4, 10], [-3, 4, 10]),
        (["b", "c", "a"], ["a", "b", "c"], [1, 2, 3]),
        (pd.Categorical(["a", "z"], ["z", "unused", "a"]), ["z", "a"], [1, 2]),
        (pd.Categorical([5, 20], [1, 5, 20], ordered=True), [5, 20], [5, 20]),
        (pd.Categorical([5, 20], [20, 5], ordered=True), [20, 5], [1, 2]),
        (
            pd.Categorical([">35", "<25", "25-29"], ["?", "<25", "25-29", ">35"], ordered=True),
            ["<25", "25-29", ">35"],
            [1, 2, 3],
        ),
        (pd.cut([15, 1], [0, 5, 10, 20]), ["(0, 5]", "(10, 20]"], [1, 2]),
        (pd.array([2**63 + 1, 2**63], "UInt64"), [2**63, 2**63 + 1], [1, 2]),
    ],
)
def test_levels_and_positions(values, levels, positions):
    ds = layout(values)
    assert ds["level"].values.tolist() == levels
    assert ds["position"].values.tolist() == positions


@pytest.mark.parametrize(
    ("values", "limits"),
    [
        (np.r_[0:99, 195], [0, 195]),
        (np.r_[0:99, 195.5], [0, 98]),
        (np.r_[-500, 0:20, 500], [0, 19]),
        (np.r_[0:8, 500], [0, 500]),
        (np.r_[0:9, 500], [0, 8]),
        (np.r_[0:99, np.full(50, 9999)], [0, 98]),
    ],
)
def test_a_tail_is_cut_only_if_longer_than_the_body(values, limits):
    assert layout(values, kind="continuous").attrs["limits"] == limits


@pytest.mark.parametrize("hole", [None, np.nan, pd.NA])
@pytest.mark.parametrize("method", methods_for("nominal"))
def test_missing_text_reaches_the_model_as_it_was_spelt(method, hole):
    def code(column):
        return [{"a": 1, "b": 2}[value] if value is not hole else 10 for value in column]

    values = pd.Series(["a", hole, "b", "b"], dtype=object)
    ds = explain(method, code, values, centering="zero_start")
    assert (ds.attrs["n_missing"], ds["level"].values.tolist()) == (1, ["a", "b"])
    assert_close(ds["mean"], [0, 1])
    assert_close(ds["weight"], [1 / 3, 2 / 3])
    assert_close(ds.get("missing", np.nan), np.nan if method == "ale" else 9)


@pytest.mark.parametrize("method", METHODS)
def test_missing_values_in_other_columns_reach_the_model(method):
    X = beside_noise(NOISE[:50]).assign(z=np.nan)
    ds = getattr(fe, method)(lambda T: T["x"] * (1 + T["z"].isna()), X, "x")
    assert_close(ds["importance"], 2 * NOISE[:50].std(), 1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_infinite_values_are_outside_the_limits(method):
    x = np.r_[NOISE[:50], np.inf, -np.inf]
    ds = explain(method, lambda x: x.clip(-9, 9), x)
    assert (ds.attrs["n_outside"], ds.attrs["n_missing"]) == (2, 0)
    assert ds.attrs["limits"] == [x[:50].min(), x[:50].max()]
    assert_close(ds["importance"], x[:50].std(), 1e-7)


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
@pytest.mark.parametrize("zone", [None, "America/New_York", "duration"])
@pytest.mark.parametrize("method", METHODS)
def test_times_keep_their_dtype_and_slopes_are_per_day(method, zone, unit):
    start = pd.Timedelta(0) if zone == "duration" else pd.Timestamp("2021-03-01", tz=zone)
    days = np.random.default_rng(1).permutation(200)[:30] / 4
    times = (start + pd.to_timedelta(days, "D")).as_unit(unit)

    def three_a_day(column):
        assert column.dtype == times.dtype
        return 3 * (column - start).dt.total_seconds() / 86400

    ds = explain(method, three_a_day, times)
    assert ds["grid"].dtype.kind == times.dtype.kind
    assert_close(ds["importance"], 3 * days.std(), 1e-6)


def test_limits_and_grids_of_dates_may_be_text():
    days = pd.date_range("2020-01-01", periods=100, tz="Asia/Tokyo")
    options = {"limits": ("2020-01-11", "2020-01-31"), "grid": ["2020-01-20"]}
    ds = explain("pdp", lambda column: column.dt.day, days, **options)
    assert (ds["mean"].item(), ds.attrs["n_outside"]) == (20, 79)


@pytest.mark.parametrize("value", [0.3, 7, "a", True, pd.Timestamp("2020-01-01")], ids=str)
@pytest.mark.parametrize("method", methods_for("nominal"))
def test_a_constant_column_is_one_level(method, value):
    ds = getattr(fe, method)(lambda T: T["z"], beside_noise([value] * 20), "x")
    assert ds.sizes["level"] == 1
    assert_close([ds["H"], ds["importance"], ds["spread"]], 0)


def test_rhale_takes_a_constant_column_too():
    ds = explain("rhale", np.sin, np.full(20, 0.3))
    assert (ds["mean"].values.tolist(), ds["H"]) == ([0], 0)


@pytest.mark.parametrize("method", METHODS)
def test_mostly_zeros_still_give_a_curve(method):
    x = np.r_[np.zeros(1920), np.linspace(0.1, 10, 80)]
    options = {"max_rows": None, "background": 2} if method == "shapdp" else {}
    ds = explain(method, lambda x: x**2, x, **options)
    assert rise(ds, 2, 8) == pytest.approx(12 if method == "derpdp" else 60, rel=0.15)


@pytest.mark.parametrize(("offset", "scale"), [(0, 1e-9), (1, 1e-9), (1e9, 99), (0, 1e12)])
@pytest.mark.parametrize("method", METHODS)
def test_the_units_of_a_feature_do_not_matter(method, offset, scale):
    x = np.arange(100) / 99

    def effect(offset, scale):
        X = beside_noise(offset + scale * x)
        return getattr(fe, method)(lambda T: ((T.x - offset) / scale) ** 2 * (2 + T.z), X, "x")

    assert_same(effect(offset, scale), effect(0, 1), ["importance", "spread"], 1e-4)


@pytest.mark.parametrize("method", ["pdp", "ale", "rhale"])
def test_a_heavy_tail_is_resolved_where_the_rows_are(method):
    x = np.exp(2 * NOISE)
    ds = explain(method, np.log, x)
    low, high = np.quantile(x, [0.05, 0.95])
    assert rise(ds, low, high) == pytest.approx(np.log(high / low), rel=0.1)
    assert ds["importance"] == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize(
    ("bulk", "outlier"),
    [(RNG.uniform(18, 80, 500), 1e6), (RNG.integers(18, 81, 500), 9999)],
    ids=["floats", "ages"],
)
@pytest.mark.parametrize("method", METHODS)
def test_one_outlier_leaves_the_curve_alone(method, bulk, outlier):
    options = {"grid": np.linspace(22, 76, 10), "centering": "zero_mean"}
    options |= {"background": beside_noise(bulk[:2])} if method == "shapdp" else {}
    clean, dirty = (
        explain(method, lambda x: np.sin(x / 15), x, **options)["mean"].values
        for x in (bulk, np.r_[bulk, outlier])
    )
    assert np.abs(dirty - clean).max() < 0.05 * np.ptp(clean)
    assert explain(method, np.sqrt, np.r_[bulk, outlier]).attrs["limits"][1] <= 80


@pytest.mark.parametrize("method", METHODS)
def test_a_large_offset_in_the_predictions_does_not_spoil_the_variance(method):
    X = beside_noise(RNG.uniform(size=60))
    plain, shifted = (
        getattr(fe, method)(lambda T, offset=offset: T["x"] * T["z"] + offset, X, "x")
        for offset in (0, 1e8)
    )
    assert shifted["heterogeneity"].values == pytest.approx(plain["heterogeneity"].values, rel=1e-3)


@pytest.mark.parametrize("name", ["x", "skew", "k"])
@pytest.mark.parametrize("method", ["pdp", "derpdp", "ale", "shapdp"])
def test_whole_weights_are_repeated_rows(method, name):
    X, counts = mixed_table(40), np.random.default_rng(3).integers(0, 4, 40)
    options = {"centering": "zero_mean", "kind": "continuous" if method == "derpdp" else None}
    weighted = computed_on_mixed(method, X, name, weights=counts, **options)
    repeated = computed_on_mixed(method, X.loc[X.index.repeat(counts)], name, **options)
    assert_same(weighted, repeated, ["mean", "heterogeneity", "H", "importance", "spread"])


@pytest.mark.parametrize("method", METHODS)
def test_the_model_never_sees_a_row_without_weight(method):
    X = beside_noise(NOISE[:40]).assign(z=np.arange(40) % 2)
    spy = Spy(lambda T: T["x"] ** 2)
    getattr(fe, method)(spy, X, "x", weights=X["z"])
    assert set(spy.seen["z"]) == {1}


@pytest.mark.parametrize("method", ["ale", "rhale", "shapdp"])
def test_float32_values_on_a_stated_edge_count_as_on_it(method):
    x = np.tile(np.float32([0.1, 0.2, 0.3, 0.4, 0.5, 0.6]), 10)
    options = {"kind": "continuous", "bins": [0.1, 0.3, 0.6]}
    options |= {"merge": None} if method == "rhale" else {}
    assert explain(method, np.sqrt, x, **options)["bin_n"].values.tolist() == [30, 30]


def test_float32_levels_can_be_named_as_they_print():
    ds = layout(np.tile(np.float32([0.1, 0.2, 0.3]), 4), grid=[0.3, 0.1])
    assert ds["level"].values == pytest.approx([0.3, 0.1])


def test_intervals_can_be_named_as_the_result_spells_them():
    ds = layout(pd.cut([15, 1], [0, 5, 20]), order=["(5, 20]", pd.Interval(0, 5)])
    assert ds["level"].values.tolist() == ["(5, 20]", "(0, 5]"]


@pytest.mark.parametrize("method", METHODS)
def test_nanoseconds_over_more_years_than_a_duration_can_hold(method):
    times = pd.date_range("1750", "2100", periods=50, unit="s").as_unit("ns")
    ds = explain(method, lambda column: column.astype("int64") / 1e18, times)
    assert ds.attrs["limits"] == ["1750-01-01T00:00:00", "2100-01-01T00:00:00"]
    assert_close(ds["importance"], np.std(times.astype("int64") / 1e18), 1e-6)


def test_similarity_finds_a_hidden_order():
    codes = np.arange(300) % 5
    X = beside_noise(np.array(list("cadeb"))[codes]).assign(z=codes + NOISE[:300])
    ds = fe.ale(lambda T: T["z"], X, "x", order="similarity")
    assert "".join(ds["level"].values) == "cadeb"


def test_similarity_counts_rows_by_their_weight():
    X = beside_noise(list("aabbcc")).assign(z=[0.0, 1, 0, 1, 0, 1])
    ds = fe.ale(lambda T: T["z"], X, "x", order="similarity", weights=[9, 1, 1, 9, 5, 5])
    assert "".join(ds["level"].values) == "acb"


@pytest.mark.parametrize(("zeros", "rights"), [(40, [20, 40]), (160, [10, 20, 30, 40])])
def test_distinct_values_give_the_edges_only_below_half_the_bins(zeros, rights):
    x = np.r_[np.zeros(zeros), 1:41]
    assert explain("ale", np.sqrt, x, bins=4)["bin_right"].values.tolist() == rights
