"""What an engine is asked for: rows with some features set to chosen points."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from feffects.data.axis import Axis
from feffects.data.table import Table


@dataclass(frozen=True)
class Sweep:
    """Settings of one or two features: `points` is (axis, setting)."""

    axes: tuple[Axis, ...]
    points: np.ndarray
    run: int  # How many settings in a row differ only in the last axis.
    shared: bool = True  # Whether rows have settings in common, and not each its own.

    @classmethod
    def along(cls, axis: Axis, points: np.ndarray, shared: bool = True) -> "Sweep":
        return cls((axis,), points[None], len(points), shared)

    @classmethod
    def across(cls, axes: Sequence[Axis], points: Sequence[np.ndarray]) -> "Sweep":
        """Every combination, with the last axis changing fastest."""
        crossed = np.reshape(np.meshgrid(*points, indexing="ij"), (len(axes), -1))
        return cls(tuple(axes), crossed, len(points[-1]))

    def __len__(self) -> int:
        return self.points.shape[1]

    @property
    def factors(self) -> list["Sweep"]:
        """A sweep along each axis, of which this one has every combination."""
        if len(self.axes) == 1:
            return [self]
        points = self.points[0, :: self.run], self.points[1, : self.run]
        return list(map(Sweep.along, self.axes, points))

    @cached_property
    def _values(self) -> dict[int, Table]:
        return {a.column: a.write(points) for a, points in zip(self.axes, self.points, strict=True)}

    def changes(self, settings: np.ndarray) -> dict[int, Table]:
        return {column: values.take(settings) for column, values in self._values.items()}

    def describe(self, setting: int) -> str:
        described = zip(self.axes, self.points[:, setting], strict=True)
        return " and ".join(axis.describe(point) for axis, point in described)


# For each sweep, the settings that each row needs: (pick, row), negative for none. None is all.
Picks = Sequence[np.ndarray | None]
# Gives each sweep's predictions as (row, pick, output), with 0 where nothing was picked.
Sweeper = Callable[[Table, Picks], Iterator[np.ndarray]]


def scattered(values: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    """The predictions that were picked, in their places among `count`, and 0 in the others."""
    if len(places) == count:
        return values
    every = np.zeros((count, values.shape[1]))
    every[places] = values
    return every
