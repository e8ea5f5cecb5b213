"""The engine that answers from a model's trees, and checks them against the model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce

import numpy as np

from feffects.data.rows import Rows
from feffects.data.table import Table
from feffects.models.coalitions import Scheme
from feffects.models.engine import Engine, Explainer, is_single_precision
from feffects.models.model import Model, checked
from feffects.models.sweep import Picks, Sweep, Sweeper
from feffects.models.trees import sums
from feffects.models.trees.forest import Unreadable
from feffects.models.trees.walker import Walker
from feffects.parallel import spans, thread_map

_VALUES_PER_BLOCK = 2**22
_ROWS_PER_BLOCK = 2**15
_PROBES = 128
_BLENDS_PER_CALL = 2**16
_BLENDED_ROWS = 256
# Past this many nodes in a tree, walking it is faster than going through its leaves in words.
_LARGEST_BLENDED_TREE = 1024


class TreeEngine(Engine):
    name = "trees"

    def __init__(self, model: Model, header: Table, threads: int) -> None:
        super().__init__(model, header, threads=1)  # The threads are inside each block.
        with _unless_broken():
            self.forest = model.adapter.forest(header.names, model.on_link)
        if not len(self.forest.roots):
            raise Unreadable("it has no trees")
        self.walker = Walker(self.forest, threads)
        self.batch_rows = min(_ROWS_PER_BLOCK, _VALUES_PER_BLOCK // max(len(self.forest.source), 1))
        on_path = sums.features_on_path(self.walker)
        self.additive = self.forest.inverse_link is None and on_path <= sums.MAX_FEATURES_ON_PATH
        self.sets_at_once = 256 if self.additive else 8

    def block_rows(self, settings: Sequence[int], picks: int | None = None) -> int:
        rows = _VALUES_PER_BLOCK // (sum(settings) * len(self.forest.base))
        return int(np.clip(rows, 64, self.batch_rows))

    def sweeper(self, sweeps: Sequence[Sweep]) -> Sweeper:
        if not sweeps or len(sweeps[0].axes) > 1 or max(map(len, sweeps)) > self.batch_rows:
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
            for rows in spans(n_rows, min(16 * _BLENDS_PER_CALL // scheme.size, _BLENDED_ROWS)):
                size = _BLENDS_PER_CALL // (scheme.size * (rows.stop - rows.start))
                size = min(size, -(-len(background) // self.walker.threads))
                work, tasks = partial(combined, both, rows), spans(len(background), size)
                parts.append(reduce(np.add, thread_map(work, tasks, self.walker.threads)))
        return np.concatenate(parts)

    def _mixing_rows(self, blends_per_row: int) -> int:
        return max(super()._mixing_rows(blends_per_row), _BLENDED_ROWS)

    def _call(self, table: Table) -> np.ndarray:
        with self._encoded(table, table.take(slice(0, 1))) as both:
            raw = self.walker.predict(both[:, :-1])
        return self._respond(raw)

    def _curves(self, sweeps: Sequence[Sweep], table: Table, picks: Picks) -> Iterator[np.ndarray]:
        # The preprocessing is column by column, so one short table holds every feature's points.
        lengths = list(map(len, sweeps))
        steps = np.arange(max(lengths))
        changes: dict[int, Table] = {}
        for sweep in sweeps:
            changes |= sweep.changes(steps % len(sweep))
        with self._encoded(table, table.edited(np.zeros_like(steps), changes)) as both:
            passes = self.walker.passes(list(changes), lengths, both[:, len(table) :])
            curves = self.walker.curves(both[:, : len(table)], passes, picks)
        for stop, length, picked in zip(np.cumsum(lengths), lengths, picks, strict=True):
            if picked is None:
                yield self._respond(curves[:, stop - length : stop])
            else:
                places = np.arange(len(table)) * curves.shape[1] + (stop - length) + picked.clip(0)
                values = self._respond(curves.reshape(-1, curves.shape[2]).take(places, axis=0))
                yield np.where(picked[..., None] < 0, 0, values).swapaxes(0, 1)

    def _respond(self, raw: np.ndarray) -> np.ndarray:
        link = self.forest.inverse_link
        with _unless_broken():
            return self.model.outputs.pick(raw if link is None else checked(link(raw), "its link"))

    @contextmanager
    def _encoded(self, table: Table, others: Table) -> Iterator[np.ndarray]:
        """Both tables encoded, as (column, row). On leaving, the model must agree with the trees.

        The check comes last because a library's threads spin for a while after it has predicted.
        """
        both = table.stack([others])
        with _unless_broken():
            encoded = self.forest.encode(both.native).T
        yield encoded
        self._check(both, encoded, len(table))

    def _check(self, both: Table, encoded: np.ndarray, n_rows: int) -> None:
        """Probe with each column's extremes and missing values, and with blends of the two tables.

        Blending after encoding also tests that each column is encoded on its own.
        """
        generator = np.random.default_rng(0)
        lowest = np.where(np.isnan(encoded), np.inf, encoded).argmin(axis=1)
        odd = np.union1d(encoded.argmax(axis=1), lowest)[:_PROBES]  # The greatest is any NaN.
        rows = np.append(odd, generator.integers(n_rows, size=_PROBES))
        partners = n_rows + np.resize(generator.permutation(len(both) - n_rows), len(rows))
        own = generator.random((len(rows), self.n_columns)) < 0.5
        own[: len(odd)] = True
        with _unless_broken():
            expected = super()._call(both.blend(rows, partners, own))
        probes = np.where(own.T[self.walker.source], encoded[:, rows], encoded[:, partners])
        found = self._respond(self.walker.predict(probes))
        tolerance = (1e-5 if is_single_precision(expected) else 1e-10) * abs(expected).max()
        if found.shape != expected.shape or not (abs(found - expected) <= tolerance).all():
            raise Unreadable("its trees, as read, do not give its own predictions")


@contextmanager
def _unless_broken() -> Iterator[None]:
    """Leave any fault to prediction, which either has none or reports it in the user's terms."""
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"{type(error).__name__}: {error}") from error
