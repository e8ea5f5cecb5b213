"""From the user's choice of features and options to an axis for each."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from feffects.checks import Unsupported, check_choice, is_count
from feffects.data.axis import Axis
from feffects.data.columns import is_number, is_time
from feffects.data.continuous import continuous_axis
from feffects.data.discrete import discrete_axis, has_own_order
from feffects.data.inputs import per_column
from feffects.data.rows import Source
from feffects.data.similarity import similarity_order
from feffects.data.tally import Tally

KINDS = ("continuous", "ordinal", "nominal")
_SIMILARITY_ROWS = 1_000_000


def infer_kind(tally: Tally, categorical: bool) -> str:
    """`categorical` is whether the model treats the column as categories."""
    values = tally.values
    if isinstance(values, pd.CategoricalIndex):
        return "ordinal" if values.ordered else "nominal"
    if categorical:
        return "nominal"
    if len(values) == 1:
        return "ordinal"
    if is_time(values) or tally.sampled or len(values) > 32:
        return "continuous"
    whole = (values.to_numpy() % 1 == 0).all()
    return "ordinal" if whole or len(values) <= min(10, tally.n_observed / 2) else "continuous"


class Features:
    """Builds axes. An option given once for several features applies to those that it suits."""

    def __init__(
        self, source: Source, options: Mapping[str, Any], categorical: Collection[int], single: bool
    ) -> None:
        self.source, self.options = source, options
        self.categorical, self.single = categorical, single
        self.mapped = {
            name: per_column(source.header, name, options[name])
            for name in ("grid", "kind", "limits", "order", "bins")
        }
        check_choice("binning", options["binning"], ["quantile", "uniform"])
        for kind in (self.mapped["kind"] or {0: options["kind"] or None}).values():
            check_choice("kind", kind, [*KINDS, None])
        if isinstance(options["order"], str):
            check_choice("order", options["order"], ["similarity"])

    def kind(self, column: int, tally: Tally) -> str:
        name = self.source.header.names[column]
        if not len(tally.values):
            raise Unsupported(f"{name!r} has no observed value: each is missing or infinite.")
        kind = self._option("kind", column)
        if kind == "continuous" and not (is_number(tally.values) or is_time(tally.values)):
            raise Unsupported(
                f"kind='continuous' needs numbers or times, but {name!r} holds categories, text "
                "or booleans. Drop kind=, or give it only for other features, as a mapping."
            )
        return kind or infer_kind(tally, column in self.categorical)

    def axis(self, column: int, tally: Tally, kind: str) -> Axis:
        name = self.source.header.names[column]
        shared = {
            "name": name,
            "column": column,
            "kind": kind,
            "attrs": self.source.column_attrs.get(column, {}),
            "examples": tally.examples,
            "n_observed": tally.n_observed,
            "n_missing": tally.n_missing,
            "sampled": tally.sampled,
        }

        def suited(option: str, suits: bool, advice: str) -> Any:
            value = self._option(option, column)
            if suits or value is None:
                return value
            if self.single or self.mapped[option]:
                raise ValueError(f"{option}={value!r} does not suit {name!r} ({kind}): {advice}")
            return None

        continuous = kind == "continuous"
        between = "it is evaluated only at its levels. Pass kind='continuous' for other values."
        grid = suited("grid", continuous or not is_count(self._option("grid", column)), between)
        limits = suited("limits", continuous or _is_full(self._option("limits", column)), between)
        order = suited(
            "order",
            not (continuous or has_own_order(tally, kind)),
            "its values have an order of their own. Pass kind='nominal' to treat them as labels.",
        )
        if continuous:
            bins = self._option("bins", column)
            bins = self.options["default_bins"] if bins is None else bins
            return continuous_axis(tally, shared, grid, limits, bins, self.options["binning"])
        suited("bins", is_count(self._option("bins", column)), between)
        return discrete_axis(tally, shared, grid, order, partial(self._by_similarity, column))

    def _option(self, option: str, column: int) -> Any:
        mapped = self.mapped[option]
        return self.options[option] if mapped is None else mapped.get(column)

    def _by_similarity(self, column: int, levels: pd.Index) -> np.ndarray:
        source = self.source
        ranks = source.draw(_SIMILARITY_ROWS, self.options["seed"], "similarity")

        def pair(other: int) -> Any:
            rows = source.take(ranks, [column, other])
            declared = (self.mapped["kind"] or {}).get(other)
            return rows, (
                declared or infer_kind(rows.tally(1), other in self.categorical)
            ) == "nominal"

        others = (other for other in range(len(source.header.names)) if other != column)
        return similarity_order(levels, map(pair, others))


def _is_full(limits: Any) -> bool:
    return isinstance(limits, str) and limits == "full"
