"""The effect of a continuous feature."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from feffects.plotting.canvas import ink, on_dark, panel_beneath
from feffects.plotting.marks import MOST_VECTORS, Z_95, shapley_dots
from feffects.plotting.scales import Numbers
from feffects.plotting.series import Series
from feffects.results.reading import is_difference


def draw_curves(ax: Axes, series: Sequence[Series], scale: Numbers, shown: str | None) -> Axes:
    """Returns the lowest Axes, which is the panel of slopes if there is one."""
    order, lowest = scale.places.argsort(), ax
    grid = scale.places[order]
    alpha = (0.22 if len(series) == 1 else 0.15) * (1.4 if on_dark() else 1)
    # A lone curve stands out from its rows in the colour of the text.
    contrast = {"color": ink(0.9)} if len(series) == 1 and shown in ("ice", "shap") else {}
    from_bins = not is_difference(series[0].result)
    for one in series:
        binned = from_bins and one.accumulates and one.has("bin_start")
        x, y = _accumulated(one, scale) if binned else (grid, one["mean"][order])
        line(
            ax, x, y, linewidth=2 if len(series) < 8 else 1.3, label="_mean", **one.line | contrast
        )
        if one.is_backdrop:
            continue
        if shown == "std" and binned:
            lowest = panel_beneath(ax)
            _slopes(lowest, one, scale, alpha)
        elif shown == "std" and not one.accumulates:
            _band(ax, one, x, y, one["heterogeneity"][order], alpha)
        elif shown == "se" and one.has("se"):
            errors = one["se"][order]
            known = np.isfinite(errors)
            half = Z_95 * np.interp(x, grid[known], errors[known])
            for limit in y - half, y + half:
                ax.plot(x, limit, color=one.color, linewidth=0.9, dashes=(3, 2), label="_se")
        elif shown == "ice" and one.has("ice"):
            _individuals(ax, one, grid, one["ice"][one.own_rows][:, order])
        elif shown == "shap" and one.has("shap"):
            shapley_dots(ax, one, scale)
    if lowest is not ax:
        lowest.axhline(0, color=ink(0.35), linewidth=0.7, zorder=1)
    return lowest


def line(ax: Axes, x: np.ndarray, y: np.ndarray, **style: Any) -> None:
    """A value between two gaps gets a dot, since a line would not show it."""
    known = np.pad(np.isfinite(y), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    dot = {"marker": "o", "markersize": 3.5, "markevery": alone.tolist()} if alone.any() else {}
    ax.plot(x, y, zorder=3, **dot, **style)


def _band(
    ax: Axes, one: Series, x: np.ndarray, y: np.ndarray, variance: np.ndarray, alpha: float
) -> None:
    half = np.sqrt(variance)
    ax.fill_between(x, y - half, y + half, color=one.color, alpha=alpha, linewidth=0, label="_std")


def _individuals(ax: Axes, one: Series, grid: np.ndarray, ice: np.ndarray) -> None:
    ice = ice[np.isfinite(ice).any(axis=1)]
    curves = LineCollection(
        np.stack(np.broadcast_arrays(grid, ice), axis=-1),  # type: ignore[arg-type]
        color=one.color,
        linewidth=0.6,
        alpha=float(np.clip(2 / np.sqrt(len(ice) + 1), 0.03, 0.5)),
        rasterized=ice.size > 10 * MOST_VECTORS,
        label="_ice",
    )
    ax.add_collection(curves)


def _bins(one: Series, scale: Numbers) -> tuple[np.ndarray, np.ndarray]:
    """The edges, and which bins are real: compared results are padded to the most bins."""
    left, right = scale.place(one["bin_left"]), scale.place(one["bin_right"])
    real = np.isfinite(left)
    return np.append(left[real], right[real][-1]), real


def _accumulated(one: Series, scale: Numbers) -> tuple[np.ndarray, np.ndarray]:
    """The curve with a corner at every bin edge, which the grid alone would cut."""
    edges, real = _bins(one, scale)
    starts, slopes = one["bin_start"][real], one["bin_mean"][real]
    end = starts[-1] + np.nan_to_num(slopes[-1]) * (edges[-1] - edges[-2]) / scale.stretch
    middles = (edges[:-1] + edges[1:]) / 2
    x = np.concatenate([edges, scale.places, middles[np.isnan(slopes)]])
    x = np.unique(x.clip(scale.places.min(), scale.places.max()))
    filled = np.isfinite(slopes)
    left, right = (
        filled[(edges.searchsorted(x, side) - 1).clip(0, len(filled) - 1)]
        for side in ("left", "right")
    )
    return x, np.where(left | right, np.interp(x, edges, np.append(starts, end)), np.nan)


def _slopes(ax: Axes, one: Series, scale: Numbers, alpha: float) -> None:
    edges, real = _bins(one, scale)
    edges = edges.clip(*scale.span)
    in_view = np.repeat(np.diff(edges) > 0, 2)
    x = np.repeat(edges, 2)[1:-1][in_view]
    y, variance = (np.repeat(one[name][real], 2)[in_view] for name in ("bin_mean", "bin_variance"))
    _band(ax, one, x, y, variance, alpha)
    ax.plot(x, y, linewidth=1.2, label="_slope", **one.line)
