"""Opening Dask collections: X, and the weights and labels that go with its partitions."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd

from feffects.data import inputs
from feffects.data.partitions import LazySource
from feffects.data.rows import Source
from feffects.data.tally import distinct, pool

_SHUFFLE = "dataframe.shuffle.method"


def open_lazy(X: Any, weights: Any, by: Any) -> Source:
    if isinstance(X, da.Array):
        if X.ndim != 2:
            raise ValueError(
                f"X has shape {X.shape}, but must have two dimensions: rows and columns."
            )
        return _open(X.rechunk({1: -1}).to_delayed().ravel().tolist(), weights, by)
    if not hasattr(X, "columns"):
        raise TypeError(f"X is a Dask {type(X).__name__}, but must be a DataFrame or an array.")
    inputs.as_table(X._meta)
    unknown = [
        name for name, dtype in X.dtypes.items() if dtype == "category" and not X[name].cat.known
    ]
    # Dask's shuffle through the disk gives a partition's rows in another order each time.
    with dask.config.set({_SHUFFLE: dask.config.get(_SHUFFLE, None) or "tasks"}):
        X = _with_categories(X, unknown) if unknown else X
        return _open(X.to_delayed(), weights, by)


def _with_categories(X: Any, names: list[Hashable]) -> Any:
    """Every partition with the categories that all of X would have once computed."""
    found = dask.compute(
        *(dask.delayed(lambda part: part.iloc[:0])(p) for p in X[names].to_delayed())
    )
    empty = dask.dataframe.dispatch.concat(list(found))

    def recoded(part: pd.DataFrame) -> pd.DataFrame:
        part = part.copy(deep=False)
        for name in names:
            part[name] = part[name].cat.set_categories(empty[name].cat.categories)
        return part

    return X.map_partitions(recoded, meta=recoded(X._meta))


def flattened(array: da.Array, shape: Sequence[int], chunks: Sequence[int]) -> da.Array:
    """An array broadcast to `shape` and in one dimension. Each chunk is a run of its values."""
    blocks = da.broadcast_to(array, shape, tuple(chunks))
    return da.concatenate([block.ravel() for block in blocks.blocks.ravel()])


def open_columns(columns: Mapping[Hashable, Any], weights: Any, by: Any) -> Source:
    """From one-dimensional Dask arrays with the same chunks."""
    names, blocks = (
        list(columns),
        zip(*(array.to_delayed() for array in columns.values()), strict=True),
    )
    framed = dask.delayed(lambda *arrays: pd.DataFrame(dict(zip(names, arrays, strict=True))))
    return _open([framed(*own) for own in blocks], weights, by)


def _open(pieces: list[Any], weights: Any, by: Any) -> Source:
    heads = dask.compute(*map(dask.delayed(_head), pieces))
    pieces = [piece for piece, (length, _) in zip(pieces, heads, strict=True) if length]
    starts = np.cumsum([0, *(length for length, _ in heads if length)])
    inputs.check_rows(starts[-1])
    header = next(head for length, head in heads if length)

    weighted = _aligned("weights", weights, starts)
    if inputs.is_label(by):
        column = inputs.find(header, by, "by")
        labels = [
            dask.delayed(lambda part: inputs.as_table(part).column(column))(p) for p in pieces
        ]
    else:
        labels = _aligned("by", by, starts)
    if weights is not None:
        weighted = list(map(dask.delayed(inputs.read_weights), weighted))

    sizes, groups = tuple(np.diff(starts)), None
    if weights is not None or by is not None:
        surveys = dask.compute(*map(dask.delayed(_survey), map(int, sizes), weighted, labels))
        sizes, largest, found, missing = zip(*surveys, strict=True)
        inputs.check_total_weight(sum(sizes))
        if weights is not None:
            weighted = [dask.delayed(inputs.squarable)(own, max(largest)) for own in weighted]
        if by is not None:
            groups = inputs.group_labels(pool(found)[0], any(missing))

    parts = zip(pieces, starts.tolist(), weighted, labels, strict=False)
    kept = [part for part, size in zip(parts, sizes, strict=True) if size]
    first_ranks = np.cumsum([0, *filter(None, sizes)])
    return LazySource(header, int(starts[-1]), int(first_ranks[-1]), groups, kept, first_ranks)


def _head(piece: Any) -> tuple[int, Any]:
    return len(piece), inputs.as_table(piece).take(np.zeros(1, int)) if len(piece) else None


def _survey(length: int, weights: Any, labels: Any) -> tuple[int, float, Any, bool]:
    """A partition's rows with weight, its largest weight, its groups, and if any row has none."""
    size, largest = (length, 1) if weights is None else (np.count_nonzero(weights), weights.max())
    if labels is None:
        return int(size), largest, None, False
    values, totals = distinct(labels, weights)
    inputs.group_labels(values, False)  # Refuses an ID here, before its values travel.
    return int(size), largest, (values, totals), inputs.has_missing(labels, weights)


def _aligned(argument: str, values: Any, starts: np.ndarray) -> list[Any]:
    """One value for each row, cut where X's partitions are, as normalised columns."""
    bounds = list(zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True))
    if values is None:
        return [None] * len(bounds)
    if not inputs.is_lazy(values):
        column = inputs.as_vector(argument, values, starts[-1])
        return [dask.delayed(column[start:stop], traverse=False) for start, stop in bounds]
    pieces = (
        list(np.ravel(values.to_delayed())) if isinstance(values, da.Array) else values.to_delayed()
    )
    if any("diskshuffle" in str(key) for key in pieces[0].dask):
        raise ValueError(
            f"{argument} comes from a shuffle that orders its rows anew each time, so they cannot "
            "be matched to X's. Persist the DataFrame that both come from, and use that."
        )
    own = np.cumsum([0, *dask.compute(*map(dask.delayed(len), pieces))]).tolist()
    inputs.check_length(argument, own[-1], starts[-1])

    def joined(start: int, stop: int, *parts: Any) -> pd.Index:
        series = [
            part if isinstance(part, pd.Series) else pd.Series(np.ravel(part)) for part in parts
        ]
        return inputs.as_vector(argument, pd.concat(series).iloc[start:stop], stop - start)

    def cut(start: int, stop: int) -> Any:
        first, last = np.searchsorted(own, start, "right") - 1, np.searchsorted(own, stop)
        return dask.delayed(joined)(start - own[first], stop - own[first], *pieces[first:last])

    return [cut(start, stop) for start, stop in bounds]
