"""A network's raw predictions for rows that are changed, without doing its first layer again."""

from collections.abc import Callable
from typing import Any

import numpy as np

from feffects import kernels
from feffects.models.layers.network import Network
from feffects.models.replica import Unreadable
from feffects.models.sweep import Sweep
from feffects.parallel import checkpoint, spans, thread_map
from feffects.progress import partly_done

# Writes one layer's sums for a span of the predictions.
Fill = Callable[[slice, np.ndarray], None]

_UNITS_PER_TILE = 2**17
_TILES_PER_TASK = 32
# NumPy does a product of up to this many terms on one thread. That pays for narrow layers.
_SMALL_PRODUCT, _FEWEST_IN_PRODUCT = 2**18, 16
_TRACED_POINTS = range(8, 513)
# A change is added to a row's sums, so a far larger value that it replaces would drown the rest.
_WIDEST_RATIO: dict[Any, float] = {np.float32: 1e2, np.float64: 1e5}


class Forward:
    """Takes rows as `inputs` gives them, and answers with (prediction, output)."""

    def __init__(self, network: Network, n_columns: int, real: Any, threads: int) -> None:
        self.real: type[np.floating] = real
        self.activations = network.activations
        self.deep = bool(self.activations)
        self.order = network.source.argsort(kind="stable")
        self.starts = network.source[self.order].searchsorted(np.arange(n_columns + 1))
        self.weights = [kernels.plain(layer.weights, real) for layer in network.layers]
        self.biases = [kernels.plain(layer.bias, real) for layer in network.layers]
        self.weights[0] = self.weights[0][self.order]
        self.last = kernels.plain(self.weights[-1].T, real)
        self.threads = threads

    def inputs(self, encoded: np.ndarray) -> np.ndarray:
        """Encoded rows, with the columns that come from one column of X side by side."""
        inputs = kernels.plain(encoded.take(self.order, axis=1), self.real)
        sizes = np.einsum("ij,j", abs(inputs), abs(self.weights[0]).max(axis=1))
        if not np.isfinite(sizes).all():
            raise Unreadable("its first layer gets missing or infinite values")
        sizes += abs(self.biases[0]).max()
        if sizes.max() / _WIDEST_RATIO[self.real] > sizes.min(where=sizes > 0, initial=np.inf):
            raise Unreadable("some rows are too much larger than others to be changed exactly")
        return inputs

    def sums(self, inputs: np.ndarray) -> np.ndarray:
        """Those of the first layer."""
        sums = np.tile(self.biases[0], (len(inputs), 1))
        kernels.units.summed(inputs, self.weights[0], sums)
        return sums

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        sums = self.sums(inputs)
        return self._finished(lambda at, units: np.copyto(units, sums[at]), len(sums))

    def swept(
        self,
        inputs: np.ndarray,
        sums: np.ndarray,
        sweep: Sweep,
        rows: np.ndarray,
        settings: np.ndarray | None,
    ) -> np.ndarray:
        """`rows` with one setting each, or with all. The settings follow the rows in `inputs`."""
        changed = [np.arange(*self.starts[axis.column : axis.column + 2]) for axis in sweep.axes]
        points = np.arange(len(sums), len(sums) + len(sweep))
        if settings is not None:
            fill = self._changing(inputs, sums, np.concatenate(changed), points, rows, settings)
            return self._finished(fill, len(rows))

        def each_with_all(columns: np.ndarray, points: np.ndarray) -> Fill:
            pairs = rows.repeat(len(points)), np.tile(np.arange(len(points)), len(rows))
            return self._changing(inputs, sums, columns, points, *pairs)

        bends = len(self.activations) > 1 and self.activations[0] == "relu"
        if not (bends and len(changed[-1]) == 1 and sweep.run in _TRACED_POINTS):
            fill = each_with_all(np.concatenate(changed), points)
            return self._finished(fill, len(rows) * len(sweep))
        starts = each_with_all(np.concatenate(changed)[:-1], points[:: sweep.run])
        x, weights = inputs[:, changed[-1][0]], self.weights[0][changed[-1][0]]
        own = x[rows].repeat(len(sweep) // sweep.run)
        return self._traced(starts, own, weights, x[points[: sweep.run]])

    def blended(
        self,
        inputs: np.ndarray,
        sums: np.ndarray,
        rows: np.ndarray,
        others: np.ndarray,
        own: np.ndarray,
    ) -> np.ndarray:
        def fill(at: slice, units: np.ndarray) -> None:
            blends = self.starts, rows[at], others[at], own[at]
            kernels.units.blended(sums, inputs, self.weights[0], *blends, units)

        return self._finished(fill, len(rows))

    def _changing(
        self,
        inputs: np.ndarray,
        sums: np.ndarray,
        columns: np.ndarray,
        points: np.ndarray,
        rows: np.ndarray,
        settings: np.ndarray,
    ) -> Fill:
        """Each of `rows` takes these columns from the row of `inputs` at `points[setting]`."""
        X, weights = inputs.take(columns, axis=1), self.weights[0][columns]
        if len(columns) == 1:
            amounts, terms = X[points, 0], weights
        else:
            amounts, terms = np.ones(len(points), self.real), X[points] @ weights

        def fill(at: slice, units: np.ndarray) -> None:
            changes = X, weights, amounts, terms, rows[at], settings[at]
            kernels.units.swept(sums, *changes, np.empty_like(units[:1]), units)

        return fill

    def _traced(
        self, starts: Fill, x: np.ndarray, weights: np.ndarray, points: np.ndarray
    ) -> np.ndarray:
        """Rows, whose first-layer sums `starts` gives, with one input moved from `x` to points."""
        order, count = points.argsort(), len(points)
        ascending, second = points[order], self.weights[1]

        def fill(at: slice, units: np.ndarray) -> None:
            rows = slice(at.start // count, at.stop // count)
            sums = np.empty((len(units) // count, len(weights)), self.real)
            starts(rows, sums)
            lists = np.empty((2, max(count, len(weights))), np.int64)
            line = np.empty((2, second.shape[1]), self.real)
            kernels.units.traced(sums, x[rows], weights, ascending, second, lists, line, units)

        raw = self._finished(fill, len(x) * count, layer=1, run=count)
        if (np.diff(order) < 0).any():
            return raw.reshape(len(x), count, -1)[:, order.argsort()].reshape(raw.shape)
        return raw

    def _finished(self, fill: Fill, count: int, layer: int = 0, run: int = 1) -> np.ndarray:
        """Go on from one layer's sums, which `fill` gives for whole runs of predictions."""
        hidden, widths = range(layer, len(self.activations)), list(map(len, self.biases))
        raw = np.empty((count, widths[-1]), self.real)
        if not hidden:
            fill(slice(0, count), raw)
            return raw.astype(np.float64, copy=False)
        runs = min(max(_UNITS_PER_TILE // (max(widths[layer:]) * run), 1), count // run or 1)
        tiles = [slice(own.start * run, own.stop * run) for own in spans(count // run, runs)]
        threads = self.threads
        stride = _SMALL_PRODUCT // max((self.weights[k].size for k in hidden[1:]), default=2**12)
        if stride < _FEWEST_IN_PRODUCT:
            threads, stride = 1, runs * run
        stride = min(stride, runs * run)

        def finish(task: slice) -> None:
            shape = -(-runs * run // stride), stride
            buffers = {k: np.zeros((*shape, widths[k]), self.real) for k in hidden}
            for at in tiles[task]:
                checkpoint()
                for k in hidden:
                    units = buffers[k].reshape(-1, widths[k])[: at.stop - at.start]
                    if k == layer:
                        fill(at, units)
                    else:
                        np.matmul(buffers[k - 1], self.weights[k], out=buffers[k])
                    # The first layer's sums hold their bias already.
                    bias = self.biases[k] if k else np.zeros_like(self.biases[0])
                    getattr(kernels.units, self.activations[k])(units, bias)
                kernels.units.read_out(units, self.last, self.biases[-1], raw[at])

        tasks = spans(len(tiles), min(_TILES_PER_TASK, max(-(-len(tiles) // threads), 3)))
        for _ in thread_map(finish, tasks, min(threads, len(tasks))):
            partly_done(1 / len(tasks))
        return raw.astype(np.float64, copy=False)
