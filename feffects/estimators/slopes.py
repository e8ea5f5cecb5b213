"""Accumulated slopes: ALE and RHALE."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from feffects.data.axis import Discrete
from feffects.data.rows import Rows
from feffects.estimators.base import Contrast, Curve, Local, Summary, integral, interpolate
from feffects.estimators.binned import Binned, Shape, bin_at
from feffects.estimators.moments import Moments, ratio
from feffects.estimators.occupancy import Measure


@dataclass(frozen=True, kw_only=True)
class Slopes(Binned):
    """In a bin, y is a row's slope and u its x. At a level they are the steps in and out."""

    detrended: bool = False  # Whether slopes are taken at the rows' own x, and so follow it.

    def summarise(self, local: Local, rows: Rows) -> Summary:
        shape = self.n_groups, self.n_cells
        return Summary({"cells": Moments.of(rows, shape, local.cell, local.y, local.u)})

    def candidates(self, cells: Moments) -> Moments:
        if isinstance(self.axis, Discrete) and self.n_cells > 1:
            return cells[1:] + cells[:-1].swapped()
        return cells

    def knots(self, parts: dict[str, Any]) -> np.ndarray:
        return self.edges

    def shape(self, parts: dict[str, Any]) -> "Accumulation":
        kind = Steps if isinstance(self.axis, Discrete) else Accumulation
        return kind(self, parts["cells"], self.bins(parts))

    def extras(self, parts: dict[str, Any], shape: "Accumulation", constant: np.ndarray) -> Curve:
        return self.bin_variables(shape.bins) | {"bin_start": shape.at_edges[:-1] - constant}

    def contrast(self, local: Local) -> Contrast:
        assert local.cell is not None and local.u is not None
        lanes = local.y.shape[1]
        if isinstance(self.axis, Discrete):
            weights = np.tile(self.axis.reference_weights[:, None] / 2, 2 * lanes)
            return Contrast(local.cell, np.hstack([local.y, local.u]), None, weights)
        # By width, as H would weigh the bins if it had a point in every one.
        weights = np.tile(np.diff(self.edges)[:, None] / np.ptp(self.edges), lanes)
        x = local.x if self.detrended else None
        return Contrast(self.merged_cells(local.cell), local.y, x, weights)


class Accumulation(Shape):
    """The curve that climbs each bin at its mean slope, and crosses an empty one flat."""

    def __init__(self, estimator: Slopes, cells: Moments, bins: Moments) -> None:
        self.estimator, self.bins, self.edges = estimator, bins, estimator.edges
        self.widths = np.diff(self.edges)
        self.at_edges = integral(bins.mean, self.widths)
        self.cells, self.origins = bins, (bins.mean, bins.mean_u)

    def place(self, points: np.ndarray) -> np.ndarray:
        return points

    def effect(self, points: np.ndarray) -> np.ndarray:
        return interpolate(self.edges, self.at_edges, self.place(points))

    def heterogeneity(self, points: np.ndarray) -> np.ndarray:
        return self.bins.variance[bin_at(self.edges, self.place(points))]

    def spread(self, rows: Measure) -> np.ndarray:
        if self.estimator.axis.kind == "nominal":
            return np.sqrt(rows.mean(self.heterogeneity(rows.points)))
        variance = self.bins.residual_variance if self.estimator.detrended else self.bins.variance
        climbed = integral(np.sqrt(variance), self.widths)
        return rows.sd(interpolate(self.edges, climbed, self.place(rows.points)))

    def per_slope(self, points: np.ndarray) -> np.ndarray:
        covered = (self.place(points)[:, None] - self.edges[:-1]).clip(0, self.widths)
        return covered * ratio(1, self.bins.weight[:, 0])

    def sensitivity(self, points: np.ndarray) -> np.ndarray:
        sensitivity = np.zeros((len(points), 2, len(self.widths), 1))
        sensitivity[:, 0, :, 0] = self.per_slope(points)
        return sensitivity


class Steps(Accumulation):
    """The same on levels, where each row has a slope in the steps to both sides of it."""

    def __init__(self, estimator: Slopes, cells: Moments, bins: Moments) -> None:
        super().__init__(estimator, cells, bins)
        # The first level has no step in and the last none out: they get a bin that is all zeros.
        steps = estimator.bin_of_candidate[: estimator.n_cells - 1]
        self.sides = np.array([np.append(-1, steps), np.append(steps, -1)])
        means = np.vstack([bins.mean, np.zeros_like(bins.mean[:1])])
        self.cells, self.origins = cells, (means[self.sides[0]], means[self.sides[1]])

    def place(self, points: np.ndarray) -> np.ndarray:
        return self.estimator.candidate_edges[points.astype(np.intp)]

    def sensitivity(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack([self.per_slope(points), np.zeros(len(points))])[:, self.sides, None]
