"""LightGBM's Booster and its scikit-learn wrappers."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from feffects.models.libraries import links, tables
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
        links.IDENTITY: "regression regression_l1 huber fair quantile mape lambdarank "
        "rank_xendcg custom",
        links.LOGIT: "binary multiclassova cross_entropy",
        links.LOG: "poisson gamma tweedie",
        links.SOFTMAX: "multiclass",
        links.Link("raw margin", partial(np.logaddexp, 0)): "cross_entropy_lambda",
    }.items()
    for objective in objectives.split()
}
ZERO = float(np.float32(1e-35))  # LightGBM reads anything this small as 0
NAN_IS_ZERO, ZERO_IS_MISSING, NAN_IS_MISSING = range(3)


def adapt(model: Any) -> Adapter:
    if hasattr(model, "fit") and not model.__sklearn_is_fitted__():
        raise unfitted(model)
    return LightGBM(model)


class LightGBM(Adapter):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.booster = getattr(model, "booster_", model)
        header = self.booster.model_to_string(num_iteration=1).partition("\n\n")[0]
        self.header = {key: values[0] for key, values in _fields(header).items()}
        self.objective, *options = self.header.get("objective", "custom").split()
        self.options = dict(option.partition(":")[::2] for option in options)
        self.n_outputs = int(self.header["num_tree_per_iteration"])
        best, total = self.booster.best_iteration, self.booster.current_iteration()
        self.rounds = best if 0 < best < total else total
        # A random forest's raw score is a sum, though its prediction comes from the mean.
        self.divisor = self.rounds if "average_output" in self.header else 1

    def response(self) -> Predictor:
        if overridden(self.model, "lightgbm"):
            return super().response()
        classes = self._classes()
        if classes is not None and self.objective == "custom":
            return Predictor(self._margin, "decision function", classes)
        method = getattr(self.model, "predict_proba", self.model.predict)
        quantity = "prediction" if classes is None else "probability"
        return Predictor(partial(_call, method), quantity, classes)

    def link(self) -> Predictor:
        return Predictor(self._margin, (self._link() or links.IDENTITY).quantity, self._classes())

    def categorical(self, names: Sequence[Hashable]) -> set[int]:
        # A number is described by "[min:max]", a category by its codes, a constant by "none".
        described = self.header["feature_infos"].split()[: len(names)]
        return {j for j, info in enumerate(described) if info[0] != "[" and info != "none"}

    def walking_cost(self) -> float:
        return 0.2

    def reading_cost(self) -> float:
        return 800.0

    def forest(self, names: Sequence[Hashable], link: bool) -> Forest:
        require_stock(self.model, "lightgbm")
        require_stock(self.booster, "lightgbm")
        if (own_link := self._link()) is None:
            raise Unreadable(f"unknown LightGBM objective {self.objective}")
        if getattr(self.model, "pred_early_stop", False):
            raise Unreadable("pred_early_stop uses a different number of trees for each row")
        if self.n_outputs == 2 and self._classes() is not None:
            raise Unreadable(TWO_MARGINS)
        if len(names) != self.booster.num_feature():
            raise Unreadable(OTHER_COLUMNS)
        fields = _fields(self._dump())
        if "1" in fields["is_linear"]:
            raise Unreadable("linear leaves are not step functions")
        nodes, zero_is_missing = _nodes(fields)
        nodes["value"] /= self.divisor
        encoder = _Encoder(
            [tables.Codebook(categories) for categories in self.booster.pandas_categorical or ()],
            sorted(self.categorical(names)),
            zero_is_missing,
        )
        return assemble(
            **nodes,
            output=np.arange(len(nodes["sizes"])) % self.n_outputs,
            base=np.zeros(self.n_outputs),
            inverse_link=None if link else own_link.inverse,
            encode=encoder,
            source=np.arange(len(names)),
        )

    def _dump(self) -> str:
        """The trees as text, in pieces, since LightGBM writes anything over 1 MiB twice."""
        round_size = sum(map(int, self.header["tree_sizes"].split()))
        step = max(1, 2**19 // max(round_size, 1))
        pieces = (
            self.booster.model_to_string(min(step, self.rounds - start), start)
            for start in range(0, self.rounds, step)
        )
        return "\n".join(piece.rpartition("\nend of trees")[0] for piece in pieces)

    def _link(self) -> links.Link | None:
        if "sigmoid" in self.options:
            return links.scaled_logit(float(self.options["sigmoid"]))
        if "sqrt" in self.options:
            return links.Link("raw margin", _signed_square)
        return LINKS.get(self.objective)

    def _classes(self) -> Sequence[Hashable] | None:
        classifies = self.objective in ("binary", "multiclass", "multiclassova")
        default = range(max(self.n_outputs, 2)) if classifies else None
        return getattr(self.model, "classes_", default)

    def _margin(self, table: Any) -> np.ndarray:
        # The Booster's, because a subclass's `predict` may not know `raw_score`.
        stock = self.booster if overridden(self.model, "lightgbm") else self.model
        return _call(stock.predict, table, raw_score=True) / self.divisor


@dataclass(frozen=True)
class _Encoder:
    codebooks: list[tables.Codebook]  # for the table's categorical columns, in order
    categorical: list[int]
    zero_is_missing: np.ndarray

    def __call__(self, table: Any) -> np.ndarray:
        columns = tables.columns(table)
        coded = [j for j, values in enumerate(columns) if isinstance(values, pd.Categorical)]
        if coded and len(coded) != len(self.codebooks):
            raise Unreadable("X's categorical columns are not those that LightGBM was fitted on")
        for j, codebook in zip(coded, self.codebooks, strict=False):
            columns[j] = codebook(columns[j])
        integers = isinstance(table, np.ndarray) and table.dtype.kind in "iu"
        matrix = tables.stack(columns, np.float32 if integers else np.float64)
        for j in self.categorical:
            np.trunc(matrix[:, j], out=matrix[:, j])  # -0.5 is category 0
        for j in self.zero_is_missing:
            matrix[np.abs(matrix[:, j]) <= ZERO, j] = np.nan
        return matrix


def _call(method: Any, table: Any, **options: Any) -> np.ndarray:
    return method(tables.categories_in_pandas(table), **options)  # LightGBM knows no others


def _signed_square(raw: np.ndarray) -> np.ndarray:
    return raw * np.abs(raw)


def _fields(text: str) -> dict[str, list[str]]:
    """The values of all the "key=value" lines, by key."""
    fields = defaultdict(list)
    for line in text.split("\n"):
        key, _, value = line.partition("=")
        fields[key].append(value)
    return fields


def _nodes(fields: dict[str, list[str]]) -> tuple[dict[str, Any], np.ndarray]:
    """Node arrays, each tree's splits before its leaves, and the columns where 0 is missing."""

    def numbers(key: str, dtype: type = np.int64) -> np.ndarray:
        return np.fromstring(" ".join(fields[key]).strip(), dtype, sep=" ")

    def reals(key: str) -> np.ndarray:
        # NumPy parses long doubles three times as fast, and 17 digits survive the detour.
        return numbers(key, np.longdouble).astype(np.float64)

    n_splits = numbers("num_leaves") - 1
    sizes, tree = 2 * n_splits + 1, owners(n_splits)
    inner = np.arange(len(tree)) + starts(n_splits + 1)[tree]

    def spread(values: np.ndarray, at_leaves: Any = 0) -> np.ndarray:
        array = np.full(sizes.sum(), at_leaves, values.dtype)
        array[inner] = values
        return array

    def children(key: str) -> np.ndarray:
        child = numbers(key)  # leaf i is written as ~i
        return spread(np.where(child < 0, n_splits[tree] + ~child, child), -1)

    column, decision = numbers("split_feature"), numbers("decision_type")
    threshold = reals("threshold")
    numeric, default_left, missing = decision & 1 == 0, decision & 2 > 0, decision >> 2 & 3
    missing_left = numeric & np.where(missing == NAN_IS_ZERO, threshold >= 0, default_left)
    zero_is_missing = np.unique(column[numeric & (missing == ZERO_IS_MISSING)])
    if np.isin(column[missing == NAN_IS_MISSING], zero_is_missing).any():
        raise Unreadable("zero is missing at some of a column's splits and not at others")

    # A categorical split's threshold numbers its bit set within the tree.
    bitset = starts(numbers("num_cat"))[tree[~numeric]] + threshold[~numeric].astype(np.int64)
    lengths = np.diff(numbers("cat_boundaries"))
    splits = CategorySplits.from_bitsets(
        inner[~numeric][np.argsort(bitset)], numbers("cat_threshold"), lengths[lengths > 0]
    )

    tiny = np.abs(threshold) <= ZERO
    threshold[tiny] = np.where(threshold[tiny] < 0, np.nextafter(-ZERO, -1), ZERO)
    left, value = children("left_child"), np.zeros(sizes.sum())
    value[left < 0] = reals("leaf_value")
    nodes = {
        "sizes": sizes,
        "left": left,
        "right": children("right_child"),
        "column": spread(column),
        "threshold": spread(threshold),
        "missing_left": spread(missing_left),
        "value": value,
        "splits": splits,
    }
    return nodes, zero_is_missing
