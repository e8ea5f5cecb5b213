"""A curve through each row's own contribution: ShapDP."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from feffects.data.axis import Discrete
from feffects.data.rows import Rows
from feffects.estimators.base import (
    Contrast,
    Curve,
    Local,
    Summary,
    interpolate,
    missingness,
    segments,
)
from feffects.estimators.binned import Binned, Shape
from feffects.estimators.moments import Moments, ratio
from feffects.estimators.occupancy import Measure


@dataclass(frozen=True)
class Extremes:
    """The lowest and highest value in each group: (group, output)."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, groups: np.ndarray, n_groups: int) -> "Extremes":
        low = np.full((n_groups, values.shape[1]), np.inf)
        high = -low
        for output, own in enumerate(values.T):
            np.minimum.at(low[:, output], groups, own)
            np.maximum.at(high[:, output], groups, own)
        return cls(low, high)

    def __add__(self, other: "Extremes") -> "Extremes":
        return Extremes(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def __getitem__(self, group: int) -> "Extremes":
        return Extremes(self.low[group], self.high[group])


@dataclass(frozen=True, kw_only=True)
class Contributions(Binned):
    """y is a row's Shapley value, and u its x."""

    def summarise(self, local: Local, rows: Rows) -> Summary:
        x, cell, values = local.x, local.cell, local.y
        assert x is not None and cell is not None
        binned = cell >= 0
        groups = np.zeros(len(x), np.int64) if rows.groups is None else rows.groups
        parts = {
            "cells": Moments.of(rows, (self.n_groups, self.n_cells), cell, values, x),
            "extremes": Extremes.of(values[binned], groups[binned], self.n_groups),
        }
        if self.axis.n_missing:
            parts["missing"] = Moments.of(rows, (self.n_groups, 1), np.isnan(x) - 1, values)
        return Summary(parts, self.keep(rows, shap=values, x=x))

    def shape(self, parts: dict[str, Any]) -> "Polyline":
        return Polyline(self.bins(parts), parts["extremes"], isinstance(self.axis, Discrete))

    def knots(self, parts: dict[str, Any]) -> np.ndarray:
        edges = self.edges
        return np.concatenate([edges, self.shape(parts).corners().clip(edges[0], edges[-1])])

    def extras(self, parts: dict[str, Any], shape: "Polyline", constant: np.ndarray) -> Curve:
        extras = {} if isinstance(self.axis, Discrete) else self.bin_variables(shape.cells)
        if "missing" in parts:
            missing = parts["missing"][0]
            extras["missing"] = missing.mean - constant + (0 if missing.count else np.nan)
            others = shape.cells.pooled()
            share = ratio(missing.weight, missing.weight + others.weight)
            extras["missingness"] = missingness(share, missing.mean - others.mean, missing.variance)
        return extras

    def individuals(self, kept: Curve, constants: np.ndarray) -> Curve:
        return kept | {"shap": kept["shap"] - constants}

    def contrast(self, local: Local) -> Contrast:
        assert local.cell is not None
        lanes = local.y.shape[1]
        if isinstance(self.axis, Discrete):
            weights = self.axis.reference_weights
            return Contrast(local.cell, local.y, None, np.tile(weights[:, None], lanes))
        # H weighs bins by width, which would let a sparse tail drown the bins that hold the rows.
        cell, widths = self.merged_cells(local.cell), np.diff(self.edges)
        counts = np.bincount(cell[cell >= 0], minlength=len(widths))
        weights = (widths / widths.sum() + counts / counts.sum()) / 2
        return Contrast(cell, local.y, local.x, np.tile(weights[:, None], lanes))


class Polyline(Shape):
    """Straight lines from each occupied cell's mean x and mean value to the next one's."""

    def __init__(self, cells: Moments, extremes: Extremes, discrete: bool) -> None:
        self.cells, self.origins = cells, (cells.mean, cells.mean_u)
        # With no rows at all the first cell stands in, and every result is then masked.
        self.filled = np.flatnonzero(cells.count) if cells.count.any() else np.zeros(1, np.intp)
        self.knots = cells[self.filled]
        self.x = self.filled.astype(np.float64) if discrete else self.knots.mean_u[:, 0]
        self.low = np.minimum(extremes.low, self.knots.mean.min(axis=0))
        self.high = np.maximum(extremes.high, self.knots.mean.max(axis=0))

    def corners(self) -> np.ndarray:
        """The knots, and the points where an end segment would reach the range of the values."""
        ends = np.array([0, -1])
        slopes = self._slopes(self.x[ends])
        rises = np.array([self.low, self.high])[:, None] - self.knots.mean[ends]
        return np.append(self.x, self.x[ends, None] + ratio(rises, slopes))

    def effect(self, points: np.ndarray) -> np.ndarray:
        beyond = (points - points.clip(self.x[0], self.x[-1]))[:, None] * self._slopes(points)
        return (interpolate(self.x, self.knots.mean, points) + beyond).clip(self.low, self.high)

    def heterogeneity(self, points: np.ndarray) -> np.ndarray:
        return interpolate(self.x, self.knots.variance, points)

    def spread(self, rows: Measure) -> np.ndarray:
        return np.sqrt(rows.mean(interpolate(self.x, self.knots.residual_variance, rows.points)))

    def sensitivity(self, points: np.ndarray) -> np.ndarray:
        left, right, along = segments(self.x, points)
        on_y, each = np.zeros((len(points), len(self.cells.count))), np.arange(len(points))
        on_y[each, self.filled[left]] = 1 - along
        on_y[each, self.filled[right]] += along
        on_y = (on_y * ratio(1, self.cells.weight[:, 0]))[:, :, None]
        # A row also pulls its knot sideways, which lowers a rising line.
        on_u = -on_y * self._slopes(points)[:, None]
        return np.stack([np.broadcast_to(on_y, on_u.shape), on_u], axis=1)

    def _slopes(self, points: np.ndarray) -> np.ndarray:
        left, right, _ = segments(self.x, points)
        means = self.knots.mean
        return ratio(means[right] - means[left], (self.x[right] - self.x[left])[:, None])
