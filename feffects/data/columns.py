"""Any column as one of three things: plain numbers, times, or a categorical."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from feffects.checks import MAX_LEVELS

_BOOLEAN = pd.CategoricalDtype([False, True], ordered=True)
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_TIMES = {"datetime", "datetime64", "date"}
_DURATIONS = {"timedelta", "timedelta64"}


def unwrapped(values: Any) -> np.ndarray:
    """Anything like an array as a plain one. What a mask hides is missing."""
    if np.ma.is_masked(values):
        numeric = values.dtype.kind in "iuf"
        return np.where(values.mask, np.nan if numeric else np.array(None), values.data)
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def normalise(values: Any) -> pd.Index:
    """`values` is a NumPy or pandas array. Text and booleans become categoricals."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return pd.Index(np.asarray(values, np.float64 if dtype.kind == "f" else dtype), copy=False)
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.CategoricalIndex(values)
    series = pd.Series(values, dtype=object if types.is_object_dtype(dtype) else None, copy=False)
    content = types.infer_dtype(series, skipna=True)
    if content == "mixed-integer" and not any(isinstance(value, str) for value in series):
        content = "floating"
    if content == "boolean":
        codes = series.astype("boolean").to_numpy(np.int8, na_value=-1)
        return pd.CategoricalIndex(pd.Categorical.from_codes(codes, dtype=_BOOLEAN))
    if content == "integer" and not series.hasnans:
        return pd.Index(series.to_numpy(np.uint64 if dtype.kind == "u" else np.int64), copy=False)
    if content in _NUMBERS:
        return pd.Index(series.astype("Float64").to_numpy(np.float64, na_value=np.nan), copy=False)
    if content in _TIMES | _DURATIONS:
        if isinstance(dtype, pd.ArrowDtype):
            series = values.__arrow_array__().to_pandas(date_as_object=False)
        with suppress(ValueError):  # Times in several zones share no clock, and so are labels.
            return pd.DatetimeIndex(series) if content in _TIMES else pd.TimedeltaIndex(series)
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type"):
        return pd.CategoricalIndex(values.__arrow_array__().to_pandas())
    try:
        codes, labels = pd.factorize(series)
    except (TypeError, NotImplementedError):  # Lists, arrays and dicts go by their text.
        codes, labels = pd.factorize(series.astype(object).map(_text, na_action="ignore"))
    return categorical(codes, labels, ordered=content in ("period", "interval"))


def _text(value: Any) -> str:
    # NumPy would shorten a long array, and so make different ones alike.
    return repr(value.tolist() if isinstance(value, np.ndarray) else value)


def categorical(codes: np.ndarray, labels: pd.Index, ordered: bool = False) -> pd.Index:
    """Labels in any order and their codes, with the labels sorted unless there are too many."""
    if len(labels) <= MAX_LEVELS:
        try:
            order = labels.argsort()
        except TypeError:  # Labels of several types have no order of their own.
            order = labels.astype(str).argsort()
        codes, labels = np.append(order.argsort(), -1)[codes], labels[order]
    dtype = pd.CategoricalDtype(labels, ordered)
    return pd.CategoricalIndex(pd.Categorical.from_codes(codes, dtype=dtype, validate=False))


def is_time(column: pd.Index) -> bool:
    return isinstance(column, pd.DatetimeIndex | pd.TimedeltaIndex)


def is_number(column: pd.Index) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"


def as_array(column: pd.Index) -> np.ndarray:
    """The codes of a categorical, numbers as they are, and times with a zone in UTC."""
    if isinstance(column, pd.CategoricalIndex):
        return column.codes
    return np.asarray(column.tz_convert(None) if getattr(column, "tz", None) else column)


def labels_of(values: pd.Index) -> pd.Index:
    """The values themselves, with no categorical wrapping."""
    if isinstance(values, pd.CategoricalIndex):
        return values.categories[values.codes]
    return values


def level_codes(column: pd.Index, levels: pd.Index) -> np.ndarray:
    """The position of each value among `levels`, or -1."""
    if isinstance(column, pd.CategoricalIndex):
        return np.append(levels.get_indexer(column.categories), -1)[column.codes]
    return levels.get_indexer(column)


def types_of(objects: np.ndarray) -> np.ndarray:
    """A number for each one's type, which tells None from NaN and 1 from True."""
    return np.fromiter(map(id, map(type, objects)), np.uint64, len(objects))
