"""Sums over leaves: exact Shapley values and partial dependence, linear in rows plus background.

At a leaf, each row has a bit for every feature on the path whose conditions it fails. A blend of a
row and a background row reaches the leaf if it takes no feature from one that fails it.
"""

from typing import NamedTuple

import numpy as np

from feffects.kernels.compiler import helper, kernel
from feffects.kernels.nodes import ONE, ZERO, Nodes, Unsigned, count_bits, goes_left, lowest_bit

_SCATTER = np.uint64(0x9E3779B97F4A7C15)


class Descent(NamedTuple):
    """Scratch space for visiting a tree's leaves."""

    stack: np.ndarray  # (entry, [node, parent, depth])
    failed: np.ndarray  # (depth, row)
    features: np.ndarray  # The column of X behind each bit.
    counts: np.ndarray  # By depth: how many bits are in use.


class Classes(NamedTuple):
    """Scratch space for grouping rows by their bits."""

    table: np.ndarray  # A hash table of class numbers plus one. All zero between uses.
    places: np.ndarray
    bits: np.ndarray
    of_row: np.ndarray


@helper
def _next_leaf(
    nodes: Nodes, X: np.ndarray, source: np.ndarray, descent: Descent, top: int
) -> tuple[int, int, int]:
    """Descend to the next leaf. Gives the leaf, its depth, and the new top of the stack."""
    stack, failed, features, counts = descent
    while True:
        top -= 1
        node, parent, depth = stack[top, 0], stack[top, 1], stack[top, 2]
        if depth:
            column, slot = np.uint64(nodes.column[parent]), 0
            while slot < counts[depth - 1] and features[slot] != source[column]:
                slot += 1
            features[slot], counts[depth] = source[column], max(counts[depth - 1], slot + 1)
            bit, is_left = ONE << np.uint64(slot), node == nodes.left[parent]
            if_left, if_right = (ZERO, bit) if is_left else (bit, ZERO)
            threshold, missing = nodes.threshold[parent], nodes.missing_left[parent]
            subset, here, above = nodes.subset[parent], np.uint64(depth), np.uint64(depth - 1)
            for row in range(np.uint64(X.shape[1])):
                turn = goes_left(X[column, row], threshold, missing, subset, nodes.subsets)
                failed[here, row] = failed[above, row] | (if_left if turn else if_right)
        if nodes.left[node] < 0:
            return node, depth, top
        for child in (nodes.right[node], nodes.left[node]):
            stack[top, 0], stack[top, 1], stack[top, 2] = child, node, depth + 1
            top += 1


@helper
def _classify(failed: np.ndarray, depth: int, start: int, stop: int, classes: Classes) -> Unsigned:
    """Number the distinct sets of bits among some rows, and give their count."""
    table, places, bits, of_row = classes
    wrap, count = np.uint64(len(table) - 1), ZERO
    for row in range(np.uint64(start), np.uint64(stop)):
        own = failed[depth, row]
        place = (own + ((own >> np.uint64(10)) * _SCATTER >> np.uint64(32))) & wrap
        while table[place] and bits[table[place] - ONE] != own:
            place = (place + ONE) & wrap
        if not table[place]:
            bits[count], places[count] = own, place
            count += ONE
            table[place] = count
        of_row[row] = table[place] - ONE
    for found in range(count):
        table[places[found]] = 0
    return count


@helper
def _background(
    failed: np.ndarray,
    depth: int,
    n_bits: int,
    shares: np.ndarray,
    classes: Classes,
    kinds: np.ndarray,
    masses: np.ndarray,
) -> Unsigned:
    """The distinct sets of bits of the last rows, and the share of each. Gives their count."""
    start = np.uint64(failed.shape[1] - len(shares))
    if n_bits < 20 and 1 << n_bits <= len(shares):  # The bits can index the sums themselves.
        masses[: 1 << n_bits] = 0
        for row in range(np.uint64(len(shares))):
            masses[failed[depth, start + row]] += shares[row]
        count = ZERO
        for bits in range(1 << n_bits):
            kinds[count], masses[count] = bits, masses[bits]
            count += np.uint64(masses[bits] > 0)
        return count
    count = _classify(failed, depth, start, failed.shape[1], classes)
    for kind in range(count):
        kinds[kind], masses[kind] = classes.bits[kind], 0
    for row in range(np.uint64(len(shares))):
        masses[classes.of_row[start + row]] += shares[row]
    return count


