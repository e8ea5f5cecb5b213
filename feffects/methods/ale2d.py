"""Second-order accumulated local effects."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, Literal, Unpack

import numpy as np
import xarray as xr

from feffects.data.axis import Axis
from feffects.data.rows import Rows
from feffects.estimators.moments import Moments, ratio
from feffects.methods.ale import ends, neighbours
from feffects.methods.coverage import cover
from feffects.methods.job import Job
from feffects.methods.options import Options, shares_options
from feffects.methods.pairs import SIDES, check_cells, nearest_rows, pair_axes, pair_dataset
from feffects.methods.run import total
from feffects.models.sweep import Sweep, Sweeper


@shares_options("by", "grid")
def ale2d(
    model: Any,
    X: Any,
    a: Any,
    b: Any,
    *,
    bins: Any = 10,
    binning: Literal["quantile", "uniform"] = "quantile",
    **options: Unpack[Options],
) -> xr.Dataset:
    """Apley and Zhu's second-order ALE: what two features do together beyond their own effects.

    Each row's second difference across its own cell is averaged, accumulated in both directions,
    and cleared of both main effects. It is zero for a model in which the two do not interact. A
    cell with no rows takes the second difference of the nearest cells that have some.

    Parameters
    ----------
    model
        A fitted model, or a function from a table to predictions.
    X
        The rows, in the form that the model takes.
    a, b
        Two columns, of any kind.
    bins
        A count of bins or their edges, or a mapping from feature to either.
    binning
        ``"quantile"`` for equal shares of the rows, or ``"uniform"`` for equal widths.
    **options
        The shared [options][feffects.Options].

    Returns
    -------
    xarray.Dataset
        ``mean`` over the dimensions ``a`` and ``b``, at the bins' edges or the levels; ``n``, the
        rows nearest each of those points; and ``bin_n``, the rows in each cell between them.

    Examples
    --------
    >>> import feffects as fe, pandas as pd
    >>> X = pd.DataFrame({"u": [0, 0, 1, 1], "v": [0, 1, 0, 1]})
    >>> fe.ale2d(lambda X: 4 * X["u"] * X["v"], X, "u", "v")["mean"].values
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    job = Job(ale2d, model, X, options)
    axes, extras = cover(job, pair_axes(job, a, b, bins=bins, binning=binning, default_bins=10))
    points = [ends(axis) for axis in axes]
    check_cells(axes, points)
    for axis, own in zip(axes, points, strict=True):
        if len(own) < 2:
            raise ValueError(f"{axis.name!r} is constant, so it interacts with nothing.")
    shape = len(points[0]) - 1, len(points[1]) - 1

    def computed() -> xr.Dataset:
        engine = job.engine(saved=1)
        sweeper = engine.sweeper([Sweep.across(axes, points)])

        def differences(rows: Rows) -> Iterator[Moments]:
            yield _second_differences(sweeper, axes, shape, rows)

        block_rows = engine.block_rows([1], picks=4)
        parts: list[Any] = [job.evaluated, *extras.values()]
        cells = reduce(add, (total(job, p, differences, 1, block_rows, engine)[0] for p in parts))[
            0
        ]
        counts, weights = cells.count.reshape(shape), cells.weight.reshape(*shape, 1)
        if not counts.any():
            raise ValueError(f"No row has both {a!r} and {b!r} observed and within their limits.")
        variables = {
            "mean": (
                SIDES,
                _accumulate(_filled(cells.mean.reshape(*shape, -1), counts > 0), weights),
            ),
            "n": (SIDES, nearest_rows(job, axes, points)[0].astype(np.int64)),
            "bin_n": (("bin_a", "bin_b"), counts),
        }
        return pair_dataset(job, engine, axes, points, variables)

    return job.attempt(computed)


def _second_differences(
    sweeper: Sweeper, axes: Sequence[Axis], shape: tuple[int, int], rows: Rows
) -> Moments:
    """A row at a level is in the cells to both sides of it."""
    first, second = (
        neighbours(axis, axis.cells(axis.read(rows.column(axis.column)), ends(axis)))
        for axis in axes
    )
    first = first[:, None]
    corners = np.where((first < 0) | (second < 0), -1, first * (shape[1] + 1) + second)
    values = next(sweeper(rows.table, [corners.reshape(-1, len(rows))]))
    values = values.reshape(len(rows), *corners.shape[:2], -1)
    differences = np.diff(np.diff(values, axis=1), axis=2)
    whole = (corners[:-1, :-1] >= 0) & (corners[1:, 1:] >= 0)
    cells = np.where(whole, first[:-1] * shape[1] + second[:-1], -1)
    return reduce(
        add,
        (
            Moments.of(rows, (1, shape[0] * shape[1]), cells[i, j], differences[:, i, j])
            for i, j in np.ndindex(cells.shape[:2])
        ),
    )


def _filled(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Empty cells, which hold 0, take the mean of their known neighbours, ring by ring."""

    def around(array: np.ndarray) -> np.ndarray:
        padded = np.pad(array, [(1, 1), (1, 1), (0, 0)])
        return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]

    known = known[:, :, None]
    while not known.all():
        counts = around(known.astype(np.int64))
        values, known = np.where(known, values, ratio(around(values), counts)), known | (counts > 0)
    return values


def _accumulate(differences: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The double sum at every corner, less the ALE main effects that it holds, and centred."""

    def between(array: np.ndarray) -> np.ndarray:
        return (array[:, 1:] + array[:, :-1]) / 2

    def main_effect(surface: np.ndarray, weights: np.ndarray) -> np.ndarray:
        # Where no row crosses a step, every cell along it counts alike.
        weights = weights + (weights.sum(axis=1, keepdims=True) == 0)
        steps = (between(np.diff(surface, axis=0)) * weights).sum(axis=1) / weights.sum(axis=1)
        return np.pad(steps.cumsum(axis=0), [(1, 0), (0, 0)])

    surface = np.pad(differences.cumsum(axis=0).cumsum(axis=1), [(1, 0), (1, 0), (0, 0)])
    first = main_effect(surface, weights)
    surface = surface - first[:, None] - main_effect(surface.swapaxes(0, 1), weights.swapaxes(0, 1))
    centres = between(between(surface).swapaxes(0, 1)).swapaxes(0, 1)
    return surface - (centres * weights).sum(axis=(0, 1)) / weights.sum()
