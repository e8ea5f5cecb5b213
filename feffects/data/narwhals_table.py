"""A polars DataFrame, a pyarrow Table or any other frame that narwhals reads, as a table."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import narwhals as nw
import numpy as np
import pandas as pd

from feffects.data.columns import categorical, normalise
from feffects.data.pandas_table import PandasTable
from feffects.data.table import Table, each_repeated


class NarwhalsTable(Table):
    batch_rows = PandasTable.batch_rows

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self.frame = frame
        self.names = frame.columns

    @property
    def native(self) -> Any:
        return self.frame.to_native()

    def column(self, column: int) -> pd.Index:
        return normalise_series(self.frame[:, column])

    def fine_print(self, column: int) -> np.ndarray | None:
        series = self.frame[:, column]
        if not series.null_count():
            return None
        if series.dtype.is_integer():  # As floats, large ones have lost their last digits.
            return series.fill_null(0).to_numpy()
        return series.is_null().to_numpy().view(np.uint8)  # A null is not NaN.

    def select(self, columns: Sequence[int]) -> Self:
        return type(self)(self.frame[:, list(columns)])

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.frame[rows])

    def edited(self, rows: np.ndarray | int, changes: Mapping[int, Self]) -> Self:
        if isinstance(rows, int):
            rows, changes = np.tile(np.arange(len(self)), rows), each_repeated(changes, len(self))
        replaced = (values.frame[:, 0] for values in changes.values())
        return type(self)(self.frame[rows].with_columns(*replaced))

    def cast(self, values: Any) -> Self:
        own = self.frame[:, 0]
        zoned = getattr(values, "tz", None) is not None
        array = np.asarray(values.tz_convert(None) if zoned else values)
        if array.dtype.kind in "mM" and np.datetime_data(array.dtype)[0] == "s":
            array = array.astype(f"{array.dtype.kind}8[ms]")  # polars has no unit of seconds.
        cast = nw.new_series(own.name, array, backend=own.implementation)
        if zoned:
            cast = cast.dt.replace_time_zone("UTC")
        if array.dtype.kind == "f" and own.null_count():
            cast = cast.fill_nan(None)
        widen = own.dtype.is_integer() or own.dtype == nw.Decimal
        return type(self)((cast if widen else cast.cast(own.dtype)).to_frame())

    def blend(self, rows: np.ndarray, others: np.ndarray, own: np.ndarray) -> Self:
        offset = rows - others
        first, *rest = (
            series[others + offset * own[:, j]]
            for j, series in enumerate(self.frame.iter_columns())
        )
        return type(self)(first.to_frame().with_columns(*rest))

    def stack(self, others: Sequence[Self]) -> Self:
        frames = [table.frame for table in (self, *others)]
        schemas = [frame.schema for frame in frames]
        unlike = [name for name in schemas[0] if any(s[name] != schemas[0][name] for s in schemas)]
        if unlike:
            widened = [nw.nth(self.names.index(name)).cast(nw.Float64) for name in unlike]
            frames = [frame.with_columns(widened) for frame in frames]
        return type(self)(nw.concat(frames))

    def conform(self, other: Any) -> Self:
        if type(other) is not type(self.native):
            raise ValueError(f"it is not the same kind of table as X ({self.frame.implementation})")
        frame = nw.from_native(other, eager_only=True)
        for name, dtype in self.frame.schema.items():
            found = frame.schema.get(name)
            if found != dtype and not (found and found.is_numeric() and dtype.is_numeric()):
                raise ValueError(f"its column {name!r} is {found or 'absent'}, not {dtype}")
        return type(self)(frame[:, self.frame.columns])


def normalise_series(series: nw.Series[Any]) -> pd.Index:
    """`normalise` for a narwhals Series, without making a Python object of each value."""
    dtype = series.dtype
    if dtype == nw.Categorical and series.implementation.is_pyarrow():
        return pd.CategoricalIndex(series.to_native().to_pandas())
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        text = series.cast(nw.String)
        declared = isinstance(dtype, nw.Enum)
        labels = list(dtype.categories) if declared else text.drop_nulls().unique().to_list()  # type: ignore[attr-defined]
        if not labels:
            return pd.Index(np.full(len(series), np.nan))
        codes = text.replace_strict(labels, list(range(len(labels))), return_dtype=nw.Int64)
        coded = codes.fill_null(-1).to_numpy()
        if declared:
            return pd.CategoricalIndex(pd.Categorical.from_codes(coded, labels, ordered=True))
        return categorical(coded, pd.Index(labels))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return pd.DatetimeIndex(utc.to_numpy(), tz="UTC").tz_convert(dtype.time_zone)
    if dtype.is_nested():
        return normalise(np.fromiter(series.to_list(), object, len(series)))
    return normalise(series.to_numpy())
