"""A forest's raw predictions, and its curves along swept features, from encoded rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from feffects import kernels
from feffects.models.trees.forest import Forest
from feffects.parallel import checkpoint, spans, thread_map

_POINTS_PER_PASS = 63
# Rows times nodes in one call of a kernel, which cannot be interrupted.
_WORK_PER_CALL = 2**29


@dataclass(frozen=True)
class Pass:
    """Up to 63 points of each of several sweeps: the arguments of `kernels.paths.walk`."""

    slots: np.ndarray
    points: np.ndarray
    offsets: np.ndarray
    sweeps: np.ndarray  # Which sweep each slot is.
    first: int  # The first of the sweeps' points that is in this pass.


class Walker:
    """Encoded rows are (column, row) throughout."""

    def __init__(self, forest: Forest, threads: int) -> None:
        self.forest, self.threads = forest, threads
        self.bounds = np.append(forest.roots, len(forest.left)).astype(np.int64)
        self.largest = int(np.diff(self.bounds).max())
        self.source = kernels.plain(forest.source, np.int64)

    @cached_property
    def nodes(self) -> Any:
        forest, plain = self.forest, kernels.plain
        return kernels.nodes.Nodes(
            self.bounds,
            plain(forest.output, np.int32),
            plain(forest.left, np.int32),
            plain(forest.right, np.int32),
            plain(forest.column, np.int32),
            plain(forest.threshold),
            plain(forest.missing_left, bool),
            plain(forest.subset, np.int32),
            plain(forest.subsets, bool),
            plain(forest.value),
        )

    @cached_property
    def depth(self) -> int:
        depths = np.zeros(len(self.nodes.left), np.int32)
        return kernels.nodes.greatest_depth(self.nodes.left, self.nodes.right, depths)

    def tree_ranges(self, work_per_node: int, parts: int = 1) -> list[tuple[int, int]]:
        """Ranges of trees that are each soon done, and at least `parts` of them if possible."""
        n_trees = len(self.forest.roots)
        size = min(_WORK_PER_CALL // (work_per_node * self.largest), -(-n_trees // parts))
        return [(span.start, span.stop) for span in spans(n_trees, size)]

    def passes(
        self, columns: Sequence[int], lengths: Sequence[int], points: np.ndarray
    ) -> list[Pass]:
        """Sweeps of these columns of X, whose encoded `points` stand side by side."""
        starts, sizes, passes = np.cumsum([0, *lengths])[:-1], np.array(lengths), []
        for first in range(0, max(lengths), _POINTS_PER_PASS):
            sweeps = np.flatnonzero(sizes > first)
            slots = np.full(max(*columns, self.source.max(initial=0)) + 1, -1)
            slots[np.take(columns, sweeps)] = np.arange(len(sweeps))
            counts = np.minimum(sizes[sweeps] - first, _POINTS_PER_PASS)
            own = kernels.plain(points[:, first : first + _POINTS_PER_PASS])
            offsets = np.column_stack([counts.cumsum() - counts, counts, starts[sweeps] + first])
            passes.append(Pass(slots[self.source], own, offsets, sweeps, first))
        return passes

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Raw outputs: (row, output)."""
        nothing = np.empty((0, 3), np.int64)
        alone = Pass(np.full(len(X), -1), np.empty((0, 0)), nothing, nothing[:, 0], 0)
        raw = np.empty((X.shape[1], len(self.forest.base)))

        def fill(rows: slice) -> None:
            raw[rows] = self._walk(X[:, rows], alone, [])[0].T

        self._in_blocks(fill, X.shape[1])
        return raw

    def curves(self, X: np.ndarray, passes: Sequence[Pass], picks: Sequence[Any]) -> np.ndarray:
        """Raw outputs: (row, point of any sweep, output). Given picks, only those are right."""
        width = max(each.offsets[:, 1:].sum(axis=1).max() for each in passes)
        curves = np.empty((X.shape[1], width, len(self.forest.base)))

        def fill(rows: slice) -> None:
            for each in passes:
                own = [picks[sweep][:, rows] for sweep in each.sweeps if picks[sweep] is not None]
                raw, jumps = self._walk(X[:, rows], each, own)
                kernels.paths.add_up(raw, jumps, each.offsets, curves[rows])

        self._in_blocks(fill, X.shape[1])
        return curves

    def _in_blocks(self, fill: Any, n_rows: int) -> None:
        # Lists of rows must be long enough to reach the leaves, but short enough for the cache.
        size = int(np.clip(self.largest, 2560, 2**13))
        rounds = -(-n_rows // (size * self.threads))
        blocks = spans(n_rows, max(-(-n_rows // (rounds * self.threads)), 64))
        list(thread_map(fill, blocks, min(self.threads, len(blocks))))

    def _walk(
        self, X: np.ndarray, each: Pass, picks: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, ...]:
        X, n_rows = kernels.plain(X), X.shape[1]
        wanted = np.zeros((len(picks), n_rows), np.uint64)
        for slot, picked in enumerate(picks):
            # A shift past the word's end gives 0, and so does one that was negative.
            shifts = (picked - each.first).astype(np.uint64)
            wanted[slot] = np.bitwise_or.reduce(np.uint64(1) << shifts, axis=0)
        raw = self.forest.base[:, None].repeat(n_rows, axis=1)
        jumps = np.zeros((len(raw), each.offsets[:, 1].sum(), n_rows))
        scratch = (
            np.empty(n_rows, np.uint32),
            np.empty((self.forest.value.shape[1], n_rows)),
            np.empty(self.largest, np.int64),
            np.zeros(self.largest, np.uint64),
            np.empty((3 * self.depth + 4, 5), np.uint64),
        )
        for trees in self.tree_ranges(n_rows):
            checkpoint()
            arguments = each.slots, each.points, each.offsets, wanted, raw, jumps
            kernels.paths.walk(self.nodes, trees, X, *arguments, *scratch)
        return raw, jumps
