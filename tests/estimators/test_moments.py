import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from feffects.data.array_table import ArrayTable
from feffects.data.rows import Rows
from feffects.estimators.moments import Form, Moments
from tests.cases import assert_close
from tests.strategies import seeds


def sample(seed, n_rows=30):
    rng = np.random.default_rng(seed)
    weights, groups = rng.exponential(size=n_rows), rng.integers(0, 2, n_rows)
    rows = Rows(ArrayTable(np.zeros((n_rows, 1))), np.arange(n_rows), weights, groups)
    return rows, rng.integers(-1, 3, n_rows), *rng.normal(5, size=(2, n_rows, 1))


@given(seeds, st.lists(st.integers(1, 29), min_size=1, max_size=5, unique=True))
def test_merged_moments_equal_pooled_ones(seed, cuts):
    rows, cell, y, u = sample(seed)
    first, *rest = (
        Moments.of(rows.take(part), (2, 3), cell[part], y[part], u[part])
        for part in np.split(np.arange(30), sorted(cuts))
    )
    merged, whole = sum(reversed(rest), first), Moments.of(rows, (2, 3), cell, y, u)
    assert_close(merged.state, whole.state)
    assert_close(merged.squared.state, whole.squared.state)


def test_pooling_groups_and_cells_gives_the_moments_of_all_binned_rows():
    rows, cell, y, u = sample(0)
    moments = Moments.of(rows, (2, 3), cell, y, u).pooled().pooled()
    y, u, w = y[cell >= 0, 0], u[cell >= 0, 0], rows.weights[cell >= 0]
    (slope, _), (residual,), *_ = np.polyfit(u, y, 1, w=np.sqrt(w), full=True)
    assert moments.count == len(y)
    assert_close(moments.variance, np.cov(y, aweights=w, ddof=0))
    assert_close(moments.squared.mean, np.average(y, weights=w**2))
    assert_close(moments.trend, slope)
    assert_close(moments.residual_variance, residual / w.sum())
    assert_close(moments.swapped().variance, np.cov(u, aweights=w, ddof=0))
    dy, du = y - moments.mean, u - moments.mean_u
    wanted = w @ ((1 + 2 * dy + 3 * du) * (4 - dy + 5 * du))
    assert_close(moments.product(Form(1, 2, 3), Form(4, -1, 5)), wanted)
