"""The effect of two features together."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from feffects.checks import check_choice
from feffects.plotting import wording
from feffects.plotting.canvas import (
    Legend,
    Target,
    axes_for,
    faint_grid,
    headline,
    heighten,
    ink,
    room,
    tidy,
)
from feffects.plotting.curves import line
from feffects.plotting.scales import Levels, Numbers, Scale
from feffects.plotting.series import Series, palette, series_of
from feffects.plotting.text import font_size, wrapped
from feffects.results.reading import is_difference

_MOST_LINES = 12
FADED = 0.25


def plot_surface(
    result: xr.Dataset,
    variable: str = "mean",
    ax: Target = None,
    title: str | None = None,
    colors: Any = None,
) -> Axes | np.ndarray:
    """Several outputs, groups or compared results get a panel each, on one scale."""
    check_choice("variable", variable, ["mean", "interaction"])
    if variable not in result:
        raise ValueError(
            f"variable={variable!r} is in the results of pdp2d only. The 'mean' of ale2d is "
            "already the interaction alone, so leave variable= out."
        )
    series = series_of(result)
    a, b = _scale(result, "a"), _scale(result, "b")
    lines = [s for s in (a, b) if isinstance(s, Levels)]
    as_lines = len(lines) == 1 and len(lines[0].places) <= _MOST_LINES
    hues = palette(len(lines[0].places), colors) if as_lines else []
    across = min(len(series), 3)
    size = (6, 4) if len(series) == 1 else (4.4 * across, 3.5 * -(-len(series) // across))
    axes = axes_for(ax, size, len(series), across)
    signed = variable == "interaction" or not wording.shows_predictions(series)
    norm, heights = _norm(series, variable, signed), []
    for one, own in zip(series, axes, strict=True):
        tidy(own)
        alike = [s for s in series if s.index.get("label") == one.index.get("label")]
        label = wording.effect_label(alike)
        if variable == "interaction":
            label = f"Interaction effect on {wording.quantity(alike)}\nPDP less both main effects"
        label = wrapped(label, room(own)[1] * 1.1, font_size())
        if as_lines:
            legend, notes = _lines(own, one, variable, a, b, hues), ["Dotted: no rows nearby."]
            own.set_ylabel(label, size=font_size("axes.labelsize") * 0.9)

            depth = _mark(own.xaxis, b if isinstance(a, Levels) else a)
        else:
            _heat_map(own, one, variable, a, b, norm, signed, label)
            legend, notes = Legend(), ["Hatched: no rows nearby."]
            depth = _mark(own.xaxis, a) + _mark(own.yaxis, b)
        notes = notes * (not _supported(one).all()) + [s.note for s in (a, b) if s.note]
        if one.fact("method") == "ale2d" and "nominal" in (one.fact("kind_a"), one.fact("kind_b")):
            notes.append(wording.ORDER_NOTE)
        if one.has("H2") and not is_difference(result):
            notes.insert(0, f"H² = {one.fact('H2'):.2f} on this grid.")
        names = [wording.name_along(one, dim, series) for dim in one.index]
        heading = [wording.selection(series) if title is None else title, *names]
        heights.append(depth + headline(own, ", ".join(filter(None, heading)), legend, notes))
    if as_lines:
        ends = [own.get_ylim() for own in axes]
        for own in axes:
            own.set_ylim(np.min(ends), np.max(ends))
    if ax is None:
        heighten(axes[0], max(heights))
    return np.array(axes, object) if series[0].index else axes[0]


def _scale(result: xr.Dataset, side: str) -> Scale:
    coordinate, name = result.variables[side], result.variables[f"feature_{side}"].values.item()
    if f"position_{side}" not in result.variables:
        return Numbers(coordinate, name)
    return Levels(coordinate, name, np.arange(coordinate.size) + 1)


def _mark(axis: Any, scale: Scale) -> float:
    axis.set_label_text(wrapped(scale.label, min(room(axis.axes)), font_size("axes.labelsize"), 2))
    return scale.mark(axis)


def _supported(one: Series) -> np.ndarray:
    """Where there are rows. A difference no longer knows."""
    if "n" not in one.result.variables or is_difference(one.result):
        return np.ones(one["mean"].shape, bool)
    return one["n"] > 0


def _norm(series: list[Series], variable: str, signed: bool) -> Normalize:
    """Cells without rows do not get to stretch the colours."""
    values = np.concatenate([one[variable][_supported(one)] for one in series])
    values = values[np.isfinite(values)]
    if signed or not values.size:
        reach = np.abs(values).max(initial=0) or 1
        return Normalize(-reach, reach)
    return Normalize(values.min(), values.max())


def _heat_map(
    ax: Axes,
    one: Series,
    variable: str,
    a: Scale,
    b: Scale,
    norm: Normalize,
    signed: bool,
    label: str,
) -> None:
    ascending = np.ix_(a.places.argsort(), b.places.argsort())
    values, supported = one[variable][ascending].T, _supported(one)[ascending].T
    # Seen only through faded cells, which could otherwise pass for values near zero.
    hatch = Rectangle((0, 0), 1, 1, fill=False, hatch="////", edgecolor=ink(0.25), linewidth=0)
    hatch.set(transform=ax.transAxes, zorder=0.5)
    if not supported.all():
        ax.add_artist(hatch)
    cmap = "RdBu_r" if signed else "viridis"
    mesh = ax.pcolormesh(a.cells(), b.cells(), values, cmap=cmap, norm=norm, rasterized=True)
    bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.035, 1)))
    mesh.set(alpha=np.where(supported, 1, FADED))
    bar.set_label(label, size=font_size())
    bar.ax.tick_params(labelsize=font_size(), length=2)
    bar.outline.set_visible(False)
    ax.grid(False)


def _lines(ax: Axes, one: Series, variable: str, a: Scale, b: Scale, hues: list[Any]) -> Legend:
    values, supported = one[variable], _supported(one)
    if isinstance(b, Levels):
        a, b, values, supported = b, a, values.T, supported.T
    assert isinstance(a, Levels)
    order, edges = b.places.argsort(), b.cells()
    # With the cells' edges among the points, a line is solid across just the cells that have rows.
    x = np.insert(edges, np.arange(1, len(edges)), b.places[order])
    for y, has_rows, color in zip(values[:, order], supported[:, order], hues, strict=True):
        solid = np.convolve(np.insert(has_rows, np.arange(len(edges)), False), [1, 1, 1], "same")
        ax.plot(b.places[order], y, ":", color=color, linewidth=1, alpha=0.7, label="_mean")
        y = np.where(solid, np.interp(x, b.places[order], y), np.nan)
        line(ax, x, y, color=color, linewidth=2, label="_supported")
    ax.margins(x=0.015)
    faint_grid(ax, "y")
    handles = [Line2D([], [], color=color, linewidth=2) for color in hues]
    return Legend(handles, [f"{a.name} = {text}" for text in a.texts])
