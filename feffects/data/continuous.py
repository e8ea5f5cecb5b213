"""The limits, points and bin edges of a continuous feature."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from feffects.checks import MAX_POINTS, Unsupported, check_choice, check_count, is_count
from feffects.data.axis import Continuous
from feffects.data.ruler import Ruler
from feffects.data.tally import Tally

N_REFERENCE = 30


@dataclass(frozen=True)
class Distribution:
    """Distinct ascending values and their weights."""

    values: np.ndarray
    weights: np.ndarray

    @cached_property
    def cumulative(self) -> np.ndarray:
        return self.weights.cumsum()

    def within(self, low: float, high: float) -> "Distribution":
        kept = slice(self.values.searchsorted(low), self.values.searchsorted(high, "right"))
        return Distribution(self.values[kept], self.weights[kept])

    def quantiles(self, parts: int) -> np.ndarray:
        """The inverted-CDF quantiles 1/parts, 2/parts, ... short of 1."""
        # The slack keeps a quantile that falls exactly on a step from slipping past it.
        targets = np.arange(1, parts) / parts * self.cumulative[-1] * (1 - 1e-12)
        return self.values[self.cumulative.searchsorted(targets)]

    def shares(self, edges: np.ndarray) -> np.ndarray:
        """The share of the weight in each bin."""
        up_to = self._up_to(edges)
        below = np.where(up_to > 0, self.cumulative[up_to - 1], 0)
        return (below[1:] - below[:-1]) / self.cumulative[-1]

    def counts(self, edges: np.ndarray) -> np.ndarray:
        """The distinct values in each bin."""
        up_to = self._up_to(edges)
        return up_to[1:] - up_to[:-1]

    def _up_to(self, edges: np.ndarray) -> np.ndarray:
        up_to = self.values.searchsorted(edges, "right")
        up_to[0] = 0  # The first bin holds its left edge.
        return up_to


def continuous_axis(
    tally: Tally, shared: dict[str, Any], grid: Any, limits: Any, bins: Any, binning: str
) -> Continuous:
    name = shared["name"]
    ruler = Ruler.of(tally.values, tally.examples)
    values = ruler.measure(tally.values)
    points = None if grid is None or is_count(grid) else _parse(ruler, "grid", grid, name)
    edges = None if is_count(bins) else _parse_edges(ruler, values, bins, name)
    low, high = _limits(ruler, values, limits, points, edges, name)
    inside = Distribution(values, tally.weights).within(low, high)
    if not len(inside.values):
        raise ValueError(f"No value of {name!r} lies within its limits. Widen or drop them.")

    def spaced(count: int) -> np.ndarray:
        return ruler.rounded(np.linspace(low, high, count))

    reference = spaced(N_REFERENCE)
    default = _default_points(reference, inside)
    if points is None:
        points = default if grid is None else spaced(check_count("grid", grid, 2, MAX_POINTS))
    if edges is None:
        check_count("bins", bins, 1, MAX_POINTS)
        if binning == "uniform":
            edges = _between(low, ruler.realised(np.linspace(low, high, bins + 1)[1:-1]), high)
        else:
            edges = _between(low, inside.quantiles(bins), high)
            if len(edges) - 1 < bins / 2:
                untied = Distribution(inside.values, np.ones(len(inside.values)))
                edges = _between(low, untied.quantiles(bins), high)
    return Continuous(
        **shared,
        reference=reference,
        reference_weights=np.full(N_REFERENCE, 1 / N_REFERENCE),
        default=default,
        grid=points,
        ruler=ruler,
        limits=(low, high),
        edges=without_empty(edges, inside.counts(edges)),
        quantiles=_between(low, inside.quantiles(8), high),
    )


def without_empty(edges: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each empty bin joins its right neighbour, or its left if none to the right has rows."""
    return np.concatenate([edges[:1], edges[1:][counts > 0][:-1], edges[-1:]])


