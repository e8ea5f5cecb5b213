"""Dask collections as a source of rows. X stays in its partitions, and only summaries travel."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
import pandas as pd
from dask.base import get_scheduler

from feffects.checks import MAX_LEVELS
from feffects.data import inputs
from feffects.data.rows import Rows, Source
from feffects.data.tally import Tally, distinct, pool
from feffects.parallel import spans

Result = TypeVar("Result")

EXACT_ROWS = 1_000_000
# How many distinct values, over all features, may be gathered at a time.
_TALLIED_AT_ONCE = 20 * EXACT_ROWS


@dataclass
class LazySource(Source):
    # For each partition that has rows: its table, first position, weights and labels, all delayed.
    parts: list[tuple[Any, ...]]
    first_ranks: np.ndarray  # Of each part, and then `n_rows`.

    def map(
        self, work: Callable[[Rows], Result], advance: Callable[[int], None] | None = None
    ) -> Iterator[Result]:
        tasks, sizes = self._tasks(work, [()] * len(self.parts)), np.diff(self.first_ranks)
        rows = {task.key: size for task, size in zip(tasks, sizes, strict=True)}
        return _computed(tasks, lambda key: advance and key in rows and advance(rows[key]))

    def take(self, ranks: np.ndarray, columns: Sequence[int] | None = None) -> Rows:
        first, *rest = self._at(ranks, _take, columns)
        return first.stack(rest)

    def positions(self, ranks: np.ndarray) -> np.ndarray:
        if self.n_rows == self.length or not len(ranks):
            return ranks
        return np.concatenate(list(self._at(ranks, lambda rows, own: rows.positions[own])))

    def tallies(self, columns: Sequence[int], seed: int, threads: int) -> Iterator[Tally]:
        ranks = self.draw(EXACT_ROWS, seed, "quantiles")
        for span in spans(len(columns), _TALLIED_AT_ONCE // len(ranks)):
            found = self._at(ranks, _tallies, columns[span], every_part=True)
            for parts in zip(*found, strict=True):
                whole, sample = zip(*parts, strict=True)
                tally = None if None in whole else Tally.pooled(whole)
                if tally is None or (len(tally.values) > MAX_LEVELS and self.n_rows > EXACT_ROWS):
                    tally = replace(Tally.pooled(sample), sampled=self.n_rows > EXACT_ROWS)
                yield tally

    def _at(
        self, ranks: np.ndarray, work: Callable[..., Result], *more: Any, every_part: bool = False
    ) -> Iterator[Result]:
        """`work` on each part that has some of the ranks, given their places in it."""
        shares = np.split(ranks, ranks.searchsorted(self.first_ranks[1:-1]))
        arguments = [
            ((own - first).astype(np.int32), *more) if len(own) or every_part else None
            for own, first in zip(shares, self.first_ranks, strict=False)
        ]
        return _computed(self._tasks(work, arguments))

    def _tasks(self, work: Callable[..., Any], arguments: Sequence[Any]) -> list[Any]:
        # One node of the graph holds the work, so the model goes to each worker only once.
        name = f"feffects-work-{uuid4().hex}"
        shared = dask.delayed(_Work(work, self.groups), name=name, traverse=False)
        pairs = zip(self.parts, arguments, strict=True)
        return [dask.delayed(_apply)(shared, *part, *own) for part, own in pairs if own is not None]


@dataclass(frozen=True)
class _Work:
    function: Callable[..., Any]
    groups: pd.Index | None


def _apply(work: _Work, piece: Any, start: int, weights: Any, labels: Any, *more: Any) -> Any:
    """Rows are made within the task that uses them: Dask could neither measure nor spill them."""
    codes = None if work.groups is None else inputs.group_codes(labels, work.groups)
    return work.function(Rows.weighted(inputs.as_table(piece), start, weights, codes), *more)


def _take(rows: Rows, own: np.ndarray, columns: Sequence[int] | None) -> Rows:
    return (rows if columns is None else rows.select(columns)).take(own)


def _tallies(
    rows: Rows, own: np.ndarray, columns: Sequence[int]
) -> list[tuple[Tally | None, Tally]]:
    """Each column's whole tally if it could be one of levels, and its tally over the sample."""

    def both(column: int) -> tuple[Tally | None, Tally]:
        whole = sample = rows.tally(column)
        if len(own) < len(rows):
            drawn = distinct(
                rows.column(column)[own], None if rows.weights is None else rows.weights[own]
            )
            ends = whole.values[[0, -1]] if len(whole.values) else whole.values
            values, weights = pool([drawn, (ends, np.zeros(len(ends)))])
            sample = replace(whole, values=values, weights=weights)
        return whole if len(whole.values) <= MAX_LEVELS else None, sample

    return list(map(both, columns))


def _computed(tasks: list[Any], done: Callable[[Hashable], Any] = lambda _: None) -> Iterator[Any]:
    """Results in order, from whichever scheduler is active."""
    client = getattr(get_scheduler(collections=tasks), "__self__", None)
    if client is None:
        hooks = None, None, None, lambda key, *_: done(key), None
        yield from dask.compute(*tasks, callbacks=[hooks])
        return
    futures = client.compute(tasks)[::-1]
    try:
        for task in tasks:
            yield futures.pop().result()
            done(task.key)
    finally:
        futures.clear()  # An exception would keep them, and so their tasks, alive.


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
    return _open((_with_categories(X, unknown) if unknown else X).to_delayed(), weights, by)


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