@kernel
def shapley(
    nodes: Nodes,
    trees: tuple[int, int],
    X: np.ndarray,
    source: np.ndarray,
    shares: np.ndarray,
    descent: Descent,
    classes: Classes,
    kinds: np.ndarray,
    masses: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
) -> None:
    """Add a range of trees to `values` (output, wanted feature, row).

    `X` (column, row) ends with the background, which has `shares`. `places` is each feature's
    place in `values`, or -1. `weights[a, b]` is (a - 1)! b! / (a + b)!.
    """
    n_rows, failed = np.uint64(values.shape[2]), descent.failed
    credit = np.empty((len(descent.features), np.int64(n_rows)))
    partners = np.empty(len(kinds) + 1, np.uint64)
    for tree in range(trees[0], trees[1]):
        descent.stack[0, 0], descent.stack[0, 2], top = nodes.bounds[tree], 0, 1
        while top:
            leaf, depth, top = _next_leaf(nodes, X, source, descent, top)
            n_bits, wanted = descent.counts[depth], ZERO
            for slot in range(n_bits):
                wanted |= np.uint64(places[descent.features[slot]] >= 0) << np.uint64(slot)
            if not wanted:
                continue
            n_kinds = _background(failed, depth, n_bits, shares, classes, kinds, masses)
            direct = n_bits < 20 and 8 << n_bits <= n_rows
            n_classes = (
                np.uint64(1 << n_bits) if direct else _classify(failed, depth, 0, n_rows, classes)
            )

            for number in range(n_classes):
                own = np.uint64(number) if direct else classes.bits[number]
                n_own, n_partners, loss = count_bits(own), ZERO, 0.0
                for slot in range(np.uint64(n_bits)):
                    credit[slot, number] = 0
                for kind in range(n_kinds):
                    partners[n_partners] = kind
                    n_partners += np.uint64(not kinds[kind] & own)
                for partner in range(n_partners):
                    other, mass = kinds[partners[partner]], masses[partners[partner]]
                    loss += mass * weights[n_own, count_bits(other)]
                    gain = mass * weights[count_bits(other), n_own]
                    while other:
                        credit[lowest_bit(other), number] += gain
                        other &= other - ONE
                while own and n_partners:
                    credit[lowest_bit(own), number] = -loss
                    own &= own - ONE

            class_of = failed[depth] if direct else classes.of_row
            while wanted:
                slot = lowest_bit(wanted)
                wanted &= wanted - ONE
                place = np.uint64(places[descent.features[slot]])
                for lane in range(nodes.value.shape[1]):
                    value, at = nodes.value[leaf, lane], np.uint64(nodes.output[tree] + lane)
                    for row in range(n_rows):
                        values[at, place, row] += value * credit[slot, class_of[row]]


@kernel
def dependence(
    nodes: Nodes,
    trees: tuple[int, int],
    X: np.ndarray,
    source: np.ndarray,
    shares: np.ndarray,
    descent: Descent,
    classes: Classes,
    kinds: np.ndarray,
    masses: np.ndarray,
    members: np.ndarray,
    values: np.ndarray,
) -> None:
    """Add to `values` (output, set, row) the partial dependence on each set of `members`."""
    n_rows, failed = np.uint64(values.shape[2]), descent.failed
    for tree in range(trees[0], trees[1]):
        descent.stack[0, 0], descent.stack[0, 2], top = nodes.bounds[tree], 0, 1
        while top:
            leaf, depth, top = _next_leaf(nodes, X, source, descent, top)
            n_bits = descent.counts[depth]
            n_kinds = _background(failed, depth, n_bits, shares, classes, kinds, masses)
            for coalition in range(np.uint64(len(members))):
                inside, share = ZERO, 0.0
                for slot in range(n_bits):
                    inside |= np.uint64(members[coalition, descent.features[slot]]) << np.uint64(
                        slot
                    )
                for kind in range(n_kinds):
                    share += masses[kind] * (not kinds[kind] & ~inside)
                if share == 0:
                    continue
                for lane in range(nodes.value.shape[1]):
                    value, at = (
                        share * nodes.value[leaf, lane],
                        np.uint64(nodes.output[tree] + lane),
                    )
                    for row in range(n_rows):
                        values[at, coalition, row] += 0.0 if failed[depth, row] & inside else value
