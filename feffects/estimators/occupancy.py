"""Where the rows lie along a feature, in a form that merges across partitions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np

from feffects.data.axis import Axis, Discrete
from feffects.data.rows import Rows, Source
from feffects.estimators.moments import Moments, ratio
from feffects.parallel import spans, thread_map

_ROWS_AT_ONCE = 2**16


@dataclass(frozen=True)
class Measure:
    """Weights on points."""

    points: np.ndarray
    weights: np.ndarray

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of values (point, output), of which those without weight may be NaN."""
        used, shares = self._shares
        if not len(used):
            return np.full(values.shape[1:], np.nan)
        values = values.take(used, axis=0)
        return values[0] + shares.dot(values - values[0])

    def sd(self, values: np.ndarray) -> np.ndarray:
        return np.sqrt(self.mean((values - self.mean(values)) ** 2))

    @cached_property
    def _shares(self) -> tuple[np.ndarray, np.ndarray]:
        """Which points have weight, and their shares of it."""
        used = (self.weights > 0).nonzero()[0]
        return used, self.weights[used] / self.weights.sum()

    def where(self, kept: np.ndarray) -> "Measure":
        return Measure(self.points, self.weights * kept)


@dataclass(frozen=True)
class Occupancy:
    """A few weighted points that stand in for the rows inside the limits.

    Any function that is linear between the cuts has the same mean and variance over these points
    as over the rows.
    """

    rows: Measure
    squared: Measure  # The same under squared weights.
    anchors: np.ndarray  # For each point, one that is sure to be in the same cell as its rows.
    count: int

    @classmethod
    def of(cls, axis: Axis, cuts: np.ndarray, moments: Moments) -> "Occupancy":
        def measure(cells: Moments) -> Measure:
            weight = cells.weight[:, 0]
            if isinstance(axis, Discrete):
                return Measure(cuts, weight)
            # Two points match a cell's mean and variance: its left cut, and one further right.
            left, mean, variance = cuts[:-1], cells.mean[:, 0], cells.variance[:, 0]
            on_left = ratio(variance, variance + (mean - left) ** 2)
            further = (mean + ratio(variance, mean - left)).clip(left, cuts[1:])
            return Measure(
                np.concatenate([left, further]),
                np.concatenate([weight * on_left, weight * (1 - on_left)]),
            )

        anchors = cuts if isinstance(axis, Discrete) else np.concatenate([cuts[1:], cuts[1:]])
        rows = measure(moments)
        squared = rows if moments.squared_state is None else measure(moments.squared)
        return cls(rows, squared, anchors, int(moments.count.sum()))

    def where(self, kept: np.ndarray) -> "Occupancy":
        if kept.all():
            return self
        return Occupancy(self.rows.where(kept), self.squared.where(kept), self.anchors, self.count)

    def shares(self, axis: Axis) -> np.ndarray:
        """The share of the rows at, or nearest to, each point of the grid."""
        points = axis.ascending_grid
        if isinstance(axis, Discrete):
            weights = self.rows.weights[points.astype(np.intp)]
        else:
            nearest = midpoints(points).searchsorted(self.anchors)
            weights = np.bincount(nearest, self.rows.weights, len(points))
        return ratio(weights, self.rows.weights.sum())[points.searchsorted(axis.grid)]


def midpoints(points: np.ndarray) -> np.ndarray:
    return points[:-1] + (points[1:] - points[:-1]) / 2


def cuts_for(axis: Axis, knots: Sequence[np.ndarray]) -> np.ndarray:
    """(group, cut): each group's knots, and the borders between the points of the grid."""
    if isinstance(axis, Discrete):
        return np.tile(axis.default, (len(knots), 1))
    borders = midpoints(axis.ascending_grid)
    cuts = [np.union1d(own, borders) for own in knots]
    padded = np.full((len(cuts), max(map(len, cuts))), cuts[0][-1])
    for group, own in enumerate(cuts):
        padded[group, : len(own)] = own
    return padded


def count_rows(rows: Rows, axis: Axis, cuts: np.ndarray) -> Moments:
    """Moments of the feature itself in each (group, cell)."""
    shape = len(cuts), cuts.shape[1] - (not isinstance(axis, Discrete))
    rows = rows.select([axis.column])

    def counted(span: slice) -> Moments:
        block = rows.take(span)
        x = axis.read(block.column(0))
        return Moments.of(block, shape, axis.cells(x, cuts, block.groups), x)

    return reduce(add, map(counted, spans(len(rows), _ROWS_AT_ONCE)))


def occupancies(
    source: Source, axes: Sequence[Axis], cuts: Sequence[np.ndarray], threads: int
) -> list[Moments]:
    """`count_rows` for several features, in one pass over all of X."""
    pairs = list(zip(axes, cuts, strict=True))

    def counted(rows: Rows) -> list[Moments]:
        return list(thread_map(lambda pair: count_rows(rows, *pair), pairs, threads))

    return reduce(lambda total, part: list(map(add, total, part)), source.map(counted))
