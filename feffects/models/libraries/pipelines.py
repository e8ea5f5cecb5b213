"""scikit-learn Pipelines: calling them, and following X's columns through their steps."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from feffects.models.layers.network import Network
from feffects.models.libraries import tables
from feffects.models.libraries.base import (
    Adapter,
    Predictor,
    lineage,
    locate,
    overridden,
    require_stock,
)
from feffects.models.replica import Replica, Unreadable
from feffects.models.trees.forest import Forest

Read = TypeVar("Read", bound=Replica)

ENCODERS = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
SCALERS = {
    "StandardScaler",
    "MinMaxScaler",
    "MaxAbsScaler",
    "RobustScaler",
    "PowerTransformer",
    "QuantileTransformer",
}


class Pipeline(Adapter):
    def __init__(self, model: Any, final: Adapter) -> None:
        super().__init__(model)
        self.final, self.engine = final, final.engine
        self.steps = list(transformers(model.steps[:-1]))

    def response(self) -> Predictor:
        if overridden(self.model, "sklearn"):
            return super().response()
        return self._after_steps(self.final.response())

    def link(self) -> Predictor | None:
        predictor = self.final.link()
        return None if predictor is None else self._after_steps(predictor)

    def categorical(self, names: Sequence[Hashable]) -> set[int]:
        trace = Trace(self.steps, names)
        trace.mark([trace.columns[j] for j in self.final.categorical(_names(trace.columns))])
        return trace.categorical

    def walking_cost(self) -> float:
        return self.final.walking_cost()

    def reading_cost(self) -> float | None:
        return self.final.reading_cost()

    def forest(self, names: Sequence[Hashable], link: bool) -> Forest:
        return self._read(self.final.forest, names, link)

    def network(self, names: Sequence[Hashable], link: bool) -> Network:
        return self._read(self.final.network, names, link)

    def _read(self, read: Callable[..., Read], names: Sequence[Hashable], link: bool) -> Read:
        require_stock(self.model, "sklearn")
        trace = Trace(self.steps, names)
        if trace.obstacle:
            raise Unreadable(trace.obstacle)
        replica = read(_names(trace.columns), link)
        source = np.array([column.source for column in trace.columns], np.int32)
        encode = partial(run, self.steps, replica.encode)
        return replace(replica, encode=encode, source=source[replica.source])

    def _after_steps(self, predictor: Predictor) -> Predictor:
        return replace(predictor, call=partial(run, self.steps, predictor.call), jacobian=None)


def transformers(steps: Sequence[tuple[str, Any]]) -> Iterator[Any]:
    """The steps that act at prediction time, out of any nested or frozen ones."""
    for name, step in steps:
        kinds = set() if overridden(step, "sklearn") else lineage(step, "sklearn")
        if "Pipeline" in kinds:
            yield from transformers(step.steps)
        elif "FrozenEstimator" in kinds:
            yield from transformers([(name, step.estimator)])
        elif hasattr(step, "transform"):  # not "passthrough", None or a resampler
            yield step


@dataclass(frozen=True)
class Column:
    """A column part of the way through a Pipeline."""

    source: int = -1  # the column of X that it is a function of, if there is just one
    intact: bool = False  # whether it still tells that column's values apart
    name: Hashable = None  # X's label, until a step may have renamed or reordered the columns


class Trace:
    """What the steps make of X's columns, as far as that is known."""

    def __init__(self, steps: Sequence[Any], names: Sequence[Hashable]) -> None:
        self.categorical: set[int] = set()
        self.obstacle: str | None = None  # why some column has no single source
        self.columns = self._chain(steps, [Column(j, True, name) for j, name in enumerate(names)])

    def mark(self, columns: list[Column]) -> None:
        self.categorical.update(column.source for column in columns if column.intact)

    def _chain(self, steps: Sequence[Any], columns: list[Column]) -> list[Column]:
        """The steps' output; empty if not even its width is known."""
        for step in steps:
            columns = self._step(step, columns) if columns else []
        return columns

    def _step(self, step: Any, columns: list[Column]) -> list[Column]:
        kinds = lineage(step, "sklearn")
        if method := overridden(step, "sklearn"):
            return self._stop(step, f"has a {method} method that feffects does not know")
        if "ColumnTransformer" in kinds:
            return self._by_column(step, columns)
        if len(columns) != getattr(step, "n_features_in_", len(columns)):
            return self._stop(step, "was fitted on other columns")
        if "FunctionTransformer" in kinds and step.func is None:
            return columns
        if "FeatureUnion" in kinds:
            parts = [part for part in step.transformer_list if part[1] != "drop"]
            outputs = [self._chain(list(transformers([part])), columns) for part in parts]
            return [replace(c, name=None) for own in outputs for c in own] if all(outputs) else []
        if kinds & ENCODERS:
            self.mark(columns)
        made = _made_from(step, kinds, len(columns))
        if made is None:
            return self._stop(step, "may mix columns")
        kept, derived = made
        return [Column(columns[j].source, columns[j].intact) for j in kept] + [
            Column(columns[j].source) for j in derived
        ]

    def _by_column(self, step: Any, columns: list[Column]) -> list[Column]:
        names, fitted = _names(columns), getattr(step, "feature_names_in_", None)
        output: list[Column] = []
        for name, part, _ in step.transformers_:
            span, inputs = step.output_indices_[name], step._transformer_to_input_indices[name]
            width = span.stop - span.start
            if not width:
                continue
            by_name = None if fitted is None else locate(fitted[inputs], names)
            if by_name is None and len(columns) != step.n_features_in_:
                return self._stop(step, "was fitted on other columns")
            selected = [columns[j] for j in by_name or inputs]
            made = self._chain(list(transformers([(name, part)])), selected)
            if len(made) != width:
                self._stop(part, "gives other columns than expected")
                made = [Column()] * width
            output += [replace(column, name=None) for column in made]
        return output

    def _stop(self, step: Any, reason: str) -> list[Column]:
        self.obstacle = self.obstacle or f"the Pipeline's {type(step).__name__} {reason}"
        return []


def _made_from(step: Any, kinds: set[str], width: int) -> tuple[Any, Any] | None:
    """The input behind each output: first those that keep its values apart, then the others."""
    each = np.arange(width)
    if kinds & SCALERS:
        return each, ()
    if "SelectorMixin" in kinds:
        return step.get_support(indices=True), ()
    if "SimpleImputer" in kinds:
        kept = each if step.keep_empty_features else each[~pd.isna(step.statistics_)]
        return kept, step.indicator_.features_ if step.add_indicator else ()
    if "MissingIndicator" in kinds:
        return (), step.features_
    if "OneHotEncoder" in kinds:
        return (), each.repeat(step._n_features_outs)
    if "TargetEncoder" in kinds:
        return (), each.repeat(len(step.encodings_) // width)
    if "KBinsDiscretizer" in kinds:
        return (), each.repeat(1 if step.encode == "ordinal" else step.n_bins_)
    if "SplineTransformer" in kinds:
        return (), each.repeat(step.n_features_out_ // width)
    if kinds & {"OrdinalEncoder", "Binarizer"}:
        return (), each
    if "FunctionTransformer" in kinds and isinstance(step.func, np.ufunc) and not step.kw_args:
        return (), each
    return None


def _names(columns: list[Column]) -> list[Hashable]:
    return [column.name for column in columns]


def run(steps: Sequence[Any], then: Callable[[Any], Any], table: Any) -> Any:
    """Call a function on a table once it has been through the steps."""
    table = tables.for_numpy(table)
    for step in steps:
        table = step.transform(table)
    return then(table)
