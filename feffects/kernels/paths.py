"""Every row's leaf, and its curve along every feature, in one pass down each tree.

Rows travel in lists, which a node partitions without a branch. The rows that turn one way at a
node on some feature also go down the other way, carrying the points of that feature that would
lead there, as bits. At a leaf they add its value, less their own leaf's, over each run of points:
two writes into an array of jumps.
"""

from typing import Any

import numpy as np

from feffects.kernels.compiler import helper, kernel
from feffects.kernels.nodes import ONE, ZERO, Nodes, Unsigned, goes_left, lowest_bit

_OWN = np.uint64(2**32)  # In place of a slot: the rows are on their own path.
_SIEVE = np.uint64(2**33)  # Beside a slot: keep only the rows that want one of these points.


@helper
def _divide_points(
    nodes: Nodes,
    root: int,
    end: int,
    slots: np.ndarray,
    points: np.ndarray,
    offsets: np.ndarray,
    parents: np.ndarray,
    sides: np.ndarray,
) -> None:
    """For each child of a node on a swept feature, the points that can get to it."""
    parents[0] = -1
    for node in range(root, end):
        left, right = nodes.left[node] - root, nodes.right[node] - root
        if left < 0:
            continue
        parents[left] = parents[right] = node - root
        column = nodes.column[node]
        slot = slots[column]
        if slot < 0:
            continue
        count = np.uint64(offsets[slot, 1])
        threshold, missing, subset = (
            nodes.threshold[node],
            nodes.missing_left[node],
            nodes.subset[node],
        )
        bits = ZERO
        for point in range(count):
            turn = goes_left(points[column, point], threshold, missing, subset, nodes.subsets)
            bits |= np.uint64(turn) << np.uint64(point)
        below = node - root
        while below > 0 and slots[nodes.column[parents[below] + root]] != slot:
            below = parents[below]
        arriving = sides[below] if below > 0 else (ONE << count) - ONE
        sides[left], sides[right] = arriving & bits, arriving & ~bits


@helper
def _push(
    stack: np.ndarray,
    top: Unsigned,
    node: Unsigned,
    start: Unsigned,
    stop: Unsigned,
    slot: Unsigned,
    bits: Unsigned,
) -> Unsigned:
    stack[top, 0], stack[top, 1], stack[top, 2] = node, start, stop
    stack[top, 3], stack[top, 4] = slot, bits
    return top + np.uint64(start < stop and bits != 0)


@helper
def _partition(
    order: np.ndarray, start: Unsigned, stop: Unsigned, x: np.ndarray, nodes: Nodes, node: Unsigned
) -> Unsigned:
    """Move the rows that go left to the front, and give the place of the first that does not."""
    threshold, missing, subset = nodes.threshold[node], nodes.missing_left[node], nodes.subset[node]
    # Each call has constants of its own, so that it compiles to a loop with one comparison.
    if subset >= 0:
        return _sift(order, start, stop, x, threshold, missing, subset, nodes.subsets)
    if missing:
        return _sift(order, start, stop, x, threshold, True, -1, nodes.subsets)
    return _sift(order, start, stop, x, threshold, False, -1, nodes.subsets)


@helper
def _sift(
    order: np.ndarray, start: Unsigned, stop: Unsigned, x: np.ndarray, *test: Any
) -> Unsigned:
    split = start
    for i in range(start, stop):
        row = order[i]
        order[i] = order[split]
        order[split] = row
        split += np.uint64(goes_left(x[row], *test))
    return split


