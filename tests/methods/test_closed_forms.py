"""Results that can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest

import feffects as fe
from tests import reference
from tests.cases import METHODS, assert_close

SMALL = pd.DataFrame({"x": [0, 1, 2, 3, 4, 6], "k": [1, 1, 2, 2, 4, 4], "z": [1, -1, 2, 0, 5, 3]})
WORKED = [
    ("pdp", "x", {}, [6, 52], [35, 35], 12.471264),
    ("pdp", "k", {}, [19.5, 21.166667, 24.5], [6.913580, 0.432099, 10.802469], 6.049383),
    ("derpdp", "x", {}, [1.666667, 13.666667], [3.888889, 3.888889], 3.888889),
    ("ale", "x", {"bins": [0, 2, 6]}, [0, 48], [1.555556, 4.222222], 3.333333),
    ("ale", "k", {}, [0, 0.5, 5.5], [1.25, 1.25, 3.25], 1.916667),
    (
        "rhale", "x", {"bins": [0, 2, 6], "merge": None},
        [0, 50.666667], [5.555556, 14.888889], 11.777778,
    ),
    (
        "shapdp", "k", {"background": None},
        [-2.166667, -1.5, 3.666667], [0.444444, 0.027778, 0.694444], 0.388889,
    ),
]  # fmt: skip
X = np.random.default_rng(0).uniform(-1, 1, (200, 3)) * [1, 2, 3]
LOW, HIGH = X[:, 0].min(), X[:, 0].max()


@pytest.mark.parametrize("source", [fe, reference], ids=["package", "reference"])
@pytest.mark.parametrize(("method", "name", "options", "mean", "heterogeneity", "H"), WORKED)
def test_the_worked_example(source, method, name, options, mean, heterogeneity, H):
    def model(T):
        return (T.x**2 + T.x * T.z + T.k * T.z).to_numpy()

    options = options | {"centering": None, "kind": "continuous" if name == "x" else None}
    if source is reference and method in ("derpdp", "rhale"):
        options["slope"] = lambda T: (2 * T.x + T.z).to_numpy()
    result = getattr(source, method)(model, SMALL, name, **options)
    shown = [0, -1] if name == "x" else slice(None)
    assert np.asarray(result["mean"])[shown] == pytest.approx(mean, abs=1e-6)
    assert np.asarray(result["heterogeneity"])[shown] == pytest.approx(heterogeneity, abs=1e-6)
    assert float(result["H"]) == pytest.approx(H, abs=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_linear_model(method):
    options = {"background": None} if method == "shapdp" else {}
    centering = None if method == "derpdp" else "zero_mean"
    ds = getattr(fe, method)(lambda A: A @ [3, -1, 2] + 7, X, 0, centering=centering, **options)
    assert_close(ds["mean"], 3 if method == "derpdp" else 3 * (ds["grid"] - X[:, 0].mean()))
    assert_close(ds["importance"], 3 * X[:, 0].std())
    assert_close(ds["spread"], 0, 1e-7)
    if method != "shapdp":  # Whose h holds each bin's own trend.
        assert_close(ds["H"], 0)


def test_ale_recovers_a_coefficient_to_rounding_error():
    assert_close(fe.ale(lambda A: A @ [3, -1, 2], X, 0)["bin_mean"], 3, 1e-13)


@pytest.mark.parametrize("derivative", ["auto", "secant"])
def test_rhale_puts_a_straight_line_in_one_bin(derivative):
    ds = fe.rhale(lambda A: A @ [3, -1, 2] + 100, X, 0, derivative=derivative)
    assert ds["bin_n"].values.tolist() == [len(X)]


def test_rhale_splits_at_a_kink_and_nowhere_else():
    ds = fe.rhale(lambda A: np.abs(A[:, 0]), X, 0, bins=np.linspace(-1, 1, 21))
    assert_close(ds["bin_right"], [0, 1])
    assert_close(ds["bin_mean"], [-1, 1])


def test_an_additive_model():
    def model(A):
        return np.exp(A[:, 0]) + A[:, 1] * A[:, 2]

    pdp, derpdp = fe.pdp(model, X, 0), fe.derpdp(model, X, 0)
    assert_close(pdp["mean"], np.exp(pdp["grid"]) + np.mean(X[:, 1] * X[:, 2]))
    assert_close(derpdp["mean"], np.exp(derpdp["grid"]), 1e-7)
    ale = fe.ale(model, X, 0, centering=None)
    assert_close(ale["bin_start"], np.exp(ale["bin_left"]) - np.exp(LOW))
    assert_close([pdp["H"], derpdp["H"], ale["H"]], 0)
    shap = fe.shapdp(model, X, 0, background=None)["shap"]
    assert_close(shap, np.exp(X[:, 0]) - np.exp(X[:, 0]).mean())


def test_a_product():
    def model(A):
        return A[:, 0] * A[:, 1]

    x, z = X[:, 0], X[:, 1]
    pdp = fe.pdp(model, X, 0, centering="zero_start", individual=True)
    assert_close(pdp["heterogeneity"], (pdp["grid"] - (LOW + HIGH) / 2) ** 2 * z.var())
    assert_close(pdp["ice"], np.outer(z, pdp["grid"] - LOW))
    assert_close(fe.derpdp(model, X, 0)["heterogeneity"], z.var())
    for method in (fe.ale, fe.rhale):
        ds = method(model, X, 0, bins=1, centering=None)
        assert_close(ds["mean"], z.mean() * (ds["grid"] - LOW))
        assert_close(ds["H"], z.var())
    shap = fe.shapdp(model, X, 0, background=None)["shap"]
    assert_close(shap, (x * z.mean() - np.mean(x * z) + z * (x - x.mean())) / 2)


@pytest.mark.parametrize("method", METHODS)
def test_an_unused_feature_scores_zero(method):
    ds = getattr(fe, method)(lambda A: A[:, 1] * A[:, 2], X, 0)
    assert_close([ds["importance"], ds["spread"], ds["H"]], 0)
