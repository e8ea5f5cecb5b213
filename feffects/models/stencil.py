"""Where to predict in order to get a slope, and the slope from those predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from feffects.data.axis import Continuous
from feffects.models.sweep import Sweep


@dataclass(frozen=True)
class Stencil:
    """For each x, the points to predict at: (low, high, middle), the last NaN unless needed."""

    axis: Continuous
    x: np.ndarray
    nodes: np.ndarray

    @classmethod
    def central(cls, axis: Continuous, x: np.ndarray, step: Any) -> "Stencil":
        """Near a limit the stencil moves inside, and a third point keeps it second-order."""
        low, high = axis.limits
        centre = x.clip(low + step, high - step)
        middle = np.where(centre == x, np.nan, centre)
        nodes = np.stack([np.maximum(centre - step, low), np.minimum(centre + step, high), middle])
        moved = ~np.isnan(nodes)
        nodes[moved] = axis.ruler.realised(nodes[moved])
        nodes[2, (nodes[2] <= nodes[0]) | (nodes[2] >= nodes[1])] = np.nan
        return cls(axis, x, nodes)

    @classmethod
    def secant(cls, axis: Continuous, x: np.ndarray) -> "Stencil":
        """Half a reference spacing to each side. Neighbouring reference points share an end."""
        low, high = axis.limits
        spacing = max((high - low) / (len(axis.reference) - 1), 2 * least_step(axis))
        halves = (x - low) / spacing * 2 + np.array([[-1], [1]])
        halves = np.where(abs(halves - halves.round()) < 1e-9, halves.round(), halves)
        ends = axis.ruler.realised((low + halves * (spacing / 2)).clip(low, high).ravel())
        return cls(axis, x, np.vstack([ends.reshape(2, -1), np.full(len(x), np.nan)]))

    def sweep(self, shared: bool = False) -> tuple[Sweep, np.ndarray]:
        """The points as a sweep, and the setting of each node, or -1."""
        used = ~np.isnan(self.nodes)
        points, settings = self.nodes[used], np.full(self.nodes.shape, -1)
        if shared:
            points, settings[used] = np.unique(points, return_inverse=True)
        else:
            settings[used] = np.arange(len(points))
        return Sweep.along(self.axis, points, shared), settings

    def slopes(self, at_low: np.ndarray, at_high: np.ndarray, at_middle: np.ndarray) -> np.ndarray:
        """From predictions whose last two axes are (x, output)."""
        low, high, middle = self.nodes[:, :, None]
        slopes = (at_high - at_low) / (high - low)
        bent = np.flatnonzero(~np.isnan(middle))
        low, high, middle, x = low[bent], high[bent], middle[bent], self.x[bent, None]
        first_part = (at_middle[..., bent, :] - at_low[..., bent, :]) / (middle - low)
        bend = (slopes[..., bent, :] - first_part) / (high - middle)
        slopes[..., bent, :] += bend * ((x - low) + (x - high))
        return slopes


def least_step(axis: Continuous) -> float:
    """A step that the column's dtype cannot round away, anywhere within the limits."""
    low, high = axis.limits
    end, inward = (low, 1) if abs(low) > abs(high) else (high, -1)
    steps = (high - low) / 2.0 ** np.arange(1, 48)
    moved = axis.ruler.realised(np.append(end + inward * steps, end))
    gaps = abs(moved[:-1] - moved[-1])
    return min(1.01 * gaps[gaps > 0].min(initial=np.inf), (high - low) / 2)
