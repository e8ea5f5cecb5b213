"""Small fitted linear models and networks, each as a cached function that returns (model, X).

The layer engine can read those in READABLE and must refuse those in UNREADABLE.
"""

import numpy as np
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.compose import TransformedTargetRegressor
from sklearn.compose import make_column_transformer as by_column
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC, LinearSVR

from tests.models.zoo import case

SHORT = {"max_iter": 30, "learning_rate_init": 0.02, "random_state": 0}


def mlp(*sizes, kind=MLPRegressor, **options):
    return kind(hidden_layer_sizes=sizes, **SHORT, **options)


def prepared(final, sparse=False, numbers=None):
    numbers = numbers or make_pipeline(SimpleImputer(add_indicator=True), pre.StandardScaler())
    encoder = pre.OneHotEncoder(sparse_output=sparse)
    steps = (encoder, ["c", "k", "o"]), (numbers, ["z", "a", "b"])
    return make_pipeline(by_column(*steps, sparse_threshold=float(sparse)), final)


def in_float32(estimator):
    return lambda X, y: estimator.fit(X.astype(np.float32), y.astype(np.float32))


def single(X):
    return X.astype(np.float32)


def in_polars(X):
    import polars as pl

    return pl.from_pandas(X)


class Shifted(lm.Ridge):
    def predict(self, X):
        return super().predict(X) + 1


class Bent(lm.Ridge):
    def _decision_function(self, X):
        return abs(super()._decision_function(X) - 3)


READABLE = {
    "least squares": case(lm.LinearRegression(), "array"),
    "no intercept": case(lm.LinearRegression(fit_intercept=False), "numbers"),
    "lasso with a zero": case(lm.Lasso(0.3), "numbers"),
    "two targets": case(lm.Ridge(), "numbers", "targets"),
    "huber": case(lm.HuberRegressor(), "array"),
    "bayesian": case(lm.BayesianRidge(), "array"),
    "sgd": case(lm.SGDRegressor(random_state=0), "array"),
    "sparse coefficients": case(
        lambda X, y: lm.SGDClassifier().fit(X, y).sparsify(), "array", "binary"
    ),
    "svr": case(LinearSVR(random_state=0), "array"),
    "svc": case(LinearSVC(), "array", "names"),
    "ridge classifier": case(lm.RidgeClassifier(), "array", "binary"),
    "poisson": case(lm.PoissonRegressor(), "numbers", "positive"),
    "logistic": case(lm.LogisticRegression(), "numbers", "binary"),
    "multinomial": case(lm.LogisticRegression(), "numbers", "names"),
    "discriminant": case(LinearDiscriminantAnalysis(), "array", "classes"),
    "search": case(GridSearchCV(lm.Ridge(), {"alpha": [1, 9]}, cv=2), "numbers"),
    "one hidden layer": case(mlp(9), "array"),
    "two hidden layers": case(mlp(19, 7), "numbers"),
    "three hidden layers": case(mlp(8, 13, 5), "array", "targets"),
    "wide layers": case(mlp(150, 140, 130), "array"),
    "tanh": case(mlp(8, 6, activation="tanh"), "array"),
    "logistic units": case(mlp(8, 6, activation="logistic"), "array"),
    "identity units": case(mlp(8, 6, activation="identity"), "array"),
    "poisson network": case(mlp(8, 6, loss="poisson"), "array", "positive"),
    "binary network": case(mlp(8, 6, kind=MLPClassifier), "numbers", "binary"),
    "multiclass network": case(mlp(8, 6, kind=MLPClassifier), "numbers", "names"),
    "multilabel network": case(mlp(8, kind=MLPClassifier), "numbers", "labels"),
    "float32": case(in_float32(mlp(8, 6)), "array", then=single),
    "float32 tanh": case(in_float32(mlp(8, 6, activation="tanh")), "array", then=single),
    "float32 weights alone": case(in_float32(mlp(8, 6)), "array"),
    "float32 rows alone": case(mlp(8, 6), "array", then=single),
    "nullable": case(mlp(8, 6), "numbers", then=lambda X: X.convert_dtypes()),
    "polars": case(mlp(8, 6), "numbers", then=in_polars),
    "one-hot linear": case(prepared(lm.Ridge()), "text"),
    "sparse logistic": case(prepared(lm.LogisticRegression(), True), "mixed", "binary"),
    "one-hot network": case(prepared(mlp(12, 6)), "mixed"),
    "sparse network": case(prepared(mlp(12, 6), True), "text"),
    "imputed in the middle": case(make_pipeline(SimpleImputer(), mlp(12, 6))),
    "descending": case(make_pipeline(pre.FunctionTransformer(np.negative), mlp(12, 6)), "array"),
    "periodic": case(make_pipeline(pre.FunctionTransformer(np.cos), mlp(12, 6)), "array"),
    "splines": case(make_pipeline(pre.SplineTransformer(), lm.Ridge()), "numbers"),
    "union": case(
        make_pipeline(make_union(pre.MinMaxScaler(), pre.Binarizer()), mlp(8, 6)), "array"
    ),
    "dropped columns": case(make_pipeline(SelectKBest(f_regression, k=2), mlp(8, 6)), "numbers"),
}

UNREADABLE = {
    "function": case(lambda X, y: lambda rows: np.asarray(rows).sum(axis=1), "array"),
    "overridden": case(Shifted(), "array"),
    "overridden in private": case(Bent(), "array"),
    "components": case(make_pipeline(PCA(2), mlp(8)), "array"),
    "products": case(make_pipeline(pre.PolynomialFeatures(), lm.Ridge()), "array"),
    "transformed target": case(
        TransformedTargetRegressor(lm.Ridge(), func=np.log, inverse_func=np.exp),
        "array",
        "positive",
    ),
    "one against the rest": case(lm.SGDClassifier("log_loss", random_state=0), "array", "classes"),
    "another link": case(lm.SGDClassifier("modified_huber", random_state=0), "array", "binary"),
}
