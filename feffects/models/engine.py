"""The engine that works for any model: build the rows and predict them, in batches."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from feffects.data.rows import Rows
from feffects.data.table import Table
from feffects.models.coalitions import Average, Scheme, shapley_scheme
from feffects.models.model import BadPrediction, Model
from feffects.models.repeats import Blender, Repeats, each_blend_once
from feffects.models.sweep import Picks, Sweep, Sweeper, scattered
from feffects.parallel import checkpoint, spans
from feffects.progress import partly_done

Explainer = Callable[[Rows], np.ndarray]

_CELLS_PER_BATCH = 2**20
_BATCHES_PER_BLOCK = 12
_VALUES_PER_BLOCK = 2**22
_BLENDS_AT_ONCE = 2**18


class Outgrown(Exception):
    """The model has proved to have too many outputs for the blocks that were planned."""


class Engine:
    """Methods ask an engine for predictions, and do not know which kind answers."""

    name = "predict"
    sets_at_once = 1  # For `dependence`, between reports of progress.

    def __init__(self, model: Model, header: Table, threads: int) -> None:
        self.model = model
        self.threads = threads  # How many blocks of rows may be worked on at once.
        self.n_columns = len(header.names)
        self.width = model.outputs.count or 1  # Outputs, as far as is known.
        self.rounding = 0.0  # How far predictions may be off by rounding alone, once any are made.
        self.batch_rows = min(header.batch_rows, max(_CELLS_PER_BATCH // self.n_columns, 256))
        # Once glibc has freed a block this large it keeps smaller ones for reuse. Otherwise each
        # batch's temporaries are new pages, which halves the speed of a small neural network.
        np.empty(31 * 2**20, np.uint8)

    def block_rows(self, settings: Sequence[int], picks: int | None = None) -> int:
        """How many rows to ask about at once, in sweeps of these lengths."""
        rows = self._at_once(_BATCHES_PER_BLOCK * self.batch_rows) // (picks or max(settings))
        return max(min(rows, self.batch_rows), 1)

    def predict(self, table: Table) -> np.ndarray:
        """The rows as they are: (row, output)."""
        rows = np.arange(len(table))
        return self._predict(
            lambda at: table.edited(rows[at], {}), len(rows), lambda _: "a row of X"
        )

    def n_outputs(self, table: Table) -> int:
        if self.model.outputs.names is None:
            self.predict(table.take(slice(0, 1)))
        return self.model.outputs.count or 1

    def sweeper(self, sweeps: Sequence[Sweep]) -> Sweeper:
        return partial(self._sweep_each, sweeps)

    def surfaces(self, sweeps: Sequence[Sweep], rows: Rows) -> Iterator[np.ndarray]:
        """For each sweep, the weighted sum of the rows' predictions: (setting, output)."""
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        for sweep in sweeps:
            yield weights @ next(self.sweeper([sweep])(rows.table, [None])).swapaxes(0, 1)

    def surface_rows(self, settings: int) -> int:
        return self.block_rows([settings])

    def explainer(
        self, background: Rows, columns: Sequence[int], permutations: int | str, seed: int
    ) -> tuple[Explainer, str, int]:
        """A function to Shapley values (row, column, output), their kind and a block's rows."""
        scheme = shapley_scheme(background, self.n_columns, columns, permutations, seed)
        others, block_rows = background.table, self._mixing_rows(scheme.size * len(background))
        return lambda rows: self.mix(rows.table, others, scheme), scheme.name, block_rows

    def dependence(self, table: Table, background: Rows, members: np.ndarray) -> np.ndarray:
        """Partial dependence on each set of columns, at each row: (row, set, output)."""
        others = background.table
        means = [self.mix(table, others, Average(background, own[None])) for own in members]
        return np.concatenate(means, axis=1)

    def mix(self, table: Table, background: Table, scheme: Scheme) -> np.ndarray:
        """Predict rows blended with each background row, and let `scheme` add up the results."""
        both = table.stack([background])
        hashes = both.fingerprints()
        hashes[:, self._ignored()] = 0
        blender, parts = self._blender(both, len(table)), []
        blends = self._at_once(_BLENDS_AT_ONCE)
        for rows in spans(len(table), blends // scheme.size):
            size = scheme.size * (rows.stop - rows.start)
            total: np.ndarray | int = 0
            for others in spans(len(background), blends // size):
                at = np.arange(others.start, others.stop) + len(table)
                values = each_blend_once(blender, hashes, rows, at, scheme.members(others))
                total = total + scheme.combine(others, values)
            parts.append(total)
        return np.concatenate(parts)

    def _ignored(self) -> list[int]:
        """The columns that are known to have no effect."""
        return []

    def _at_once(self, predictions: int) -> int:
        return max(min(predictions, _VALUES_PER_BLOCK // self.width), 1)

    def _mixing_rows(self, blends_per_row: int) -> int:
        return max(_BLENDS_AT_ONCE // blends_per_row, 1)

    def _blender(self, both: Table, n_rows: int) -> Blender:
        """For blends of the first `n_rows` and the others."""

        def predicted(rows: np.ndarray, others: np.ndarray, own: np.ndarray) -> np.ndarray:
            def build(batch: slice) -> Table:
                return both.blend(rows[batch], others[batch], own[batch])

            return self._predict(build, len(rows), lambda _: "a blend of two rows of X")

        return predicted

    def _sweep_each(
        self, sweeps: Sequence[Sweep], table: Table, picks: Picks
    ) -> Iterator[np.ndarray]:
        repeats = Repeats(table, share=len(sweeps) > 1)
        for sweep, picked in zip(sweeps, picks, strict=True):
            yield repeats.avoided(self._sweep, sweep, picked).transpose(1, 0, 2)

    def _sweep(self, table: Table, sweep: Sweep, picks: np.ndarray) -> np.ndarray:
        """(pick, row, output). `picks` may have one column for all the rows."""
        n_rows, shape = len(table), (len(picks), len(table))
        needed = None if picks.min() >= 0 else np.flatnonzero(picks >= 0)
        copied = needed is None and picks.shape[1] == 1  # Whole copies are the quickest to make.
        count = len(picks) * n_rows if needed is None else len(needed)

        def places(batch: slice) -> tuple[np.ndarray, np.ndarray]:
            """The rows of some of the predictions, and their settings."""
            at = np.arange(batch.start, batch.stop) if needed is None else needed[batch]
            pick = at // n_rows
            return at - pick * n_rows, picks.take(pick if copied else at)

        def build(batch: slice) -> Table:
            if copied and not (batch.start % n_rows or batch.stop % n_rows):
                settings = picks[batch.start // n_rows : batch.stop // n_rows, 0]
                return table.edited(len(settings), sweep.changes(settings))
            rows, settings = places(batch)
            return table.edited(rows, sweep.changes(settings))

        def describe(at: int) -> str:
            return f"a row with {sweep.describe(places(slice(at, at + 1))[1][0])}"

        if not count:
            return np.zeros((*shape, self.n_outputs(table)))
        unit = n_rows if needed is None and n_rows <= self.batch_rows else 1
        values = self._predict(build, count, describe, unit)
        if needed is not None:
            values = scattered(values, needed, picks.size)
        return values.reshape(*shape, -1)

    def _predict(
        self,
        build: Callable[[slice], Table],
        n_rows: int,
        describe: Callable[[int], str],
        unit: int = 1,
    ) -> np.ndarray:
        """Predict `n_rows` rows in batches of whole units, and say where any fault arose."""
        answers = []
        for units in spans(n_rows // unit, self.batch_rows // unit):
            checkpoint()
            batch = slice(units.start * unit, units.stop * unit)
            table = build(batch)
            try:
                answers.append(self._call(table))
            except BadPrediction as fault:
                row = batch.start + (fault.row or 0)
                raise ValueError(f"{fault} (for {describe(row)}).") from None
            except Exception as error:
                error.add_note(f"Raised while predicting {describe(self._culprit(build, batch))}.")
                raise
            width = answers[-1].shape[1]
            if width > self.width and width * n_rows > 2 * _VALUES_PER_BLOCK:
                raise Outgrown
            partly_done(len(table) / n_rows)
        return answers[0] if len(answers) == 1 else np.concatenate(answers)

    def _call(self, table: Table) -> np.ndarray:
        values = self.model.predict(table)
        self.rounding = self.rounding or rounding_error(values)
        return values

    def _culprit(self, build: Callable[[slice], Table], batch: slice) -> int:
        """The first row of a failed batch that makes the model fail, by halving."""
        start, stop = batch.start, batch.stop
        while stop - start > 1:
            middle = (start + stop) // 2
            try:
                self._call(build(slice(start, middle)))
                start = middle
            except Exception:
                stop = middle
        return start


def is_single_precision(values: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        return bool((values == values.astype(np.float32)).all())


def rounding_error(values: np.ndarray) -> float:
    return float(abs(values).max() * (5e-7 if is_single_precision(values) else 2e-14))
