"""One flat description of any library's tree ensemble."""

from dataclasses import dataclass

import numpy as np

from feffects.models.replica import Replica


@dataclass(frozen=True, kw_only=True)
class Forest(Replica):
    """Trees as arrays over all their nodes. `encode` gives float64.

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
