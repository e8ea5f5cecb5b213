"""Placing rows along a feature."""

import numpy as np

from feffects.kernels.compiler import kernel


@kernel
def locate(x: np.ndarray, edges: np.ndarray, group: np.ndarray, cell: np.ndarray) -> None:
    """Set `cell` to the bin (left, right] of each x, the first closed, or to -1 if there is none.

    `edges` is (group, edge); `group` is empty when all rows share one set.
    """
    bins = np.uint64(edges.shape[1] - 1)
    # All rows take each step of the bisection together: row by row, it would compile to branches.
    for start in range(0, len(x), 1024):
        rows = range(np.uint64(start), np.uint64(min(start + 1024, len(x))))
        for row in rows:
            cell[row] = 0
        size = bins
        while size > 1:
            half = size >> np.uint64(1)
            for row in rows:
                own = np.uint64(group[row] if len(group) else 0)
                cell[row] += np.int64(half) * (edges[own, np.uint64(cell[row]) + half] < x[row])
            size -= half
        for row in rows:
            own = np.uint64(group[row] if len(group) else 0)
            if not edges[own, 0] <= x[row] <= edges[own, bins]:
                cell[row] = -1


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
