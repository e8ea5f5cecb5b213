import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from feffects.kernels import cells
from tests.cases import assert_close

X = np.r_[np.arange(-2, 24) / 2, np.nan, np.inf, -np.inf, np.nextafter([0, 1], [-1, 2])]


def located(edges, group):
    cell = np.empty(len(X), np.int64)
    cells.locate(X, edges, group, cell)
    return cell


def cut(edges):
    return np.nan_to_num(pd.cut(X, edges, labels=False, include_lowest=True), nan=-1)


@pytest.mark.parametrize("n_bins", range(1, 10))
def test_locate_equals_pandas_cut(n_bins):
    edges = np.arange(n_bins + 1.0)
    assert_close(located(edges[None], np.empty(0, np.int64)), cut(edges))


def test_locate_uses_each_group_s_own_edges():
    edges, group = np.array([[0.0, 1, 5], [2, 8, 9]]), np.arange(len(X)) // 3 % 2
    assert_close(located(edges, group), np.where(group, cut(edges[1]), cut(edges[0])))


def test_largest_gaps_equals_the_kolmogorov_smirnov_statistic():
    rng = np.random.default_rng(0)
    level, values = rng.integers(0, 4, 80), np.sort(rng.integers(0, 12, 80))
    gaps = np.zeros((4, 4))
    cells.largest_gaps(level, 1 / np.bincount(level)[level], np.diff(values, append=99) != 0, gaps)
    samples = [values[level == k] for k in range(4)]
    wanted = [[ks_2samp(a, b, method="asymp").statistic for b in samples] for a in samples]
    assert_close(np.maximum(gaps, gaps.T), wanted)
