"""What curves and levels share: the rows' own dots, where the rows are, and missing values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from feffects.plotting.canvas import boxes, ink, room
from feffects.plotting.scales import Levels, Scale
from feffects.plotting.series import PALETTE, Series
from feffects.plotting.text import font_size

Z_95 = 1.959964
STRIP = 0.09  # The share of the height that shows where the rows are.
MOST_VECTORS = 3_000  # More dots than this would bloat an SVG or a PDF.


def dots(ax: Axes, one: Series, x: np.ndarray, y: np.ndarray, jitter: float = 0) -> None:
    shown = np.isfinite(x) & np.isfinite(y)
    x, y = x[shown], y[shown]
    # Multiples of the golden ratio spread evenly, and need no random state.
    x = x + jitter * (np.arange(len(x)) * 0.618034 % 1 - 0.5)
    alpha = float(np.clip(11 / np.sqrt(len(x) + 1), 0.12, 0.6))
    style: dict[str, Any] = {"markersize": 3, "markeredgewidth": 0, "alpha": alpha, "zorder": 1.8}
    ax.plot(x, y, "o", color=one.color, rasterized=len(x) > MOST_VECTORS, label="_rows", **style)


def shapley_dots(ax: Axes, one: Series, scale: Scale, shift: float = 0, jitter: float = 0) -> None:
    x = scale.place(one["x"][one.own_rows])
    x = np.where((x >= scale.span[0]) & (x <= scale.span[1]), x, np.nan)
    dots(ax, one, x + shift, one["shap"][one.own_rows], jitter)


def dodged(series: Sequence[Any], width: float) -> tuple[np.ndarray, float]:
    """Each curve's shift from a level's place, and the width that it has there."""
    each = width / len(series)
    return (np.arange(len(series)) - (len(series) - 1) / 2) * each, each


def row_strip(ax: Axes, series: Sequence[Series], scale: Scale) -> None:
    """A histogram along the bottom: one for each group, or a single grey one."""
    backdrop = [one for one in series if one.is_backdrop]
    shares = np.nan_to_num([one["weight"] for one in backdrop or series])
    colors = [one.color for one in series]
    if len(series) > len(PALETTE) or np.allclose(shares, shares[0]):
        shares, colors = shares.mean(axis=0, keepdims=True), [ink()]
    if isinstance(scale, Levels):
        shifts, width = dodged(series[: len(shares)], 0.7 * scale.gap)
        sides = [
            (scale.places + shift - width / 2, scale.places + shift + width / 2) for shift in shifts
        ]
    else:
        edges = scale.cells()
        widths = np.diff(edges)
        shares = shares[:, scale.places.argsort()] / np.where(widths > 0, widths, np.inf)
        sides = [(edges[:-1], edges[1:])] * len(shares)
    # However few rows a cell has, it must not look empty.
    heights = STRIP * np.where(shares > 0, np.maximum(shares / (shares.max() or 1), 0.06), 0)
    for (left, right), height, color in zip(sides, heights, colors, strict=True):
        alpha = 0.2 if len(shares) == 1 else 0.3
        strip = boxes(left, right, 0, height, facecolor=color, alpha=alpha, label="_weight")
        strip.set_transform(ax.get_xaxis_transform())
        ax.add_collection(strip, autolim=False)


def missing_points(ax: Axes, series: Sequence[Series], scale: Scale, shown: str | None) -> float:
    """A column of its own past the end of the axis. Returns where that column ends."""
    low, high = scale.span
    width = (high - low) * max(0.07, 2.2 * font_size() / room(ax)[0])
    left = high + width / 3
    ticks = np.asarray(ax.xaxis.get_majorticklocs())
    if not isinstance(scale, Levels):  # A tick under the column would give it a value.
        ax.xaxis.set_ticks(ticks[(ticks >= low - width / 3) & (ticks <= left)])
    ax.axvspan(left, left + width, color=ink(0.06), linewidth=0, zorder=0)
    style: dict[str, Any] = {"size": font_size(), "color": ink(0.7), "ha": "center", "va": "top"}
    ax.annotate(
        "missing",
        (left + width / 2, 0),
        (0, -4),
        ax.get_xaxis_transform(),
        "offset points",
        rotation=90,
        **style,
    )
    shifts, each = dodged(series, 0.7 * width)
    for one, x in zip(series, left + width / 2 + shifts, strict=True):
        if shown == "shap" and one.has("shap"):
            values, own = one["shap"][one.own_rows], one["x"][one.own_rows]
            blank = pd.isna(own) | (own == "" if own.dtype.kind in "OU" else False)
            dots(ax, one, np.where(blank & np.isnan(scale.place(own)), x, np.nan), values, each)
        edge = {"markeredgecolor": ax.get_facecolor(), "markeredgewidth": 0.7, "markersize": 7}
        ax.plot([x], [one["missing"]], "D", color=one.color, label="_missing", **edge)  # type: ignore[arg-type]
    return left + width
