"""A pandas DataFrame as a table."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

from feffects.checks import listed
from feffects.data.columns import normalise, types_of
from feffects.data.table import Table, each_repeated


class PandasTable(Table):
    """Holds bare columns, since a DataFrame is slow to make, and makes one only for the model."""

    # Models of data frames spend milliseconds on each call before they predict anything.
    batch_rows = 40_000

    def __init__(self, arrays: list[Any], labels: pd.Index, length: int) -> None:
        self.arrays, self.labels, self.length = arrays, labels, length

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        return cls([bare(series) for _, series in frame.items()], frame.columns, len(frame))

    def __len__(self) -> int:
        return self.length

    @cached_property
    def names(self) -> list[Hashable]:  # type: ignore[override]
        return self.labels.tolist()

    @property
    def native(self) -> pd.DataFrame:
        frame = pd.DataFrame(dict(enumerate(map(_keeping_dtype, self.arrays))), copy=False)
        frame.columns = self.labels.view()
        return frame

    def column(self, column: int) -> pd.Index:
        return normalise(self.arrays[column])

    def fine_print(self, column: int) -> np.ndarray | None:
        array = self.arrays[column]
        if isinstance(array, np.ndarray):
            return types_of(array) if array.dtype == object else None
        # Beside a missing value, integers come as floats, which lose the last digits of large ones.
        return array.factorize()[0] if array.dtype.kind in "iu" else None

    def select(self, columns: Sequence[int]) -> Self:
        return type(self)([self.arrays[j] for j in columns], self.labels.take(columns), len(self))

    def take(self, rows: np.ndarray | slice) -> Self:
        return self._with([_gather(array, rows) for array in self.arrays])

    def edited(self, rows: np.ndarray | int, changes: Mapping[int, Self]) -> Self:
        repeats = rows if isinstance(rows, int) else 0
        index = np.tile(np.arange(len(self)), repeats) if repeats else rows

        if repeats:
            changes = each_repeated(changes, len(self))

        def copied(array: Any) -> Any:
            plain = repeats and isinstance(array, np.ndarray)
            return np.tile(array, repeats) if plain else array.take(index)

        return self._with(
            [changes[j].arrays[0] if j in changes else copied(a) for j, a in enumerate(self.arrays)]
        )

    def cast(self, values: Any) -> Self:
        own = self.arrays[0]
        if types.is_object_dtype(own.dtype):
            dates = types.infer_dtype(own) == "date"
            cast = np.array(values.date if dates else values.astype(object))
            cast[pd.isna(cast)] = next(iter(own[pd.isna(own)]), None)
            return self._with([cast])
        dtype = np.float64 if types.is_integer_dtype(own.dtype) else own.dtype
        return self._with([bare(pd.Series(values).astype(dtype))])

    def blend(self, rows: np.ndarray, others: np.ndarray, own: np.ndarray) -> Self:
        offset = rows - others
        return self._with([a.take(others + offset * own[:, j]) for j, a in enumerate(self.arrays)])

    def stack(self, others: Sequence[Self]) -> Self:
        columns = zip(*(table.arrays for table in (self, *others)), strict=True)
        return self._with([_concatenate(pieces) for pieces in columns])

    def conform(self, other: Any) -> Self:
        if not isinstance(other, pd.DataFrame):
            other = pd.DataFrame(other, columns=self.labels).infer_objects()
        if absent := [name for name in self.names if name not in other.columns]:
            raise ValueError(f"it lacks the columns {listed(absent)}")
        arrays = []
        for name, own in zip(self.names, self.arrays, strict=True):
            series, dtype = other[name], own.dtype
            if isinstance(dtype, pd.CategoricalDtype):
                if not series.dropna().isin(dtype.categories).all():
                    raise ValueError(f"its column {name!r} has categories that X lacks")
                series = series.astype(object)  # Or pandas would keep its order of categories.
            elif types.is_integer_dtype(dtype) and not _fits(series, dtype):
                dtype = np.float64
            elif types.is_bool_dtype(dtype) and not _fits(series, dtype):
                raise ValueError(f"its column {name!r} holds values other than True and False")
            arrays.append(bare(series.astype(dtype)))
        return self._with(arrays)

    def _with(self, arrays: list[Any]) -> Self:
        return type(self)(arrays, self.labels, len(arrays[0]))


def bare(series: pd.Series) -> Any:
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def _fits(series: pd.Series, dtype: Any) -> bool:
    """Whether integers or booleans can hold these values: pandas would cut or wrap the others."""
    try:
        return series.astype(dtype).astype("Float64").equals(series.astype("Float64"))
    except (TypeError, ValueError):
        return False


def _keeping_dtype(array: Any) -> Any:
    """pandas would inspect a bare array of objects, and might make strings or dates of it."""
    return pd.Series(array, dtype=object, copy=False) if array.dtype == object else array


def _gather(array: Any, rows: np.ndarray | slice) -> Any:
    return array[rows] if isinstance(rows, slice) else array.take(rows)


def _concatenate(pieces: Sequence[Any]) -> Any:
    if all(isinstance(piece, np.ndarray) for piece in pieces):
        return np.concatenate(pieces)
    columns = [pd.Series(_keeping_dtype(piece), copy=False) for piece in pieces]
    if types.is_numeric_dtype(pieces[0].dtype) and len({piece.dtype for piece in pieces}) > 1:
        columns = [column.astype(np.float64) for column in columns]
    return bare(pd.concat(columns, ignore_index=True))
