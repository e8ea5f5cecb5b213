"""Responses, links, categories and refusals of scikit-learn and the boosters."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from xgboost import Booster, DMatrix

from feffects.models.libraries import LIBRARIES, adapt
from tests.models import zoo
from tests.models.zoo import READABLE, UNREADABLE

X = zoo.table()


@pytest.mark.parametrize("name", READABLE)
def test_response_is_the_models_own(name):
    model, table = READABLE[name]()
    response = adapt(model).response()
    if name == "xgb stopped booster":
        expected = model.predict(DMatrix(table))
    elif name == "xgb hinge":
        expected = model.predict(DMatrix(table), output_margin=True)
    elif name == "xgb softmax":
        expected = softmax(model.predict(DMatrix(table), output_margin=True), axis=1)
    elif name == "xgb logitraw":
        expected = expit(model.predict(table, output_margin=True))
    else:
        expected = getattr(model, "predict_proba", model.predict)(table)
    expected = np.hstack(expected) if isinstance(expected, list) else expected
    actual = response.call(table)
    np.testing.assert_allclose(
        actual, expected[:, 1] if actual.ndim < expected.ndim else expected, 1e-6
    )
    if response.classes is not None and actual.ndim == 2:
        assert len(response.classes) == actual.shape[1]


@pytest.mark.parametrize(
    ("name", "response", "link", "classes"),
    [
        ("forest", "prediction", None, None),
        ("forest classes", "probability", None, ["low", "mid", "top"]),
        ("forest class targets", "probability", None, ["y0=0", "y0=1", "y1=0", "y1=1", "y1=2"]),
        ("gb", "prediction", "raw margin", None),
        ("gb binary", "probability", "log-odds", [0, 1]),
        ("hist poisson", "prediction", "log mean", None),
        ("xgb hinge", "decision function", "raw margin", [0, 1]),
        ("xgb softmax", "probability", "raw margin", [0, 1, 2]),
        ("xgb labels", "probability", "log-odds", None),
        ("xgb count:poisson", "prediction", "log mean", None),
        ("lgb sigmoid", "probability", "raw margin", [0, 1]),
        ("lgb classes", "probability", "raw margin", ["low", "mid", "top"]),
        ("cat binary", "probability", "log-odds", [0, 1]),
        ("cat labels", "probability", "log-odds", None),
        ("cat poisson", "prediction", "log mean", None),
        ("pipeline sparse lgb", "probability", "log-odds", [0, 1]),
        ("frozen", "probability", "log-odds", [0, 1]),
    ],
)
def test_labels(name, response, link, classes):
    adapter = adapt(READABLE[name]()[0])
    predictor = adapter.response()
    assert predictor.quantity == response
    assert getattr(adapter.link(), "quantity", None) == link
    assert (None if predictor.classes is None else list(predictor.classes)) == classes


@pytest.mark.parametrize(
    ("model", "y", "quantity", "inverse"),
    [
        (lm.LogisticRegression(), "binary", "log-odds", lambda raw: expit(np.c_[-raw, raw])),
        (lm.LogisticRegression(), "names", "raw margin", lambda raw: softmax(raw, axis=1)),
        (lm.PoissonRegressor(), "positive", "log mean", np.exp),
        (lm.TweedieRegressor(power=1.5), "positive", "log mean", np.exp),
    ],
)
def test_links_of_linear_models(model, y, quantity, inverse):
    inner = make_pipeline(pre.StandardScaler(), model)
    adapter = adapt(make_pipeline(PCA(), inner).fit(X, zoo.target(y)))
    assert adapter.link().quantity == quantity
    np.testing.assert_allclose(inverse(adapter.link().call(X)), adapter.response().call(X))


def test_models_without_a_link():
    for model in (np.sum, lm.LinearRegression().fit(X, zoo.target())):
        assert adapt(model).link() is None


def test_decision_function_stands_in_for_probabilities():
    model = LinearSVC().fit(X, zoo.target("binary"))
    response = adapt(model).response()
    assert response.quantity == "decision function"
    np.testing.assert_array_equal(response.call(X), model.decision_function(X))


@pytest.mark.parametrize(
    ("model", "y", "width"),
    [
        (OneVsRestClassifier(lm.LogisticRegression()), "labels", 2),
        (ClassifierChain(lm.LogisticRegression()), "labels", 2),
        (lm.RidgeClassifier(), "labels", 2),
        (SVC(decision_function_shape="ovo"), "classes", 3),
    ],
)
def test_columns_that_are_not_classes_are_not_labelled_so(model, y, width):
    response = adapt(model.fit(X, zoo.target(y))).response()
    assert response.classes is None
    assert response.call(X).shape == (len(X), width)


class Rule(BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.asarray(X)[:, 0]


class Verdict(ClassifierMixin, Rule):
    pass


def test_hard_labels_are_refused():
    voting = VotingClassifier([("a", lm.LogisticRegression())]).fit(X, zoo.target("binary"))
    several = MultiOutputClassifier(LinearSVC()).fit(X, zoo.target("labels"))
    for model in (voting, several, Verdict(), make_pipeline("passthrough", voting)):
        with pytest.raises(TypeError, match="neither predict_proba nor decision_function"):
            adapt(model).response()


@pytest.mark.parametrize(
    "model",
    [
        lm.LinearRegression(),
        zoo.Doubled(),
        zoo.XGB(),
        Booster(),
        zoo.LGBC(),
        zoo.Cat(),
        make_pipeline(pre.StandardScaler(), Rule()),
        make_pipeline(pre.Normalizer(), zoo.XGB()),
        GridSearchCV(lm.Ridge(), {"alpha": [1]}),
    ],
    ids=lambda model: type(model).__name__,
)
def test_unfitted_models_are_refused(model):
    with pytest.raises(ValueError, match=r"not fitted.*(fit method|train)"):
        adapt(model)


def test_stateless_estimators_work():
    for model in (Rule(), make_pipeline(pre.FunctionTransformer(), Rule())):
        np.testing.assert_array_equal(adapt(model).response().call(X), X["a"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("forest", ""),
        ("hist", ""),
        ("hist codes", "k"),
        ("hist shuffled", "co"),
        ("xgb categories", "co"),
        ("lgb codes", "k"),
        ("lgb categories", "c"),
        ("lgb one leaf", ""),
        ("cat statistics", "k"),
        ("pipeline ordinal", "ck"),
        ("pipeline target", "ck"),
        ("pipeline shuffled", "ck"),
        ("pipeline native", "c"),
        ("pipeline pca", ""),
        ("search", "ck"),
        *[("forest categories", "ck")] * ("forest categories" in READABLE),
    ],
)
def test_categorical(name, expected):
    model, table = (READABLE | UNREADABLE)[name]()
    assert {table.columns[j] for j in adapt(model).categorical(list(table))} == set(expected)


def test_categorical_by_name_and_by_position():
    assert adapt(UNREADABLE["cat statistics"]()[0]).categorical(["k", "e", "z", "b", "a"]) == {0}
    assert adapt(READABLE["xgb codes"]()[0]).categorical(["x0", "x1", "x2", "x3"]) == {2}


def test_categorical_beside_steps_that_mix_columns():
    binned = make_pipeline(pre.KBinsDiscretizer(3, encode="ordinal"), zoo.OneHot())
    columns = make_column_transformer((PCA(1), ["a", "b"]), (zoo.OneHot(), ["k"]), (binned, ["a"]))
    model = make_pipeline(columns, PCA(2), lm.Ridge())
    for holder in (model, TransformedTargetRegressor(model)):
        assert adapt(holder.fit(X, zoo.target())).categorical(list(X)) == {2}
    columns = make_column_transformer((PCA(1), ["a", "b"]), ("passthrough", ["k"]))
    model = make_pipeline(columns, zoo.Hist(categorical_features=[1])).fit(X, zoo.target())
    assert adapt(model).categorical(list(X)) == {2}


def test_catboost_leaves_an_array_writeable():
    model, table = READABLE["cat array"]()
    table = np.asfortranarray(table, np.float32)
    adapt(model).response().call(table)
    assert table.flags.writeable


def test_no_library_is_imported_for_a_function():
    script = (
        "import sys; from feffects.models.libraries import adapt; adapt(len).response();"
        f"assert not set({LIBRARIES}) & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
