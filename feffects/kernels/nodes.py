"""What the tree kernels share: the test at a node, and operations on bits."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from feffects.kernels.compiler import helper, kernel

# Indices are unsigned wherever speed matters: numba tests every signed one for being negative.
Unsigned = Any
ZERO, ONE = np.uint64(0), np.uint64(1)


class Nodes(NamedTuple):
    """A forest's arrays. `bounds` has each tree's root and then the number of nodes."""

    bounds: np.ndarray
    output: np.ndarray
    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    subset: np.ndarray
    subsets: np.ndarray
    value: np.ndarray


@helper
def goes_left(
    x: float, threshold: float, missing_left: bool, subset: int, subsets: np.ndarray
) -> bool:
    if subset < 0:
        return not x > threshold if missing_left else x <= threshold
    return missing_left if x != x else subsets[np.uint64(subset + np.int64(x))]


@kernel
def greatest_depth(left: np.ndarray, right: np.ndarray, depths: np.ndarray) -> int:
    deepest = 0
    for node in range(len(left)):
        if left[node] >= 0:
            depths[left[node]] = depths[right[node]] = depths[node] + 1
            deepest = max(deepest, depths[node] + 1)
    return deepest


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit, or 64 if there is none."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.uint64(types.uint64), build


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), build