@kernel
def walk(
    nodes: Nodes,
    trees: tuple[int, int],
    X: np.ndarray,
    slots: np.ndarray,
    points: np.ndarray,
    offsets: np.ndarray,
    wanted: np.ndarray,
    raw: np.ndarray,
    jumps: np.ndarray,
    order: np.ndarray,
    own: np.ndarray,
    parents: np.ndarray,
    sides: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Add a range of trees to `raw` (output, row) and `jumps` (output, point, row).

    `X` and `points` are encoded, with the columns first. `slots` gives each column's sweep, or -1,
    and `offsets` each sweep's first place in `jumps`, its count of points (at most 63) and its
    first place in the curves. Unless it is empty, `wanted` (sweep, row) has the only points at
    which a row's jumps must add up right. The other arrays are scratch space.
    """
    n_rows, sieve = np.uint64(X.shape[1]), _SIEVE if len(wanted) else ZERO
    for tree in range(trees[0], trees[1]):
        root, output = nodes.bounds[tree], np.uint64(nodes.output[tree])
        if len(offsets):
            end = nodes.bounds[tree + 1]
            _divide_points(nodes, root, end, slots, points, offsets, parents, sides)
        for row in range(n_rows):
            order[row] = row
        top = _push(stack, ZERO, np.uint64(root), ZERO, n_rows, _OWN, ONE)
        while top:
            top -= ONE
            node, start, stop = stack[top, 0], stack[top, 1], stack[top, 2]
            slot, bits = stack[top, 3], stack[top, 4]

            if slot & _SIEVE:
                slot, kept = slot ^ _SIEVE, start
                for i in range(start, stop):
                    row = order[i]
                    order[i] = order[kept]
                    order[kept] = row
                    kept += np.uint64(wanted[slot, row] & bits != 0)
                top = _push(stack, top, node, start, kept, slot, bits)
                continue

            if nodes.left[node] < 0:
                for lane in range(np.uint64(nodes.value.shape[1])):
                    value, at = nodes.value[node, lane], output + lane
                    if slot == _OWN:
                        for i in range(start, stop):
                            own[lane, order[i]] = value
                        continue
                    offset, count = np.uint64(offsets[slot, 0]), np.uint64(offsets[slot, 1])
                    edges = bits ^ (bits << ONE)
                    while edges:
                        rise = offset + lowest_bit(edges)
                        edges &= edges - ONE
                        fall = offset + lowest_bit(edges)
                        edges &= edges - ONE
                        if fall == offset + count:
                            for i in range(start, stop):
                                jumps[at, rise, order[i]] += value - own[lane, order[i]]
                        else:
                            for i in range(start, stop):
                                row = order[i]
                                change = value - own[lane, row]
                                jumps[at, rise, row] += change
                                jumps[at, fall, row] -= change
                continue

            left, right = np.uint64(nodes.left[node]), np.uint64(nodes.right[node])
            column = np.uint64(nodes.column[node])
            swept = np.uint64(slots[column])
            to_left, to_right = sides[left - np.uint64(root)], sides[right - np.uint64(root)]
            if swept == slot:
                top = _push(stack, top, right, start, stop, slot, to_right)
                top = _push(stack, top, left, start, stop, slot, to_left)
                continue

            split = _partition(order, start, stop, X[column], nodes, node)

            # Pushed first, so done last: by then these rows' own leaves are known.
            if slot == _OWN and slots[column] >= 0:
                top = _push(stack, top, right, start, split, swept | sieve, to_right)
                top = _push(stack, top, left, split, stop, swept | sieve, to_left)
            top = _push(stack, top, right, split, stop, slot, bits)
            top = _push(stack, top, left, start, split, slot, bits)

        for lane in range(np.uint64(nodes.value.shape[1])):
            for row in range(n_rows):
                raw[output + lane, row] += own[lane, row]


@kernel
def add_up(raw: np.ndarray, jumps: np.ndarray, offsets: np.ndarray, curves: np.ndarray) -> None:
    """Turn `jumps` into `curves` (row, point, output)."""
    for output in range(len(raw)):
        for slot in range(len(offsets)):
            offset, place = np.uint64(offsets[slot, 0]), np.uint64(offsets[slot, 2])
            for row in range(raw.shape[1]):
                change = 0.0
                for point in range(np.uint64(offsets[slot, 1])):
                    change += jumps[output, offset + point, row]
                    curves[row, place + point, output] = raw[output, row] + change
