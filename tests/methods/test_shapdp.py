import numpy as np
import pandas as pd
import pytest

import feffects as fe
from feffects.data.array_table import ArrayTable
from feffects.data.rows import Rows
from feffects.models.coalitions import Permutations
from tests import reference
from tests.cases import assert_close, assert_same

X = np.random.default_rng(0).normal(size=(25, 8))


def pairwise(A):
    return np.sin(A[:, 0]) * A[:, 1] + A[:, 0] * A[:, 7] + A[:, 2] * A[:, 3] + A[:, 4] ** 2


def threefold(A):
    return pairwise(A) + A[:, 0] * A[:, 1] * A[:, 5]


def enumerated(model):
    frame = pd.DataFrame(X)
    return reference.shapley_values(lambda T: model(T.to_numpy()), frame, 0, frame, None)


@pytest.mark.parametrize("features", [[0], None])
def test_sampling_is_exact_up_to_pairwise_interactions(features):
    ds = fe.shapdp(pairwise, X, features, permutations=1).fe["x0"]
    assert ds.attrs["shapley"] == "sampled"
    assert_close(ds["shap"], enumerated(pairwise))


def test_sampling_approaches_the_exact_values():
    truth = enumerated(threefold)
    exact = fe.shapdp(threefold, X, 0, permutations="exact")
    assert exact.attrs["shapley"] == "exact"
    assert_close(exact["shap"], truth)
    few, many = (fe.shapdp(threefold, X, 0, permutations=n)["shap"] - truth for n in (1, 100))
    assert 0 < many.std() < few.std() / 4


def test_six_columns_are_enumerated_and_seven_sampled():
    kinds = [fe.shapdp(lambda A: A[:, 0], X[:, :p], 0).attrs["shapley"] for p in (6, 7)]
    assert kinds == ["exact", "sampled"]


def test_a_background_count_draws_that_many_rows():
    phi = fe.shapdp(lambda A: A[:, 0], X[:, :2], 0, background=1)["shap"].values
    assert np.isclose(phi, 0).sum() == 1


def test_given_values_need_no_model_and_use_every_row():
    rows = np.random.default_rng(1).normal(size=(1500, 2))
    ds = fe.shapdp(None, rows, 1, shap_values=2 * rows)
    assert (ds.attrs["shapley"], ds.attrs["n_rows"], ds["bin_n"].sum()) == ("given", 1500, 1500)
    assert_close(ds["mean"], 2 * ds["grid"])
    assert_close(ds["x"], rows[ds["row"], 1])


def test_given_values_are_matched_by_column_name():
    frame = pd.DataFrame(X[:, :3], columns=list("abc"))
    ds = fe.shapdp(None, frame, "a", shap_values=(2 * frame)[list("cab")])
    assert_close(ds["shap"], 2 * frame["a"])


def test_an_explanation_is_read_like_an_array():
    shap = pytest.importorskip("shap")
    explanation = shap.Explanation(X**2, np.zeros(len(X)), X)
    from_array = fe.shapdp(None, X, 2, shap_values=X**2)
    assert_same(fe.shapdp(None, X, 2, shap_values=explanation), from_array)


def test_the_end_segments_stay_within_the_range_of_the_values():
    ds = fe.shapdp(None, X, 0, shap_values=X, limits=(-50, 50))
    assert_close(ds["mean"][[0, -1]], [X[:, 0].min(), X[:, 0].max()])


def test_the_second_order_makes_up_for_the_first():
    background = Rows(ArrayTable(np.zeros((4000, 8))), np.arange(4000))
    ranks = Permutations(background, 8, [0], count=2, seed=0).ranks
    middles = ranks[:, :2, [0, 3, 5]].argsort(axis=2)[:, :, 1]
    # Each order is uniform. Independent ones would have the same middle a third of the time.
    np.testing.assert_allclose((middles == 0).mean(axis=0), 1 / 3, atol=0.03)
    assert (middles[:, 0] == middles[:, 1]).mean() == pytest.approx(1 / 7, abs=0.02)
