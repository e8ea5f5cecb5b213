"""What the two-way effects share: their axes, the rows near each point, and their Dataset."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from feffects.data.axis import Axis, Continuous, Discrete
from feffects.data.rows import Rows
from feffects.estimators.occupancy import midpoints
from feffects.methods.job import Job
from feffects.models.engine import Engine
from feffects.results.dataset import assemble, coordinate, limits
from feffects.results.labels import storable_name

SIDES = ("a", "b")
MAX_CELLS = 250_000


def pair_axes(job: Job, a: Any, b: Any, **binning: Any) -> list[Axis]:
    if not (job.is_single(a) and job.is_single(b)) or len(job.columns([a, b])) < 2:
        raise ValueError(f"{job.name} takes two different features, not {a!r} and {b!r}.")
    return job.axes([a, b], **binning)


def check_cells(axes: Sequence[Axis], points: Sequence[np.ndarray]) -> None:
    if len(points[0]) * len(points[1]) > MAX_CELLS:
        raise ValueError(
            f"{axes[0].name!r} by {axes[1].name!r} makes {len(points[0]):,} x {len(points[1]):,} "
            f"points, past the limit of {MAX_CELLS:,}. Ask for fewer points, bins or levels."
        )


def nearest_rows(job: Job, axes: Sequence[Axis], points: Sequence[np.ndarray]) -> np.ndarray:
    """The count and the weight of the rows at, or nearest to, each pair of points: (2, a, b)."""
    distinct, places = zip(*(np.unique(own, return_inverse=True) for own in points), strict=True)
    shape = tuple(map(len, distinct))

    def nearest(axis: Axis, own: np.ndarray, rows: Rows) -> np.ndarray:
        x = axis.read(rows.column(axis.column))
        if isinstance(axis, Continuous):
            return axis.cells(x, np.r_[axis.limits[0], midpoints(own), axis.limits[1]])
        return np.where(np.isin(x, own), own.searchsorted(x), -1)

    def counted(rows: Rows) -> np.ndarray:
        first, second = (nearest(axis, own, rows) for axis, own in zip(axes, distinct, strict=True))
        cell = np.where((first < 0) | (second < 0), 0, first * shape[1] + second + 1)
        return np.array(
            [np.bincount(cell, w, np.prod(shape) + 1)[1:] for w in (None, rows.weights)]
        )

    totals = np.sum(list(job.source.map(counted)), axis=0).reshape(2, *shape)
    return totals[:, places[0]][:, :, places[1]]


def pair_dataset(
    job: Job,
    engine: Engine,
    axes: Sequence[Axis],
    points: Sequence[np.ndarray],
    variables: Mapping[str, tuple[Sequence[str], np.ndarray]],
) -> xr.Dataset:
    coords: dict[str, Any] = {"method": job.name}
    attrs = job.attrs(engine)
    for side, axis, own in zip(SIDES, axes, points, strict=True):
        coords |= {side: coordinate(axis, side, own), f"feature_{side}": storable_name(axis.name)}
        if isinstance(axis, Discrete):
            coords[f"position_{side}"] = side, axis.positions[own.astype(np.intp)]
        attrs |= {f"kind_{side}": axis.kind, f"limits_{side}": limits(axis)}
    return assemble(variables, coords, job.outputs.labels, attrs)
