from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import feffects as fe
from tests.plotting.pictures import (
    boxes,
    effect,
    lines,
    pixels,
    plot,
    texts,
    whiskers,
    words,
)

CASES = [(m, "k") for m in ("pdp", "ale", "rhale", "shapdp")]
CASES += [(m, "city") for m in ("pdp", "ale", "shapdp")]
PLACES = {"k": [1, 2, 4, 8], "city": [1, 2, 3]}


@pytest.mark.parametrize(("method", "feature"), CASES)
def test_bars_ticks_and_whiskers(method, feature):
    ds = effect(method, feature)
    ax = plot(ds, heterogeneity="std")
    left, _, right, top = boxes(ax, "bars")
    assert_allclose([(left + right) / 2, top], [PLACES[feature], ds["mean"]])
    assert list(ax.get_xticks()) == PLACES[feature]
    assert texts(ax.get_xticklabels()) == [str(level) for level in ds["level"].values]
    steps = [1, 1, 2, 4] if method in ("ale", "rhale") and feature == "k" else 1
    half = np.sqrt(ds["heterogeneity"]) * steps
    assert_allclose(whiskers(ax, "std"), [PLACES[feature], top - half, top + half])
    shares = boxes(ax, "weight")[3]
    assert_allclose(shares / shares.sum(), ds["weight"])
    assert ("depends on the order" in words(ax)) == ((method, feature) == ("ale", "city"))


@pytest.mark.parametrize(("method", "feature"), CASES)
def test_intervals(method, feature):
    ds = effect(method, feature)
    _, low, high = whiskers(plot(ds, heterogeneity="se"), "se")
    assert_allclose([(low + high) / 2, (high - low) / 2], [ds["mean"], 1.959964 * ds["se"]])


def test_bars_of_predictions_start_at_their_average_and_bars_of_effects_at_zero():
    ds = effect("pdp", "city")
    assert_allclose(boxes(plot(ds), "bars")[1], float(ds["mean"] @ ds["weight"]))
    assert_allclose(boxes(plot(effect("pdp", "city", centering="zero_start")), "bars")[1], 0)


@pytest.mark.parametrize("feature", PLACES)
def test_rows_are_dots_jittered_about_their_level(feature):
    ds = effect("pdp", feature)
    x, y = lines(plot(ds, heterogeneity="ice"), "rows")[0]
    assert_allclose([x.round(), y], [np.repeat(PLACES[feature], 100), ds["ice"].T.values.ravel()])
    assert len(set(x)) == len(x)
    ds = effect("shapdp", feature)
    x, y = lines(plot(ds), "rows")[0]
    assert_allclose([x.round(), y], [ds["position"].sel(level=ds["x"]), ds["shap"]])


@pytest.mark.parametrize("method", ["pdp", "shapdp"])
def test_sorting_by_effect(method):
    ds = effect(method, "city")
    ax = plot(ds, order="effect")
    assert texts(ax.get_xticklabels()) == ["Oslo", "Rome", "Bern"]
    left, _, _, top = boxes(ax, "bars")
    assert_allclose(top[left.argsort()], np.sort(ds["mean"])[::-1])


def test_selected_levels_close_ranks_but_ale_keeps_its_order_and_its_steps():
    picked = {"level": ["Rome", "Bern"]}
    ax = plot(effect("pdp", "city").sel(picked))
    assert (list(ax.get_xticks()), texts(ax.get_xticklabels())) == ([1, 2], ["Rome", "Bern"])
    assert texts(plot(effect("ale", "city").sel(picked)).get_xticklabels()) == ["Bern", "Rome"]
    ds = effect("ale", "k").sel(level=[1, 8])
    _, low, high = whiskers(plot(ds), "std")
    assert_allclose((high - low) / 2, np.sqrt(ds["heterogeneity"]) * [1, 4])


@pytest.mark.parametrize("count", [1, 50, 500])
def test_long_labels_never_overlap(count):
    names = [f"A municipality with a very long name, number {k:03}" for k in range(count)]
    ds = fe.pdp(lambda T: T["town"].str[-3:].astype(float), pd.DataFrame({"town": names}), "town")
    ax = ds.fe.plot(ax=Figure(figsize=(11, 5), layout="constrained"))
    pixels(ax)
    labels = ax.get_xticklabels()
    extents = [label.get_window_extent() for label in labels]
    assert all(a.x1 <= b.x0 for a, b in pairwise(extents))
    assert len(set(texts(labels))) == len(labels) >= min(count, 40)
    assert ("of 500 levels are labelled" in words(ax)) == (count == 500)
    assert boxes(ax, "bars").shape[1] == count


def test_dollars_stay_dollars():
    table = pd.DataFrame({r"$\oops$": [r"$\a to $5", r"$\b$"] * 3})
    effects = fe.pdp(lambda T: T.iloc[:, 0].str.len(), table, by=r"$\oops$")
    ax = plot(effects.fe[r"$\oops$"], title=r"$\c$")
    assert ax.get_xlabel() == r"\$\oops\$"
    for axes in ax, plot(effects), effects.fe.plot_importance(ax=Figure()):
        pixels(axes)  # Any of these labels would fail as mathematics.
