"""CatBoost's models."""

import json
from collections.abc import Hashable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from feffects.models.libraries import links, tables
from feffects.models.libraries.assembly import OTHER_COLUMNS, TWO_MARGINS, assemble, owners, starts
from feffects.models.libraries.base import (
    Adapter,
    Predictor,
    locate,
    overridden,
    require_stock,
    unfitted,
)
from feffects.models.replica import Unreadable
from feffects.models.trees.forest import Forest

MULTILABEL = "MultiLogloss MultiCrossEntropy"
LINKS = {
    loss: link
    for link, losses in {
        links.IDENTITY: "RMSE MAE MAPE Quantile MultiQuantile Expectile Huber Lq LogCosh MultiRMSE "
        "MultiRMSEWithMissingValues LogLinQuantile Cox SurvivalAft YetiRank YetiRankPairwise "
        "PairLogit PairLogitPairwise QueryRMSE QuerySoftMax LambdaMart",
        links.LOGIT: f"Logloss CrossEntropy MultiClassOneVsAll {MULTILABEL}",
        links.LOG: "Poisson Tweedie",
        links.SOFTMAX: "MultiClass",
    }.items()
    for loss in losses.split()
}


def adapt(model: Any) -> Adapter:
    if not model.is_fitted():
        raise unfitted(model)
    return CatBoost(model)


class CatBoost(Adapter):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.loss = (model._object._get_loss_function_name() or "").partition(":")[0]
        self.own_link = LINKS.get(self.loss)
        self.classifies = hasattr(model, "predict_proba") or self.own_link in (
            links.LOGIT,
            links.SOFTMAX,
        )

    def response(self) -> Predictor:
        if overridden(self.model, "catboost"):
            method = getattr(self.model, "predict_proba", self.model.predict)
        elif self.classifies:
            method = partial(self.model.predict, prediction_type="Probability")
        elif self.own_link is links.LOG:
            method = partial(self.model.predict, prediction_type="Exponent")
        else:
            method = self.model.predict
        quantity = "probability" if self.classifies else "prediction"
        return Predictor(partial(_call, method), quantity, self._classes())

    def link(self) -> Predictor:
        from catboost import CatBoost

        raw = partial(CatBoost.predict, self.model, prediction_type="RawFormulaVal")
        quantity = (self.own_link or links.IDENTITY).quantity
        return Predictor(partial(_call, raw), quantity, self._classes())

    def categorical(self, names: Sequence[Hashable]) -> set[int]:
        positions = self._positions(self.model.get_cat_feature_indices(), names)
        return {j for j in positions if j < len(names)}

    def walking_cost(self) -> float:
        return 8

    def reading_cost(self) -> float | None:
        return None if self._has_statistics() else 100_000.0

    def forest(self, names: Sequence[Hashable], link: bool) -> Forest:
        require_stock(self.model, "catboost")
        if self._has_statistics():
            raise Unreadable("CatBoost's statistics of categories and text mix features")
        if self.own_link is None:
            raise Unreadable(f"unknown CatBoost loss {self.loss}")
        if self.loss.startswith("MultiClass") and len(self.model.classes_) == 2:
            raise Unreadable(TWO_MARGINS)
        with TemporaryDirectory() as folder:  # the export goes only to a file
            path = Path(folder, "model.json")
            self.model.save_model(str(path), format="json")
            saved = json.loads(path.read_bytes())
        scale, bias = saved["scale_and_bias"]
        symmetric = "oblivious_trees" in saved
        nodes = _symmetric(saved["oblivious_trees"]) if symmetric else _nested(saved["trees"])
        if (nodes["left"] < 0).all():
            raise Unreadable("the model has no splits")
        if len(self.model.classes_) > 2 and len(self.model.classes_) != nodes["value"].shape[1]:
            raise Unreadable("some classes were absent in training")
        features = saved["features_info"]["float_features"]
        nan_left = np.array([feature["nan_value_treatment"] != "AsTrue" for feature in features])
        # X need not have the columns that no tree uses.
        feature = nodes.pop("feature")
        used = np.unique(feature[nodes["left"] >= 0])
        source = self._positions(used.tolist(), names)
        if max(source) >= len(names):
            raise Unreadable(OTHER_COLUMNS)
        nodes["value"] *= scale
        return assemble(
            **nodes,
            column=np.searchsorted(used, feature),
            missing_left=nan_left[feature],
            output=0,
            base=np.broadcast_to(bias or 0.0, nodes["value"].shape[1]),
            inverse_link=None if link else self.own_link.inverse,
            encode=partial(_encode, source),
            source=source,
        )

    def _classes(self) -> Sequence[Hashable] | None:
        if not self.classifies or self.loss in MULTILABEL.split():
            return None
        return self.model.classes_ if len(self.model.classes_) else range(2)

    def _has_statistics(self) -> bool:
        model = self.model
        return bool(
            model.get_cat_feature_indices()
            or model.get_text_feature_indices()
            or model.get_embedding_feature_indices()
        )

    def _positions(self, features: list[int], names: Sequence[Hashable]) -> list[int]:
        """Where in X these features are: CatBoost goes by name if it can."""
        fitted = self.model.feature_names_
        if fitted == [str(j) for j in range(len(fitted))]:  # stand-ins for no names
            return features
        return locate([fitted[j] for j in features], [str(name) for name in names]) or features


