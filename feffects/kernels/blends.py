"""Raw predictions of blends of rows and background rows, with no walk down any tree.

A word has a bit for each of up to 64 leaves of a tree. For each feature a row has the word of the
leaves that its value allows, and a blend's leaf is the one bit that all its features allow.
"""

import numpy as np

from feffects.kernels.compiler import helper, kernel
from feffects.kernels.nodes import ONE, ZERO, Nodes, goes_left, lowest_bit


@helper
def _allow(
    nodes: Nodes,
    tree: int,
    word: int,
    X: np.ndarray,
    source: np.ndarray,
    under: np.ndarray,
    worth: np.ndarray,
    allowed: np.ndarray,
) -> int:
    """Fill in a word's leaves: their `worth`, and `allowed` (feature, row). Gives all its bits."""
    root, number = nodes.bounds[tree], -64 * word
    allowed.fill(~ZERO)
    for node in range(nodes.bounds[tree + 1] - 1, root - 1, -1):
        if nodes.left[node] < 0:
            under[node - root] = 0
            if 0 <= number < 64:
                under[node - root] = ONE << np.uint64(number)
                for lane in range(len(worth)):
                    worth[lane, number] = nodes.value[node, lane]
            number += 1
            continue
        on_left, on_right = under[nodes.left[node] - root], under[nodes.right[node] - root]
        under[node - root] = on_left | on_right
        if on_left | on_right:
            column, subset = np.uint64(nodes.column[node]), nodes.subset[node]
            threshold, missing = nodes.threshold[node], nodes.missing_left[node]
            feature = np.uint64(source[column])
            for row in range(np.uint64(X.shape[1])):
                turn = goes_left(X[column, row], threshold, missing, subset, nodes.subsets)
                allowed[feature, row] &= ~on_right if turn else ~on_left
    return under[0]


@kernel
def blend(
    nodes: Nodes,
    X: np.ndarray,
    source: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    joining: np.ndarray,
    under: np.ndarray,
    raw: np.ndarray,
) -> None:
    """Add every tree to `raw` (output, background row, coalition, row).

    `X` (column, row) ends with the background, and `members` is (background row, coalition,
    feature). Counting through all coalitions, `joining[starts[k]:starts[k + 1]]` are the features
    that the k-th adds to the one before, where -1 first empties it.
    """
    n_others, n_coalitions, n_features = members.shape
    n_rows = np.uint64(raw.shape[3])
    allowed = np.empty((n_features, X.shape[1]), np.uint64)
    current = np.empty(raw.shape[3], np.uint64)
    worth = np.zeros((nodes.value.shape[1], 65))  # The last is for a leaf in another word.
    for tree in range(len(nodes.output)):
        n_leaves = (nodes.bounds[tree + 1] - nodes.bounds[tree] + 1) // 2
        for word in range((n_leaves + 63) // 64):
            everything = _allow(nodes, tree, word, X, source, under, worth, allowed)
            for other in range(np.uint64(n_others)):
                for coalition in range(np.uint64(n_coalitions)):
                    k = other * np.uint64(n_coalitions) + coalition
                    for step in range(starts[k], starts[k + ONE]):
                        feature = np.uint64(joining[step])
                        if joining[step] < 0:
                            current.fill(everything)
                        else:
                            for row in range(n_rows):
                                current[row] &= allowed[feature, row]
                    theirs = everything
                    for each in range(np.uint64(n_features)):
                        replaced = ZERO - np.uint64(members[other, coalition, each])
                        theirs &= allowed[each, n_rows + other] | replaced
                    for lane in range(np.uint64(len(worth) if theirs else 0)):
                        at = np.uint64(nodes.output[tree]) + lane
                        for row in range(n_rows):
                            leaf = lowest_bit(current[row] & theirs)
                            raw[at, other, coalition, row] += worth[lane, leaf]
