"""Measuring a continuous column in floats: numbers as they are, and times in days."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from feffects.data.columns import as_array, is_time
from feffects.data.table import Table

_DAY = pd.Timedelta(days=1).as_unit("s")


@dataclass(frozen=True)
class Ruler:
    """The ruler of a column of numbers."""

    examples: Table

    @staticmethod
    def of(values: pd.Index, examples: Table) -> "Ruler":
        """`values` are the column's distinct values, ascending."""
        if not is_time(values):
            return Ruler(examples)
        ticks = as_array(values[[0, -1]]).view(np.int64).tolist()
        if ticks[1] - ticks[0] < 2**63:
            return Clock(examples, values[0], values[-1])
        # In nanoseconds no duration is longer than 292 years, but every time is that near to 0.
        return Clock(examples, values[0] - pd.Timedelta(ticks[0], values[0].unit), values[-1])

    def measure(self, column: pd.Index) -> np.ndarray:
        return np.asarray(column, np.float64)

    def parse(self, given: Any) -> np.ndarray:
        """Values as a user typed them."""
        return np.array(given, np.float64)

    def labels(self, points: np.ndarray) -> Any:
        return points

    def write(self, points: np.ndarray) -> Table:
        return self.examples.cast(points)

    def realised(self, points: np.ndarray) -> np.ndarray:
        """The points that the model really gets, once they are in the column's dtype."""
        return points if self._holds_any_float else self.measure(self.write(points).column(0))

    @cached_property
    def _holds_any_float(self) -> bool:
        third = np.array([1 / 3])
        return self.write(third).column(0)[0] == third[0]

    def rounded(self, points: np.ndarray) -> np.ndarray:
        """The points as they are reported. Floats stay as they are, so that dtypes agree."""
        return points


@dataclass(frozen=True)
class Clock(Ruler):
    """The ruler of datetimes or durations: days since the first."""

    first: Any
    last: Any

    _holds_any_float = False

    def measure(self, column: pd.Index) -> np.ndarray:
        if not is_time(column):  # A stretch of an object column that is all missing.
            return np.full(len(column), np.nan)
        return np.asarray((column - self.first) / _DAY, np.float64)

    def parse(self, given: Any) -> np.ndarray:
        given = list(given)
        if any(np.asarray(value).dtype.kind in "biuf" for value in given):
            raise ValueError("this feature is a time, and plain numbers have no unit")
        times = [type(self.first)(value) for value in given]
        if zone := getattr(self.first, "tz", None):
            times = [t.tz_convert(zone) if t.tz else t.tz_localize(zone) for t in times]
        return self.measure(pd.Index(times))

    def labels(self, points: np.ndarray) -> Any:
        unit = self.first.unit
        per_day = np.timedelta64(1, "D") / np.timedelta64(1, unit)
        # Round off what a float cannot hold, so that the data's own times come back exactly.
        span = (self.last - self.first) / _DAY * per_day
        step = 10 ** int(np.ceil(np.log10(max(8 * np.spacing(span), 1))))
        ticks = np.round(np.nan_to_num(points) * (per_day / step)).astype(np.int64) * step
        return (self.first + pd.TimedeltaIndex(ticks.view(f"m8[{unit}]"))).where(~np.isnan(points))

    def write(self, points: np.ndarray) -> Table:
        return self.examples.cast(self.labels(points))

    def rounded(self, points: np.ndarray) -> np.ndarray:
        return self.realised(points)