def _call(method: Any, table: Any) -> np.ndarray:
    if isinstance(table, np.ndarray):
        return method(table.view())  # CatBoost may make the array that it is given read-only
    if tables.is_arrow(table):
        table = tables.to_pandas(table)
    return method(tables.without_nullables(table))


def _encode(source: list[int], table: Any) -> np.ndarray:
    columns = tables.columns(table)
    return tables.stack([columns[j] for j in source], np.float32)


def _symmetric(trees: list[dict[str, Any]]) -> dict[str, Any]:
    """Complete trees in heap order. With the last split on top, leaves keep CatBoost's order."""
    levels = [(tree["splits"] or [])[::-1] for tree in trees]
    depths = np.array([len(own) for own in levels])
    sizes = 2 ** (depths + 1) - 1
    tree = owners(sizes)
    node = np.arange(len(tree)) - starts(sizes)[tree]
    level = np.frexp(node + 1)[1] - 1
    inner = level < depths[tree]
    splits = [(split["float_feature_index"], split["border"]) for own in levels for split in own]
    feature, border = np.array([*splits, (0, 0)]).T[:, starts(depths)[tree] + level]
    leaves = np.concatenate([own["leaf_values"] for own in trees]).reshape((~inner).sum(), -1)
    value = np.zeros((len(node), leaves.shape[1]))
    value[~inner] = leaves
    return {
        "sizes": sizes,
        "left": np.where(inner, 2 * node + 1, -1),
        "right": 2 * node + 2,
        "feature": feature.astype(np.int64),
        "threshold": border.astype(np.float32),
        "value": value,
    }


def _nested(trees: list[dict[str, Any]]) -> dict[str, Any]:
    """Trees of any shape, each in breadth-first order."""
    sizes, rows, leaves = [], [], []
    for root in trees:
        queue = [root]
        for node in queue:
            if split := node.get("split"):
                rows.append((len(queue), split["float_feature_index"], split["border"]))
                queue += node["left"], node["right"]
            else:
                rows.append((-1, 0, 0.0))
                leaves.append(np.atleast_1d(node["value"]))
        sizes.append(len(queue))
    left, feature, border = np.array(rows).T
    value = np.zeros((len(rows), len(leaves[0])))
    value[left < 0] = leaves
    return {
        "sizes": np.array(sizes),
        "left": left,
        "right": left + 1,
        "feature": feature.astype(np.int64),
        "threshold": border.astype(np.float32),
        "value": value,
    }
