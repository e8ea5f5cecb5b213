"""A network's raw predictions for rows that are changed, without doing its first layer again."""

from typing import Any

import numpy as np

from feffects import kernels
from feffects.models.layers.network import Network
from feffects.models.layers.tail import Fill, Tail
from feffects.models.replica import Unreadable, dense
from feffects.models.sweep import Sweep

_TRACED_POINTS = range(8, 513)
_FEWEST_TRACED = 32  # Fewer curves do not repay compiling the kernel.
# A change is added to a row's sums, so a far larger value that it replaces would drown the rest.
_WIDEST_RATIO: dict[Any, float] = {np.float32: 1e2, np.float64: 1e5}


class Forward:
    """For one block of encoded rows, dense or sparse. Answers are (prediction, output).

    Only the first `n_rows` are ever changed. The others hold the values that they are given.
    """

    def __init__(self, network: Network, encoded: Any, n_rows: int, threads: int) -> None:
        # Hidden layers are twice as fast in float32, where the model itself uses that.
        single = network.single and network.activations and encoded.dtype == np.float32
        self.real: type[np.floating] = np.float32 if single else np.float64
        self.network, self.tail = network, Tail(network, self.real, threads)
        self.weights, self.n_rows = self.tail.weights[0], n_rows
        self.inputs = encoded.astype(self.real, copy=False)
        self._check_sizes()
        self.sums = np.tile(network.layers[0].bias.astype(self.real), (n_rows, 1))
        if isinstance(encoded, np.ndarray):
            rows = kernels.plain(self.inputs[:n_rows], self.real)
            kernels.units.summed(rows, self.weights, self.sums)
        else:
            self.sums += self.inputs[:n_rows] @ self.weights

    def unchanged(self, rows: np.ndarray) -> np.ndarray:
        return self.tail.finish(lambda at, units: np.copyto(units, self.sums[rows[at]]), len(rows))

    def swept(self, sweep: Sweep, rows: np.ndarray, settings: np.ndarray | None) -> np.ndarray:
        """`rows` with one setting each, or each with them all."""
        factors = sweep.factors
        changed = [self.network.inputs_from(each.axes[0].column) for each in factors]
        counts = list(map(len, factors))
        if not any(map(len, changed)):
            # Predicted once, since a product of matrices rounds by a row's place in it.
            distinct, places = np.unique(rows, return_inverse=True)
            places = places.repeat(len(sweep)) if settings is None else places
            return self.unchanged(distinct).take(places, axis=0)
        if settings is not None:
            return self.tail.finish(self._changing(changed, counts, rows, settings), len(rows))

        def each_with_all(axes: slice) -> Fill:
            count = int(np.prod(counts[axes]))
            pairs = rows.repeat(count), np.tile(np.arange(count), len(rows))
            return self._changing(changed[axes], counts[axes], *pairs)

        bends = len(self.network.activations) > 1 and self.network.activations[0] == "relu"
        n_curves = len(rows) * len(sweep) // counts[-1]
        pays = counts[-1] in _TRACED_POINTS and n_curves >= _FEWEST_TRACED
        if not (bends and len(changed[-1]) == 1 and pays):
            return self.tail.finish(each_with_all(slice(None)), len(rows) * len(sweep))
        x, points = np.split(self._columns(changed[-1])[:, 0], [self.n_rows])
        own, weights = x[rows].repeat(len(sweep) // counts[-1]), self.weights[changed[-1][0]]
        return self._traced(each_with_all(slice(-1)), own, weights, points[: counts[-1]])

    def blended(self, rows: np.ndarray, others: np.ndarray, own: np.ndarray) -> np.ndarray:
        order = self.network.source.argsort(kind="stable")
        starts = self.network.source[order].searchsorted(np.arange(own.shape[1] + 1))
        inputs = self.sums, self._columns(order), self.weights[order], starts

        def fill(at: slice, units: np.ndarray) -> None:
            kernels.units.blended(*inputs, rows[at], others[at], own[at], units)

        return self.tail.finish(fill, len(rows))

    def _check_sizes(self) -> None:
        largest = abs(self.weights).max(axis=1)
        if isinstance(self.inputs, np.ndarray):
            sizes = np.einsum("ij,j", abs(self.inputs), largest)
        else:
            sizes = abs(self.inputs) @ largest
        if not np.isfinite(sizes).all():
            raise Unreadable("its first layer gets missing or infinite values")
        sizes += abs(self.network.layers[0].bias).max()
        if sizes.max() / _WIDEST_RATIO[self.real] > sizes.min(where=sizes > 0, initial=np.inf):
            raise Unreadable("some rows are too much larger than others to be changed exactly")

    def _columns(self, columns: np.ndarray) -> np.ndarray:
        return kernels.plain(dense(self.inputs[:, columns]), self.real)

    def _changing(
        self, changed: list[np.ndarray], counts: list[int], rows: np.ndarray, settings: np.ndarray
    ) -> Fill:
        """For each axis, its encoded columns and its count of points; for each row, a setting."""
        columns = np.concatenate([np.empty(0, np.intp), *changed])
        X, weights = self._columns(columns), self.weights[columns]
        # A point adds an amount of a term: its one column's weights, or its own sum over several.
        amounts = np.ones((len(counts), max(counts, default=0)), self.real)
        term, terms, start = np.zeros(amounts.shape, np.intp), weights, 0
        for axis, (own, count) in enumerate(zip(changed, counts, strict=True)):
            values = X[self.n_rows : self.n_rows + count, start : start + len(own)]
            if len(own) == 1:
                amounts[axis, :count], term[axis] = values[:, 0], start
            else:
                term[axis, :count] = len(terms) + np.arange(count)
                terms = np.vstack([terms, values @ self.weights[own]])
            start += len(own)

        def fill(at: slice, units: np.ndarray) -> None:
            own = settings[at]
            points = np.array(np.divmod(own, counts[1])) if len(counts) == 2 else own[None]
            changes = X, terms, amounts, term, rows[at], points
            kernels.units.swept(self.sums, *changes, np.empty_like(units[:1]), units)

        return fill

    def _traced(
        self, starts: Fill, x: np.ndarray, weights: np.ndarray, points: np.ndarray
    ) -> np.ndarray:
        """Rows, whose first-layer sums `starts` gives, with one input moved from `x` to points."""
        order, count = points.argsort(), len(points)
        ascending, second = points[order], self.tail.weights[1]

        def fill(at: slice, units: np.ndarray) -> None:
            rows = slice(at.start // count, at.stop // count)
            sums = np.empty((len(units) // count, len(weights)), self.real)
            starts(rows, sums)
            lists = np.full((4, max(count, len(weights))), -1)
            line = np.empty((2, second.shape[1]), self.real)
            kernels.units.traced(sums, x[rows], weights, ascending, second, lists, line, units)

        raw = self.tail.finish(fill, len(x) * count, layer=1, run=count)
        if (np.diff(order) < 0).any():
            return raw.reshape(len(x), count, -1)[:, order.argsort()].reshape(raw.shape)
        return raw
