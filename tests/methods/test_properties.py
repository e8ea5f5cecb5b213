"""What must hold for any table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import feffects as fe
from tests.cases import (
    CENTERINGS,
    METHODS,
    SUPPORTED,
    Spy,
    assert_close,
    assert_matches,
    assert_same,
    computed,
    expected,
    methods_for,
    mixed_table,
    model,
    some_weights,
)
from tests.strategies import seeds

tables = st.builds(mixed_table, st.integers(12, 30), seeds)
supported = st.sampled_from(SUPPORTED)


@given(
    st.sampled_from(METHODS),
    tables,
    st.sampled_from(CENTERINGS),
    st.integers(2, 50) | st.lists(st.floats(-1, 2), min_size=1, max_size=4),
)
def test_scores_ignore_the_centring_and_the_grid(method, X, centering, grid):
    plain = computed(method, X, "x", limits=(-1, 2), centering=None)
    ds = computed(method, X, "x", limits=(-1, 2), centering=centering, grid=grid)
    assert_same(ds, plain, ["H", "importance", "spread"])


@given(supported, tables, seeds)
def test_the_order_of_the_rows_does_not_matter(case, X, seed):
    method, name = case
    order, weights = np.random.default_rng(seed).permutation(len(X)), some_weights(len(X))
    ds = computed(method, X, name, weights=weights)
    shuffled = computed(method, X.iloc[order], name, weights=weights[order])
    assert_same(shuffled, ds, [name for name in ds if "row" not in ds[name].dims])


@settings(max_examples=60)
@given(
    st.sampled_from(METHODS),
    st.lists(st.integers(-4, 8), min_size=3, max_size=25).filter(lambda x: len(set(x)) > 1),
    st.integers(1, 12),
    st.sampled_from(CENTERINGS),
)
def test_small_tied_samples_match_the_reference(method, quarters, bins, centering):
    # The factor keeps rows from lying exactly halfway between two points.
    x = np.array(quarters) / 4 * (1 + np.square(quarters) * np.pi / 1000)
    X = mixed_table(len(x)).assign(x=x)
    options = {"kind": "continuous", "centering": centering}
    options |= {} if method in ("pdp", "derpdp") else {"bins": bins}
    options |= {"rhale": {"min_rows": 2}, "shapdp": {"background": X[:2]}}.get(method, {})
    assert_matches(computed(method, X, "x", **options), expected(method, X, "x", **options), 1e-7)


@given(tables, st.lists(st.floats(0.01, 100), min_size=4, max_size=4))
def test_the_ale_curve_on_levels_ignores_their_spacing(X, gaps):
    moved = dict(zip([1, 2, 5, 6], np.cumsum(gaps), strict=True))
    back = {new: old for old, new in moved.items()}
    spaced = X.assign(k=X["k"].map(moved))
    ds = fe.ale(lambda T: model(T.assign(k=T["k"].map(back))), spaced, "k", kind="ordinal")
    assert_same(ds, fe.ale(model, X, "k"), ["mean", "se", "importance"])


@given(st.integers(1, 9), seeds, st.sampled_from([1, 2, "exact"]))
def test_shapley_values_sum_to_the_prediction_less_the_background_mean(n_columns, seed, orders):
    rows, background = np.random.default_rng(seed).normal(size=(2, 5, n_columns))

    def tangled(A):
        return np.sin(A.sum(axis=1)) * A[:, 0]

    tree = fe.shapdp(tangled, rows, background=background, permutations=orders)
    total = sum(node["shap"].values for node in tree.children.values())
    assert_close(total, tangled(rows) - tangled(background).mean())


@pytest.mark.parametrize("method", methods_for("ordinal"))
@settings(max_examples=8)
@given(tables, st.booleans(), st.none() | st.integers(1, 10))
def test_the_model_sees_nothing_but_levels(method, X, holes, max_rows):
    X = X.assign(k=X["k"].astype(float).mask(holes & (X.index == 0)))
    spy = Spy(model)
    getattr(fe, method)(spy, X, max_rows=max_rows)
    for name in ("k", "size", "c"):
        assert pd.Index(spy.seen[name]).isin(X[name]).all()
