"""Rows of a table with their weights and groups, and the places that rows come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from feffects.data.table import Table
from feffects.data.tally import Tally
from feffects.parallel import thread_map

Result = TypeVar("Result")


@dataclass(frozen=True)
class Rows:
    """Rows in memory. Those without weight are never among them."""

    whole: Table
    positions: np.ndarray  # In the user's X.
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    # Which rows of `whole` are meant, if not all: leaving rows out does not copy a large table.
    subset: np.ndarray | None = None

    @classmethod
    def weighted(
        cls, table: Table, start: int, weights: np.ndarray | None, groups: np.ndarray | None
    ) -> "Rows":
        positions = np.arange(start, start + len(table))
        if weights is None or weights.all():
            return cls(table, positions, weights, groups)
        kept = np.flatnonzero(weights)
        return cls(table, positions[kept], weights[kept], _pick(groups, kept), kept)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def table(self) -> Table:
        return self.whole if self.subset is None else self.whole.take(self.subset)

    @property
    def shares(self) -> np.ndarray:
        """Weights that sum to 1."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return weights / weights.sum()

    def select(self, columns: Sequence[int]) -> "Rows":
        return replace(self, whole=self.whole.select(columns))

    def column(self, column: int) -> pd.Index:
        values = self.whole.column(column)
        return values if self.subset is None else values[self.subset]

    def take(self, rows: np.ndarray | slice) -> "Rows":
        table = self.whole.take(rows if self.subset is None else self.subset[rows])
        return Rows(
            table, self.positions[rows], _pick(self.weights, rows), _pick(self.groups, rows)
        )

    def only(self, rows: np.ndarray) -> "Rows":
        """`take` without copying the table."""
        subset = rows if self.subset is None else self.subset[rows]
        weights, groups = _pick(self.weights, rows), _pick(self.groups, rows)
        return Rows(self.whole, self.positions[rows], weights, groups, subset)

    def stack(self, others: Sequence["Rows"]) -> "Rows":
        def joined(name: str) -> np.ndarray | None:
            parts = [getattr(rows, name) for rows in (self, *others)]
            return None if parts[0] is None else np.concatenate(parts)

        table = self.table.stack([rows.table for rows in others])
        positions = np.concatenate([rows.positions for rows in (self, *others)])
        return Rows(table, positions, joined("weights"), joined("groups"))

    def first_of(self, strata: np.ndarray, wanted: np.ndarray, count: int) -> "Rows":
        """The first few rows of each wanted stratum."""
        found = np.flatnonzero(np.isin(strata, wanted))
        found = found[strata[found].argsort(kind="stable")]
        rank = np.arange(len(found)) - strata[found].searchsorted(strata[found])
        return self.take(np.sort(found[rank < count]))

    def tally(self, column: int) -> Tally:
        return Tally.of(self.select([column]).table, self.weights)


def _pick(values: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray | None:
    return None if values is None else values[rows]


@dataclass
class Source(ABC):
    """All of X, in memory or in partitions."""

    header: Table  # Has X's columns and dtypes.
    length: int
    n_rows: int  # Those with weight. A rank counts only these.
    groups: pd.Index | None
    column_attrs: Mapping[int, Mapping[str, str]] = field(default_factory=dict, kw_only=True)

    @abstractmethod
    def map(
        self, work: Callable[[Rows], Result], advance: Callable[[int], None] | None = None
    ) -> Iterator[Result]:
        """`work` on each partition, in order. A lazy source tells `advance` of the rows done."""

    @abstractmethod
    def take(self, ranks: np.ndarray, columns: Sequence[int] | None = None) -> Rows:
        """The rows of these ascending ranks, in memory."""

    @abstractmethod
    def positions(self, ranks: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def tallies(self, columns: Sequence[int], seed: int, threads: int) -> Iterator[Tally]: ...

    def draw(self, count: int, seed: int, purpose: str) -> np.ndarray:
        """Ascending ranks of a sample. Each purpose has a random stream of its own."""
        if count >= self.n_rows:
            return np.arange(self.n_rows)
        generator = np.random.default_rng([seed, *purpose.encode()])
        return np.sort(generator.choice(self.n_rows, count, replace=False, shuffle=False))

    def sample(self, count: int | None, seed: int, purpose: str) -> "MemorySource":
        rows = self.take(self.draw(count or self.n_rows, seed, purpose))
        return MemorySource(self.header, self.length, len(rows), self.groups, rows)

    def with_every_group(self, sample: "MemorySource", count: int) -> "MemorySource":
        """The sample, and `count` rows of each group that it misses."""
        rows = sample.rows
        if self.groups is None or rows.groups is None:
            return sample
        missed = np.setdiff1d(np.arange(len(self.groups)), rows.groups)
        if not len(missed):
            return sample

        def found(own: Rows) -> Rows:
            assert own.groups is not None
            return own.first_of(own.groups, missed, count)

        first, *rest = filter(len, self.map(found))
        rows = rows.stack([found(first.stack(rest))])
        return replace(sample, n_rows=len(rows), rows=rows.take(rows.positions.argsort()))


@dataclass
class MemorySource(Source):
    rows: Rows

    def map(
        self, work: Callable[[Rows], Result], advance: Callable[[int], None] | None = None
    ) -> Iterator[Result]:
        yield work(self.rows)

    def take(self, ranks: np.ndarray, columns: Sequence[int] | None = None) -> Rows:
        rows = self.rows if columns is None else self.rows.select(columns)
        return rows if len(ranks) == len(rows) else rows.take(ranks)

    def positions(self, ranks: np.ndarray) -> np.ndarray:
        return self.rows.positions[ranks]

    def tallies(self, columns: Sequence[int], seed: int, threads: int) -> Iterator[Tally]:
        return thread_map(self.rows.tally, columns, threads)
