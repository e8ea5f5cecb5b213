"""Averages of one curve per row: PDP of predictions, and DerPDP of slopes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from feffects import kernels
from feffects.checks import check_kept
from feffects.data.axis import Axis, Discrete
from feffects.data.rows import Rows
from feffects.estimators.base import (
    Contrast,
    Curve,
    Estimator,
    Local,
    Summary,
    centring_variance,
    integral,
    interpolate,
    missingness,
    segments,
    standard_error,
)
from feffects.estimators.moments import Form, Moments, ratio
from feffects.estimators.occupancy import Measure, Occupancy

FEWER_CURVES = "Pass a smaller individual= or grid=."


def evaluated_points(axis: Axis, missing: bool) -> np.ndarray:
    """Ascending, and ending with NaN if the missing value is wanted too."""
    points = np.union1d(axis.default, axis.grid)
    return np.append(points, np.nan) if missing else points


@dataclass(frozen=True, kw_only=True)
class Curves(Estimator):
    """A local effect is (row, point, output)."""

    points: np.ndarray
    of_slopes: bool
    # Each group's rows. Needed in advance, and only, where a curve is centred on them.
    populations: tuple[Occupancy, ...] = ()

    def summarise(self, local: Local, rows: Rows) -> Summary:
        values = kernels.plain(local.y)
        check_kept(len(self.kept_rows) * len(self.axis.grid) * values.shape[2], FEWER_CURVES)
        levelled = self._levelled(values)
        parts = {"levelled": Moments.of(rows, (self.n_groups, 1), None, levelled)}
        if self.centering is not None:
            values = _less_mean(values, self._centring_weights, rows.groups)
        if self.centres_on_rows:
            # Moments for each stretch of the feature give the covariance that `se` needs.
            x, shape = self.axis.read(rows.column(self.axis.column)), (self.n_groups, self._n_cells)
            cell = self.axis.cells(x, self.axis.default) % self._n_cells
            x = np.where(cell < self._n_cells - 1, x, 0)
            parts["centred"] = Moments.of(rows, shape, cell, values, x)
        elif values is not levelled:
            parts["centred"] = Moments.of(rows, (self.n_groups, 1), None, values)
        if np.isnan(self.points[-1]):
            absent = rows.column(self.axis.column).isna()
            parts["absent"] = Moments.of(rows, (self.n_groups, 1), None, absent)
        kept = self.keep(rows, ice=values)
        return Summary(parts, tuple({**k, "ice": k["ice"][:, self._on_grid]} for k in kept))

    def knots(self, parts: dict[str, Any]) -> np.ndarray:
        return self.axis.default

    def curve(self, parts: dict[str, Any], own: Occupancy, everyone: Occupancy) -> Curve:
        knots, shape = self.axis.default, (len(self.points), -1)
        cells = parts.get("centred", parts["levelled"])
        overall = cells.pooled()
        empty = np.where(overall.count, 0, np.nan)
        mean = overall.mean.reshape(shape) + empty
        variance = parts["levelled"].variance.reshape(shape) + empty
        on_knots = self._at(knots)

        def over_rows(values: np.ndarray) -> np.ndarray:
            return interpolate(knots, values, own.rows.points)

        def integrated(slopes: np.ndarray) -> np.ndarray:
            return integral((slopes[1:] + slopes[:-1]) / 2, np.diff(knots))

        if self.of_slopes:
            slopes = parts["levelled"].mean.reshape(shape)[on_knots] + empty
            importance = own.rows.sd(over_rows(integrated(slopes)))
            spread = own.rows.sd(over_rows(integrated(np.sqrt(variance[on_knots]))))
        else:
            importance = own.rows.sd(over_rows(mean[on_knots]))
            spread = np.sqrt(own.rows.mean(over_rows(variance[on_knots])))
        curve = {
            "mean": mean[self._on_grid],
            "heterogeneity": variance[self._on_grid],
            "H": self.reference().mean(variance[self._at(self.axis.reference)]),
            "se": self._errors(cells, mean, self.population(own, everyone))[self._on_grid] + empty,
            "importance": importance,
            "spread": spread,
        }
        if "absent" in parts:
            gap = mean[-1] - own.rows.mean(over_rows(mean[on_knots]))
            size = missingness(parts["absent"].mean[0], gap, variance[-1])
            curve |= {"missing": mean[-1], "missingness": size}
        return curve

    def contrast(self, local: Local) -> Contrast:
        levelled = self._levelled(local.y)[:, self._at(self.axis.default)]
        weights = self._weights_on_points(self.reference())[self._at(self.axis.default)]
        if len(self.axis.default) > len(self.axis.reference):  # Where the rows crowd counts too.
            weights = (weights + (weights == 0) / np.count_nonzero(weights == 0)) / 2
        lanes = weights.repeat(levelled.shape[2])[None]
        y = levelled.reshape(len(levelled), -1)
        return Contrast(np.zeros(len(y), np.int64), y, None, lanes)

    def _errors(self, cells: Moments, mean: np.ndarray, population: Occupancy) -> np.ndarray:
        squared, per_weight = cells.squared, ratio(1, cells.weight.sum())
        influence = Form((squared.mean - mean.ravel()) * per_weight, per_weight, 0)
        if not self.centres_on_rows:
            return standard_error(squared, influence, None, 0).reshape(mean.shape)
        knots, values = self.axis.default, mean[self._at(self.axis.default)]
        level, slope = np.zeros((2, self._n_cells, mean.shape[1]))
        level[:-1] = interpolate(knots, values, squared.mean_u[:-1, 0])
        if not isinstance(self.axis, Discrete):
            slope[:-1] = np.diff(values, axis=0) / np.diff(knots)[:, None]
        total, lanes = population.rows.weights.sum(), len(self.points)
        trend = Form(np.tile(ratio(level, total), lanes), 0, np.tile(ratio(slope, total), lanes))
        variance = centring_variance(lambda x: interpolate(knots, values, x), population)
        errors = standard_error(squared, influence, trend, np.tile(variance, lanes))
        return errors.reshape(mean.shape)

    def _levelled(self, values: np.ndarray) -> np.ndarray:
        """Predictions less each row's own level, which is no part of heterogeneity."""
        return values if self.of_slopes else _less_mean(values, self._reference_weights[None], None)

    @property
    def _n_cells(self) -> int:
        """The levels or the gaps between default points, and one for rows that are in none."""
        return len(self.axis.default) + isinstance(self.axis, Discrete)

    def _at(self, points: np.ndarray) -> np.ndarray:
        return self.points.searchsorted(points)

    @cached_property
    def _on_grid(self) -> np.ndarray:
        return self._at(self.axis.grid)

    @cached_property
    def _reference_weights(self) -> np.ndarray:
        return self._weights_on_points(self.reference())

    @cached_property
    def _centring_weights(self) -> np.ndarray:
        """(group, point)."""
        if self.populations:
            return np.array([self._weights_on_points(own.rows) for own in self.populations])
        start = Measure(self.axis.default[:1], np.ones(1))
        measure = start if self.centering == "zero_start" else self.reference()
        return np.tile(self._weights_on_points(measure), (self.n_groups, 1))

    def _weights_on_points(self, measure: Measure) -> np.ndarray:
        """Weights on the evaluated points that give the measure's mean of a row's curve."""
        left, right, along = segments(self.axis.default, measure.points)
        on_knots = self._at(self.axis.default)[np.append(left, right)]
        shares = np.append(measure.weights * (1 - along), measure.weights * along)
        return ratio(np.bincount(on_knots, shares, len(self.points)), shares.sum(), np.nan)


def _less_mean(values: np.ndarray, weights: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    levelled, own = (
        np.empty(values.shape),
        kernels.plain([] if groups is None else groups, np.int64),
    )
    kernels.moments.level(kernels.plain(values), weights, own, levelled)
    return levelled
