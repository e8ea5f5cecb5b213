"""Merging neighbouring bins. Both kernels mark in `starts` the candidates that open a bin.

The arrays after it are scratch space, all zeros: allocating them here would double the compiling.
"""

import numpy as np

from feffects.kernels.compiler import helper, kernel
from feffects.kernels.fields import COUNT, WEIGHT, YY
from feffects.kernels.moments import join


@helper
def _cost(state: np.ndarray, at: int, width: float, log_rows: float) -> float:
    squares = 0.0
    for lane in range(state.shape[2]):
        squares += state[at, YY, lane]
    return squares / state[at, WEIGHT, 0] * width * (1 + log_rows / state[at, COUNT, 0])


@helper
def _empty(merged: np.ndarray) -> None:
    for field in range(merged.shape[1]):
        for lane in range(merged.shape[2]):
            merged[0, field, lane] = 0


@kernel
def optimal(
    state: np.ndarray,
    edges: np.ndarray,
    min_rows: int,
    log_rows: float,
    tie: float,
    starts: np.ndarray,
    merged: np.ndarray,
    best: np.ndarray,
    opening: np.ndarray,
) -> None:
    """The cheapest partition, by dynamic programming. Each bin pays `tie`, so fewer win ties."""
    for stop in range(1, len(edges)):
        best[stop] = np.inf
        _empty(merged)
        for start in range(stop - 1, -1, -1):
            join(merged, np.int64(0), state, start)
            if merged[0, COUNT, 0] >= min_rows:
                cost = _cost(merged, 0, edges[stop] - edges[start], log_rows)
                if best[start] + cost + tie <= best[stop]:
                    best[stop], opening[stop] = best[start] + cost + tie, start
    stop = len(state)
    while stop > 0:
        stop = opening[stop]
        starts[stop] = True


@kernel
def greedy(
    state: np.ndarray,
    edges: np.ndarray,
    min_rows: int,
    log_rows: float,
    tie: float,
    starts: np.ndarray,
    merged: np.ndarray,
) -> None:
    """From left to right, extend the open bin while it is short of rows or no dearer."""
    start = 0
    for step in range(len(state)):
        short = merged[0, COUNT, 0] < min_rows
        apart = _cost(merged, 0, edges[step] - edges[start], log_rows)
        apart += _cost(state, step, edges[step + 1] - edges[step], log_rows)
        join(merged, np.int64(0), state, step)
        if not short and _cost(merged, 0, edges[step + 1] - edges[start], log_rows) > apart + tie:
            start = step
            starts[start] = True
            _empty(merged)
            join(merged, np.int64(0), state, step)
    if merged[0, COUNT, 0] < min_rows:
        starts[start] = False
    starts[0] = True
