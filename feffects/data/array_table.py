"""A two-dimensional NumPy array as a table."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from feffects.data.columns import normalise, types_of
from feffects.data.table import Table


class ArrayTable(Table):
    # Models of arrays cost little per call, so they gain most from staying in the cache.
    batch_rows = 12_288

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    @property
    def native(self) -> np.ndarray:
        return self.array

    @cached_property
    def names(self) -> list[str]:  # type: ignore[override]
        return [f"x{column}" for column in range(self.array.shape[1])]

    def column(self, column: int) -> pd.Index:
        return normalise(np.ascontiguousarray(self.array[:, column]))

    def fine_print(self, column: int) -> np.ndarray | None:
        return types_of(self.array[:, column]) if self.array.dtype == object else None

    def select(self, columns: Sequence[int]) -> Self:
        if len(columns) == 1:
            return type(self)(self.array[:, columns[0], None])
        return type(self)(self.array[:, list(columns)])

    def take(self, rows: np.ndarray | slice) -> Self:
        # `ndarray.take` is the faster, but first copies the whole of an array that is strided.
        if isinstance(rows, slice) or not self.array.flags.c_contiguous:
            return type(self)(self.array[rows])
        return type(self)(self.array.take(rows, axis=0))

    def edited(self, rows: np.ndarray | int, changes: Mapping[int, Self]) -> Self:
        dtype = np.result_type(self.array, *(values.array for values in changes.values()))
        if isinstance(rows, int):
            edited = np.empty((rows, *self.array.shape), dtype)
            edited[:] = self.array
        else:
            edited = np.ascontiguousarray(self.take(rows).array, dtype)[:, None]
        for column, values in changes.items():
            edited[:, :, column] = values.array
        return type(self)(edited.reshape(-1, self.array.shape[1]))

    def cast(self, values: Any) -> Self:
        dtype = self.array.dtype
        cast = np.array(values.astype(np.float64 if dtype.kind in "iu" else dtype))
        if dtype.kind == "O":
            cast[pd.isna(cast)] = next(iter(self.array[pd.isna(self.array)]), None)
        return type(self)(cast[:, None])

    def blend(self, rows: np.ndarray, others: np.ndarray, own: np.ndarray) -> Self:
        return type(self)(np.where(own, self.take(rows).array, self.take(others).array))

    def stack(self, others: Sequence[Self]) -> Self:
        return type(self)(np.concatenate([table.array for table in (self, *others)]))

    def conform(self, other: Any) -> Self:
        dtype = self.array.dtype
        array = np.asarray(other, dtype if dtype.kind in "fO" else None)
        if array.ndim != 2 or array.shape[1] != len(self.names):
            raise ValueError(f"it has shape {array.shape}, but X has {len(self.names)} columns")
        return type(self)(array)
