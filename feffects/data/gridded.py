"""An xarray Dataset as a table: its variables are the features and its points the rows."""

from math import prod
from typing import Any

import pandas as pd
import xarray as xr

from feffects.checks import listed, suggestion
from feffects.data.inputs import is_label, is_lazy, open_source
from feffects.data.rows import Source


class Grid:
    """Points are counted through the dimensions of the variable that has the most."""

    def __init__(self, X: xr.Dataset) -> None:
        # The CF conventions keep the bounds of a coordinate's cells among the data variables.
        bounds = {coordinate.attrs.get("bounds") for coordinate in X.coords.values()}
        self.X, self.variables = X, [v for name, v in X.data_vars.items() if name not in bounds]
        if not self.variables:
            raise ValueError("X has no data variables, and those are its features.")
        fullest_first = sorted(self.variables, key=lambda variable: -variable.ndim)
        self.sizes = {dim: size for v in fullest_first for dim, size in v.sizes.items()}
        lazy = [variable for variable in fullest_first if is_lazy(variable.data)]
        self.chunks = self._slabs(lazy[0]) if lazy else None

    def per_row(self, argument: str, value: Any) -> Any:
        """A variable's name or a DataArray as one value for each point, matched by label."""
        X = self.X
        if is_label(value):
            try:
                value = X[value]
            except (KeyError, AttributeError):
                raise ValueError(
                    f"{argument}: {value!r} is not in X.{suggestion(value, X.variables)}"
                ) from None
        if not isinstance(value, xr.DataArray):
            return (
                value.ravel() if getattr(value, "shape", ()) == (*self.sizes.values(),) else value
            )
        if extra := [dim for dim in value.dims if dim not in self.sizes]:
            raise ValueError(f"{argument} has dimensions that X lacks: {listed(extra)}.")
        shared = [dim for dim in value.dims if dim in value.indexes and dim in X.indexes]
        # Such as latitudes that run from north to south in one, and the other way in the other.
        relabelled = {d: X.indexes[d] for d in shared if not value.indexes[d].equals(X.indexes[d])}
        try:
            return self.flat(value.sel(relabelled).variable)
        except (KeyError, ValueError) as error:
            raise ValueError(f"{argument} does not cover the points of X: {error}") from None

    def flat(self, variable: xr.Variable) -> Any:
        if self.chunks is not None:
            from feffects.data.lazy import flattened

            own = variable.chunk({dim: self.chunks[dim] for dim in variable.dims})
            data = own.set_dims(list(self.sizes)).data
            return flattened(data, [*self.sizes.values()], [*self.chunks.values()])
        if variable.dims == tuple(self.sizes) and variable.ndim == 1:
            return variable.data  # Keeps a pandas dtype, such as a categorical.
        return variable.set_dims(self.sizes).values.ravel()

    def _slabs(self, chunked: xr.DataArray) -> dict[Any, int]:
        """Chunks no larger than a variable's own, each of which is a run of consecutive rows."""
        room, chunks = prod(map(max, chunked.chunksizes.values())), {}
        for dim, size in reversed(self.sizes.items()):
            chunks[dim] = max(min(size, room), 1)
            room = room // size if 0 < size <= room else 1
        return dict(reversed(chunks.items()))


def open_dataset(X: xr.Dataset, weights: Any, by: Any) -> Source:
    grid = Grid(X)
    columns = {variable.name: grid.flat(variable.variable) for variable in grid.variables}
    weights, by = grid.per_row("weights", weights), grid.per_row("by", by)
    if grid.chunks is None:
        source = open_source(pd.DataFrame(columns, copy=False), weights, by)
    else:
        from feffects.data.lazy import open_columns

        source = open_columns(columns, weights, by)
    source.column_attrs = {
        column: {key: str(v.attrs[key]) for key in ("units", "long_name") if key in v.attrs}
        for column, v in enumerate(grid.variables)
    }
    return source
