"""Several features' plots in a grid, strongest first."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import FigureBase

from feffects.checks import check_choice, check_count
from feffects.plotting import wording
from feffects.plotting.canvas import (
    UPPER,
    Legend,
    Target,
    axes_for,
    headline,
    heighten,
    ink,
    raise_floor,
    room,
)
from feffects.plotting.effect import Panel, fit_height
from feffects.plotting.text import font_size, literal, sentences, wrapped
from feffects.results.reading import Result
from feffects.results.summary import kind_of, ranked

_PANEL_WIDTH = 3.1


def strongest(result: Result, top: int | None) -> tuple[dict[Hashable, xr.Dataset], list[str]]:
    """The features to show, and a note if that is not all of them."""
    effects = ranked(result)
    if not effects:
        raise ValueError("This result has no features to plot. See .fe.skipped for the reasons.")
    if top is None or check_count("top", top) >= len(effects):
        return effects, []
    return dict(list(effects.items())[:top]), [f"The strongest {top} of {len(effects)} features."]


def plot_grid(
    tree: xr.DataTree,
    heterogeneity: str | None = "auto",
    order: str | None = None,
    ax: Target = None,
    title: str | None = None,
    colors: Any = None,
    top: int | None = 30,
    ncols: int | None = None,
    sharey: bool = True,
) -> np.ndarray:
    effects, notes = strongest(tree, top)
    check_choice("order", order, [None, "effect"])
    panels = [
        Panel(effect, heterogeneity, order if "nominal" in kind_of(effect) else None, colors)
        for effect in effects.values()
    ]
    across = _columns(len(panels), ncols, ax)
    rows = [panels[k : k + across] for k in range(0, len(panels), across)]
    heights = [1 / UPPER if any(panel.has_slopes for panel in row) else 1 for row in rows]
    size = max(_PANEL_WIDTH * across + 0.6, 5), 1.5 * sum(heights) + 0.6 * len(rows) + 0.8
    axes = axes_for(ax, size, len(panels), across)
    depths = np.array([panel.draw(own) for panel, own in zip(panels, axes, strict=True)])
    # Slopes are in each feature's own units.
    sharey = sharey and all(one.fact("method") != "derpdp" for one in panels[0].series)
    for together in [axes] if sharey else [[own] for own in axes]:
        fit_height(together)
    if ax is None or isinstance(ax, FigureBase):
        # Every plot is as high as the next, with slopes beneath it or not, so that scales agree.
        axes[0].get_gridspec().set_height_ratios(heights)
        for k, (panel, own) in enumerate(zip(panels, axes, strict=True)):
            if heights[k // across] > 1:
                raise_floor(own)
            own.tick_params(labelleft=not (sharey and k % across))
            _label_briefly(panel, own)
        above = _label_figure(axes[0].figure, panels, title, notes)
        if ax is None:
            heighten(
                axes[0], above + np.maximum.reduceat(depths, range(0, len(axes), across)).sum()
            )
    else:
        for panel, own in zip(panels, axes, strict=True):
            panel.label(own, title)
    return np.array(axes, object)


def _columns(count: int, ncols: int | None, ax: Target) -> int:
    if ncols is not None:
        return min(check_count("ncols", ncols), count)
    if isinstance(ax, FigureBase):
        return int(np.clip(round(room(ax)[0] / 72 / _PANEL_WIDTH), 1, count))
    return count if count <= 3 else min(int(np.ceil(count**0.5)), 5)


def _label_briefly(panel: Panel, ax: Any) -> None:
    size = font_size() * 0.9
    headline(ax, panel.scale.label, Legend(), [])
    notes = sentences(panel.notes(), room(ax)[0], size)
    panel.lowest.set_xlabel(notes, size=size, color=ink(0.7), loc="left")
    if panel.lowest is not ax:
        panel.lowest.set_ylabel(
            literal(wording.slope_label(panel.series[0])), size=size, color=ink(0.7)
        )
    for axis in ax.yaxis, panel.lowest.xaxis:
        if not axis.get_label_text():  # Or matplotlib measures every tick to place it.
            axis.set_label_coords(0, 0)


def _label_figure(figure: Any, panels: list[Panel], title: str | None, notes: list[str]) -> float:
    (width, height), series = room(figure), panels[0].series
    size = font_size("axes.labelsize")
    figure.supylabel(
        wrapped(wording.effect_label(series, False), height, size), size=size, ma="center"
    )
    key = sorted({line for panel in panels for line in panel.key()})
    caption = sentences([*notes, *key], width * 0.95, font_size())
    figure.supxlabel(caption, size=font_size(), color=ink(0.7))
    title = wording.selection(series) if title is None else title
    legend = wording.legend_of(series, all(panel.is_discrete for panel in panels))
    heading = wrapped(title, width / 1.2, size)
    if not legend.handles:
        if title:
            figure.suptitle(heading, size=size, weight="bold")
        return 0
    arguments, above = legend.arranged(width * 0.95)
    figure.legend(
        loc="outside upper center",
        title=heading,
        title_fontproperties={"weight": "bold"},
        **arguments,
    )
    return above
