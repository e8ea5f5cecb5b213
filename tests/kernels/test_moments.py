import numpy as np
import pytest

from feffects.kernels import fields, moments
from tests.cases import assert_close

RNG = np.random.default_rng(0)
CELL = RNG.integers(-1, 3, 50)
Y, U = RNG.normal(size=(2, 50, 2))
WEIGHTS = RNG.exponential(size=50)


def accumulated(cell, weights, y, u, n_cells=4):
    state = np.zeros((n_cells, fields.N_FIELDS, y.shape[1]))
    moments.accumulate(state, cell, weights, y, u)
    return state


@pytest.mark.parametrize("lanes_of_u", [0, 1, 2])
@pytest.mark.parametrize("weighted", [False, True])
def test_accumulate_gives_each_cell_s_means_and_covariances(weighted, lanes_of_u):
    state = accumulated(CELL, WEIGHTS if weighted else np.empty(0), Y, U[:, :lanes_of_u].copy())
    for cell, lane in np.ndindex(3, 2):
        own = cell == CELL
        w = WEIGHTS[own] if weighted else np.ones(own.sum())
        pair = Y[own, lane], U[own, min(lane, lanes_of_u - 1)] * (lanes_of_u > 0)
        (yy, yu), (_, uu) = np.cov(pair, aweights=w, ddof=0) * w.sum()
        assert_close(state[cell, [fields.COUNT, fields.WEIGHT], 0], [own.sum(), w.sum()])
        assert_close(state[cell, [fields.MEAN_Y, fields.MEAN_U], lane], np.average(pair, 1, w))
        assert_close(state[cell, [fields.YY, fields.YU, fields.UU], lane], [yy, yu, uu])
    assert not state[3].any()


def test_accumulate_keeps_a_small_variance_beside_a_large_mean():
    state = accumulated(np.zeros(50, np.int64), np.empty(0), Y + 1e9, U)
    assert_close(state[0, fields.YY] / 50, Y.var(axis=0), 1e-6)


def test_pool_equals_accumulating_together():
    target = np.array([1, 0, 1, 0])
    state = np.zeros((2, fields.N_FIELDS, 2))
    moments.pool(state, target, accumulated(CELL, WEIGHTS, Y, U))
    assert_close(state, accumulated(np.append(target, -1)[CELL], WEIGHTS, Y, U, 2))
