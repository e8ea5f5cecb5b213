"""Reading scikit-learn's trees, forests and both kinds of gradient boosting."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from feffects.models.libraries import tables
from feffects.models.libraries.assembly import OTHER_COLUMNS, CategorySplits, assemble, owners
from feffects.models.libraries.base import locate
from feffects.models.replica import InverseLink, Unreadable
from feffects.models.trees.forest import Forest

BITSET, HASH = 1, 2  # kinds of categorical split


class Averaged:
    """A tree, or the mean of several."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def categorical(self, names: Sequence[Hashable]) -> set[int]:
        positions = self._positions(names)
        return {positions[j] for j in self._flagged() if j < len(positions)}

    def cost(self) -> float:
        first = self._estimators()[0].tree_
        return 100 + 5 * first.node_count / (first.max_depth + 1)

    def read(self, names: Sequence[Hashable], inverse_link: InverseLink) -> Forest:
        trees = [estimator.tree_ for estimator in self._estimators()]
        records = [tree.__getstate__()["nodes"] for tree in trees]
        joined = partial(_joined, records)
        return assemble(
            sizes=np.array([tree.node_count for tree in trees]),
            left=joined("left_child", np.int32),
            right=joined("right_child", np.int32),
            column=joined("feature", np.int32),
            threshold=joined("threshold", np.float64),
            missing_left=joined("missing_go_to_left", bool),
            splits=self._splits(records) if self._flagged() else None,
            inverse_link=inverse_link,
            **self._outputs(np.concatenate([tree.value for tree in trees]), len(trees)),
            **self._inputs(names, range(self.model.n_features_in_), np.float32),
        )

    def _estimators(self) -> Sequence[Any]:
        return getattr(self.model, "estimators_", [self.model])

    def _outputs(self, value: np.ndarray, n_trees: int) -> dict[str, Any]:
        """From values shaped (node, target, class)."""
        counts = np.atleast_1d(getattr(self.model, "n_classes_", 1))
        if len(counts) > 1:
            value = value[:, np.arange(value.shape[2]) < counts[:, None]]
        elif counts[0] == 2:
            value = value[..., 1]
        return {"value": value / n_trees, "output": 0, "base": np.zeros(value[0].size)}

    def _flagged(self) -> list[int]:
        flags = getattr(self.model, "is_categorical_", None)
        return [] if flags is None else np.flatnonzero(flags).tolist()

    def _positions(self, names: Sequence[Hashable]) -> Sequence[int]:
        """Where in X the model finds each of its features."""
        return range(len(names))

    def _categories(self) -> dict[int, list[Any]]:
        if not self._flagged():
            return {}
        encoder = self.model._preprocessor.transformers_[0][1]
        return {
            j: own.tolist() for j, own in zip(self._flagged(), encoder.categories_, strict=True)
        }

    def _inputs(
        self, names: Sequence[Hashable], order: Sequence[int], precision: type
    ) -> dict[str, Any]:
        """The encoding for trees that take the model's features in this order."""
        positions, categories = self._positions(names), self._categories()
        if len(positions) != len(order):
            raise Unreadable(OTHER_COLUMNS)
        source = [positions[j] for j in order]
        if any(None in own for own in categories.values()):  # a category apart from NaN
            return {"source": source, "encode": partial(_preprocess, self.model)}
        codebooks = [tables.Codebook(categories[j]) if j in categories else None for j in order]
        return {"source": source, "encode": partial(_encode, source, codebooks, precision)}

    def _splits(self, records: list[np.ndarray]) -> CategorySplits:
        kind = _joined(records, "split_kind", np.int8)
        if kind.max() > HASH:
            raise Unreadable("unknown kind of split")
        listed, hashed = np.flatnonzero(kind == BITSET), np.flatnonzero(kind == HASH)
        words = _joined(records, "left_cat_bitset", np.uint32)
        splits = CategorySplits.from_bitsets(listed, words[listed])
        count = max(map(len, self._categories().values()))
        if len(hashed) * count > 2**25:
            raise Unreadable(f"random splits of {count} categories are too many to tabulate")
        split, category = np.nonzero(
            _mix(words[hashed, :1] ^ np.arange(count, dtype=np.uint32)) & 1
        )
        return CategorySplits(
            np.r_[listed, hashed],
            np.r_[splits.split, len(listed) + split],
            np.r_[splits.category, category],
        )


