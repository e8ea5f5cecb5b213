"""XGBoost's Booster and its scikit-learn wrappers."""

import json
from collections.abc import Hashable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from feffects.models.libraries import links, tables, ubjson
from feffects.models.libraries.assembly import (
    OTHER_COLUMNS,
    TWO_MARGINS,
    CategorySplits,
    assemble,
    owners,
    starts,
)
from feffects.models.libraries.base import Adapter, Predictor, overridden, require_stock, unfitted
from feffects.models.replica import Unreadable
from feffects.models.trees.forest import Forest

LINKS = {
    objective: link
    for link, objectives in {
        links.IDENTITY: "reg:squarederror reg:squaredlogerror reg:pseudohubererror "
        "reg:absoluteerror reg:quantileerror binary:hinge rank:pairwise rank:ndcg rank:map",
        links.LOGIT: "binary:logistic binary:logitraw reg:logistic",
        links.LOG: "count:poisson reg:gamma reg:tweedie",
        links.Link("log hazard ratio", np.exp): "survival:cox",
        links.Link("log time", np.exp): "survival:aft",
        links.SOFTMAX: "multi:softprob multi:softmax",
    }.items()
    for objective in objectives.split()
}
# Their own predictions are labels or margins, so the response is worked out from the margin.
FROM_MARGIN = ("binary:hinge", "binary:logitraw", "multi:softmax")


def adapt(model: Any) -> Adapter:
    wrapped = hasattr(model, "get_booster")
    if wrapped and not model.__sklearn_is_fitted__():
        raise unfitted(model)
    try:
        return XGBoost(model, wrapped)
    except ValueError as error:  # an empty Booster cannot describe itself
        raise unfitted(model, "Train it with xgboost.train, or load a saved model.") from error


class XGBoost(Adapter):
    def __init__(self, model: Any, wrapped: bool) -> None:
        super().__init__(model)
        self.booster = model.get_booster() if wrapped else model
        learner = json.loads(self.booster.save_config())["learner"]
        self.objective = learner["objective"]["name"]
        self.linear = learner["gradient_booster"]["name"] == "gblinear"
        self.n_classes = int(learner["learner_model_param"]["num_class"])
        self.n_targets = int(learner["learner_model_param"]["num_target"])
        self.missing = model.missing if wrapped and model.missing is not None else np.nan
        # A wrapper stops at the best round; a Booster does not. Zero stands for all.
        best = self.booster.attr("best_iteration") if wrapped and not self.linear else None
        self.rounds = 0 if best is None else int(best) + 1

    def response(self) -> Predictor:
        if overridden(self.model, "xgboost"):
            return super().response()
        if self.objective == "binary:hinge":
            return Predictor(self._margin, "decision function", self._classes())
        call = self._from_margin if self.objective in FROM_MARGIN else self._predict
        return Predictor(
            call, "probability" if self._classifies() else "prediction", self._classes()
        )

    def link(self) -> Predictor:
        quantity = LINKS.get(self.objective, links.IDENTITY).quantity
        return Predictor(self._margin, quantity, self._classes())

    def categorical(self, names: Sequence[Hashable]) -> set[int]:
        types = self.booster.feature_types or ()
        return {j for j, kind in enumerate(types[: len(names)]) if kind == "c"}

    def reading_cost(self) -> float | None:
        return None if self.linear else 800.0

    def forest(self, names: Sequence[Hashable], link: bool) -> Forest:
        require_stock(self.model, "xgboost")
        require_stock(self.booster, "xgboost")
        if self.linear:
            raise Unreadable("a gblinear booster has no trees")
        if self.objective not in LINKS:
            raise Unreadable(f"unknown XGBoost objective {self.objective}")
        if self.n_classes == 2:
            raise Unreadable(TWO_MARGINS)
        if len(names) != self.booster.num_features():
            raise Unreadable(OTHER_COLUMNS)
        saved, _ = ubjson.parse(self.booster.save_raw("ubj"))
        learner = saved["learner"]
        booster = learner["gradient_booster"]
        model = booster.get("gbtree", booster)["model"]
        count = model["iteration_indptr"][self.rounds or -1]
        if not count:
            raise Unreadable("the model has no trees")
        weights = booster.get("weight_drop", model.get("weight_drop", np.ones(count)))
        codebooks = {
            j: _codebook(entry)
            for j, entry in enumerate(model.get("cats", {}).get("enc", ()))
            if len(entry["values"])
        }
        if codebooks and self.missing >= 0:
            raise Unreadable(f"missing={self.missing} may also be the code of a category")
        inverse_link = LINKS[self.objective].inverse
        if self.objective == "reg:quantileerror" and self.n_targets > 1:
            inverse_link = np.sort if saved["version"] >= [3, 4] else None
        return assemble(
            **_nodes(model["trees"], np.asarray(weights[:count])),
            output=model["tree_info"][:count],
            base=self._base(learner["learner_model_param"]["base_score"]),
            inverse_link=None if link else inverse_link,
            encode=partial(_encode, codebooks, self.missing),
            source=np.arange(len(names)),
        )

    def _classifies(self) -> bool:
        return self.objective.startswith(("binary:", "multi:")) or hasattr(self.model, "classes_")

    def _classes(self) -> Sequence[Hashable] | None:
        if not self._classifies() or self.n_targets > 1:
            return None
        return getattr(self.model, "classes_", range(max(self.n_classes, 2)))

    def _predict(self, table: Any, margin: bool = False) -> np.ndarray:
        table = tables.categories_in_pandas(table)  # XGBoost refuses polars' Categorical
        if self.linear:
            from xgboost import DMatrix

            return self.booster.predict(DMatrix(table, missing=self.missing), output_margin=margin)
        kind = "margin" if margin else "value"
        return self.booster.inplace_predict(
            table, iteration_range=(0, self.rounds), predict_type=kind, missing=self.missing
        )

    def _margin(self, table: Any) -> np.ndarray:
        return self._predict(table, margin=True)

    def _from_margin(self, table: Any) -> np.ndarray:
        return (links.softmax if self.n_classes else links.sigmoid)(self._margin(table))

    def _base(self, text: str) -> np.ndarray:
        score = np.array(text.strip("[]").split(","), np.float32).astype(np.float64)
        if self.objective.endswith(":logistic"):
            score = np.log(score / (1 - score))
        elif LINKS[self.objective].inverse is np.exp:
            score = np.log(score)
        return np.broadcast_to(score, max(self.n_classes, self.n_targets))


