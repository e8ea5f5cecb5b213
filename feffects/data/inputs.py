"""The one way in for X, `weights` and `by`."""

import sys
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from feffects.checks import MAX_LEVELS, is_count, listed, suggestion
from feffects.data.array_table import ArrayTable
from feffects.data.columns import is_time, labels_of, level_codes, normalise, unwrapped
from feffects.data.pandas_table import PandasTable, bare
from feffects.data.rows import MemorySource, Rows, Source
from feffects.data.table import Table
from feffects.data.tally import distinct

MISSING_GROUP = "(missing)"


def open_source(X: Any, weights: Any = None, by: Any = None) -> Source:
    if isinstance(X, xr.Dataset):
        from feffects.data.gridded import open_dataset

        return open_dataset(X, weights, by)
    if isinstance(X, xr.DataArray):
        X = X.data
    if is_lazy(X):
        from feffects.data.lazy import open_lazy

        return open_lazy(X, weights, by)
    table = as_table(X)
    check_rows(len(table))
    if weights is not None:
        weights = read_weights(as_vector("weights", weights, len(table)))
        check_total_weight(int(np.count_nonzero(weights)))
        weights = squarable(weights, weights.max())
    groups = codes = None
    if by is not None:
        named = is_label(by)
        if isinstance(by, list | tuple) and 0 < len(by) != len(table) and _are_names(by, table):
            raise ValueError(
                f"by={by!r}, but by takes one column's name, or one label for each row. "
                "To cross several columns, join their labels into one."
            )
        column = table.column(find(table, by, "by")) if named else as_vector("by", by, len(table))
        groups = group_labels(distinct(column, weights)[0], has_missing(column, weights))
        codes = group_codes(column, groups)
    rows = Rows.weighted(table, 0, weights, codes)
    return MemorySource(table, len(table), len(rows), groups, rows)


def is_lazy(value: Any) -> bool:
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(value)


def is_label(value: Any) -> bool:
    return isinstance(value, str) or is_count(value)


def _are_names(values: Any, table: Table) -> bool:
    return all(isinstance(value, str) and value in table.names for value in values)


def as_table(X: Any) -> Table:
    table: Table
    if isinstance(X, pd.DataFrame):
        table = PandasTable.of(X)
    elif isinstance(X, np.ndarray) and X.dtype.names:
        table = PandasTable.of(pd.DataFrame(X))
    elif isinstance(X, np.ndarray | list | tuple) or hasattr(X, "__dlpack__"):
        table = ArrayTable(_as_array(X))
    else:
        import narwhals as nw

        from feffects.data.narwhals_table import NarwhalsTable

        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            raise TypeError(_not_a_table(X))
        table = NarwhalsTable(frame)
    if not table.names:
        raise ValueError("X has no columns.")
    if repeated := [name for name, count in Counter(table.names).items() if count > 1]:
        raise ValueError(f"X has duplicate column names: {listed(repeated)}. Rename them.")
    return table


def _as_array(X: Any) -> np.ndarray:
    array = unwrapped(X)
    if isinstance(X, list | tuple):
        check_rows(len(X))
        if isinstance(X[0], Mapping):
            raise TypeError("X is a list of dicts. Pass pandas.DataFrame(X).")
        if array.dtype.kind == "U":  # NumPy would turn the numbers beside text into text.
            array = np.array(X, dtype=object)
    if array.ndim != 2:
        raise ValueError(
            f"X has shape {array.shape}, but must have two dimensions: rows and columns. "
            "For a single feature, pass X.reshape(-1, 1)."
        )
    return array


def _not_a_table(X: Any) -> str:
    if callable(X) or hasattr(X, "predict"):
        return f"X is a {type(X).__name__}. Are model and X swapped? The model comes first."
    ways = {"toarray": "X.toarray()", "collect": "X.collect()", "to_frame": "X.to_frame()"}
    ways["keys"] = "pandas.DataFrame(X)"
    advice = next((f" Pass {call}." for name, call in ways.items() if hasattr(X, name)), "")
    return (
        f"X is a {type(X).__name__}, but must be a data frame, a two-dimensional array, a list of "
        f"rows or an xarray Dataset.{advice}"
    )


