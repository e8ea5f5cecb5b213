"""Several results on one grid, along a `label` dimension."""

import json
from collections.abc import Hashable, Mapping, Sequence
from functools import reduce
from typing import Any, overload

import numpy as np
import pandas as pd
import xarray as xr

from feffects.checks import listed
from feffects.results.labels import storable
from feffects.results.reading import form_of, is_difference, unwrapped
from feffects.results.tree import as_tree, features_of, skipped_in

_SAME_POINTS = "Compute them on the same X, or pass the same grid=."
# What must agree, what to call it, and what to do if it does not.
_MUST_MATCH = {
    "feature": ("features", "Compare one feature, or one list of features, at a time."),
    "other": ("features", "Pass the same list of features."),
    "feature_a": ("features", "Pass the same pair, in the same order."),
    "feature_b": ("features", "Pass the same pair, in the same order."),
    "grid": ("grids", "Pass the same kind= and grid=, such as grid=first['grid'].values."),
    "level": ("levels", "Compute them on the same X, with the same kind= and order=."),
    "a": ("grids", _SAME_POINTS),
    "b": ("grids", _SAME_POINTS),
    "group": ("groups", "Pass the same by=, or pick a group with .sel(group=...)."),
    "rule": ("regions", "Pick a region of each with .sel(region=...)."),
    "output": ("outputs", "Pick one with output=, or with .sel(output=...)."),
}
# One class, group or region may be set against another.
_FREE_WHEN_SCALAR = ("group", "rule", "output")


@overload
def compare(results: Mapping[Any, xr.Dataset]) -> xr.Dataset: ...
@overload
def compare(results: Mapping[Any, xr.DataTree]) -> xr.DataTree: ...
def compare(results: Mapping[Any, Any]) -> xr.Dataset | xr.DataTree:
    """Stack the results of several models or methods along a ``label`` dimension.

    Parameters
    ----------
    results : mapping from label to Dataset or DataTree
        Results for the same features on the same grid. Default grids depend on X alone, so
        calls on the same X agree.

    Returns
    -------
    Dataset or DataTree
        What differs between the results, such as ``method`` or the ``centering`` attribute,
        becomes a coordinate along ``label``. Bins, kept rows and variables that only some of
        them have are padded with NaN.

    Examples
    --------
    >>> import pandas as pd, feffects as fe
    >>> X = pd.DataFrame({"rooms": [1, 2, 2, 3]})
    >>> old = fe.pdp(lambda X: 10 * X["rooms"], X, "rooms")
    >>> new = fe.pdp(lambda X: 12 * X["rooms"], X, "rooms")
    >>> both = fe.compare({"old": old, "new": new})
    >>> both["mean"].values
    array([[10., 20., 30.],
           [12., 24., 36.]])
    >>> (both.sel(label="new") - both.sel(label="old"))["mean"].values
    array([2., 4., 6.])
    """
    if not isinstance(results, Mapping):
        raise TypeError(
            f"results is a {type(results).__name__}, but each result needs a label: "
            "fe.compare({'gbm': a, 'glm': b})."
        )
    if not results:
        raise ValueError("results is empty. Pass some, as in fe.compare({'gbm': a, 'glm': b}).")
    results = {label: unwrapped(result) for label, result in results.items()}
    if all(isinstance(result, xr.Dataset) for result in results.values()):
        return _stack(results)
    if all(isinstance(result, xr.DataTree) for result in results.values()):
        return _stack_trees(results)
    types = ", ".join(f"{label!r} is a {type(r).__name__}" for label, r in results.items())
    raise TypeError(
        f"results must be all Datasets or all DataTrees, but {types}. "
        "tree.fe[name] gives one feature's Dataset."
    )


def _stack_trees(trees: Mapping[Hashable, xr.DataTree]) -> xr.DataTree:
    effects = {label: features_of(tree) for label, tree in trees.items()}
    names = list(dict.fromkeys(name for own in effects.values() for name in own))
    shared = [name for name in names if all(name in own for own in effects.values())]
    for label, own in effects.items():
        if lacking := [name for name in names if name not in own]:
            raise ValueError(
                f"The results have different features: {label!r} lacks {listed(lacking)}. "
                f"Take those they share from each, with tree.fe[[{listed(shared)}]]."
            )
    skipped = {name: why for tree in trees.values() for name, why in skipped_in(tree).items()}
    stacks = (_stack({label: own[name] for label, own in effects.items()}) for name in names)
    return as_tree(stacks, skipped)


