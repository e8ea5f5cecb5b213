import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feffects.kernels import fields, merging, moments
from tests import reference
from tests.strategies import seeds

counts = st.lists(st.integers(1, 6), min_size=1, max_size=7)


def candidates(counts, seed):
    """Bins of unequal width whose slopes differ by about as much as they scatter."""
    rng = np.random.default_rng(seed)
    edges = rng.uniform(0.1, 1, len(counts) + 1).cumsum()
    return [
        SimpleNamespace(
            left=left,
            right=right,
            x=np.zeros(n),
            w=rng.uniform(0.2, 2, n),
            d=rng.normal(rng.normal(), size=n),
        )
        for n, (left, right) in zip(counts, itertools.pairwise(edges), strict=True)
    ]


def search(kernel, cells, min_rows):
    """The candidates that open a bin."""
    everything = reference.pooled(cells)
    n_rows, cell = len(everything.d), np.repeat(range(len(cells)), [len(c.d) for c in cells])
    state = np.zeros((len(cells), fields.N_FIELDS, 1))
    moments.accumulate(state, cell, everything.w, everything.d[:, None], np.empty((n_rows, 0)))
    edges, starts = np.array([cells[0].left, *(c.right for c in cells)]), np.zeros(len(cells), bool)
    tables = [np.zeros(len(edges), kind) for kind in (float, int) if kernel is merging.optimal]
    kernel(state, edges, min_rows, np.log(n_rows), 1e-13, starts, np.zeros_like(state[:1]), *tables)
    return np.flatnonzero(starts).tolist()


@settings(max_examples=80)
@given(counts, seeds, st.integers(1, 8))
def test_optimal_equals_exhaustive_search(counts, seed, min_rows):
    cells = candidates(counts, seed)

    def cost(starts):
        bins = [reference.pooled(cells[i:j]) for i, j in itertools.pairwise([*starts, len(cells)])]
        if min(len(b.d) for b in bins) < min_rows:
            return np.inf
        return sum(reference.cost(b, sum(counts)) for b in bins)

    inner = range(1, len(cells))
    ways = [[0, *cuts] for n in range(len(cells)) for cuts in itertools.combinations(inner, n)]
    assert search(merging.optimal, cells, min_rows) == min(ways, key=cost)


@settings(max_examples=80)
@given(counts, seeds, st.integers(1, 8))
def test_greedy_equals_the_naive_walk(counts, seed, min_rows):
    cells = candidates(counts, seed)
    lefts = [cells[start].left for start in search(merging.greedy, cells, min_rows)]
    assert lefts == [b.left for b in reference.merged(cells, "greedy", min_rows)]


@pytest.mark.parametrize("kernel", [merging.optimal, merging.greedy])
def test_ties_go_to_fewer_bins(kernel):
    cells = candidates([3] * 6, 0)
    for k, cell in enumerate(cells):
        cell.d[:] = k >= 4
    assert search(kernel, cells, 1) == [0, 4]
