"""Figures, axes, and what stands above them. Colours of text and lines follow the user's style."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, offset_copy

from feffects.plotting.text import LETTER, LINE, font_size, sentences, wrapped

Target = Axes | FigureBase | Sequence[Axes] | np.ndarray | None

_HANDLE = 3.6  # What a legend entry takes beside its text, in font sizes.
UPPER = 0.66  # The share of its place that an Axes keeps when a panel goes beneath it.


class Legend(NamedTuple):
    handles: Sequence[Artist] = ()
    texts: Sequence[str] = ()

    def arranged(self, width: float) -> tuple[dict[str, Any], float]:
        """Arguments for a legend that is at most `width` points wide, and its height."""
        size = font_size()
        texts = [wrapped(text, width - _HANDLE * size, size, 3) for text in self.texts]
        widths = np.array([max(map(len, text.split("\n"))) * LETTER + _HANDLE for text in texts])
        for n_columns in range(len(texts), 0, -1):
            columns = np.array_split(np.arange(len(texts)), n_columns)
            if sum(widths[column].max() for column in columns) * size <= width:
                break
        n_columns = -(-len(texts) // len(columns[0]))  # As few as need no more rows.
        columns = np.array_split(np.arange(len(texts)), n_columns)
        lines = max(sum(texts[k].count("\n") + 1 for k in column) for column in columns)
        arguments = {
            "handles": self.handles,
            "labels": texts,
            "ncols": n_columns,
            "fontsize": size,
            "frameon": False,
            "borderpad": 0,
            "handlelength": 1.8,
            "handletextpad": 0.5,
            "columnspacing": 1.3,
            "labelspacing": 0.3,
        }
        return arguments, lines * size * 1.4


def ink(alpha: float = 1) -> tuple[float, float, float, float]:
    return to_rgba(rcParams["text.color"], alpha)


def on_dark() -> bool:
    return sum(ink()[:3]) > 1.5


def room(place: Axes | FigureBase) -> np.ndarray:
    """Width and height in points."""
    return np.array(place.bbox.size) * 72 / place.figure.dpi  # type: ignore[union-attr]


def figure_for(target: FigureBase | None, size: tuple[float, float]) -> FigureBase:
    if target is not None:
        return target
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="constrained")


def axes_for(target: Target, size: tuple[float, float], count: int = 1, across: int = 1) -> list:
    """`count` Axes: the user's own, or new ones in rows of `across`."""
    if target is None or isinstance(target, FigureBase):
        figure = figure_for(target, size)
        cells = figure.add_gridspec(-(-count // across), across)
        return [figure.add_subplot(cells[k]) for k in range(count)]
    axes = list(np.ravel(np.array(target, object)))
    if not all(isinstance(ax, Axes) for ax in axes):
        raise TypeError(f"ax={target!r} must be matplotlib Axes, a Figure or a SubFigure.")
    if len(axes) < count:
        raise ValueError(
            f"ax has {len(axes)} Axes, but this plot needs {count}. Pass that many, or a Figure."
        )
    return axes[:count]


def heighten(ax: Axes, points: float) -> None:
    """Make a figure of our own taller, so that text does not take the plot's room."""
    assert isinstance(ax.figure, Figure)
    ax.figure.set_figheight(ax.figure.get_figheight() + points / 72)


def tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(ink(0.45))
    ax.tick_params(labelsize=font_size(), length=3, color=ink(0.45))
    ax.set_axisbelow(True)
    for axis in ax.xaxis, ax.yaxis:
        axis.get_offset_text().set_fontsize(font_size())


def round_ticks(count: int) -> MaxNLocator:
    return MaxNLocator(count, steps=[1, 2, 5, 10], min_n_ticks=3)


def faint_grid(ax: Axes, axis: Literal["x", "y"]) -> None:
    ax.grid(axis=axis, color=ink()[:3], alpha=0.08, linewidth=0.7)


def panel_beneath(ax: Axes) -> Axes:
    """A second Axes in the lower part of `ax`'s own place, which suits any layout or none."""
    if isinstance(ax.get_axes_locator(), _UpperPart):
        return ax.child_axes[0]  # type: ignore[return-value]
    raise_floor(ax)
    depth = (1 - UPPER) / UPPER
    panel = ax.inset_axes((0, -depth, 1, depth - 0.07), sharex=ax)
    tidy(panel)
    ax.xaxis.set_visible(False)
    return panel


def raise_floor(ax: Axes) -> None:
    ax.set_axes_locator(_UpperPart(ax))


class _UpperPart:
    def __init__(self, ax: Axes) -> None:
        self.get_subplotspec = ax.get_subplotspec  # Tight layout asks the locator for it.

    def __call__(self, ax: Any, renderer: Any) -> Bbox:
        whole = ax.get_position(original=True)
        return whole.shrunk(1, UPPER).anchored("N", whole)


def boxes(left: Any, right: Any, bottom: Any, top: Any, **style: Any) -> PolyCollection:
    """Rectangles as one artist, which draws many times faster than a patch for each."""
    left, right, bottom, top = np.broadcast_arrays(left, right, bottom, top)
    corners = np.array([[left, bottom], [left, top], [right, top], [right, bottom]], float)
    corners = corners.transpose(2, 0, 1)
    corners = corners[np.isfinite(corners).all(axis=(1, 2))]
    # Hundreds of bars snapped to pixels would make a pattern of their own.
    return PolyCollection(corners, linewidth=0, snap=len(corners) < 100, **style)


def headline(ax: Axes, title: str, legend: Legend, notes: Sequence[str], width: float = 0) -> float:
    """Stack the notes, the legend and the title above `ax`, and return their height in points."""
    width, size, height = width or room(ax)[0], font_size(), 5.0

    def lifted() -> Any:
        return offset_copy(ax.transAxes, ax.figure, y=height, units="points")  # type: ignore[arg-type]

    if notes:
        text = sentences(notes, width, size * 0.9)
        ax.text(0, 1, text, transform=lifted(), size=size * 0.95, color=ink(0.7), va="bottom")
        height += (text.count("\n") + 1) * size * LINE + 2
    if legend.handles:
        arguments, depth = legend.arranged(width)
        anchor = {"bbox_to_anchor": (0, 1), "bbox_transform": lifted(), "borderaxespad": 0}
        ax.legend(loc="lower left", **anchor, **arguments)
        height += depth + 2
    size = font_size("medium")
    text = wrapped(title, width / 1.15, size, 2)
    # A given y also spares matplotlib from measuring everything to place the title.
    ax.set_title(text, loc="left", y=1, pad=height + 2, size=size, weight="bold")
    return height + len(text.splitlines()) * size * LINE