def _stack(results: Mapping[Hashable, xr.Dataset]) -> xr.Dataset:
    _check(results)
    parts = _padded([result.drop_vars("label", errors="ignore") for result in results.values()])
    attrs, variables = {}, {}
    names = list(dict.fromkeys(name for part in parts for name in part.variables))
    for name in dict.fromkeys(name for part in parts for name in part.attrs):
        values = [np.asarray(part.attrs.get(name, "none")).tolist() for part in parts]
        if name not in names and all(value == values[0] for value in values):
            attrs[name] = values[0]
        else:
            values = [json.dumps(value) if isinstance(value, list) else value for value in values]
            parts = [
                part if name in part.variables else part.assign_coords({name: value})
                for part, value in zip(parts, values, strict=True)
            ]
    # The rows' own values may be text, which cannot be subtracted.
    data = {name for part in parts for name in part.data_vars} - {"x"}
    for name in dict.fromkeys(name for part in parts for name in part.variables):
        own = [part.variables.get(name) for part in parts]
        first = next(variable for variable in own if variable is not None)
        shared = name not in data and all(first.equals(variable) for variable in own)
        variables[name] = first if shared else _along_label(own, first)
    coords = {name: variable for name, variable in variables.items() if name not in data}
    coords["label"] = xr.Variable("label", *storable(list(results)))
    return xr.Dataset({name: v for name, v in variables.items() if name in data}, coords, attrs)


def _along_label(variables: Sequence[xr.Variable | None], like: xr.Variable) -> xr.Variable:
    if like.ndim == 0 and any(v is not None and v.dtype.kind != "f" for v in variables):
        labels = ["" if v is None else v.values[()] for v in variables]
        return xr.Variable("label", storable(labels)[0], like.attrs)
    blank = _blank(like)
    filled = [like.copy(data=np.full(like.shape, blank)) if v is None else v for v in variables]
    stacked = xr.Variable.concat([variable.to_base_variable() for variable in filled], "label")
    return stacked.astype(object) if stacked.dtype.kind == "U" else stacked


def _blank(variable: xr.Variable) -> Any:
    kind = variable.dtype.kind
    return "" if kind in "OUT" else np.array("NaT", variable.dtype)[()] if kind in "mM" else np.nan


def _padded(parts: list[xr.Dataset]) -> list[xr.Dataset]:
    """With the same kept rows and the same number of bins."""
    n_bins = max(part.sizes.get("bin", 0) for part in parts)
    rows = reduce(np.union1d, [part["row"] for part in parts if "row" in part.dims], np.arange(0))

    def padded(part: xr.Dataset, dim: str, wanted: np.ndarray) -> xr.Dataset:
        if dim not in part.dims or np.array_equal(part[dim], wanted):
            return part
        at = pd.Index(part[dim].values).get_indexer(wanted)
        absent = xr.Variable(dim, at < 0)
        taken = part.isel({dim: at})
        filled = {
            name: variable.where(~absent, _blank(variable))
            for name, variable in taken.variables.items()
            if dim in variable.dims and name != dim
        }
        return taken.assign(filled | ({dim: wanted} if dim in part.coords else {}))

    return [padded(padded(part, "bin", np.arange(n_bins)), "row", rows) for part in parts]


def _check(results: Mapping[Hashable, xr.Dataset]) -> None:
    (first_label, first), *_ = results.items()
    for label, result in results.items():
        form_of(result)
        if "label" in result.dims:
            raise ValueError(
                f"{label!r} is already a comparison. Pass all the results in one call, "
                "or pick one with .sel(label=...)."
            )
        if is_difference(result) != is_difference(first):
            raise ValueError(
                f"Only one of {first_label!r} and {label!r} is a difference of two results. "
                "Compare differences with differences."
            )
        for name, (what, advice) in _MUST_MATCH.items():
            one, other = first.variables.get(name), result.variables.get(name)
            present = [variable for variable in (one, other) if variable is not None]
            if name in _FREE_WHEN_SCALAR and not any(variable.ndim for variable in present):
                continue
            if present and (one is None or not one.equals(other)):
                feature = first.variables.get("feature")
                named = name != "feature" and feature is not None and not feature.ndim
                of = f" for {first['feature'].item()!r}" if named else ""
                raise ValueError(
                    f"The results have different {what}{of}: {first_label!r} has "
                    f"{_described(one)}, but {label!r} has {_described(other)}. {advice}"
                )


def _described(variable: xr.Variable | None) -> str:
    if variable is None:
        return "none"
    values = np.ravel(variable.values)
    if values.dtype.kind in "fmM" and len(values) > 4:
        return f"{len(values)} points from {values[0]} to {values[-1]}"
    return listed((values.astype(str) if values.dtype.kind in "mM" else values).tolist())
