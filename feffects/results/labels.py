"""Users' labels in forms that xarray can index and netCDF can store."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from feffects.data.columns import is_time, normalise


def storable(labels: Any) -> tuple[np.ndarray, dict[str, str]]:
    """An array of numbers, booleans, times without a zone or text, and attributes for it."""
    index = labels if isinstance(labels, pd.Index) else pd.Index(labels, tupleize_cols=False)
    if not isinstance(index.dtype, np.dtype) or index.dtype == object:
        plain = normalise(index.to_numpy() if index.dtype == object else index.array)
        if isinstance(plain, pd.CategoricalIndex):
            if plain.categories.dtype == bool and not plain.hasnans:
                return plain.to_numpy(bool), {}
            return _text(index), {}
        index = plain
    if is_time(index) and getattr(index, "tz", None):
        return index.tz_convert(None).to_numpy(), {"timezone": str(index.tz)}
    return index.to_numpy(), {}


def _text(labels: pd.Index) -> np.ndarray:
    texts = [str(label) for label in labels]
    if len(set(texts)) < len(set(labels)):  # Such as 1 beside "1".
        texts = [repr(label) for label in labels]
    return np.array(texts, dtype=object)


def storable_name(name: Hashable) -> str | int | float:
    if isinstance(name, np.generic):
        name = name.item()
    return name if type(name) in (int, float) else str(name)  # type: ignore[return-value]
