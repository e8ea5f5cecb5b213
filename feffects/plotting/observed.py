"""Observed beside predicted means along a feature."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from feffects.plotting.canvas import Legend, Target, axes_for, headline, ink, tidy
from feffects.plotting.scales import Levels, Numbers
from feffects.plotting.series import palette
from feffects.plotting.text import font_size, literal


def plot_observed(result: xr.Dataset, ax: Target = None) -> Axes:
    (axes,), name = axes_for(ax, (6, 4)), result["feature"].item()
    tidy(axes)
    discrete = "level" in result.dims
    if discrete:
        scale = Levels(result.variables["level"], name, np.arange(result.sizes["level"]) + 1)
    else:
        scale = Numbers(result.variables["grid"], name)  # type: ignore[assignment]
    line = {"color": palette(1, None)[0], "linestyle": "" if discrete else "-", "linewidth": 2}
    mark = {"marker": "_", "markersize": 14, "markeredgewidth": 2.5} if discrete else {}
    handles = [
        *axes.plot(
            scale.places, result["observed"].values, "o", color=ink(0.8), markersize=4, zorder=3
        ),
        *axes.plot(scale.places, result["predicted"].values, **line, **mark),
    ]
    if discrete:
        axes.set_xlim(scale.span)
    else:  # The same stretch as the effect that it stands beside.
        axes.set_xlim(*scale.place(result["limit"].values))
    scale.mark(axes.xaxis)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(axis="y", color=ink()[:3], alpha=0.08, linewidth=0.7)
    axes.set_xlabel(literal(scale.label))
    subject = "Share" if result.attrs["quantity"] == "probability" else "Mean"
    which = f" of {result['output'].item()}" if "output" in result.coords else ""
    axes.set_ylabel(literal(subject + which), size=font_size("axes.labelsize") * 0.9)
    headline(axes, "", Legend(handles, ["Observed", "Predicted"]), [scale.note] * bool(scale.note))
    return axes
