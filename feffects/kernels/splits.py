"""Scoring every cut of an ordered row of buckets, from their moments."""

import numpy as np

from feffects.kernels.compiler import helper, kernel
from feffects.kernels.fields import COUNT, UU, YU, YY
from feffects.kernels.moments import join


@helper
def _unexplained(state: np.ndarray, at: int, weights: np.ndarray, cell: int) -> tuple[float, float]:
    """A cell's sum of squares about its line in u (or its mean), and the degrees of freedom."""
    sloped, squares = state[at, UU, 0] > 0, 0.0
    for lane in range(state.shape[2]):
        explained = state[at, YU, lane] ** 2 / state[at, UU, lane] if sloped else 0.0
        squares += weights[cell, lane] * max(state[at, YY, lane] - explained, 0.0)
    return squares, max(state[at, COUNT, 0] - 1 - sloped, 0.0)


@kernel
def scan(buckets: np.ndarray, order: np.ndarray, weights: np.ndarray, gains: np.ndarray) -> float:
    """Set `gains[k]` for the cut after the first k + 1 buckets, and give the score before any cut.

    `buckets` is (bucket, cell, field, lane). The score sums each cell's variance, times `weights`
    (cell, lane) and the cell's own weight. Variances are unbiased and pooled over the two sides, so
    a cut gains nothing by leaving a side few rows in a cell, or none.
    """
    state = np.zeros((2, buckets.shape[2], buckets.shape[3]))
    right = np.zeros((len(order), 2))
    score = 0.0
    for cell in range(buckets.shape[1]):
        state.fill(0)
        for k in range(len(order) - 1, -1, -1):
            join(state, np.int64(1), buckets[order[k]], cell)
            right[k, 0], right[k, 1] = _unexplained(state, 1, weights, cell)
        if right[0, 1] == 0:
            continue
        count, before = state[1, COUNT, 0], right[0, 0] / right[0, 1]
        score += count * before
        for k in range(len(gains)):
            join(state, np.int64(0), buckets[order[k]], cell)
            squares, freedom = _unexplained(state, 0, weights, cell)
            if freedom + right[k + 1, 1] > 0:
                gains[k] += count * (
                    before - (squares + right[k + 1, 0]) / (freedom + right[k + 1, 1])
                )
    return score
