"""Predictions that need not be made, because the same row has been predicted."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from feffects.data.axis import Discrete
from feffects.data.columns import as_array
from feffects.data.table import Table
from feffects.models.sweep import Sweep

# From what `Table.blend` takes to predictions (blend, output).
Blender = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

_LOOKED_AT = 256


class Repeats:
    """For one block of rows, across all its sweeps."""

    def __init__(self, table: Table, share: bool) -> None:
        self.table, self.share = table, share
        # A row set to its own level is the same row whatever the feature.
        self.known = np.zeros(len(table), bool)
        self.unchanged: np.ndarray | None = None
        self.telling: dict[int, bool] = {}

    def avoided(
        self,
        predict: Callable[[Table, Sweep, np.ndarray], np.ndarray],
        sweep: Sweep,
        picks: np.ndarray | None,
    ) -> np.ndarray:
        """What `predict` would give, (pick, row, output), by asking it for less."""
        table, axis = self.table, sweep.axes[0]
        if picks is None:
            picks = np.arange(len(sweep))[:, None]
            if alike := self.alike(sweep):
                return predict(table.take(alike[0]), sweep, picks).take(alike[1], axis=1)
        if not (self.share and isinstance(axis, Discrete)):
            return predict(table, sweep, picks)
        own = (sweep.points[0][picks] == axis.read(table.column(axis.column))) & (picks >= 0)
        values = predict(table, sweep, np.where(own & self.known, -1, picks))
        if self.unchanged is None:
            self.unchanged = np.zeros(values.shape[1:])
        pick, row = own.nonzero()
        self.unchanged[row] += values[pick, row]
        values[pick, row], self.known[row] = self.unchanged[row], True
        return values

    def alike(self, sweep: Sweep) -> tuple[np.ndarray, np.ndarray] | None:
        """Where rows differ only in the swept columns: one of each kind, and each row's kind."""
        swept = [axis.column for axis in sweep.axes]
        if any(self._tells_apart(j) for j in range(len(self.table.names)) if j not in swept):
            return None
        hashes, totals = self._hashes
        examples, kinds = distinct_keys(totals - hashes[:, swept].sum(axis=1))
        # With few repeats, sharing the rows that stay at their own level saves more.
        enough = 0.8 if self.share else 1
        return (examples, kinds) if len(examples) < enough * len(kinds) else None

    def _tells_apart(self, column: int) -> bool:
        """Whether the column's first rows show that repeats are too rare."""
        if column not in self.telling:
            head = as_array(self.table.take(slice(_LOOKED_AT)).column(column))
            self.telling[column] = len(np.unique(head)) > 0.95 * len(head)
        return self.telling[column]

    @cached_property
    def _hashes(self) -> tuple[np.ndarray, np.ndarray]:
        hashes = self.table.fingerprints()
        return hashes, hashes.sum(axis=1)


def each_blend_once(
    blender: Blender, hashes: np.ndarray, rows: slice, others: np.ndarray, members: np.ndarray
) -> np.ndarray:
    """(other, coalition, row, output). Blends that come out alike are predicted once."""
    n_rows, (n_others, size, n_columns) = rows.stop - rows.start, members.shape
    gains = hashes[rows] - hashes[others, None]
    keys = (
        gains @ members.astype(np.uint64).swapaxes(1, 2) + hashes[others].sum(axis=1)[:, None, None]
    )
    example, codes = distinct_keys(keys.ravel())
    pair = example // size
    other = pair // n_rows
    own = members.reshape(-1, n_columns).take(example + (other - pair) * size, axis=0)
    values = blender(pair - other * n_rows + rows.start, others[other], own)
    return values.take(codes, axis=0).reshape(n_others, n_rows, size, -1).swapaxes(1, 2)


def distinct_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first place of each distinct key, and which example each key has."""
    codes, distinct = pd.factorize(keys, size_hint=len(keys))
    examples = np.empty(len(distinct), np.intp)
    examples[codes[::-1]] = np.arange(len(keys))[::-1]
    return examples, codes
