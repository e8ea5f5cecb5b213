"""What is raced. Each entry is a section, a description and a function that sets the case up."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import torch
import xarray as xr

import feffects as fe
from benchmarks import peers
from benchmarks.data import Function, diamonds, fitted, mixed, synthetic, trivial, trivial_jacobian
from benchmarks.harness import Case

TREES, OTHERS = "Tree models", "Other models"


def pdp(model, X, features=None, ours_X=None):
    ours = partial(fe.pdp, model, X if ours_X is None else ours_X, features)
    rivals = [peers.scikit_learn(model, X, ours())]
    return Case(ours, rivals)


def pdp_with_effector(model, X, features=None):
    case = pdp(model, X, features)
    case.peers.append(peers.effector_curves("PDP", model, X, case.ours()))
    return case


def pdp_of_effector_alone(model, X):
    ours = partial(fe.pdp, model, X)
    return Case(ours, [peers.effector_curves("PDP", model, X, ours())])


def derpdp(model, X, features=None):
    ours = partial(fe.derpdp, model, X, features)
    return Case(ours, [peers.effector_curves("DerPDP", model, X, ours(), tolerance=1e-3)])


def ale(model, X, features=None):
    rivals = [peers.pyale(model, X, features)]
    if isinstance(X, pd.DataFrame):  # effector takes only arrays.
        return Case(partial(fe.ale, model, X, features), rivals)
    ours = partial(fe.ale, model, X, features, binning="uniform", limits="full")
    return Case(ours, [*rivals, peers.effector_curves("ALE", model, X, ours(), tolerance=0.02)])


def rhale(model, X, features=None, jacobian=None):
    ours = partial(fe.rhale, model, X, features, jacobian=jacobian)
    # Each merges its bins by its own cost, so the curves agree only closely.
    rival = peers.effector_curves("RHALE", model, X, ours(), tolerance=0.03, model_jac=jacobian)
    return Case(ours, [rival])


def shapdp(model, X, n_rows, n_background, *rivals):
    rows, background = X[:n_rows], X[-n_background:]
    ours = partial(fe.shapdp, model, rows, background=background, max_rows=None, individual=True)
    return Case(ours, [rival(model, rows, background) for rival in rivals])


def default_shapdp(model, X):
    return Case(partial(fe.shapdp, model, X), [peers.effector_shapdp(model, X)])


def regions(model, X):
    return Case(partial(fe.regions, model, X, 0), [peers.effector_regions(model, X, 0)])


def pdp2d(model, X, a, b):
    ours = partial(fe.pdp2d, model, X, a, b, grid=30)
    return Case(ours, [peers.scikit_learn_2d(model, X, ours())])


def ale2d(model, X):
    return Case(partial(fe.ale2d, model, X, "x0", "x1"), [peers.pyale_2d(model, X, "x0", "x1")])


def without_peer(function, *arguments):
    ours = partial(function, *arguments)
    return Case(ours, [peers.by_prediction(ours)])


def plain(n_rows, n_columns):
    return Function(trivial), synthetic(n_rows, n_columns)[0]


def hidden(model, X):
    """Inside a function, where it cannot be read."""
    return Function(model.predict), X


def network(method):
    """A torch module as it is for us, and wrapped by hand for the peer."""
    torch.manual_seed(0)
    layers = [torch.nn.Linear(10, 64), torch.nn.Tanh(), torch.nn.Linear(64, 64), torch.nn.Tanh()]
    module, X = torch.nn.Sequential(*layers, torch.nn.Linear(64, 1)), synthetic(10_000, 10)[0]

    def predict(X):
        with torch.no_grad():
            return module(torch.as_tensor(X, dtype=torch.float32)).numpy()[:, 0]

    def jacobian(X):
        rows = torch.as_tensor(X, dtype=torch.float32).requires_grad_()
        return torch.autograd.grad(module(rows).sum(), rows)[0].numpy()

    case = pdp(Function(predict), X) if method is fe.pdp else rhale(predict, X, jacobian=jacobian)
    return Case(partial(method, module, X), case.peers)


def in_polars(learner):
    model, X = fitted(learner, mixed(), pipeline=True)
    return pdp(model, X, ["x0", "x1", "c0", "c1"], ours_X=pl.from_pandas(X))


def gridded():
    values, y = synthetic(100_000, 5)
    X = pd.DataFrame(values).add_prefix("x")
    grid = xr.Dataset({name: (("t", "lat"), X[name].to_numpy().reshape(500, 200)) for name in X})
    return pdp(*fitted("MLP", (X, y)), "x0", ours_X=grid)


def many_levels():
    model, X = in_pipeline("linear", mixed(2000, 500))
    return pdp(model, X.groupby("shop").head(1), "shop")


def few_values():
    X, y = synthetic(200_000, 5)
    return pdp(*fitted("MLP", (np.round(2 * X), y)))


def on_diamonds(learner):
    return fitted(learner, diamonds())


def on_synthetic(learner, n_rows, n_columns):
    return fitted(learner, synthetic(n_rows, n_columns))


def in_pipeline(learner, data):
    return fitted(learner, data, pipeline=True)


FOUR = ["x0", "x1", "c0", "c1"]
MLP = partial(on_synthetic, "MLP")
XGBOOST = partial(on_diamonds, "XGBoost")

CASES = {
    TREES: {
        "`pdp`, XGBoost": lambda: pdp(*XGBOOST()),
        "`pdp`, LightGBM": lambda: pdp(*on_diamonds("LightGBM")),
        "`pdp`, HistGradientBoosting": lambda: pdp(*on_diamonds("HistGradientBoosting")),
        "`pdp`, LightGBM in a one-hot Pipeline": lambda: pdp(
            *in_pipeline("LightGBM", diamonds(True))
        ),
        "`pdp`, HistGradientBoosting in a one-hot Pipeline": lambda: pdp(
            *in_pipeline("HistGradientBoosting", diamonds(True))
        ),
        "`pdp`, CatBoost": lambda: pdp(*on_diamonds("CatBoost")),
        "`pdp`, random forest": lambda: pdp(*on_diamonds("random forest")),
        "`pdp`, LightGBM, 5 classes": lambda: pdp(*on_diamonds("LightGBM, 5 classes")),
        "`pdp`, XGBoost, one feature": lambda: pdp(*XGBOOST(), "x0"),
        "`pdp`, LightGBM, 200 x 5": lambda: pdp(*on_synthetic("LightGBM", 200, 5)),
        "`pdp`, XGBoost, 1,000 x 200": lambda: pdp(*on_synthetic("XGBoost", 1000, 200)),
        "`pdp`, XGBoost, 1,000,000 x 5, one feature": lambda: pdp(
            *on_synthetic("XGBoost", 1_000_000, 5), "x0"
        ),
        "`pdp`, LightGBM Pipeline, 2,000 rows, a 500-level category": lambda: pdp(
            *in_pipeline("LightGBM", mixed(2000, 500)), "shop"
        ),
        "`pdp`, LightGBM Pipeline, polars, 4 of 30 mixed columns": lambda: in_polars("LightGBM"),
        "`derpdp`, XGBoost": lambda: without_peer(fe.derpdp, *XGBOOST()),
        "`ale`, XGBoost": lambda: ale(*XGBOOST()),
        "`ale`, LightGBM": lambda: ale(*on_diamonds("LightGBM")),
        "`rhale`, LightGBM": lambda: without_peer(fe.rhale, *on_diamonds("LightGBM")),
        "`shapdp`, XGBoost, 1,000 rows x 100 background": lambda: shapdp(
            *XGBOOST(), 1000, 100, peers.woodelf, peers.shap_trees
        ),
        "`shapdp`, XGBoost, 10,000 x 10,000": lambda: shapdp(
            *XGBOOST(), 10_000, 10_000, peers.woodelf
        ),
        "`shapdp`, random forest, 1,000 x 100": lambda: shapdp(
            *on_diamonds("random forest"), 1000, 100, peers.shap_trees
        ),
        "`shapdp`, XGBoost classifier's probability, defaults": lambda: default_shapdp(
            *on_diamonds("XGBoost classifier")
        ),
        "`regions`, XGBoost": lambda: regions(*XGBOOST()),
        "`pdp2d`, XGBoost": lambda: pdp2d(*XGBOOST(), 0, 4),
        "`ale2d`, LightGBM, 10,000 x 5": lambda: ale2d(*on_synthetic("LightGBM", 10_000, 5)),
        "`interactions`, XGBoost": lambda: without_peer(fe.interactions, *XGBOOST()),
    },
    OTHERS: {
        "`pdp`, MLP, 10,000 x 10, beside effector": lambda: pdp_of_effector_alone(*MLP(10_000, 10)),
        "`pdp`, MLP, 10,000 x 10": lambda: pdp(*MLP(10_000, 10)),
        "`pdp`, MLP, 200 x 5": lambda: pdp_with_effector(*MLP(200, 5)),
        "`pdp`, MLP, 200 x 200": lambda: pdp_with_effector(*MLP(200, 200)),
        "`pdp`, MLP, xarray, 100,000 x 5, one feature": gridded,
        "`pdp`, MLP, 200,000 x 5, five values a column": few_values,
        "`pdp`, MLP inside a function, 10,000 x 10": lambda: pdp_with_effector(
            *hidden(*MLP(10_000, 10))
        ),
        "`pdp`, torch, 10,000 x 10": lambda: network(fe.pdp),
        "`pdp`, function, 200 x 5, one feature": lambda: pdp_with_effector(*plain(200, 5), "x0"),
        "`pdp`, function, 10,000 x 5": lambda: pdp_with_effector(*plain(10_000, 5)),
        "`pdp`, function, 10,000 x 200, one feature": lambda: pdp(*plain(10_000, 200), "x0"),
        "`pdp`, function, 1,000,000 x 5, one feature": lambda: pdp(*plain(1_000_000, 5), "x0"),
        "`pdp`, linear Pipeline, 4 of 30 mixed columns": lambda: pdp(
            *in_pipeline("linear", mixed()), FOUR
        ),
        "`pdp`, the same in polars": lambda: in_polars("linear"),
        "`pdp`, linear Pipeline, 500 rows, a 500-level category": many_levels,
        "`derpdp`, MLP, 10,000 x 10": lambda: derpdp(*MLP(10_000, 10)),
        "`derpdp`, MLP inside a function, 10,000 x 10": lambda: derpdp(*hidden(*MLP(10_000, 10))),
        "`ale`, function, 1,000,000 x 10": lambda: ale(*plain(1_000_000, 10)),
        "`ale`, function, 200 x 5": lambda: ale(*plain(200, 5)),
        "`ale`, MLP, 10,000 x 10": lambda: ale(*MLP(10_000, 10)),
        "`ale`, MLP inside a function, 10,000 x 10": lambda: ale(*hidden(*MLP(10_000, 10))),
        "`ale`, MLP, 10,000 x 200": lambda: ale(*MLP(10_000, 200)),
        "`ale`, linear Pipeline, 2 of 30 mixed columns": lambda: ale(
            *in_pipeline("linear", mixed()), FOUR[:2]
        ),
        "`rhale`, function and Jacobian, 1,000,000 x 10": lambda: rhale(
            *plain(1_000_000, 10), jacobian=trivial_jacobian
        ),
        "`rhale`, MLP, 10,000 x 10": lambda: rhale(*MLP(10_000, 10)),
        "`rhale`, torch, 10,000 x 10": lambda: network(fe.rhale),
        "`shapdp`, MLP, 200 x 10": lambda: shapdp(
            *MLP(10_000, 10), 200, 100, peers.shap_permutations, peers.lightshap_any
        ),
        "`shapdp`, MLP, 200 x 5, exact": lambda: shapdp(
            *MLP(10_000, 5), 200, 100, peers.lightshap_any
        ),
        "`regions`, MLP, 10,000 x 10": lambda: regions(*MLP(10_000, 10)),
        "`pdp2d`, MLP, 2,000 x 10": lambda: pdp2d(*MLP(2000, 10), 0, 1),
        "`ale2d`, MLP, 10,000 x 10": lambda: ale2d(*MLP(10_000, 10)),
    },
}
