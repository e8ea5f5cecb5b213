"""Slopes of models that are steps, imprecise, kinked or undefined past the data."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import feffects as fe
from tests.cases import Spy, assert_close, rise

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 10, (400, 2))
STEPPED = {
    "boosting": GradientBoostingRegressor(n_estimators=40, learning_rate=0.2, random_state=0),
    "forest": RandomForestRegressor(15, random_state=0),
    "neighbours": KNeighborsRegressor(),
}
both_methods = pytest.mark.parametrize("method", [fe.rhale, fe.derpdp])


@pytest.mark.parametrize("decimals", [8, 1])
@pytest.mark.parametrize("name", STEPPED)
def test_step_functions_get_secants(name, decimals):
    rows = X.round(decimals)
    fitted = STEPPED[name].fit(rows, rows @ [3, 1])
    ale, pdp = fe.ale(fitted, rows, 0), fe.pdp(fitted, rows, 0, max_rows=50)
    for model in (fitted, lambda A: fitted.predict(A)):
        rhale, derpdp = fe.rhale(model, rows, 0), fe.derpdp(model, rows, 0, max_rows=50)
        assert rhale.attrs["derivative"] == derpdp.attrs["derivative"] == "secant"
        assert rise(rhale, 1, 9) == pytest.approx(rise(ale, 1, 9), rel=0.1)
        total = np.trapezoid(derpdp["mean"], derpdp["grid"])
        assert total == pytest.approx(rise(pdp, 0, 10), rel=1e-6)


@both_methods
@pytest.mark.parametrize(
    "model",
    [
        lambda A: A[:, 0] + 10 * (A[:, 0] > 4.2),
        lambda A: A[:, 0] + np.floor(A[:, 0]),
        lambda A: A[:, 0] + np.floor(4 * A[:, 0]) / 4,
        lambda A: A[:, 0] + np.floor(9.6 * A[:, 0]) / 9.6,
        lambda A: A[:, 0] + np.floor(25 * A[:, 0]) / 25,
        lambda A: A[:, 0] + np.floor(200 * A[:, 0]) / 200,
    ],
    ids=["1", "10", "40", "96", "250", "2000"],
)
def test_jumps_on_top_of_a_slope_are_not_lost(method, model):
    assert method(model, X, 0)["importance"] == pytest.approx(model(X).std(), rel=0.1)


@both_methods
def test_a_jump_that_only_a_few_rows_have_is_not_lost(method):
    def model(A):
        return A[:, 0] + 100 * (A[:, 0] > 5) * (A[:, 1] > 9)

    wanted = fe.pdp(model, X, 0)["importance"].item()
    found = [method(model, X, 0, seed=seed).attrs["derivative"] for seed in range(6)]
    assert wanted > 2 * X[:, 0].std()
    assert found.count("secant") >= 5


@both_methods
def test_the_rule_is_chosen_for_each_feature(method):
    tree = method(lambda A: np.sin(A[:, 0]) + np.floor(A[:, 1]), X)
    assert [node.attrs["derivative"] for node in tree.children.values()] == ["central", "secant"]


@both_methods
@pytest.mark.parametrize(
    "function", [np.sqrt, np.exp, lambda x: np.sin(5 * x), lambda x: np.abs(x - 4)]
)
def test_curves_and_kinks_are_not_mistaken_for_steps(method, function):
    assert method(lambda A: function(A[:, 0]), X, 0).attrs["derivative"] == "central"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_relu_network_is_not_mistaken_for_steps(dtype):
    rng = np.random.default_rng(1)
    first, second, last = (rng.normal(size=s).astype(dtype) for s in [(2, 64), (64, 64), 64])

    def network(A):
        return (((A.astype(dtype) - 5) @ first + last).clip(0) @ second).clip(0) @ last

    assert fe.rhale(network, X, 0).attrs["derivative"] == "central"


@both_methods
@pytest.mark.parametrize("stored", [np.float32, np.float64])
def test_a_float32_linear_model_on_large_values(method, stored):
    rows = np.column_stack([20_000 + 7000 * X[:, 0], X[:, 1]]).astype(np.float32)
    fitted = LinearRegression().fit(rows, (rows @ [0.003, 2] + 50).astype(np.float32))
    ds = method(lambda A: fitted.predict(A.astype(np.float32)), rows.astype(stored), 0)
    slopes = ds["bin_mean" if method is fe.rhale else "mean"]
    assert slopes.values == pytest.approx(fitted.coef_[0], rel=1e-3)
    assert ds["spread"] < 0.01 * ds["importance"]


@both_methods
@pytest.mark.parametrize("derivative", ["auto", "central", "secant"])
def test_the_model_is_never_asked_past_the_limits(method, derivative):
    spy = Spy(lambda A: A[:, 0] ** 2)
    method(spy, X, 0, derivative=derivative, limits=(2, 7))
    assert spy.seen[0].between(2, 7).all()


def test_slopes_at_the_limits_are_as_good_as_inside():
    ds = fe.derpdp(lambda A: A[:, 0] ** 3, X, 0)
    assert_close(ds["mean"], 3 * ds["grid"] ** 2, 1e-8)


def test_slopes_are_precise_across_orders_of_magnitude():
    rows = np.exp(2 * RNG.normal(size=(2000, 1)))
    ds = fe.derpdp(np.log, rows, 0, max_rows=5)
    assert ds["mean"].values == pytest.approx(1 / ds["grid"].values, rel=1e-3)


@both_methods
def test_a_jacobian_spares_the_model(method):
    spy = Spy(lambda A: A[:, 0])
    ds = method(spy, X, 0, jacobian=lambda A: np.full(A.shape, 2.0))
    assert (spy.n_rows, ds.attrs["derivative"]) == (0, "jacobian")
    assert_close(ds["importance"], 2 * X[:, 0].std())


@both_methods
def test_bad_jacobians_are_refused(method):
    with pytest.raises(ValueError, match="jacobian has shape"):
        method(np.sum, X, 0, jacobian=lambda A: A[:, 0])
    with pytest.raises(ValueError, match=r"jacobian.* gave NaN"):
        method(np.sum, X, 0, jacobian=lambda A: A * np.nan)
    with pytest.raises(ValueError, match="not both"):
        method(np.sum, X, 0, jacobian=lambda A: A, derivative="secant")
