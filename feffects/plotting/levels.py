"""The effect of an ordinal or nominal feature."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from feffects.plotting.canvas import boxes, ink, room
from feffects.plotting.marks import Z_95, dodged, dots, shapley_dots
from feffects.plotting.scales import Levels
from feffects.plotting.series import Series


def draw_levels(
    ax: Axes, series: Sequence[Series], scale: Levels, shown: str | None, baseline: float
) -> None:
    """One curve is bars. Several are points side by side, since their bars would be a thicket."""
    shifts, width = dodged(series, 0.7 * scale.gap)
    points = width * room(ax)[0] / np.ptp(scale.span)
    thickness = float(np.clip(points / 3, 0.3, 1.4))
    if shown is None and series[0].fact("kind") == "ordinal":
        shifts = 0 * shifts  # Lines tell the curves apart, and a shift would move their peaks.
    for one, shift in zip(series, shifts, strict=True):
        x, y = scale.places + shift, one["mean"]
        if len(series) == 1:
            _bars(ax, one, x, width, baseline, pale=shown in ("ice", "shap"))
        else:
            _points(ax, one, x, float(np.clip(points, 2.5, 6)))
        color = ink(0.8) if len(series) == 1 else one.color
        if one.is_backdrop:
            continue
        if shown == "std":
            half = np.sqrt(one["heterogeneity"]) * (_steps(one) if one.accumulates else 1)
            ax.vlines(x, y - half, y + half, color, linewidth=thickness, zorder=2.5, label="_std")
        elif shown == "se":
            low, high = y - Z_95 * one["se"], y + Z_95 * one["se"]
            starts = np.tile(x - width / 4, 2)
            style: dict = {"linewidth": thickness * 0.6, "zorder": 2.5}
            ax.vlines(x, low, high, color, label="_se", **style)
            ax.hlines(np.append(low, high), starts, starts + width / 2, color, **style)
        elif shown == "ice" and one.has("ice"):
            ice = one["ice"][one.own_rows].T
            dots(ax, one, np.repeat(x, ice.shape[1]), ice.ravel(), 0.8 * width)
        elif shown == "shap" and one.has("shap"):
            shapley_dots(ax, one, scale, shift, 0.8 * width)


def _bars(ax: Axes, one: Series, x: np.ndarray, width: float, baseline: float, pale: bool) -> None:
    left, right, y = x - width / 2, x + width / 2, one["mean"]
    alpha = 0.18 if pale else 0.6
    ax.add_collection(
        boxes(left, right, baseline, y, facecolor=one.color, alpha=alpha, label="_bars")
    )
    # A bar of no height must still be seen.
    ax.hlines(y, left, right, ink(0.9) if pale else one.color, linewidth=2, label="_mean")


def _points(ax: Axes, one: Series, x: np.ndarray, size: float) -> None:
    order = x.argsort()
    x, y = x[order], one["mean"][order]
    if one.fact("kind") == "ordinal":
        ax.plot(x, y, linewidth=1, alpha=0.6, **one.line)
    ax.plot(x, y, one.marker, color=one.color, markersize=size, zorder=3, label="_mean")


def _steps(one: Series) -> np.ndarray:
    """The width of the step into each level. The first level takes the first step's."""
    positions = one["position"]
    # The bins remember levels that a selection has dropped.
    edges = [one[name] for name in ("bin_left", "bin_right") if name in one.result.variables]
    known = np.unique(np.concatenate([positions, *edges]))
    known = known[np.isfinite(known)]
    if len(known) < 2:
        return np.zeros(len(positions))
    return np.diff(known)[np.maximum(known.searchsorted(positions), 1) - 1]
