"""What the binned methods share: merging bins, centring, and standard errors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from feffects import kernels
from feffects.checks import check_choice, check_count
from feffects.data.axis import Continuous, Discrete, locate
from feffects.estimators.base import (
    Curve,
    Estimator,
    Summary,
    centring_variance,
    standard_error,
)
from feffects.estimators.moments import Form, Moments, ratio
from feffects.estimators.occupancy import Measure, Occupancy
from feffects.parallel import spans

_COEFFICIENTS_AT_ONCE = 2**20


def check_merging(merge: str | None, min_rows: int) -> None:
    check_choice("merge", merge, ["dp", "greedy", None])
    check_count("min_rows", min_rows)


def merged_starts(candidates: Moments, edges: np.ndarray, merge: str, min_rows: int) -> np.ndarray:
    """Which candidate bins open a merged bin."""
    whole, width = candidates.pooled(), edges[-1] - edges[0]
    # Costs this close differ by rounding: in their sum, or in slopes taken by differences.
    tie = width * float((1e-12 * whole.variance + 1e-16 * whole.mean**2).sum())
    starts = np.zeros(len(edges) - 1, bool)
    state, edges = kernels.plain(candidates.state), kernels.plain(edges)
    given = state, edges, int(min_rows), float(np.log(whole.count)), tie, starts
    merged = np.zeros_like(state[:1])
    if merge == "dp":
        kernels.merging.optimal(*given, merged, np.zeros(len(edges)), np.zeros(len(edges), np.intp))
    else:
        kernels.merging.greedy(*given, merged)
    return starts


class Shape(ABC):
    """One group's uncentred curve, at any points."""

    cells: Moments  # The sets of rows that act on the curve alike: bins, or levels.
    # What a row's y and u are measured from when they act on the curve: (cell, output).
    origins: tuple[Any, Any]

    @abstractmethod
    def effect(self, points: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def heterogeneity(self, points: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def spread(self, rows: Measure) -> np.ndarray: ...

    @abstractmethod
    def sensitivity(self, points: np.ndarray) -> np.ndarray:
        """(point, y or u, cell, output or 1): how the effect moves with a row of unit weight."""


@dataclass(frozen=True, kw_only=True)
class Binned(Estimator):
    merge: str | None = None
    min_rows: int = 1
    starts: np.ndarray | None = None  # Set once bins are merged.

    @cached_property
    def candidate_edges(self) -> np.ndarray:
        """On levels, bins are the steps between positions. One level makes a step of no width."""
        if isinstance(self.axis, Continuous):
            return self.axis.edges
        assert isinstance(self.axis, Discrete)
        return np.resize(self.axis.positions, max(len(self.axis.positions), 2))

    @cached_property
    def bin_of_candidate(self) -> np.ndarray:
        if self.starts is None:
            return np.arange(len(self.candidate_edges) - 1)
        return self.starts.cumsum() - 1

    @cached_property
    def edges(self) -> np.ndarray:
        edges = self.candidate_edges
        return edges if self.starts is None else edges[np.append(self.starts, True)]

    @property
    def n_cells(self) -> int:
        discrete = isinstance(self.axis, Discrete)
        return len(self.axis.default) if discrete else len(self.candidate_edges) - 1

    def candidates(self, cells: Moments) -> Moments:
        return cells

    @abstractmethod
    def shape(self, parts: dict[str, Any]) -> Shape: ...

    @abstractmethod
    def extras(self, parts: dict[str, Any], shape: Any, constant: np.ndarray) -> Curve: ...

    def settled(self, summary: Summary) -> Self:
        if self.merge is None:
            return self
        candidates = self.candidates(summary.parts["cells"].pooled())
        starts = merged_starts(candidates, self.candidate_edges, self.merge, self.min_rows)
        return replace(self, starts=starts)

    def bins(self, parts: dict[str, Any]) -> Moments:
        candidates = self.candidates(parts["cells"])
        return candidates if self.starts is None else candidates.pooled(self.bin_of_candidate)

    def bin_variables(self, bins: Moments) -> Curve:
        empty = np.where(bins.count, 0, np.nan)[:, None]
        return {
            "bin_n": bins.count,
            "bin_mean": bins.mean + empty,
            "bin_variance": bins.variance + empty,
        }

    def curve(self, parts: dict[str, Any], own: Occupancy, everyone: Occupancy) -> Curve:
        shape, grid, edges = self.shape(parts), self.axis.grid, self.edges
        filled = shape.cells.count > 0

        def occupied(points: np.ndarray) -> np.ndarray:
            return filled[self.axis.cells(points, edges)]

        own = own.where(occupied(own.anchors))
        population = self.population(own, everyone.where(occupied(everyone.anchors)))
        reference = self.reference().where(occupied(self.axis.reference))
        start = (self.axis.default if isinstance(self.axis, Discrete) else edges)[filled.argmax()]
        centring = self.centring(reference, start, population)
        constant = np.zeros(shape.cells.mean.shape[1])
        if centring is not None:
            constant = centring.mean(shape.effect(centring.points))
        gaps = np.where(occupied(grid), 0, np.nan)[:, None]
        return {
            "mean": shape.effect(grid) - constant + gaps,
            "heterogeneity": shape.heterogeneity(grid) + gaps,
            "H": reference.mean(shape.heterogeneity(reference.points)),
            "se": self._errors(shape, centring, constant, population) + gaps,
            "importance": own.rows.sd(shape.effect(own.rows.points)),
            "spread": shape.spread(own.rows),
            "constant": constant,
        } | self.extras(parts, shape, constant)

    def _errors(
        self, shape: Shape, centring: Measure | None, constant: np.ndarray, population: Occupancy
    ) -> np.ndarray:
        cells = shape.cells.squared
        at_once = _COEFFICIENTS_AT_ONCE // cells.mean.size
        of_constant: Any = 0
        if centring is not None:
            shares = ratio(centring.weights, centring.weights.sum())
            for span in spans(len(shares), at_once):
                of_constant += np.einsum(
                    "p,p...", shares[span], shape.sensitivity(centring.points[span])
                )

        trend, variance = None, np.zeros(1)
        if self.centres_on_rows:
            total = population.rows.weights.sum()
            if isinstance(self.axis, Discrete):
                level, slope = shape.effect(self.axis.default), np.zeros(1)
            else:
                level = shape.effect(cells.mean_u[:, 0].clip(*self.edges[[0, -1]]))
                slope = np.diff(shape.effect(self.edges), axis=0) / np.diff(self.edges)[:, None]
            trend = Form(ratio(level - constant, total), 0, ratio(slope, total))
            variance = centring_variance(lambda x: shape.effect(x) - constant, population)

        offset_y, offset_u = cells.mean - shape.origins[0], cells.mean_u - shape.origins[1]
        errors = []
        for span in spans(len(self.axis.grid), at_once):
            on_y, on_u = (shape.sensitivity(self.axis.grid[span]) - of_constant).swapaxes(0, 1)
            influence = Form(on_y * offset_y + on_u * offset_u, on_y, on_u)
            errors.append(standard_error(cells, influence, trend, variance))
        return np.concatenate(errors)

    def merged_cells(self, cell: np.ndarray) -> np.ndarray:
        """From each row's candidate bin to its merged bin."""
        return np.append(self.bin_of_candidate, -1)[cell]


def bin_at(edges: np.ndarray, places: np.ndarray) -> np.ndarray:
    return locate(places.clip(edges[0], edges[-1]), edges)
