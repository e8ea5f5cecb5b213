"""The engine that answers from a model's weights, and checks them against the model."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from feffects.data.table import Table
from feffects.models.layers.forward import Forward
from feffects.models.model import Model
from feffects.models.repeats import Blender, Repeats
from feffects.models.replica import Unreadable, unless_broken
from feffects.models.stand_in import StandIn, settings_table
from feffects.models.sweep import Picks, Sweep, Sweeper
from feffects.parallel import thread_map

_VALUES_PER_BLOCK = 2**22
_MOST_INPUTS = 4096
_FEWEST_ROWS = 16


class LayerEngine(StandIn):
    name = "layers"
    probes = 32
    sets_at_once = 8

    def __init__(self, model: Model, header: Table, threads: int) -> None:
        super().__init__(model, header, threads=1)  # The threads are inside each block.
        with unless_broken():
            self.replica = self.network = model.adapter.network(header.names, model.on_link)
        n_inputs, n_units = self.network.layers[0].weights.shape
        if n_inputs > _MOST_INPUTS:  # Such a model is likely to get them as a sparse matrix.
            raise Unreadable(f"it has {n_inputs:,} inputs, past the limit of {_MOST_INPUTS:,}")
        self.batch_rows = min(self.batch_rows, _VALUES_PER_BLOCK // max(n_inputs, n_units))
        self.width = len(self.network.layers[-1].bias)
        self.inner_threads = threads
        self.checked = False

    def block_rows(self, settings: Sequence[int], picks: int | None = None) -> int:
        # The settings are encoded again for each block.
        return max(super().block_rows(settings, picks), _FEWEST_ROWS)

    def sweeper(self, sweeps: Sequence[Sweep]) -> Sweeper:
        return partial(self._curves, sweeps)

    def _curves(self, sweeps: Sequence[Sweep], table: Table, picks: Picks) -> Iterator[np.ndarray]:
        if not sweeps:
            return
        n_rows, repeats = len(table), Repeats(table, share=False)
        forward, both = self._encoded(table.stack([settings_table(table, sweeps)]), n_rows)
        sums = forward.sums(both[:n_rows])
        # Where each thread has several features of its own, they need not wait for each other.
        apart = forward.threads if len(sweeps) >= 2 * forward.threads and forward.deep else 1
        forward.threads //= apart

        def curves(sweep: Sweep, picked: np.ndarray | None) -> np.ndarray:
            swept = partial(forward.swept, both, sums, sweep)
            if picked is None:
                alike = repeats.alike(sweep) if forward.deep else None
                rows = alike[0] if alike else np.arange(n_rows)
                values = self._respond(swept(rows, None)).reshape(len(rows), len(sweep), -1)
                return values.take(alike[1], axis=0) if alike else values
            settings = picked.T.ravel()
            needed = np.flatnonzero(settings >= 0)
            values = found = self._respond(swept(needed // len(picked), settings[needed]))
            if len(needed) < len(settings):
                values = np.zeros((len(settings), found.shape[1]))
                values[needed] = found
            return values.reshape(n_rows, len(picked), -1)

        yield from thread_map(lambda task: curves(*task), zip(sweeps, picks, strict=True), apart)

    def _blender(self, table: Table, n_rows: int) -> Blender:
        forward, both = self._encoded(table, n_rows)
        blended = partial(forward.blended, both, forward.sums(both))
        return lambda *blends: self._respond(blended(*blends))

    def _raw(self, encoded: np.ndarray) -> np.ndarray:
        forward = self._forward(encoded)
        return forward.predict(forward.inputs(encoded))

    def _encoded(self, both: Table, n_rows: int) -> tuple[Forward, np.ndarray]:
        with unless_broken():
            encoded = self.network.encode(both.native)
        forward = self._forward(encoded)
        inputs = forward.inputs(encoded)
        if not self.checked:  # Unlike trees, weights act on all values alike.
            self._check(both, encoded, n_rows, np.empty(0, np.intp))
            self.checked = True
        return forward, inputs

    def _forward(self, encoded: np.ndarray) -> Forward:
        # Hidden layers are twice as fast in float32, where the model itself uses that.
        single = self.network.single and self.network.activations
        real = encoded.dtype.type if single else np.float64
        return Forward(self.network, self.n_columns, real, self.inner_threads)