class Boosted(Averaged):
    def cost(self) -> float:
        return 300.0

    def _estimators(self) -> Sequence[Any]:
        return self.model.estimators_.ravel()

    def _outputs(self, value: np.ndarray, n_trees: int) -> dict[str, Any]:
        model = self.model
        if model.init not in (None, "zero"):
            raise Unreadable("a custom init estimator may depend on X")
        return {
            "value": value * model.learning_rate,
            "output": np.arange(n_trees) % model.estimators_.shape[1],
            "base": model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32)),
        }


class Histogram(Averaged):
    def cost(self) -> float:
        return 100.0

    def read(self, names: Sequence[Hashable], inverse_link: InverseLink) -> Forest:
        model, flagged = self.model, self._flagged()
        trees = [tree for iteration in model._predictors for tree in iteration]
        sizes = np.array([len(tree.nodes) for tree in trees])
        # As bytes, since NumPy compares the fields of every record array that it concatenates.
        nodes = np.frombuffer(
            b"".join(tree.nodes.tobytes() for tree in trees), trees[0].nodes.dtype
        )
        categorical = np.flatnonzero(nodes["is_categorical"] > nodes["is_leaf"])
        bitsets = [tree.raw_left_cat_bitsets for tree in trees]
        first_bitset = np.cumsum([0, *map(len, bitsets)])[owners(sizes)[categorical]]
        words = np.concatenate(bitsets)[first_bitset + nodes["bitset_idx"][categorical]]
        order = flagged + [j for j in range(model.n_features_in_) if j not in flagged]
        return assemble(
            sizes=sizes,
            output=np.arange(len(trees)) % model.n_trees_per_iteration_,
            left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int32)),
            right=nodes["right"],
            column=nodes["feature_idx"],
            threshold=nodes["num_threshold"],
            missing_left=nodes["missing_go_to_left"],
            value=nodes["value"],
            splits=CategorySplits.from_bitsets(categorical, words),
            base=model._baseline_prediction,
            inverse_link=inverse_link,
            **self._inputs(names, order, np.float64),
        )

    def _positions(self, names: Sequence[Hashable]) -> Sequence[int]:
        # With categories, X goes straight to a ColumnTransformer, which matches by name.
        fitted = getattr(self.model._preprocessor, "feature_names_in_", ())
        return locate(fitted, names) or range(len(names))


def reader(model: Any, kinds: set[str]) -> Averaged | None:
    """The reader for an estimator with these base classes, if it is made of trees."""
    if "BaseHistGradientBoosting" in kinds:
        return Histogram(model)
    if "BaseGradientBoosting" in kinds:
        return Boosted(model)
    if kinds & {"BaseDecisionTree", "ForestRegressor", "ForestClassifier"}:
        return Averaged(model)
    return None


def _joined(records: list[np.ndarray], field: str, dtype: type) -> np.ndarray:
    return np.concatenate([nodes[field] for nodes in records], dtype=dtype, casting="unsafe")


def _mix(bits: np.ndarray) -> np.ndarray:
    """The lowbias32 hash, by which extra trees send each category left or right."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        bits = (bits ^ bits >> shift) * np.uint32(factor)
    return bits


def _encode(
    source: list[int], codebooks: list[tables.Codebook | None], precision: type, table: Any
) -> np.ndarray:
    columns = tables.columns(table)
    pairs = zip(source, codebooks, strict=True)
    return tables.stack([code(columns[j]) if code else columns[j] for j, code in pairs], precision)


def _preprocess(model: Any, table: Any) -> np.ndarray:
    return np.array(model._preprocess_X(tables.for_numpy(table), reset=False), np.float64)
