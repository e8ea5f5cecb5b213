"""Results as tidy DataFrames."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from feffects.checks import check_choice
from feffects.results.labels import restored
from feffects.results.reading import (
    STACKED,
    Result,
    form_of,
    is_difference,
    point_dim,
    stacked_dims,
    unwrapped,
)
from feffects.results.tree import features_of

_KEYS = ("method", *STACKED, "rule")
_CURVE = ("mean", "heterogeneity", "se", "weight", "missing")
_BINS = ("bin_left", "bin_right", "bin_n", "bin_mean", "bin_variance")


def to_frame(result: Result, part: str = "curve") -> pd.DataFrame:
    check_choice("part", part, ["curve", "bins", "rows"])
    result = unwrapped(result)
    effects = list(features_of(result).values()) if isinstance(result, xr.DataTree) else [result]
    frames = [frame for effect in effects if (frame := _frame(effect, part)) is not None]
    if frames:
        if len({frame["value"].dtype for frame in frames if "value" in frame}) > 1:
            frames = [frame.astype({"value": object}) for frame in frames]  # Or True becomes 1.0.
        return pd.concat(frames, ignore_index=True)
    if part == "curve":
        return pd.DataFrame(columns=["feature", "method", "value", *_CURVE[:-1]])
    source = {
        "bins": "ale, rhale or shapdp",
        "rows": "pdp, derpdp or shapdp, with individual= above 0",
    }
    raise ValueError(f"part={part!r} is not in this result. It comes from {source[part]}.")


def _frame(result: xr.Dataset, part: str) -> pd.DataFrame | None:
    form = form_of(result)
    if form == "effect":
        return {"curve": _curve, "bins": _bins, "rows": _rows}[part](result)
    if part != "curve":
        return None
    if form == "pairs":
        return _pairs(result)
    columns = ["feature_a", "feature_b", *_KEYS, "a", "b", "mean", "interaction", "n"]
    return _table(result, ["a", "b"], columns)


def _curve(effect: xr.Dataset) -> pd.DataFrame:
    dim = point_dim(effect)
    values = ("mean", "missing") if is_difference(effect) else _CURVE
    return _table(effect, [dim], ["feature", *_KEYS, dim, *values]).rename(columns={dim: "value"})


def _bins(effect: xr.Dataset) -> pd.DataFrame | None:
    if "bin_mean" not in effect:
        return None
    table = _table(effect, ["bin"], ["feature", *_KEYS, *_BINS])
    return table[table["bin_left"].notna()]  # Compared results are padded to the most bins.


def _rows(effect: xr.Dataset) -> pd.DataFrame | None:
    dim, tables = point_dim(effect), []
    for name, value, dims in ("ice", dim, ["row", dim]), ("shap", "x", ["row"]):
        if name in effect:
            table = _table(effect, dims, ["feature", *_KEYS, "row_group", "row", value, name])
            if "row_group" in table:
                own = table.pop("row_group")
                table = table[own == table["group" if "group" in table else "region"]]
            tables.append(table[table[name].notna()].rename(columns={value: "value"}))
    return pd.concat(tables) if tables else None


def _pairs(result: xr.Dataset) -> pd.DataFrame:
    table = _table(result, ["feature", "other"], [*_KEYS, "feature", "other", "H2", "strength"])
    table = table[table["H2"].notna()]
    keys = table.drop(columns=["H2", "strength"]).to_dict("records")
    pairs = [(frozenset([key.pop("feature"), key.pop("other")]), *key.values()) for key in keys]
    once = ~pd.Series(pairs, dtype=object).duplicated().to_numpy()
    return table[once].sort_values("strength", ascending=False, kind="stable")


def _table(result: xr.Dataset, dims: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
    """A row for each cell of `dims` and of the stacked dimensions, with the columns that exist."""
    sizes = {dim: result.sizes[dim] for dim in (*stacked_dims(result), *dims) if dim in result.dims}
    spelt_like = dict.fromkeys(["x", "bin_left", "bin_right"], point_dim(result))
    spelt_like["row_group"] = "group"

    def column(name: str) -> pd.Index:
        values = np.ravel(result.variables[name].set_dims(sizes).values)
        like = result.variables.get(spelt_like.get(name, name), result.variables[name])
        return restored(values, like.attrs)

    return pd.DataFrame({name: column(name) for name in columns if name in result.variables})
