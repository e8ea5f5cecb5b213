"""Users' labels in forms that xarray can index and netCDF can store."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from feffects.data.columns import is_time, normalise


def storable(labels: Any) -> tuple[np.ndarray, dict[str, str]]:
    """An array of numbers, booleans, times without a zone or text, and attributes for it."""
    if isinstance(labels, np.ndarray) and labels.dtype == np.float64:
        return labels.copy(), {}
    index = labels if isinstance(labels, pd.Index) else pd.Index(labels, tupleize_cols=False)
    if not isinstance(index.dtype, np.dtype) or index.dtype == object:
        plain = normalise(index.to_numpy() if index.dtype == object else index.array)
        if isinstance(plain, pd.CategoricalIndex):
            if plain.categories.dtype == bool and not plain.hasnans:
                return plain.to_numpy(bool), {}
            return _text(index), {}
        index = plain
    if is_time(index) and getattr(index, "tz", None):
        return index.tz_convert(None).to_numpy(), {"timezone": _zone_name(index)}
    return index.to_numpy(), {}


def restored(values: np.ndarray, attrs: Mapping[Any, Any]) -> pd.Index:
    """Stored labels, with times back in their zone."""
    index = pd.Index(values)
    if isinstance(index, pd.DatetimeIndex) and "timezone" in attrs:
        return index.tz_localize("UTC").tz_convert(attrs["timezone"])
    return index


def _zone_name(times: pd.DatetimeIndex) -> str:
    """A name that pandas reads back, which `str` does not give for every kind of zone."""
    filed = str(getattr(times.tz, "_filename", "")).rpartition("zoneinfo/")[2]  # By dateutil.
    offset = times.dropna()[:1].strftime("UTC%z")
    for name in str(times.tz), filed, *(f"{text[:6]}:{text[6:8]}" for text in offset):
        with suppress(KeyError, ValueError, OSError):
            if name and pd.Timestamp(0, tz=name):
                return name
    return "UTC"


def _text(labels: pd.Index) -> np.ndarray:
    texts = [str(label) for label in labels]
    if len(set(texts)) < len(set(labels)):  # Such as 1 beside "1".
        texts = [repr(label) for label in labels]
    return np.array(texts, dtype=object)


def storable_name(name: Hashable) -> str | int | float:
    if isinstance(name, np.generic):
        name = name.item()
    return name if type(name) in (int, float) else str(name)  # type: ignore[return-value]
