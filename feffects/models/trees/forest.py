"""One flat description of any library's tree ensemble."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


class Unreadable(Exception):
    """The tree engine cannot stand in for this model. The message says why."""


@dataclass(frozen=True)
class Forest:
    """Trees as arrays over all their nodes, and the way from a user's table to their input.

    A prediction is ``inverse_link(base + sum of the leaves reached by encode(table))``.

    An encoded value x goes left at a node if it is NaN and `missing_left` is set; otherwise, where
    `subset` is negative, if ``x <= threshold``; otherwise if ``subsets[subset + int(x)]`` is set.
    `encode` guarantees that this index is in range.
    """

    roots: np.ndarray  # int32 per tree, ascending; a tree's nodes follow its root without a gap
    output: np.ndarray  # int32 per tree: the first raw output that its leaves add to
    left: np.ndarray  # int32 per node, negative at a leaf; children come after their parent
    right: np.ndarray  # int32 per node
    column: np.ndarray  # int32 per node: a column of the encoded table
    threshold: np.ndarray  # float64 per node
    missing_left: np.ndarray  # bool per node
    subset: np.ndarray  # int32 per node
    subsets: np.ndarray  # bool
    value: np.ndarray  # float64 (node, outputs per leaf), with every scaling applied
    base: np.ndarray  # float64 per raw output
    # Acts on the last axis and keeps its length. None where the output is the sum itself.
    inverse_link: Callable[[np.ndarray], np.ndarray] | None
    # From the container that the model takes to float64 (row, encoded column).
    encode: Callable[[Any], np.ndarray]
    source: np.ndarray  # int32 per encoded column: the one column of X that it is a function of