def _nodes(trees: ubjson.Trees, weights: np.ndarray) -> dict[str, Any]:
    """The node arrays of the first trees, one for each weight."""
    joined, lengths = (partial(get, trees=len(weights)) for get in (trees.joined, trees.lengths))
    sizes = lengths("left_children")
    tree, roots = owners(sizes), starts(sizes)
    left, right = joined("left_children"), joined("right_children")
    condition, leaf = joined("split_conditions"), left < 0
    width = int(trees.first["tree_param"]["size_leaf_vector"])
    if width <= 1:
        value = np.where(leaf, condition, 0)[:, None]
    elif "leaf_weights" in trees.keys:  # a leaf's right child is its row of these
        rows = starts(lengths("leaf_weights") // width)[tree] + right
        value = joined("leaf_weights").reshape(-1, width)[rows * leaf] * leaf[:, None]
    else:
        raise Unreadable("vector leaves are read from XGBoost 3.2 on")
    nodes = {
        "left": left,
        "right": right,
        "column": joined("split_indices"),
        "threshold": np.nextafter(condition.astype(np.float64), -np.inf),  # from < to <=
        "missing_left": joined("default_left"),
        "value": value * weights[tree, None],
    }
    categorical = joined("categories_nodes") + np.repeat(roots, lengths("categories_nodes"))
    deleted = nodes["column"] == np.iinfo(np.int32).max
    if deleted.any():  # pruning leaves them in place, out of reach
        before = np.cumsum(deleted) - deleted
        for child in (left, right):
            child -= (before[roots[tree] + child] - before[roots][tree]) * ~leaf
        nodes = {name: array[~deleted] for name, array in nodes.items()}
        sizes, categorical = np.bincount(tree[~deleted]), categorical - before[categorical]
    listings = owners(joined("categories_sizes")), joined("categories")
    splits = CategorySplits(categorical, *listings, listed_left=False)
    return {"sizes": sizes, "splits": splits, **nodes}


def _codebook(entry: dict[str, np.ndarray]) -> tables.Codebook:
    if "offsets" not in entry:
        return tables.Codebook(entry["values"].tolist())
    text = entry["values"].tobytes()
    try:
        return tables.Codebook(text[a:b].decode() for a, b in pairwise(entry["offsets"].tolist()))
    except UnicodeDecodeError:  # some versions count characters where they mean bytes
        raise Unreadable("XGBoost cut its non-ASCII category names short") from None


def _encode(codebooks: dict[int, tables.Codebook], missing: float, table: Any) -> np.ndarray:
    columns = tables.columns(table, absent=np.nan)
    for j, values in enumerate(columns):
        if isinstance(values, pd.Categorical):
            codebook = codebooks.get(j) or tables.Codebook(values.categories.tolist())
            if not codebook.code.keys() >= set(values.categories.tolist()):
                raise Unreadable("X has a category that XGBoost did not record in training")
            columns[j] = codebook(values)
    matrix = tables.stack(columns, np.float32)
    if not np.isnan(missing):
        matrix[matrix == np.float32(missing)] = np.nan
    return matrix
