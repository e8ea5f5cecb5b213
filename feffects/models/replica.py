"""What any model that has been read, rather than called, consists of."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

InverseLink = Callable[[np.ndarray], np.ndarray] | None


class Unreadable(Exception):
    """No replica can stand in for this model. The message says why."""


@dataclass(frozen=True, kw_only=True)
class Replica:
    """The way from a user's table to a model's own input, and from its raw output back."""

    # From the container that the model takes to floats (row, encoded column), perhaps sparse.
    encode: Callable[[Any], Any]
    source: np.ndarray  # int32 per encoded column: the one column of X that it is a function of
    # Acts on the last axis and keeps its length. None where the raw output is the prediction.
    inverse_link: InverseLink


def dense(encoded: Any) -> np.ndarray:
    return encoded if isinstance(encoded, np.ndarray) else encoded.toarray()


@contextmanager
def unless_broken() -> Iterator[None]:
    """Leave any fault to prediction, which either has none or reports it in the user's terms."""
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"{type(error).__name__}: {error}") from error