def _between(low: float, inner: np.ndarray, high: float) -> np.ndarray:
    return np.unique(np.concatenate([[low], inner.clip(low, high), [high]]))


def _default_points(reference: np.ndarray, inside: Distribution) -> np.ndarray:
    reference = np.unique(reference)
    crowded = inside.shares(reference) > 0.2 * (1 + 1e-12)
    if not crowded.any():
        return reference
    quantiles = inside.quantiles(20)
    gaps = (reference.searchsorted(quantiles) - 1).clip(0, len(crowded) - 1)
    return np.union1d(reference, quantiles[crowded[gaps]])


def _default_limits(values: np.ndarray) -> tuple[float, float]:
    """The extremes, unless a tail is longer than the central 98% of the distinct values."""
    count = len(values)
    first, last = -(-count // 100) - 1, -(-99 * count // 100) - 1
    if count >= 10:
        first, last = max(first, 1), min(last, count - 2)
    body = values[last] - values[first]
    low = values[first] if values[first] - values[0] > body else values[0]
    high = values[last] if values[-1] - values[last] > body else values[-1]
    return low, high


def _limits(
    ruler: Ruler, values: np.ndarray, limits: Any, grid: Any, edges: Any, name: Any
) -> tuple[float, float]:
    if isinstance(limits, str):
        check_choice("limits", limits, ["full"])
        low, high = values[0], values[-1]
    elif limits is not None:
        pair = _parse(ruler, "limits", limits, name)
        if len(pair) != 2 or pair[0] >= pair[1]:
            raise ValueError(f"limits={limits!r} for {name!r} must be a pair, the lower first.")
        low, high = _holding(ruler, values, pair)
    elif edges is not None:
        low, high = edges[0], edges[-1]
    else:
        low, high = _default_limits(values)
        if grid is not None:
            low, high = min(low, grid.min()), max(high, grid.max())
    if edges is not None and (low, high) != (edges[0], edges[-1]):
        raise ValueError(f"The edges in bins set the limits of {name!r}. Drop limits={limits!r}.")
    if grid is not None and (grid.min() < low or grid.max() > high):
        value, start, end = ruler.labels(
            np.array([grid.min() if grid.min() < low else grid.max(), low, high])
        )
        raise ValueError(
            f"grid holds {value}, outside the limits of {name!r} ({start} to {end}). "
            "Widen the limits or drop the value."
        )
    if low == high:
        raise Unsupported(
            f"{name!r} is constant, so it has no range to be continuous over. "
            "Drop kind=, or give limits=."
        )
    return float(low), float(high)


def _parse(ruler: Ruler, argument: str, given: Any, name: Any) -> np.ndarray:
    try:
        points = ruler.parse(given)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument}={given!r} does not suit {name!r}: {error}.") from None
    if points.ndim != 1 or not len(points) or not np.isfinite(points).all():
        raise ValueError(f"{argument}={given!r} for {name!r} must be a list of finite values.")
    check_count(f"len({argument})", len(points), 1, MAX_POINTS + (argument == "bins"))
    return ruler.rounded(points)


def _parse_edges(ruler: Ruler, values: np.ndarray, bins: Any, name: Any) -> np.ndarray:
    edges = np.empty(0) if np.isscalar(bins) else _parse(ruler, "bins", bins, name)
    if len(edges) < 2 or (np.diff(edges) <= 0).any():
        raise ValueError(f"bins={bins!r} for {name!r} must be a count, or increasing edges.")
    return _holding(ruler, values, edges)


def _holding(ruler: Ruler, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The edges, moved to hold the rows that are on them: in float32, 0.3 is a little over 0.3."""
    stored = ruler.realised(edges)
    stored = np.where(
        values.take(values.searchsorted(stored), mode="clip") == stored, stored, edges
    )
    return np.unique(np.append(min(edges[0], stored[0]), np.maximum(edges, stored)[1:]))
