"""The plot that suits a result."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import xarray as xr

from feffects.checks import listed, suggestion
from feffects.plotting.effect import plot_effect
from feffects.plotting.grid import plot_grid
from feffects.plotting.rankings import plot_pairs
from feffects.plotting.surface import plot_surface
from feffects.results.reading import Result, form_of, unwrapped

_PLOTS: dict[str, tuple[Callable[..., Any], str]] = {
    "effect": (plot_effect, "one feature"),
    "tree": (plot_grid, "several features"),
    "surface": (plot_surface, "a two-way effect"),
    "pairs": (plot_pairs, "interactions"),
}


def plot(result: Result, **options: Any) -> Any:
    result = unwrapped(result)
    draw, subject = _PLOTS["tree" if isinstance(result, xr.DataTree) else form_of(result)]
    known = list(signature(draw).parameters)[1:]
    for name, value in options.items():
        if name not in known:
            raise TypeError(
                f"{name}={value!r} is not an option for the plot of {subject}, which takes "
                f"{listed(known)}.{suggestion(name, known)}"
            )
    return draw(result, **options)
