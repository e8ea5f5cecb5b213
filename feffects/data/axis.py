"""A feature as an axis: where it is evaluated, and the way between its values and floats.

A *point* is a float: the value of a continuous feature (days, for times), or the index of a level.
NaN stands for a missing value.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from feffects import kernels
from feffects.data.columns import level_codes
from feffects.data.ruler import Ruler
from feffects.data.table import Table

_NO_GROUPS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False, kw_only=True)
class Axis(ABC):
    name: Hashable
    column: int
    kind: str
    attrs: Mapping[str, str]
    examples: Table
    n_observed: int
    n_missing: int
    sampled: bool
    reference: np.ndarray  # H and centring are taken over these points,
    reference_weights: np.ndarray  # with these weights.
    default: np.ndarray  # Ascending, and holds the reference points.
    grid: np.ndarray  # Where the user wants the curve.

    @cached_property
    def ascending_grid(self) -> np.ndarray:
        return self.grid if self.grid is self.default else np.unique(self.grid)

    @abstractmethod
    def read(self, column: pd.Index) -> np.ndarray:
        """The point of each value of a normalised column."""

    @abstractmethod
    def write(self, points: np.ndarray) -> Table:
        """Points as the model expects them."""

    @abstractmethod
    def labels(self, points: np.ndarray) -> Any:
        """Points as the user knows them, in an array or an Index."""

    @abstractmethod
    def cells(self, points: np.ndarray, edges: np.ndarray, groups: Any = None) -> np.ndarray:
        """The bin or level of each point, or -1. `edges` has a row per group if there are any."""

    def describe(self, point: float) -> str:
        value = "a missing value" if np.isnan(point) else self.labels(np.array([point])).tolist()[0]
        return f"{self.name!r} set to {value}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Continuous(Axis):
    ruler: Ruler
    limits: tuple[float, float]
    edges: np.ndarray  # Of the candidate bins.
    quantiles: np.ndarray  # Distinct and ascending, from limit to limit.

    def read(self, column: pd.Index) -> np.ndarray:
        return self.ruler.measure(column)

    def write(self, points: np.ndarray) -> Table:
        return self.ruler.write(points)

    def labels(self, points: np.ndarray) -> Any:
        return self.ruler.labels(points)

    def cells(self, points: np.ndarray, edges: np.ndarray, groups: Any = None) -> np.ndarray:
        return locate(points, edges, groups)


@dataclass(frozen=True, eq=False, kw_only=True)
class Discrete(Axis):
    levels: pd.Index
    positions: np.ndarray
    example_rows: np.ndarray  # In `examples`: a row for each level, then one that is missing.

    def read(self, column: pd.Index) -> np.ndarray:
        codes = level_codes(column, self.levels)
        if codes.min(initial=0) >= 0:
            return codes.astype(np.float64)
        return np.where(codes >= 0, codes, np.where(column.isna(), np.nan, np.inf))

    def write(self, points: np.ndarray) -> Table:
        return self.examples.take(self.example_rows[self.cells(points, self.default)])

    def labels(self, points: np.ndarray) -> Any:
        return self.levels[points.astype(np.intp)]

    def cells(self, points: np.ndarray, edges: np.ndarray, groups: Any = None) -> np.ndarray:
        return np.where(np.isfinite(points), points, -1).astype(np.int64)


def locate(x: np.ndarray, edges: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """The bin (left, right] of each x, with the first closed on both sides, or -1."""
    cells = np.empty(len(x), np.int64)
    groups = _NO_GROUPS if groups is None else kernels.plain(groups, np.int64)
    kernels.cells.locate(kernels.plain(x), kernels.plain(np.atleast_2d(edges)), groups, cells)
    return cells
