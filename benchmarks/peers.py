"""Each peer doing our job, and the check that it came to our answer."""

import logging
from functools import partial

import effector
import lightshap
import numpy as np
import pandas as pd
import PyALE
import shap
import xarray as xr
from sklearn.inspection import partial_dependence
from woodelf import WoodelfExplainer

import feffects as fe
from benchmarks.data import Function
from benchmarks.harness import Peer

logging.disable(logging.INFO)


def each(result):
    if isinstance(result, xr.Dataset):
        return [result]
    return [node.to_dataset() for node in result.children.values()]


def points(effect):
    return effect["grid" if "grid" in effect.dims else "level"].values


def column(effect, X):
    name = effect["feature"].item()
    return int(name[1:]) if isinstance(X, np.ndarray) else name


def predictor(model):
    if hasattr(model, "predict_proba"):
        return lambda X: model.predict_proba(X)[:, 1]
    return getattr(model, "predict", model)


def close(ours, theirs, tolerance=1e-4, scale=None):
    error = np.abs(np.asarray(ours) - np.asarray(theirs)).max()
    assert error <= tolerance * (scale or np.abs(np.asarray(theirs)).max()) + 1e-9, (
        f"they differ by {error}"
    )


def scikit_learn(model, X, ours):
    """Brute-force ICE on our grids, and from it the mean, h and H."""
    estimator = model if hasattr(model, "predict") else Function(model)

    def curves(effect):
        feature = column(effect, X)
        options = {"custom_values": {feature: points(effect)}, "kind": "individual"}
        if "level" in effect.dims:
            options["categorical_features"] = [feature]
        ice = partial_dependence(estimator, X, [feature], method="brute", **options)["individual"]
        weights = effect["weight"].values if "level" in effect.dims else None
        weights = weights if weights is not None else np.ones(ice.shape[2])
        spread = (ice - (ice @ weights / weights.sum())[..., None]).var(axis=1)
        return ice.mean(axis=1, dtype=float).T.squeeze(), spread @ weights / weights.sum()

    def check(ours, theirs):
        for effect, (mean, score) in zip(each(ours), theirs, strict=True):
            close(effect["mean"], mean, scale=max(abs(mean).max(), 1))
            if len(points(effect)) <= 30 or "level" in effect.dims:  # No extra points, as H takes.
                close(effect["H"], score, 1e-3, scale=max(score.max(), 1e-6))

    return Peer("scikit-learn", lambda: [curves(effect) for effect in each(ours)], check)


def scikit_learn_2d(model, X, ours):
    features = [int(ours[f"feature_{side}"].item()[1:]) for side in "ab"]
    values = dict(zip(features, (ours["a"].values, ours["b"].values), strict=True))
    run = partial(partial_dependence, model, X, features, custom_values=values, method="brute")
    return Peer("scikit-learn", run, lambda ours, theirs: close(ours["mean"], theirs["average"][0]))


def effector_curves(kind, model, X, ours, tolerance=1e-4, **options):
    """The mean, h and H of each feature. Curves are compared up to their centring."""
    options["nof_instances"] = "all"

    def run():
        explainer, found = getattr(effector, kind)(X, predictor(model), **options), []
        for effect in each(ours):
            feature, at = column(effect, X), points(effect)
            explainer.fit([feature], centering=False)
            mean = explainer.eval(feature, at, centering=False)
            found.append((mean, explainer.eval_heter(feature, at), explainer.heter_score(feature)))
        return found

    def check(ours, theirs):
        scale = max(np.ptp(effect["mean"].values) for effect in each(ours))
        for effect, (mean, _, _) in zip(each(ours), theirs, strict=True):
            # Where the rows are: the two smooth a sparse tail differently.
            weights, gap = effect["weight"].values, effect["mean"].values - mean
            close(weights @ abs(gap - weights @ gap), 0, tolerance, scale)

    return Peer("effector", run, check)


def effector_shapdp(model, X):
    def run():
        explainer = effector.ShapDP(X, predictor(model))
        explainer.fit("all")
        return explainer

    def check(_, theirs):
        """Each draws its own rows and bins them its own way, so compare on effector's rows."""
        background = shap.maskers.Independent(theirs.data).data
        ours = shapley_values(fe.shapdp(model, theirs.data, background=background))
        close((ours - theirs.shap_values).std(), 0, 0.05, ours.std())

    return Peer("effector", run, check)


