"""A result as the curves to overlay, each with its own look."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice, product
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.colors import is_color_like

from feffects.plotting.canvas import ink, on_dark
from feffects.results.reading import stacked_dims

# Okabe and Ito's colours, less black and yellow, which vanish on one background or the other.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#8C8C8C")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (8, 2)))
MARKERS = ("o", "s", "^", "D", "v", "P", "X")


@dataclass(frozen=True)
class Series:
    """One curve of a result. Looking up variables directly is far cheaper than `isel`."""

    result: xr.Dataset
    index: dict[str, int] = field(default_factory=dict)
    color: Any = PALETTE[0]
    variant: int = 0  # Picks the dashes and the marker.
    is_backdrop: bool = False  # The curve of all rows, behind those of regions.

    def __getitem__(self, name: str) -> np.ndarray:
        variable = self.result.variables[name]
        values = variable.values[tuple(self.index.get(str(d), slice(None)) for d in variable.dims)]
        free = [dim for dim in variable.dims if dim not in self.index]
        return np.asarray(values).T if free[1:] in (["row"], ["a"]) else np.asarray(values)

    def has(self, name: str) -> bool:
        return name in self.result.variables and bool(np.isfinite(self[name]).any())

    def fact(self, name: str, default: Any = "") -> Any:
        """An attribute, or the coordinate that holds it where compared results differ."""
        if name in self.result.variables:
            return self[name].item()
        return self.result.attrs.get(name, default)

    @property
    def accumulates(self) -> bool:
        return self.fact("method") in ("ale", "rhale")

    @property
    def own_rows(self) -> np.ndarray | slice:
        """Which of the kept rows belong to this curve."""
        for dim in "group", "region":
            if dim in self.result.variables and "row_group" in self.result.variables:
                return self["row_group"] == self[dim]
        return slice(None)

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.color, "linestyle": DASHES[self.variant % len(DASHES)]}

    @property
    def marker(self) -> str:
        return MARKERS[self.variant % len(MARKERS)]


def palette(count: int, colors: Any = None) -> list[Any]:
    if colors is not None:
        chosen = [colors] if is_color_like(colors) or not np.iterable(colors) else list(colors)
        if not chosen or not all(map(is_color_like, chosen)):
            raise ValueError(f"colors={colors!r} must be a matplotlib colour or a list of them.")
        return list(islice(cycle(chosen), count))
    if count <= len(PALETTE):
        light_first = [PALETTE[k] for k in (4, 1, 2, 3, 0, 5, 6)]
        return list(light_first if on_dark() else PALETTE)[:count]
    ramp = np.linspace(0.25, 1, count) if on_dark() else np.linspace(0, 0.88, count)
    return [tuple(color) for color in colormaps["viridis"](ramp)]


def coloured_dim(result: xr.Dataset) -> str | None:
    """Colour tells apart the regions, or else the longest dimension. Dashes tell the others."""
    return max(stacked_dims(result), key=lambda d: (d == "region", result.sizes[d]), default=None)


def series_of(result: xr.Dataset, colors: Any = None) -> list[Series]:
    main = coloured_dim(result)
    if main is None:
        return [Series(result, color=palette(1, colors)[0])]
    backdrop, shown = _regions(result) if main == "region" else ([], range(result.sizes[main]))
    hues = dict.fromkeys(backdrop, ink(0.7))
    hues |= dict(zip(shown, palette(len(shown), colors), strict=True))
    others = [dim for dim in stacked_dims(result) if dim != main]
    variants = list(product(*(range(result.sizes[dim]) for dim in others)))
    # Neighbours on a colour ramp are too alike without dashes.
    alternate = len(shown) > len(PALETTE)
    return [
        Series(
            result,
            {main: k, **dict(zip(others, rest, strict=True))},
            color,
            variant if others else 1 if k in backdrop else k % 3 * alternate,
            k in backdrop,
        )
        for k, color in hues.items()
        for variant, rest in enumerate(variants)
    ]


def _regions(result: xr.Dataset) -> tuple[list[int], Sequence[int]]:
    """The root and the leaves. From a selection that is not a whole tree, every region in it."""
    regions = result.variables["region"].values
    is_leaf, parents = (
        result.variables[name].values.reshape(-1, len(regions))[0] for name in ("is_leaf", "parent")
    )
    root = np.flatnonzero(regions == 0).tolist() if len(regions) > 1 else []
    undivided = is_leaf | ~np.isin(regions, parents)
    return root, [k for k in np.flatnonzero(undivided).tolist() if k not in root]
