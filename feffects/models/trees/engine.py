"""The engine that answers from a model's trees, and checks them against the model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce

import numpy as np

from feffects.data.rows import Rows
from feffects.data.table import Table
from feffects.models.coalitions import Scheme
from feffects.models.engine import Explainer
from feffects.models.model import Model
from feffects.models.replica import Unreadable, unless_broken
from feffects.models.stand_in import BLENDED_ROWS, StandIn, settings_table
from feffects.models.sweep import Picks, Sweep, Sweeper
from feffects.models.trees import sums
from feffects.models.trees.walker import Walker
from feffects.parallel import spans, thread_map

_VALUES_PER_BLOCK = 2**22
_ROWS_PER_BLOCK = 2**15
_BLENDS_PER_CALL = 2**16
# Past this many nodes in a tree, walking it is faster than going through its leaves in words.
_LARGEST_BLENDED_TREE = 1024


class TreeEngine(StandIn):
    name = "trees"
    probes = 128

    def __init__(self, model: Model, header: Table, threads: int) -> None:
        super().__init__(model, header, threads=1)  # The threads are inside each block.
        with unless_broken():
            self.replica = self.forest = model.adapter.forest(header.names, model.on_link)
        if not len(self.forest.roots):
            raise Unreadable("it has no trees")
        self.walker, self.width = Walker(self.forest, threads), len(self.forest.base)
        self.batch_rows = min(_ROWS_PER_BLOCK, _VALUES_PER_BLOCK // max(len(self.forest.source), 1))
        on_path = sums.features_on_path(self.walker)
        self.additive = self.forest.inverse_link is None and on_path <= sums.MAX_FEATURES_ON_PATH
        self.sets_at_once = 256 if self.additive else 8

    def block_rows(self, settings: Sequence[int], picks: int | None = None) -> int:
        rows = _VALUES_PER_BLOCK // (sum(settings) * self.width)
        return int(np.clip(rows, 64, self.batch_rows))

    def sweeper(self, sweeps: Sequence[Sweep]) -> Sweeper:
        curved = (len(s.axes) == 1 and s.shared and len(s) <= self.batch_rows for s in sweeps)
        if not (sweeps and all(curved)):
            return super().sweeper(sweeps)
        return partial(self._curves, sweeps)

    def surfaces(self, sweeps: Sequence[Sweep], rows: Rows) -> Iterator[np.ndarray]:
        table, weight = rows.table, len(rows) if rows.weights is None else rows.weights.sum()
        for sweep in sweeps:
            if len(sweep.axes) == 1:
                yield from super().surfaces([sweep], rows)
                continue
            changes = sweep.changes(np.arange(len(sweep)))
            settings = table.edited(np.zeros(len(sweep), int), changes)
            members = np.isin(np.arange(self.n_columns), list(changes))[None]
            yield weight * self.dependence(settings, rows, members)[:, 0]

    def surface_rows(self, settings: int) -> int:
        return self.batch_rows if self.additive else self._mixing_rows(settings)

    def explainer(
        self, background: Rows, columns: Sequence[int], permutations: int | str, seed: int
    ) -> tuple[Explainer, str, int]:
        if not self.additive:
            return super().explainer(background, columns, permutations, seed)
        others, shares = background.table, background.shares

        def explain(rows: Rows) -> np.ndarray:
            with self._encoded(rows.table, others) as both:
                raw = sums.shapley_values(self.walker, both, shares, columns, self.n_columns)
            return self.model.outputs.pick(raw, change=True)

        return explain, "exact", int(np.clip(len(background), 2**12, self.batch_rows))

    def dependence(self, table: Table, background: Rows, members: np.ndarray) -> np.ndarray:
        if not self.additive:
            return super().dependence(table, background, members)
        with self._encoded(table, background.table) as both:
            raw = sums.dependence(self.walker, both, background.shares, members)
        return self._respond(raw)

    def mix(self, table: Table, background: Table, scheme: Scheme) -> np.ndarray:
        if self.walker.largest > _LARGEST_BLENDED_TREE:
            return super().mix(table, background, scheme)
        n_rows, parts = len(table), []

        def combined(both: np.ndarray, rows: slice, others: slice) -> np.ndarray:
            encoded = np.hstack([both[:, rows], both[:, n_rows:][:, others]])
            raw = sums.blended(self.walker, encoded, scheme.members(others))
            return scheme.combine(others, self._respond(raw))

        with self._encoded(table, background) as both:
            for rows in spans(n_rows, min(16 * _BLENDS_PER_CALL // scheme.size, BLENDED_ROWS)):
                size = _BLENDS_PER_CALL // (scheme.size * (rows.stop - rows.start))
                size = min(size, -(-len(background) // self.walker.threads))
                work, tasks = partial(combined, both, rows), spans(len(background), size)
                parts.append(reduce(np.add, thread_map(work, tasks, self.walker.threads)))
        return np.concatenate(parts)

    def _call(self, table: Table) -> np.ndarray:
        with self._encoded(table, table.take(slice(0, 1))) as both:
            raw = self.walker.predict(both[:, :-1])
        return self._respond(raw)

    def _curves(self, sweeps: Sequence[Sweep], table: Table, picks: Picks) -> Iterator[np.ndarray]:
        lengths, columns = list(map(len, sweeps)), [sweep.axes[0].column for sweep in sweeps]
        with self._encoded(table, settings_table(table, sweeps)) as both:
            passes = self.walker.passes(columns, lengths, both[:, len(table) :])
            curves = self.walker.curves(both[:, : len(table)], passes, picks)
        for stop, length, picked in zip(np.cumsum(lengths), lengths, picks, strict=True):
            if picked is None:
                yield self._respond(curves[:, stop - length : stop])
            else:
                places = np.arange(len(table)) * curves.shape[1] + (stop - length) + picked.clip(0)
                values = self._respond(curves.reshape(-1, curves.shape[2]).take(places, axis=0))
                yield np.where(picked[..., None] < 0, 0, values).swapaxes(0, 1)

    def _raw(self, encoded: np.ndarray) -> np.ndarray:
        return self.walker.predict(encoded.T)

    @contextmanager
    def _encoded(self, table: Table, others: Table) -> Iterator[np.ndarray]:
        """Both tables encoded, as (column, row). On leaving, the model must agree with the trees.

        The check comes last because a library's threads spin for a while after it has predicted.
        """
        both = table.stack([others])
        with unless_broken():
            encoded = self.forest.encode(both.native).T
        yield encoded
        lowest = np.where(np.isnan(encoded), np.inf, encoded).argmin(axis=1)
        extremes = np.union1d(encoded.argmax(axis=1), lowest)  # The greatest is any NaN.
        self._check(both, encoded.T, len(table), extremes[: self.probes])
