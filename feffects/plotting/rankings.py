"""Features, and pairs of features, as ranked horizontal bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from feffects.checks import check_choice, check_count
from feffects.plotting import wording
from feffects.plotting.canvas import (
    Legend,
    Target,
    axes_for,
    boxes,
    faint_grid,
    headline,
    heighten,
    ink,
    room,
    round_ticks,
    tidy,
)
from feffects.plotting.grid import strongest
from feffects.plotting.marks import dodged
from feffects.plotting.series import Series, palette, series_of
from feffects.plotting.text import LETTER, font_size, literal, shortened, spelt, wrapped
from feffects.results.reading import Result
from feffects.results.summary import summary


def plot_importance(
    result: Result,
    top: int | None = 30,
    ax: Target = None,
    title: str | None = None,
    colors: Any = None,
) -> Axes:
    effects, notes = strongest(result, top)
    table = summary(result).isel(feature=slice(len(effects)))
    series = _flat(table.drop_vars("centering", errors="ignore"), colors)  # It changes no score.
    axes = _ranking(ax, [str(name) for name in effects], 2 * len(series))
    meanings = ["Importance: the average effect", "Spread: how rows differ from it"]
    if len(series) == 1:
        looks = [{"facecolor": color} for color in palette(2, colors)]
        legend = Legend([Patch(**look) for look in looks], meanings)
    else:
        looks = [{"facecolor": one.color, "alpha": a} for one in series for a in (1, 0.4)]
        own = _legend(series)
        shades = [Patch(facecolor=ink(alpha)) for alpha in (0.8, 0.3)]
        legend = Legend([*own.handles, *shades], [*own.texts, "Importance", "Spread"])
    bars = [(name, one[name]) for one in series for name in ("importance", "spread")]
    _bars(axes, bars, looks)
    label = f"Standard deviation, in units of the {wording.quantity(series)}"
    return _finish(
        axes, ax, label, wording.selection(series) if title is None else title, legend, notes
    )


def plot_pairs(
    result: xr.Dataset,
    variable: str = "strength",
    top: int | None = 15,
    ax: Target = None,
    title: str | None = None,
    colors: Any = None,
) -> Axes:
    check_choice("variable", variable, ["strength", "H2"])
    result = result.expand_dims([dim for dim in ("feature", "other") if dim not in result.dims])
    result = result.transpose(..., "feature", "other")
    series = _flat(result, colors)
    scores = np.ma.masked_invalid([one[variable] for one in series]).mean(axis=0)
    first, second = (spelt(result[dim].values, {}) for dim in ("feature", "other"))
    distinct: dict[frozenset[str], tuple[int, int]] = {}
    for a, b in np.argwhere(~np.ma.getmaskarray(scores)):
        distinct.setdefault(frozenset([first[a], second[b]]), (a, b))
    if not distinct:
        raise ValueError("This result has no pair of features to plot. Keep at least two.")
    pairs = sorted(distinct.values(), key=lambda pair: -scores[pair])
    pairs = pairs[: None if top is None else check_count("top", top)]
    notes = [f"The strongest {len(pairs)} of {len(distinct)} pairs."] * (len(pairs) < len(distinct))
    at = tuple(np.transpose(pairs))
    first, second = shortened(first, 18), shortened(second, 18)
    axes = _ranking(
        ax, [f"{first[a]} \N{MULTIPLICATION SIGN} {second[b]}" for a, b in pairs], len(series)
    )
    _bars(
        axes,
        [(variable, one[variable][at]) for one in series],
        [{"facecolor": one.color} for one in series],
    )
    label = "Friedman's H²: the share of the pair's effect that is interaction"
    if variable == "strength":
        label = f"Interaction strength, in units of the {wording.quantity(series)}"
        if len(series) == 1:
            style: dict[str, Any] = {"size": font_size() * 0.95, "color": ink(0.7), "va": "center"}
            for k, (x, share) in enumerate(
                zip(series[0][variable][at], series[0]["H2"][at], strict=True)
            ):
                axes.annotate(
                    f"H² {share:.2f}", (x, k), (4, 0), textcoords="offset points", **style
                )
            axes.set_xlim(right=axes.get_xlim()[1] * 1.2)
    title = wording.selection(series) if title is None else title
    return _finish(axes, ax, label, title, _legend(series), notes)


def _flat(result: xr.Dataset, colors: Any) -> list[Series]:
    """Bars have no dashes, so every series takes a colour."""
    series = series_of(result)
    hues = palette(len(series), colors)
    return [Series(result, one.index, hue) for one, hue in zip(series, hues, strict=True)]


def _legend(series: Sequence[Series]) -> Legend:
    entries = [
        (
            Patch(facecolor=one.color),
            ", ".join(wording.name_along(one, d, series) for d in one.index),
        )
        for one in series
        if one.index
    ]
    return Legend(*zip(*wording.thinned(entries), strict=True))


def _ranking(target: Target, names: Sequence[str], bars_each: int) -> Axes:
    each = min(0.17 + 0.07 * bars_each, 1)
    (ax,) = axes_for(target, (6, 0.8 + each * max(len(names), 3)))
    tidy(ax)
    most = int(np.clip(room(ax)[0] * 0.6 / (LETTER * font_size()), 12, 40))
    ax.set_yticks(range(len(names)), [literal(name) for name in shortened(names, most)])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_locator(round_ticks(5))
    faint_grid(ax, "x")
    return ax


def _bars(ax: Axes, bars: Sequence[tuple[str, np.ndarray]], looks: Sequence[dict]) -> None:
    shifts, height = dodged(bars, 0.72)
    for (name, values), shift, look in zip(bars, shifts, looks, strict=True):
        y = np.arange(len(values)) + shift
        ax.add_collection(
            boxes(0, values, y - height / 2, y + height / 2, label=f"_{name}", **look)
        )
    lengths = np.nan_to_num([values for _, values in bars])
    ax.set_xlim(min(lengths.min(), 0) * 1.04, lengths.max() * 1.04 or 1)


def _finish(
    ax: Axes, target: Target, label: str, title: str, legend: Legend, notes: list[str]
) -> Axes:
    # Long names take their room from the bars, and so from the words above and below them.
    names = max(len(name.get_text()) for name in ax.get_yticklabels()) * LETTER * font_size()
    width = min(room(ax)[0], room(ax.figure)[0] - names - 15)
    size = font_size("axes.labelsize") * 0.9
    ax.set_xlabel(wrapped(label, width, size), size=size)
    height = headline(ax, title, legend, notes, width)
    if target is None:
        heighten(ax, height)
    return ax
