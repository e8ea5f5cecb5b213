"""From the containers that users hold to the numbers that a library sees."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd


def library_of(table: Any) -> str:
    return type(table).__module__.partition(".")[0]


def is_arrow(table: Any) -> bool:
    """Whether this is a polars or a pyarrow table."""
    return library_of(table) in ("polars", "pyarrow")


def columns(table: Any, absent: float = 0.0) -> list[Any]:
    """A table's columns as NumPy or pandas arrays. `absent` fills a sparse matrix's gaps."""
    if isinstance(table, pd.DataFrame):
        return [column.values for _, column in table.items()]
    if library_of(table) == "polars":
        return [_from_polars(column) for column in table]
    if library_of(table) == "pyarrow":
        return [column.to_pandas().values for column in table.columns]
    if library_of(table) == "scipy":
        stored = table.tocoo()
        table = np.full(stored.shape, absent, order="F")
        table[stored.row, stored.col] = stored.data
    return list(np.asarray(table).T)


def to_pandas(table: Any) -> pd.DataFrame:
    """A polars or pyarrow table as a DataFrame. Unlike polars' own method, needs no pyarrow."""
    names = table.columns if library_of(table) == "polars" else table.column_names
    return pd.DataFrame(dict(zip(names, columns(table), strict=True)), copy=False)


def categories_in_pandas(table: Any) -> Any:
    """A polars or pyarrow table as a DataFrame if it has categories; any other table as it is."""
    if is_arrow(table) and any(isinstance(values, pd.Categorical) for values in columns(table)):
        return to_pandas(table)
    return table


def without_nullables(table: Any) -> Any:
    """With pandas' nullable and Arrow-backed numbers as NumPy's, for libraries that refuse NA."""
    if not isinstance(table, pd.DataFrame):
        return table
    plain = {
        name: float if table[name].hasnans else dtype.numpy_dtype
        for name, dtype in table.dtypes.items()
        if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype")
    }
    return table.astype(plain) if plain else table


def for_numpy(table: Any) -> Any:
    """A table that NumPy reads rightly: pyarrow turns a dictionary's nulls into categories."""
    if library_of(table) == "pyarrow" and any(
        column.null_count and hasattr(column.type, "index_type") for column in table.columns
    ):
        return to_pandas(table)
    return table


def stack(arrays: Sequence[Any], precision: type = np.float64) -> np.ndarray:
    """Columns side by side in a new float64 array, rounded to the library's precision."""
    matrix = np.empty((len(arrays), len(arrays[0])))
    with np.errstate(over="ignore"):  # past float32's range, libraries see infinity too
        for target, values in zip(matrix, arrays, strict=True):
            if isinstance(values, np.ndarray) and values.dtype != object:
                target[:] = values.astype(precision, copy=False)
            else:
                target[:] = pd.Series(values).to_numpy(precision, na_value=np.nan)
    return matrix.T


def matrix(table: Any) -> Any:
    """A table of numbers in float32 if it holds those, or else in float64. Sparse stays sparse."""
    array = table.tocsr() if library_of(table) == "scipy" else np.asarray(for_numpy(table))
    if array.dtype.kind == "O":
        return stack(columns(table))
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)


class Codebook:
    """The categories that a model was fitted on, numbered in order."""

    def __init__(self, categories: Iterable[Any]) -> None:
        self.code = {category: code for code, category in enumerate(categories)}

    def __call__(self, values: Any) -> np.ndarray:
        """Each value's code; NaN if it is missing or unknown."""
        if isinstance(values, pd.Categorical):
            index, distinct = values.codes, values.categories
        else:
            index, distinct = pd.factorize(values)
        codes = [self.code.get(value, np.nan) for value in distinct.tolist()]
        return np.array([*codes, np.nan]).take(index)


def _from_polars(column: Any) -> Any:
    import polars as pl

    if column.dtype == pl.Categorical:  # its own codes are shared with unrelated columns
        column = column.cast(pl.Enum(column.unique().drop_nulls().cast(pl.String).sort()))
    if column.dtype == pl.Enum:
        codes = column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, column.dtype.categories.to_list())
    return column.to_numpy()
