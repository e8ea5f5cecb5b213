"""Fitted models of each library, passed as they are to all five methods."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import feffects as fe
from tests.cases import METHODS, assert_close, assert_same, methods_for

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=120), "b": RNG.normal(size=120), "k": np.arange(120) % 40})
Y = X["a"] * (1 + X["b"]) + X["k"] % 2 + RNG.normal(size=120)
YES = (Y > 0.5).astype(int)
LABELS = np.array(["low", "mid", "top"])[np.digitize(Y, [0, 1])]
FEW = X[:40]


def explain(method, model, name="a", **options):
    options |= {"background": 3} if method == "shapdp" else {}
    return getattr(fe, method)(model, FEW, name, **options)


def search():
    fitted = GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [1, 2]}, cv=2).fit(X, Y)
    return fitted, lambda T: fitted.predict(T)


def formula():
    api = pytest.importorskip("statsmodels.formula.api")
    fitted = api.logit("y ~ a * b + k", X.assign(y=YES)).fit(disp=0)
    return fitted, lambda T: fitted.predict(T)


def xgboost_booster():
    xgboost = pytest.importorskip("xgboost")
    fitted = xgboost.train({"nthread": 1}, xgboost.DMatrix(X, Y), 5)
    return fitted, lambda T: fitted.predict(xgboost.DMatrix(T))


def xgboost_classifier():
    fitted = pytest.importorskip("xgboost").XGBClassifier(n_estimators=5, n_jobs=1).fit(X, YES)
    return fitted, lambda T: fitted.predict_proba(T)[:, 1]


def lightgbm_booster():
    lightgbm = pytest.importorskip("lightgbm")
    fitted = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, Y), 5)
    return fitted, lambda T: fitted.predict(T, num_threads=1)


def lightgbm_classifier():
    lightgbm = pytest.importorskip("lightgbm")
    fitted = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1).fit(X, YES)
    return fitted, lambda T: fitted.predict_proba(T)[:, 1]


def catboost_classifier():
    options = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    fitted = pytest.importorskip("catboost").CatBoostClassifier(5, **options).fit(X, YES)
    return fitted, lambda T: fitted.predict_proba(T)[:, 1]


@pytest.mark.parametrize(
    "fit",
    [
        search,
        formula,
        xgboost_booster,
        xgboost_classifier,
        lightgbm_booster,
        lightgbm_classifier,
        catboost_classifier,
    ],
)
def test_a_model_gives_what_its_predictions_give(fit):
    fitted, predict = fit()
    for method in METHODS:
        ds = explain(method, fitted)
        assert ds["importance"] > 0.01
        assert_same(ds, explain(method, predict), ["mean", "heterogeneity", "H"], 1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_a_binary_classifier_gives_its_second_class_unless_told(method):
    fitted = LogisticRegression().fit(X, np.where(YES, "yes", "no"))
    ds = explain(method, fitted)
    assert ds["output"].values.tolist() == "yes"
    assert_same(ds, explain(method, lambda T: fitted.predict_proba(T)[:, 1]))
    first = explain(method, lambda T: fitted.predict_proba(T)[:, 0])
    assert_same(explain(method, fitted, output="no"), first, tolerance=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_classes_label_the_outputs(method):
    fitted = LogisticRegression().fit(X, LABELS)
    ds = explain(method, fitted)
    assert ds["output"].values.tolist() == ["low", "mid", "top"]
    assert_same(ds, explain(method, lambda T: fitted.predict_proba(T)))
    middle = explain(method, lambda T: fitted.predict_proba(T)[:, 1])
    assert_same(explain(method, fitted, output="mid"), middle)


def test_a_number_picks_a_class_by_its_label_and_not_its_position():
    fitted = LogisticRegression().fit(X, np.digitize(Y, [0, 1]) + 1)
    first = explain("pdp", lambda T: fitted.predict_proba(T)[:, 0])
    assert_same(explain("pdp", fitted, output=1), first)


@pytest.mark.parametrize("method", METHODS)
def test_a_classifier_without_probabilities_gives_its_decision_function(method):
    fitted = LinearSVC().fit(X, YES)
    ds = explain(method, fitted)
    assert "decision" in ds.attrs["quantity"]
    assert_close(ds["importance"], abs(fitted.coef_[0, 0]) * FEW["a"].std(ddof=0), 1e-7)


@pytest.mark.parametrize("family", [LogisticRegression, PoissonRegressor])
@pytest.mark.parametrize("method", METHODS)
def test_a_model_without_interactions_has_no_spread_on_its_link_scale(method, family):
    fitted = family(solver="newton-cholesky").fit(X, YES)
    ds = explain(method, fitted, scale="link")
    assert ds.attrs["scale"] == "link"
    assert_close(ds["importance"], abs(fitted.coef_.flat[0]) * FEW["a"].std(ddof=0), 1e-7)
    assert_close(ds["spread"], 0, 1e-7)
    assert method == "shapdp" or ds["H"] < 1e-14
    assert getattr(fe, method)(fitted, X, "a")["spread"] > 1e-5


def encoding_pipeline():
    encoder = make_column_transformer((OneHotEncoder(), ["k"]), remainder="passthrough")
    return make_pipeline(encoder, LinearRegression()).fit(X, Y)


def histogram_boosting():
    options = {"max_iter": 3, "categorical_features": ["k"], "min_samples_leaf": 2}
    return HistGradientBoostingRegressor(**options).fit(X, Y)


def lightgbm_categories():
    fitted = pytest.importorskip("lightgbm").LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1)
    return fitted.fit(X, Y, categorical_feature=["k"])


@pytest.mark.parametrize("fit", [encoding_pipeline, histogram_boosting, lightgbm_categories])
def test_codes_that_the_model_treats_as_categories_are_nominal(fit):
    fitted = fit()
    for method in methods_for("nominal"):
        ds = explain(method, fitted, "k")
        assert (ds.attrs["kind"], ds.sizes["level"]) == ("nominal", 40)
        assert_same(ds, explain(method, lambda T: fitted.predict(T), "k", kind="nominal"))
    for method in ("derpdp", "rhale"):
        with pytest.raises(ValueError, match="'k', which is nominal"):
            explain(method, fitted, "k")
