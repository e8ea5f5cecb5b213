"""A forest's answers about blends of rows and background rows.

Encoded rows are (column, row), and `both` has the explained rows and then the background.
"""

from collections.abc import Sequence
from functools import cache, reduce
from math import comb
from typing import Any

import numpy as np

from feffects import kernels
from feffects.models.trees.walker import Walker
from feffects.parallel import thread_map

MAX_FEATURES_ON_PATH = 64


def features_on_path(walker: Walker) -> int:
    """At most this many features decide any one leaf."""
    return min(walker.depth, len(np.unique(walker.source)))


def shapley_values(
    walker: Walker, both: np.ndarray, shares: np.ndarray, columns: Sequence[int], n_columns: int
) -> np.ndarray:
    """Of the raw outputs: (row, column, output)."""
    places = np.full(n_columns, -1)
    places[list(columns)] = np.arange(len(columns))
    kernel, extra = kernels.leaves.shapley, (places, _shapley_weights())
    return _over_leaves(walker, kernel, both, shares, extra, len(columns), work=16)


def dependence(
    walker: Walker, both: np.ndarray, shares: np.ndarray, members: np.ndarray
) -> np.ndarray:
    """Of the raw outputs: (row, set of `members`, output)."""
    kernel, extra = kernels.leaves.dependence, (kernels.plain(members, bool),)
    sums = _over_leaves(walker, kernel, both, shares, extra, len(members), work=len(members))
    return sums + walker.forest.base


def blended(walker: Walker, both: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Raw outputs: (background row, coalition, row, output)."""
    members = kernels.plain(members, bool)
    flat = members.reshape(-1, members.shape[2])
    before = np.vstack([np.ones_like(flat[:1]), flat[:-1]])
    anew = (before & ~flat).any(axis=1, keepdims=True)
    anew[0] = True
    coalition, joining = np.hstack([anew, flat & (anew | ~before)]).nonzero()
    starts = coalition.searchsorted(np.arange(len(flat) + 1))
    base, n_rows = walker.forest.base, both.shape[1] - len(members)
    raw = np.empty((len(base), *members.shape[:2], n_rows))
    raw.T[:] = base
    under = np.empty(walker.largest, np.uint64)
    arguments = walker.source, members, starts, joining - 1, under, raw
    kernels.blends.blend(walker.nodes, kernels.plain(both), *arguments)
    return np.moveaxis(raw, 0, -1)


def _over_leaves(
    walker: Walker,
    kernel: Any,
    both: np.ndarray,
    shares: np.ndarray,
    extra: tuple[np.ndarray, ...],
    n_results: int,
    work: int,
) -> np.ndarray:
    """Threads share out the trees, so that each leaf's background is counted only once."""
    both, n_both, depth = kernels.plain(both), both.shape[1], walker.depth

    def summed(trees: tuple[int, int]) -> np.ndarray:
        descent = kernels.leaves.Descent(
            np.zeros((depth + 2, 3), np.int64),
            np.zeros((depth + 1, n_both), np.uint64),
            np.zeros(features_on_path(walker) + 1, np.int64),
            np.zeros(depth + 1, np.int64),
        )
        table = np.zeros(max(2 ** (2 * n_both).bit_length(), 1024), np.uint32)
        classes = kernels.leaves.Classes(table, *np.empty((3, n_both), np.uint64))
        background = np.empty(len(shares), np.uint64), np.empty(len(shares))
        values = np.zeros((len(walker.forest.base), n_results, n_both - len(shares)))
        arguments = walker.source, shares, descent, classes, *background, *extra, values
        kernel(walker.nodes, trees, both, *arguments)
        return values

    ranges = walker.tree_ranges(work * n_both, parts=4 * walker.threads)
    return reduce(np.add, thread_map(summed, ranges, walker.threads)).T


@cache
def _shapley_weights() -> np.ndarray:
    """(a - 1)! b! / (a + b)!, and 0 where a is."""
    sizes = range(MAX_FEATURES_ON_PATH + 1)
    return np.array([[1 / (a * comb(a + b, b)) if a else 0.0 for b in sizes] for a in sizes])
