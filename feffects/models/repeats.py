"""Predictions in a sweep that need not be made, because the same row has been predicted."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from feffects.data.axis import Discrete
from feffects.data.columns import as_array, fingerprints
from feffects.data.table import Table
from feffects.models.sweep import Sweep

_LOOKED_AT = 256


class Repeats:
    """For one block of rows, across all its sweeps."""

    def __init__(self, table: Table, share: bool) -> None:
        self.table, self.share = table, share
        # A row set to its own level is the same row whatever the feature.
        self.known = np.zeros(len(table), bool)
        self.unchanged: np.ndarray | None = None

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
            if alike := self._alike({axis.column for axis in sweep.axes}):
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

    def _alike(self, swept: set[int]) -> tuple[np.ndarray, np.ndarray] | None:
        """Where rows differ only in the swept columns: one of each kind, and each row's kind."""
        if self._unique_columns - swept:
            return None
        hashes, totals = self._hashes
        examples, kinds = distinct_keys(totals - hashes[:, list(swept)].sum(axis=1))
        # With few repeats, sharing the rows that stay at their own level saves more.
        enough = 0.8 if self.share else 1
        return (examples, kinds) if len(examples) < enough * len(kinds) else None

    @cached_property
    def _unique_columns(self) -> set[int]:
        """Up to three that tell the first rows apart, and so show that repeats are too rare."""
        head, found = self.table.take(slice(_LOOKED_AT)), set()
        for column in range(len(head.names)):
            if len(pd.unique(as_array(head.column(column)))) > 0.95 * len(head):
                found.add(column)
                if len(found) == 3:
                    break
        return found

    @cached_property
    def _hashes(self) -> tuple[np.ndarray, np.ndarray]:
        hashes = fingerprints([self.table.column(j) for j in range(len(self.table.names))])
        return hashes, hashes.sum(axis=1)


def distinct_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The place of one example of each distinct key, and which example each key has."""
    codes, distinct = pd.factorize(keys, size_hint=len(keys))
    examples = np.empty(len(distinct), np.intp)
    examples[codes] = np.arange(len(keys))
    return examples, codes
