"""What every method shares between local effects and a finished curve."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from feffects.data.axis import Axis, Discrete
from feffects.data.rows import Rows
from feffects.estimators.moments import Form, Moments, ratio
from feffects.estimators.occupancy import Measure, Occupancy

CENTERINGS = (None, "zero_integral", "zero_start", "zero_mean")

# A result's variables by name. Those with a value for each output have that axis last.
Curve = dict[str, np.ndarray]


class Local(NamedTuple):
    """The local effects of some rows for one feature."""

    x: np.ndarray | None  # The rows' own points.
    cell: np.ndarray | None  # Negative for a row that is in none.
    y: np.ndarray
    u: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Local":
        return Local(*(None if part is None else part[rows] for part in self))  # type: ignore[arg-type]

    @staticmethod
    def stack(parts: Sequence["Local"]) -> "Local":
        columns = zip(*parts, strict=True)
        return Local(*(None if c[0] is None else np.concatenate(c) for c in columns))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Summary:
    """All that is remembered of some rows. Summaries add up, in any order."""

    parts: dict[str, Any]  # Each is indexed by group first, and has a `+`.
    kept: tuple[Curve, ...] = ()  # The few rows whose own effects go into the result.

    def __add__(self, other: "Summary") -> "Summary":
        parts = {name: part + other.parts[name] for name, part in self.parts.items()}
        return Summary(parts, self.kept + other.kept)

    def group(self, group: int) -> dict[str, Any]:
        return {name: part[group] for name, part in self.parts.items()}


class Contrast(NamedTuple):
    """Local effects as the search for regions sees them."""

    cell: np.ndarray
    y: np.ndarray  # (row, lane)
    x: np.ndarray | None  # Given where a cell's trend along x is not heterogeneity.
    weights: np.ndarray  # (cell, lane): what a unit of variance there adds to the score.


@dataclass(frozen=True, kw_only=True)
class Estimator(ABC):
    axis: Axis
    centering: str | None
    n_groups: int
    kept_rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    attrs: dict[str, str] = field(default_factory=dict)

    @abstractmethod
    def summarise(self, local: Local, rows: Rows) -> Summary: ...

    def settled(self, summary: Summary) -> Self:
        """This estimator with any choice made that needs all the rows, such as merged bins."""
        return self

    @abstractmethod
    def knots(self, parts: dict[str, Any]) -> np.ndarray:
        """Points between which one group's curve is linear."""

    @abstractmethod
    def curve(self, parts: dict[str, Any], own: Occupancy, everyone: Occupancy) -> Curve:
        """One group's result. Levels are weighted by `everyone`, the rows of all groups."""

    @abstractmethod
    def contrast(self, local: Local) -> Contrast: ...

    def individuals(self, kept: Curve, constants: np.ndarray) -> Curve:
        """The kept rows' variables, given each one's group's centring constant."""
        return kept

    def keep(self, rows: Rows, **values: np.ndarray) -> tuple[Curve, ...]:
        """The values of those rows that were chosen to be in the result."""
        start, stop = self.kept_rows.searchsorted([rows.positions[0], rows.positions[-1] + 1])
        wanted = self.kept_rows[start:stop]
        at = rows.positions.searchsorted(wanted)
        at = at[rows.positions[at] == wanted]
        if not len(at):
            return ()
        groups = np.zeros(len(at), np.int64) if rows.groups is None else rows.groups[at]
        kept = {name: value[at] for name, value in values.items()}
        return ({"row": rows.positions[at], "row_group": groups, **kept},)

    @property
    def centres_on_rows(self) -> bool:
        """Whether the centring weights are themselves estimated from the rows."""
        on_levels = self.centering == "zero_integral" and isinstance(self.axis, Discrete)
        return self.centering == "zero_mean" or on_levels

    def reference(self) -> Measure:
        return Measure(self.axis.reference, self.axis.reference_weights)

    def centring(self, reference: Measure, start: float, population: Occupancy) -> Measure | None:
        """The measure under which the centred curve has a mean of zero."""
        if self.centres_on_rows:
            return population.rows
        if self.centering == "zero_start":
            return Measure(np.array([start]), np.ones(1))
        return reference if self.centering == "zero_integral" else None

    def population(self, own: Occupancy, everyone: Occupancy) -> Occupancy:
        return everyone if isinstance(self.axis, Discrete) else own


def standard_error(
    cells: Moments, influence: Form, trend: Form | None, centring_variance: np.ndarray | float
) -> np.ndarray:
    """The root of the sum over rows of their squared influence on the centred curve.

    A row acts through its local effect (`influence`) and, if the curve is centred on the rows,
    through where it lies (`trend`). The squares of the latter sum to `centring_variance`.
    `cells` has squared weights, and the cells are on the second last axis of every form.
    """
    other = influence
    if trend is not None:
        other = Form(*(own - 2 * part for own, part in zip(influence, trend, strict=True)))
    return np.sqrt(np.maximum(cells.product(influence, other).sum(axis=-2) + centring_variance, 0))


def centring_variance(
    centred: Callable[[np.ndarray], np.ndarray], population: Occupancy
) -> np.ndarray:
    """The sampling variance of a centred curve's mean over the rows."""
    squared = population.squared
    return ratio(squared.weights @ centred(squared.points) ** 2, population.rows.weights.sum() ** 2)


def missingness(share: Any, gap: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """What the rows without a value add to importance and spread, taken together.

    They are this share of the rows, and their effect lies this far from the others' mean.
    """
    return np.sqrt(np.nan_to_num(share * ((1 - share) * gap**2 + variance)))


def segments(knots: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each point, the knots to its left and right, and how far along it is.

    Beyond the ends, the end segments go on.
    """
    left = knots[1:-1].searchsorted(points)
    right = np.minimum(left + 1, len(knots) - 1)
    return left, right, ratio(points - knots[left], knots[right] - knots[left])


def interpolate(knots: np.ndarray, values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The straight lines through `values` (knot, output), at `points`. Flat beyond the ends."""
    return np.array([np.interp(points, knots, own) for own in values.T]).T


def integral(slopes: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """At each edge, from 0 at the first."""
    heights = np.zeros((len(widths) + 1, slopes.shape[1]))
    (slopes * widths[:, None]).cumsum(axis=0, out=heights[1:])
    return heights
