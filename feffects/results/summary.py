"""Features side by side, strongest first."""

from collections.abc import Hashable

import numpy as np
import xarray as xr

from feffects.results.labels import storable
from feffects.results.reading import Result, effects_in, is_difference, point_dim, stacked_dims

_SCORES = ("importance", "spread", "H")
_SHARED_ATTRS = ("quantity", "scale", "feffects_version", "format_version")


def strength(effect: xr.Dataset) -> float:
    """Importance and spread together, so that a pure interaction does not rank last."""
    if is_difference(effect):
        squares = effect.variables["mean"].values ** 2
    else:
        squares = sum(effect.variables[name].values ** 2 for name in ("importance", "spread"))
        squares = squares + missingness_of(effect).values ** 2
    known = np.extract(np.isfinite(squares), squares)
    return float(np.sqrt(known.mean())) if known.size else 0.0


def missingness_of(effect: xr.Dataset) -> xr.Variable:
    """0 for a feature that has no missing values, or whose method does not try them."""
    nothing = xr.zeros_like(effect.variables["spread"])
    return effect.variables.get("missingness", nothing).fillna(0)


def unevenness(effect: xr.Dataset) -> float:
    """How much there is for an interaction to explain, missing values included."""
    return float(np.hypot(effect.variables["spread"], missingness_of(effect)).sum())


def ranked(result: Result) -> dict[Hashable, xr.Dataset]:
    return dict(sorted(effects_in(result).items(), key=lambda item: -strength(item[1])))


def summary(result: Result) -> xr.Dataset:
    by_name = ranked(result)
    effects = list(by_name.values())
    if not effects:
        empty = {name: ("feature", np.empty(0)) for name in ("kind", *_SCORES)}
        return xr.Dataset(empty, {"feature": np.empty(0, object)})
    if any(map(is_difference, effects)):
        raise ValueError(
            "In a difference of two results only 'mean' has meaning, so it has no importance "
            "or spread. Use fe.compare({'a': a, 'b': b}).fe.summary() instead."
        )
    first = effects[0]
    dims = stacked_dims(first)
    scores = {
        name: xr.Variable.concat([effect.variables[name] for effect in effects], "feature")
        for name in _SCORES
    }
    if any("missingness" in effect for effect in effects):
        scores["missingness"] = xr.Variable.concat(map(missingness_of, effects), "feature")
    kinds = np.array([kind_of(effect) for effect in effects], object)
    coords = {
        name: coordinate.variable
        for name, coordinate in first.coords.items()
        if name not in ("feature", "kind", "position", point_dim(first))
        and set(coordinate.dims) <= set(dims)
        and all(coordinate.variable.equals(effect.variables.get(name)) for effect in effects)
    }
    attrs = {name: first.attrs[name] for name in _SHARED_ATTRS if name in first.attrs}
    coords = {"feature": xr.Variable("feature", storable(list(by_name))[0]), **coords}
    return xr.Dataset({"kind": ("feature", kinds), **scores}, coords, attrs)


def kind_of(effect: xr.Dataset) -> str:
    """Compared models may disagree: one can treat a number as a category."""
    kinds = effect.variables["kind"].values if "kind" in effect.variables else effect.attrs["kind"]
    return ", ".join(dict.fromkeys(np.ravel(kinds)))
