"""Finished curves as a labelled Dataset."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.indexes import PandasIndex

from feffects.data.axis import Axis, Continuous, Discrete
from feffects.results.labels import storable, storable_name
from feffects.version import FORMAT_VERSION, __version__

_POINT = "point"
# The dimensions of each variable, between any `group` and `output`.
_DIMS = {
    "mean": [_POINT],
    "heterogeneity": [_POINT],
    "H": [],
    "se": [_POINT],
    "weight": [_POINT],
    "importance": [],
    "spread": [],
    "missing": [],
    "missingness": [],
    "bin_n": ["bin"],
    "bin_mean": ["bin"],
    "bin_variance": ["bin"],
    "bin_start": ["bin"],
}


def coordinate(axis: Axis, dim: str, points: np.ndarray) -> xr.Variable:
    values, attrs = storable(axis.labels(points))
    return xr.Variable(dim, values, {"long_name": str(axis.name), **axis.attrs, **attrs})


def labelled(dim: str, labels: Any, name: Any = None) -> xr.Variable:
    values, attrs = storable(labels)
    return xr.Variable(dim, values, attrs | ({} if name is None else {"long_name": str(name)}))


def assemble(
    variables: Mapping[str, tuple[Sequence[str], np.ndarray]],
    coords: Mapping[str, Any],
    outputs: Sequence[Any],
    attrs: Mapping[str, Any],
) -> xr.Dataset:
    """A variable with one more axis than it has dimensions ends in the model's outputs."""

    def variable(dims: Sequence[str], values: np.ndarray) -> xr.Variable:
        if values.ndim > len(dims):
            dims, values = (
                ([*dims, "output"], values) if len(outputs) > 1 else (dims, values[..., 0])
            )
        return xr.Variable(dims, values, fastpath=True)

    coords = dict(coords)
    if outputs:
        output = labelled("output", outputs)
        coords["output"] = output if len(outputs) > 1 else output[0]
    every = {name: variable(*content) for name, content in variables.items()}
    indexes = {}
    for name, own in coords.items():
        if not isinstance(own, xr.Variable):
            own = xr.Variable(*own) if isinstance(own, tuple) else xr.Variable((), own)
        if own.dims == (name,):
            indexes[name] = PandasIndex(own.data, name, own.dtype)
            own = indexes[name].create_variables({name: own})[name]
        every[name] = own
    # Dataset's constructor would take three times as long, to align what is aligned already.
    result = xr.Coordinates(every, indexes).to_dataset().reset_coords(list(variables))
    result.attrs = {**attrs, "feffects_version": __version__, "format_version": FORMAT_VERSION}
    return result


def effect_dataset(
    axis: Axis,
    method: str,
    curves: Sequence[Mapping[str, np.ndarray]],
    kept: Mapping[str, np.ndarray],
    edges: np.ndarray | None,
    stacked: xr.Variable | None,
    outputs: Sequence[Any],
    attrs: Mapping[str, Any],
) -> xr.Dataset:
    """`curves` has one entry, or one for each label of `stacked`: groups, or regions."""
    dim = "level" if isinstance(axis, Discrete) else "grid"
    coords: dict[str, Any] = {dim: coordinate(axis, dim, axis.grid)}
    if isinstance(axis, Discrete):
        coords["position"] = (dim, axis.positions[axis.grid.astype(np.intp)])
    coords |= {"feature": storable_name(axis.name), "method": method}

    leading = [] if stacked is None else [str(stacked.dims[0])]
    variables = {}
    for name, dims in _DIMS.items():
        if name in curves[0]:
            values = np.array([curve[name] for curve in curves]) if leading else curves[0][name]
            variables[name] = [*leading, *(dim if d == _POINT else d for d in dims)], values
    if stacked is not None:
        coords[leading[0]] = stacked
    if edges is not None and "bin_n" in variables:
        # Coordinates, so that they stay what they are when results are subtracted.
        ends = edges if isinstance(axis, Discrete) else storable(axis.labels(edges))[0]
        coords |= {"bin_left": ("bin", ends[:-1]), "bin_right": ("bin", ends[1:])}
    if kept:
        coords["row"] = "row", kept["row"]
        if stacked is not None:
            coords["row_group"] = ("row", stacked.values[kept["row_group"]])
        if "ice" in kept:
            variables["ice"] = ["row", dim], kept["ice"]
        else:
            variables["shap"] = ["row"], kept["shap"]
            coords["x"] = "row", _own_values(axis, kept["x"])
    return assemble(
        variables, coords, outputs, {"kind": axis.kind, "limits": limits(axis), **attrs}
    )


def limits(axis: Axis) -> Any:
    if not isinstance(axis, Continuous):
        return "none"
    ends = axis.labels(np.array(axis.limits))
    return ends.tolist() if ends.dtype == np.float64 else [end.isoformat() for end in ends]


def _own_values(axis: Axis, points: np.ndarray) -> np.ndarray:
    """Rows' values as the coordinate spells them. A missing one is NaN, NaT or empty text."""
    if not isinstance(axis, Discrete):
        return storable(axis.labels(points))[0]
    levels, cells = storable(axis.levels)[0], axis.cells(points, axis.default)
    if cells.min() >= 0:
        return levels[cells]
    if levels.dtype == object:
        return np.append(levels, "")[cells]
    levels = levels if levels.dtype.kind in "mM" else levels.astype(np.float64)
    return pd.api.extensions.take(levels, cells, allow_fill=True)