def effector_regions(model, X, feature):
    def run():
        explainer = effector.PDP(X, predictor(model), nof_instances="all")
        explainer.fit([feature])
        return explainer.find_regions(feature)

    def check(ours, theirs):
        """Our leaves must leave no more heterogeneity than effector's, by our own measure."""
        labels = np.argmax([leaf.rule.contains(X) for leaf in theirs.leaves], axis=0)
        grouped = fe.pdp(model, X, feature, by=labels)
        leaves = ours.isel(region=ours["is_leaf"].values)
        assert leaves["H"].values @ leaves["n"].values <= 1.1 * grouped["H"].values @ np.bincount(
            labels
        )

    return Peer("effector", run, check)


def pyale(model, X, features):
    frame = pd.DataFrame(X).add_prefix("x") if isinstance(X, np.ndarray) else X
    predict = predictor(model)
    estimator = Function(lambda rows: predict(rows.to_numpy())) if frame is not X else model
    names = [features] if isinstance(features, str) else features or list(frame.columns)

    def run():
        return [PyALE.ale(frame, estimator, [name], grid_size=20, plot=False) for name in names]

    def check(_, theirs):
        for name, found in zip(names, theirs, strict=True):
            if len(found) > 10:  # On levels, PyALE averages the two sides of a step otherwise.
                edges = found.index.to_numpy()
                ours = fe.ale(model, X, name, bins=edges, grid=edges, centering=None)["mean"]
                close(ours, found["eff"] - found["eff"].iloc[0], 1e-3)

    return Peer("PyALE", run, check)


def pyale_2d(model, X, a, b):
    frame, predict = pd.DataFrame(X).add_prefix("x"), predictor(model)
    estimator = Function(lambda rows: predict(rows.to_numpy()))

    def check(_, theirs):
        ours = fe.ale2d(model, X, a, b, bins={a: theirs.index, b: theirs.columns})
        close(ours["mean"], theirs, 1e-3)

    return Peer(
        "PyALE", partial(PyALE.ale, frame, estimator, [a, b], grid_size=10, plot=False), check
    )


def shapley_values(result):
    return np.column_stack([effect["shap"] for effect in each(result)])


def _same_values(tolerance):
    return lambda ours, theirs: close(shapley_values(ours), theirs, tolerance)


def shap_trees(model, X, background):
    def run():
        masker = shap.maskers.Independent(background, max_samples=len(background))
        return shap.TreeExplainer(model, masker).shap_values(X, check_additivity=False)

    def check(ours, theirs):
        # shap sends a value that is exactly on a threshold the other way in some trees.
        close(np.median(abs(shapley_values(ours) - theirs)), 0, 1e-3, abs(theirs).max())

    return Peer("shap", run, check)


def woodelf(model, X, background):
    names = [f"f{k}" for k in range(X.shape[1])]
    rows, others = (pd.DataFrame(own.astype(np.float32), columns=names) for own in (X, background))
    run = lambda: WoodelfExplainer(model, others).shap_values(rows, verbose=False)  # noqa: E731
    return Peer("woodelf", run, _same_values(1e-3))


def shap_permutations(model, X, background):
    masker = shap.maskers.Independent(background, max_samples=len(background))
    explainer = shap.PermutationExplainer(predictor(model), masker, seed=0)
    explainer(X[:1], silent=True)  # Compiles its kernels.
    return Peer("shap", lambda: explainer(X, silent=True).values, _same_values(0.05))


def lightshap_any(model, X, background):
    def run():
        options = {"bg_X": background, "verbose": False, "random_state": 0}
        return lightshap.explain_any(predictor(model), X, **options).shap_values

    return Peer("lightshap", run, _same_values(0.05))


def by_prediction(call):
    """Our own call with engine="predict", where no peer does the job."""

    def check(ours, theirs):
        for mine, other in zip(each(ours), each(theirs), strict=True):
            name = "strength" if "strength" in mine else "mean"
            close(mine[name].fillna(0), other[name].fillna(0), 1e-3)

    return Peer('engine="predict"', partial(call, engine="predict"), check)
