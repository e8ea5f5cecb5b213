"""The engine that answers from a model's weights, and checks them against the model."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from feffects.data.table import Table
from feffects.models.layers.forward import Forward
from feffects.models.model import Model
from feffects.models.repeats import Blender, Repeats
from feffects.models.replica import Unreadable, unless_broken
from feffects.models.stand_in import StandIn, settings_table
from feffects.models.sweep import Picks, Sweep, Sweeper, scattered
from feffects.parallel import thread_map

_INPUTS_PER_BLOCK, _SUMS_PER_BLOCK = 2**24, 2**22
_MOST_INPUTS = 4096
_FEWEST_ROWS, _THREADED_ROWS = 16, 256


class LayerEngine(StandIn):
    name = "layers"
    probes = 32
    sets_at_once = 8

    def __init__(self, model: Model, header: Table, threads: int) -> None:
        super().__init__(model, header, threads=1)  # The threads are inside each block.
        with unless_broken():
            self.replica = self.network = model.adapter.network(header.names, model.on_link)
        n_inputs, n_units = self.network.layers[0].weights.shape
        if n_inputs > _MOST_INPUTS:
            raise Unreadable(f"it has {n_inputs:,} inputs, past the limit of {_MOST_INPUTS:,}")
        self.batch_rows = min(
            self.batch_rows, _INPUTS_PER_BLOCK // n_inputs, _SUMS_PER_BLOCK // n_units
        )
        self.width = len(self.network.layers[-1].bias)
        self.inner_threads = threads
        self.checked = False

    def block_rows(self, settings: Sequence[int], picks: int | None = None) -> int:
        # The points are encoded again for each block, and a level may be a column of its own.
        rows = min(super().block_rows(settings, picks), _INPUTS_PER_BLOCK // (4 * max(settings)))
        return max(rows, _FEWEST_ROWS)

    def sweeper(self, sweeps: Sequence[Sweep]) -> Sweeper:
        return partial(self._curves, sweeps)

    def _curves(self, sweeps: Sequence[Sweep], table: Table, picks: Picks) -> Iterator[np.ndarray]:
        if not sweeps:
            return
        n_rows, repeats = len(table), Repeats(table, share=False)
        points = settings_table(table, [each for sweep in sweeps for each in sweep.factors])
        encoded, deep = self._encoded(table.stack([points]), n_rows), bool(self.network.activations)
        # Where each thread has several features of its own, they need not wait for each other.
        many = len(sweeps) >= 2 * self.inner_threads and n_rows >= _THREADED_ROWS
        apart = self.inner_threads if deep and many else 1
        forward = Forward(self.network, encoded, n_rows, self.inner_threads // apart)

        def curves(sweep: Sweep, picked: np.ndarray | None) -> np.ndarray:
            swept = partial(forward.swept, sweep)
            if picked is None:
                alike = repeats.alike(sweep) if deep else None
                rows = alike[0] if alike else np.arange(n_rows)
                values = self._respond(swept(rows, None)).reshape(len(rows), len(sweep), -1)
                return values.take(alike[1], axis=0) if alike else values
            settings = picked.T.ravel()
            needed = np.flatnonzero(settings >= 0)
            values = self._respond(swept(needed // len(picked), settings[needed]))
            return scattered(values, needed, picked.size).reshape(n_rows, len(picked), -1)

        yield from thread_map(lambda task: curves(*task), zip(sweeps, picks, strict=True), apart)

    def _blender(self, both: Table, n_rows: int) -> Blender:
        forward = Forward(self.network, self._encoded(both, n_rows), len(both), self.inner_threads)
        return lambda *blends: self._respond(forward.blended(*blends))

    def _ignored(self) -> list[int]:
        return [j for j in range(self.n_columns) if not len(self.network.inputs_from(j))]

    def _raw(self, encoded: np.ndarray) -> np.ndarray:
        return Forward(self.network, encoded, len(encoded), 1).unchanged(np.arange(len(encoded)))

    def _encoded(self, both: Table, n_rows: int) -> Any:
        with unless_broken():
            encoded = self.network.encode(both.native)
        if not self.checked:  # Unlike trees, weights act on all values alike.
            self._check(both, encoded, n_rows, np.empty(0, np.intp))
            self.checked = True
        return encoded
