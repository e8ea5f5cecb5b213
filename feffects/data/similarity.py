"""Ordering levels so that those with similar rows are neighbours."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from feffects import kernels
from feffects.checks import MAX_LEVELS
from feffects.data.columns import level_codes
from feffects.data.rows import Rows


def similarity_order(levels: pd.Index, pairs: Iterable[tuple[Rows, bool]]) -> np.ndarray:
    """Each pair is the feature beside one other column, and whether that one is nominal."""
    distances = np.zeros((len(levels), len(levels)))
    for rows, nominal in pairs:
        level = level_codes(rows.column(0), levels)
        known = level >= 0
        level, other = level[known], rows.column(1)[known]
        mass = np.ones(len(level)) if rows.weights is None else rows.weights[known]
        mass = mass / np.bincount(level, mass)[level]
        ranks, values = pd.factorize(other, sort=True, use_na_sentinel=False)
        if not nominal:
            distances += _kolmogorov_smirnov(level, ranks, mass, len(levels))
        elif len(values) <= MAX_LEVELS:  # An ID tells no two levels apart from any other two.
            shares = np.zeros((len(levels), len(values)))
            np.add.at(shares, (level, ranks), mass)
            distances += [np.abs(shares - own).sum(axis=1) / 2 for own in shares]

    squares = distances**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    sizes, axes = np.linalg.eigh(-centred / 2)
    # Rounding keeps levels that tie in their default order.
    first_axis = (axes[:, -1] * np.sqrt(max(sizes[-1], 0))).round(9)
    return np.argsort(first_axis if first_axis[0] <= first_axis[-1] else -first_axis, kind="stable")


def _kolmogorov_smirnov(
    level: np.ndarray, ranks: np.ndarray, mass: np.ndarray, n_levels: int
) -> np.ndarray:
    order = ranks.argsort()
    last = np.diff(ranks[order], append=-1) != 0
    gaps = np.zeros((n_levels, n_levels))
    kernels.cells.largest_gaps(kernels.plain(level[order], np.int64), mass[order], last, gaps)
    return np.maximum(gaps, gaps.T)
