"""Which blends of a row and a background row to predict, and how to add up the predictions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import comb

import numpy as np

from feffects.checks import MAX_ENUMERATED_COLUMNS
from feffects.data.rows import Rows

_ALWAYS_ENUMERATED = 6


class Scheme(ABC):
    name = "exact"
    size: int  # Coalitions for each background row.

    def __init__(self, background: Rows) -> None:
        self.shares = background.shares

    @abstractmethod
    def members(self, others: slice) -> np.ndarray:
        """(background row, coalition, column): whether the column comes from the explained row."""

    @abstractmethod
    def combine(self, others: slice, values: np.ndarray) -> np.ndarray:
        """From (background row, coalition, row, output) to a term of (row, result, output)."""


class Average(Scheme):
    """The mean over the background of each of some fixed coalitions: partial dependence."""

    def __init__(self, background: Rows, coalitions: np.ndarray) -> None:
        super().__init__(background)
        self.coalitions, self.size = coalitions, len(coalitions)

    def members(self, others: slice) -> np.ndarray:
        return np.broadcast_to(self.coalitions, (len(self.shares[others]), *self.coalitions.shape))

    def combine(self, others: slice, values: np.ndarray) -> np.ndarray:
        return np.tensordot(self.shares[others], values, 1).transpose(1, 0, 2)


class Enumeration(Average):
    """Shapley values from every coalition."""

    def __init__(self, background: Rows, n_columns: int, columns: Sequence[int]) -> None:
        coalitions = (np.arange(2**n_columns)[:, None] >> np.arange(n_columns)) % 2 == 1
        super().__init__(background, coalitions)
        inside = coalitions[:, columns]
        companions = coalitions.sum(axis=1, keepdims=True) - inside
        by_size = np.array([1 / (n_columns * comb(n_columns - 1, k)) for k in range(n_columns)])
        self.coefficients = np.where(inside, 1, -1) * by_size[companions]

    def combine(self, others: slice, values: np.ndarray) -> np.ndarray:
        # The coefficients sum to 0, so any offset may go, and with it its rounding error.
        return self.coefficients.T @ super().combine(others, values - values[:, :1])


class Permutations(Scheme):
    """Shapley values from random orders, new for each background row, and their reverses."""

    name = "sampled"

    def __init__(
        self, background: Rows, n_columns: int, columns: Sequence[int], count: int, seed: int
    ) -> None:
        super().__init__(background)
        generator = np.random.default_rng([seed, *b"orders"])
        ranks = np.tile(np.arange(n_columns, dtype=np.int32), (len(background), count, 1))
        ranks = generator.permuted(ranks, axis=2)
        # An order and its reverse err only on the middle one of three columns. Cutting the order
        # like a deck of cards changes most middles, so the next order makes up for this one.
        ranks[:, 1::2] = (ranks[:, : count - 1 : 2] + n_columns // 2) % n_columns
        self.ranks = np.concatenate([ranks, n_columns - 1 - ranks], axis=1)
        self.before: np.ndarray  # For each column, the step just before it joins.
        own = self.ranks[:, :, columns]
        if 2 * len(columns) <= n_columns:  # Only the steps on which a wanted column joins.
            self.steps = np.stack([own, own + 1], axis=3).reshape(*own.shape[:2], -1)
            self.before = np.broadcast_to(2 * np.arange(len(columns)), own.shape)
        else:
            self.steps = np.broadcast_to(np.arange(n_columns + 1), (*own.shape[:2], n_columns + 1))
            self.before = own
        self.size = self.steps[0].size

    def members(self, others: slice) -> np.ndarray:
        joined = self.ranks[others, :, None, :] < self.steps[others, :, :, None]
        return joined.reshape(len(joined), self.size, -1)

    def combine(self, others: slice, values: np.ndarray) -> np.ndarray:
        n_others, n_orders, n_steps = self.steps[others].shape
        flat = values.reshape(-1, *values.shape[2:])
        first = n_steps * np.arange(n_others * n_orders).reshape(n_others, n_orders, 1)
        before = (first + self.before[others]).reshape(n_others * n_orders, -1)
        shares = np.repeat(self.shares[others], n_orders) / n_orders
        return np.tensordot(shares, flat[before + 1] - flat[before], 1).transpose(1, 0, 2)


def shapley_scheme(
    background: Rows, n_columns: int, columns: Sequence[int], permutations: int | str, seed: int
) -> Scheme:
    if not isinstance(permutations, str) and n_columns > _ALWAYS_ENUMERATED:
        return Permutations(background, n_columns, columns, permutations, seed)
    if n_columns > MAX_ENUMERATED_COLUMNS:
        raise ValueError(
            f"permutations='exact' would enumerate the coalitions of {n_columns} columns, past the "
            f"limit of {MAX_ENUMERATED_COLUMNS}. Give a number of permutations instead."
        )
    return Enumeration(background, n_columns, columns)
