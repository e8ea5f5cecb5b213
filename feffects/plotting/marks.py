"""What curves and levels share: the rows' own dots, where the rows are, and missing values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import Collection, PolyCollection
from matplotlib.colors import to_rgba_array

from feffects.plotting.canvas import boxes, ink, room
from feffects.plotting.scales import Levels, Scale
from feffects.plotting.series import Series
from feffects.plotting.text import LETTER, font_size

Z_95 = 1.959964
STRIP = 0.09  # The share of the height that shows where the rows are.
_FINEST = 60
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
    """A histogram along the bottom: a grey one, or one for each curve if their rows differ."""
    series = [one for one in series if one.is_backdrop] or series
    shares = np.nan_to_num([one["weight"] for one in series])
    alike = np.allclose(shares, shares[0])
    colors = [ink()] if alike else [one.color for one in series]
    shares = shares[: len(colors), scale.places.argsort()]
    edges = scale.cells()
    if not isinstance(scale, Levels):
        # A cell too thin to see must not flatten all the others.
        widths = np.maximum(np.diff(edges), np.ptp(edges) * 1e-12)
        tallest = (shares / np.maximum(widths, np.ptp(edges) / _FINEST)).max()
        shares = np.minimum(shares / widths, tallest)
    # However few rows a cell has, it must not look empty.
    heights = STRIP * np.where(shares > 0, np.maximum(shares / (shares.max() or 1), 0.1), 0)
    strip: Collection
    if isinstance(scale, Levels):
        shifts, width = dodged(colors, 0.7 * scale.gap)
        left = (np.sort(scale.places) + shifts[:, None] - width / 2).ravel()
        each = np.repeat(to_rgba_array(colors), len(scale.places), axis=0)
        strip = boxes(left, left + width, 0, heights.ravel(), facecolor=each)
        strip.set_alpha(0.2 if alike else 0.45)
    else:
        x, y = np.repeat(edges, 2), np.pad(np.repeat(heights, 2, axis=1), [(0, 0), (1, 1)])
        look = {"facecolor": ink(0.2), "linewidth": 0}
        if not alike:  # Outlines, since fills would blend to mud.
            look = {"facecolor": "none", "edgecolor": colors, "linewidth": 0.7, "alpha": 0.7}
        strip = PolyCollection(np.stack(np.broadcast_arrays(x, y), axis=-1), **look)  # type: ignore[arg-type]
    strip.set(transform=ax.get_xaxis_transform(), label="_weight")
    ax.add_collection(strip, autolim=False)


def missing_points(ax: Axes, series: Sequence[Series], scale: Scale, shown: str | None) -> float:
    """A column of its own past the end of the axis. Returns where that column ends."""
    low, high = scale.span
    width = (high - low) * max(0.07, 2.2 * font_size() / room(ax)[0])
    left = high + width / 3
    if not isinstance(scale, Levels):  # A tick at the column would give it a value.
        ticks = np.asarray(ax.xaxis.get_majorticklocs())
        letters = np.array([len(f"{tick:g}") for tick in ticks])
        reach = letters / 2 * LETTER * font_size() * (high - low) / room(ax)[0]
        ax.xaxis.set_ticks(ticks[(ticks >= low - width / 5) & (ticks + reach <= left + width / 8)])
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
        color = ink(0.9) if shown == "shap" and len(series) == 1 else one.color
        ax.plot([x], [one["missing"]], "D", color=color, label="_missing", **edge)  # type: ignore[arg-type]
    return left + width
