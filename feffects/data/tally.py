"""The distribution of one column: all that kinds, limits, levels and edges are made from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from feffects.checks import MAX_LEVELS
from feffects.data.columns import as_array, is_time
from feffects.data.table import Table


@dataclass(frozen=True)
class Tally:
    values: pd.Index  # Distinct, finite and in their default order.
    weights: np.ndarray
    n_observed: int
    n_missing: int
    # The column itself, cut to a row for each value (if they could be levels) and a missing one.
    examples: Table
    sampled: bool = False  # Then `values` holds the extremes, but not all that lies between.

    @classmethod
    def of(cls, table: Table, weights: np.ndarray | None) -> "Tally":
        """The tally of a one-column table."""
        column = table.column(0)
        values, totals = distinct(column, weights)
        missing = column.isna()
        n_missing = int(np.count_nonzero(missing))
        if len(values) == len(column) <= MAX_LEVELS:
            shown = np.arange(len(column))
        elif len(values) <= MAX_LEVELS:
            shown = np.flatnonzero(~column.duplicated())
        else:
            shown = np.array([missing.argmin(), missing.argmax()])
        return cls(values, totals, len(column) - n_missing, n_missing, table.take(shown))

    @classmethod
    def pooled(cls, parts: Sequence["Tally"]) -> "Tally":
        values, weights = pool([(part.values, part.weights) for part in parts])
        return cls(
            values,
            weights,
            sum(part.n_observed for part in parts),
            sum(part.n_missing for part in parts),
            parts[0].examples.stack([part.examples for part in parts[1:]]),
            any(part.sampled for part in parts),
        )


def distinct(column: pd.Index, weights: np.ndarray | None) -> tuple[pd.Index, np.ndarray]:
    """The finite values of a normalised column that have weight, in order, and their weights."""
    if isinstance(column, pd.CategoricalIndex):
        totals: np.ndarray = np.bincount(column.codes.astype(np.intp) + 1, weights)[1:]
        seen = np.flatnonzero(totals)
        values = pd.Categorical.from_codes(seen, dtype=column.dtype, validate=False)
        return pd.CategoricalIndex(values), totals[seen].astype(np.float64)
    array = as_array(column)
    usable = np.isfinite(array) if weights is None else np.isfinite(array) & (weights > 0)
    if not usable.all():
        array, weights = array[usable], None if weights is None else weights[usable]
    if weights is None:
        array = np.sort(array)
    else:
        order = array.argsort()
        array, weights = array[order], weights[order]
    opens = np.ones(len(array), bool)
    np.not_equal(array[1:], array[:-1], out=opens[1:])
    if opens.all():
        totals = np.ones(len(array)) if weights is None else weights
    else:
        starts = np.flatnonzero(opens)
        totals = np.add.reduceat(np.ones(len(array)) if weights is None else weights, starts)
        array = array[starts]
    values = pd.Index(array, copy=False)
    if is_time(column) and getattr(column, "tz", None):
        values = values.tz_localize("UTC").tz_convert(column.tz)
    return values, totals


def pool(parts: Sequence[tuple[pd.Index, np.ndarray]]) -> tuple[pd.Index, np.ndarray]:
    """Several results of `distinct` as one."""
    parts = [part for part in parts if len(part[0])] or parts[:1]
    values = parts[0][0].append([values for values, _ in parts[1:]])
    totals = pd.Series(np.concatenate([weights for _, weights in parts]), values)
    totals = totals.groupby(level=0, observed=True).sum()
    if isinstance(parts[0][0], pd.CategoricalIndex):  # Text has other categories in each part.
        return pd.CategoricalIndex(totals.index), totals.to_numpy()
    return totals.index, totals.to_numpy()
