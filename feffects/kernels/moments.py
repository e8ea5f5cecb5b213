"""Weighted moments of a local effect y and a companion u, as arrays (cell, field, lane)."""

import numpy as np

from feffects.kernels.compiler import helper, kernel
from feffects.kernels.fields import COUNT, MEAN_U, MEAN_Y, UU, WEIGHT, YU, YY


@kernel
def accumulate(
    state: np.ndarray, cell: np.ndarray, weights: np.ndarray, y: np.ndarray, u: np.ndarray
) -> None:
    """Add each row to its cell by Welford's update. A negative cell leaves the row out.

    `weights` may be empty, and `u` may have no lane, one for all, or as many as `y`.
    """
    lanes = y.shape[1]
    for row in range(len(cell)):
        if cell[row] < 0:
            continue
        at = np.uint64(cell[row])
        weight = weights[row] if len(weights) else 1.0
        before = state[at, WEIGHT, 0]
        share = weight / (before + weight)
        pull = before * share
        state[at, COUNT, 0] += 1
        state[at, WEIGHT, 0] = before + weight
        if u.shape[1] == 0:
            for lane in range(lanes):
                dy = y[row, lane] - state[at, MEAN_Y, lane]
                state[at, MEAN_Y, lane] += share * dy
                state[at, YY, lane] += pull * dy * dy
            continue
        for lane in range(lanes):
            dy = y[row, lane] - state[at, MEAN_Y, lane]
            du = u[row, min(lane, u.shape[1] - 1)] - state[at, MEAN_U, lane]
            state[at, MEAN_Y, lane] += share * dy
            state[at, MEAN_U, lane] += share * du
            state[at, YY, lane] += pull * dy * dy
            state[at, YU, lane] += pull * dy * du
            state[at, UU, lane] += pull * du * du


@helper
def join(state: np.ndarray, at: int, other: np.ndarray, source: int) -> None:
    """Pool one cell of `other` into one cell of `state`."""
    weight = other[source, WEIGHT, 0]
    if weight == 0:
        return
    before = state[at, WEIGHT, 0]
    share = weight / (before + weight)
    pull = before * share
    state[at, COUNT, 0] += other[source, COUNT, 0]
    state[at, WEIGHT, 0] = before + weight
    for lane in range(state.shape[2]):
        dy = other[source, MEAN_Y, lane] - state[at, MEAN_Y, lane]
        du = other[source, MEAN_U, lane] - state[at, MEAN_U, lane]
        state[at, MEAN_Y, lane] += share * dy
        state[at, MEAN_U, lane] += share * du
        state[at, YY, lane] += other[source, YY, lane] + pull * dy * dy
        state[at, YU, lane] += other[source, YU, lane] + pull * dy * du
        state[at, UU, lane] += other[source, UU, lane] + pull * du * du


@kernel
def pool(state: np.ndarray, target: np.ndarray, other: np.ndarray) -> None:
    """Pool each cell of `other` into its `target` in `state`."""
    for source in range(len(target)):
        join(state, target[source], other, source)


@kernel
def level(values: np.ndarray, weights: np.ndarray, group: np.ndarray, levelled: np.ndarray) -> None:
    """Take from each row's curve (row, point, output) its mean under its group's `weights`."""
    for row in range(len(values)):
        own = np.uint64(group[row] if len(group) else 0)
        for output in range(values.shape[2]):
            # Counted from the first point, a flat curve comes out as exactly 0.
            first, mean = values[row, 0, output], 0.0
            for point in range(values.shape[1]):
                mean += weights[own, point] * (values[row, point, output] - first)
            for point in range(values.shape[1]):
                levelled[row, point, output] = values[row, point, output] - first - mean
