"""Building a Forest from node arrays in the form that libraries keep them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from feffects.models.replica import InverseLink, Unreadable
from feffects.models.trees.forest import Forest

MAX_SUBSET_BYTES = 2**28
# Reasons for refusal that several libraries share.
OTHER_COLUMNS = "X does not have the columns that the model was fitted on"
TWO_MARGINS = "a multiclass objective gives this binary classifier two raw outputs"


@dataclass(frozen=True)
class CategorySplits:
    """Splits that send listed categories one way, and any other number the other way."""

    nodes: np.ndarray  # per split
    split: np.ndarray  # per listing: an index into `nodes`
    category: np.ndarray  # per listing
    listed_left: bool = True

    @classmethod
    def from_bitsets(
        cls, nodes: np.ndarray, words: np.ndarray, lengths: np.ndarray | None = None
    ) -> "CategorySplits":
        """From 32-bit words: a row of them per split, or runs of the given lengths."""
        if lengths is None:
            lengths = np.full(len(nodes), words.shape[1])
        words = words.astype("<u4").ravel()
        used = np.flatnonzero(words)
        bits = np.flatnonzero(np.unpackbits(words[used].view(np.uint8), bitorder="little"))
        word = used[bits >> 5]
        split = owners(lengths)[word]
        return cls(nodes, split, 32 * (word - starts(lengths)[split]) + (bits & 31))


def starts(lengths: np.ndarray) -> np.ndarray:
    """Where each of consecutive runs begins."""
    return np.cumsum(lengths) - lengths


def owners(lengths: np.ndarray) -> np.ndarray:
    """The run that each item of consecutive runs belongs to."""
    return np.repeat(np.arange(len(lengths)), lengths)


def assemble(
    *,
    sizes: np.ndarray,
    output: ArrayLike,
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    value: np.ndarray,
    base: ArrayLike,
    inverse_link: InverseLink,
    encode: Callable[[Any], np.ndarray],
    source: ArrayLike,
    splits: CategorySplits | None = None,
) -> Forest:
    """Join trees of the given sizes, whose children are numbered from their own root.

    `encode` returns a new array, and need not keep category codes in range.
    """
    if not len(sizes):
        raise Unreadable("the model has no trees")
    roots = starts(sizes).astype(np.int32)
    # Arithmetic on a mask, since a selection mispredicts on every other node of a deep forest.
    inner = left >= 0
    shift = np.repeat(roots + 1, sizes)
    left, right = ((child.astype(np.int32) + shift) * inner - 1 for child in (left, right))
    column = column.astype(np.int32) * inner
    subset, subsets = np.full(len(left), -1, np.int32), np.zeros(0, bool)
    if splits is not None and len(splits.nodes):
        subset[splits.nodes], subsets, unlisted = _tabulate(splits, column[splits.nodes])
        if np.isin(column[inner & (subset < 0)], list(unlisted)).any():
            raise Unreadable("a column is split both as a number and as a category")
        encode = partial(_encode_in_range, encode, unlisted)
    return Forest(
        roots=roots,
        output=np.full(len(roots), output, np.int32),
        left=left,
        right=right,
        column=column,
        threshold=np.ascontiguousarray(threshold, np.float64),
        missing_left=np.ascontiguousarray(missing_left, bool),
        subset=subset,
        subsets=subsets,
        value=np.ascontiguousarray(value, np.float64).reshape(len(left), -1),
        base=np.array(base, np.float64).ravel(),
        inverse_link=inverse_link,
        encode=encode,
        source=np.array(source, np.int32),
    )


def _tabulate(
    splits: CategorySplits, column: np.ndarray
) -> tuple[np.ndarray, np.ndarray, dict[int, int]]:
    """Each split's offset, the table of directions, and per column a code that is never listed."""
    unlisted = np.zeros(column.max() + 1, np.int64)
    np.maximum.at(unlisted, column[splits.split], splits.category.astype(np.int64) + 1)
    lengths = unlisted[column] + 1
    if lengths.sum() > MAX_SUBSET_BYTES:
        raise Unreadable(f"category codes up to {unlisted.max() - 1} are too large to tabulate")
    offsets = starts(lengths)
    subsets = np.full(lengths.sum(), not splits.listed_left)
    subsets[offsets[splits.split] + splits.category] = splits.listed_left
    return offsets, subsets, {int(j): int(unlisted[j]) for j in np.unique(column)}


def _encode_in_range(
    encode: Callable[[Any], np.ndarray], unlisted: dict[int, int], table: Any
) -> np.ndarray:
    matrix = encode(table)
    for j, code in unlisted.items():
        values = matrix[:, j]
        values[(values < 0) | (values > code)] = code
    return matrix
