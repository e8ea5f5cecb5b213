"""The rest of a network, from one layer's sums to its raw output, in tiles that fit the cache."""

from collections.abc import Callable

import numpy as np

from feffects import kernels
from feffects.models.layers.network import Network
from feffects.parallel import checkpoint, spans, thread_map
from feffects.progress import partly_done

# Writes one layer's sums for a span of the predictions.
Fill = Callable[[slice, np.ndarray], None]

_UNITS_PER_TILE = 2**17
_ROWS_OF_WIDE_TILE = 1024
_FEWEST_TILES, _MOST_TILES = 3, 32  # In a thread's task.
# BLAS does a product of up to this many terms on the calling thread. That pays for narrow layers.
_SMALL_PRODUCT, _FEWEST_IN_PRODUCT = 2**18, 48


class Tail:
    def __init__(self, network: Network, real: type[np.floating], threads: int) -> None:
        self.real, self.threads, self.activations = real, threads, network.activations
        self.weights = [kernels.plain(layer.weights, real) for layer in network.layers]
        self.biases = [kernels.plain(layer.bias, real) for layer in network.layers]
        self.biases[0] = np.zeros_like(self.biases[0])  # The first layer's sums hold it already.
        self.last = kernels.plain(self.weights[-1].T, real)

    def finish(self, fill: Fill, count: int, layer: int = 0, run: int = 1) -> np.ndarray:
        """(prediction, output). `fill` is asked only for whole runs of predictions."""
        hidden, widths = range(layer, len(self.activations)), list(map(len, self.biases))
        raw = np.empty((count, widths[-1]), self.real)
        if not hidden:
            fill(slice(0, count), raw)
            return raw
        stride = _SMALL_PRODUCT // max((self.weights[k].size for k in hidden[1:]), default=1)
        narrow = stride >= _FEWEST_IN_PRODUCT
        size = _UNITS_PER_TILE // max(widths[layer:]) if narrow else _ROWS_OF_WIDE_TILE
        runs = max(min(size, count) // run, 1)
        tiles = [slice(own.start * run, own.stop * run) for own in spans(count // run, runs)]
        longest = max((at.stop - at.start for at in tiles), default=1)
        # Wide layers leave the cores to BLAS.
        threads, stride = (self.threads, min(stride, longest)) if narrow else (1, longest)

        def finish_tiles(task: slice) -> None:
            shape = -(-longest // stride), stride
            buffers = {k: np.zeros((*shape, widths[k]), self.real) for k in hidden}
            for at in tiles[task]:
                checkpoint()
                for k in hidden:
                    units = buffers[k].reshape(-1, widths[k])[: at.stop - at.start]
                    if k == layer:
                        fill(at, units)
                    else:
                        np.matmul(buffers[k - 1], self.weights[k], out=buffers[k])
                    getattr(kernels.units, self.activations[k])(units, self.biases[k])
                kernels.units.read_out(units, self.last, self.biases[-1], raw[at])

        tasks = spans(len(tiles), min(max(-(-len(tiles) // threads), _FEWEST_TILES), _MOST_TILES))
        for _ in thread_map(finish_tiles, tasks, min(threads, len(tasks))):
            partly_done(1 / len(tasks))
        return raw.astype(np.float64, copy=False)
