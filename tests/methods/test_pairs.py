"""Two-way effects and Friedman's statistic, against peers and plain loops."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import partial_dependence
from xgboost import XGBRegressor

import feffects as fe


def table(n=300, correlation=0.0):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 2, (n, 3)), columns=["u", "v", "w"])
    X["v"] += correlation * X["u"]
    return X.assign(k=rng.integers(0, 4, n), c=pd.Categorical(rng.choice(["p", "q", "r"], n)))


def truth(X):
    return X["u"] ** 2 * X["v"] * X["w"] + X["k"] * X["u"] * (X["c"] == "q") + np.sin(X["v"])


def additive(X):
    return np.exp(X["u"]) + X["v"] ** 2 + X["k"] * (X["c"] == "q") * 0 + 1e3


def fitted(kind):
    X = table()
    y = truth(X)
    if kind == "regressor":
        return LGBMRegressor(n_estimators=12, min_child_samples=5, verbose=-1).fit(X, y)
    return LGBMClassifier(n_estimators=12, min_child_samples=5, verbose=-1).fit(X, y > y.median())


@pytest.mark.parametrize("engine", ["predict", "trees"])
@pytest.mark.parametrize("kind", ["regressor", "classifier"])
def test_pdp2d_equals_scikit_learn(kind, engine):
    X, model, weights = table(), fitted(kind), np.arange(300) % 3 + 0.5
    result = fe.pdp2d(
        model, X, "v", "u", grid={"v": 5, "u": [1, 0, 0.5]}, engine=engine, weights=weights
    )
    values = {"v": result["a"].values, "u": result["b"].values}
    expected = partial_dependence(
        model, X, ["v", "u"], custom_values=values, method="brute", sample_weight=weights
    )
    assert result["mean"].dims == ("a", "b") and result.attrs["engine"] == engine
    np.testing.assert_allclose(result["mean"], expected["average"][0], atol=1e-9)


def test_pdp2d_interaction_score_and_counts():
    X = table()
    result = fe.pdp2d(truth, X, "u", "c", grid={"u": 4})
    nearest = abs(X["u"].to_numpy()[:, None] - result["a"].values).argmin(axis=1)
    counts = pd.crosstab(nearest, X["c"]).to_numpy()
    np.testing.assert_array_equal(result["n"], counts)

    def centred(surface):
        return surface - np.average(surface, weights=counts)

    surface = np.array(
        [[truth(X.assign(u=u, c=c)).mean() for c in "pqr"] for u in result["a"].values]
    )
    on_u = np.array([[truth(X.assign(u=u)).mean()] for u in result["a"].values])
    excess = centred(surface - on_u - [truth(X.assign(c=c)).mean() for c in "pqr"])
    np.testing.assert_allclose(result["interaction"], excess, atol=1e-12)
    score = (counts * excess**2).sum() / (counts * centred(surface) ** 2).sum()
    np.testing.assert_allclose(result["H2"], score)


@pytest.mark.parametrize("correlation", [0, 5])
@pytest.mark.parametrize("pair", [("u", "v"), ("v", "k"), ("k", "c")])
def test_an_additive_model_has_no_interaction(pair, correlation):
    X = table(correlation=correlation)
    assert fe.pdp2d(additive, X, *pair)["H2"] == 0
    assert abs(fe.ale2d(additive, X, *pair)["mean"]).max() < 1e-10
    scores = fe.interactions(additive, X, max_rows=60)
    assert scores["H2"].max() == scores["strength"].max() == scores["H2_total"].max() == 0


def test_rounding_in_a_float32_model_is_no_interaction():
    X = table().iloc[:, :3]
    model = XGBRegressor(n_estimators=40, max_depth=1).fit(X, np.exp(X["u"]) + X["v"])
    assert fe.interactions(model, X, max_rows=50, engine="predict")["H2"].max() == 0


def test_ale2d_agrees_with_pyale_on_full_cells():
    pyale = pytest.importorskip("PyALE")
    X = table(3000).iloc[:, :3]

    class Model:
        def predict(self, X):
            return (X["u"] ** 2 * X["v"] * X["w"] + np.sin(X["v"])).to_numpy()

    expected = pyale.ale(X, Model(), ["u", "v"], grid_size=5, plot=False)
    result = fe.ale2d(Model(), X, "u", "v", bins={"u": expected.index, "v": expected.columns})
    assert result["bin_n"].min() > 0 and result["bin_n"].sum() == 3000
    np.testing.assert_allclose(result["mean"], expected, atol=1e-9)


@pytest.mark.parametrize(("a", "b"), [("u", "v"), ("u", "k"), ("k", "u")])
def test_ale2d_of_a_product_is_the_product_of_the_deviations(a, b):
    steps = np.array([0.0, 1, 2, 3])
    X = pd.MultiIndex.from_product([steps[:3] + 0.5, steps[:3] + 0.3, steps], names=["u", "v", "k"])
    bins = dict.fromkeys({a, b} - {"k"}, steps)
    kind = dict.fromkeys(bins, "continuous")
    result = fe.ale2d(lambda X: X[a] * X[b] + X[a] ** 2, X.to_frame(), a, b, bins=bins, kind=kind)
    np.testing.assert_allclose(result["mean"], np.outer(steps - 1.5, steps - 1.5), atol=1e-12)


def test_ale2d_fills_empty_cells_from_their_neighbours():
    result = fe.ale2d(lambda X: X["u"] * X["v"], table(correlation=3), "u", "v", binning="uniform")
    assert (result["bin_n"] == 0).any()
    area = np.outer(np.diff(result["a"]), np.diff(result["b"]))
    np.testing.assert_allclose(result["mean"].diff("a").diff("b"), area)


def test_ale2d_with_weights_missing_values_and_either_engine():
    X, model, weights = table(), fitted("classifier"), np.arange(300) % 3
    X.loc[::10, "u"] = np.nan
    repeated = fe.ale2d(model, X.loc[X.index.repeat(weights)], "u", "c", engine="predict")
    weighted = fe.ale2d(model, X, "u", "c", weights=weights, engine="trees")
    np.testing.assert_allclose(weighted["mean"], repeated["mean"], atol=1e-12)


def friedman(predict, X, weights):
    def dependence(names):
        blends = (
            X.assign(**{n: X[n].iloc[[i] * len(X)].array for n in names}) for i in range(len(X))
        )
        values = np.array([np.average(predict(blend), weights=weights) for blend in blends])
        return values - np.average(values, weights=weights)

    def mean_square(values):
        return np.average(values**2, weights=weights)

    own, whole, scores = {name: dependence([name]) for name in X}, dependence(X.columns), {}
    for a, b in combinations(X, 2):
        joint = dependence([a, b])
        excess = mean_square(joint - own[a] - own[b])
        scores[a, b] = excess / mean_square(joint), np.sqrt(excess)
    totals = [mean_square(whole - own[n] - dependence(X.columns.drop(n))) for n in X]
    return scores, np.array(totals) / mean_square(whole)


@pytest.mark.parametrize("kind", ["regressor", "classifier"])
def test_interactions_equal_plain_loops_on_both_engines(kind):
    X, model, weights = table().iloc[:14], fitted(kind), np.arange(14) % 3 + 1.0
    predict = model.predict if kind == "regressor" else lambda X: model.predict_proba(X)[:, 1]
    scores, totals = friedman(predict, X, weights)
    for engine in ("predict", "trees"):
        result = fe.interactions(model, X, weights=weights, engine=engine)
        np.testing.assert_allclose(result["H2_total"], totals, atol=1e-9)
        for (a, b), expected in scores.items():
            for pair in (result.sel(feature=a, other=b), result.sel(feature=b, other=a)):
                np.testing.assert_allclose([pair["H2"], pair["strength"]], expected, atol=1e-9)


def test_several_classes_on_both_engines():
    X = table().iloc[:, :4]
    model = RandomForestClassifier(4, random_state=0).fit(
        X, pd.qcut(X["u"] * X["v"], 3, labels=False)
    )
    for call in (
        lambda **options: fe.interactions(model, X, max_rows=30, **options),
        lambda **options: fe.pdp2d(model, X, "u", "k", **options),
    ):
        trees = call(engine="trees")
        assert trees["output"].values.tolist() == [0, 1, 2]
        xr.testing.assert_allclose(trees, call(engine="predict"), atol=1e-9)


def test_repeated_values_are_predicted_once():
    X, seen = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (400, 3))), []
    fe.interactions(lambda X: seen.append(len(X)) or X[0] * X[1], X)
    assert sum(seen) <= 7 * 8


def test_top_keeps_the_features_that_interact():
    X = table()
    result = fe.interactions(lambda X: 9 * X["u"] + X["v"] * X["k"], X, top=2, max_rows=50)
    assert result["H2_total"].dropna("feature")["feature"].values.tolist() == ["v", "k"]
    everything = fe.interactions(lambda X: 9 * X["u"] + X["v"] * X["k"], X, max_rows=50)
    xr.testing.assert_allclose(
        result.sel(feature="v", other="k"), everything.sel(feature="v", other="k")
    )


@pytest.mark.parametrize("function", [fe.pdp2d, fe.ale2d])
def test_two_way_results_save_and_refuse(function, tmp_path):
    result = function(truth, table(), "c", "u")
    result.to_netcdf(tmp_path / "pair.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "pair.nc"), result)
    with pytest.raises(ValueError, match="two different features"):
        function(truth, table(), "u", "u")
    option = "grid" if function is fe.pdp2d else "bins"
    with pytest.raises(ValueError, match="past the limit of 250,000"):
        function(truth, table(2000), "u", "v", **{option: 600})
