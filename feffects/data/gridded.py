"""An xarray Dataset as a table: its variables are the features and its points the rows."""

from typing import Any

import pandas as pd
import xarray as xr

from feffects.checks import listed, suggestion
from feffects.data.inputs import is_label, is_lazy, open_source
from feffects.data.rows import Source


def open_dataset(X: xr.Dataset, weights: Any, by: Any) -> Source:
    # The CF conventions keep the bounds of a coordinate's cells among the data variables.
    bounds = {coordinate.attrs.get("bounds") for coordinate in X.coords.values()}
    variables = [variable for name, variable in X.data_vars.items() if name not in bounds]
    if not variables:
        raise ValueError("X has no data variables, and those are its features.")
    sizes = {dim: size for variable in variables for dim, size in variable.sizes.items()}
    chunked = any(is_lazy(variable.data) for variable in variables)
    # Splitting only the first dimension keeps the rows in the order that they have in memory.
    first = next(iter(sizes), None)
    pieces = next((v.chunksizes[first] for v in variables if first in v.chunksizes), "auto")
    chunks = dict.fromkeys(sizes, -1) | {first: pieces}

    def flat(array: xr.DataArray) -> Any:
        variable = array.variable
        if chunked:
            return variable.chunk().set_dims(sizes).chunk(chunks).data.ravel()
        if variable.dims == tuple(sizes) and variable.ndim == 1:
            return variable.data  # Keeps a pandas dtype, such as a categorical.
        return variable.set_dims(sizes).values.ravel()

    def per_row(argument: str, value: Any) -> Any:
        if is_label(value):
            try:
                value = X[value]
            except (KeyError, AttributeError):
                raise ValueError(
                    f"{argument}: {value!r} is not in X.{suggestion(value, X.variables)}"
                ) from None
        if not isinstance(value, xr.DataArray):
            return value.ravel() if getattr(value, "shape", ()) == (*sizes.values(),) else value
        if extra := [dim for dim in value.dims if dim not in sizes]:
            raise ValueError(f"{argument} has dimensions that X lacks: {listed(extra)}.")
        try:
            return flat(value.sel({dim: X.indexes[dim] for dim in _relabelled(value, X)}))
        except (KeyError, ValueError) as error:
            raise ValueError(f"{argument} does not cover the points of X: {error}") from None

    columns = {variable.name: flat(variable) for variable in variables}
    weights, by = per_row("weights", weights), per_row("by", by)
    if chunked:
        from feffects.data.lazy import open_columns

        source = open_columns(columns, weights, by)
    else:
        source = open_source(pd.DataFrame(columns, copy=False), weights, by)
    source.column_attrs = {
        column: {key: str(v.attrs[key]) for key in ("units", "long_name") if key in v.attrs}
        for column, v in enumerate(variables)
    }
    return source


def _relabelled(array: xr.DataArray, X: xr.Dataset) -> list[Any]:
    """The dimensions along which `array` is labelled otherwise than X, say from north to south."""
    shared = [dim for dim in array.dims if dim in array.indexes and dim in X.indexes]
    return [dim for dim in shared if not array.indexes[dim].equals(X.indexes[dim])]
