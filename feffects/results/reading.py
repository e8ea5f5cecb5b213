"""What a result is, read from the result alone: also once it is selected, subtracted or saved."""

from collections.abc import Hashable
from typing import Literal

import numpy as np
import xarray as xr

from feffects.checks import listed
from feffects.results.tree import features_of

Result = xr.Dataset | xr.DataTree
Form = Literal["effect", "surface", "pairs"]

# The dimensions along which one result holds several curves.
STACKED = ("label", "group", "region", "output")
_ROUNDING = 1e-12


def form_of(result: xr.Dataset) -> Form:
    names = set(result.variables)
    if {"H2", "strength", "feature", "other"} <= names:
        return "pairs"
    if {"mean", "feature_a", "feature_b"} <= names:
        return "surface"
    if {"mean", "feature"} <= names and names & {"grid", "level"}:
        return "effect"
    raise ValueError(
        f"This Dataset, with the variables {listed(result.data_vars) or 'none'}, is not a whole "
        "feffects result. Use .fe on what fe.pdp, fe.ale and the like return, keeping 'mean'."
    )


def point_dim(result: xr.Dataset) -> str:
    return "level" if "level" in result.variables else "grid"


def stacked_dims(result: xr.Dataset) -> list[str]:
    return [dim for dim in STACKED if dim in result.dims]


def unwrapped(result: Result) -> Result:
    """A tree's node for one feature stands for its Dataset."""
    return result.to_dataset() if isinstance(result, xr.DataTree) and result.data_vars else result


def effects_in(result: Result) -> dict[Hashable, xr.Dataset]:
    """The one-feature results in a tree, a node or a Dataset."""
    result = unwrapped(result)
    if isinstance(result, xr.DataTree):
        return features_of(result)
    if form_of(result) != "effect":
        raise ValueError(
            "This needs the effects of single features, as from fe.pdp or fe.ale. "
            "For pairs of features use .fe.plot() or .fe.to_frame()."
        )
    return {result.variables["feature"].values.item(): result}


def is_difference(result: xr.Dataset) -> bool:
    """Shares and counts of rows cancel when one result is subtracted from another."""
    name = "weight" if "weight" in result.variables else "n"
    if name not in result.variables:
        return False
    if "mean" in result.variables and np.isnan(result.variables["mean"].values).all():
        return False  # A selection that has no rows.
    rows = np.nan_to_num(result.variables[name].values)
    return bool((rows < -_ROUNDING).any() or (rows < _ROUNDING).all())
