"""Small fitted tree models of every kind, each as a cached function that returns (model, X).

The tree engine can read those in READABLE and must refuse those in UNREADABLE.
"""

import warnings
from functools import cache, partial

import catboost as cb
import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from sklearn import ensemble, tree
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer as by_column
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline, make_union

ROWS = 200


def table(kind="numbers"):
    """Columns a, b, k (codes 0 to 5) and z (mostly 0), and for "mixed" and "text", c and o."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "a": rng.normal(size=ROWS),
            "b": rng.uniform(-2, 2, ROWS).round(1),
            "k": rng.integers(0, 6, ROWS),
            "z": rng.choice([0, 0, 0, -1.5, 1, 2], ROWS),
        }
    )
    colours = rng.choice(["red", "green", "blue", "grey"], ROWS, p=[0.4, 0.3, 0.27, 0.03])
    X["c"] = pd.Categorical(colours, ["unused", "red", "green", "blue", "grey"])
    X["o"] = pd.Categorical(rng.choice([30, 10, 20], ROWS), [30, 10, 20], ordered=True)
    if kind not in ("numbers", "array"):
        X.loc[::9, "a"] = np.nan
        X.loc[::13, "c"] = np.nan
    if kind == "text":
        X["c"] = X["c"].astype(object)
    if kind in ("mixed", "text"):
        return X
    return X.iloc[:, :4].to_numpy() if kind == "array" else X.iloc[:, :4]


def target(kind="real"):
    X = table("mixed")
    a, c, o = X["a"].fillna(1.5), X["c"].cat.codes, X["o"].cat.codes
    y = (a + a * X["b"] / 2 + X["k"] % 2 * 2 + (X["z"] == 0) + c % 2 * 2 + o / 2).to_numpy()
    binary, classes = (y > np.median(y)) * 1, np.digitize(y, np.quantile(y, [0.3, 0.7]))
    return {
        "real": y,
        "positive": np.exp(y / 3),
        "share": 1 / (1 + np.exp(3 - y)),
        "binary": binary,
        "classes": classes,
        "names": np.array(["low", "mid", "top"])[classes],
        "targets": np.c_[y, X["b"] ** 2],
        "labels": np.c_[binary, X["b"] > 0],
        "class targets": np.c_[binary, classes],
    }[kind]


def case(build, X="holes", y="real", then=None, **options):
    """`build` is an estimator or a function of (X, y); `then` changes the table after fitting."""

    @cache
    def fitted():
        data = table(X)
        with warnings.catch_warnings(action="ignore"):
            model = getattr(build, "fit", build)(data, target(y), **options)
        return model, then(data) if then else data

    return fitted


def noise(X):
    """A validation set on which boosting soon stops improving."""
    return [(X, np.random.default_rng(1).normal(3, 1, ROWS) + target() / 5)]


def xgb_booster(X, y, **params):
    data = xgb.DMatrix(X, y, enable_categorical=True)
    return xgb.train({"max_depth": 3, "nthread": 1, **params}, data, 6)


def xgb_stopped(X, y):
    return XGB(n_estimators=40, early_stopping_rounds=3).fit(X, y, eval_set=noise(X), verbose=0)


def lgb_booster(X, y, **params):
    return lgb.train({**LIGHT, **params}, lgb.Dataset(X, y))


def lgb_stopped(X, y):
    params, valid = {**LIGHT, "n_estimators": 40}, lgb.Dataset(*noise(X)[0])
    stop = [lgb.early_stopping(3, verbose=False)]
    data = lgb.Dataset(X, y)
    return lgb.train(params, data, valid_sets=[valid], callbacks=stop, keep_training_booster=True)


def squared_error(y, raw):
    return raw - y, np.ones_like(raw)


def shuffled(X):
    return X.iloc[:, ::-1]


def recategorised(X):
    return X.assign(c=X["c"].cat.reorder_categories(["grey", "blue", "unused", "red", "green"]))


def patched(X, y):
    model = Forest().fit(X, y)
    model.predict = partial(np.mean, axis=1)
    return model


class Doubled(ensemble.RandomForestRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


class DoubledXGB(xgb.XGBRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


class DoubledLGB(lgb.LGBMRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


class Described(ensemble.RandomForestRegressor):
    def describe(self):
        return "a subclass that predicts as its parent does"


class Centred(pre.StandardScaler):
    def transform(self, X):
        return np.asarray(X) - np.asarray(X).mean(axis=1, keepdims=True)


SMALL = {"n_estimators": 6, "max_depth": 3, "random_state": 0}
LIGHT = {"n_estimators": 6, "num_leaves": 8, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}
LIGHT |= {"min_data_per_group": 5, "cat_smooth": 1, "learning_rate": 0.3}
CAT = {"iterations": 6, "depth": 3, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
BAGGED = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
Forest = partial(ensemble.RandomForestRegressor, 4, random_state=0)
ForestC = partial(ensemble.RandomForestClassifier, 4, random_state=0)
GB = partial(ensemble.GradientBoostingRegressor, **SMALL)
GBC = partial(ensemble.GradientBoostingClassifier, **SMALL)
HIST = {"max_iter": 6, "max_leaf_nodes": 8, "min_samples_leaf": 5, "random_state": 0}
Hist = partial(ensemble.HistGradientBoostingRegressor, **HIST)
HistC = partial(ensemble.HistGradientBoostingClassifier, **HIST)
XGB = partial(xgb.XGBRegressor, **SMALL, n_jobs=1, enable_categorical=True)
XGBC = partial(xgb.XGBClassifier, **SMALL, n_jobs=1, enable_categorical=True)
LGB, LGBC = partial(lgb.LGBMRegressor, **LIGHT), partial(lgb.LGBMClassifier, **LIGHT)
Cat, CatC = partial(cb.CatBoostRegressor, **CAT), partial(cb.CatBoostClassifier, **CAT)
OneHot = partial(pre.OneHotEncoder, handle_unknown="ignore")
Ordinal = partial(pre.OrdinalEncoder, handle_unknown="use_encoded_value", unknown_value=-1)


def encoded(encoder, final, columns=("c", "k"), **options):
    steps = by_column((encoder, list(columns)), **{"remainder": "passthrough", **options})
    return make_pipeline(steps, final)


def imputed(final):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), pre.StandardScaler())
    levels = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHot(sparse_output=False))
    steps = by_column((numbers, ["b", "a"]), (levels, ["c", "k"]), ("drop", ["z"]))
    return make_pipeline(steps, final)


READABLE = {
    "tree": case(tree.DecisionTreeRegressor(random_state=0)),
    "tree one leaf": case(tree.DecisionTreeRegressor(min_samples_split=999)),
    "tree best first": case(tree.DecisionTreeClassifier(max_leaf_nodes=9), y="names"),
    "forest": case(Forest()),
    "forest array": case(Forest(), "array"),
    "forest binary": case(ForestC(), y="binary"),
    "forest classes": case(ForestC(), y="names"),
    "forest targets": case(Forest(), y="targets"),
    "forest class targets": case(ForestC(), y="class targets"),
    "forest subclass": case(Described(4, random_state=0)),
    "extra trees": case(ensemble.ExtraTreesRegressor(4, random_state=0)),
    "gb": case(GB(), "numbers"),
    "gb zero init": case(GB(init="zero", loss="huber"), "numbers"),
    "gb stopped": case(GB(n_estimators=60, n_iter_no_change=1, tol=0.2), "numbers"),
    "gb binary": case(GBC(), "numbers", "binary"),
    "gb exponential": case(GBC(loss="exponential"), "numbers", "binary"),
    "gb classes": case(GBC(), "numbers", "names"),
    "hist": case(Hist()),
    "hist categories": case(Hist(), "mixed"),
    "hist codes": case(Hist(categorical_features=["k"])),
    "hist shuffled": case(Hist(), "mixed", then=shuffled),
    "hist text": case(Hist(categorical_features=["c"]), "text"),
    "hist poisson": case(Hist(loss="poisson"), y="positive"),
    "hist stopped": case(Hist(max_iter=40, early_stopping=True, n_iter_no_change=1, tol=0.1)),
    "hist binary": case(HistC(), "mixed", "binary"),
    "hist classes": case(HistC(), "mixed", "names"),
    "xgb": case(XGB()),
    "xgb array": case(XGB(), "array"),
    "xgb categories": case(XGB(max_cat_to_onehot=1), "mixed"),
    "xgb one-hot splits": case(XGB(max_cat_to_onehot=9), "mixed"),
    "xgb recategorised": case(XGB(), "mixed", then=recategorised),
    "xgb codes": case(XGB(feature_types=["q", "q", "c", "q"]), "array"),
    "xgb missing zero": case(XGB(missing=0)),
    "xgb pruned": case(XGB(tree_method="exact", enable_categorical=False, gamma=8, max_depth=5)),
    "xgb one leaf": case(XGB(gamma=1e9)),
    "xgb dart": case(XGB(booster="dart", rate_drop=0.5)),
    "xgb forest": case(XGBC(num_parallel_tree=2, subsample=0.7), y="classes"),
    "xgb stopped": case(xgb_stopped),
    "xgb stopped booster": case(lambda X, y: xgb_stopped(X, y).get_booster()),
    "xgb targets": case(XGB(), y="targets"),
    "xgb vector leaves": case(XGB(multi_strategy="multi_output_tree"), y="targets"),
    "xgb quantiles": case(XGB(objective="reg:quantileerror", quantile_alpha=[0.45, 0.5, 0.55])),
    "xgb custom": case(XGB(objective=squared_error)),
    "xgb logistic": case(XGB(objective="reg:logistic"), y="share"),
    "xgb binary": case(XGBC(base_score=0.3), "mixed", "binary"),
    "xgb logitraw": case(XGBC(objective="binary:logitraw", base_score=0.3), y="binary"),
    "xgb hinge": case(partial(xgb_booster, objective="binary:hinge"), y="binary"),
    "xgb labels": case(XGBC(), y="labels"),
    "xgb classes": case(XGBC(), "mixed", "classes"),
    "xgb softmax": case(partial(xgb_booster, objective="multi:softmax", num_class=3), y="classes"),
    **{
        f"xgb {name}": case(XGB(objective=name), y="positive")
        for name in ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox")
    },
    "lgb": case(LGB()),
    "lgb array": case(LGB(), "array"),
    "lgb categories": case(LGB(), "mixed"),
    "lgb recategorised": case(LGB(), "mixed", then=recategorised),
    "lgb codes": case(LGB(), categorical_feature=["k"]),
    "lgb zero as missing": case(LGB(zero_as_missing=True)),
    "lgb no missing": case(LGB(use_missing=False)),
    "lgb one leaf": case(LGB(min_child_samples=150)),
    "lgb dart": case(LGB(boosting_type="dart", drop_rate=0.5, skip_drop=0)),
    "lgb rf": case(LGB(**BAGGED)),
    "lgb rf classes": case(LGBC(**BAGGED), y="names"),
    "lgb stopped": case(lgb_stopped),
    "lgb sqrt": case(LGB(reg_sqrt=True)),
    "lgb custom": case(LGB(objective=squared_error)),
    "lgb binary": case(LGBC(), "mixed", "binary"),
    "lgb sigmoid": case(partial(lgb_booster, objective="binary", sigmoid=0.7), y="binary"),
    "lgb classes": case(LGBC(), "mixed", "names"),
    "lgb one versus all": case(LGBC(objective="multiclassova"), y="classes"),
    **{
        f"lgb {name}": case(LGB(objective=name), y="share")
        for name in ("poisson", "tweedie", "quantile", "cross_entropy", "cross_entropy_lambda")
    },
    "cat": case(Cat()),
    "cat array": case(Cat(), "array"),
    "cat shuffled": case(Cat(), then=lambda X: shuffled(X).assign(extra=X["b"] ** 2)),
    "cat nan max": case(Cat(nan_mode="Max")),
    "cat depthwise": case(Cat(grow_policy="Depthwise")),
    "cat lossguide classes": case(CatC(grow_policy="Lossguide"), y="names"),
    "cat poisson": case(Cat(loss_function="Poisson"), y="positive"),
    "cat targets": case(Cat(loss_function="MultiRMSE"), y="targets"),
    "cat binary": case(CatC(), y="binary"),
    "cat classes": case(CatC(), y="names"),
    "cat one versus all": case(CatC(loss_function="MultiClassOneVsAll"), y="classes"),
    "cat labels": case(CatC(loss_function="MultiLogloss"), y="labels"),
    "pipeline one-hot": case(encoded(OneHot(), Hist(), sparse_threshold=0), "text"),
    "pipeline infrequent": case(encoded(OneHot(drop="first", min_frequency=12), LGB()), "text"),
    "pipeline sparse xgb": case(encoded(OneHot(), XGB(), sparse_threshold=1), "text"),
    "pipeline sparse lgb": case(encoded(OneHot(), LGBC(), sparse_threshold=1), "text", "binary"),
    "pipeline ordinal": case(encoded(Ordinal(), Hist(categorical_features=[0])), "text"),
    "pipeline target": case(encoded(pre.TargetEncoder(), ForestC()), "text", "names"),
    "pipeline imputed": case(imputed(GBC()), "text", "binary"),
    "pipeline pandas": case(imputed(Cat()).set_output(transform="pandas"), "text"),
    "pipeline shuffled": case(imputed(XGB()), "text", then=lambda X: shuffled(X).assign(extra=1)),
    "pipeline native": case(
        encoded(pre.RobustScaler(), LGB(), ["b"]).set_output(transform="pandas"), "mixed"
    ),
    "pipeline splines": case(
        encoded(pre.SplineTransformer(handle_missing="zeros"), XGB(), ["b", "z"])
    ),
    "pipeline bins": case(make_pipeline(pre.KBinsDiscretizer(4), Forest()), "array"),
    "pipeline selector": case(make_pipeline(SelectKBest(f_regression, k=2), GB()), "numbers"),
    "pipeline union": case(
        make_pipeline(make_union(pre.MinMaxScaler(), pre.FunctionTransformer(np.sin)), XGB())
    ),
    "pipeline nested": case(
        make_pipeline(make_pipeline(SimpleImputer()), "passthrough", make_pipeline(LGB()))
    ),
    "search": case(GridSearchCV(imputed(XGB()), {"xgbregressor__max_depth": [2]}, cv=2), "text"),
    "frozen": case(lambda X, y: FrozenEstimator(LGBC().fit(X, y)), y="binary"),
}
if "categorical_features" in Forest().get_params():
    READABLE |= {
        "tree categories": case(tree.DecisionTreeRegressor(categorical_features=["c"]), "text"),
        "forest categories": case(ForestC(categorical_features=["k", "c"]), "mixed", "binary"),
        "extra trees categories": case(
            ensemble.ExtraTreesRegressor(4, categorical_features=["k", "c"]), "mixed"
        ),
    }

UNREADABLE = {
    "neighbours": case(KNeighborsRegressor(), "numbers"),
    "forest override": case(Doubled(4)),
    "forest patched": case(patched, "numbers"),
    "gb custom init": case(GB(init=LinearRegression()), "numbers"),
    "xgb override": case(DoubledXGB(**SMALL, n_jobs=1)),
    "xgb linear": case(xgb.XGBRegressor(booster="gblinear", n_estimators=3, n_jobs=1)),
    "lgb override": case(DoubledLGB(**LIGHT)),
    "lgb linear leaves": case(LGB(linear_tree=True)),
    "lgb early exit": case(LGBC(pred_early_stop=True), y="binary"),
    "lgb two margins": case(LGBC(objective="multiclass", num_class=2), y="binary"),
    "cat two margins": case(CatC(loss_function="MultiClass"), y="binary"),
    "cat statistics": case(Cat(cat_features=["k"])),
    "cat uncertainty": case(Cat(loss_function="RMSEWithUncertainty")),
    "pipeline pca": case(make_pipeline(PCA(3), Forest()), "numbers"),
    "pipeline partly pca": case(encoded(PCA(1), Forest(), ["b", "z"])),
    "pipeline normalizer": case(make_pipeline(pre.Normalizer(), XGB()), "numbers"),
    "pipeline function": case(make_pipeline(pre.FunctionTransformer(shuffled), LGB())),
    "pipeline step override": case(make_pipeline(Centred(), Forest()), "numbers"),
}
