"""Rows in Dask partitions. They stay where they are, and only summaries travel."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from uuid import uuid4

import cloudpickle
import dask
import numpy as np
import pandas as pd
from dask.base import get_scheduler

from feffects.checks import MAX_LEVELS
from feffects.data import inputs
from feffects.data.rows import Rows, Source
from feffects.data.tally import Tally, distinct, pool
from feffects.parallel import spans, thread_map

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


@dataclass
class _Work:
    function: Callable[..., Any]
    groups: pd.Index | None
    pickled: bytes | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle once, before any of it runs.

        A worker passes its copy on while running it. Pickling what is changing can fail, and Dask
        then waits for ever.
        """
        self.pickled = self.pickled or cloudpickle.dumps((self.function, self.groups))
        return _unpickled, (self.pickled,)


def _unpickled(pickled: bytes) -> _Work:
    function, groups = cloudpickle.loads(pickled)
    return _Work(function, groups, pickled)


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
        # From a thread, so that an interrupt gets through at once and also ends running tasks.
        yield from next(thread_map(lambda own: dask.compute(*own, callbacks=[hooks]), [tasks], 2))
        return
    futures = client.compute(tasks)[::-1]
    try:
        for task in tasks:
            yield futures.pop().result()
            done(task.key)
    finally:
        futures.clear()  # An exception would keep them, and so their tasks, alive.