def find(table: Table, name: Hashable, argument: str = "feature") -> int:
    """The position of a column. Only in an array, which has no labels, is a number a position."""
    names = table.names
    if isinstance(table, ArrayTable) and is_count(name) and -len(names) <= name < len(names):  # type: ignore[operator]
        return int(name) % len(names)  # type: ignore[call-overload]
    # True equals 1, so a mask would pick the columns that are labelled 0 and 1.
    masking = isinstance(name, bool | np.bool_) and not any(type(own) is bool for own in names)
    if masking or name not in names:
        raise ValueError(
            f"{argument}: {name!r} is not a column of X.{suggestion(name, names)} "
            f"The columns are {listed(names)}."
        )
    return names.index(name)


def per_column(table: Table, argument: str, value: Any) -> dict[int, Any] | None:
    """An option given as a mapping from features to values, keyed by position instead."""
    if not isinstance(value, Mapping):
        return None
    return {find(table, name, argument): own for name, own in value.items()}


def check_rows(n_rows: int) -> None:
    if n_rows == 0:
        raise ValueError("X has no rows. Pass the rows that the effects should describe.")


def check_length(argument: str, length: int, n_rows: int) -> None:
    if length != n_rows:
        raise ValueError(
            f"{argument} has {length:,} values, but X has {n_rows:,} rows. Give one for each row."
        )


def check_total_weight(n_positive: int) -> None:
    if n_positive == 0:
        raise ValueError("weights are all zero. At least one row must have a positive weight.")


def as_vector(argument: str, values: Any, n_rows: int) -> pd.Index:
    """One value for each row, by position, as a normalised column."""
    if is_lazy(values):
        values = values.compute()
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        column = normalise(bare(pd.Series(values, dtype=values.dtype)))
    elif hasattr(values, "__arrow_c_stream__") and not hasattr(values, "columns"):
        import narwhals as nw

        from feffects.data.narwhals_table import normalise_series

        column = normalise_series(nw.from_native(values, series_only=True))
    else:
        array = np.array(values, object) if isinstance(values, list | tuple) else unwrapped(values)
        if array.ndim == 0 or array.size != len(array):
            found = repr(values) if array.ndim == 0 else f"shape {array.shape}"
            example = f", such as X[{values!r}]" if isinstance(values, str) else ""
            raise ValueError(f"{argument} needs one value for each row{example}, not {found}.")
        column = normalise(array.ravel())
    check_length(argument, len(column), n_rows)
    return column


def read_weights(column: pd.Index) -> np.ndarray:
    try:
        weights = np.array(column.astype(object) if is_time(column) else column, np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"weights must be numbers, not {column[0]!r}.") from None
    usable = np.isfinite(weights) & (weights >= 0)
    if not usable.all():
        found = weights[usable.argmin()]
        fault = "a missing" if np.isnan(found) else "a negative" if found < 0 else "an infinite"
        raise ValueError(
            f"weights has {fault} value ({found}). Each must be finite and at least 0; "
            "a weight of 0 leaves its row out."
        )
    return weights


def squarable(weights: np.ndarray, largest: float) -> np.ndarray:
    """Standard errors square the weights, which must then neither overflow nor vanish."""
    scaled = np.ldexp(weights, -np.frexp(largest)[1])  # By a power of two, so exactly.
    return np.where(weights > 0, np.maximum(scaled, 1e-100), 0)


def has_missing(column: pd.Index, weights: np.ndarray | None) -> bool:
    missing = column.isna() | (np.isinf(column) if column.dtype.kind == "f" else False)
    return bool((missing if weights is None else missing & (weights > 0)).any())


def group_labels(values: pd.Index, missing: bool) -> pd.Index:
    if len(values) > MAX_LEVELS:
        raise ValueError(
            f"by has {len(values):,} different values, past the limit of {MAX_LEVELS:,} groups. "
            "Bin it first, for example with pandas.qcut."
        )
    labels = labels_of(values)
    return labels.astype(object).append(pd.Index([MISSING_GROUP])) if missing else labels


def group_codes(column: pd.Index, groups: pd.Index) -> np.ndarray:
    """Rows with no label go to the last group, which `group_labels` made for them."""
    return level_codes(column, groups) % len(groups)
