"""The one interface to a user's table, whatever holds it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from feffects.data.columns import as_array

Own = TypeVar("Own", bound="Table")


class Table(ABC):
    """Rows by position. Only `edited` and `blend` give tables that a model is free to change.

    Values that are to go into a column travel as a table of that one column, so that they keep
    the dtype that the model expects.
    """

    names: Sequence[Hashable]
    # How many rows a model of this kind of table is best given at once, if they are not wide.
    batch_rows: int

    @property
    @abstractmethod
    def native(self) -> Any:
        """The table in the user's own kind of container."""

    def __len__(self) -> int:
        return len(self.native)

    @abstractmethod
    def column(self, column: int) -> pd.Index:
        """The column as `normalise` gives it."""

    @abstractmethod
    def fine_print(self, column: int) -> np.ndarray | None:
        """Integers that tell apart any cells that `column` gives alike but a model might not."""

    def fingerprints(self) -> np.ndarray:
        """A 64-bit hash of each cell, (row, column). Rows are alike where their sums are."""
        bits = np.empty((len(self.names), len(self)), np.uint64)
        for j, own in enumerate(bits):
            values = as_array(self.column(j))
            own[:] = values.view(np.uint64) if values.itemsize == 8 else values.astype(np.uint64)
            if (more := self.fine_print(j)) is not None:
                own += pd.util.hash_array(more)
        salts = pd.util.hash_array(np.arange(1, len(bits) + 1))
        return pd.util.hash_array((bits.T + salts).ravel()).reshape(-1, len(bits))

    @abstractmethod
    def select(self, columns: Sequence[int]) -> Self: ...

    @abstractmethod
    def take(self, rows: np.ndarray | slice) -> Self: ...

    @abstractmethod
    def edited(self, rows: np.ndarray | int, changes: Mapping[int, Self]) -> Self:
        """A copy of `rows` with some columns replaced, by a value for each row.

        Given a count, that many copies of all the rows, and a value for each copy.
        """

    @abstractmethod
    def cast(self, values: Any) -> Self:
        """Floats or times in the dtype of this one-column table; integers widen to float64.

        Missing values are spelt as this table spells them.
        """

    @abstractmethod
    def blend(self, rows: np.ndarray, others: np.ndarray, own: np.ndarray) -> Self:
        """New rows that come from `rows` where `own` (row, column) is set, else from `others`."""

    @abstractmethod
    def stack(self, others: Sequence[Self]) -> Self:
        """These rows and then the others'. Where integers meet floats, they widen."""

    @abstractmethod
    def conform(self, other: Any) -> Self:
        """Another of the user's tables, with these columns and dtypes."""


def each_repeated(changes: Mapping[int, Own], times: int) -> dict[int, Own]:
    return {j: own.take(np.arange(len(own)).repeat(times)) for j, own in changes.items()}
