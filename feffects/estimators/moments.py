"""Moments of local effects per cell. Any two sets of them merge exactly."""

from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from feffects import kernels
from feffects.data.rows import Rows
from feffects.kernels import fields

_UNWEIGHTED = np.empty(0)


class Form(NamedTuple):
    """For each cell, the function ``level + on_y (y - mean y) + on_u (u - mean u)`` of a row."""

    level: Any
    on_y: Any
    on_u: Any


@dataclass(frozen=True)
class Moments:
    """Of a local effect y and a companion u, in arrays that end (cell, field, lane).

    Standard errors need the same moments under squared weights, so those travel along.
    """

    state: np.ndarray
    squared_state: np.ndarray | None = None  # None where the rows have no weights.

    @classmethod
    def of(
        cls,
        rows: Rows,
        shape: tuple[int, int],
        cell: np.ndarray | None,
        y: np.ndarray,
        u: np.ndarray | None = None,
    ) -> "Moments":
        """`shape` is (groups, cells). A row's `cell` is negative if it has none."""
        if cell is None:
            cell = np.zeros(len(y), np.int64)
        if rows.groups is not None:
            cell = np.where(cell < 0, -1, rows.groups * shape[1] + cell)
        cell, y = kernels.plain(cell, np.int64), kernels.plain(y).reshape(len(y), -1)
        u = np.empty((len(y), 0)) if u is None else kernels.plain(u).reshape(len(y), -1)

        def accumulated(weights: np.ndarray) -> np.ndarray:
            state = np.zeros((*shape, fields.N_FIELDS, y.shape[1]))
            kernels.moments.accumulate(_flat(state), cell, kernels.plain(weights), y, u)
            return state

        if rows.weights is None:
            return cls(accumulated(_UNWEIGHTED))
        return cls(accumulated(rows.weights), accumulated(rows.weights**2))

    def _each(self, change: Any, *others: "Moments") -> "Moments":
        state = change(self.state, *(other.state for other in others))
        if self.squared_state is None:
            return Moments(state)
        return Moments(state, change(self.squared_state, *(o.squared_state for o in others)))

    def __getitem__(self, index: Any) -> "Moments":
        return self._each(lambda state: state[index])

    def __add__(self, other: "Moments") -> "Moments":
        def merged(state: np.ndarray, more: np.ndarray) -> np.ndarray:
            state = state.copy()
            kernels.moments.pool(_flat(state), np.arange(prod(state.shape[:-2])), _flat(more))
            return state

        return self._each(merged, other)

    def pooled(self, target: np.ndarray | None = None) -> "Moments":
        """Merge along the first axis: each entry into its `target`, or all into one."""
        if target is None and len(self.state) == 1:
            return self[0]
        into = np.zeros(len(self.state), np.int64) if target is None else target

        def merged(state: np.ndarray) -> np.ndarray:
            inner = prod(state.shape[1:-2])
            result = np.zeros((into.max() + 1, *state.shape[1:]))
            cells = (into[:, None] * inner + np.arange(inner)).ravel()
            kernels.moments.pool(_flat(result), cells, _flat(state))
            return result[0] if target is None else result

        return self._each(merged)

    def swapped(self) -> "Moments":
        """With y and u in each other's place."""
        order = [fields.COUNT, fields.WEIGHT, fields.MEAN_U, fields.MEAN_Y]
        return self._each(lambda state: state[..., [*order, fields.UU, fields.YU, fields.YY], :])

    @property
    def squared(self) -> "Moments":
        return Moments(self.state if self.squared_state is None else self.squared_state)

    @property
    def count(self) -> np.ndarray:
        return self.state[..., fields.COUNT, 0].astype(np.int64)

    @property
    def weight(self) -> np.ndarray:
        """With a last axis of one, to broadcast over lanes."""
        return self.state[..., fields.WEIGHT, :1]

    @property
    def mean(self) -> np.ndarray:
        """0 in an empty cell, as are the variances."""
        return self.state[..., fields.MEAN_Y, :]

    @property
    def mean_u(self) -> np.ndarray:
        return self.state[..., fields.MEAN_U, :]

    @property
    def variance(self) -> np.ndarray:
        return ratio(self.state[..., fields.YY, :], self.weight)

    @property
    def trend(self) -> np.ndarray:
        """The least-squares slope of y on u."""
        return ratio(self.state[..., fields.YU, :], self.state[..., fields.UU, :])

    @property
    def residual_variance(self) -> np.ndarray:
        """About the least-squares line. What is left of a perfect fit is rounding error."""
        residual = self.variance - self.trend * ratio(self.state[..., fields.YU, :], self.weight)
        return np.where(residual > 1e-13 * self.variance, residual, 0)

    def product(self, first: Form, second: Form) -> np.ndarray:
        """The weighted sum over each cell's rows of one form times another."""
        yy, yu, uu = (self.state[..., field, :] for field in (fields.YY, fields.YU, fields.UU))
        return (
            self.weight * first.level * second.level
            + first.on_y * (yy * second.on_y + yu * second.on_u)
            + first.on_u * (yu * second.on_y + uu * second.on_u)
        )


def ratio(top: Any, bottom: Any, otherwise: float = 0.0) -> np.ndarray:
    """`top / bottom` wherever `bottom` is not zero."""
    bottom = np.asarray(bottom)
    if np.count_nonzero(bottom) == bottom.size:
        return top / bottom
    usable = bottom != 0
    return np.where(usable, top / np.where(usable, bottom, 1), otherwise)


def _flat(state: np.ndarray) -> np.ndarray:
    return kernels.plain(state).reshape(-1, *state.shape[-2:])
