"""One feature's plot: what to show, and everything around the curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from feffects.checks import check_choice
from feffects.plotting import wording
from feffects.plotting.canvas import (
    Target,
    axes_for,
    faint_grid,
    headline,
    heighten,
    ink,
    room,
    round_ticks,
    tidy,
)
from feffects.plotting.curves import draw_curves
from feffects.plotting.levels import draw_levels
from feffects.plotting.marks import STRIP, missing_points, row_strip
from feffects.plotting.scales import Levels, Numbers
from feffects.plotting.series import series_of
from feffects.plotting.text import font_size, wrapped
from feffects.results.reading import is_difference, point_dim
from feffects.results.tree import feature_of

_MOST_BANDS = 4
# The variable that each choice draws, and where it comes from.
_NEEDS = {
    "std": ("heterogeneity", "Keep that variable."),
    "se": ("se", "Keep that variable."),
    "ice": ("ice", "It comes from pdp and derpdp, with individual= above 0."),
    "shap": ("shap", "It comes from shapdp, with individual= above 0."),
}


def plot_effect(
    result: xr.Dataset,
    heterogeneity: str | None = "auto",
    order: str | None = None,
    ax: Target = None,
    title: str | None = None,
    colors: Any = None,
) -> Axes:
    panel = Panel(result, heterogeneity, order, colors)
    crowd = len(panel.scale.places) * len(panel.series) ** 0.5 if panel.is_discrete else 0
    size = float(np.clip(1.5 + 0.17 * crowd, 6, 11)), 4.4 if panel.has_slopes else 3.5
    (axes,) = axes_for(ax, size)
    height = panel.draw(axes) + panel.label(axes, title)
    fit_height([axes])
    if ax is None:
        heighten(axes, height)
    return axes


def fit_height(axes: Sequence[Axes]) -> None:
    """Limits that hold what all of `axes` show, and leave the bottom to the strip of rows."""
    ends = np.array([ax.dataLim.intervaly for ax in axes])
    ends = ends[np.isfinite(ends)]
    low, high = (ends.min(), ends.max()) if ends.size else (0, 0)
    if high - low <= 1e-9 * abs(high):  # Rounding error is not a shape.
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    for ax in axes:
        if ax.get_yscale() == "linear":
            ax.set_ylim(low - (high - low) * 1.8 * STRIP, high + (high - low) * 0.05)


class Panel:
    """Checks the options when made, so that a mistake leaves no empty figure behind."""

    def __init__(
        self, result: xr.Dataset, heterogeneity: str | None, order: str | None, colors: Any
    ) -> None:
        self.result, self.series = result, series_of(result, colors)
        self.name, self.is_difference = feature_of(result), is_difference(result)
        self.is_discrete = point_dim(result) == "level"
        self.is_nominal = any(one.fact("kind") == "nominal" for one in self.series)
        self.accumulates = any(one.accumulates for one in self.series)
        self.shown = self._choice(heterogeneity)
        self.scale = self._scale(order)
        self.has_slopes = self.shown == "std" and self.accumulates and not self.is_discrete
        self.has_rows = "weight" in result.variables and not self.is_difference
        self.has_missing = any(one.has("missing") for one in self.series)
        has_bars = self.is_discrete and len(self.series) == 1
        self.from_average = has_bars and self.has_rows and wording.shows_predictions(self.series)

    def _choice(self, heterogeneity: str | None) -> str | None:
        check_choice("heterogeneity", heterogeneity, ["auto", *_NEEDS, None])
        if heterogeneity == "auto":
            count = sum(not one.is_backdrop for one in self.series)
            if self.is_difference or count > _MOST_BANDS or "heterogeneity" not in self.result:
                return None
            return "shap" if all(one.has("shap") for one in self.series) else "std"
        if heterogeneity is None:
            return None
        if self.is_difference:
            raise ValueError(
                f"heterogeneity={heterogeneity!r} has no meaning in a difference of two results. "
                "Leave it out, or plot fe.compare of the two."
            )
        variable, advice = _NEEDS[heterogeneity]
        if variable not in self.result:
            raise ValueError(
                f"heterogeneity={heterogeneity!r} needs {variable!r}, which the result for "
                f"{self.name!r} lacks. {advice}"
            )
        return heterogeneity

    def _scale(self, order: str | None) -> Numbers | Levels:
        check_choice("order", order, [None, "effect"])
        if order and not self.is_nominal:
            raise ValueError(
                f"order='effect' sorts nominal levels, but {self.name!r} has an order of its own. "
                "Leave it out, or compute the effect with kind='nominal'."
            )
        if order and self.accumulates:
            raise ValueError(
                f"order='effect' cannot re-sort the ALE of {self.name!r}, which was accumulated "
                "in the order shown. Pass order= to fe.ale, or use fe.pdp or fe.shapdp."
            )
        coordinate = self.result.variables[point_dim(self.result)]
        if not self.is_discrete:
            return Numbers(coordinate, self.name)
        keys = np.arange(coordinate.size)
        if "position" in self.result.variables and (self.accumulates or not self.is_nominal):
            keys = np.atleast_1d(self.series[0]["position"])
            if not self.is_nominal:
                return Levels(coordinate, self.name, keys)
        elif order:
            keys = -np.ma.masked_invalid([one["mean"] for one in self.series]).mean(axis=0)
        return Levels(coordinate, self.name, keys.argsort(kind="stable").argsort() + 1)

    def draw(self, ax: Axes) -> float:
        """Everything but the words. Returns the extra depth of the tick labels in points."""
        series, scale, baseline = self.series, self.scale, 0.0
        tidy(ax)
        if self.from_average:
            baseline = float(np.average(series[0]["mean"], weights=series[0]["weight"]))
        if isinstance(scale, Levels):
            draw_levels(ax, series, scale, self.shown, baseline)
            self.lowest = ax
        else:
            self.lowest = draw_curves(ax, series, scale, self.shown)
        if self.from_average or not wording.shows_predictions(series):
            rule = {"color": ink(0.35), "linewidth": 0.7, "zorder": 1, "label": "_baseline"}
            ax.axhline(baseline, **rule)  # type: ignore[arg-type]
        if self.has_rows:
            row_strip(ax, series, scale)
        low, high = scale.span
        margin = 0.015 * (high - low)
        if ax.get_xscale() == "linear":
            ax.set_xlim(low - margin, high + margin)
        depth = scale.mark(self.lowest.xaxis)
        if self.has_missing:
            ax.set_xlim(right=missing_points(ax, series, scale, self.shown))
        for axes, count in {self.lowest: 4, ax: 6}.items():
            faint_grid(axes, "y")
            if axes.get_yscale() == "linear":
                axes.yaxis.set_major_locator(round_ticks(count))
        return depth

    def label(self, ax: Axes, title: str | None) -> float:
        """The words of a plot that stands alone. Returns the height of those above it."""
        title = wording.selection(self.series) if title is None else title
        legend = wording.legend_of(self.series, self.is_discrete)
        above = headline(ax, title, legend, [*self.key(), *self.notes()])
        (width, height), size = room(ax), font_size("axes.labelsize")
        self.lowest.set_xlabel(wrapped(self.scale.label, width, size, 2))
        size, height = size * 0.9, height * (0.8 if self.has_slopes else 1.1)
        ax.set_ylabel(wrapped(wording.effect_label(self.series), height, size, 4), size=size)
        if self.lowest is not ax:
            slope = wording.slope_label(self.series[0])
            self.lowest.set_ylabel(wrapped(slope, height / 2, size), size=size)
        return above

    def key(self) -> list[str]:
        """What the marks mean."""
        slopes = all(one.accumulates for one in self.series)
        meanings = {
            "std": (
                f"Band: heterogeneity{' of slopes' * slopes}, ±1 sd.",
                f"Whiskers: heterogeneity{' of steps' * slopes}, ±1 sd.",
            ),
            "se": ("Dashed: 95% interval of the mean.", "Capped lines: 95% interval of the mean."),
            "ice": ("Thin lines: single rows (ICE).", "Dots: single rows (ICE)."),
            "shap": ("Dots: rows' Shapley values.",) * 2,
        }
        key = [meanings[self.shown][self.is_discrete]] if self.shown else []
        key += ["Bars start at the average."] * self.from_average
        return key + ["Histogram: the data."] * self.has_rows

    def notes(self) -> list[str]:
        """What the reader must know about this feature."""
        notes = [wording.ORDER_NOTE] * (self.is_nominal and self.accumulates)
        outside, missing = (
            max(one.fact(name, 0) for one in self.series) for name in ("n_outside", "n_missing")
        )
        if outside:
            notes.append(f"{_rows(outside)} outside the limits.")
        if missing and not self.has_missing:
            notes.append(f"{_rows(missing)} with a missing value.")
        return notes + [self.scale.note] * bool(self.scale.note)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
