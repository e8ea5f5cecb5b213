"""Placing rows along a feature."""

import numpy as np

from feffects.kernels.compiler import kernel


@kernel
def locate(x: np.ndarray, edges: np.ndarray, group: np.ndarray, cell: np.ndarray) -> None:
    """Set `cell` to the bin (left, right] of each x, the first closed, or to -1 if there is none.

    `edges` is (group, edge); `group` is empty when all rows share one set.
    """
    bins = edges.shape[1] - 1
    for row in range(len(x)):
        own = np.uint64(group[row] if len(group) else 0)
        value = x[row]
        low, size = np.uint64(0), np.uint64(bins)
        while size > 1:  # The same number of steps for every row, so that no branch is missed.
            half = size >> np.uint64(1)
            low += half * np.uint64(edges[own, low + half] < value)
            size -= half
        cell[row] = np.int64(low) if edges[own, 0] <= value <= edges[own, bins] else -1


@kernel
def largest_gaps(level: np.ndarray, mass: np.ndarray, last: np.ndarray, gaps: np.ndarray) -> None:
    """Kolmogorov-Smirnov distances between levels, each in one or the other triangle of `gaps`.

    Rows come sorted by the other column, and `last` marks the end of each run of ties.
    """
    below = np.zeros(len(gaps))
    start = 0
    for row in range(len(level)):
        below[level[row]] += mass[row]
        if last[row]:
            for moved in level[start : row + 1]:
                for other in range(len(below)):
                    gaps[moved, other] = max(gaps[moved, other], abs(below[moved] - below[other]))
            start = row + 1
