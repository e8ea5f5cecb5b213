"""Hypothesis strategies for tables, and the same table in every container."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import xarray as xr
from hypothesis import strategies as st

seeds = st.integers(0, 2**16)


def _holes(values, rng):
    """A copy with some values missing, but never the first two."""
    series = pd.Series(values)
    return series.mask((rng.uniform(size=len(series)) < 0.2) & (series.index > 1))


def _hours(rng, n):
    return pd.to_timedelta(rng.permutation(50 * n)[:n], "h").as_unit("us")


def _words(rng, n):
    return rng.choice(["pear", "apple", "fig"], n)


_START = pd.Timestamp("2021-03-01").as_unit("us")
COLUMNS = {
    "float": lambda rng, n: rng.normal(size=n),
    "float with holes": lambda rng, n: _holes(rng.normal(size=n), rng),
    "float32": lambda rng, n: rng.normal(size=n).astype(np.float32),
    "few integers": lambda rng, n: rng.choice([-1, 2, 7], n).astype(np.int8),
    "many integers": lambda rng, n: rng.permutation(5 * n)[:n],
    "unsigned": lambda rng, n: rng.permutation(200)[:n].astype(np.uint8),
    "nullable levels": lambda rng, n: _holes(rng.integers(0, 3, n), rng).astype("Int64"),
    "boolean": lambda rng, n: rng.uniform(size=n) < 0.4,
    "nullable boolean": lambda rng, n: _holes(pd.array(rng.uniform(size=n) < 0.4), rng),
    "text": _words,
    "text with holes": lambda rng, n: _holes(_words(rng, n), rng),
    "category": lambda rng, n: pd.Categorical(_words(rng, n), ["apple", "fig", "kiwi", "pear"]),
    "datetime": lambda rng, n: _holes(_START + _hours(rng, n), rng),
    "zoned": lambda rng, n: (_START + _hours(rng, n)).tz_localize("UTC").tz_convert("Europe/Oslo"),
    "duration": _hours,
}


def table_of(names, seed, n_rows=40):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: COLUMNS[name](rng, n_rows) for name in names})


mixed_tables = st.builds(
    table_of, st.lists(st.sampled_from(list(COLUMNS)), min_size=2, max_size=3, unique=True), seeds
)

CONTAINERS = {
    "nullable": lambda X: X.convert_dtypes(),
    "arrow-backed": lambda X: pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype),
    "object": lambda X: X.astype(object),
    "polars": pl.from_pandas,
    "pyarrow": pa.Table.from_pandas,
    "numpy": lambda X: X.astype(object).to_numpy(),
    "xarray": lambda X: xr.Dataset({name: ("point", X[name].array) for name in X}),
}


def columns_of(table):
    """Each column of any container as a pandas Series."""
    if isinstance(table, xr.Dataset):
        table = table.to_dataframe()
    elif isinstance(table, pl.DataFrame):
        table = table.to_pandas()
    elif isinstance(table, pa.Table):
        table = table.to_pandas(ignore_metadata=True)
    return [series for _, series in pd.DataFrame(table).items()]


def _number(value):
    if pd.isna(value):
        return -0.7
    if isinstance(value, pd.Timestamp):
        return (value.tz_convert(None) if value.tz else value).timestamp() / 1e6 - 1615
    if isinstance(value, pd.Timedelta):
        return value.total_seconds() / 1e6
    return len(value) if isinstance(value, str) else float(value)


def any_model(table):
    """A smooth function of any table, with an interaction, that ignores how values are stored."""
    columns = []
    for series in columns_of(table):
        codes, values = pd.factorize(series)
        columns.append(np.array([*map(_number, values), _number(None)])[codes])
    return np.prod(columns, axis=0) + np.square(columns).sum(axis=0)
